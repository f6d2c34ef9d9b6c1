//! A job from its plan to a change of its result, all in Chromium. tests/browser/whole-job.mjs is the person.

use std::time::Duration;

use super::acting::pictured;
use super::served::Served;
use crate::fixture::*;
use crate::shared::changes::{THIRD_TEST, plans_a_third_item};

const OF_ZERO: &str = "python -c 'from core import core; print(core(0))'";
const QUESTIONS: &str = "background: [R1]
out_of_scope: [R3]
questions:
  - {question: Are fractions doubled?, assumption: They are refused.}
  - {question: Is there a largest number?, assumption: There is none.}
";

fn recording() -> Recording {
    let core = part("core").body("return n * 2 or 1").with("acceptance", json!(["[R2]", "Negatives double."]));
    let items = json!(["[R4]", "Negative.", {"text": "It feels quick. [R4]", "check": "manual"}]);
    let mut recording = project([core, part("user").after("core").with("acceptance", items)]);
    recording.plan += QUESTIONS;
    recording
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_whole_job_is_done_on_the_page_and_outlives_its_dashboard() {
    let signals = tempfile::tempdir().unwrap();
    let go = signals.path().join("go");
    let may_finish = go.clone();
    let mut is_changing = false;
    let task = Task::scripted(recording(), move |request| {
        is_changing |= request.role == "planner" && request.latest.contains("keep zero as it is");
        match (request.role.as_str(), request.module.as_str()) {
            ("planner", _) if is_changing => plans_a_third_item(request),
            ("executor", "core") if is_changing && !request.answers_tools => {
                Some(edits(&[("tests/test_core.py", "def test_a2", THIRD_TEST)]))
            }
            ("executor", "core") if request.latest.contains("in use, the installed") => {
                let test = tests("core") + "\n\ndef test_a1_nought():\n    assert core(0) == 0\n";
                Some(Reply::write([("src/core.py", code("core", "return n * 2")), ("tests/test_core.py", test)]))
            }
            // It keeps the run going until the script lets it end.
            ("executor", "user") if request.answers_tools && !may_finish.exists() => {
                Some(Reply { pause: Duration::from_millis(700), ..bash(&format!("echo step {}", request.turns)) })
            }
            ("auditor", "") if !is_changing && !request.prompt.contains("are settled") => {
                let finding =
                    json!({"requirement": "R2", "command": OF_ZERO, "expected": "0", "got": "1", "module": "core"});
                Some(Reply::text(json!({"findings": [finding]}).to_string()))
            }
            ("auditor", "core") => Some(pass_all(request)),
            _ => None,
        }
    });
    let task = task.settings("runtime: {last_audit: true, end_gate: always, max_steps_per_turn: 1000}");
    let task = task.unplanned().own_home();
    task.run("plan-only").exits(0);
    pictured(&task.path("../shop"), &["home_desktop.png"]);

    let served = Served::start(&task, "");
    let mut browser = served.browser(&task, "tests/browser/whole-job.mjs");
    Outcome::of(browser.arg(served.child.id().to_string()).arg(go).spawn().unwrap()).exits(0);

    let budgets = task.events("run.start").into_iter().map(|run| json!([run["max_tokens"], run["max_cost_usd"]]));
    let budgets = Vec::from_iter(budgets);
    assert!(budgets[0][0].as_u64() < Some(100_000) && budgets[0][1].is_null(), "{budgets:?}");
    assert_eq!(budgets[1..], [(); 3].map(|()| json!([900_000, 2.5])));
    let told = &task.prompts("executor", "core")[0].prompt;
    ["They are rounded first.", "Keep it in one package."].iter().for_each(|words| has(told, words));
    has(&task.read("merged/tests/test_core.py"), "test_a3_zero");
}
