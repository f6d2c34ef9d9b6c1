//! What the journal's events carry.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::FindingKind;
use crate::spec::{Module, Pattern};
use crate::util::money::Usd;
use crate::util::{CommitId, ModuleId};

/// A task's pull or merge request, and what was last pushed to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub url: String,
    #[serde(flatten)]
    pub ends: PullRequestEnds,
    pub commit: CommitId,
}

/// The branch that is offered and the one that it is for, each with its git remote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequestEnds {
    pub remote: String,
    pub branch: String,
    pub base_remote: String,
    pub base: String,
}

/// A task has taken up commits that are not its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CatchUp {
    /// The user's commit that the task builds on from now.
    pub base: CommitId,
    /// How many commits that has gained, and how many others have made on the task's branch.
    pub commits_on_base: usize,
    pub commits_on_branch: usize,
    /// The new version of each module whose files they change.
    pub modules: BTreeMap<ModuleId, CommitId>,
    /// The base's tests that the branch has changed or removed.
    pub may_break: Vec<String>,
}

/// What the scheduler needs to know of a module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub id: ModuleId,
    pub name: String,
    pub dependencies: Vec<ModuleId>,
    /// Of everything that the module is built from. Another fingerprint means another job.
    pub fingerprint: String,
    /// Of its entry in task.yaml alone. A split outlasts any change that leaves this as it is.
    pub entry_fingerprint: String,
    pub lines: u64,
    pub oversized: bool,
    pub has_contract: bool,
    pub has_remainder: bool,
    pub automatic_items: usize,
    /// Id and text.
    pub manual_items: Vec<(String, String)>,
    pub max_rounds: Option<usize>,
    /// The paths that it writes in place. Turns whose claims meet never run at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<Pattern>,
    /// The dependencies whose checked files it is written from, and not only their contracts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drafts_after: Vec<ModuleId>,
}

/// How work fared on one of a team's criteria.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "super::score::StoredScore")]
pub struct Score {
    pub dimension: String,
    pub how: super::How,
    /// Its command fails, and no worse than it did before the task.
    pub failed_before: bool,
    /// From 0 to 1. None when it could not be read, or does not apply.
    pub score: Option<f64>,
    pub threshold: f64,
    pub must_pass: bool,
    pub by_command: bool,
    pub reason: String,
    /// The step that the reviewer holds responsible.
    pub step: Option<String>,
}

impl std::fmt::Display for Score {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { dimension, threshold, reason, .. } = self;
        match self.score {
            Some(score) => write!(formatter, "{dimension} scores {score} and needs {threshold}: {reason}"),
            None if !self.applies() => write!(formatter, "{dimension} has no score: {reason}"),
            None => write!(formatter, "{dimension} has no readable score: {reason}"),
        }
    }
}

impl Score {
    pub fn is_met(&self) -> bool {
        self.score.is_some_and(|score| score >= self.threshold)
    }

    pub fn refuses(&self) -> bool {
        self.is_unreadable() || self.must_pass && self.falls_short()
    }
}

/// A part of a module that was split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Child {
    pub node: Node,
    pub definition: Module,
}

/// A piece of work that the scheduler starts for a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Restore,
    Write,
    Check,
    Audit,
    Split,
}

impl Job {
    pub fn needs_agent(self) -> bool {
        matches!(self, Self::Write | Self::Audit | Self::Split)
    }
}

/// Who has written a round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authors {
    /// One session, or a person.
    #[default]
    One,
    /// The code and the tests have a session each, and the tests are as they were.
    Two,
    TwoWithNewTests,
    /// A draft whose files have had a session each.
    Many,
}

/// What is tried next for a module that keeps failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rung {
    Repair,
    Takeover,
    Split,
    Upgrade,
}

/// Why work was refused, or is stuck.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub cause: Cause,
    pub reason: String,
    /// The acceptance item that an auditor refused. `reason` then starts with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// Set when it is a gate that refused, or when only the tests are at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<FindingKind>,
}

/// Where the root of a problem lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    Delivery,
    Stall,
    Contract,
    Upstream,
    Environment,
    Budget,
}

impl Cause {
    pub fn because(self, reason: impl Into<String>) -> Problem {
        Problem { cause: self, reason: reason.into(), item: None, kind: None }
    }

    /// No fault of the module's work, so the next run simply tries again.
    pub fn passes_by_itself(self) -> bool {
        matches!(self, Self::Environment | Self::Budget)
    }
}

/// What a person decides for a stuck module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Abandon,
    ChangeApproach,
    Pause,
    Custom,
}

/// Why a run stopped early, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub cause: StopCause,
    pub reason: String,
    pub next_step: String,
}

/// What kind of thing stopped a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopCause {
    Budget,
    /// task.yaml or the PRD was edited during the run.
    Edit,
    Environment,
    Interrupt,
    Internal,
}

/// Where a task stands as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    NotStarted,
    Running,
    Complete,
    NeedsHuman,
    NeedsConfirmation,
    IntegrationFailed,
    /// What has landed is merged, and the rest is abandoned or not built.
    Incomplete,
    Stopped,
    Interrupted,
}

/// The outcome of the latest merge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    pub path: String,
    pub commit: CommitId,
    pub tests_passed: usize,
    #[serde(default)]
    pub tests_failed: usize,
    #[serde(default)]
    pub tests_skipped: usize,
    /// Those that an existing repository had, and the result has not.
    #[serde(default)]
    pub tests_removed: Vec<String>,
    pub findings: Vec<String>,
    /// How many conflicts there are that leave the program working.
    #[serde(default)]
    pub remarks: usize,
    /// In an existing repository.
    #[serde(default)]
    pub branch: Option<String>,
    #[serde(flatten)]
    pub trial: CloneTrial,
    /// How many of the PRD's statements no test shows.
    #[serde(default)]
    pub not_shown: usize,
    #[serde(default)]
    pub assumptions: Vec<String>,
}

/// What the last gate has done with a fresh clone of a new project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CloneTrial {
    /// The commands that succeeded there, and the other things that were tried.
    pub checked: Vec<String>,
    /// What it could not try, and why.
    pub unchecked: Vec<String>,
    /// From the task directory.
    pub screenshots: Vec<String>,
}

impl Merge {
    pub fn tests(&self) -> TestCounts {
        TestCounts { passed: self.tests_passed, failed: self.tests_failed, skipped: self.tests_skipped }
    }
}

/// How many tests ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl std::fmt::Display for TestCounts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let passed = crate::util::text::count(self.passed, "test");
        write!(formatter, "{passed} passed, {} failed, {} skipped", self.failed, self.skipped)
    }
}

/// A package that a task takes from a registry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewPackage {
    /// With its version, if it names one.
    pub name: String,
    pub is_dev: bool,
    pub language: String,
    /// A path of the module that needs it. The manifest nearest to that gets it.
    pub near: String,
}

/// A request to change what was built, with what it was expected to touch and what it did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub request: String,
    pub forecast: BlastRadius,
    /// The modules that are told the request. Others in the forecast only follow upstream.
    pub asked: Vec<ModuleId>,
    /// The earlier tests that it names.
    pub may_break: Vec<String>,
    /// What it took to plan. They are in the forecast too.
    #[serde(default)]
    pub planner_tokens: u64,
    #[serde(default)]
    pub planner_cost_usd: Option<Usd>,
    pub actual: Option<BlastRadius>,
}

/// What a change touches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlastRadius {
    pub modules: BTreeSet<ModuleId>,
    /// Their dependants, which are tested again for no tokens.
    pub retested: BTreeSet<ModuleId>,
    pub files: BTreeSet<String>,
    pub symbols: BTreeSet<String>,
    pub tests: BTreeSet<String>,
    /// Billable, with the planner's. None when some are unknown.
    pub tokens: Option<u64>,
    #[serde(default)]
    pub cost_usd: Option<Usd>,
}

/// Why a turn ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cut {
    /// The reply reached the output cap.
    OutputCap,
    /// It did so with hardly anything but reasoning.
    Reasoning,
    /// A tool call's arguments are not JSON.
    BadCall,
    /// The stream broke after some calls had arrived.
    BrokenStream,
    /// The turn has had its steps or its time.
    TurnLimit,
    Repetition,
}

/// `input` is the uncached part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// The name that a unit variant has in the journal.
pub fn name(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}
