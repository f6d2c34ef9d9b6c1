//! From the journal to a proposal, into the next prompt, and back.

use super::*;

#[test]
fn a_repeated_refusal_becomes_a_proposal_that_reaches_the_next_prompt_until_it_is_rolled_back() {
    let task = crew(&["Supervisor", "Producer-Reviewer"], json!({}), |request| {
        let reason = if request.module.ends_with('1') {
            "the new note has no date line"
        } else {
            "this new note has no date line in it"
        };
        (request.role == "reviewer" && request.prompt.contains("+turn 0")
            || request.prompt.contains("+turn 2") && request.prompt.contains("stubborn"))
        .then(|| verdict(false, 1.0, reason))
    });
    let original = "---\r\nname: worker\r\n---\r\nPrompt of worker.\r\n";
    task.write(&agent_file("worker"), original);
    let work = |times: usize| {
        task.git(".", "clean -fq");
        with_events(&task, task.run_team(&format!("times-{times}")).exits(0))
    };
    let next_prompt = || {
        work(1);
        task.prompts("specialist", "boss.1").last().unwrap().prompt.clone()
    };
    for (times, expected, proposals) in [(2, "observation", 0), (1, "heuristic", 0), (2, "rule", 1)] {
        assert_eq!(work(times)["overdue_proposals"], 0);
        assert_eq!(tier(&task), (json!(expected), proposals));
    }
    task.git(".", "clean -fq");
    task.run("harness run crew times-5").exits(0).says("1 proposal for what has happened ten times");
    assert_eq!(tier(&task), (json!("auto_update"), 1));

    task.run("harness disable").exits(0);
    assert_eq!(tier(&task), (Value::Null, 0));
    task.run("harness apply --yes").exits(1).says("learning is off");
    task.run("harness enable").exits(0);
    task.run("harness apply").exits(3).says("+- Work was often sent back").says("Nothing was changed");
    task.run("harness apply --id nope --yes").exits(1);
    assert_eq!(task.read(&agent_file("worker")), original);

    let applied = task.json("harness apply --yes");
    assert_eq!(task.git(".", "diff --name-only"), agent_file("worker") + "\n");
    assert!(task.read(&agent_file("worker")).split_inclusive('\n').all(|line| line.ends_with("\r\n")));
    assert_eq!(tier(&task), (Value::Null, 0));
    has(&next_prompt(), "Lessons from earlier runs");

    let (date, learnt) = (&applied["snapshot"].as_str().unwrap()[..10], task.read(&agent_file("worker")));
    task.write(&agent_file("worker"), learnt.clone() + "My own line.");
    task.run(&format!("harness rollback {date}")).exits(1).says("have changed since");
    task.run(&format!("harness rollback {date} --force")).exits(0);
    assert_eq!(task.read(&agent_file("worker")), original);
    lacks(&next_prompt(), "Lessons from earlier runs");
    task.run("harness rollback 1999-01-01").exits(1).says("there is no snapshot");
}

#[test]
fn stalls_propose_more_effort() {
    let goal = json!({"primitive": "/moai goal", "goal": "false"});
    let task =
        crew(&["Supervisor"], goal, |request| (request.role == "specialist").then(|| Reply::text("Nothing to do.")))
            .settings("runtime: {executor_max_rounds: 1, heartbeat_n_rounds: 1}");
    task.run_team("times-5").exits(3).says("Root cause: stall");
    task.run("harness status").says("change its effort from low to high").says("`false` must succeed");
}
