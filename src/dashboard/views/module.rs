//! One module: what it was asked, what it delivered, and how that was judged.

use anyhow::Result;
use serde_json::{Value, json};

use crate::dashboard::markdown;
use crate::dashboard::run::WatchedRun;
use crate::gates::{Evidence, Level};
use crate::git::{Store, changed_paths};
use crate::journal::{ItemVerdict, ModuleState};
use crate::project::{Base, Spec};
use crate::spec::{Item, Module};
use crate::util::fs::MEGABYTE;

const MAX_DIFF_BYTES: usize = 2 * MEGABYTE as usize;

pub fn module(run: &WatchedRun, state: &ModuleState) -> Value {
    // What the journal says is worth showing while task.yaml is half edited.
    let spec = spec(run).unwrap_or_default();
    let definition = definition(spec.as_ref(), state).cloned().unwrap_or_default();
    let evidence =
        state.commit.as_ref().and_then(|commit| Evidence::find(state, commit, |name| record(run, state, name)));
    let evidence = evidence.unwrap_or_default();
    json!({
        "id": state.node.id,
        "name": state.node.name,
        "commit": state.commit,
        "objective": definition.objective,
        "owns": if definition.owns.is_empty() { &state.node.claims } else { &definition.owns },
        "covers": definition.covers,
        "contract": definition.contract,
        "items": definition.acceptance.iter().map(|item| judged(item, state, &evidence)).collect::<Vec<_>>(),
        "history": run.history.modules.get(&state.node.id).map_or(&[][..], |past| &past.notable),
        "task_book": record(run, state, "TASK_BOOK.md"),
        "report": record(run, state, "REPORT.md").as_deref().map(markdown::document),
    })
}

/// All that the module has changed: against the repository that the task began with, or against nothing.
pub fn diff(run: &WatchedRun, state: &ModuleState) -> Result<Value> {
    let mut text = match (record(run, state, "CHANGES.diff"), state.work(), store(run)?) {
        (Some(recorded), ..) => recorded,
        (None, Some(commit), Some(store)) if let Some(spec) = spec(run)? => {
            let base = Base::of(&spec, &store)?;
            let before = definition(Some(&spec), state).map(|module| base.share(&spec, module)).unwrap_or_default();
            let after = store.files(commit)?;
            String::from_utf8_lossy(&store.patch(&before, &after, &changed_paths(&before, &after), false)?).into_owned()
        }
        _ => String::new(),
    };
    let is_cut = text.len() > MAX_DIFF_BYTES;
    text.truncate(text.floor_char_boundary(MAX_DIFF_BYTES));
    Ok(json!({"diff": text, "truncated": is_cut}))
}

fn record(run: &WatchedRun, state: &ModuleState, name: &str) -> Option<String> {
    run.read(run.dir.record(&state.node.id, name).strip_prefix(run.dir.root()).ok()?.to_str()?)
}

fn store(run: &WatchedRun) -> Result<Option<Store>> {
    let path = run.dir.store();
    path.join("HEAD").exists().then(|| Store::open_bare(&path)).transpose()
}

/// The plan that the run follows, which task.yaml may have left behind. A harness run has none.
pub(super) fn spec(run: &WatchedRun) -> Result<Option<Spec>> {
    if !run.dir.plan().exists() {
        return Ok(None);
    }
    let Some((commit, store)) = run.state().source.as_ref().zip(store(run)?) else {
        return Spec::load(&run.dir).map(Some);
    };
    Spec::kept(&run.dir, &store, commit).map(Some)
}

fn definition<'a>(spec: Option<&'a Spec>, state: &'a ModuleState) -> Option<&'a Module> {
    state.lineage.definition.as_deref().or_else(|| spec?.planned(&state.node.id))
}

fn judged(item: &Item, state: &ModuleState, evidence: &Evidence) -> Value {
    let tests = evidence.suite.cases.iter().filter(|case| case.items.contains(&item.id));
    let tests =
        tests.map(|case| json!({"file": case.file, "name": case.name, "line": case.line, "listing": case.listing}));
    let level = evidence.levels.get(&item.id);
    let (verdict, reason) = match state.verdict_on(&item.id) {
        _ if item.is_manual() => (if state.is_ticked(&item.id) { "ticked" } else { "manual" }, None),
        ItemVerdict::Refused(reason) => ("refused", Some(reason)),
        _ if level == Some(&Level::Unproven) => ("failing", None),
        ItemVerdict::Passed => ("passed", None),
        ItemVerdict::NotAsked => ("not_judged", None),
    };
    json!({"id": item.id, "text": item.text, "verdict": verdict, "reason": reason, "evidence": level, "tests": tests.collect::<Vec<_>>()})
}
