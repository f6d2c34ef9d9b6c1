//! What earlier releases stored opens whole, and its work can be finished. tests/stored/README.md says what each holds.

use std::path::Path;

use autoknit::project::Spec;
use autoknit::util::task_dir::TaskDir;

use crate::fixture::*;

/// Puts the folder `name` of the archive in the place of the task's own files.
fn restored(name: &str, task: Task) -> Task {
    let (archive, top) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/8bf548a.tar.gz"), task.outside.path());
    std::fs::remove_dir_all(&task.root).unwrap();
    let mut tar = bare("tar");
    tar.arg("-xzf").arg(archive).args(["--no-same-owner", "--strip-components=1", name]).current_dir(top);
    Outcome::of(tar.spawn().unwrap()).exits(0);
    // Some records name the folder that they were made in.
    let made_in = format!("/tmp/stored/{name}");
    let naming = Outcome::of(bare("grep").args(["-rlI", &made_in]).arg(top).spawn().unwrap()).stdout;
    for path in naming.lines() {
        task.write(path, task.read(path).replace(&made_in, top.canonicalize().unwrap().to_str().unwrap()));
    }
    task
}

/// The role and module of each turn, sorted.
fn turns(task: &Task) -> Vec<String> {
    let mut turns = crate::harness::turns(task);
    turns.sort();
    turns
}

#[test]
fn a_journal_of_version_1_opens_whole() {
    let task = Task::new(Recording::example().unwrap());
    task.write(".autoknit/dispatch.jsonl", include_str!("../stored/journal-v1.jsonl"));
    task.run("status").exits(0).says("complete; 6 of 6 modules done, 60,459 tokens used");
    // Its fingerprints are still those of the plan, so nothing would be reworked.
    let dir = TaskDir::open(&task.root).unwrap();
    let state = autoknit::journal::Journal::read(&dir).unwrap();
    assert!(Spec::load(&dir).unwrap().adoption(&state, &Default::default()).is_none());
}

#[test]
fn a_stuck_task_is_answered_and_finished_without_repeating_work() {
    let task = restored("stuck", Task::new(project([part("core"), part("free"), part("user").after("core")])));
    let journal = task.read(".autoknit/dispatch.jsonl");
    task.run("run").exits(3).says("test_a2_negative failed");
    task.run("decide --choice D --text mind-the-sign").exits(0);
    task.run("run").exits(0).says("6 tests passed");
    assert_eq!(turns(&task), ["auditor core", "auditor user", "executor core"]);
    assert!(task.read(".autoknit/dispatch.jsonl").starts_with(&journal));
    task.run("verify").exits(0);
}

#[test]
fn a_planned_change_is_built() {
    let task = restored("change", Task::new(project([part("core").body("return n + n"), part("user").after("core")])));
    task.run("run").exits(0).says("forecast");
    has(&task.prompts("executor", "core")[0].latest, "add-instead");
    has(&task.read("merged/src/core.py"), "n + n");
    assert!(task.prompts("executor", "user").is_empty());
}

#[test]
fn a_stopped_task_in_an_existing_repository_delivers_its_branch() {
    let task = restored("existing", Task::new(project([crate::existing::right()])));
    task.run("run").exits(0);
    assert_eq!(turns(&task), ["auditor double"]);
    has(&task.git("../repo", "show autoknit/doubler:calc/core.py"), "def double");
}

#[test]
fn a_teams_stopped_run_is_finished_and_its_applied_proposal_rolled_back() {
    let task = restored("team", crate::harness::scripted(pair(), |_| None));
    task.run("harness run crew times-2").exits(0);
    assert_eq!(turns(&task), ["scorer"]);
    let manifest = ".claude/commands/harness/crew/manifest.json";
    has(&task.read(manifest), "sonnet");
    let status = task.json("harness status");
    assert_eq!(status["applied"][0]["summary"], "change its model from opus to sonnet");
    task.run("harness status").says("from 2 runs");
    task.run("harness activate crew").exits(0);
    task.run("harness rollback 2027-01-02").exits(0).says("Active team: crew.");
    has(&task.read(manifest), "opus");
}
