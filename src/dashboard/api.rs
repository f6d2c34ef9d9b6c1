//! The routes. docs/api.md describes them for users.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router, middleware};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::block_in_place;

use super::access::Access;
use super::guard::{redeem, require_local, require_token};
use super::response::{ApiError, ApiResult, Posted, as_documented, as_json, json_text};
use super::run::{Cursor, WatchedRun};
use super::run_list::{Followed, RunList};
use super::views::{self, Overview};
use super::{actions, assets, stream};
use crate::config::Role;
use crate::engine::{self, Engine, LogQuery, command_for};
use crate::journal::inbox::Receipt;
use crate::journal::{Answer, Choice, ModuleState, now_ms};
use crate::util::ModuleId;
use crate::util::task_dir::TaskDir;

const MAX_BODY_BYTES: usize = 64 * 1024;
const USUAL_LOG_ENTRIES: usize = 200;
const MAX_LOG_ENTRIES: usize = 5000;

pub(super) type Shared = State<Arc<RunList>>;

/// All that need the token.
fn private_routes() -> Vec<(&'static str, MethodRouter<Arc<RunList>>)> {
    let of_run = |view: fn(&WatchedRun) -> serde_json::Value| {
        get(async move |State(runs): Shared, Path(id): Path<String>| show(&runs, &id, |run| Ok(view(run))))
    };
    vec![
        ("/api/runs", get(async |State(runs): Shared| as_json(&block_in_place(|| runs.overviews())))),
        ("/api/events", get(async |State(runs): Shared| stream::of_runs(&runs))),
        ("/api/runs/{id}", get(overview)),
        ("/api/runs/{id}/tree", of_run(views::tree)),
        ("/api/runs/{id}/usage", of_run(views::usage)),
        ("/api/runs/{id}/spans", of_run(views::spans)),
        ("/api/runs/{id}/report", of_run(views::report)),
        ("/api/runs/{id}/plan", get(plan).post(actions::plan)),
        ("/api/runs/{id}/health", get(health)),
        ("/api/runs/{id}/timeline", get(timeline)),
        ("/api/runs/{id}/events", get(events)),
        ("/api/runs/{id}/modules/{module}", get(module)),
        ("/api/runs/{id}/modules/{module}/diff", get(diff)),
        ("/api/runs/{id}/work", get(work)),
        ("/api/runs/{id}/logs", get(logs)),
        ("/api/runs/{id}/requirements", get(requirements)),
        ("/api/runs/{id}/screenshots", of_run(|run| views::screenshots(run).into())),
        ("/api/runs/{id}/screenshots/{name}", get(screenshot)),
        ("/api/runs/{id}/reply", post(reply)),
        ("/api/runs/{id}/questions/{question}", post(actions::answer_question)),
        ("/api/runs/{id}/revise", post(actions::revise)),
        ("/api/runs/{id}/run", post(actions::run)),
        ("/api/runs/{id}/stop", post(actions::stop)),
        ("/api/runs/{id}/budget", post(actions::budget)),
        ("/api/runs/{id}/change", post(actions::change)),
        ("/api/runs/{id}/approve", post(actions::approve)),
    ]
}

pub fn router(runs: Arc<RunList>, access: Arc<Access>, engine: Engine) -> Router {
    let private = (private_routes().into_iter())
        .fold(Router::new(), |router, (path, methods)| router.route(path, methods))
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
        .layer(Extension(engine))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::map_response(as_documented))
        .layer(middleware::from_fn(require_local))
}

fn find(runs: &RunList, id: &str) -> Result<Followed, ApiError> {
    block_in_place(|| runs.find(id)).ok_or_else(|| ApiError::not_found("there is no such run"))
}

pub(super) fn look<T>(
    runs: &RunList,
    id: &str,
    view: impl FnOnce(&WatchedRun) -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let run = find(runs, id)?;
    block_in_place(|| run.view(view))
}

/// For what can take long, so that the run is not held meanwhile.
pub(super) fn task_dir(runs: &RunList, id: &str) -> Result<TaskDir, ApiError> {
    look(runs, id, |run| Ok(run.dir.clone()))
}

fn show<T: Serialize>(runs: &RunList, id: &str, view: impl FnOnce(&WatchedRun) -> Result<T, ApiError>) -> ApiResult {
    Ok(as_json(&look(runs, id, view)?))
}

async fn overview(State(runs): Shared, Path(id): Path<String>) -> ApiResult {
    show(&runs, &id, |run| Ok(Overview::of(run)))
}

async fn plan(State(runs): Shared, Path(id): Path<String>) -> ApiResult {
    let dir = task_dir(&runs, &id)?;
    Ok(as_json(&block_in_place(|| views::plan(&dir))?))
}

async fn health(State(runs): Shared, Path(id): Path<String>, engine: Extension<Engine>) -> ApiResult {
    let dir = task_dir(&runs, &id)?;
    Ok(as_json(&block_in_place(|| views::health(&dir, &engine))?))
}

async fn work(State(runs): Shared, Path(id): Path<String>, engine: Extension<Engine>) -> ApiResult {
    show(&runs, &id, |run| Ok(views::work(run, &engine)?))
}

async fn requirements(State(runs): Shared, Path(id): Path<String>) -> ApiResult {
    show(&runs, &id, |run| Ok(views::requirements(run)?))
}

async fn screenshot(State(runs): Shared, Path((id, name)): Path<(String, String)>) -> ApiResult {
    let missing = || ApiError::not_found("this run has no such screenshot");
    let png = look(&runs, &id, |run| views::screenshot(run, &name).ok_or_else(missing))?;
    Ok(([(header::CONTENT_TYPE, "image/png")], png).into_response())
}

#[derive(Deserialize)]
struct LogPart {
    module: Option<ModuleId>,
    role: Option<Role>,
    tail: Option<usize>,
    #[serde(default)]
    full: bool,
}

async fn logs(State(runs): Shared, Path(id): Path<String>, Query(part): Query<LogPart>) -> ApiResult {
    let (dir, tail) = (task_dir(&runs, &id)?, part.tail.unwrap_or(USUAL_LOG_ENTRIES));
    if tail > MAX_LOG_ENTRIES {
        return Err(ApiError::new(StatusCode::BAD_REQUEST, format!("`tail` is {MAX_LOG_ENTRIES} at most")));
    }
    let query = LogQuery { module: part.module, role: part.role, tail: Some(tail), is_full: part.full };
    Ok(as_json(&block_in_place(|| views::logs(&dir, query))?))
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

async fn timeline(
    State(runs): Shared,
    Path(id): Path<String>,
    Query(Range { since, limit }): Query<Range>,
) -> ApiResult {
    let lines = look(&runs, &id, |run| Ok(run.lines(&mut Cursor::default(), since, limit.unwrap_or(usize::MAX))?))?;
    Ok(json_text(&format!("[{}]", lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join(","))))
}

async fn events(
    State(runs): Shared,
    Path(id): Path<String>,
    headers: HeaderMap,
    Query(range): Query<Range>,
) -> ApiResult {
    let resumed = headers.get("last-event-id").and_then(|last| last.to_str().ok()?.parse().ok());
    Ok(stream::of_entries(&runs, find(&runs, &id)?, resumed.unwrap_or(range.since)))
}

#[derive(Deserialize)]
struct Reply {
    command: String,
    module_id: Option<String>,
    instruction: Option<String>,
    item: Option<String>,
}

async fn reply(State(runs): Shared, Path(id): Path<String>, Posted(posted): Posted<Reply>) -> ApiResult {
    let (dir, snapshot) = look(&runs, &id, |run| Ok((run.dir.clone(), run.recorded()?)))?;
    let module = posted.module_id.as_deref().filter(|id| !id.is_empty());
    let answer = match (posted.command.to_lowercase().as_str(), &posted.item) {
        ("tick", Some(item)) => Answer::tick(&snapshot, module, item)?,
        ("untick", Some(item)) => Answer::untick(&snapshot, module, item)?,
        (command @ ("tick" | "untick"), None) => {
            return Err(ApiError::new(StatusCode::BAD_REQUEST, format!("`{command}` needs an `item`, such as A3")));
        }
        _ => Answer::decision(&snapshot, module, Choice::parse(&posted.command)?, posted.instruction.as_deref())?,
    };
    let Receipt { recorded, detail } =
        block_in_place(|| engine::decide(&dir, &[answer], &command_for("run", dir.root())))?;
    Ok(as_json(&json!({"success": true, "detail": detail, "recorded": recorded})))
}

#[cfg(test)]
mod tests {
    /// The test of the guards goes over the routes that the manual lists.
    #[test]
    fn every_route_is_in_the_manual() {
        let manual = include_str!("../../docs/api.md");
        for (path, _) in super::private_routes() {
            let is_listed = |method| ["`", "?"].iter().any(|end| manual.contains(&format!("| `{method} {path}{end}")));
            assert!(["GET", "POST"].into_iter().any(is_listed), "{path}");
        }
    }
}
