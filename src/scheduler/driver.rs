//! The loop: records what the rules ask for, runs the jobs among it, and records how they end.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Policy, cores, next};
use crate::agent::AgentFault;
use crate::auditor::review::{write_digest, write_review};
use crate::base::error::{Exit, explain};
use crate::executor::UnusableWorktree;
use crate::journal::{Cause, Event, Job, State, Stop, StopCause, inbox};
use crate::planner::splitter;
use crate::project::{Crew, Halt, Project};
use crate::{auditor, checks, executor, merge};

/// How often a person's answers are looked for.
const TICK: Duration = Duration::from_millis(200);
/// How long running jobs get to finish after an interrupt or a fault.
const GRACE: Duration = Duration::from_secs(3);

struct Driver<'a> {
    project: &'a Arc<Project>,
    crew: &'a Arc<Crew>,
    policy: Policy,
    jobs: JoinSet<(String, Result<Event>)>,
    give_up_at: Option<Instant>,
    service_failed: bool,
}

/// Returns when nothing more can be done, with whether a module is stuck because the model service is down.
/// `background` gets the work that belongs to no module.
pub async fn drive(
    project: &Arc<Project>,
    crew: &Arc<Crew>,
    interrupt: &CancellationToken,
    background: &mut JoinSet<Result<()>>,
) -> Result<bool> {
    let settings = &project.settings;
    let has_stronger_model = executor::profile(settings, true) != executor::profile(settings, false);
    let policy = Policy { runtime: settings.runtime.clone(), check_slots: cores(), has_stronger_model };
    let mut driver = Driver { project, crew, policy, jobs: JoinSet::new(), give_up_at: None, service_failed: false };
    driver.prepare(background);
    let mut rehearsed = false;
    loop {
        inbox::collect(&project.spec.dir, &project.journal, true)?;
        driver.advance()?;
        if project.journal.view(is_down_to_audits) && !std::mem::replace(&mut rehearsed, true) {
            let project = Arc::clone(project);
            background.spawn(async move { merge::rehearse(&project).await });
        }
        if driver.jobs.is_empty() || driver.give_up_at.is_some_and(|deadline| Instant::now() >= deadline) {
            break;
        }
        tokio::select! {
            Some(ended) = driver.jobs.join_next() => driver.finish(ended?)?,
            Some(ended) = background.join_next() => ended?.or_else(|error| driver.stop_for(&error))?,
            () = interrupt.cancelled(), if driver.give_up_at.is_none() => {
                driver.stop(StopCause::Interrupt, "interrupted".into(), "Run `autoknit run` to carry on.".into())?;
            }
            () = tokio::time::sleep(TICK) => {}
        }
    }
    driver.halt_jobs().await?;
    Ok(driver.service_failed)
}

fn is_down_to_audits(state: &State) -> bool {
    state.modules.values().all(|module| module.is_green() && module.hold.is_none())
}

impl Driver<'_> {
    /// The test environment and the auditor's process get ready while the models write.
    fn prepare(&self, background: &mut JoinSet<Result<()>>) {
        let (project, crew) = (Arc::clone(self.project), Arc::clone(self.crew));
        background.spawn(async move { project.toolchains().await.map(drop) });
        if !self.project.journal.view(|state| next(state, &self.policy).is_empty()) {
            background.spawn(async move {
                for profile in [executor::profile(&crew.settings, false), auditor::profile(&crew.settings)] {
                    crew.agent.warm_up(&profile).await;
                }
                Ok(())
            });
        }
    }

    fn advance(&mut self) -> Result<()> {
        let project = self.project;
        loop {
            let steps = project.journal.view(|state| next(state, &self.policy));
            if steps.is_empty() {
                return Ok(());
            }
            for (id, event) in steps {
                if event == Event::Landed {
                    write_digest(project, &id)?;
                    write_review(project, &id, "done")?;
                }
                project.journal.record(Some(&id), event.clone())?;
                if let Event::JobStarted { job } = event {
                    let (project, crew) = (Arc::clone(project), Arc::clone(self.crew));
                    self.jobs.spawn(async move { (id.clone(), carry_out(&project, &crew, &id, job).await) });
                }
            }
        }
    }

    fn finish(&mut self, (id, outcome): (String, Result<Event>)) -> Result<()> {
        let event = outcome.or_else(|error| self.event_for(&error))?;
        self.project.journal.record(Some(&id), event)
    }

    /// A fault of one module holds that module. Any other stops the run.
    fn event_for(&mut self, error: &anyhow::Error) -> Result<Event> {
        let reason = format!("{error:#}");
        match (error.downcast_ref(), error.downcast_ref()) {
            (Some(AgentFault::Crashed(_)), _) => return Ok(Event::Crashed { reason }),
            (Some(AgentFault::Service(_)), _) => {
                self.service_failed = true;
                return Ok(Event::Blocked(Cause::Environment.because(reason)));
            }
            (_, Some(Halt::ModuleBudget { .. })) => return Ok(Event::Blocked(Cause::Budget.because(reason))),
            (_, Some(halt @ Halt::Budget(_))) => self.stop(StopCause::Budget, reason, halt.next_step().into())?,
            (_, Some(Halt::Stopping)) => {}
            _ if error.is::<UnusableWorktree>() => return Ok(Event::Blocked(Cause::Delivery.because(reason))),
            _ => self.stop_for(error)?,
        }
        Ok(Event::JobHalted)
    }

    fn stop_for(&mut self, error: &anyhow::Error) -> Result<()> {
        let failure = explain(error);
        let cause = if failure.exit == Exit::Internal { StopCause::Internal } else { StopCause::Environment };
        self.stop(cause, failure.cause, failure.next_step)
    }

    fn stop(&mut self, cause: StopCause, reason: String, next_step: String) -> Result<()> {
        // Requests that are under way at the end of the budget are paid for, so their answers are waited for.
        if cause != StopCause::Budget {
            self.give_up_at.get_or_insert(Instant::now() + GRACE);
        }
        match self.project.journal.view(|state| state.stop.is_some()) {
            true => Ok(()),
            false => self.project.journal.record(None, Event::Stopped(Stop { cause, reason, next_step })),
        }
    }

    async fn halt_jobs(&mut self) -> Result<()> {
        self.jobs.shutdown().await;
        let journal = &self.project.journal;
        let (running, is_stuck) = journal.view(|state| {
            let running: Vec<String> =
                state.modules.iter().filter(|(_, module)| module.job.is_some()).map(|(id, _)| id.clone()).collect();
            (
                running,
                state.stop.is_none() && !state.all_done() && state.modules.values().all(|module| module.hold.is_none()),
            )
        });
        running.iter().try_for_each(|id| journal.record(Some(id), Event::JobHalted))?;
        if is_stuck { self.stop_for(&anyhow!("modules are unfinished, but none can go on")) } else { Ok(()) }
    }
}

async fn carry_out(project: &Project, crew: &Crew, id: &str, job: Job) -> Result<Event> {
    match job {
        Job::Restore => executor::restore(project, id),
        Job::Write => executor::write(project, crew, id).await,
        Job::Check => match executor::persons_edits(project, id)? {
            Some(written) => Ok(written),
            None => checks::check(project, id).await,
        },
        Job::Audit => auditor::audit(project, crew, id).await,
        Job::Split => splitter::split(project, crew, id).await,
    }
}
