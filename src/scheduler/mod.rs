//! A pure function decides what happens next, and a tokio loop carries it out.

mod driver;
mod ladder;
mod modules;
mod rules;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use modules::Modules;
pub use rules::{Policy, next};

use crate::journal::{Event, Job, Status, StopCause, inbox, now_ms};
use crate::project::Project;
use crate::util::ModuleId;
use crate::util::error::Exit;
use driver::Driver;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2))
}

/// What the jobs of a run do. The order, the ladder, the budget and the journal are the same for all work.
#[async_trait]
pub trait Work: Send + Sync {
    fn project(&self) -> &Project;
    fn policy(&self) -> Policy;

    /// Tells the journal what is to be done.
    fn adopt(&self) -> Result<()>;
    /// Before the first job.
    async fn begin(&self) -> Result<()>;
    /// Beside the first jobs.
    async fn warm_up(&self) -> Result<()> {
        Ok(())
    }
    /// Returns the job's outcome.
    async fn carry_out(&self, id: &ModuleId, job: Job) -> Result<Event>;
    fn land(&self, _id: &ModuleId) -> Result<()> {
        Ok(())
    }
    /// Beside the last audits.
    async fn rehearse(&self) -> Result<()> {
        Ok(())
    }
    /// Once all has landed: the modules that the whole shows to be at fault.
    async fn send_back(&self) -> Result<Vec<(ModuleId, Event)>>;
    /// Once nothing waits, and something has landed.
    async fn deliver(&self) -> Result<Status>;
    /// However the run ends.
    fn write_up(&self, status: Status) -> Result<()>;
}

/// Does what is not yet done, and delivers it. The journal says how it went.
pub async fn run(work: Arc<dyn Work>, interrupt: &CancellationToken) -> Result<Exit> {
    let project = work.project();
    work.adopt()?;
    project.journal.record(
        None,
        Event::RunStarted {
            run_id: format!("run-{}-{:04x}", now_ms() / 1000, fastrand::u16(..)),
            sandbox: project.sandbox.describe().to_owned(),
            max_tokens: Some(project.settings.budget.max_tokens),
            max_cost_usd: project.settings.budget.max_cost.0,
        },
    )?;
    let outcome = see_it_through(&work, interrupt).await;
    let status = outcome.as_ref().map_or(Status::Stopped, |(status, _)| *status);
    let written_up = work.write_up(status);
    let ended = project.journal.record(None, Event::RunEnded { status });
    outcome.and_then(|(_, exit)| written_up.and(ended).map(|()| exit))
}

async fn see_it_through(work: &Arc<dyn Work>, interrupt: &CancellationToken) -> Result<(Status, Exit)> {
    let project = work.project();
    interrupt.run_until_cancelled(work.begin()).await.transpose()?;
    let mut driver = Driver::new(work);
    loop {
        let outcome = build_and_deliver(work.as_ref(), &mut driver, interrupt).await?;
        // A person may have sent something back meanwhile.
        inbox::collect(&project.spec.dir, &project.journal, true)?;
        if project.journal.view(|state| next(state, &work.policy()).is_empty()) {
            return Ok(outcome);
        }
    }
}

async fn build_and_deliver(
    work: &dyn Work,
    driver: &mut Driver<'_>,
    interrupt: &CancellationToken,
) -> Result<(Status, Exit)> {
    const INTERRUPTED: (Status, Exit) = (Status::Interrupted, Exit::Interrupted);
    let journal = &work.project().journal;
    loop {
        driver.drive(interrupt).await?;
        if !journal.view(|state| state.stop.is_none() && state.all_done()) {
            break;
        }
        // Each time uses up a rung of those modules' ladders, so this ends.
        match interrupt.run_until_cancelled(work.send_back()).await {
            None => return Ok(INTERRUPTED),
            Some(Ok(culprits)) if culprits.is_empty() => break,
            Some(Ok(culprits)) => culprits.into_iter().try_for_each(|(id, event)| journal.record(Some(&id), event))?,
            Some(Err(error)) => break driver.stop_if_about_agents(error)?,
        }
    }
    let (stop, is_waiting, has_landed) = journal.view(|state| {
        let is_waiting = state.modules.values().any(|module| module.waits_for_a_person());
        let has_landed = state.has_landed();
        (state.stop.as_ref().map(|stop| stop.cause), is_waiting, has_landed)
    });
    Ok(match stop {
        Some(StopCause::Interrupt) => INTERRUPTED,
        Some(StopCause::Budget | StopCause::Edit) => (Status::Stopped, Exit::NeedsPerson),
        Some(StopCause::Environment) => (Status::Stopped, Exit::NotReady),
        Some(StopCause::Internal) => (Status::Stopped, Exit::Internal),
        None if is_waiting && driver.service_failed => (Status::NeedsHuman, Exit::NotReady),
        None if is_waiting => (Status::NeedsHuman, Exit::NeedsPerson),
        None if !has_landed => (Status::Incomplete, Exit::NeedsPerson),
        None => match interrupt.run_until_cancelled(work.deliver()).await.transpose()? {
            None => INTERRUPTED,
            Some(Status::Complete) => (Status::Complete, Exit::Done),
            Some(status) => (status, Exit::NeedsPerson),
        },
    })
}
