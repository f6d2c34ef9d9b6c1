//! Work in a repository that was there before.

use crate::fixture::*;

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

pub fn with_repository(task: Task, files: &[(&str, &str)]) -> Task {
    files.iter().for_each(|(path, text)| task.write(&format!("../repo/{path}"), text));
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git("../repo", command));
    task
}

pub fn calculator(task: Task) -> Task {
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
    assert_eq!(planner.tools, ["bash", "read", "search"]);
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
    assert_eq!(task.git("../repo", "log --format=%s autoknit/doubler"), "provide double\nfirst\n");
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
fn a_folder_of_a_repository_can_be_named_and_the_empty_current_folder_stays_empty() {
    let task = calculator(Task::new(project([right()]))).own_home();
    task.run("run --repo ..").exits(1).says("is not a git repository");
    std::fs::create_dir(task.path("../empty")).unwrap();
    let mut change = task.command(BINARY);
    change.args(["change", "add double", "--repo", "../repo/calc", "--plan-only"]).current_dir(task.path("../empty"));
    Outcome::of(change.spawn().unwrap()).exits(0).says(".autoknit/tasks/");
    has(&task.prompts("planner", "")[0].latest, "in its folder calc.");
    assert_eq!(task.path("../empty").read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "slow"]
fn the_setup_agent_and_the_executors_further_tools_work_through_dsh() {
    let script = |request: &Request| match (request.role.as_str(), request.turns) {
        ("setup", 0) => Some(bash("ls")),
        ("setup", _) => Some(Reply::text("```yaml\ncommands: {setup: uv pip install pytest ruff six}\n```")),
        ("executor", 1) => Some(Reply::call("claim", json!({"file_path": "calc/extra.py"}))),
        _ => None,
    };
    let task = Task::scripted(project([right()]), script);
    task.write("../repo/conftest.py", "import six\n");
    let said = calculator(task).run("run --repo ../repo").exits(0).says("asking the setup agent");
    said.says("setup: uv pip install pytest ruff six")
        .says("before the change: 2 tests passed, 1 failed, 1 skipped")
        .says("also changes calc/extra.py");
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
