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
use super::guard::{redeem, require_local, require_token};
use super::response::{ApiError, ApiResult, as_json, json_text};
use super::run::{Cursor, WatchedRun};
use super::run_list::{Followed, RunList};
use super::views::{self, Overview};
use super::{assets, stream};
use crate::engine::{self, command_for};
use crate::journal::inbox::Receipt;
use crate::journal::{Answer, Choice, ModuleState, now_ms};

const MAX_BODY_BYTES: usize = 64 * 1024;

type Shared = State<Arc<RunList>>;

pub fn router(runs: Arc<RunList>, access: Arc<Access>) -> Router {
    let of_run = |view: fn(&WatchedRun) -> serde_json::Value| {
        get(async move |State(runs): Shared, Path(id): Path<String>| show(&runs, &id, |run| Ok(view(run))))
    };
    let private = Router::new()
        .route("/api/runs", get(async |State(runs): Shared| as_json(&block_in_place(|| runs.overviews()))))
        .route("/api/events", get(async |State(runs): Shared| stream::of_runs(&runs)))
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
        .with_state(runs);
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

fn find(runs: &RunList, id: &str) -> Result<Followed, ApiError> {
    block_in_place(|| runs.find(id)).ok_or_else(|| ApiError::not_found("there is no such run"))
}

fn look<T>(runs: &RunList, id: &str, view: impl FnOnce(&WatchedRun) -> Result<T, ApiError>) -> Result<T, ApiError> {
    let run = find(runs, id)?;
    block_in_place(|| run.view(view))
}

fn show<T: Serialize>(runs: &RunList, id: &str, view: impl FnOnce(&WatchedRun) -> Result<T, ApiError>) -> ApiResult {
    Ok(as_json(&look(runs, id, view)?))
}

async fn overview(State(runs): Shared, Path(id): Path<String>) -> ApiResult {
    show(&runs, &id, |run| Ok(Overview::of(run)))
}

/// This and the next can take seconds, for which the run is not held.
async fn plan(State(runs): Shared, Path(id): Path<String>) -> ApiResult {
    let dir = look(&runs, &id, |run| Ok(run.dir.clone()))?;
    Ok(as_json(&block_in_place(|| views::plan(&dir))?))
}

async fn health(State(runs): Shared, Path(id): Path<String>) -> ApiResult {
    let dir = look(&runs, &id, |run| Ok(run.dir.clone()))?;
    Ok(as_json(&block_in_place(|| views::health(&dir))?))
}

async fn module(State(runs): Shared, Path((id, module)): Path<(String, String)>) -> ApiResult {
    show(&runs, &id, |run| Ok(views::module(run, find_module(run, &module)?)))
}

async fn diff(State(runs): Shared, Path((id, module)): Path<(String, String)>) -> ApiResult {
    show(&runs, &id, |run| Ok(views::diff(run, find_module(run, &module)?)?))
}

fn find_module<'a>(run: &'a WatchedRun, id: &str) -> Result<&'a ModuleState, ApiError> {
    run.state().modules.get(id).ok_or_else(|| ApiError::not_found("this run has no such module"))
}

#[derive(Deserialize)]
struct Range {
    #[serde(default)]
    since: u64,
    limit: Option<usize>,
}

fn range(query: Result<Query<Range>, QueryRejection>) -> Result<Range, ApiError> {
    query.map(|Query(range)| range).map_err(|error| ApiError::new(error.status(), error.body_text()))
}

async fn timeline(
    State(runs): Shared,
    Path(id): Path<String>,
    query: Result<Query<Range>, QueryRejection>,
) -> ApiResult {
    let Range { since, limit } = range(query)?;
    let lines = look(&runs, &id, |run| Ok(run.lines(&mut Cursor::default(), since, limit.unwrap_or(usize::MAX))?))?;
    Ok(json_text(&format!("[{}]", lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join(","))))
}

async fn events(
    State(runs): Shared,
    Path(id): Path<String>,
    headers: HeaderMap,
    query: Result<Query<Range>, QueryRejection>,
) -> ApiResult {
    let resumed = headers.get("last-event-id").and_then(|last| last.to_str().ok()?.parse().ok());
    Ok(stream::of_entries(&runs, find(&runs, &id)?, resumed.unwrap_or(range(query)?.since)))
}

#[derive(Deserialize)]
struct Posted {
    command: String,
    module_id: Option<String>,
    instruction: Option<String>,
    item: Option<String>,
}

async fn reply(State(runs): Shared, Path(id): Path<String>, body: Result<Bytes, BytesRejection>) -> ApiResult {
    let body = body.map_err(|error| ApiError::new(error.status(), error.body_text()))?;
    let posted: Posted = serde_json::from_slice(&body)
        .map_err(|error| ApiError::new(StatusCode::BAD_REQUEST, format!("the body is not an answer: {error}")))?;
    let (dir, snapshot) = look(&runs, &id, |run| Ok((run.dir.clone(), run.recorded()?)))?;
    let module = posted.module_id.as_deref().filter(|id| !id.is_empty());
    let answer = match (posted.command.eq_ignore_ascii_case("tick"), &posted.item) {
        (true, Some(item)) => Answer::tick(&snapshot, module, item)?,
        (true, None) => return Err(ApiError::new(StatusCode::BAD_REQUEST, "`tick` needs an `item`, such as A3")),
        (_, item) if posted.command.eq_ignore_ascii_case("untick") => {
            Answer::untick(&snapshot, module, item.as_deref().unwrap_or_default())?
        }
        _ => Answer::decision(&snapshot, module, Choice::parse(&posted.command)?, posted.instruction.as_deref())?,
    };
    let Receipt { recorded, detail } =
        block_in_place(|| engine::decide(&dir, &[answer], &command_for("run", dir.root())))?;
    Ok(as_json(&json!({"success": true, "detail": detail, "recorded": recorded})))
}
