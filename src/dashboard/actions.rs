//! The routes that act on a task. Work goes to a process of its own, so it does not end with the dashboard.

use anyhow::Result;
use axum::Extension;
use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::json;
use tokio::task::block_in_place;

use super::api::{Shared, look, task_dir};
use super::response::{ApiResult, Posted, as_json};
use super::run_list::RunList;
use crate::config::MaxCost;
use crate::engine::background::{Asker, Background, Order};
use crate::engine::{self, Engine, command_for};
use crate::journal::Answer;
use crate::util::task_dir::TaskDir;
use crate::util::text::sentence;

/// Each body refuses a key that it does not know, so that no caller believes that it has set a budget on the way.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revision {
    request: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChangeRequest {
    request: String,
    #[serde(default)]
    plan_only: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewLimits {
    max_tokens: Option<u64>,
    max_cost: Option<MaxCost>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuestionAnswer {
    #[serde(default)]
    text: String,
}

/// `deed` says what it has done.
fn act(runs: &RunList, id: &str, deed: impl FnOnce(&TaskDir) -> Result<String>) -> ApiResult {
    let dir = task_dir(runs, id)?;
    Ok(as_json(&json!({"success": true, "detail": block_in_place(|| deed(&dir))?})))
}

fn start(runs: &RunList, id: &str, engine: &Engine, order: Order) -> ApiResult {
    act(runs, id, |dir| engine.start_in_background(dir.root(), order, Asker::Person).map(|_| "Started.".into()))
}

pub async fn plan(
    State(runs): Shared,
    Path(id): Path<String>,
    engine: Extension<Engine>,
    _: Posted<Nothing>,
) -> ApiResult {
    start(&runs, &id, &engine, Order::Plan)
}

pub async fn run(
    State(runs): Shared,
    Path(id): Path<String>,
    engine: Extension<Engine>,
    _: Posted<Nothing>,
) -> ApiResult {
    start(&runs, &id, &engine, Order::Run)
}

pub async fn revise(
    State(runs): Shared,
    Path(id): Path<String>,
    engine: Extension<Engine>,
    Posted(Revision { request }): Posted<Revision>,
) -> ApiResult {
    start(&runs, &id, &engine, Order::Revise { request: sentence(&request, "a revision")?.into() })
}

pub async fn change(
    State(runs): Shared,
    Path(id): Path<String>,
    engine: Extension<Engine>,
    Posted(ChangeRequest { request, plan_only }): Posted<ChangeRequest>,
) -> ApiResult {
    start(&runs, &id, &engine, Order::Change { request: sentence(&request, "a change")?.into(), plan_only })
}

pub async fn stop(State(runs): Shared, Path(id): Path<String>, _: Posted<Nothing>) -> ApiResult {
    act(&runs, &id, |dir| {
        let was_working = Background::of(dir.root())?.stop(Asker::Person)?;
        Ok(if was_working { "Stopping. Finished work is kept." } else { "Nothing is at work." }.into())
    })
}

pub async fn budget(
    State(runs): Shared,
    Path(id): Path<String>,
    engine: Extension<Engine>,
    Posted(NewLimits { max_tokens, max_cost }): Posted<NewLimits>,
) -> ApiResult {
    act(&runs, &id, |dir| {
        Background::of(dir.root())?.while_idle(|| engine.set_limits(dir, max_tokens, max_cost))?;
        Ok("The budget is set. Nothing was started.".into())
    })
}

pub async fn answer_question(
    State(runs): Shared,
    Path((id, question)): Path<(String, String)>,
    Posted(QuestionAnswer { text }): Posted<QuestionAnswer>,
) -> ApiResult {
    act(&runs, &id, |dir| {
        let text = if text.trim().is_empty() { "" } else { sentence(&text, "an answer")? };
        // A planner at work would write over the answer, and a run would stop for the edit.
        let is_news = Background::of(dir.root())?.while_idle(|| engine::answer_question(dir, &question, text))?;
        Ok(if is_news { "Recorded. The plan is brought into line before it is built." } else { "Recorded." }.into())
    })
}

pub async fn approve(State(runs): Shared, Path(id): Path<String>, _: Posted<Nothing>) -> ApiResult {
    let snapshot = look(&runs, &id, |run| Ok(run.recorded()?))?;
    act(&runs, &id, |dir| {
        Ok(engine::decide(dir, &[Answer::approval(&snapshot)?], &command_for("run", dir.root()))?.detail)
    })
}
