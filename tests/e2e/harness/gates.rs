//! The sprint contract, the budget, and discovery runs.

use super::*;
use crate::dashboard::served::Served;

fn contract(dimensions: Value) -> Value {
    with(manifest(&["Pipeline"], &["a", "b"].map(member)), json!({"sprint_contract": dimensions}))
}

#[test]
fn a_low_score_goes_to_the_step_at_fault_and_later_stages_follow() {
    let mut refusals = 1;
    let sprint = json!({
        "dimensions": ["clarity", "wit", "size"], "thresholds": {"clarity": "80%", "wit": 0.9, "size": 0.5},
        "must_pass": ["Clarity", "size"], "commands": {"size": "echo score: 0.5; echo a warning >&2"}, "criteria": {"clarity": "Short words."},
    });
    let task = notes(contract(sprint), move |request| {
        let clarity = if request.role == "scorer" && std::mem::take(&mut refusals) == 1 { 0.79 } else { 0.8 };
        let low = [
            json!({"dimension": "clarity", "score": clarity, "reason": "muddled", "step": "a"}),
            json!({"dimension": "wit", "score": 0}),
        ];
        (request.role == "scorer").then(|| scores(request, &low))
    });
    task.run("harness run crew tidy").exits(0).says("below").says("0.5      0.5  met");
    assert_eq!(turns(&task), ["specialist a", "specialist b", "scorer", "specialist a", "specialist b", "scorer"]);
    has(&task.prompts("specialist", "a")[1].latest, "clarity scores 0.79 and needs 0.8: muddled");
    has(&task.prompts("specialist", "b")[1].latest, "has been revised");
    let scorer = task.prompts("scorer", "").remove(0);
    assert_eq!(scorer.tools, ["read", "search"]);
    ["- clarity: Short words.", "- task-done", "+turn 0"].iter().for_each(|words| has(&scorer.prompt, words));
    ["- size", "Prompt of", "Report of"].iter().for_each(|words| lacks(&scorer.prompt, words));
}

#[test]
fn a_later_step_is_given_again_only_the_reports_that_have_changed() {
    let mut low = vec![json!({"dimension": "clarity", "score": 0, "step": "a"})];
    let task = notes(manifest(&["Fan-out/Fan-in"], &["a", "b"].map(member)), move |request| {
        (request.role == "scorer").then(|| scores(request, &std::mem::take(&mut low)))
    });
    tidy(&task, 0);
    let revision = task.prompts("specialist", "fan_in").remove(1).latest;
    has(&revision, "Report of a.");
    lacks(&revision, "Report of b.");
}

#[test]
fn a_must_pass_that_stays_low_fails_the_run_and_a_person_can_steer_it() {
    let task = notes(contract(json!({"dimensions": ["ready"], "thresholds": {"ready": 1}, "commands": {"ready": "grep -q ready a.txt || { echo a.txt is not; false; }"}})), |request| {
        (request.latest.contains("From the user: Say ready.") && request.module == "a").then(|| Reply::write([("a.txt", "ready")]))
    })
    .settings("runtime: {executor_max_rounds: 2}");
    let result = tidy(&task, 3);
    assert_eq!((&result["status"], &result["modules"][0]["state"]), (&json!("needs_human"), &json!("needs_human")));
    assert!(task.prompts("scorer", "").is_empty());
    let (dir, asked) = (result["task_dir"].as_str().unwrap(), turns(&task).len());
    task.run(&format!("status {dir}")).says("FAILED").says("The task is not done");
    assert_eq!((tidy(&task, 3)["task_dir"].as_str(), turns(&task).len()), (Some(dir), asked));

    task.write(MANIFEST, task.read(MANIFEST).replace("\"none\"", "\"worktree\""));
    assert_eq!(tidy(&task, 3)["task_dir"], dir);
    let dashboard = Served::start(&task, dir);
    assert_eq!(dashboard.of_run("")["harness"]["team"], "crew");
    has(&dashboard.of_run("/modules/a/diff").to_string(), "+++ b/a.txt");
    has(&dashboard.of_run("/tree").to_string(), "a.txt is not");
    assert_eq!(dashboard.reply(json!({"command": "D", "instruction": "Say ready."})).status, 200);
    task.run(&format!("run {dir}")).exits(0);
    assert_ne!(task.json("harness run crew tidy --max-tokens 10")["task_dir"], dir);
}

#[test]
fn a_reviewer_is_not_asked_twice_about_the_same_work_unless_it_starts_afresh() {
    let task = notes(manifest(&["Pipeline"], &[member("a")]), |request| match request.role.as_str() {
        "specialist" if request.turns > 1 => Some(Reply::text("It is fine as it is.")),
        "scorer" => Some(scores(request, &[json!({"dimension": "task-done", "score": 0})])),
        _ => None,
    });
    let first = tidy(&task, 3);
    tidy(&task, 3);
    assert_eq!(task.prompts("scorer", "").len(), 1);
    assert_ne!(task.json("harness run crew tidy --fresh --max-tokens 10")["task_dir"], first["task_dir"]);
}

#[test]
#[ignore = "slow"]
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
    task.run("harness run crew tidy").exits(3).says("could not be read");

    let task = notes(manifest(&["Producer-Reviewer"], &[member("a")]), |request| {
        (request.role == "reviewer").then(|| Reply::text("{\"pass\":true"))
    });
    task.run("harness run crew tidy").exits(3).says("no usable verdict");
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
    task.run("harness run crew tidy --max-tokens 300").exits(3).says("budget is used up");
    assert!(turns(&task).is_empty());
    task.run("harness run crew tidy --max-tokens 100000").exits(3).says("it needs the network");
    assert_eq!(turns(&task), ["specialist a", "specialist b"]);
}

#[test]
fn the_printed_cron_line_runs_read_only_and_queues_each_finding_once() {
    let sprint = json!({"dimensions": ["tidy"], "commands": {"tidy": "echo x > notes.txt; false"}});
    let more = json!({"schedule": {"interval": "30m", "mechanism": "cron", "mode": "discovery-only"}, "learning": {"max_findings_per_run": 3}});
    let task = notes(with(contract(sprint), more), |request| match (request.module.as_str(), request.turns) {
        ("a", 0) => Some(Reply::write([("notes.txt", "gone")])),
        ("a", _) => Some(Reply::text(
            "- FINDING: notes.txt: no title\n- FINDING: notes.txt: no date\nFINDING: notes.txt: no author",
        )),
        ("b", 0) => Some(Reply::text("All is well.")),
        _ => Some(Reply::text("NO FINDINGS")),
    });
    let line = task.json("harness schedule crew")["line"].as_str().unwrap().to_owned();
    let cron = || {
        Outcome::of(
            task.command("sh")
                .args(["-c", line.strip_prefix("*/30 * * * * ").unwrap()])
                .current_dir("/")
                .spawn()
                .unwrap(),
        )
    };
    cron().exits(0).says("Queued 3 new findings").says("1 more findings are over the limit");
    cron().exits(0).says("Queued 1 new finding;");
    assert_eq!(task.git(".", "status --porcelain"), "");
    assert!(task.model.requests().iter().all(|request| request.tools == ["read", "search"]));
    has(&task.prompts("specialist", "a")[1].prompt, "which are known:\n- notes.txt: no date");
    has(&task.prompts("specialist", "b")[1].latest, "no line `FINDING");
    task.run("harness findings --clear").says("tidy scores 0").says("no author");
    assert_eq!(task.json("harness findings"), json!([]));
}
