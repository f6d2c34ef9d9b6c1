use super::*;
use crate::journal::{Cause, Choice, name};

/// The rungs that a module climbs when every round is refused, and why it ends up with a person.
fn escalation(module: Node, policy: Policy, stalls: bool) -> String {
    let mut run = Run::new(vec![module], policy);
    let mut round = 0;
    while let Some(job) = run.job("m") {
        round += usize::from(job == Job::Write && !stalls);
        run.tell(
            "m",
            match job {
                Job::Write => written(&round.to_string()),
                Job::Check => checked(&[&format!("failure {round}")], 0),
                _ => Event::SplitFailed { reason: String::new() },
            },
        );
    }
    let rungs = run.log.iter().filter_map(|(_, event)| match event {
        Event::Escalated { rung } => Some(name(rung)),
        Event::Blocked(problem) => Some(format!("person({})", name(problem.cause))),
        _ => None,
    });
    rungs.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_settings_shape_the_ladder() {
    type Change = fn(&mut Runtime);
    let table: [(Change, &str); 10] = [
        (|_| {}, "repair repair takeover split upgrade"),
        (|r| r.enable_split = false, "repair repair takeover upgrade"),
        (|r| r.split_max_depth = 0, "repair repair takeover upgrade"),
        (|r| r.split_max_total = 1, "repair repair takeover upgrade"),
        (|r| r.retry_before_switch = 0, "takeover split upgrade"),
        (|r| r.max_executor_switches = 0, "repair repair split upgrade repair"),
        (|r| r.executor_max_rounds = 2, "repair"),
        (|r| r.executor_max_rounds = 4, "repair repair takeover"),
        (|r| r.executor_max_rounds = 20, "repair repair takeover repair repair split upgrade repair repair"),
        (
            |r| (r.max_executor_switches, r.executor_max_rounds) = (2, 6),
            "repair repair takeover takeover split upgrade",
        ),
    ];
    for (change, rungs) in table {
        assert_eq!(escalation(node("m", &[]), policy(change), false), format!("{rungs} person(delivery)"));
    }
}

#[test]
fn rungs_that_cannot_help_are_passed_over() {
    let one_item = Node { automatic_items: 1, ..node("m", &[]) };
    assert_eq!(escalation(one_item, policy(|_| {}), false), "repair repair takeover upgrade person(delivery)");
    let one_model = Policy { has_stronger_model: false, ..policy(|_| {}) };
    assert_eq!(escalation(node("m", &[]), one_model, false), "repair repair takeover split repair person(delivery)");
    assert_eq!(escalation(Node { max_rounds: Some(1), ..node("m", &[]) }, policy(|_| {}), false), "person(delivery)");
}

#[test]
fn a_stalled_executor_gets_no_more_repairs() {
    let patient = |rounds: usize| {
        policy(|r| {
            (r.retry_before_switch, r.executor_max_rounds, r.heartbeat_n_rounds) = (9, 20, rounds.try_into().unwrap())
        })
    };
    assert_eq!(escalation(node("m", &[]), patient(2), true), "repair repair takeover split upgrade person(stall)");
    assert_eq!(escalation(node("m", &[]), patient(1), true), "repair takeover split upgrade person(stall)");
}

#[test]
fn a_fault_in_the_contract_or_upstream_goes_to_a_person_at_once() {
    let mut run = Run::new(vec![node("a", &[]), node("b", &[])], policy(|_| {}));
    let fault = Some(Cause::Contract.because("impossible"));
    run.tell(
        "a",
        Event::Written {
            authors: Default::default(),
            commit: "1".into(),
            dropped: vec![],
            foreign_reads: vec![],
            fault,
        },
    );
    run.make_green("b", "1");
    run.tell("b", Event::Audited { refusals: vec![Cause::Upstream.because("A1: upstream rounds")] });
    assert_eq!(run.labels(), ["needs_human", "needs_human"]);
}

#[test]
fn a_worse_round_falls_back_to_the_best_commit() {
    let mut run = Run::new(vec![node("m", &[])], policy(|_| {}));
    for (commit, proven) in [("good", 1), ("bad", 0)] {
        run.tell("m", written(commit));
        run.tell("m", checked(&[commit], proven));
    }
    let module = &run.state.modules["m"];
    assert_eq!(
        (run.job("m"), &module.seeds.commits[..], &module.review.undone[..]),
        (Some(Job::Restore), &["good".into()][..], &["bad".into()][..])
    );
    run.tell("m", Event::Restored { commit: "good again".into() });
    assert_eq!((run.job("m"), run.state.modules["m"].commit.as_deref()), (Some(Job::Write), Some("good")));
}

#[test]
fn a_refused_commit_is_not_put_to_the_auditor_again() {
    let mut run = Run::new(vec![node("m", &[])], policy(|_| {}));
    run.make_green("m", "1");
    run.tell("m", Event::Audited { refusals: vec![Cause::Delivery.because("A1: weak")] });
    run.make_green("m", "1");
    assert_eq!(run.job("m"), Some(Job::Write));
}

#[test]
fn crashes_and_back_offs_use_up_no_round() {
    let mut run = Run::new(vec![node("m", &[])], policy(|_| {}));
    run.tell("m", Event::BackedOff { delay_ms: 1, until: 0, reason: String::new() });
    for _ in 0..3 {
        assert_eq!(run.job("m"), Some(Job::Write));
        run.tell("m", Event::Crashed { reason: String::new() });
    }
    assert_eq!((run.labels(), run.state.modules["m"].escalation.extra_rounds), (vec!["needs_human"], 0));
    run.state.apply(None, &started());
    run.advance();
    assert_eq!(run.job("m"), Some(Job::Write));
}

#[test]
fn only_a_new_instruction_restarts_the_ladder() {
    let mut run = Run::new(vec![node("m", &[])], policy(|r| r.executor_max_rounds = 1));
    run.tell("m", written("1"));
    run.tell("m", checked(&["red"], 0));
    for (choice, label) in [(Choice::Pause, "paused"), (Choice::Abandon, "abandoned"), (Choice::Custom, "repairing")] {
        run.state.apply(None, &started());
        run.tell("m", Event::Decided { choice, text: "x".into() });
        assert_eq!(run.labels(), [label]);
    }
}
