//! A team's run: its steps are the scheduler's modules, and this says what their jobs do.

mod delegate;
mod deliveries;
mod discovery;
mod forecast;
mod gate;
mod ready;
mod report;
mod review;
mod team_task;
mod turn;
mod workspace;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use tokio::sync::{Mutex, OnceCell};

pub use forecast::{Call, TeamForecast};
pub use team_task::TeamTask;

use super::Harness;
use super::doctor::{self, Severity};
use super::flow::{Flow, Step};
use crate::agent::AgentPool;
use crate::config::{Mode, Settings};
use crate::gates::{Gates, finding};
use crate::git::{Checkout, Files, Store};
use crate::journal::{Event, Job, Journal, Node, State, Status};
use crate::project::{Base, Destination, Project, Setup, Spec, Specialist, Team};
use crate::sandbox::Sandbox;
use crate::scheduler::{Policy, Work};
use crate::util::error::Exit;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;
use crate::util::text::one_line;
use crate::util::{ModuleId, blocking};

/// What git ignored when the run began.
const IGNORED: &str = "ignored.json";

/// A team at work on one task.
pub struct TeamRun {
    project: Arc<Project>,
    gates: Gates,
    pool: Arc<AgentPool>,
    harness: Harness,
    order: TeamTask,
    flow: Flow,
    checkout: Checkout,
    /// What every prompt starts with.
    opening: OnceCell<String>,
    has_baseline: OnceCell<bool>,
    /// Held from reading the project's files until the changed ones are written.
    merging: Mutex<()>,
    /// Two runs in one project would write over each other.
    _sole_writer: Option<std::fs::File>,
}

pub fn nodes(flow: &Flow, settings: &Settings) -> Vec<Node> {
    flow.steps().iter().map(|step| flow.node(step, settings.runtime.executor_max_rounds)).collect()
}

/// The base is the project as it is on disk, until a step has begun. So a run that could not start sees what is mended.
pub fn project(
    dir: &TaskDir,
    harness: &Harness,
    settings: Settings,
    journal: Arc<Journal>,
    sandbox: Sandbox,
) -> Result<Project> {
    let store = Store::open_bare(&dir.store())?;
    if journal.view(|state| state.modules.values().all(|step| step.writer.specialist.is_none())) {
        let checkout = harness.project_dir.checkout()?;
        Base::pin_working_tree(&store, checkout.snapshot(&store)?)?;
        // A specialist may edit .gitignore, and must not bring a secret to light by that.
        write_json(&dir.internal(IGNORED), &checkout.ignored()?)?;
    }
    let base = Base::of_working_tree(&store)?;
    let (usable, absent): (Vec<_>, Vec<_>) =
        crate::toolchain::used_in(&base.files).into_iter().partition(|language| language.require_program().is_ok());
    if let Some(language) = absent.iter().find(|_| usable.is_empty()) {
        language.require_program()?;
    }
    let names: Vec<&str> = usable.iter().map(|language| language.name()).collect();
    let team = harness.team(&settings)?;
    let mut spec = Spec::without_a_plan(dir, Destination::WorkingTree(harness.project_dir.root.clone()), "", &names)?;
    let Setup { commands, services } = harness.manifest.project.clone();
    (spec.plan.task.commands, spec.plan.task.services) = (commands, services);
    Project::open(Arc::new(spec), settings, journal, sandbox, Some(team))
}

impl TeamRun {
    pub fn open(harness: Harness, order: TeamTask, project: Project, pool: Arc<AgentPool>) -> Result<Self> {
        let sole_writer = (!order.discovery).then(|| harness.project_dir.lock_file("writing.lock")).transpose()?;
        if sole_writer.as_ref().is_some_and(|lock| lock.try_lock().is_err()) {
            let cause = format!("another team is at work in {}", harness.project_dir.root.display());
            return Err(Exit::BadInput.because(cause, "Wait for it, or work in another checkout."));
        }
        harness.project_dir.remember_run(&project.spec.dir)?;
        let flow = Flow::new(&harness.manifest, project.team.as_ref().context("a run has a team")?, order.discovery);
        let (mut checkout, (opening, has_baseline, merging)) = (harness.project_dir.checkout()?, Default::default());
        checkout.hidden = serde_json::from_slice(&std::fs::read(project.spec.dir.internal(IGNORED))?)?;
        let gates = Gates::new(project);
        Ok(Self {
            project: Arc::clone(&gates.project),
            gates,
            pool,
            harness,
            order,
            flow,
            checkout,
            opening,
            has_baseline,
            merging,
            _sole_writer: sole_writer,
        })
    }

    fn step(&self, id: &ModuleId) -> Result<Step> {
        let gone = || {
            Exit::BadInput.because(
                format!("the team no longer has the step {id}"),
                "Start afresh with `autoknit harness run --fresh`.",
            )
        };
        let state = self.project.state(id);
        let Some(((parent, _), given)) = id.rsplit_once('.').zip(state.lineage.definition) else {
            return self.flow.steps().into_iter().find(|step| step.id == *id).ok_or_else(gone);
        };
        let member = self.flow.manifest.members.iter().position(|member| member.role == given.name).ok_or_else(gone)?;
        let step = self.flow.child(
            &self.step(&parent.into())?,
            id.to_owned(),
            member,
            given.objective.clone(),
            given.owns.clone(),
        );
        Ok(Step { dependencies: state.node.dependencies, ..step })
    }

    fn team(&self) -> &Team {
        self.project.team.as_ref().expect("it was there at the start")
    }

    fn specialist(&self, member: usize) -> &Specialist {
        &self.team().specialists[member]
    }

    /// The project's files now.
    fn present(&self) -> Result<Files> {
        blocking(|| self.checkout.files(&self.project.store))
    }

    fn risk(&self, text: String) -> Result<()> {
        self.project.journal.record(None, Event::Risk { text })
    }
}

#[async_trait]
impl Work for TeamRun {
    fn project(&self) -> &Project {
        &self.project
    }

    fn policy(&self) -> Policy {
        // A step needs its inputs, not their contracts. The manifest bounds the splits.
        let mut policy = Policy::of(&self.project.settings);
        (policy.runtime.mode, policy.runtime.enable_split) = (Mode::CostFirst, true);
        (policy.runtime.split_max_depth, policy.runtime.split_max_total) = (usize::MAX, usize::MAX);
        policy
    }

    fn adopt(&self) -> Result<()> {
        let (journal, modules) = (&self.project.journal, nodes(&self.flow, &self.project.settings));
        if journal.view(|state| state.planned().eq(&modules)) {
            Ok(())
        } else if journal.view(|state| state.modules.is_empty() || team_task::has_steps(state, &modules)) {
            let task = format!("{}: {}", self.order.team, console::truncate_str(&one_line(&self.order.task), 70, "…"));
            journal.record(None, Event::PlanAdopted { task, modules, source: None })
        } else {
            let next_step =
                "Undo that, or give the task again with `autoknit harness run`. The work so far stays in the project.";
            Err(Exit::BadInput
                .because("the team's specialists or patterns have changed since this run began", next_step))
        }
    }

    async fn begin(&self) -> Result<()> {
        for language in crate::toolchain::used_in(&self.project.base.files) {
            language.require_program().or_else(|error| self.risk(format!("{error}, so those tests are not run")))?;
        }
        let findings = doctor::examine(&self.harness.project_dir, &self.harness.name).into_iter();
        findings
            .filter(|finding| finding.severity == Severity::Error)
            .try_for_each(|finding| self.risk(finding.message))?;
        self.get_ready().await
    }

    async fn carry_out(&self, id: &ModuleId, job: Job) -> Result<Event> {
        let step = self.step(id)?;
        match job {
            Job::Split => self.delegate(&step).await,
            Job::Write => self.turn(&step).await,
            // That is no fault of this step's, so it costs no rung of its ladder.
            Job::Check if self.has_stale_inputs(&step)? => {
                Ok(Event::Outdated { names: step.dependencies.iter().map(ToString::to_string).collect() })
            }
            Job::Check => Ok(finding::checked(&self.check(&step).await?, 0)),
            Job::Audit => self.review_and_merge(&step).await,
            Job::Restore => bail!("a step has no earlier work to restore"),
        }
    }

    async fn send_back(&self) -> Result<Vec<(ModuleId, Event)>> {
        if self.order.discovery { Ok(Vec::new()) } else { self.hold_to_the_contract().await }
    }

    async fn deliver(&self) -> Result<Status> {
        if self.order.discovery {
            self.queue_findings().await?;
        }
        match self.project.journal.view(State::all_done) {
            false => Ok(Status::Incomplete),
            true if self.order.discovery => Ok(Status::Complete),
            true => self.conclude().await,
        }
    }

    fn write_up(&self, status: Status) -> Result<()> {
        self.write_report(status)?;
        if status == Status::Complete {
            // The copies hold nothing that the project lacks.
            let _ = std::fs::remove_dir_all(self.project.spec.dir.worktree(""));
        }
        Ok(())
    }
}
