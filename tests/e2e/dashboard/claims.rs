//! The page claims only what is so. tests/browser/claims.mjs looks at the runs that are made here.

use autoknit::journal::{Doing, Node, Speaker, now_ms};

use super::served::Served;
use super::stories::{self, Story, node};
use crate::fixture::*;
use crate::shared::undone;

fn merged(status: &str) -> [Value; 2] {
    let merge = json!({"event": "merge.done", "path": "merged", "commit": "c", "tests_passed": 1, "findings": []});
    [merge, json!({"event": "run.end", "status": status})]
}

#[test]
#[ignore = "needs Node and Chromium"]
fn the_page_claims_only_what_is_so() {
    let manual = |text: &str| json!({"text": text, "check": "manual"});
    let items = json!(["Positive.", "Negative.", manual("It feels quick."), manual("It reads well.")]);
    let task = undone([part("free").with("acceptance", items).file("src/größe 表.txt", "1\n")]).own_home();
    task.run("run").exits(3);
    let begin = |name: &str, modules: Vec<Node>| Story::begin(&task.path(&format!("../runs/{name}")), name, modules);

    let failing = begin("failing", vec![node("a", &[]), node("b", &[])]);
    failing.start("a", "write");
    let backoff = json!({"event": "agent.backoff", "delay_ms": 1, "reason": "busy (HTTP 503)"});
    (0..3).for_each(|_| failing.tell("a", backoff.clone()));
    let of_a = Speaker::program(Some(&"a".into()));
    let wait = failing.0.activities.post(of_a, Doing::WaitingForService, "busy (HTTP 503)");
    wait.update(|activity| activity.until = Some(now_ms() + 3_000_000));

    let changing = begin("changing", vec![node("a", &[])]);
    changing.land("a");
    merged("complete").into_iter().for_each(|event| changing.tell("", event));
    changing.0.note_planning();
    changing.tell("", json!({"event": "agent.session", "role": "planner", "session": "s"}));
    let request = changing.0.activities.post_own(Doing::WaitingForModel, "");
    request.update(|activity| activity.heard -= 120_000);

    let named = |id: &str, name: &str| Node { name: name.into(), ..node(id, &[]) };
    let alike = (0..30).map(|index| named(&format!("m{index}"), &format!("adapter for the payment provider {index}")));
    let wide = begin(
        "wide",
        ["oauth", "auth-service", "auth", "payment-provider-for-europe-and-asia"]
            .map(|id| node(id, &[]))
            .into_iter()
            .chain(alike)
            .collect(),
    );
    wide.start("m3", "write");
    merged("needs_confirmation").into_iter().for_each(|event| wide.tell("", event));
    drop(wide);
    stories::harness(&task.path("../runs/team"));

    for name in ["failing", "changing", "wide", "team"] {
        task.run(&format!("dashboard ../runs/{name} --json")).exits(0);
    }
    let served = Served::start(&task, "");
    Outcome::of(served.browser(&task, "tests/browser/claims.mjs").spawn().unwrap()).exits(0);
    let items = |event: &str| Vec::from_iter(task.events(event).into_iter().map(|mut entry| entry["item"].take()));
    assert_eq!([items("module.ticked"), items("module.unticked")], [["A3"], ["A3"]]);
}

#[test]
fn evidence_that_an_earlier_release_kept_counts_only_for_the_commit_that_was_checked_last() {
    let task = Task::new(project([part("core")])).own_home();
    let story = Story::begin(&task.root, "old", vec![node("core", &[])]);
    let evidence = json!({
        "findings": [], "levels": {"A1": "unproven"}, "tests_passed": 0, "test_changes": [], "style": [],
        "suite": autoknit::syntax::Suite::default(),
    });
    task.write(".autoknit/modules/core/evidence.json", evidence.to_string());
    let round = |commit: &str, proven: usize| {
        story.tell("core", json!({"event": "executor.round", "commit": commit, "dropped": [], "foreign_reads": []}));
        story.tell("core", json!({"event": "checks.round", "findings": ["no"], "proven": proven}));
    };
    let served = Served::start(&task, "");
    let verdict = || served.of_run("/modules/core")["items"][0]["verdict"].take();
    round("best", 1);
    round("worse", 0);
    assert_eq!(verdict(), "failing");
    story.tell("core", json!({"event": "module.fallback"}));
    assert_eq!(verdict(), "not_judged");
}
