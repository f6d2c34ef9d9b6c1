//! The sprint contract, the budget, and discovery runs.

use super::*;
use crate::dashboard::served::Served;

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
    has(&task.prompts("specialist", "a")[1].prompt, "do not report them again:\n- notes.txt: no date");
    has(&task.prompts("specialist", "b")[1].latest, "no line `FINDING");
    task.run("harness findings --clear").says("tidy scores 0").says("no author");
    assert_eq!(task.json("harness findings"), json!([]));
}
