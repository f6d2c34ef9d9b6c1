//! What is being done to a task now, and what a person can have done next.

use anyhow::Result;
use serde::Serialize;

use crate::dashboard::run::WatchedRun;
use crate::engine::background::{Background, CommandError, Order};
use crate::engine::{self, Engine, Limits, PresentActivity};
use crate::harness::run::TeamTask;
use crate::journal::{Change, Situation, Status};
use crate::planner::radius::Pending;

/// Unlike the other views, it changes with no event in the journal.
#[derive(Default, Serialize)]
pub struct Work {
    working: bool,
    /// What was started in the background, while it goes on or has failed.
    order: Option<Order>,
    error: Option<CommandError>,
    now: Vec<PresentActivity>,
    /// The routes that make sense now. The first is the next step, if it takes no words.
    offers: Vec<&'static str>,
    /// None while working, and if the settings cannot be read. Starting any work then says why.
    budget: Option<Limits>,
    open_questions: usize,
    /// Planned, and not yet begun.
    change: Option<Change>,
}

pub fn work(run: &WatchedRun, engine: &Engine) -> Result<Work> {
    let (dir, background) = (&run.dir, Background::of(run.dir.root())?);
    if background.is_working() {
        let (order, now) = (background.order_under_way(), engine::activity(dir));
        return Ok(Work { working: true, order, now, offers: vec!["stop"], ..Work::default() });
    }
    let (error, change) = (background.error()?, Pending::latest(dir)?);
    Ok(Work {
        order: error.as_ref().and_then(|_| background.last_order()),
        offers: offers(run)?,
        budget: engine.limits(dir, run.state()).ok(),
        open_questions: engine::questions(dir).iter().filter(|asked| asked.answer.is_none()).count(),
        error,
        change,
        ..Work::default()
    })
}

fn offers(run: &WatchedRun) -> Result<Vec<&'static str>> {
    let (snapshot, is_a_teams) = (run.snapshot(), TeamTask::of(&run.dir)?.is_some());
    let has_a_plan = run.dir.plan().exists();
    if run.fault().is_some() {
        return Ok(Vec::new());
    }
    let step = match snapshot.status {
        _ if !has_a_plan && snapshot.modules.is_empty() && !is_a_teams => Some("plan"),
        _ if snapshot.edit.is_some() => Some("run"),
        Status::NeedsConfirmation => Some("approve"),
        Status::Complete => None,
        _ if matches!(snapshot.situation(), Situation::LeftOut) => None,
        _ => Some("run"),
    };
    let request = has_a_plan.then(|| if engine::can_be_revised(run.state()) { "revise" } else { "change" });
    let budget = (step.is_some() || request.is_some()).then_some("budget");
    Ok([step, request, budget].into_iter().flatten().collect())
}
