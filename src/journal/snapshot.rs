//! The state as people and scripts read it. snapshot.json caches it, and is believed only while it is current.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Change, Choice, FORMAT_VERSION, HeldUp, Job, Journal, Live, Merge, ModuleState, Problem, Score, Stage, State,
    Status, Stop, Tokens, Wait, now_ms,
};
use crate::util::ModuleId;
use crate::util::money::Usd;
use crate::util::task_dir::TaskDir;

/// A task's state, as `status` shows it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub v: u32,
    /// How much of the journal this was folded from.
    pub journal_bytes: u64,
    pub task: String,
    pub run_id: String,
    pub status: Status,
    pub stop: Option<Stop>,
    /// For a model service.
    pub waiting: Option<Wait>,
    pub held_up: Vec<HeldUp>,
    /// A live process is making a plan or a change, and has not begun to build it.
    pub planning: bool,
    /// The journal knows nothing of it, so it is the engine that fills it in.
    pub edit: Option<Edit>,
    pub sandbox: String,
    pub risks: Vec<String>,
    pub modules: Vec<ModuleView>,
    pub merge: Option<Merge>,
    pub change: Option<Change>,
    /// Of a team's sprint contract, for the whole run.
    pub scores: Vec<Score>,
    pub tokens: Tokens,
}

/// One module's part of a snapshot.
#[derive(Debug, Serialize, Deserialize)]
pub struct ModuleView {
    pub id: ModuleId,
    pub name: String,
    pub state: String,
    pub dependencies: Vec<ModuleId>,
    pub children: Vec<ModuleId>,
    pub rounds: usize,
    /// None when they are unknown.
    pub billable_tokens: Option<u64>,
    pub cost_usd: Option<Usd>,
    /// Why it waits for a person.
    pub problem: Option<Problem>,
    pub manual_items: Vec<ManualItem>,
    pub specialist: Option<String>,
    pub scores: Vec<Score>,
}

/// An acceptance item that a person checks.
#[derive(Debug, Serialize, Deserialize)]
pub struct ManualItem {
    pub id: String,
    pub text: String,
    pub ticked: bool,
    /// It was ticked, and the module has been rewritten since.
    pub lapsed: bool,
}

/// What keeps the last run's outcome from being the whole truth: the task now asks for something else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub kind: EditKind,
    pub message: String,
    pub next_step: String,
}

/// How a task has come to differ from what its last run followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditKind {
    /// Of task.yaml or the PRD.
    Edited,
    ChangePlanned,
    /// No run can follow them as they are.
    Broken,
}

impl Snapshot {
    pub fn load(dir: &TaskDir) -> Result<Self> {
        let journal_bytes = Journal::path(dir).metadata().map_or(0, |file| file.len());
        let cached =
            std::fs::read(dir.internal("snapshot.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let is_current = |cached: &Self| cached.v == FORMAT_VERSION && cached.journal_bytes == journal_bytes;
        let mut snapshot = match cached.filter(is_current) {
            Some(snapshot) => snapshot,
            None => Self::of(&Journal::read(dir)?, journal_bytes),
        };
        snapshot.bring_up_to(Live::read(dir).as_ref());
        Ok(snapshot)
    }

    pub fn of(state: &State, journal_bytes: u64) -> Self {
        let manual_items = |module: &ModuleState| {
            let items = module.node.manual_items.iter();
            items
                .map(|(id, text)| ManualItem {
                    id: id.clone(),
                    text: text.clone(),
                    ticked: module.is_ticked(id),
                    lapsed: module.has_lapsed_tick(id),
                })
                .collect()
        };
        let view = |module: &ModuleState| ModuleView {
            id: module.node.id.clone(),
            name: module.node.name.clone(),
            state: module.label().to_owned(),
            dependencies: module.node.dependencies.clone(),
            children: module.children.clone(),
            rounds: usize::from(module.commit.is_some()) + module.escalation.extra_rounds,
            billable_tokens: state.tokens.of(&module.node.id).known(state.tokens.billable(&module.node.id)),
            cost_usd: state.tokens.of(&module.node.id).cost(),
            problem: module.hold.as_ref().map(|hold| hold.problem.clone()),
            specialist: module.writer.specialist.clone(),
            scores: module.review.scores.clone(),
            manual_items: if module.children.is_empty() { manual_items(module) } else { Vec::new() },
        };
        Self {
            v: FORMAT_VERSION,
            journal_bytes,
            task: state.task.clone(),
            run_id: state.run_id.clone(),
            status: state.status,
            stop: state.stop.clone(),
            waiting: state.wait.clone().filter(|wait| wait.until > now_ms() && state.stop.is_none()),
            held_up: Vec::new(),
            planning: false,
            edit: None,
            sandbox: state.sandbox.clone(),
            risks: state.risks.clone(),
            modules: state.modules.values().map(view).collect(),
            merge: state.merge.clone(),
            change: state.change.clone(),
            scores: state.scored.clone().map(|(_, scores)| scores).unwrap_or_default(),
            tokens: state.tokens.clone(),
        }
    }

    /// The modules that wait for a person's answer.
    pub fn pending(&self) -> impl Iterator<Item = (&ModuleView, &Problem)> {
        let open = self.modules.iter().filter(|module| module.state != "abandoned");
        open.filter_map(|module| Some((module, module.problem.as_ref()?)))
    }

    /// The manual items of modules that are there to be looked at.
    pub fn manual_items(&self) -> impl Iterator<Item = (&ModuleView, &ManualItem)> {
        let done = self.modules.iter().filter(|module| module.state == "done");
        done.flat_map(|module| module.manual_items.iter().map(move |item| (module, item)))
    }

    pub fn open_manual_items(&self) -> impl Iterator<Item = (&ModuleView, &ManualItem)> {
        self.manual_items().filter(|(_, item)| !item.ticked)
    }
}

impl ModuleState {
    /// Where the module is, in one word.
    pub fn label(&self) -> &'static str {
        match (self.hold.as_ref().map(|hold| hold.choice), self.job) {
            (Some(Some(Choice::Abandon)), _) => "abandoned",
            (Some(Some(_)), _) => "paused",
            (Some(None), _) => "needs_human",
            (_, Some(Job::Write)) if self.review.refusal.is_some() => "repairing",
            (_, Some(Job::Write)) => "drafting",
            (_, Some(Job::Check)) => "checking",
            (_, Some(Job::Audit)) => "auditing",
            (_, Some(Job::Split)) => "splitting",
            (_, Some(Job::Restore)) => "restoring",
            _ if self.stage == Stage::Done => "done",
            _ if !self.children.is_empty() => "split",
            _ if self.commit.is_none() || self.stage == Stage::Write => "pending",
            _ => "waiting",
        }
    }
}
