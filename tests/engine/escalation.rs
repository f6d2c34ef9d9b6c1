use crate::splitting::{dividing, divisible};
use crate::*;

#[test]
fn a_stuck_module_holds_back_only_its_dependants() {
    let task = recorded(project([part("core").body(HALF_RIGHT), part("free"), part("user").after("core")]));
    task.build().exits(3).says("Root cause: stall").says("still refused after 5 rounds");
    assert_eq!(task.states(), ["needs_human", "done", "waiting"]);
    let requests = task.model.requests().len();
    task.build().exits(3);
    assert_eq!((task.model.requests().len(), task.has("merged")), (requests, false));
}

#[test]
fn a_round_that_makes_things_worse_is_undone() {
    let task = scripted(project([part("core").body(HALF_RIGHT)]), |request| match request.turns {
        2 if asks(request, "core") => Some(rewrite("core", "return 0")),
        4 if asks(request, "core") => {
            Some(Reply::call("edit", json!({"file_path": "src/core.py", "old_string": "abs(n)", "new_string": "n"})))
        }
        _ => None,
    });
    task.build().exits(0);
    has(&task.prompts("executor", "core")[2].latest, "were undone");
    has(&task.git("modules/core", "log -p"), "+    return 0");
}

#[test]
fn a_large_module_is_split_recursively_with_nothing_dropped() {
    let recording = divisible(3000, "return n * 2");
    let task = scripted(recording.clone(), dividing(&recording, 2500));
    task.build().exits(0).says("5 tests passed");
    assert_eq!(
        ["big", "bigb"].map(|id| task.module(id)["children"].take()),
        [json!(["biga", "bigb"]), json!(["bigba", "bigbb"])]
    );
    let complaint = &task.prompts("splitter", "big")[1].latest;
    has(complaint, "A3 must go to one child");
    has(complaint, "no child owns src/three.py");
    has(&task.prompts("executor", "biga")[0].latest, "def big(n: int) -> int");
    has(&task.review("bigbb"), "| A3 | three | proven |");
    assert!(task.prompts("executor", "big").is_empty() && task.states() == ["done"; 6]);
    task.run("verify").exits(0);
}

#[test]
fn a_remainder_within_the_threshold_is_not_split() {
    let task = recorded(divisible(3000, "return n * 2")).settings("runtime: {split_exit_threshold: 2000}");
    task.build().exits(0);
    assert!(task.prompts("splitter", "big").is_empty());
}

#[test]
fn the_children_of_a_failing_module_start_from_its_files() {
    let recording = divisible(900, HALF_RIGHT);
    let task = scripted(recording.clone(), dividing(&recording, 600))
        .settings("runtime: {retry_before_switch: 0, max_executor_switches: 0}");
    task.build().exits(0).says("5 tests passed");
    has(&task.prompts("splitter", "big")[0].latest, "test_a3_x failed");
    assert_eq!(task.read("merged/src/big.py"), recording.files["src/big.py"]);
}
