use crate::fixture::*;
use crate::splitting::{dividing, divisible};

#[test]
#[ignore = "slow"]
fn an_edited_plan_reworks_that_module_from_its_code_and_drops_a_removed_one() {
    let task = Task::new(project([part("core"), part("user").after("core"), part("spare")]));
    task.run("run").exits(0);
    task.write(
        "task.yaml",
        project([part("core").with("objective", json!("Be quick.")), part("user").after("core")]).plan,
    );
    task.run("status").exits(0).says("has been edited");
    let journal = task.read(".autoknit/dispatch.jsonl");
    ["merge", "verify"]
        .iter()
        .for_each(|command| _ = task.run(command).exits(3).says("since the last run, for core, spare"));
    assert_eq!(task.read(".autoknit/dispatch.jsonl"), journal);
    task.run("run").exits(0);
    has(&task.prompts("executor", "core")[1].latest, "The task has changed");
    assert_eq!(
        (task.prompts("executor", "user").len(), task.has("merged/src/spare.py"), task.has("contracts/spare.yaml")),
        (1, false, false)
    );
}

#[test]
#[ignore = "slow"]
fn files_follow_their_paths_to_a_new_owner() {
    let task =
        Task::scripted(project([part("core")]), |request| match (request.role.as_str(), request.module.as_str()) {
            ("executor", "renamed") => Some(Reply::text("Nothing to change.")),
            ("auditor", _) => {
                Some(project([part("core")]).reply(&Request { module: "core".into(), ..request.clone() }))
            }
            _ => None,
        });
    task.run("run").exits(0);
    task.edit("task.yaml", "id: core", "id: renamed");
    task.run("run").exits(0).says("2 tests passed");
}

#[test]
#[ignore = "slow"]
fn more_rounds_release_a_stuck_module() {
    let recording = project([part("core").body(HALF_RIGHT)]);
    let task = Task::scripted(recording, |request| {
        (asks(request, "core") && request.turns > 0).then(|| rewrite("core", "return n * 2"))
    });
    let task = task.one_round();
    task.run("run").exits(3);
    task.settings("").run("run").exits(0);
}

#[test]
#[ignore = "slow"]
fn a_persons_fix_in_a_stuck_modules_worktree_is_checked_and_audited() {
    let task = Task::new(project([part("core").body(HALF_RIGHT)])).one_round();
    task.run("run").exits(3);
    task.edit("modules/core/src/core.py", "abs(n)", "n");
    task.run("run").exits(0);
    assert_eq!([task.prompts("executor", "core").len(), task.prompts("auditor", "core").len()], [1, 1]);
}

#[test]
#[ignore = "slow"]
fn a_split_outlasts_an_edit_of_the_prd_and_its_files_outlast_the_split() {
    let recording = divisible(3000, "return n * 2");
    let mut divide = dividing(&recording, 500);
    let task = Task::scripted(recording, move |request| match asks(request, "big") {
        true => Some(Reply::text("Nothing to change.")),
        false => divide(request),
    });
    // The splitter gives these paths to a part, although the plan does not have them.
    let plan: String = task
        .read("task.yaml")
        .lines()
        .filter(|line| !line.contains("three.py"))
        .map(|line| format!("{line}\n"))
        .collect();
    task.write("task.yaml", plan);
    task.run("run").exits(0);

    task.edit("PRD.md", "For everyone.", "For all.");
    task.run("run").exits(0);
    has(&task.prompts("executor", "bigb")[1].latest, "For all.");
    assert_eq!(task.events("module.split").len(), 1);

    task.edit("task.yaml", "Provide big.", "Provide it.");
    let task = task.settings("runtime: {enable_split: false}");
    task.run("run").exits(0).says("5 tests passed");
    assert_eq!(task.states(), ["done"; 2]);
}

#[test]
#[ignore = "slow"]
fn a_planned_module_may_take_the_id_of_a_part() {
    let recording = divisible(3000, "return n * 2");
    let task = Task::scripted(recording.clone(), dividing(&recording, 500));
    task.run("run").exits(0);
    task.write("task.yaml", project([part("fresh").with("id", json!("biga"))]).plan);
    let task = task.one_round();
    task.run("run").exits(3).says("no code was delivered");
    has(&task.prompts("executor", "biga")[1].latest, "Provide fresh.");
}
