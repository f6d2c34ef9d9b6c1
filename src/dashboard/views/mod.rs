//! What the API says of a run.

mod evidence;
mod module;
mod overview;
mod tree;
mod usage;
mod work;

use anyhow::Result;
use serde_json::{Value, json};

pub use evidence::{requirements, screenshot, screenshots};
pub use module::{diff, module};
pub use overview::Overview;
pub use tree::tree;
pub use usage::usage;
pub use work::work;

use super::markdown;
use super::run::WatchedRun;
use crate::config::Flags;
use crate::engine::{self, Engine, LogQuery, Logs};
use crate::merge::notes;
use crate::planner::Summary;
use crate::util::fs::MEGABYTE;
use crate::util::task_dir::TaskDir;

const MAX_LOG_BYTES: usize = 2 * MEGABYTE as usize;

pub fn spans(run: &WatchedRun) -> Value {
    let now = run.now();
    json!({"elapsed_ms": run.history.elapsed_ms(now), "spans": run.history.spans_at(now).collect::<Vec<_>>()})
}

pub fn report(run: &WatchedRun) -> Value {
    let notes = run.read("merge-output/MERGE.md");
    let stale = run.state().why_report_is_stale().or(run.edit().map(|edit| edit.message.as_str()));
    let document = notes.as_deref().map(notes::unmarked).map(markdown::document);
    json!({"merge": run.state().merge, "notes": document, "out_of_date": notes.and(stale)})
}

/// Null where there is no task.yaml: before planning, and in a harness run.
pub fn plan(dir: &TaskDir) -> Result<Option<Summary>> {
    dir.plan().exists().then(|| engine::summary(dir)).transpose()
}

pub fn logs(dir: &TaskDir, query: LogQuery) -> Result<Logs> {
    dir.refuse_links()?;
    let mut logs = engine::logs(dir, query)?;
    logs.keep_within(MAX_LOG_BYTES);
    Ok(logs)
}

pub fn health(dir: &TaskDir, engine: &Engine) -> Result<Value> {
    if !dir.plan().exists() {
        return Ok(Value::Null);
    }
    let (health, edit) = engine.open(dir.clone(), Flags::default())?.health()?;
    Ok(json!({"plan": health.plan, "delivery": health.delivery, "out_of_date": edit}))
}
