//! A task, opened once: its plan and settings are read here, and its journal and agents are made when first needed.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::background::StopWatcher;
use super::{Engine, Progress, Wording};
use crate::agent::mcp_servers::McpServers;
use crate::agent::{Agent, AgentPool, AgentRouter, outside_a_module};
use crate::config::{Flags, Role, Settings};
use crate::executor::briefing;
use crate::health::{Health, Impact};
use crate::journal::Journal;
use crate::project::Spec;
use crate::spec::Plan;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

/// A task directory with all that its use cases share.
pub struct Task {
    pub dir: TaskDir,
    pub settings: Settings,
    pub(super) engine: Engine,
    pub(super) flags: Flags,
    /// None before planning, and for a team's run.
    pub(super) plan: Option<Plan>,
    /// The user's own, in task.yaml. A new plan keeps them.
    pub(super) plan_settings: Value,
    pub(super) spec: Option<Arc<Spec>>,
    journal: Option<(Arc<Journal>, StopWatcher)>,
    pool: Option<Arc<AgentPool>>,
}

impl Engine {
    /// Writes nothing and takes no lock.
    pub fn open(&self, dir: TaskDir, flags: Flags) -> Result<Task> {
        let plan = dir.plan().exists().then(|| Plan::read(&dir)).transpose()?;
        self.open_with(dir.root(), dir.clone(), plan, flags)
    }

    /// The same for a task whose plan is about to be replaced, and so may be broken.
    pub fn open_to_replan(&self, dir: TaskDir, flags: Flags) -> Result<Task> {
        let text = Plan::read_text(&dir).unwrap_or_default();
        let (plan, from_plan) = (Plan::parse_in(&dir, &text).ok(), Plan::settings_in(&text));
        Task::new(self, dir.root(), dir.clone(), plan, from_plan, flags)
    }

    /// dflow.yaml is looked for from `folder` up.
    pub(super) fn open_with(&self, folder: &Path, dir: TaskDir, plan: Option<Plan>, flags: Flags) -> Result<Task> {
        let from_plan = plan.as_ref().map_or(Value::Null, |plan| plan.settings.clone());
        Task::new(self, folder, dir, plan, from_plan, flags)
    }
}

impl Task {
    fn new(
        engine: &Engine,
        folder: &Path,
        dir: TaskDir,
        plan: Option<Plan>,
        plan_settings: Value,
        flags: Flags,
    ) -> Result<Self> {
        let (engine, flags) = (engine.clone(), flags.for_task(&dir)?);
        let settings = Settings::load(folder, plan_settings.clone(), &flags)?;
        Ok(Self { dir, settings, engine, flags, plan, plan_settings, spec: None, journal: None, pool: None })
    }

    pub fn plan(&self) -> Result<&Plan> {
        self.plan.as_ref().ok_or_else(|| match Wording::of(self.dir.root()) {
            Wording::Plan => Plan::missing(&self.dir),
            Wording::Team => Exit::BadInput.because(
                "this is a team's run, which has no plan",
                "`status`, `logs` and `diff` show what it has done.",
            ),
        })
    }

    /// The plan with its PRD, checked.
    pub fn spec(&mut self) -> Result<Arc<Spec>> {
        let spec = match self.spec.take() {
            Some(spec) => spec,
            None => Arc::new(Spec::with_plan(&self.dir, self.plan()?.clone())?),
        };
        Ok(Arc::clone(self.spec.insert(spec)))
    }

    /// Also says which edit of the plan keeps the delivery from being shown.
    pub fn health(&mut self) -> Result<(Health, Option<String>)> {
        Health::of(&*self.spec()?, &Journal::read(&self.dir)?, &self.settings)
    }

    /// What a change to a file, folder or declaration would reach.
    pub fn impact(&mut self, target: &str) -> Result<Impact> {
        let (spec, state) = (self.spec()?, Journal::read(&self.dir)?);
        if state.has_landed() {
            spec.require_as_built(&state, &self.settings)?;
        }
        crate::health::with_built(&spec, &state, |built| Impact::of(built, target, &self.settings))
    }

    /// Takes the task's lock, until the task is dropped.
    pub(super) fn journal(&mut self) -> Result<Arc<Journal>> {
        if let Some((journal, _)) = &self.journal {
            return Ok(Arc::clone(journal));
        }
        let (journal, engine) = (Journal::open(&self.dir)?, self.engine.clone());
        let stop = StopWatcher::start(&self.dir, engine.interrupt.clone());
        engine.publish(Progress::Opened(&journal.activities));
        journal.listen(Box::new(move |entry, state| engine.publish(Progress::Recorded(entry, state))));
        Ok(Arc::clone(&self.journal.insert((Arc::new(journal), stop)).0))
    }

    /// Fails unless every role's program and key are there.
    pub(super) fn agent(&mut self) -> Result<Arc<dyn Agent>> {
        if let Some(agent) = &self.engine.agent {
            return Ok(Arc::clone(agent));
        }
        let router = AgentRouter::for_task(&self.settings, &self.dir, self.engine.binary.clone())?;
        self.settings.models.routes().iter().try_for_each(|(_, route)| router.require(route))?;
        Ok(Arc::clone(self.engine.agent.insert(Arc::new(router))))
    }

    /// From here on tokens may be spent, so the flags are kept.
    pub(super) fn pool(&mut self) -> Result<Arc<AgentPool>> {
        if let Some(pool) = &self.pool {
            return Ok(Arc::clone(pool));
        }
        self.settings.require_prices_for_the_budget()?;
        let (agent, journal) = (self.agent()?, self.journal()?);
        let servers = McpServers::new(&self.settings, self.engine.binary.clone(), &journal, briefing::SYSTEM_PROMPT);
        let pool = AgentPool::new(agent, self.settings.clone(), journal).with_servers(servers);
        for priced in pool.journal.view(|state| state.tokens.late_prices(&self.settings.prices)) {
            pool.journal.record(None, priced)?;
        }
        self.flags.lasting.remember(&self.dir)?;
        if self.flags.remembered != Default::default() {
            self.engine.publish(Progress::FlagsRemembered(&self.flags.remembered));
        }
        Ok(Arc::clone(self.pool.insert(Arc::new(pool))))
    }

    pub(super) fn has_begun(&self) -> bool {
        self.pool.is_some()
    }

    pub(super) async fn planning<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.journal.iter().for_each(|(journal, _)| journal.note_planning());
        self.engine.publish(Progress::Planning(&self.settings.models.route(Role::Planner)));
        let outcome = self.engine.unless_interrupted(work).await;
        self.engine.publish(Progress::PlanningEnded);
        outcome.map_err(outside_a_module)
    }
}
