//! The work of `run`: a plan's modules, written, checked, audited and merged.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;

use super::{Policy, Work, next};
use crate::agent::{AgentPool, outside_a_module};
use crate::auditor::last_audit;
use crate::auditor::review::{write_digest, write_review};
use crate::gates::Gates;
use crate::journal::{Cause, Event, Job, ModuleState, Status, Stop, StopCause};
use crate::planner::{self, radius, splitter};
use crate::project::{Project, Spec};
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::{auditor, executor, merge, setup};

/// A plan's modules, as work for the scheduler.
pub struct Modules {
    project: Arc<Project>,
    gates: Gates,
    pool: Arc<AgentPool>,
}

impl Modules {
    pub fn new(project: Project, pool: Arc<AgentPool>) -> Self {
        let gates = Gates::new(project);
        Self { project: Arc::clone(&gates.project), gates, pool }
    }
}

#[async_trait]
impl Work for Modules {
    fn project(&self) -> &Project {
        &self.project
    }

    fn policy(&self) -> Policy {
        Policy::of(&self.project.settings)
    }

    fn adopt(&self) -> Result<()> {
        let (project, spec) = (&self.project, &self.project.spec);
        planner::write_contracts(spec)?;
        for path in spec.plan.modules.iter().flat_map(|module| &module.owns) {
            if let Some(submodule) = project.base.submodule_of(&project.store, path.as_str()) {
                let cause = format!(
                    "`{}` in `owns` is in the submodule {submodule}, which is another repository",
                    path.as_str()
                );
                return Err(Exit::BadInput.because(cause, "Make that change with --repo naming the submodule."));
            }
        }
        let is_adopted = project.journal.view(|state| spec.adoption(state, &project.settings).is_none());
        if !is_adopted || Spec::is_edited_since_run(&spec.dir) {
            let (task, source) = (spec.plan.task.name.clone(), Some(spec.keep(&project.store)?));
            project
                .journal
                .record(None, Event::PlanAdopted { task, modules: spec.nodes(&project.settings), source })?;
        }
        spec.numbering.save(&spec.dir)?;
        planner::planned_prd::remember(spec)?;
        rework_outdated(project)?;
        reopen_edited(project)?;
        radius::Pending::begin(project)?;
        project.journal.view(|state| merge::notes::mark_if_stale(&spec.dir, state))
    }

    async fn begin(&self) -> Result<()> {
        take_up_hand_edits(&self.project)?;
        self.project.reconsider_after_edits(&[])?;
        // What would stop the work at its end is known before any executor is paid.
        setup::get_ready(&self.gates, &self.pool, &[]).await.map_err(outside_a_module)?;
        merge::messages(
            &self.project,
            &Vec::from_iter(self.project.spec.plan.modules.iter().map(|module| (module, false))),
        )
        .await
        .map(drop)
    }

    async fn warm_up(&self) -> Result<()> {
        let Self { project, pool, .. } = self;
        let agents = async {
            if !project.journal.view(|state| state.running(|_| true) == 0 && next(state, &self.policy()).is_empty()) {
                for profile in [executor::profile(project, false), auditor::profile(&pool.settings)] {
                    pool.agent.warm_up(&profile).await;
                }
            }
            Ok(())
        };
        tokio::try_join!(agents, project.installed_tools(), self.gates.announce_baseline()).map(drop)
    }

    async fn carry_out(&self, id: &ModuleId, job: Job) -> Result<Event> {
        let Self { project, pool, .. } = self;
        match job {
            Job::Restore => executor::restore(project, id),
            Job::Write => executor::write(project, pool, id).await,
            Job::Check => match executor::persons_edits(project, id)? {
                Some(written) => Ok(written),
                None => {
                    executor::format(&self.gates, id).await?;
                    self.gates.check_round(id).await
                }
            },
            Job::Audit => match self.gates.try_tests(id).await? {
                Some(refusal) => Ok(refusal),
                None => auditor::audit(project, pool, id).await,
            },
            Job::Split => splitter::split(project, pool, id).await,
        }
    }

    fn land(&self, id: &ModuleId) -> Result<()> {
        last_audit::make_due(&self.project)?;
        write_digest(&self.project, id)?;
        write_review(&self.project, id, "done")
    }

    async fn rehearse(&self) -> Result<()> {
        merge::rehearse(&self.gates).await
    }

    async fn send_back(&self) -> Result<Vec<(ModuleId, Event)>> {
        let project = &self.project;
        if let Some(culprit) = merge::culprit(&self.gates).await? {
            return Ok(vec![culprit]);
        }
        let mut sent_back = Vec::new();
        if project.team.is_some() {
            sent_back = auditor::sprint::judge_whole(&self.gates, &merge::as_it_stands(project).await?.0).await?;
        }
        if sent_back.is_empty() && last_audit::is_due(project) {
            sent_back = last_audit::audit(project, &self.pool, &merge::as_it_stands(project).await?.0).await?;
        }
        Ok(sent_back)
    }

    async fn deliver(&self) -> Result<Status> {
        let project = &self.project;
        let status = merge::status_after(project, &merge::merge(&self.gates, &project.spec.dir.merged()).await?);
        if !matches!(status, Status::Complete | Status::NeedsConfirmation) {
            return Ok(status);
        }
        radius::outcome(project)?.into_iter().try_for_each(|event| project.journal.record(None, event))?;
        if !Spec::is_edited_since_run(&project.spec.dir) {
            return Ok(status);
        }
        let stop = Stop {
            cause: StopCause::Edit,
            reason: "task.yaml or the PRD was edited during the run. What is merged follows the earlier text".into(),
            next_step: "Run the command again to build the edit. Only what it affects is reworked.".into(),
        };
        project.journal.record(None, Event::Stopped(stop)).map(|()| Status::Stopped)
    }

    fn write_up(&self, _: Status) -> Result<()> {
        self.project.journal.view(|state| merge::notes::mark_if_stale(&self.project.spec.dir, state))?;
        let unfinished: Vec<_> = self.project.journal.view(|state| {
            let begun = state.modules.values().filter(|module| !module.is_done() && module.commit.is_some());
            begun.map(|module| (module.node.id.clone(), module.label())).collect()
        });
        unfinished.iter().try_for_each(|(id, label)| write_review(&self.project, id, label))
    }
}

/// A person's edits to a finished module are checked and audited like an executor's.
fn take_up_hand_edits(project: &Project) -> Result<()> {
    let is_finished = |module: &&ModuleState| module.is_done() && module.children.is_empty();
    let done: Vec<ModuleId> = project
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
    let ids: Vec<ModuleId> = project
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

/// A module that reported a fault in its contract or upstream is tried again once its entry or the packages differ.
fn reopen_edited(project: &Project) -> Result<()> {
    let is_stuck = |module: &&ModuleState| {
        let hold = module.hold.as_ref().filter(|hold| hold.choice.is_none());
        hold.is_some_and(|hold| matches!(hold.problem.cause, Cause::Contract | Cause::Upstream))
    };
    let stuck: Vec<ModuleState> =
        project.journal.view(|state| state.modules.values().filter(is_stuck).cloned().collect());
    for module in stuck {
        let (Some(then), now) = (project.earlier_spec(module.writer.told.as_ref())?, &project.spec) else { continue };
        if then.planned(&module.lineage.family) != now.planned(&module.lineage.family)
            || then.plan.packages() != now.plan.packages()
        {
            project.journal.record(Some(&module.node.id), Event::Reopened)?;
        }
    }
    Ok(())
}
