use crate::splitting::{dividing, divisible};
use crate::*;

#[test]
fn files_follow_their_paths_to_a_new_owner() {
    let task = scripted(project([part("core")]), |request| match (request.role.as_str(), request.module.as_str()) {
        ("executor", "renamed") => Some(Reply::text("Nothing to change.")),
        ("auditor", _) => Some(project([part("core")]).reply(&Request { module: "core".into(), ..request.clone() })),
        _ => None,
    });
    task.build().exits(0);
    task.edit("task.yaml", "id: core", "id: renamed");
    task.build().exits(0).says("2 tests passed");
}

#[test]
fn more_rounds_release_a_stuck_module() {
    let recording = project([part("core").body(HALF_RIGHT)]);
    let task = scripted(recording, |request| {
        (asks(request, "core") && request.turns > 0).then(|| rewrite("core", "return n * 2"))
    });
    let task = task.one_round();
    task.build().exits(3);
    task.settings("").build().exits(0);
}

#[test]
fn a_persons_fix_in_a_stuck_modules_worktree_is_checked_and_audited() {
    let task = recorded(project([part("core").body(HALF_RIGHT)])).one_round();
    task.build().exits(3);
    task.edit("modules/core/src/core.py", "abs(n)", "n");
    task.build().exits(0);
    assert_eq!([task.prompts("executor", "core").len(), task.prompts("auditor", "core").len()], [1, 1]);
}

#[test]
#[ignore = "slow"]
fn a_split_outlasts_an_edit_of_the_prd_and_its_files_outlast_the_split() {
    let recording = divisible(3000, "return n * 2");
    let mut divide = dividing(&recording, 500);
    let task = scripted(recording, move |request| match asks(request, "big") {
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
    task.build().exits(0);

    task.edit("PRD.md", "For everyone.", "For all.");
    task.build().exits(0);
    has(&task.prompts("executor", "bigb")[1].latest, "For all.");
    assert_eq!(task.events("module.split").len(), 1);

    task.edit("task.yaml", "Provide big.", "Provide it.");
    let task = task.settings("runtime: {enable_split: false}");
    task.build().exits(0).says("5 tests passed");
    assert_eq!(task.states(), ["done"; 2]);
}

#[test]
fn a_planned_module_may_take_the_id_of_a_part() {
    let recording = divisible(3000, "return n * 2");
    let task = scripted(recording.clone(), dividing(&recording, 500));
    task.build().exits(0);
    task.write("task.yaml", project([part("fresh").with("id", json!("biga"))]).plan);
    let task = task.one_round();
    task.build().exits(3).says("no code was delivered");
    has(&task.prompts("executor", "biga").last().unwrap().latest, "Provide fresh.");
}
