use crate::fixture::*;

fn spent(task: &Task) -> u64 {
    task.json("token")["billable_tokens"].as_u64().unwrap()
}

/// `a` never ends its turn in the first `steps` steps.
fn babbling(steps: usize) -> Task {
    Task::scripted(project([part("a"), part("b")]), move |request| {
        (request.role == "executor" && request.module == "a" && (1..steps).contains(&request.turns))
            .then(|| bash("seq 300"))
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
fn long_answers_at_once_cannot_overrun_it_either() {
    let long = |index| part(&format!("m{index}")).body(&format!("return n * 2  # {}", "words ".repeat(4000)));
    let task = Task::new(project((0..8).map(long)));
    task.run("run --max-tokens 40000").exits(3);
    assert!((30_000..=40_000).contains(&spent(&task)), "{}", spent(&task));
}

#[test]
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
