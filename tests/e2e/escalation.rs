use crate::fixture::*;

#[test]
fn the_whole_ladder_is_seen_on_the_wire() {
    let task = Task::scripted(project([part("core").body(HALF_RIGHT)]), |request| {
        (asks(request, "core") && request.effort == "max").then(|| rewrite("core", "return n * 2"))
    });
    task.run("run").exits(0);
    let prompts = task.model.requests().into_iter().filter(|request| !request.answers_tools).collect::<Vec<_>>();
    let seen: Vec<String> =
        prompts.iter().map(|request| format!("{} {} {}", request.role, request.turns, request.effort)).collect();
    assert_eq!(
        seen,
        [
            "executor 0 low",
            "executor 2 low",
            "executor 4 low",
            "executor 0 low",
            "splitter 0 high",
            "executor 0 max",
            "auditor 0 low"
        ]
    );
    assert!(prompts.iter().all(|request| request.model == "deepseek-flash"));
    for handover in [&prompts[3].latest, &prompts[5].latest] {
        has(handover, &format!("### src/core.py (3 lines)\n```\n{}```", code("core", HALF_RIGHT)));
        has(handover, "test_a2_negative failed");
    }
}

#[test]
fn faults_in_the_contract_or_upstream_burn_no_round() {
    let task = Task::scripted(project([part("a"), part("b")]), |request| {
        match (request.role.as_str(), request.module.as_str()) {
            ("executor", "a") if request.answers_tools => {
                Some(Reply::text("I stopped.\nFAULT contract: it must return a float\u{1b}[2J"))
            }
            ("auditor", "b") => Some(refuse_a2("upstream drops the sign", "upstream")),
            _ => None,
        }
    });
    lacks(&task.run("run").exits(3).says("it must return a float").text, "\u{1b}");
    assert_eq!(
        [&task.module("a")["problem"]["cause"], &task.module("b")["problem"]["cause"]],
        ["contract", "upstream"]
    );
    assert!(task.events("module.escalated").is_empty());
}

#[test]
#[ignore = "slow"]
fn a_bad_key_or_an_empty_balance_stops_the_run_at_once_and_it_resumes() {
    for (status, cure) in [(401, "DEEPSEEK_API_KEY"), (402, "balance")] {
        let mut fault = Some(Reply::error(status));
        let task = Task::scripted(project([part("a"), part("b")]), move |_| fault.take());
        task.run("run --max-parallel 1").exits(2).says(cure);
        assert_eq!(task.model.requests().len(), 1);
        task.run("run").exits(0);
    }
    let task = Task::scripted(pair(), |_| Some(Reply::error(401))).unplanned();
    task.run("plan-only").exits(2).says("DEEPSEEK_API_KEY");
    assert!(!task.has("task.yaml"));
}

#[test]
#[ignore = "slow"]
fn a_turn_that_does_not_end_is_cut_and_its_files_are_judged() {
    let task = Task::scripted(project([part("core")]), |request| {
        (request.role == "executor" && request.turns > 0).then(|| bash(&format!("echo {}", request.turns)))
    });
    let task = task.settings("runtime: {max_steps_per_turn: 3}");
    task.run("run").exits(0);
    assert_eq!(task.json("token")["by_role"]["executor"]["calls"], 6);

    let task = Task::scripted(project([part("core")]), |request| (request.answers_tools).then(never));
    let task = task.settings("runtime: {turn_timeout_s: 8}");
    task.run("run").exits(0);
    has(&task.prompts("executor", "core")[1].latest, "cut off");
}
