//! The fold: everything that is known about a task, from its events alone.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{
    Account, Change, Child, Choice, Escalation, Event, Job, LastAudit, Merge, ModuleState, Node, Score, Stage, Status,
    Stop, Tokens, UseFinding,
};
use crate::spec::Graph;
use crate::util::money::Usd;
use crate::util::{CommitId, ModuleId};

/// All that is known of a task: the fold of its journal.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub task: String,
    pub run_id: String,
    pub sandbox: String,
    pub status: Status,
    pub stop: Option<Stop>,
    pub risks: Vec<String>,
    pub modules: IndexMap<ModuleId, ModuleState>,
    /// Over `modules`. A split module depends on its children.
    pub graph: Graph,
    /// Positions in `modules`, the longest path first.
    pub priority: Vec<usize>,
    /// The most agents at once, after the service has asked for less.
    pub throttle: Option<usize>,
    /// The wait for a service that ends last. It may be over.
    pub wait: Option<Wait>,
    /// Some service has answered for this task.
    pub has_answered: bool,
    pub tokens: Tokens,
    /// The budget of the latest run.
    pub max_tokens: Option<u64>,
    pub max_cost: Option<Usd>,
    pub budget_warned: bool,
    /// The whole run's latest scores, with the fingerprint of what was judged.
    pub scored: Option<(String, Vec<Score>)>,
    pub last_audit: LastAudit,
    /// The words of every change so far. They outrank the PRD.
    pub requests: Vec<String>,
    pub merge: Option<Merge>,
    pub approved_commit: Option<CommitId>,
    /// The commit of the adopted plan and PRD.
    pub source: Option<CommitId>,
    /// The latest.
    pub change: Option<Change>,
    /// While changes are under way: where the first began, and the tests that they name.
    pub change_start: Option<ChangeStart>,
    pub may_break: Vec<String>,
    /// Those that executors have asked for.
    pub packages: Vec<super::NewPackage>,
    pub pull_request: Option<super::PullRequest>,
    /// The ids of the review comments that changes have been planned from.
    pub comments_taken: BTreeSet<String>,
    /// The base's tests that the branch had changed when the task last caught up with it.
    pub changed_on_branch: Vec<String>,
    /// What was in the last merge, and still counts although the plan may have dropped it.
    pub merged_commits: Vec<CommitId>,
    pub(super) reported: super::reported::Reported,
}

/// Why a run is waiting for the model service, and until when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    /// In milliseconds since 1970.
    pub until: u64,
    pub reason: String,
}

/// The commits and the bill as they were when a change began.
#[derive(Clone, Debug)]
pub struct ChangeStart {
    pub commits: Vec<CommitId>,
    pub tokens: Account,
    /// Spent on planning the changes, before they began.
    pub planner_tokens: u64,
    pub planner_cost: Option<Usd>,
}

impl State {
    pub fn apply(&mut self, module: Option<&ModuleId>, event: &Event) {
        if let Event::LastAudited { findings, .. } = event {
            // A fault that nobody had seen deserves a whole ladder.
            let is_new = |new: &&UseFinding| {
                new.stands() && self.last_audit.findings.iter().all(|old| old.command != new.command)
            };
            for finding in findings.iter().filter(is_new) {
                self.modules
                    .entry(finding.module.clone())
                    .and_modify(|module| module.escalation = Escalation::default());
            }
        }
        self.last_audit.apply(module, event);
        self.tokens.apply(module, event);
        self.follow_the_report(event);
        match event {
            Event::PlanAdopted { task, modules, source } => {
                self.adopt(task, modules);
                self.source.clone_from(source);
            }
            Event::ChangeBegun(change) => self.begin(change),
            Event::ChangeDone { actual } => {
                self.change.iter_mut().for_each(|change| change.actual = Some(actual.clone()));
                (self.change_start, self.may_break) = (None, Vec::new());
                self.modules.values_mut().for_each(|module| module.pinned = None);
            }
            Event::RunStarted { run_id, sandbox, max_tokens, max_cost_usd } => {
                (self.max_tokens, self.max_cost) = (*max_tokens, *max_cost_usd);
                self.start_run(run_id, sandbox);
            }
            Event::Scored { of, scores } if module.is_none() => self.scored = Some((of.clone(), scores.clone())),
            Event::PackageAdded(package) => self.packages.push(package.clone()),
            Event::Risk { text } => self.risks.push(text.clone()),
            Event::Stopped(stop) => _ = self.stop.get_or_insert_with(|| stop.clone()),
            Event::RunEnded { status } => self.status = *status,
            Event::Approved if self.status == Status::NeedsConfirmation => {
                self.approved_commit = self.merge.as_ref().map(|merge| merge.commit.clone());
                self.status = Status::Complete;
            }
            Event::BudgetWarning { .. } => self.budget_warned = true,
            Event::Merged(merge) => {
                self.merged_commits = self.modules.values().filter_map(|module| module.landed.clone()).collect();
                self.merge = Some(merge.clone());
            }
            Event::CaughtUp(news) => self.catch_up(news),
            Event::PullRequestSent(sent) => self.pull_request = Some(sent.clone()),
            Event::ReviewTaken { comments } => self.comments_taken.extend(comments.iter().cloned()),
            Event::Used { estimated, .. } => self.has_answered |= !estimated,
            Event::BackedOff { until, reason, .. } => {
                if self.wait.as_ref().is_none_or(|wait| wait.until <= *until) {
                    self.wait = Some(Wait { until: *until, reason: reason.clone() });
                }
                let half = (self.running(Job::needs_agent) / 2).max(1);
                self.throttle = Some(self.throttle.map_or(half, |limit| limit.min(half)));
            }
            Event::Written { .. } | Event::Audited { .. } => {
                (self.throttle, self.has_answered) = (self.throttle.map(|limit| limit + 1), true);
            }
            _ => {}
        }
        if let Some(index) = module.and_then(|id| self.modules.get_index_of(id)) {
            self.apply_to_module(index, event);
        }
    }

    pub fn running(&self, of_kind: impl Fn(Job) -> bool) -> usize {
        self.modules.values().filter(|module| module.job.is_some_and(&of_kind)).count()
    }

    /// What executors have settled where the PRD is silent, each after its module's id.
    pub fn assumptions(&self) -> Vec<String> {
        let modules = self.modules.iter();
        modules.flat_map(|(id, module)| module.assumptions.iter().map(move |text| format!("{id}: {text}"))).collect()
    }

    pub fn has_landed(&self) -> bool {
        self.modules.values().any(|module| module.landed.is_some())
    }

    /// Nothing has landed since the last merge.
    pub fn has_merged_all(&self) -> bool {
        self.modules.values().filter_map(|module| module.landed.as_ref()).eq(&self.merged_commits)
    }

    pub fn all_done(&self) -> bool {
        !self.modules.is_empty() && self.modules.values().all(ModuleState::is_done)
    }

    /// The modules of task.yaml, as last adopted.
    pub fn planned(&self) -> impl Iterator<Item = &Node> {
        self.modules.values().filter(|module| module.lineage.depth == 0).map(|module| &module.node)
    }

    pub fn upstream(&self, id: &ModuleId) -> impl Iterator<Item = &ModuleState> {
        let upstream = self.modules.get_index_of(id).map(|index| self.graph.upstream(index));
        upstream.into_iter().flatten().map(|index| &self.modules[index])
    }

    /// Those that are not split, each after those that it waits for.
    pub fn leaves(&self) -> Vec<ModuleId> {
        let modules = self.graph.reading_order().into_iter().map(|index| &self.modules[index]);
        modules.filter(|module| module.children.is_empty()).map(|module| module.node.id.clone()).collect()
    }

    /// The modules that hold the code of `id`: itself, or the parts that it was split into.
    pub fn parts(&self, id: &ModuleId) -> Vec<&ModuleState> {
        match &self.modules[id] {
            module if module.children.is_empty() => vec![module],
            module => module.children.iter().flat_map(|child| self.parts(child)).collect(),
        }
    }

    /// Billable tokens of a planned module and all its parts.
    pub fn family_tokens(&self, id: &ModuleId) -> u64 {
        let family = &self.modules[id].lineage.family;
        let members = self.modules.values().filter(|module| module.lineage.family == *family);
        members.map(|module| self.tokens.billable(&module.node.id)).sum()
    }

    fn apply_to_module(&mut self, index: usize, event: &Event) {
        let was_green = self.modules[index].is_green();
        self.modules[index].apply(event);
        match event {
            Event::Written { .. } => self.modules[index].writer.told.clone_from(&self.source),
            Event::Landed => self.modules[index].landed_from.clone_from(&self.source),
            _ => {}
        }
        match event {
            Event::Split { children } => self.add_children(index, children),
            Event::Decided { choice: Choice::ChangeApproach | Choice::Custom, .. } => self.reopen_downstream(index),
            _ if was_green && !self.modules[index].is_green() => self.invalidate_downstream(index),
            _ => {}
        }
        if let Event::Decided { choice, .. } = event {
            self.move_on_after(*choice);
        }
    }

    /// How the last run ended no longer holds once a person's answer has left work for the next one.
    fn move_on_after(&mut self, choice: Choice) {
        let waits = self.modules.values().any(ModuleState::waits_for_a_person);
        let has_new_work = match self.status {
            Status::NeedsHuman => !waits,
            Status::IntegrationFailed | Status::Incomplete => matches!(choice, Choice::ChangeApproach | Choice::Custom),
            _ => false,
        };
        if has_new_work {
            (self.status, self.stop) = (Status::Stopped, None);
        }
    }

    fn invalidate_downstream(&mut self, index: usize) {
        self.graph.downstream(index).into_iter().for_each(|dependant| self.modules[dependant].upstream_changed());
    }

    /// A person has changed this module, perhaps to free those that were stuck behind it.
    fn reopen_downstream(&mut self, index: usize) {
        for dependant in self.graph.downstream(index) {
            let module = &mut self.modules[dependant];
            module.upstream_changed();
            if module.hold.as_ref().is_some_and(|hold| hold.choice.is_none()) {
                let is_written = !matches!(module.stage, Stage::Write | Stage::Split | Stage::Remainder);
                module.start_again(if is_written { Stage::Check } else { module.stage });
            }
        }
        if self.status == Status::Complete || self.status == Status::NeedsConfirmation {
            self.status = Status::Stopped;
        }
    }

    fn begin(&mut self, change: &Change) {
        let (commits, tokens) = (self.merged_commits.clone(), self.tokens.total);
        let first = ChangeStart { commits, tokens, planner_tokens: 0, planner_cost: Some(Usd::ZERO) };
        let start = self.change_start.get_or_insert(first);
        start.planner_tokens += change.planner_tokens;
        start.planner_cost = start.planner_cost.zip(change.planner_cost_usd).map(|(earlier, this)| earlier + this);
        self.may_break.extend(change.may_break.iter().cloned());
        for index in 0..self.modules.len() {
            let module = &mut self.modules[index];
            // For a module that is not yet written, the plan says it all.
            if change.asked.contains(&module.lineage.family) && module.work().is_some() {
                module.rework_for_a_new_plan();
                module.instruct(&change.request);
                self.reopen_downstream(index);
            }
            self.modules[index].pinned = self.modules[index].landed.clone();
        }
        self.requests.push(change.request.clone());
        self.change = Some(change.clone());
    }

    /// People's commits count as landed, so no executor is told to undo them. They are checked, and not audited.
    fn catch_up(&mut self, news: &super::CatchUp) {
        for (id, commit) in &news.modules {
            let Some((index, _, module)) = self.modules.get_full_mut(id) else { continue };
            (module.commit, module.landed) = (Some(commit.clone()), Some(commit.clone()));
            module.pinned = module.pinned.as_ref().map(|_| commit.clone());
            module.escalation.best = None;
            module.writer.forget_sessions();
            module.upstream_changed();
            self.invalidate_downstream(index);
        }
        self.merged_commits = self.modules.values().filter_map(|module| module.landed.clone()).collect();
        (self.changed_on_branch, self.status) = (news.may_break.clone(), Status::Stopped);
    }

    fn start_run(&mut self, run_id: &str, sandbox: &str) {
        (self.run_id, self.sandbox, self.status) = (run_id.to_owned(), sandbox.to_owned(), Status::Running);
        (self.stop, self.throttle, self.wait, self.budget_warned) = (None, None, None, false);
        self.risks.clear();
        for index in 0..self.modules.len() {
            let was_green = self.modules[index].is_green();
            self.modules[index].prepare_for_a_run();
            if was_green && !self.modules[index].is_green() {
                self.invalidate_downstream(index);
            }
        }
    }

    /// Modules with the same fingerprint keep their state. The others are reworked from their existing code.
    fn adopt(&mut self, task: &str, nodes: &[Node]) {
        let planned: HashMap<&str, &Node> = nodes.iter().map(|node| (node.id.as_str(), node)).collect();
        let has_same_entry = |old: &ModuleState| {
            planned.get(old.node.id.as_str()).is_some_and(|new| new.entry_fingerprint == old.node.entry_fingerprint)
        };
        // Families that were edited or removed, or whose parts' ids the plan now uses. Their files may have new owners.
        let undone = self.modules.values().filter(|old| {
            if old.lineage.depth == 0 { !has_same_entry(old) } else { planned.contains_key(old.node.id.as_str()) }
        });
        let undone: BTreeSet<&ModuleId> = undone.map(|old| &old.lineage.family).collect();

        let mut modules = IndexMap::new();
        let mut changed = Vec::new();
        for node in nodes {
            let old = self.modules.get(&node.id).filter(|old| old.lineage.depth == 0);
            let mut module = old.cloned().unwrap_or_else(|| ModuleState::new(node.clone()));
            let is_undone = undone.contains(&node.id);
            if is_undone || old.is_none() {
                let givers = undone
                    .iter()
                    .flat_map(|family| self.parts(family))
                    .filter(|giver| old.is_none() || giver.node.id != node.id);
                module.seeds.commits.extend(givers.filter_map(ModuleState::work).cloned());
                module.seeds.only_add = true;
            }
            if is_undone && !std::mem::take(&mut module.children).is_empty() {
                let parts = self.parts(&node.id).into_iter().filter_map(|part| part.lineage.definition.as_ref());
                module.lineage.paths_of_former_parts.extend(parts.flat_map(|part| part.owns.clone()));
                (module.commit, module.seeds.only_add) = (None, false);
            }
            if is_undone || module.node.fingerprint != node.fingerprint {
                module.rework_for_a_new_plan();
                changed.push(modules.len());
            }
            module.node = node.clone();
            modules.insert(node.id.clone(), module);
        }
        for (id, part) in
            self.modules.iter().filter(|(_, part)| part.lineage.depth > 0 && !undone.contains(&part.lineage.family))
        {
            let mut part = part.clone();
            if modules[&part.lineage.family].node.fingerprint != self.modules[&part.lineage.family].node.fingerprint {
                part.rework_for_a_new_plan();
            }
            modules.insert(id.clone(), part);
        }
        (self.task, self.modules) = (task.to_owned(), modules);
        self.index();
        changed.into_iter().for_each(|index| self.reopen_downstream(index));
        if self.status != Status::NotStarted {
            self.status = Status::Stopped;
        }
    }

    fn add_children(&mut self, index: usize, children: &[Child]) {
        let parent = self.modules[index].clone();
        for child in children {
            let mut module = ModuleState::new(child.node.clone());
            module.lineage.definition = Some(Arc::new(child.definition.clone()));
            (module.lineage.family, module.lineage.depth) = (parent.lineage.family.clone(), parent.lineage.depth + 1);
            module.seeds.commits = parent.work().into_iter().cloned().collect();
            module.guidance.texts.clone_from(&parent.guidance.texts);
            module.lineage.origins = parent.commit.iter().chain(&parent.lineage.origins).cloned().collect();
            self.modules.insert(child.node.id.clone(), module);
        }
        self.index();
    }

    fn index(&mut self) {
        let needs = |module: &ModuleState| [&module.node.dependencies[..], &module.children[..]].concat();
        let edges: Vec<Vec<ModuleId>> = self.modules.values().map(needs).collect();
        self.graph = Graph::new(self.modules.keys().zip(edges.iter().map(Vec::as_slice)));
        let own_work = |module: &ModuleState| if module.children.is_empty() { module.node.lines } else { 0 };
        let ahead = self.graph.work_ahead(|index| own_work(&self.modules[index]));
        self.priority = (0..self.modules.len()).collect();
        self.priority.sort_by_key(|&index| std::cmp::Reverse(ahead[index]));
    }
}
