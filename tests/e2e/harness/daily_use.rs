//! Fixing a finding, what can be left out of a command, and the words of a team's run.

use super::*;

fn typed(task: &Task, arguments: &[&str]) -> Outcome {
    Outcome::of(task.command(BINARY).args(arguments).spawn().unwrap())
}

#[test]
#[ignore = "slow"]
fn a_finding_is_fixed_on_a_branch_and_closes_once_that_is_merged() {
    let task = scripted(project([part("core")]), |request| {
        (request.role == "specialist").then(|| Reply::text("FINDING: src/first.py: nothing offers core\nFINDING: more"))
    })
    .unplanned();
    install(&task, &manifest(&["Pipeline"], &[member("a")]));
    part("first").files.iter().for_each(|(path, text)| task.write(path, text));
    task.run("harness run --discover").exits(0).says("  F1 src/first.py: nothing offers core");
    task.run("harness fix F1").exits(1).says("a fix is a branch");
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git(".", command));
    let state = || task.json("harness findings --all")[0]["state"].clone();

    task.run("harness fix F1 --max-tokens 1").exits(3);
    assert_eq!(state(), "open");
    task.run("harness fix F1 --plan-only --max-tokens 500000").exits(0).says("Build it with");
    task.run("harness fix F1 F2").exits(1).says("already planned for F1");
    task.run("harness fix F1").exits(0).says("autoknit/doubler");
    let planners = task.prompts("planner", "");
    assert_eq!((planners.len(), state()), (1, json!("fixing")));
    has(&planners[0].prompt, "src/first.py: nothing offers core");

    ["merge --squash autoknit/doubler", "commit -m squashed"].iter().for_each(|command| _ = task.git(".", command));
    task.run("harness findings --all").says("(autoknit/doubler is merged)");
    std::fs::remove_dir_all(task.path("../home/.autoknit/tasks")).unwrap();
    assert_eq!(state(), "fixed");
}

#[test]
#[ignore = "slow"]
fn the_fix_of_a_commands_finding_is_not_done_while_that_command_fails() {
    let task =
        scripted(project([part("core")]), |request| (request.role == "specialist").then(|| Reply::text("NO FINDINGS")));
    let task = task.unplanned().one_round();
    let contract = json!({"dimensions": ["tidy"], "thresholds": {"tidy": 1}, "commands": {"tidy": "! grep -Hn TODO src/first.py"}});
    install(&task, &with(manifest(&["Pipeline"], &[member("a")]), json!({"sprint_contract": contract})));
    part("first").files.iter().for_each(|(path, text)| task.write(path, format!("{text}# TODO\n")));
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git(".", command));
    task.run("harness activate crew").exits(0);
    task.run("harness run --discover").exits(0).says("F1 tidy scores 0");
    task.run("harness fix F1").exits(3).says("tidy scores 0");
}

#[test]
fn a_slip_of_the_hand_calls_no_model() {
    let task = notes(manifest(&["Pipeline"], &[member("a")]), |_| None);
    task.run("harness stauts").exits(1).says("'status'");
    typed(&task, &["harness", "rnu", "tidy the notes"]).exits(1).says("unrecognized subcommand 'rnu'");
    typed(&task, &["harness", "run crew tidy"]).exits(1).says("unrecognized subcommand");
    typed(&task, &["harness", "a docs team", "--yse"]).exits(1).says("'--yse'");
    task.run("harness run crw --discover").exits(1).says("has no team named crw");
    task.run("harness run crew").exits(1).says("crew was given no task");
    typed(&task, &["harness", "run", "crw", "tidy the notes"]).exits(1).says("has no team named crw");
    task.write(".moai/harness/manifest.json", task.read(MANIFEST).replace("crew", "other"));
    typed(&task, &["harness", "run", "tidy the notes"]).exits(1).says("none of these teams is active: crew, other");
    assert!(turns(&task).is_empty());
}

#[test]
fn a_request_alone_makes_a_team_and_undoing_that_brings_the_former_one_back() {
    let task = planned(|_| None);
    install(&task, &manifest(&["Pipeline"], &[member("a")]));
    task.run("harness activate crew").exits(0);
    typed(&task, &["harness", "文档团队", "--name", "docs"]).exits(3).says("Nothing was written");
    let made = typed(&task, &["--json", "harness", "--yes", "文档团队", "--name", "docs"]).exits(0);
    let made: Value = serde_json::from_str(&made.stdout).unwrap();
    assert_eq!((turns(&task).len(), &task.json("harness status")["active"]), (1, &json!("docs")));
    task.run(&format!("harness rollback {}", made["snapshot"].as_str().unwrap())).says("Active team: crew.");
}

#[test]
fn a_teams_run_speaks_of_steps_and_specialists() {
    let task = crew(&["Supervisor", "Producer-Reviewer"], json!({}), |request| {
        let is_refused = request.role == "reviewer" && !request.prompt.contains("The user added");
        is_refused.then(|| verdict(false, 0.9, "too short"))
    })
    .settings("runtime: {executor_max_rounds: 2, retry_before_switch: 0}");
    task.write(".moai/harness/manifest.json", task.read(MANIFEST).replace("crew", "other"));
    task.run("harness activate crew").exits(0);
    let run = typed(&task, &["harness", "run", "tidy the notes"]).exits(3).says("crew: tidy the notes: 1 step to take");
    let said = [
        run.says("boss: handed out as boss.1").says("worker: working").says("a fresh specialist takes over"),
        task.run("status").says("specialist  state").says("delegated").says("0 of 2 steps done"),
        task.run("token").says("coordinator").says("specialist").says("reviewer"),
        task.run("logs --full").says("boss: delegating"),
        task.run("logs --step boss.1 --role reviewer").says("too short"),
        task.run("logs --step nine").says("has no step nine"),
        task.run("decide").says("--step ID"),
        task.run("decide --step boss.1 --choice A").exits(0),
        typed(&task, &["harness", "run", "tidy the notes"]),
    ];
    for (outcome, word) in
        said.iter().flat_map(|outcome| ["module", "split", "draft", "executor", "audit"].map(|word| (outcome, word)))
    {
        lacks(&outcome.text, word);
    }
}
