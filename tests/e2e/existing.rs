//! Work in a repository that was there before.

use crate::fixture::*;
use crate::languages::{GO, RUST};

const OLD_TESTS: &str = "import pytest\nfrom calc.core import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n\n\n\
    def test_broken():\n    assert add(1, 1) == 3\n\n\n@pytest.mark.skip\ndef test_later():\n    pass\n";
const CORE: &str = "from calc.util import same\n\n\ndef add(a, b):\n    return same(a) + b\n\n\ndef someday():\n    raise NotImplementedError\n";
const DOUBLE: &str = "\n\ndef double(n: int) -> int:\n    return add(n, n)\n";
const NEW_TEST: &str = "\n\ndef test_a1_a2_doubles():\n    from calc.core import double\n    assert double(-2) == -4\n";

fn doubling(core: &str, tests: &str) -> Part {
    let mut part = part("double").with("owns", json!(["calc/core.py", "tests/test_core.py", "calc/old.py"]));
    part.files = vec![("calc/core.py".into(), core.into()), ("tests/test_core.py".into(), tests.into())];
    part.with("contract", json!({"calc/core.py": "def double(n: int) -> int: ..."}))
}

pub fn right() -> Part {
    doubling(&format!("{CORE}{DOUBLE}"), &format!("{OLD_TESTS}{NEW_TEST}"))
}

fn with_repository(task: Task, files: &[(&str, &str)]) -> Task {
    files.iter().for_each(|(path, text)| task.write(&format!("../repo/{path}"), text));
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git("../repo", command));
    task
}

fn calculator(task: Task) -> Task {
    task.write("../repo/AGENTS.md", "Never use tabs.");
    std::os::unix::fs::symlink("AGENTS.md", task.path("../repo/link.md")).unwrap();
    with_repository(
        task,
        &[
            ("calc/__init__.py", ""),
            ("calc/core.py", CORE),
            ("calc/extra.py", "def triple(n):\n    return n * 3\n"),
            ("calc/old.py", "UNUSED = 1\n"),
            ("calc/util.py", "def same(value):\n    'Gives it back.'\n    return value\n"),
            ("tests/test_core.py", OLD_TESTS),
            (
                "tests/test_other.py",
                "from calc.core import add\n\n\ndef test_strings():\n    assert add('a', 'b') == 'ab'\n",
            ),
        ],
    )
}

fn checkout(task: &Task) -> [String; 4] {
    ["status --porcelain --ignored", "diff", "diff --cached", "rev-parse main HEAD --symbolic-full-name HEAD"]
        .map(|command| task.git("../repo", command))
}

#[test]
fn the_result_is_a_branch_and_the_checkout_is_untouched_until_it_is_asked_for() {
    let recording = project([right().with("uses", json!(["calc/extra.py"]))]);
    let task = calculator(Task::scripted(recording, |request| match (request.role.as_str(), request.turns) {
        ("planner", 0) => Some(Reply::call("search", json!({"text": "same(a)"}))),
        ("executor", 1) => Some(bash("rm calc/old.py")),
        _ => None,
    }));
    let task = task.unplanned();
    task.write("../repo/calc/util.py", "staged");
    task.git("../repo", "add calc/util.py");
    task.write("../repo/calc/core.py", "unstaged");
    task.write("../repo/notes.txt", "untracked");
    let before = checkout(&task);

    task.run("plan-only --repo ../repo").exits(0).says("without the uncommitted changes in 2 files");
    let planner = &task.prompts("planner", "")[0];
    assert_eq!(planner.tools, ["read", "search"]);
    has(
        &planner.latest,
        "calc/core.py\n imports calc/util.py\n tested in tests/test_core.py tests/test_other.py\n 4: def add(a, b)",
    );
    has(&task.tool_results(), "calc/core.py:5: return same(a) + b");
    task.run("run").exits(0).says("1 test failed in the repository").says("the branch autoknit/doubler");
    for words in ["Never use tabs.", "def same(value) — Gives it back.", "def triple(n)", "def someday():"] {
        has(&task.prompts("executor", "double")[0].latest, words);
    }
    lacks(&task.prompts("auditor", "double")[0].latest, "add(1, 2)");
    has(&task.review("double"), "| proven |");
    assert_eq!(
        task.git("../repo", "diff --name-status main autoknit/doubler"),
        "M\tcalc/core.py\nD\tcalc/old.py\nM\ttests/test_core.py\n"
    );
    assert_eq!(task.git("../repo", "log --format=%s autoknit/doubler"), "Build double (double)\nfirst\n");
    task.run("verify").exits(0);
    has(&task.run("health --impact same").exits(0).stdout, "tests/test_other.py");

    task.run("merge --into main").exits(3).says("would be overwritten").says("calc/core.py");
    task.run("merge --into nowhere").exits(1).says("no branch nowhere");
    assert_eq!((checkout(&task), task.has("merged")), (before, false));
    task.git("../repo", "restore calc/core.py");
    task.run("merge --into main").exits(0);
    has(&task.read("../repo/calc/core.py"), "def double");
    assert_eq!(task.git("../repo", "status --porcelain"), "M  calc/util.py\n?? notes.txt\n");
}

#[test]
#[ignore = "slow"]
fn what_passed_before_must_go_on_passing_as_it_is() {
    let (core, tests) = (format!("{CORE}{DOUBLE}"), format!("{OLD_TESTS}{NEW_TEST}"));
    let without_add = tests.replace("def test_add():\n    assert add(1, 2) == 3", "");
    for (part, refusal) in [
        (doubling(&core.replace("same(a) + b", "int(a) + b"), &tests), "tests/test_other.py::test_strings failed"),
        (
            doubling(&core, &tests.replace("add(1, 2) == 3", "add(1, 2)")),
            "test_add passed before and was not to be changed",
        ),
        (doubling(&core, &without_add), "test_add passed before and no longer runs"),
        (doubling(&core, &without_add).with("may_break", json!(["test_add"])), ""),
        // It would fail if all of the file were emptied, but says nothing of what was added.
        (doubling(&core, &tests.replace("double(-2)", "add(-2, -2)")), "hollow check"),
        (doubling(CORE, OLD_TESTS), "no code was delivered"),
    ] {
        let outcome = calculator(Task::new(project([part]))).one_round().run("run --repo ../repo");
        lacks(&outcome.exits(if refusal.is_empty() { 0 } else { 3 }).says(refusal).text, "test_broken failed");
    }
}

#[test]
#[ignore = "slow"]
fn a_branch_that_has_moved_on_is_tested_with_the_result_first() {
    let task = calculator(Task::new(project([right()])));
    task.run("run --repo ../repo").exits(0);
    task.write(
        "../repo/tests/test_mine.py",
        "import calc.core\n\n\ndef test_small():\n    assert not hasattr(calc.core, 'double')\n",
    );
    ["add .", "commit -m mine"].iter().for_each(|command| _ = task.git("../repo", command));
    task.run("merge --into main").exits(3).says("test_small failed");
    task.edit("../repo/tests/test_mine.py", "double", "triple");
    ["commit -am better", "switch -c other"].iter().for_each(|command| _ = task.git("../repo", command));
    task.run("merge --into main").exits(0);
    has(&task.git("../repo", "show main:calc/core.py main:tests/test_mine.py"), "def double");
    assert_eq!(task.read("../repo/calc/core.py"), CORE);
}

#[test]
#[ignore = "slow"]
fn a_renamed_module_keeps_its_edits_and_a_branch_in_a_rebase_is_not_moved() {
    let task = calculator(Task::scripted(project([right()]), |request| match request.role.as_str() {
        "auditor" => Some(pass_all(request)),
        _ => (request.module == "renamed").then(|| Reply::text("Nothing to change.")),
    }));
    task.run("run --repo ../repo").exits(0);
    task.edit("task.yaml", "id: double", "id: renamed");
    task.run("run").exits(0);
    has(&task.git("../repo", "show autoknit/doubler:calc/core.py"), "def double");

    let rebase = task
        .command("git")
        .args("-c user.name=u -c user.email=u@localhost rebase --root --exec false".split(' '))
        .current_dir(task.path("../repo"))
        .spawn();
    Outcome::of(rebase.unwrap()).exits(1);
    task.run("merge --into main").exits(3).says("rebase is under way");
}

#[test]
fn a_sentence_is_enough_from_inside_the_repository() {
    let task = calculator(Task::new(project([right()]))).own_home();
    let before = checkout(&task);
    let change =
        task.command(BINARY).args(["change", "add double", "--repo", "."]).current_dir(task.path("../repo")).spawn();
    Outcome::of(change.unwrap())
        .exits(0)
        .says(".autoknit/tasks/repo-add-double")
        .says("Blast radius")
        .says("not touched   calc/old.py");
    has(&task.git("../repo", "show autoknit/doubler:calc/core.py"), "def double");
    assert_eq!(checkout(&task), before);
}

#[test]
fn what_stands_in_the_way_is_found_before_anything_is_paid_for() {
    let task = calculator(Task::new(project([right()])));
    task.run("run --repo ..").exits(1).says("is not the top of a git repository");
    task.git("../repo", "branch autoknit/doubler");
    task.run("run --repo ../repo").exits(1).says("already has a branch autoknit/doubler");
    assert!(task.model.requests().is_empty());

    let task = with_repository(
        Task::new(project([right()])),
        &[("tests/test_core.py", "import nowhere\n\n\ndef test_x():\n    assert nowhere\n")],
    );
    task.run("run --repo ../repo").exits(3).says("own tests do not run here").says("nowhere");
    assert!(task.model.requests().is_empty());
}

#[test]
fn the_map_keeps_to_its_budget_and_puts_first_what_the_request_is_about() {
    let filler: Vec<_> =
        (0..200).map(|n| (format!("lib/f{n}.py"), format!("def thing{n}(a, b, c): return 1\n"))).collect();
    let mut files: Vec<_> = filler.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    files.push(("lib/z.py", "def run_shell(command): return 1\n"));
    let task =
        with_repository(Task::new(project([right()])), &files).unplanned().settings("runtime: {map_tokens: 300}");
    task.run("plan-only --repo ../repo").exits(0);
    let prompt = &task.prompts("planner", "")[0].latest;
    let map = prompt.split("## Map").nth(1).unwrap().split("<prd>").next().unwrap();
    assert!(map.len() < 1300 && map.find("run_shell").unwrap() < map.find("thing0").unwrap(), "{map}");
}

#[test]
#[ignore = "needs Go"]
fn a_crate_and_a_go_module_keep_their_own_manifests() {
    let lib = "/// ```\n/// assert_eq!(doubler::one(), 1);\n/// ```\npub fn one() -> i32 { 1 }\n";
    let rust = [("Cargo.toml", "[package]\nname = \"doubler\"\n[workspace]\n"), ("src/lib.rs", lib)];
    let go = [
        ("go.mod", "module example.org/doubler\n\ngo 1.22\n"),
        (
            "old/old_test.go",
            "package old\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) { t.Fail() }\n\nfunc TestFine(t *testing.T) {}\n",
        ),
    ];
    // With no edition in its manifest, the crate is of the oldest.
    let with_lib = |lib: &str| {
        RUST.right("twice")
            .tests(|tests| format!("extern crate doubler;\n{tests}"))
            .file("src/lib.rs", &format!("{lib}pub mod twice;\n"))
    };
    for (part, files, code, words) in [
        (with_lib(lib), &rust, 0, "where 3 tests passed"),
        (with_lib(&lib.replace("{ 1 }", "{ 2 }")), &rust, 3, "doc-tests failed"),
        (GO.right("twice"), &go, 0, "old/old_test.go::TestOld"),
    ] {
        let task = with_repository(Task::new(project([part])), files).one_round();
        task.run("run --repo ../repo").exits(code).says(words);
        assert!(code != 0 || !task.git("../repo", "diff --name-only main autoknit/doubler").contains(files[0].0));
    }
}
