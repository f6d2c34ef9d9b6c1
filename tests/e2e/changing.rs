//! Changing what was built: by task.yaml, by the PRD, and from a sentence.

use crate::fixture::*;
use crate::shared::changes::*;

fn built(script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = changeable(script);
    task.run("run").exits(0);
    task
}

#[test]
#[ignore = "slow"]
fn without_its_session_or_worktree_a_module_still_starts_from_its_code() {
    let task = built(|_| None);
    ["modules", ".autoknit/dsh"].iter().for_each(|folder| std::fs::remove_dir_all(task.path(folder)).unwrap());
    task.edit("task.yaml", "Provide core.", "Provide it fast.");
    task.run("run").exits(0);
    let book = &task.prompts("executor", "core")[1].latest;
    has(book, "return n // 2");
    has(book, "-Provide core.\n+Provide it fast.");
    assert_eq!(later_turns(&task), ["executor core"]);
}

#[test]
fn a_sentence_becomes_a_change_with_its_forecast_beside_the_actual() {
    let task = built(|request| {
        plans_a_third_item(request).or_else(|| Some(edits(&[("tests/test_core.py", "def test_a2", THIRD_TEST)])))
    });
    task.edit("merged/src/core.py", "n // 2", "n >> 1");
    task.git("merged", "commit -am mine");
    let shown = change(&task, &[]).exits(0).says("re-tested  user").says("not touched   src/core.py").stdout;
    assert!(shown.find("Blast radius") < shown.find("drafting"), "{shown}");
    has(&task.prompts("executor", "core")[1].latest, "From the user: keep zero as it is");
    has(&task.read("merged/src/core.py"), "n >> 1");
    assert_eq!(later_turns(&task), ["auditor core", "executor core", "planner"]);
    let outcome = &task.json("status")["change"];
    assert_eq!(
        (&outcome["forecast"]["tests"], &outcome["actual"]["tests"]),
        (&json!(["for core A3"]), &json!(["tests/test_core.py::test_a3_zero"]))
    );
    lacks(&task.run("run").exits(0).text, "forecast");
}
