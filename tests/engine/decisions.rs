use crate::shared::stuck;
use crate::*;

#[test]
fn an_abandoned_module_is_never_done() {
    let task = stuck(|_| None);
    task.build().exits(3);
    task.run("decide --module core --choice A").exits(0);
    task.build().exits(3).says("incomplete");
    assert_eq!(task.states(), ["abandoned", "done", "waiting"]);
    assert!(task.has("merged/src/free.py") && !task.has("merged/src/core.py") && !task.has("merged/src/user.py"));
    has(&task.read("merge-output/MERGE.md"), "core core: abandoned");
    task.run("verify").exits(3).says("not done: core");
}

#[test]
fn manual_items_never_block_and_are_ticked_off() {
    let items = json!(["Positive.", "Negative.", {"text": "It feels quick.", "check": "manual"}]);
    let task = recorded(project([part("core").with("acceptance", items)]));
    task.build().exits(0).says("core A3: It feels quick.");
    has(&task.review("core"), "| A3 | It feels quick. | manual |");
    has(&task.read("merge-output/MERGE.md"), "core A3: It feels quick.");
    lacks(&task.prompts("auditor", "core")[0].latest, "A3");
    task.run("decide --tick a3").exits(0);
    task.run("decide").exits(0).says("Nothing is waiting");
}

#[test]
fn the_end_gate_waits_for_approval_of_that_very_result() {
    let task = scripted(project([part("core")]), |request| {
        request.latest.contains("From the user").then(|| rewrite("core", "return n + n"))
    });
    let task = task.settings("runtime: {end_gate: always}");
    task.build().exits(3).says("--approve");
    task.run("merge").exits(3).says("--approve");
    task.run("decide --approve").exits(0);
    assert_eq!(task.json("status")["status"], "complete");
    task.build().exits(0);

    task.run("decide --module core --choice D --text add").exits(0);
    assert_ne!(task.json("status")["status"], "complete");
    task.build().exits(3).says("--approve");
}
