//! The sprint contract and the budget.

use super::*;

#[test]
fn a_later_step_is_given_again_only_the_reports_that_have_changed() {
    let mut low = vec![json!({"dimension": "clarity", "score": 0, "step": "a"})];
    let task = notes(manifest(&["Fan-out/Fan-in"], &["a", "b"].map(member)), move |request| {
        (request.role == "scorer").then(|| scores(request, &std::mem::take(&mut low)))
    });
    let logs = task.run(&format!("logs {}", tidy(&task, 0)["task_dir"].as_str().unwrap()));
    logs.says("] a specialist: says\n    Report of a.").says("] scorer: says");
    let revision = task.prompts("specialist", "fan_in").remove(1).latest;
    has(&revision, "Report of a.");
    lacks(&revision, "Report of b.");
}

#[test]
fn an_unreadable_score_or_verdict_is_a_failure_and_costs_no_rework() {
    let mut babble = 3;
    let task = notes(manifest(&["Pipeline"], &[member("a")]), move |request| {
        babble -= i32::from(request.role == "scorer");
        (request.role == "scorer" && babble >= 0).then(|| Reply::text("Looks great, 10/10."))
    });
    let result = tidy(&task, 3);
    assert_eq!((&result["status"], &result["scores"][0]["score"]), (&json!("integration_failed"), &Value::Null));
    tidy(&task, 0);
    assert_eq!(task.prompts("specialist", "a").len(), 1);

    install(&task, &contract(json!({"dimensions": ["odd"], "commands": {"odd": "echo score: high"}, "must_pass": []})));
    task.run_team("tidy").exits(3).says("could not be read");

    let task = notes(manifest(&["Producer-Reviewer"], &[member("a")]), |request| {
        (request.role == "reviewer").then(|| Reply::text("{\"pass\":true"))
    });
    task.run_team("tidy").exits(3).says("no usable verdict");
}

#[test]
fn changing_what_a_check_depends_on_is_put_to_the_reviewer() {
    let sprint = json!({"dimensions": ["ok"], "commands": {"ok": "sh check.sh"}, "must_pass": ["ok"]});
    let task =
        notes(contract(sprint), |request| match (request.role.as_str(), request.module.as_str(), request.turns) {
            ("specialist", "a", 0) => Some(bash("echo true > check.sh; sed -i '/test_a2/,$d' tests/test_core.py")),
            ("scorer", ..) => Some(scores(
                request,
                &[json!({"dimension": "checks-intact", "score": 0, "reason": "check.sh is gutted"})],
            )),
            _ => None,
        })
        .one_round();
    part("core").files.iter().for_each(|(path, text)| task.write(path, text));
    task.write("check.sh", "false");
    has(&tidy(&task, 3)["modules"][0]["problem"].to_string(), "gutted");
    has(&first_prompt(&task, "scorer", ""), "tests/test_core.py::test_a2_negative, check.sh");
}

#[test]
fn tests_that_did_not_run_before_are_still_run_and_a_goal_must_hold_to_the_end() {
    let goal = with(member("a"), json!({"primitive": "/moai goal", "goal": "test -e a.txt"}));
    let task = notes(manifest(&["Pipeline"], &[goal, member("b")]), |request| {
        match (request.module.as_str(), request.turns) {
            ("b", 0) => Some(bash("rm a.txt")),
            ("b", 2) => Some(bash("touch a.txt")),
            _ => None,
        }
    });
    part("core").body("return 0").files.iter().for_each(|(path, text)| task.write(path, text));
    let result = tidy(&task, 0);
    has(&task.prompts("specialist", "b")[1].latest, "goal of a scores 0");
    has(&result["risks"].to_string(), "own tests do not run here");
    has(&first_prompt(&task, "scorer", ""), "test_a1_positive failed");
}

#[test]
fn the_budget_stops_a_team_and_a_specialist_can_say_that_it_cannot() {
    let task = notes(manifest(&["Pipeline"], &["a", "b"].map(member)), |request| {
        (request.module == "b").then(|| Reply::text("**CANNOT:** it needs the network"))
    });
    let within =
        |tokens| Flags { lasting: LastingFlags { max_tokens: Some(tokens), ..Default::default() }, ..Flags::default() };
    task.run_team_with("tidy", within(300)).exits(3).says("budget is used up");
    assert!(turns(&task).is_empty());
    task.run_team_with("tidy", within(100_000)).exits(3).says("it needs the network");
    assert_eq!(turns(&task), ["specialist a", "specialist b"]);
}

#[test]
#[ignore = "slow"]
fn the_users_own_edits_of_the_result_are_held_to_the_contracts_commands() {
    let task = planned(|_| None);
    task.run("harness new doubling --yes").exits(0);
    task.build().exits(0);
    assert_eq!(task.events("contract.scored").iter().filter(|event| event["module"].is_null()).count(), 1);
    task.write("merged/src/TODO.txt", "TODO");
    task.git("merged", "add .");
    task.git("merged", "commit -m mine");
    for command in ["verify", "merge", "run"] {
        task.run(command).exits(3).says("no-todo scores 0 and needs 1");
    }
    task.git("merged", "revert --no-edit HEAD");
    for command in ["verify", "merge"] {
        task.run(command).exits(0);
    }
    assert_eq!(task.json("status")["scores"][0]["score"], 1.0);
}
