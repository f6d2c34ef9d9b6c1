//! A finished task's result, and what it can do without.

use crate::shared::changes::*;
use crate::*;

fn files_of(diff: &Value) -> Vec<&str> {
    diff["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

#[test]
fn clean_keeps_a_persons_work_and_a_change_builds_on_what_it_has_removed() {
    let task = changeable(|request| {
        let edit = || edits(&[("tests/test_core.py", "def test_a2", THIRD_TEST), ("src/core.py", "n * 2", "n + n")]);
        plans_a_third_item(request).or_else(|| asks(request, "core").then(edit))
    });
    task.build().exits(0);
    task.run("diff --last-change").exits(1).says("has had no change");
    task.edit("modules/apart/src/apart.py", "Doubles.", "Mine.");
    task.write("modules/user/notes.txt", "only here");
    let journal = || task.path(".autoknit/dispatch.jsonl").metadata().unwrap().modified().unwrap();
    let (written, status) = (journal(), task.json("status"));

    task.run("clean .").exits(0).says("apart: it has edits of yours").says("user: notes.txt is nowhere else");
    assert_eq!(["core", "user", "apart"].map(|id| task.has(&format!("modules/{id}"))), [false, true, true]);
    assert_eq!((journal(), task.json("status")), (written, status));

    task.change("keep zero as it is").exits(0);
    has(&task.read("merged/src/core.py"), "def half");
    has(&task.read("merged/src/apart.py"), "Mine.");
    let change = &task.json("status")["change"];
    assert!(["forecast", "actual"].iter().all(|side| change[side]["cost_usd"].as_f64().unwrap() > 0.0), "{change}");
    let changed = task.json("diff --last-change");
    assert_eq!(files_of(&changed), ["src/apart.py", "src/core.py", "tests/test_core.py"]);
    assert_eq!(changed["files"][1], json!({"path": "src/core.py", "added": 1, "removed": 1}));

    // From inside the result, which is a repository of its own.
    let whole = Outcome::of(task.command(BINARY).current_dir(task.path("merged/src")).arg("diff").spawn().unwrap());
    task.write("../copy/all.diff", whole.exits(0).stdout);
    ["init", "apply all.diff"].iter().for_each(|command| _ = task.git("../copy", command));
    task.git("merged", "ls-files").lines().for_each(|path| {
        assert_eq!(task.read(&format!("../copy/{path}")), task.read(&format!("merged/{path}")));
    });
}

#[test]
fn in_a_repository_diff_and_merge_need_no_path_and_outlast_a_clean() {
    let task = recorded(project([part("core")]));
    task.write("../repo/src/kept.py", "KEPT = 1\n");
    let repo = |command: &str| _ = task.git("../repo", command);
    ["init -b main", "config diff.noprefix true", "add .", "commit -m first"].into_iter().for_each(repo);
    task.edit("task.yaml", "task:\n", "task:\n  repo: ../repo\n");
    task.build().exits(0);
    let run = |arguments: &str| {
        let mut command = task.command(BINARY);
        Outcome::of(command.current_dir(task.path("../repo/src")).args(arguments.split(' ')).spawn().unwrap())
    };
    task.write("../repo/later.txt", "not the task's");
    ["add .", "commit -m later"].into_iter().for_each(repo);

    run("clean .").exits(0).says("worktrees of finished tasks");
    lacks(&run("diff").exits(0).says("+++ b/src/core.py").text, "later.txt");
    run("diff --stat").says("in 2 files");
    run("merge --into main").exits(0).says("Latest task here");
    has(&task.read("../repo/src/core.py"), "n * 2");
}

#[test]
fn before_a_merge_diff_shows_the_modules_that_are_done() {
    set_up();
    Task::new(pair()).run("diff").exits(1).says("no module is done yet");
    let task = Task::landed(pair());
    task.run("diff").exits(0).says("no merged result").says("+def user(n");
    assert_eq!(task.json("diff --stat")["delivered"], false);
}
