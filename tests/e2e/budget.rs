use autoknit::replay::BreakOff;

use crate::fixture::*;

pub fn spent(task: &Task) -> u64 {
    task.json("token")["billable_tokens"].as_u64().unwrap()
}

/// `a` never ends its turn in the first `steps` steps.
fn babbling(steps: usize) -> Task {
    Task::scripted(project([part("a"), part("b")]), move |request| {
        (request.role == "executor" && request.module == "a" && (1..steps).contains(&request.turns))
            .then(|| bash(&format!("seq {}", 300 + request.turns)))
    })
}

#[test]
fn a_tiny_budget_is_not_overrun_by_many_agents() {
    let task = Task::new(project((0..8).map(|index| part(&format!("m{index}")))));
    task.write("task.yaml", task.read("task.yaml") + "budget: {max_tokens: 1000}\n");
    task.run("run").exits(3).says("--max-tokens");
    assert!(spent(&task) <= 1000, "{}", spent(&task));
    assert!(task.model.requests().iter().all(|request| request.max_tokens < 1000));
}

#[test]
#[ignore = "slow"]
fn long_answers_at_once_cannot_overrun_it_either() {
    let long = |index| part(&format!("m{index}")).body(&format!("return n * 2  # {}", "words ".repeat(4000)));
    let task = Task::new(project((0..8).map(long)));
    task.run("run --max-tokens 40000").exits(3);
    assert!((30_000..=40_000).contains(&spent(&task)), "{}", spent(&task));
}

#[test]
#[ignore = "slow"]
fn the_budget_holds_inside_a_turn_and_a_raised_one_resumes_it() {
    let task = babbling(25).settings("budget: {max_tokens: 10000, warn_at: 0.2, stop_at: 0.5}");
    task.run("run").exits(3).says("budget warning").says("of 5,000 spent");
    assert!((4000..=5000).contains(&spent(&task)), "{}", spent(&task));
    let warnings = task.events("budget.warn");
    assert!(warnings.len() == 1 && (2000..3000).contains(&warnings[0]["spent"].as_u64().unwrap()));

    let requests = task.model.requests().len();
    task.run("run").exits(3);
    assert!(task.model.requests().len() <= requests + 1 && spent(&task) <= 5000);
    task.run("run --max-tokens 100000").exits(0);
    assert_eq!(task.prompts("executor", "a").iter().filter(|request| request.turns == 0).count(), 1);
}

#[test]
#[ignore = "slow"]
fn a_modules_own_budget_stops_that_module_alone() {
    let task = babbling(25).settings("budget: {per_module_max_tokens: 3000}");
    task.run("run").exits(3).says("per_module_max_tokens");
    assert_eq!(task.states(), ["needs_human", "done"]);
    assert!(task.module("a")["billable_tokens"].as_u64().unwrap() <= 3000);
    task.settings("").run("run").exits(0);
}

#[test]
fn planning_is_inside_the_budget_too() {
    let task = Task::new(pair()).unplanned();
    task.run("plan-only --max-tokens 100").exits(3).says("budget");
    assert!(task.model.requests().is_empty());
}

#[test]
#[ignore = "slow"]
fn a_reply_that_is_cancelled_is_counted_as_far_as_it_got() {
    let mut hanging = Some(Reply { reasoning: 20_000, break_off: Some(BreakOff::Hanging), ..Reply::text("So") });
    let task = Task::scripted(project([part("core")]), move |_| hanging.take());
    let task = task.settings("runtime: {turn_timeout_s: 10}");
    task.run("run").exits(0).says("about 2");
    let tokens = task.json("token");
    assert!((20_000..22_000).contains(&tokens["estimated_tokens"].as_u64().unwrap()), "{tokens}");
    task.run("token").says("are estimates");
}

/// The model reads so much that a window of 16,000 tokens fills up.
fn filling_a_window() -> Task {
    let mut reads = 0..8;
    let task = Task::scripted(project([part("core")]), move |request| {
        if request.latest.contains("compaction engine") {
            return Some(Reply::text("## Current Work\n- core is written"));
        }
        let is_reading = request.tools.len() > 1 && !asks(request, "core");
        is_reading.then(|| reads.next().map_or(Reply::text("Done."), |n| bash(&format!("seq {n} 1500"))))
    });
    let route =
        json!({"provider": "openai-compatible", "base_url": task.model.url, "model": "m", "context_tokens": 16_000});
    task.settings(&json!({"models": {"all": route}}).to_string())
}

#[test]
#[ignore = "slow"]
fn compaction_fits_the_window_and_passes_the_meter() {
    let task = filling_a_window();
    task.run("run").exits(0);
    let requests = task.model.requests();
    let compaction = requests.iter().position(|request| request.latest.contains("compaction engine")).unwrap();
    assert!(requests.iter().all(|request| request.prompt.len() as u64 / 4 + request.max_tokens <= 16_000));
    let billed = |requests: &[Request]| requests.iter().map(|it| it.usage.input + it.usage.output).sum::<u64>();
    assert_eq!(spent(&task), billed(&requests));

    assert!(task.events("agent.cut").is_empty() && requests[compaction].prompt.len() > 30_000);
}

#[test]
#[ignore = "slow"]
fn a_task_remembers_the_budget_and_models_that_flags_gave_it() {
    let task = babbling(25).unplanned().settings("budget: {max_tokens: 900000}");
    task.write("other.yaml", "runtime: {max_steps_per_turn: 50}\nmodels: {auditor: from-the-file}");
    task.run("plan-only --max-tokens 5000 --planner-model plans --config other.yaml").exits(0);
    task.run("run --executor-model writes").exits(3).says("keeps --max-tokens 5000 --planner-model plans --config");
    task.run("run").exits(3).says("of 5,000 spent");
    task.run("run --agent nobody").exits(1);
    task.run("run --max-tokens 100000").exits(0);
    let models: std::collections::BTreeSet<_> =
        task.model.requests().into_iter().map(|request| request.model).collect();
    assert_eq!(Vec::from_iter(models), ["from-the-file", "plans", "writes"]);
    task.run("doctor").says("executor: writes");

    std::fs::remove_file(task.path("other.yaml")).unwrap();
    task.run("run").exits(1).says("other.yaml is gone").says("flags.json");
}

#[test]
fn planning_again_keeps_the_budget_of_a_broken_plan() {
    for breakage in ["colour: red", "- ]["] {
        let task = Task::new(pair());
        task.write("task.yaml", format!("budget:\n  max_tokens: 50000\n{}{breakage}\n", task.read("task.yaml")));
        task.run("run").exits(1).says("plan-only --force");
        task.run("plan-only --force").exits(0).says("50000");
        assert!(task.model.requests()[0].max_tokens < 50_000);
    }
}

#[test]
#[ignore = "slow"]
fn the_default_budget_lets_both_authors_of_every_module_draft_at_once() {
    let recording = project((0..10).map(|index| part(&format!("m{index}")).with("estimate_lines", json!(200))));
    let task = Task::new(recording).settings("runtime: {separate_tests_from_lines: 60}");
    task.run("run").exits(0);
    let drafts = task.model.requests().into_iter().filter(|request| request.role == "executor").take(20);
    let caps = Vec::from_iter(drafts.map(|request| request.max_tokens));
    assert!(caps.len() == 20 && caps.iter().sum::<u64>() <= 1_000_000, "{caps:?}");
}
