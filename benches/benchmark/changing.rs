//! Ten changes to the example, replayed as a model planned and made them.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use crate::billed;
use crate::fixture::*;

#[derive(Clone, serde::Deserialize)]
struct Recorded {
    request: String,
    /// By `planner` or a module's id.
    turns: HashMap<String, Vec<Turn>>,
}

#[derive(Clone, serde::Deserialize)]
struct Turn {
    calls: Vec<(String, Value)>,
    answer: String,
}

/// Answers from the change that is set, and before that from the example.
fn player(change: Arc<Mutex<Option<Recorded>>>) -> impl FnMut(&Request) -> Option<Reply> + Send + 'static {
    move |request| {
        let mut change = change.lock().unwrap();
        if request.role == "auditor" {
            return Some(if request.module.is_empty() { Reply::text(r#"{"findings":[]}"#) } else { pass_all(request) });
        }
        let turns =
            change.as_mut()?.turns.get_mut(if request.module.is_empty() { "planner" } else { &request.module })?;
        // A repair was not recorded. Without an answer the module is stuck, and the benchmark fails.
        let Some(turn) = turns.first_mut() else { return Some(Reply::text("")) };
        Some(match std::mem::take(&mut turn.calls) {
            calls if calls.is_empty() => Reply::text(turns.remove(0).answer),
            calls => Reply { calls, ..Reply::default() },
        })
    }
}

pub fn all() {
    let changes: Vec<Recorded> = serde_json::from_str(include_str!("changes.json")).unwrap();
    println!("reworked  files forecast, actual, amiss  estimate  tokens cached  uncached  request");
    for recorded in changes {
        let [(warm, outcome), (cold, _)] = [true, false].map(|is_cached| play(&recorded, is_cached));
        let files =
            |side: &str| -> BTreeSet<String> { serde_json::from_value(outcome[side]["files"].clone()).unwrap() };
        let (forecast, actual) = (files("forecast"), files("actual"));
        println!(
            "{:>8} {:>15} {:>7} {:>6} {:>9} {warm:>14} {cold:>9}  {}",
            outcome["forecast"]["modules"].as_array().unwrap().len(),
            forecast.len(),
            actual.len(),
            (&forecast ^ &actual).len(),
            outcome["forecast"]["tokens"].to_string(),
            recorded.request
        );
    }
}

/// Returns the change's bill as a share of the first build's, planning included in both, and its radius.
fn play(recorded: &Recorded, is_cached: bool) -> (String, Value) {
    let change = Arc::new(Mutex::new(None));
    let example = Recording::example().unwrap();
    let mut task = Task::scripted(example.clone(), player(Arc::clone(&change)))
        .unplanned()
        // The other gates cost no tokens.
        .settings("runtime: {last_audit: true}");
    task.run("plan-only").exits(0);
    // The recorded edits are of this text. A plan that is made in steps says the same in another layout.
    task.write("task.yaml", &example.plan);
    task.run("run").exits(0);
    let first = billed(&task.json("token"));
    *change.lock().unwrap() = Some(recorded.clone());
    if !is_cached {
        let mut play = player(change);
        task.model = ScriptedModel::start(None, move |request| play(request).unwrap()).unwrap();
    }
    Outcome::of(task.command(BINARY).args(["change", &recorded.request]).spawn().unwrap()).exits(0);
    assert_ne!(task.read("task.yaml"), example.plan, "the planner's recorded edits no longer apply");
    let spent = billed(&task.json("token")) - first;
    (format!("{spent} {:.0}%", 100.0 * spent as f64 / first as f64), task.json("status")["change"].take())
}
