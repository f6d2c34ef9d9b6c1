//! Building a plan's modules and merging them.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{Progress, Task};
use crate::harness::{Harness, learning};
use crate::journal::{Change, Snapshot};
use crate::project::{Project, Team};
use crate::sandbox::keep_awake;
use crate::scheduler::{self, Modules, Work};
use crate::spec::{AskedQuestion, Origin};
use crate::util::error::Exit;

/// How a build ended.
pub struct BuildOutcome {
    pub exit: Exit,
    pub snapshot: Snapshot,
    /// The change that this build began or finished, if any.
    pub change: Option<Change>,
    /// The plan's. Those without an answer were built on their assumptions.
    pub questions: Vec<AskedQuestion>,
    /// How many proposals of the project's team have long been waiting.
    pub overdue_proposals: usize,
}

impl Task {
    /// Does what is not yet done, planning first if need be. The input is checked first, then the machine, and only
    /// then is anything written or paid for.
    pub async fn build(mut self) -> Result<BuildOutcome> {
        let outcome = self.build_what_is_left().await;
        self.notify_of_the_end(outcome.as_ref().map(|outcome| (outcome.exit, &outcome.snapshot))).await;
        outcome
    }

    async fn build_what_is_left(&mut self) -> Result<BuildOutcome> {
        let request = self.plan.is_none().then(|| self.plan_request(None)).transpose()?;
        // A plan that the PRD has left behind may name sections that are gone.
        let is_behind = request.is_none() && self.is_behind_its_prd()?;
        if request.is_none() && !is_behind {
            self.spec()?;
        }
        let harness = self.active_harness()?;
        self.agent()?;
        let sandbox = self.engine.sandbox(&self.settings).await?;
        let (pool, _awake) = (self.pool()?, keep_awake());

        if let Some(request) = request {
            let summary = self.make_plan(request).await?;
            self.engine.publish(Progress::Planned(&summary));
        } else {
            if pool.journal.view(|state| state.modules.is_empty()) {
                self.ask_open_questions().await?;
            }
            if self.is_behind_its_prd()? {
                self.follow_the_prd().await?;
            }
        }
        let spec = self.spec()?;
        spec.packages.iter().try_for_each(|package| package.toolchain.require_program())?;
        if pool.journal.view(|state| spec.adoption(state, &self.settings).is_some()) {
            self.catch_up_locally()?;
        }
        self.settings.inert_keys.iter().for_each(|name| self.engine.publish(Progress::InertSetting(name)));
        let team = harness.as_ref().map(|harness| harness.team(&self.settings)).transpose()?;
        let project = Project::open(spec, self.settings.clone(), self.journal()?, sandbox, team)?;
        if let Some(harness) = &harness {
            self.engine.publish(Progress::TeamJoined(harness));
            project.unknown_specialists().iter().for_each(|note| self.engine.publish(Progress::Caveat(note)));
            harness.project_dir.remember_run(&self.dir)?;
        }
        let earlier_change = pool.journal.view(|state| state.change.clone());
        let exit = self.schedule(Arc::new(Modules::new(project, Arc::clone(&pool)))).await?;
        let snapshot = Snapshot { edit: super::unbuilt_edit(&self.dir, true), ..pool.journal.snapshot() };
        Ok(BuildOutcome {
            exit,
            change: snapshot.change.clone().filter(|change| Some(change) != earlier_change.as_ref()),
            questions: self.plan()?.asked_questions(),
            overdue_proposals: harness.map_or(0, |harness| learning::overdue(&harness, &self.settings)),
            snapshot,
        })
    }

    /// Plans a change and builds it.
    pub async fn change(mut self, request: impl Into<Origin>) -> Result<BuildOutcome> {
        match self.plan_change(request).await {
            Ok(change) => {
                self.engine.publish(Progress::Forecast(&change));
                self.build().await
            }
            Err(error) => {
                self.notify_of_the_end(Err(&error)).await;
                Err(error)
            }
        }
    }

    pub(super) fn active_team(&self) -> Result<Option<Team>> {
        self.active_harness()?.map(|harness| harness.team(&self.settings)).transpose()
    }

    /// A replay has answers for no team.
    fn active_harness(&self) -> Result<Option<Harness>> {
        let task = self.plan.as_ref().map(|plan| &plan.task);
        let active = if self.flags.replay_url.is_some() { None } else { Harness::active(&self.dir, task)? };
        active.map(|harness| harness.for_task(&self.dir)).transpose()
    }

    pub(super) async fn schedule(&self, work: Arc<dyn Work>) -> Result<Exit> {
        self.engine.publish(Progress::BuildStarted);
        let (journal, notifier, is_over) =
            (Arc::clone(&work.project().journal), self.notifier(), CancellationToken::new());
        let run = async {
            let _over = is_over.drop_guard_ref();
            scheduler::run(work, &self.engine.interrupt).await
        };
        let (exit, ()) = tokio::join!(run, notifier.notify_of_stuck_modules(&journal, &is_over));
        self.engine.publish(Progress::BuildEnded);
        exit
    }
}
