//! The journal's format. docs/formats.md describes it for users.

use serde::{Deserialize, Serialize};

use super::payloads::*;
use super::{FindingKind, UseFinding};
use crate::config::{Price, Role};
use crate::spec::{Commands, TestService};
use crate::util::money::Usd;
use crate::util::{CommitId, ModuleId};

pub const FORMAT_VERSION: u32 = 5;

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
        #[serde(default)]
        max_cost_usd: Option<Usd>,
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
    /// `max_cost_usd` is set when it is the money that runs low.
    #[serde(rename = "budget.warn")]
    BudgetWarning {
        spent: u64,
        max_tokens: u64,
        #[serde(default)]
        max_cost_usd: Option<Usd>,
    },
    #[serde(rename = "merge.done")]
    Merged(Merge),
    #[serde(rename = "branch.caught_up")]
    CaughtUp(CatchUp),
    #[serde(rename = "pr.sent")]
    PullRequestSent(PullRequest),
    /// A change has been planned from the review comments with these ids.
    #[serde(rename = "pr.review_taken")]
    ReviewTaken { comments: Vec<String> },

    /// Work has landed that the last auditor has not tried.
    #[serde(rename = "last_audit.due")]
    LastAuditDue,
    #[serde(rename = "last_audit.start")]
    LastAuditStarted,
    /// All that the last auditor has found so far. `has_tried_all`: it did more than weigh earlier findings.
    #[serde(rename = "last_audit.done")]
    LastAudited { findings: Vec<UseFinding>, remarks: Vec<String>, has_tried_all: bool },

    #[serde(rename = "agent.session")]
    SessionOpened {
        role: Role,
        session: String,
        /// It writes only the module's tests.
        #[serde(default)]
        for_tests: bool,
    },
    /// One request: the provider's own count, or, if none came, an estimate from what was sent and streamed.
    #[serde(rename = "agent.usage")]
    Used {
        role: Role,
        model: String,
        #[serde(flatten)]
        usage: Usage,
        #[serde(default)]
        estimated: bool,
        /// At the price of that moment, if it was known.
        #[serde(default)]
        cost_usd: Option<Usd>,
    },
    /// The price of a model's earlier requests, which was unknown when they were made.
    #[serde(rename = "agent.priced")]
    Priced { model: String, price: Price },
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
    /// A request is out, and nothing has come for so long. It is still waited for.
    #[serde(rename = "agent.silent")]
    Silent { silent_ms: u64 },
    /// A turn ended before the model was done. `max_tokens` is the output cap that it had.
    #[serde(rename = "agent.cut")]
    ReplyCut { cause: Cut, max_tokens: u64 },
    /// The service refused a session's history, so a new session takes over.
    #[serde(rename = "agent.refused")]
    HistoryRefused { reason: String },
    /// One of the user's MCP servers has failed, or a tool of it is left out. The run goes on.
    #[serde(rename = "mcp.fault")]
    McpServerFault { server: String, reason: String },
    #[serde(rename = "agent.crash")]
    Crashed { reason: String },

    #[serde(rename = "job.start")]
    JobStarted { job: Job },
    /// The run is stopping. The job starts again when it resumes.
    #[serde(rename = "job.halted")]
    JobHalted,
    #[serde(rename = "executor.round")]
    Written {
        commit: CommitId,
        dropped: Vec<String>,
        foreign_reads: Vec<String>,
        fault: Option<Problem>,
        #[serde(default)]
        authors: Authors,
    },
    /// Its code and its tests disagreed on something that the PRD leaves open.
    #[serde(rename = "executor.assumption")]
    Assumed { text: String },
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
    /// It fell short of a team's checks, which have been edited since. What was held against it no longer counts.
    #[serde(rename = "module.reconsidered")]
    Reconsidered,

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
    /// It holds for as long as the module has its present commit.
    #[serde(rename = "module.ticked")]
    Ticked { item: String },
    #[serde(rename = "module.unticked")]
    Unticked { item: String },
    #[serde(rename = "module.done")]
    Landed,
}
