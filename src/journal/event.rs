//! The journal's format. docs/formats.md describes it for users.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::FindingKind;
use crate::config::Role;
use crate::spec::{Commands, Module, Pattern, TestService};
use crate::util::{CommitId, ModuleId};

pub const FORMAT_VERSION: u32 = 4;

/// One line of dispatch.jsonl.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub v: u32,
    pub seq: u64,
    /// Milliseconds since 1970.
    pub ts: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<ModuleId>,
    #[serde(flatten)]
    pub event: Event,
}

/// Something that happened in a task. The journal is a list of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event")]
pub enum Event {
    /// The plan differs from the last one seen, or is the first. `source` is a commit of task.yaml and the PRD.
    #[serde(rename = "plan.adopted")]
    PlanAdopted {
        task: String,
        modules: Vec<Node>,
        #[serde(default)]
        source: Option<CommitId>,
    },
    /// The modules that it asks are reworked, and earlier tests are held as they are until it is done.
    #[serde(rename = "change.start")]
    ChangeBegun(Box<Change>),
    #[serde(rename = "change.done")]
    ChangeDone { actual: BlastRadius },
    /// Whatever was running before is over.
    #[serde(rename = "run.start")]
    RunStarted {
        run_id: String,
        sandbox: String,
        #[serde(default)]
        max_tokens: Option<u64>,
    },
    /// Something that the plan relies on is missing, and the run goes on without it.
    #[serde(rename = "run.risk")]
    Risk { text: String },
    /// How an existing repository is set up and checked. `by_agent`: the setup agent found some of it.
    #[serde(rename = "repository.commands")]
    CommandsChosen { commands: Box<Commands>, services: Vec<TestService>, by_agent: bool },
    /// The commands do not run, so the setup agent is at work.
    #[serde(rename = "repository.setup")]
    SetupAsked { reason: String },
    /// The repository's tests, before any change.
    #[serde(rename = "repository.baseline")]
    BaselineTaken(TestCounts),
    /// No further job or model request starts.
    #[serde(rename = "run.stop")]
    Stopped(Stop),
    #[serde(rename = "run.end")]
    RunEnded { status: Status },
    #[serde(rename = "run.approved")]
    Approved,
    #[serde(rename = "budget.warn")]
    BudgetWarning { spent: u64, max_tokens: u64 },
    #[serde(rename = "merge.done")]
    Merged(Merge),

    #[serde(rename = "agent.session")]
    SessionOpened { role: Role, session: String },
    /// One request: the provider's own count, or, if none came, an estimate from what was sent and streamed.
    #[serde(rename = "agent.usage")]
    Used {
        role: Role,
        model: String,
        #[serde(flatten)]
        usage: Usage,
        #[serde(default)]
        estimated: bool,
    },
    /// A turn of an agent that reports no usage.
    #[serde(rename = "agent.unmetered")]
    Unmetered { role: Role, model: String },
    /// A specialist of a team has the module. `briefing` is a fingerprint of its prompt, skills and model.
    #[serde(rename = "agent.assigned")]
    Assigned { team: String, specialist: String, briefing: String },
    /// `until` is in milliseconds since 1970.
    #[serde(rename = "agent.backoff")]
    BackedOff {
        delay_ms: u64,
        #[serde(default)]
        until: u64,
        reason: String,
    },
    /// A turn ended before the model was done. `max_tokens` is the output cap that it had.
    #[serde(rename = "agent.cut")]
    ReplyCut { cause: Cut, max_tokens: u64 },
    /// The service refused a session's history, so a new session takes over.
    #[serde(rename = "agent.refused")]
    HistoryRefused { reason: String },
    #[serde(rename = "agent.crash")]
    Crashed { reason: String },

    #[serde(rename = "job.start")]
    JobStarted { job: Job },
    /// The run is stopping. The job starts again when it resumes.
    #[serde(rename = "job.halted")]
    JobHalted,
    #[serde(rename = "executor.round")]
    Written { commit: CommitId, dropped: Vec<String>, foreign_reads: Vec<String>, fault: Option<Problem> },
    /// The executor has taken a file that no module owned.
    #[serde(rename = "executor.claim")]
    Claimed { path: String },
    #[serde(rename = "executor.package")]
    PackageAdded(NewPackage),
    /// Green when there are no findings. `kinds` has one for each. `proven` counts the items whose tests all pass.
    #[serde(rename = "checks.round")]
    Checked {
        findings: Vec<String>,
        #[serde(default)]
        kinds: Vec<FindingKind>,
        proven: usize,
    },
    #[serde(rename = "auditor.round")]
    Audited { refusals: Vec<Problem> },

    /// A team's sprint contract, for a module or a whole run. `of` is a fingerprint of what was judged.
    #[serde(rename = "contract.scored")]
    Scored { of: String, scores: Vec<Score> },

    /// The first block is written, and the same session goes on to the rest.
    #[serde(rename = "module.final_block")]
    FinalBlock,
    #[serde(rename = "module.escalated")]
    Escalated { rung: Rung },
    /// The last round made things worse, so the module returns to its best commit.
    #[serde(rename = "module.fallback")]
    FellBack,
    #[serde(rename = "module.restored")]
    Restored { commit: CommitId },
    /// The project's formatter has changed its files.
    #[serde(rename = "module.formatted")]
    Formatted { commit: CommitId },
    #[serde(rename = "module.split")]
    Split { children: Vec<Child> },
    #[serde(rename = "module.split_failed")]
    SplitFailed { reason: String },
    /// Every child of a split module is green.
    #[serde(rename = "module.aggregated")]
    Aggregated,
    /// It had landed, but fails beside other modules. Its checks now include the tests of those modules.
    #[serde(rename = "module.sent_back")]
    SentBack {
        reasons: Vec<String>,
        #[serde(default)]
        kinds: Vec<FindingKind>,
        companions: Vec<ModuleId>,
    },
    /// It was stuck on its contract or upstream, and its entry in the plan has been edited since.
    #[serde(rename = "module.reopened")]
    Reopened,
    /// Its code uses these names, which upstream's contracts have changed. For a step: its inputs were reworked.
    #[serde(rename = "module.outdated")]
    Outdated { names: Vec<String> },
    #[serde(rename = "module.blocked")]
    Blocked(Problem),
    #[serde(rename = "module.decided")]
    Decided { choice: Choice, text: String },
    #[serde(rename = "module.ticked")]
    Ticked { item: String },
    #[serde(rename = "module.done")]
    Landed,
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
pub struct Score {
    pub dimension: String,
    /// From 0 to 1. None when it could not be read.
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
            None => write!(formatter, "{dimension} has no readable score: {reason}"),
        }
    }
}

impl Score {
    pub fn is_met(&self) -> bool {
        self.score.is_some_and(|score| score >= self.threshold)
    }

    pub fn refuses(&self) -> bool {
        self.score.is_none() || self.must_pass && !self.is_met()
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
    /// Set when it is a gate that refused.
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
    /// Billable, without the planner's. None when some are unknown.
    pub tokens: Option<u64>,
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
