//! The two streams of server-sent events.

use std::collections::BTreeMap;
use std::convert::Infallible;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde_json::json;

use super::run::Cursor;
use super::run_list::{Followed, RunList};
use crate::util::secret::redact;

const ENTRIES_AT_ONCE: usize = 2000;

/// Every run at first, and then those that change.
pub fn of_runs(runs: &RunList) -> Response {
    let mut published = runs.published.subscribe();
    published.mark_changed();
    respond(stream::unfold((published, BTreeMap::new()), async |(mut published, sent)| {
        published.changed().await.ok()?;
        let all = published.borrow_and_update().clone();
        let changed: Vec<_> = all.values().filter(|run| sent.get(&run.id) != Some(*run)).collect();
        let removed: Vec<&String> = sent.keys().filter(|id| !all.contains_key(*id)).collect();
        let news = json!({"changed": changed, "removed": removed}).to_string();
        Some((Event::default().event("runs").data(redact(&news)), (published, all)))
    }))
}

/// A journal's entries after the first `since`. It ends if the journal is deleted or replaced.
pub fn of_entries(runs: &RunList, run: Followed, since: u64) -> Response {
    let start = (runs.published.subscribe(), run, Cursor::default());
    let batches = stream::unfold(start, move |(mut published, run, mut cursor)| async move {
        loop {
            let lines = tokio::task::block_in_place(|| run.view(|run| run.lines(&mut cursor, since, ENTRIES_AT_ONCE)));
            let lines = lines.ok()?;
            if !lines.is_empty() {
                let event = |(seq, line): (u64, String)| Event::default().event("entry").id(seq.to_string()).data(line);
                return Some((stream::iter(lines.into_iter().map(event)), (published, run, cursor)));
            }
            published.changed().await.ok()?;
        }
    });
    respond(batches.flatten())
}

fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}
