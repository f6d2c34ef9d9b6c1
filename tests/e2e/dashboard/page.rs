//! Chromium, driven by the scripts in tests/browser/.

use std::time::Duration;

use super::served::Served;
use super::stories::{self, Story};
use crate::fixture::*;

const MARKUP: &str = "<img src=x onerror='window.ran=1'>";

fn passes(served: &Served, task: &Task, script: &str) {
    Outcome::of(served.browser(task, &format!("tests/browser/{script}")).spawn().unwrap()).exits(0);
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_person_watches_a_run_and_unblocks_it() {
    let items = json!(["Positive.", "Negative.", {"text": format!("It feels quick. {MARKUP}"), "check": "manual"}]);
    let core = part("core").body(HALF_RIGHT).with("name", json!(format!("core {MARKUP}")));
    let recording = project([core, part("free"), part("user").after("core").with("acceptance", items)]);
    let mut is_answered = false;
    let task = Task::scripted(recording, move |request| {
        if asks(request, "core") && request.latest.contains("mind the sign") {
            is_answered = true;
            return Some(rewrite("core", &format!("return n * 2  # {MARKUP}")));
        }
        // `free` keeps the run alive, and its events coming, until then.
        let dawdles = request.module == "free" && request.answers_tools && !is_answered;
        dawdles.then(|| Reply { pause: Duration::from_millis(500), ..bash(&format!("echo {}", request.turns)) })
    });
    let task = task.settings("runtime: {executor_max_rounds: 1, max_steps_per_turn: 1000}").own_home();
    passes(&Served::start(&task, ""), &task, "live-run.mjs");
    assert_eq!(task.events("run.start").len(), 1);
    assert_eq!(task.events("module.decided")[0]["text"], "mind the sign");
    assert_eq!(task.events("module.ticked")[0]["item"], "A3");
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_team_a_hundred_modules_and_the_empty_states_are_shown() {
    let task = Task::new(pair()).own_home().unplanned();
    stories::harness(&task.path("../team"));
    let story = Story::begin(&task.path("../large"), "large", stories::many(100));
    (0..40).for_each(|index| story.land(&format!("m{index}")));
    story.start("m40", "write");
    story.tell("m41", json!({"event": "module.blocked", "cause": "upstream", "reason": "m29 is wrong"}));
    drop(story);
    let served = Served::start(&task, "");
    let mut browser = served.browser(&task, "tests/browser/stored-runs.mjs");
    Outcome::of(browser.arg(served.child.id().to_string()).spawn().unwrap()).exits(0);
}

#[test]
#[ignore = "needs Node"]
fn any_graph_is_laid_out_left_to_right_with_no_overlap() {
    let task = Task::new(pair()).own_home();
    passes(&Served::start(&task, ""), &task, "layout.mjs");
}
