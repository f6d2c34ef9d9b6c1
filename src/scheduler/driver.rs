//! The loop: records what the rules ask for, runs the jobs among it, and records how they end.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Policy, Work, next};
use crate::agent::{AgentFault, Halt};
use crate::executor::UnusableWorktree;
use crate::journal::{Cause, Event, State, Stop, StopCause, inbox};
use crate::project::Project;
use crate::util::ModuleId;
use crate::util::error::{Exit, explain};

/// How often a person's answers are looked for.
const TICK: Duration = Duration::from_millis(200);
/// How long running jobs get to finish after an interrupt or a fault.
const GRACE: Duration = Duration::from_secs(3);

/// Starts the jobs that the rules call for, and records how they end.
pub struct Driver<'a> {
    work: &'a Arc<dyn Work>,
    project: &'a Project,
    policy: Policy,
    jobs: JoinSet<(ModuleId, Result<Event>)>,
    /// What belongs to no module.
    background: JoinSet<Result<()>>,
    give_up_at: Option<Instant>,
    /// Some module is stuck because the model service is down.
    pub service_failed: bool,
}

fn is_down_to_audits(state: &State) -> bool {
    state.modules.values().all(|module| module.is_green() && module.hold.is_none())
}

impl<'a> Driver<'a> {
    pub fn new(work: &'a Arc<dyn Work>) -> Self {
        let (jobs, mut background, shared) = (JoinSet::new(), JoinSet::new(), Arc::clone(work));
        background.spawn(async move { shared.warm_up().await });
        let (project, policy) = (work.project(), work.policy());
        Self { work, project, policy, jobs, background, give_up_at: None, service_failed: false }
    }

    /// Returns when nothing more can be done.
    pub async fn drive(&mut self, interrupt: &CancellationToken) -> Result<()> {
        let (project, mut rehearsed) = (self.project, false);
        loop {
            inbox::collect(&project.spec.dir, &project.journal, true)?;
            self.advance()?;
            if project.journal.view(is_down_to_audits) && !std::mem::replace(&mut rehearsed, true) {
                let work = Arc::clone(self.work);
                self.background.spawn(async move { work.rehearse().await });
            }
            if self.jobs.is_empty() || self.give_up_at.is_some_and(|deadline| Instant::now() >= deadline) {
                return self.halt_jobs().await;
            }
            tokio::select! {
                Some(ended) = self.jobs.join_next() => self.finish(ended?)?,
                Some(ended) = self.background.join_next() => ended?.or_else(|error| self.stop_for(&error))?,
                () = interrupt.cancelled(), if self.give_up_at.is_none() => {
                    self.stop(StopCause::Interrupt, "interrupted".into(), "Run `autoknit run` to carry on.".into())?;
                }
                () = tokio::time::sleep(TICK) => {}
            }
        }
    }

    /// For work that belongs to no module. Any other error is returned.
    pub fn stop_if_about_agents(&mut self, error: anyhow::Error) -> Result<()> {
        if error.is::<AgentFault>() {
            self.stop(StopCause::Environment, format!("{error:#}"), "Run the command again to carry on.".into())
        } else if error.is::<Halt>() {
            self.event_for(&error).map(drop)
        } else {
            Err(error)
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
                    self.work.land(&id)?;
                }
                project.journal.record(Some(&id), event.clone())?;
                if let Event::JobStarted { job } = event {
                    let work = Arc::clone(self.work);
                    self.jobs.spawn(async move { (id.clone(), work.carry_out(&id, job).await) });
                }
            }
        }
    }

    fn finish(&mut self, (id, outcome): (ModuleId, Result<Event>)) -> Result<()> {
        let event = outcome.or_else(|error| self.event_for(&error))?;
        self.project.journal.record(Some(&id), event)
    }

    /// A fault of one module holds that module. Any other stops the run.
    fn event_for(&mut self, error: &anyhow::Error) -> Result<Event> {
        let reason = format!("{error:#}");
        match (error.downcast_ref(), error.downcast_ref()) {
            (Some(AgentFault::Crashed(_)), _) => return Ok(Event::Crashed { reason }),
            (Some(_), _) => {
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
            let running: Vec<ModuleId> =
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
