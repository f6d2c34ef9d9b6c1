//! The routes. docs/api.md describes them for users.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Router, middleware};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::block_in_place;

use super::access::Access;
use super::board::{Board, Followed};
use super::guard::{redeem, require_local, require_token};
use super::response::{Refusal, Reply, as_json, json_text};
use super::run::{Cursor, Run};
use super::views::{self, Overview};
use super::{assets, stream};
use crate::base::text::command_for;
use crate::engine;
use crate::journal::inbox::Receipt;
use crate::journal::{Answer, Choice, ModuleState, now_ms};

const MAX_BODY_BYTES: usize = 64 * 1024;

type Shared = State<Arc<Board>>;

pub fn router(board: Arc<Board>, access: Arc<Access>) -> Router {
    let of_run = |view: fn(&Run) -> serde_json::Value| {
        get(async move |State(board): Shared, Path(id): Path<String>| show(&board, &id, |run| Ok(view(run))))
    };
    let private = Router::new()
        .route("/api/runs", get(async |State(board): Shared| as_json(&block_in_place(|| board.overviews()))))
        .route("/api/events", get(async |State(board): Shared| stream::of_runs(&board)))
        .route("/api/runs/{id}", get(overview))
        .route("/api/runs/{id}/tree", of_run(views::tree))
        .route("/api/runs/{id}/usage", of_run(views::usage))
        .route("/api/runs/{id}/spans", of_run(views::spans))
        .route("/api/runs/{id}/report", of_run(views::report))
        .route("/api/runs/{id}/plan", get(plan))
        .route("/api/runs/{id}/health", get(health))
        .route("/api/runs/{id}/timeline", get(timeline))
        .route("/api/runs/{id}/events", get(events))
        .route("/api/runs/{id}/modules/{module}", get(module))
        .route("/api/runs/{id}/modules/{module}/diff", get(diff))
        .route("/api/runs/{id}/reply", post(reply))
        .route_layer(middleware::from_fn_with_state(Arc::clone(&access), require_token))
        .with_state(board);
    let alive = async || {
        as_json(&json!({"status": "ok", "service": "autoknit", "version": env!("CARGO_PKG_VERSION"), "at": now_ms()}))
    };
    Router::new()
        .route("/api/health", get(alive))
        .route("/api/token", post(redeem))
        .with_state(access)
        .merge(private)
        .fallback(assets::serve)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn(require_local))
}

fn find(board: &Board, id: &str) -> Result<Followed, Refusal> {
    block_in_place(|| board.find(id)).ok_or_else(|| Refusal::not_found("there is no such run"))
}

fn look<T>(board: &Board, id: &str, view: impl FnOnce(&Run) -> Result<T, Refusal>) -> Result<T, Refusal> {
    let run = find(board, id)?;
    block_in_place(|| run.view(view))
}

fn show<T: Serialize>(board: &Board, id: &str, view: impl FnOnce(&Run) -> Result<T, Refusal>) -> Reply {
    Ok(as_json(&look(board, id, view)?))
}

async fn overview(State(board): Shared, Path(id): Path<String>) -> Reply {
    show(&board, &id, |run| Ok(Overview::of(run)))
}

/// This and the next can take seconds, for which the run is not held.
async fn plan(State(board): Shared, Path(id): Path<String>) -> Reply {
    let dir = look(&board, &id, |run| Ok(run.dir.clone()))?;
    Ok(as_json(&block_in_place(|| views::plan(&dir))?))
}

async fn health(State(board): Shared, Path(id): Path<String>) -> Reply {
    let dir = look(&board, &id, |run| Ok(run.dir.clone()))?;
    Ok(as_json(&block_in_place(|| views::health(&dir))?))
}

async fn module(State(board): Shared, Path((id, module)): Path<(String, String)>) -> Reply {
    show(&board, &id, |run| Ok(views::module(run, find_module(run, &module)?)))
}

async fn diff(State(board): Shared, Path((id, module)): Path<(String, String)>) -> Reply {
    show(&board, &id, |run| Ok(views::diff(run, find_module(run, &module)?)?))
}

fn find_module<'a>(run: &'a Run, id: &str) -> Result<&'a ModuleState, Refusal> {
    run.state().modules.get(id).ok_or_else(|| Refusal::not_found("this run has no such module"))
}

#[derive(Deserialize)]
struct Range {
    #[serde(default)]
    since: u64,
    limit: Option<usize>,
}

fn range(query: Result<Query<Range>, QueryRejection>) -> Result<Range, Refusal> {
    query.map(|Query(range)| range).map_err(|error| Refusal::new(error.status(), error.body_text()))
}

async fn timeline(State(board): Shared, Path(id): Path<String>, query: Result<Query<Range>, QueryRejection>) -> Reply {
    let Range { since, limit } = range(query)?;
    let lines = look(&board, &id, |run| Ok(run.lines(&mut Cursor::default(), since, limit.unwrap_or(usize::MAX))?))?;
    Ok(json_text(&format!("[{}]", lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join(","))))
}

async fn events(
    State(board): Shared,
    Path(id): Path<String>,
    headers: HeaderMap,
    query: Result<Query<Range>, QueryRejection>,
) -> Reply {
    let resumed = headers.get("last-event-id").and_then(|last| last.to_str().ok()?.parse().ok());
    Ok(stream::of_entries(&board, find(&board, &id)?, resumed.unwrap_or(range(query)?.since)))
}

#[derive(Deserialize)]
struct Posted {
    command: String,
    module_id: Option<String>,
    instruction: Option<String>,
    item: Option<String>,
}

async fn reply(State(board): Shared, Path(id): Path<String>, body: Result<Bytes, BytesRejection>) -> Reply {
    let body = body.map_err(|error| Refusal::new(error.status(), error.body_text()))?;
    let posted: Posted = serde_json::from_slice(&body)
        .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, format!("the body is not an answer: {error}")))?;
    let (dir, snapshot) = look(&board, &id, |run| Ok((run.dir.clone(), run.recorded()?)))?;
    let module = posted.module_id.as_deref().filter(|id| !id.is_empty());
    let answer = match (posted.command.eq_ignore_ascii_case("tick"), &posted.item) {
        (true, Some(item)) => Answer::tick(&snapshot, module, item)?,
        (true, None) => return Err(Refusal::new(StatusCode::BAD_REQUEST, "`tick` needs an `item`, such as A3")),
        _ => Answer::decision(&snapshot, module, Choice::parse(&posted.command)?, posted.instruction.as_deref())?,
    };
    let Receipt { recorded, detail } =
        block_in_place(|| engine::decide(&dir, &[answer], &command_for("run", dir.root())))?;
    Ok(as_json(&json!({"success": true, "detail": detail, "recorded": recorded})))
}
