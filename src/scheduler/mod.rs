//! A pure function decides what happens next, and a tokio loop carries it out.

mod driver;
mod ladder;
mod rules;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub use rules::{Policy, next};

use crate::auditor::review::write_review;
use crate::base::error::Exit;
use crate::checks::Baseline;
use crate::journal::{Event, ModuleState, Status, StopCause, now_ms};
use crate::project::{Crew, Project};
use crate::{executor, merge, planner};

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2))
}

/// Builds what is not yet built, and merges. The journal says how it went.
pub async fn run(project: Arc<Project>, crew: Arc<Crew>, interrupt: &CancellationToken) -> Result<Exit> {
    let journal = &project.journal;
    planner::write_contracts(&project.spec)?;
    if let Some(repository) = project.spec.repository()? {
        repository.claim(&project.base.branch(&project.spec))?;
    }
    if let Some(modules) = journal.view(|state| project.spec.adoption(state, &project.settings)) {
        let (task, source) = (project.spec.plan.task.name.clone(), Some(project.spec.keep(&project.store)?));
        journal.record(None, Event::PlanAdopted { task, modules, source })?;
    }
    planner::amend::remember_prd(&project.spec.dir, &project.spec.prd)?;
    rework_outdated(&project)?;
    planner::radius::Pending::begin(&project)?;
    let run_id = format!("run-{}-{:04x}", now_ms() / 1000, fastrand::u16(..));
    journal.record(
        None,
        Event::RunStarted {
            run_id,
            sandbox: project.sandbox.describe().to_owned(),
            max_tokens: Some(project.settings.budget.max_tokens),
        },
    )?;
    take_up_hand_edits(&project)?;
    // If the repository's tests cannot run, that is known before anything is paid for.
    if project.base.exists()
        && let Some(baseline) = interrupt.run_until_cancelled(Baseline::of(&project)).await
    {
        baseline.and_then(|baseline| baseline.record(&project)).map_err(|error| stopped(&project, error))?;
    }
    let mut background = tokio::task::JoinSet::new();
    let service_failed = loop {
        let service_failed = driver::drive(&project, &crew, interrupt, &mut background).await?;
        // Each time uses up a rung of that module's ladder, so this ends.
        let is_built = journal.view(|state| state.stop.is_none() && state.all_done());
        let culprit = if is_built { interrupt.run_until_cancelled(merge::culprit(&project)).await } else { None };
        match culprit.transpose() {
            Ok(Some(Some((id, event)))) => journal.record(Some(&id), event)?,
            Ok(_) => break service_failed,
            Err(error) => return Err(stopped(&project, error)),
        }
    };
    drop(crew);

    let unfinished: Vec<_> = journal.view(|state| {
        let begun = state.modules.values().filter(|module| !module.is_done() && module.commit.is_some());
        begun.map(|module| (module.node.id.clone(), module.label())).collect()
    });
    unfinished.iter().try_for_each(|(id, label)| write_review(&project, id, label))?;

    let (stop, is_waiting, has_landed) = journal.view(|state| {
        let is_waiting = state.modules.values().any(|module| module.hold.is_some() && !module.is_abandoned());
        (
            state.stop.as_ref().map(|stop| stop.cause),
            is_waiting,
            state.modules.values().any(|module| module.landed.is_some()),
        )
    });
    let (status, exit) = match stop {
        Some(StopCause::Interrupt) => (Status::Interrupted, Exit::Interrupted),
        Some(StopCause::Budget) => (Status::Stopped, Exit::NeedsPerson),
        Some(StopCause::Environment) => (Status::Stopped, Exit::NotReady),
        Some(StopCause::Internal) => (Status::Stopped, Exit::Internal),
        None if is_waiting => (Status::NeedsHuman, if service_failed { Exit::NotReady } else { Exit::NeedsPerson }),
        None if !has_landed => (Status::Incomplete, Exit::NeedsPerson),
        None => match interrupt.run_until_cancelled(merge::merge(&project, &project.spec.dir.merged())).await {
            None => (Status::Interrupted, Exit::Interrupted),
            Some(Ok(report)) => match merge::status_after(&project, &report) {
                Status::Complete => (Status::Complete, Exit::Done),
                status => (status, Exit::NeedsPerson),
            },
            Some(Err(error)) => return Err(stopped(&project, error)),
        },
    };
    if matches!(status, Status::Complete | Status::NeedsConfirmation) {
        planner::radius::outcome(&project)?.into_iter().try_for_each(|event| journal.record(None, event))?;
    }
    journal.record(None, Event::RunEnded { status })?;
    Ok(exit)
}

fn stopped(project: &Project, error: anyhow::Error) -> anyhow::Error {
    let _ = project.journal.record(None, Event::RunEnded { status: Status::Stopped });
    error
}

/// A person's edits to a finished module are checked and audited like an executor's.
fn take_up_hand_edits(project: &Project) -> Result<()> {
    let is_finished = |module: &&ModuleState| module.is_done() && module.children.is_empty();
    let done: Vec<String> = project
        .journal
        .view(|state| state.modules.values().filter(is_finished).map(|module| module.node.id.clone()).collect());
    // All are found first, since an edit reopens its dependants.
    let edits = done.iter().map(|id| Ok((id, executor::persons_edits(project, id)?))).collect::<Result<Vec<_>>>()?;
    edits
        .into_iter()
        .filter_map(|(id, event)| Some((id, event?)))
        .try_for_each(|(id, event)| project.journal.record(Some(id), event))
}

/// A dependant goes back to its executor if it uses something that upstream's contracts have changed.
fn rework_outdated(project: &Project) -> Result<()> {
    let is_written =
        |module: &&ModuleState| module.commit.is_some() && module.children.is_empty() && !module.plan_changed;
    let ids: Vec<String> = project
        .journal
        .view(|state| state.modules.values().filter(is_written).map(|module| module.node.id.clone()).collect());
    for id in ids {
        let names = project.outdated_names(&id)?;
        if !names.is_empty() && project.state(&id).hold.is_none_or(|hold| hold.choice.is_none()) {
            project.journal.record(Some(&id), Event::Outdated { names })?;
        }
    }
    Ok(())
}
