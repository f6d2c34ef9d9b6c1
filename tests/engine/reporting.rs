//! `status` and the reports say what is so now, and of the present commit.

use std::sync::{Arc, OnceLock};

use autoknit::journal::Status;

use crate::shared::changes::{changeable, plans_a_third_item};
use crate::shared::{stuck, undone};
use crate::*;

const REPORT: &str = "merge-output/MERGE.md";

#[test]
fn the_review_of_a_module_whose_last_round_was_undone_is_of_the_commit_that_it_has() {
    let task = undone([]);
    task.build().exits(3);
    assert_eq!(task.events("module.fallback").len(), 1);
    let review = task.review("core");
    has(&review, task.events("executor.round")[0]["commit"].as_str().unwrap());
    has(&review, "| tested | not asked | `tests/test_core.py::test_a1_positive` |");
    has(&review, "test_a2_negative failed");
    lacks(&(review + &task.read(".autoknit/modules/core/evidence.json")), "test_a1_undone");
}

#[test]
fn the_auditor_is_not_told_that_the_tests_of_an_undone_round_were_removed() {
    let worse = [
        ("src/core.py", code("core", "return 0")),
        ("tests/test_core.py", tests("core").replace("positive", "undone")),
    ];
    let task = scripted(project([part("core").body(HALF_RIGHT)]), move |request| match request.turns {
        _ if !asks(request, "core") => None,
        0 => None,
        _ if request.latest.contains("were undone") => Some(rewrite("core", "return n * 2")),
        _ => Some(Reply::write(worse.clone())),
    });
    task.build().exits(0);
    assert_eq!(task.events("module.fallback").len(), 1);
    lacks(&task.prompts("auditor", "core")[0].prompt, "undone");
}

#[test]
fn an_item_that_no_auditor_saw_is_not_said_to_have_passed() {
    let weak = part("core").tests(|tests| tests.replace("== 4", "is not None").replace("== -6", "is not None"));
    let task = recorded(project([weak])).settings("runtime: {executor_max_rounds: 1, planted_faults: 12}");
    task.build().exits(3);
    assert!(task.prompts("auditor", "core").is_empty() && task.events("auditor.round").len() == 1);
    lacks(&task.review("core"), "| passed |");
    has(&task.review("core"), "Refused before the audit");
}

#[test]
fn a_tick_can_be_taken_back_and_lapses_when_its_module_is_rewritten() {
    let items = json!(["Positive.", "Negative.", {"text": "It feels quick.", "check": "manual"}]);
    let recording = project(["core", "free"].map(|name| part(name).with("acceptance", items.clone())));
    let task = scripted(recording, |request| {
        request.latest.contains("From the user").then(|| rewrite("core", "return n + n"))
    });
    let ticks = || ["core", "free"].map(|id| task.module(id)["manual_items"][0]["ticked"] == true);
    task.build().exits(0);
    let report = task.read(REPORT);
    task.run("decide --untick A3").exits(1).says("no module has A3 ticked");
    task.run("decide --module core --untick A1").exits(1).says("no manual item A1");
    task.run("decide --module core --tick A3").exits(0);
    assert!(task.read(REPORT).starts_with("> **Out of date.** Manual items have been ticked"));
    task.run("decide --untick a3").exits(0);
    assert_eq!((ticks(), task.read(REPORT)), ([false, false], report));

    ["core", "free"].iter().for_each(|id| _ = task.run(&format!("decide --module {id} --tick A3")).exits(0));
    task.run("decide --untick A3").exits(1).says("several modules");
    task.run("decide --module core --choice D --text add").exits(0);
    has(&task.read(REPORT), "The task has moved on");
    task.build().exits(0).says("core A3: It feels quick. (rewritten since it was ticked)");
    assert_eq!(ticks(), [false, true]);
    has(&task.read(REPORT), "core A3: It feels quick.");
    lacks(&task.read(REPORT), "Out of date");
}

#[test]
fn after_the_last_answer_nothing_is_said_to_need_one() {
    let task = stuck(|_| None);
    task.build().exits(3).says("needs your answer");
    task.run("decide --choice C").exits(0);
    task.run("status").says("core is paused").says("needs your answer");
    task.run("decide --choice A").exits(0);
    let status = task.run("status").says("doubler: stopped").says("Carry on with");
    lacks(&status.text, "stuck");
    task.build().exits(3).says("incomplete");
    has(&task.review("core"), "Why it was abandoned");
    task.run("decide --choice D --text mind-the-sign").exits(0);
    assert_eq!(task.json("status")["status"], "stopped");
}

#[test]
fn a_task_that_asks_for_something_else_is_not_called_complete() {
    let (dir, seen) = (Arc::new(OnceLock::new()), Arc::new(OnceLock::new()));
    let (place, sight) = (Arc::clone(&dir), Arc::clone(&seen));
    let task = changeable(move |request| {
        if request.role == "planner" {
            let status = || autoknit::engine::status(place.get().unwrap()).unwrap();
            wait_until(|| status().planning);
            sight.get_or_init(|| status().status);
        }
        plans_a_third_item(request)
    });
    dir.set(task.dir()).unwrap();
    task.build().exits(0);
    let (plan, prd) = (task.read("task.yaml"), task.read("PRD.md"));
    let kind = || task.json("status")["edit"]["kind"].take();
    for (file, text, expected, words) in [
        ("task.yaml", plan.replace("Negatives double", "Negatives triple"), json!("edited"), "doubler: edited;"),
        ("task.yaml", "task: [".into(), json!("broken"), "task.yaml is not a valid plan"),
        ("task.yaml", plan.replace("- Core", "- Nowhere"), json!("broken"), "doubler: plan not valid;"),
        ("task.yaml", plan.clone() + "# A remark.\n", Value::Null, "doubler: complete;"),
        // A run amends the plan for this.
        ("PRD.md", prd.replace("## Core", "## Heart"), json!("edited"), "has been edited since"),
        ("PRD.md", prd, Value::Null, "doubler: complete;"),
    ] {
        task.write(file, text);
        task.run("status").exits(0).says(words);
        assert_eq!(kind(), expected, "{words}");
    }

    let before = task.read("task.yaml");
    block_on(async { task.open(&task.engine()).plan_change("keep zero as it is").await });
    assert_eq!(seen.get(), Some(&Status::Running));
    assert_eq!((kind(), &task.json("status")["planning"]), (json!("change_planned"), &json!(false)));
    task.write("task.yaml", before);
    assert_eq!(kind(), Value::Null);
}
