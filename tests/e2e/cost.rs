//! Money: what is shown, and the budget in it.

use crate::fixture::*;

/// What the model's side would bill at these prices for input, cached input and output.
fn billed(task: &Task, [input, cached, output]: [f64; 3]) -> f64 {
    let cost = |Request { usage, .. }: &Request| {
        usage.input as f64 * input + usage.cached as f64 * cached + usage.output as f64 * output
    };
    task.model.requests().iter().map(cost).sum::<f64>() / 1e6
}

#[track_caller]
fn assert_cost(shown: &Value, expected: f64) {
    assert!((shown.as_f64().unwrap() - expected).abs() < 1e-9, "{shown} is not {expected}");
}

#[test]
fn max_cost_holds_with_cached_input_and_is_remembered_until_it_is_lifted() {
    let task = Task::scripted(project([part("core")]), |request| {
        (request.role == "executor" && (1..12).contains(&request.turns))
            .then(|| bash(&format!("seq {}", 900 + request.turns)))
    })
    .own_home();
    task.run("run --max-cost 0.004").exits(3).says("of $0.004 spent").says("higher --max-cost");
    let flash = [0.30, 0.006, 1.20];
    assert!((0.001..=0.004).contains(&billed(&task, flash)), "{}", billed(&task, flash));
    task.run("run").exits(3).says("keeps --max-cost 0.004");
    assert!(billed(&task, flash) <= 0.004);
    let overview = &task.json("dashboard")[0];
    assert_cost(&overview["cost_usd"], billed(&task, flash));
    has(overview["next"]["command"].as_str().unwrap(), " --max-cost 0.01");

    task.write("dflow.yaml", "budget: {max_cost: 0.001}");
    task.run("run --max-cost none").exits(0);
    let tokens = task.json("token");
    assert!(tokens["cache_read_tokens"].as_u64().unwrap() > 10_000, "{tokens}");
    assert_cost(&tokens["cost_usd"], billed(&task, flash));
    assert_cost(&task.module("core")["cost_usd"], billed(&task, flash));
    has(&task.read("merge-output/MERGE.md"), &format!(" tokens (${:.4})", billed(&task, flash)));
}

#[test]
fn an_unknown_price_is_never_guessed_and_can_be_given_later() {
    let task = Task::new(project([part("core")])).unplanned().settings("models: {all: mine}");
    task.run("plan-only --max-cost 1").exits(1).says("the price of mine (models.planner) is unknown").says("prices:");
    assert!(task.model.requests().is_empty());

    task.run("plan-only").exits(0).says("Its cost is unknown");
    task.run("token").says("The price of mine is unknown");
    assert!(task.json("token")["cost_usd"].is_null() && task.json("summary")["estimated_usd"].is_null());

    let task = task.settings("models: {all: mine}\nprices: {mine: {input: 10, output: 50}}\nbudget: {warn_at: 0.02}");
    for command in ["token", "token --since 1"] {
        assert_cost(&task.json(command)["cost_usd"], billed(&task, [10.0, 10.0, 50.0]));
    }
    task.run("summary").says("at the price set for mine");
    let task = task.env("AUTOKNIT_MAX_COST", "1.5");
    task.run("run").exits(0).says("budget warning: $").says("of $1.50 spent");

    // The journal has it now.
    let task = task.settings("prices: {mine: {input: 1, output: 1}}");
    assert_cost(&task.json("token")["cost_usd"], billed(&task, [10.0, 10.0, 50.0]));
    task.settings("prices: {mine: {input: -1, output: 1}}").run("run").exits(1).says("US dollars");
}
