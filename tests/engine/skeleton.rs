//! New projects whose modules write the manifests.

use crate::new_projects::*;
use crate::*;

const MANIFEST: &str = "[project]\nname = \"demo\"\nversion = \"2.3\"\n\n[tool.ruff]\nline-length = 100\n";
const CODE: &str = "import six\n\ndef inc(x: int) -> int:\n    return x+six.moves.range(2)[1]\n";
const TEST: &str = "from demo import inc\n\n\ndef test_a1_adds():\n    assert inc(1) == 2\n";

fn flat(settings: &[(&str, &str)], test: &str) -> Recording {
    let code = module(
        "code",
        &[("demo/__init__.py", CODE), ("tests/test_inc.py", test)],
        json!({"environment": {"packages": ["six"]}}),
    );
    let readme = module("docs", &[("README.md", "```sh\nuv sync\nuv run python -m pytest\n```\n")], json!({}));
    new_project(
        json!({}),
        vec![module("base", settings, json!({"contract": {settings[1].0: "Plain words, and no code."}})), code, readme],
    )
}

#[test]
#[ignore = "slow"]
fn others_draft_beside_the_skeleton_and_are_checked_with_its_own_tools() {
    let task = recorded(flat(&[("pyproject.toml", MANIFEST), (".gitignore", "*.db")], TEST)).settings(CLONED);
    task.build().exits(0).says("uv run ruff check");
    let manifest = task.read("merged/pyproject.toml");
    let (run_time, for_tests) = manifest.split_once("[dependency-groups]").unwrap();
    assert!(run_time.contains("\"2.3\"") && run_time.contains("six") && for_tests.contains("pytest"), "{manifest}");
    has(&task.read("merged/.gitignore"), "*.db\n__pycache__/");
    has(&task.read("merged/uv.lock"), "name = \"six\"");
    has(&task.read("merged/demo/__init__.py"), "x + six.moves");
    assert!(!task.has("merged/conftest.py"));

    let first = |kind: &str, id: &str| {
        task.events(kind).iter().find(|event| event["module"] == id).unwrap()["seq"].as_u64().unwrap()
    };
    assert!(first("job.start", "code") < first("executor.round", "base"));
    lacks(&task.prompts("executor", "code")[0].prompt, "src/");
    // Its author has waited for the manifest as it is delivered.
    has(&task.prompts("executor", "docs")[0].prompt, for_tests.trim());
    has(&task.prompts("executor", "docs")[0].prompt, "test: uv run python -m pytest");
    has(&task.review("base"), "unchecked");
}

#[test]
#[ignore = "slow"]
fn a_fault_in_the_settings_goes_to_their_owner_and_the_auditor_sees_the_change() {
    let test = format!("import pytest\n\n{}", TEST.replace("def test", "@pytest.mark.quick\ndef test"));
    let strict = "[pytest]\naddopts = --strict-markers\n";
    let mut owner = mending("base", "declare the marker", &[("pytest.ini", &format!("{strict}markers = quick\n"))]);
    let script = move |request: &Request| {
        let is_stuck = asks(request, "code") && request.latest.contains("FAULT settings:");
        is_stuck
            .then(|| Reply::text("FAULT settings: declare the marker `quick` in pytest.ini"))
            .or_else(|| owner(request))
    };
    let task = scripted(
        flat(&[("pyproject.toml", MANIFEST), ("conftest.py", "\"\"\"Empty.\"\"\"\n"), ("pytest.ini", strict)], &test),
        script,
    );
    task.build().exits(0);
    let audit = task.prompts("auditor", "base").pop().unwrap().prompt;
    has(audit.split_once("Changes to the project's settings").unwrap().1, "+markers = quick");
}

#[test]
#[ignore = "slow"]
fn a_package_is_one_before_the_module_that_writes_its_init_is_there() {
    let manifest = "[project]\nname = \"demo\"\nversion = \"1\"\n\n[tool.mypy]\nstrict_equality = true\n";
    let inner = [
        ("demo/types.py", "def inc(x: int) -> int:\n    return x + 1\n"),
        ("tests/test_types.py", &TEST.replace("demo", "demo.types")),
    ];
    let facade = [("demo/__init__.py", "from demo.types import inc as inc\n"), ("tests/test_inc.py", TEST)];
    let entry = json!({"dependencies": ["inner"], "contract": {"demo/__init__.py": "def inc(x: int) -> int: ..."}});
    let modules = vec![
        module("base", &[("pyproject.toml", manifest)], json!({})),
        module("inner", &inner, json!({})),
        module("facade", &facade, entry),
    ];
    recorded(new_project(json!({}), modules)).one_round().build().exits(0);
}

#[test]
#[ignore = "needs Node"]
fn settings_cannot_leave_a_test_out_or_hide_a_failure() {
    let test = |name: &str| {
        format!(
            "import {{ test }} from 'node:test';\nimport assert from 'node:assert';\nimport {{ inc }} from './inc.js';\ntest('{name}', () => assert.equal(inc(1), 2));\n"
        )
    };
    for (script, words) in [
        ("node --test a.test.js", "b.test.js::more was never run"),
        ("node --test || true", "with a failing test added to web/a.test.js"),
    ] {
        let manifest =
            json!({"name": "web", "private": true, "type": "module", "scripts": {"test": script}}).to_string();
        let files = [
            ("web/inc.js", "export function inc(x) {\n  return x + 1;\n}\n"),
            ("web/a.test.js", &test("A1 adds")),
            ("web/b.test.js", &test("more")),
        ];
        let modules =
            vec![module("base", &[("web/package.json", &manifest)], json!({})), module("code", &files, json!({}))];
        let task = recorded(new_project(json!({"language": "javascript"}), modules));
        task.settings("runtime: {fresh_clone: true, executor_max_rounds: 1}").build().exits(3).says(words);
    }
}

#[test]
#[ignore = "slow"]
fn each_crate_of_a_workspace_is_checked_before_the_next_is_there() {
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    let library = [
        ("Cargo.toml", "[workspace]\nmembers = [\"sums\", \"cli\"]\nresolver = \"2\"\n"),
        ("sums/Cargo.toml", &package("sums")),
        (
            "sums/src/add.rs",
            "pub fn inc(x: u8) -> u8 {\n    x + 1\n}\n\n#[test]\nfn a1_adds() {\n    assert_eq!(inc(1), 2);\n}\n",
        ),
    ];
    let command = [
        ("cli/Cargo.toml", &*(package("cli") + "\n[dependencies]\nsums = { path = \"../sums\" }\n")),
        ("cli/src/main.rs", "fn main() {\n    println!(\"{}\", sums::add::inc(1));\n}\n"),
        (
            "cli/tests/run.rs",
            "#[test]\nfn a1_prints() {\n    assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_cli\")).output().unwrap().stdout, b\"2\\n\");\n}\n",
        ),
    ];
    let modules = vec![module("sums", &library, json!({})), module("cli", &command, json!({}))];
    let task = recorded(new_project(json!({"language": "rust"}), modules)).settings(CLONED);
    task.build().exits(0).says("cargo test --workspace").says("running `cli` there");
    assert!(task.has("merged/Cargo.lock") && !task.has("merged/cli/src/lib.rs"));
}

#[test]
fn a_plan_whose_code_would_lack_its_manifest_or_its_tests_is_refused() {
    let (code, test) = (("demo/a.py", ""), ("tests/test_a.py", ""));
    let late = module(
        "late",
        &[("pyproject.toml", ""), ("demo/b.py", ""), ("tests/test_b.py", "")],
        json!({"dependencies": ["early"]}),
    );
    for (modules, words) in [
        (vec![module("early", &[code, test], json!({})), late], "early is built with late's manifests"),
        (
            vec![
                module("base", &[("pyproject.toml", "")], json!({})),
                module("code", &[code, ("CHANGES", "")], json!({})),
            ],
            "code: `owns` has no place for its tests",
        ),
    ] {
        recorded(new_project(json!({}), modules)).run("summary").exits(1).says(words);
    }
}

#[test]
fn a_task_from_before_skeletons_keeps_the_template() {
    let files = [("requirements.txt", ""), ("app/a.py", ""), ("tests/test_a.py", "")];
    let task = recorded(new_project(json!({}), vec![module("app", &files, json!({}))]));
    let has_a_skeleton = || autoknit::project::Spec::load(&task.dir()).unwrap().has_a_skeleton();
    assert!(has_a_skeleton());
    task.write(".autoknit/dispatch.jsonl", "{\"v\":2,\"seq\":1,\"ts\":1,\"event\":\"run.risk\",\"text\":\"\"}\n");
    assert!(!has_a_skeleton());
}
