//! The modules, how they hang together, and what waits for a person.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::usage::Spent;
use crate::dashboard::run::WatchedRun;
use crate::journal::{ModuleState, ModuleView, State};
use crate::util::ModuleId;

pub fn tree(run: &WatchedRun) -> Value {
    let (snapshot, state, history) = (run.snapshot(), run.state(), &run.history);
    let time = history.time_by(run.now(), |span| span.module.as_deref());
    let time_of = |id: &str| time.get(&Some(id)).copied().unwrap_or(0);
    let parents: HashMap<&ModuleId, &ModuleId> =
        snapshot.modules.iter().flat_map(|module| module.children.iter().map(|child| (child, &module.id))).collect();
    let module = |module: &ModuleView| {
        let past = history.modules.get(&module.id);
        let own = json!({
            "id": module.id,
            "name": module.name,
            "status": module.state,
            "dependencies": module.dependencies,
            "split": !module.children.is_empty(),
            "children": module.children,
            "parent": parents.get(&module.id),
            "last_verdict": past.and_then(|past| past.last_verdict),
            "cause": module.problem.as_ref().map(|problem| problem.cause),
            "reason": module.problem.as_ref().map(|problem| &problem.reason),
            "refusals": past.map_or(0, |past| past.refusals),
            "duration_ms": time_of(&module.id),
            "estimate_lines": state.modules[&module.id].node.lines,
            "specialist": module.specialist,
            "scores": module.scores,
            "seq": past.map_or(0, |past| past.seq),
        });
        let spent = json!(Spent::of(&snapshot.tokens.of(&module.id)));
        [own, spent].into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect::<Value>()
    };
    let (weighed_by, path) = match state.all_done() {
        true => ("time", critical_path(state, |module| time_of(&module.node.id))),
        false => {
            ("estimate", critical_path(state, |module| if module.children.is_empty() { module.node.lines } else { 0 }))
        }
    };
    let decisions = snapshot.pending().map(|(module, problem)| {
        json!({"module_id": module.id, "status": module.state, "cause": problem.cause, "reason": problem.reason})
    });
    let manual_items = (snapshot.open_manual_items())
        .map(|(module, item)| json!({"module_id": module.id, "item": item.id, "text": item.text}));
    let checklist = snapshot.manual_items().map(|(module, item)| {
        json!({"module_id": module.id, "item": item.id, "text": item.text, "ticked": item.ticked, "lapsed": item.lapsed})
    });
    json!({
        "id": run.id,
        "run_id": history.run_ids.last().unwrap_or(&run.id),
        "seq": run.seq(),
        "elapsed_ms": history.elapsed_ms(run.now()),
        "modules": snapshot.modules.iter().map(module).collect::<Vec<_>>(),
        "critical_path": {"by": weighed_by, "modules": path},
        "decisions": decisions.collect::<Vec<_>>(),
        "manual_items": manual_items.collect::<Vec<_>>(),
        "checklist": checklist.collect::<Vec<_>>(),
        "scores": snapshot.scores,
        "risks": snapshot.risks,
        "change": snapshot.change.as_ref().map(|change| &change.request),
    })
}

/// The heaviest chain of dependencies, upstream first.
fn critical_path(state: &State, weight: impl Fn(&ModuleState) -> u64) -> Vec<&str> {
    let (graph, count) = (&state.graph, state.modules.len());
    let ahead = graph.work_ahead(|index| weight(&state.modules[index]).max(1));
    let mut dependants = vec![Vec::new(); count];
    (0..count).for_each(|index| graph.dependencies(index).for_each(|upstream| dependants[upstream].push(index)));
    let heaviest = |among: &[usize]| among.iter().copied().rev().max_by_key(|&index| ahead[index]);
    let path = std::iter::successors(heaviest(&Vec::from_iter(0..count)), |&index| heaviest(&dependants[index]));
    // Only a journal that was edited has a loop.
    path.take(count).map(|index| state.modules[index].node.id.as_str()).collect()
}
