//! Each language with its real tools: right deliveries that stand alone once merged.

use crate::fixture::*;
pub use crate::shared::dialects::*;

/// In a clone, with no autoknit.
fn in_a_clone(task: &Task, script: &str) -> Outcome {
    task.git(".", "clone -q merged clone");
    let mut shell = task.command("sh");
    shell.args(["-ec", script]).current_dir(task.path("clone")).env_remove("CARGO_TARGET_DIR");
    Outcome::of(shell.spawn().unwrap()).exits(0)
}

fn wires(task: &Task, module: usize) -> String {
    let wiring: Value = serde_json::from_str(&task.read("merge-output/wiring.json")).unwrap();
    let wires = wiring[module]["imports"].as_array().unwrap().iter().filter(|wire| wire["names"] != json!([]));
    wires.map(|wire| format!("{} {}", wire["from_file"], wire["names"])).collect()
}

#[test]
#[ignore = "needs Node"]
fn typescript_is_built_into_a_package() {
    let core = TYPESCRIPT.right("core").source_with("export", "/** Triples. */\nexport const triple = (n: number): number => n * 3;\nexport const NINE = triple(3).toFixed();\nexport");
    let user = TYPESCRIPT
        .part("user", "return core(n)")
        .on("core")
        .source_with("export", "import { core } from './core.js';\nexport");
    let user =
        user.file("src/cli.ts", "#!/usr/bin/env node\nimport { user } from './user.js';\nconsole.log(user(21));\n");
    let user = user.tests(|tests| tests + "for (const n of [5, 6]) test(`A1 again ${n}`, async (t) => { await t.test('inner', () => assert.equal(user(n), n * 2)); });\n");
    let task = Task::new(project([core, user])).settings("runtime: {mode: cost_first}");
    lands_proven(&task, task.run("run"), 8);
    let book = &task.prompts("executor", "user")[0].latest;
    has(book, "import { core } from \"<relative path to>/src/core.js\"");
    has(book, "export const triple = (n: number): number => — Triples.");
    has(&task.prompts("auditor", "core")[0].latest, "positive', () => { assert.equal(core(2), 4)");
    assert_eq!(wires(&task, 1), r#""src/core.ts" ["core"]"#);
    in_a_clone(&task, "npm install; npm test; npx --no-install doubler").says("pass 8").says("42");
    assert_eq!(task.git("clone", "status --porcelain"), "?? package-lock.json\n");
}

#[test]
#[ignore = "needs Node"]
fn both_run_under_vitest_where_it_is_declared() {
    let with_vitest = |part: Part| {
        let part = part.test_with(
            "import { test } from 'node:test';\nimport assert from 'node:assert/strict';",
            "import { describe, expect, test } from 'vitest';",
        );
        part.test_with("assert.equal(", "expect(").test_with(", 4)", ").toBe(4)").test_with(", -6)", ").toBe(-6)")
    };
    let core = JAVASCRIPT
        .part("core", "return isNumber(n) && n * 2")
        .source_with("export", "import isNumber from 'is-number';\nexport");
    let core = with_vitest(core).tests(|tests| {
        tests + "describe('A1', () => { test.each([5, 6])('of %i', (n) => { expect(core(n)).toBe(n * 2); }); });\n"
    });
    let recording = project([core.needing(&["vitest", "is-number@7"]), with_vitest(TYPESCRIPT.wrong("late"))]);
    let task = Task::scripted(recording, |request| {
        (asks(request, "late") && request.turns > 0).then(|| Reply::write([TYPESCRIPT.right("late").files.remove(0)]))
    });
    lands_proven(&task, task.run("run"), 6);
    has(&task.prompts("executor", "late")[0].latest, "Use vitest.");
    has(
        &task.prompts("executor", "late")[1].latest,
        "tests/late.test.ts::A2 negative failed:\n  AssertionError: expected 6 to be -6",
    );
    has(&task.read("merged/package.json"), "\"dependencies\": {\n    \"is-number\": \"^7");
    in_a_clone(&task, "npm install; NO_COLOR=1 npm test").says("6 passed");
}

#[test]
#[ignore = "needs Node"]
fn javascript_is_built_into_a_package() {
    let shapes = "class Base { constructor() { this.by = 2; } }\nexport class Scale extends Base { constructor() { super(); this.ready = true; } }\nconst scale = new Scale();\nexport";
    let core = JAVASCRIPT.part("core", "return n * scale.by").source_with("export", shapes);
    let task = Task::new(project([core.file("src/index.js", "export { core } from './core.js';\n")]));
    lands_proven(&task, task.run("run"), 2);
    in_a_clone(
        &task,
        "npm test; node --input-type=module -e \"import { core } from 'doubler'; console.log(core(21))\"",
    )
    .says("pass 2")
    .says("42");
}

#[test]
#[ignore = "needs Node and Go"]
fn every_toolchain_works_under_landlock_too() {
    let task = Task::new(project([TYPESCRIPT.right("a"), RUST.right("b"), GO.right("c")]));
    task.env("AUTOKNIT_SANDBOX", "landlock").run("run").exits(0).says("Landlock").says("6 tests passed");
}

#[test]
#[ignore = "slow"]
fn rust_is_built_into_a_crate() {
    let shapes = "pub struct Label(String);\n/// Spells.\npub fn label(n: i32) -> Result<Label, ()> { Ok(Label(itoa::Buffer::new().format(n).into())) }\n\
        impl Label { pub fn text(&self) -> &str { &self.0 } pub fn letters(&self) -> impl Iterator<Item = char> + '_ { self.0.chars() } }\n\
        pub const fn two() -> i32 { 2 }\npub fn first<T: Clone>(all: &[T]) -> T { all[0].clone() }\n\
        #[cfg(test)]\nmod tests {\n#[test]\nfn a1_inline() { assert_eq!(super::label(4).unwrap().text(), \"4\"); }\n}\npub fn base";
    let base = RUST.right("base").source_with("pub fn base", shapes).needing(&["itoa@1"]);
    let user = RUST
        .part("user", "return base(n) * one::one()")
        .on("base")
        .source_with("pub fn", "use crate::base::base;\npub fn");
    let user = user
        .file("src/user/one.rs", "pub fn one() -> i32 { 1 }\n")
        .file("src/main.rs", "fn main() { println!(\"{}\", doubler::user::user(21)); }\n");
    let user = user.tests(|tests| tests + "#[test]\nfn a1_command() { assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_doubler\")).output().unwrap().stdout, b\"42\\n\"); }\n");
    let task = Task::scripted(project([base, user]), |request| {
        (request.role == "executor" && request.module == "user" && request.turns == 1).then(|| bash("cargo build 2>&1"))
    });
    let task = task.settings("runtime: {mode: cost_first}");
    lands_proven(&task, task.run("run"), 6);
    has(&task.prompts("executor", "user")[0].latest, "pub fn label(n: i32) -> Result<Label, ()> — Spells.");
    // The packages were compiled once, when they were installed.
    has(&task.tool_results(), "Compiling doubler");
    lacks(&task.tool_results(), "Compiling itoa");
    lacks(&task.review("user"), "Dropped");
    assert_eq!(
        (task.read("merged/src/lib.rs").as_str(), wires(&task, 1).contains(r#""src/base.rs" ["base"]"#)),
        ("pub mod base;\npub mod user;\n", true)
    );
    in_a_clone(&task, "cargo test; cargo run").says("a1_inline ... ok").says("42");
}

/// A module proxy on disk, with example.org/two.
fn go_proxy(task: &Task) -> String {
    let versions = "../proxy/example.org/two/@v";
    task.write(&format!("{versions}/list"), "v1.0.0\n");
    task.write(&format!("{versions}/v1.0.0.info"), r#"{"Version":"v1.0.0"}"#);
    for name in ["v1.0.0.mod", "example.org/two@v1.0.0/go.mod"] {
        task.write(&format!("{versions}/{name}"), "module example.org/two\n");
    }
    task.write(&format!("{versions}/example.org/two@v1.0.0/two.go"), "package two\n\nconst Two = 2\n");
    let script = "import zipfile\nwith zipfile.ZipFile('v1.0.0.zip', 'w') as z: [z.write('example.org/two@v1.0.0/' + n) for n in ('go.mod', 'two.go')]";
    Outcome::of(bare("python3").args(["-c", script]).current_dir(task.path(versions)).spawn().unwrap()).exits(0);
    format!("file://{}", task.outside.path().join("proxy").display())
}

#[test]
#[ignore = "needs Go"]
fn go_is_built_into_a_module() {
    let shapes = "import \"example.org/two\"\n\nvar table = Table(1)\nvar size = table.Rows[0]\n\ntype T struct{ Rows []int }\n\n\
        // Table makes one.\nfunc Table(new int) *T { return &T{[]int{new}} }\n\nfunc Pair[V any](v V) (V, error) { return v, nil }\n\nfunc Double";
    let core = GO
        .part("core", "return n * two.Two * size")
        .source_with("func Double", shapes)
        .needing(&["example.org/two@v1.0.0"]);
    // Once the code is emptied, this one panics, and takes the later tests down with it.
    let core = core.test_with("func TestA1Pos", "func TestA1First(t *testing.T) {\n\tt.Run(\"row\", func(t *testing.T) {\n\t\tif Table(3).Rows[0] != 3 {\n\t\t\tt.Fail()\n\t\t}\n\t})\n}\n\nfunc TestA1Pos");
    let user =
        GO.part("user", "return core.Double(n)").on("core").source_with("func", "import \"doubler/core\"\n\nfunc");
    let user = user.file(
        "cmd/doubler/main.go",
        "package main\n\nimport \"doubler/user\"\n\nfunc main() { println(user.Double(21)) }\n",
    );
    let task = Task::scripted(project([core, user]), |request| {
        (request.role == "executor" && request.module == "user" && request.turns == 1)
            .then(|| bash("go test -x ./user 2>&1 | grep -o -e '-p [a-z/]*'"))
    });
    let proxy = go_proxy(&task);
    let task = task.env("GOPROXY", proxy).env("GONOSUMDB", "example.org").settings("runtime: {mode: cost_first}");
    lands_proven(&task, task.run("run"), 6);
    has(&task.prompts("executor", "user")[0].latest, "func Table(new int) *T — Table makes one.");
    has(&task.tool_results(), "-p doubler/user");
    lacks(&task.tool_results(), "-p runtime");
    assert_eq!(wires(&task, 1), r#""core/core.go" ["Double"]"#);
    let cache = task.outside.path().join("modules");
    in_a_clone(
        &task.env("GOMODCACHE", cache).env("GOFLAGS", "-modcacherw"),
        "go test ./...; go mod tidy; git diff --exit-code; go run ./cmd/doubler",
    )
    .says("42");
}

#[test]
#[ignore = "needs Node"]
fn one_plan_mixes_languages_and_tests_them_together() {
    let service = part("service").file(
        "src/serve.py",
        "import json\nfrom service import service\nprint(json.dumps({'doubled': service(21)}))\n",
    );
    let client = TYPESCRIPT.right("client").file("src/cli.ts", "import { readFileSync } from 'node:fs';\nimport { client } from './client.js';\nconsole.log(client(JSON.parse(readFileSync(0, 'utf8')).doubled));\n");
    let run = "subprocess.run('python3 -m serve | node dist/src/cli.js', shell=True, capture_output=True).stdout";
    let mut both = part("both")
        .with("dependencies", json!(["service", "client"]))
        .with("owns", json!(["tests/test_both.py"]))
        .with("contract", json!({}));
    both.files = vec![(
        "tests/test_both.py".into(),
        format!("import subprocess\ndef test_a1_a2_pipe():\n    assert {run} == b'84\\n'\n"),
    )];
    let task = Task::new(project([service, client, both]));
    task.edit("task.yaml", "task:\n", "task:\n  data_contract: {reply: {doubled: integer}}\n");
    task.run("summary").exits(0).says("python, typescript");
    lands_proven(&task, task.run("run"), 5);
    for (role, module) in [("executor", "service"), ("executor", "client"), ("auditor", "both")] {
        has(&task.prompts(role, module)[0].latest, "doubled: integer");
    }
    has(
        &task.prompts("executor", "both")[0].latest,
        "Tests run upstream's typescript from the repository root, as `node dist/src/",
    );
    in_a_clone(&task, &format!("npm install; npm test; {}", installed("pytest", "pytest").display())).says("3 passed");
}

/// Runs each line of tests/*.txt, `name command`, as a test.
const RUNNER: &str = r#"{ echo '<testsuite>'; cat tests/*.txt | while read -r name command; do
  echo "<testcase name='$name'>"; sh -c "$command" || echo '<failure message="it failed"/>'; echo '</testcase>'
done; echo '</testsuite>'; }"#;

#[test]
fn another_language_is_checked_by_the_tasks_own_commands() {
    let right = "echo $(($1 * 2))";
    let task = Task::new(project([
        shell_part("core", right),
        shell_part("failing", "echo 4"),
        shell_part("borrower", right).on("core").tests(|tests| tests.lines().next().unwrap().to_owned() + "\n"),
        shell_part("hollow", right).tests(|_| "test_a1_a2_x true\n".into()),
        shell_part("untidy", &format!("{right} # FIXME")),
    ]));
    task.run("run").exits(1).says("`shell` needs task.commands.test");
    let task = with_commands(
        task.one_round(),
        json!({"test": format!("{RUNNER} > \"$AUTOKNIT_REPORT\""), "lint": "! grep FIXME *.sh"}),
    );
    task.run("summary").exits(0).says("Lint command: ! grep");
    task.run("run").exits(3);
    for (module, words) in [
        ("failing", "test_a2_failing failed"),
        ("borrower", "A2 has no test"),
        ("hollow", "hollow check"),
        ("untidy", "# FIXME"),
    ] {
        has(task.module(module)["problem"]["reason"].as_str().unwrap(), words);
    }
    has(&task.prompts("auditor", "core")[0].latest, "test_a2_core [ \"$(sh core.sh -3)\" = -6 ]");
    has(&task.review("core"), "| tested | passed |");
    task.run("merge").exits(3).says("2 tests passed");
}

#[test]
#[ignore = "needs Go"]
fn a_missing_toolchain_or_a_bad_package_stops_a_run_before_it_costs_anything() {
    let task = Task::new(project([GO.right("core").needing(&["-x"])]));
    task.run("run").exits(1).says("`-x` is not a package name");
    let task = Task::new(project([GO.right("core")])).env("PATH", "/nowhere").env("AUTOKNIT_SANDBOX", "off");
    ["run", "doctor"].iter().for_each(|command| _ = task.run(command).exits(2).says("Install Go 1.22"));
    assert!(task.model.requests().is_empty());
}

#[test]
#[ignore = "needs Node and Go"]
fn a_package_that_cannot_be_installed_stops_the_run_until_it_is_corrected() {
    let stopped = [
        (part("core"), "six==0.0.0", "No matching distribution found for six==0.0.0"),
        (JAVASCRIPT.right("core"), "is-number@99", "No matching version found for is-number@99"),
        (RUST.right("core"), "itoa@99", "could not be found"),
        (GO.right("core"), "example.org/two@v1.9.9", "v1.9.9.info"),
    ]
    .map(|(core, wrong, said)| {
        let task = Task::new(project([core.needing(&[wrong])]));
        let proxy = go_proxy(&task);
        let task = task.env("GOPROXY", proxy).env("GOSUMDB", "off");
        task.run("run").exits(2).says(said).says("Correct `environment.packages`");
        assert!(task.model.requests().is_empty());
        task
    });
    stopped[0].edit("task.yaml", "six==0.0.0", "six");
    stopped[0].run("run").exits(0);
}

#[test]
#[ignore = "slow"]
fn an_installers_error_is_shown_from_its_start_and_a_slow_one_is_named() {
    let task = Task::new(project([part("core").needing(&["six==0.0.1"])]));
    let uv =
        task.script("../bin/uv", "case $* in *six*) echo pg_config is missing; seq 50;; *venv*) exit 0;; esac; exit 1");
    let task = task.first_on_path(uv.parent().unwrap());
    task.run("run").exits(2).says("pg_config is missing");

    task.script("../bin/uv", "case $* in *six*) exec sleep 600;; *venv*) exit 0;; esac; exit 1");
    let task = task.settings("runtime: {install_timeout_s: 1}");
    task.run("run").exits(2).says("ran past its time limit").says("install_timeout_s");
    assert!(task.model.requests().is_empty());
}

#[test]
#[ignore = "needs Python 3.14 as python3"]
fn the_syntax_of_python_3_14_is_accepted() {
    let source = "from string.templatelib import Template\n\ntype Many[T = int] = list[T]\n\n\n\
        def label(box: Box) -> Template:\n    return t\"{box!r}\"\n\n\nclass Box[T: int = int]:\n    item: T\n\n\n\
        def core[T = int](n: T) -> T:\n    try:\n        return n * 2\n    except TypeError, ValueError:\n        raise\n";
    let core = part("core").source(source).with("contract", json!({"src/core.py": "def core[T = int](n: T) -> T"}));
    let task = Task::new(project([core]));
    lands_proven(&task, task.run("run"), 2);
}
