//! What the journal says of one module.

mod transitions;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Authors, Choice, FindingKind, Job, Judge, Node, Problem, Score};
use crate::spec::{Module, Pattern};
use crate::util::{CommitId, ModuleId};

/// What the module needs next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// An executor's turn.
    #[default]
    Write,
    /// Its first block is written.
    Remainder,
    /// The checks, once its upstream is green. For a split module: its children.
    Check,
    Audit,
    /// Its upstream to land.
    Passed,
    /// The next rung of the ladder.
    Refused,
    Split,
    Done,
}

/// Why nothing is being done about a module.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub problem: Problem,
    /// Abandon or pause, once a person has chosen.
    pub choice: Option<Choice>,
}

/// A round that the checks or the auditor refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub commit: CommitId,
    /// The auditor's refusals, if it was the auditor that refused.
    pub verdict: Option<Vec<Problem>>,
    pub reasons: Vec<String>,
    /// One for each reason, where it is known.
    pub kinds: Vec<FindingKind>,
    /// How many acceptance items still stand.
    pub standing: usize,
}

/// How far up the ladder the module is. A person's answer or a new plan starts it again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Escalation {
    /// Rounds after the first draft.
    pub extra_rounds: usize,
    /// By the present executor.
    pub repairs: usize,
    pub takeovers: usize,
    pub tried_split: bool,
    pub upgraded: bool,
    /// Rounds in a row that changed no file, or changed nothing in the evidence.
    pub idle_rounds: usize,
    pub best: Option<Refusal>,
}

/// Where a module comes from, if it is a part of one that was split.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// Set for the parts, which are not in task.yaml.
    pub definition: Option<Arc<Module>>,
    /// The module of task.yaml that this is, or is a part of.
    pub family: ModuleId,
    pub depth: usize,
    /// The last commits of the modules that it is a part of.
    pub origins: Vec<CommitId>,
    /// What its own parts owned, when an edit of the plan undid its split.
    pub paths_of_former_parts: Vec<Pattern>,
    /// The files that its executors have claimed.
    pub claimed: Vec<String>,
}

/// Earlier work that goes into the worktree before anything else happens.
#[derive(Clone, Debug, Default)]
pub struct Seeds {
    pub commits: Vec<CommitId>,
    /// They go on top of what is in the worktree, not in its place.
    pub only_add: bool,
    /// The commit that holds their files, once that is done.
    restored: Option<CommitId>,
}

/// The sessions in which the module is written, and who writes it.
#[derive(Clone, Debug, Default)]
pub struct Writer {
    pub session: Option<String>,
    pub tests_session: Option<String>,
    /// Of the latest round.
    pub authors: Authors,
    /// Some test may come from an author who saw the code.
    pub has_had_one_author: bool,
    pub session_steps: usize,
    /// Model steps of a turn that has not ended.
    pub turn_steps: usize,
    pub specialist: Option<String>,
    /// A fingerprint of that specialist's prompt, skills and model.
    pub briefing: String,
    /// The `source` of the plan at its last turn.
    pub told: Option<CommitId>,
}

impl Writer {
    pub fn forget_sessions(&mut self) {
        (self.session, self.tests_session) = (None, None);
    }
}

/// What a person or a change has asked of the module.
#[derive(Clone, Debug, Default)]
pub struct Guidance {
    pub texts: Vec<String>,
    /// How many of them the executor has yet to be told.
    untold: usize,
    /// How many the auditor had seen when the module last landed.
    audited: usize,
}

impl Guidance {
    pub fn untold(&self) -> &[String] {
        &self.texts[self.texts.len() - self.untold..]
    }

    pub fn is_audited(&self) -> bool {
        self.audited == self.texts.len()
    }
}

/// How the module's latest work has been judged.
#[derive(Clone, Debug, Default)]
pub struct Review {
    pub refusal: Option<Refusal>,
    /// What went wrong in the round that was undone.
    pub undone: Vec<String>,
    /// The auditor's refusals for the latest commit, or none. A commit is judged once.
    pub verdict: Option<Vec<Problem>>,
    /// Who had the last word in the latest audit.
    pub judge: Judge,
    /// The commit of the latest checks, which may have been undone since.
    pub checked: Option<CommitId>,
    pub scores: Vec<Score>,
    /// The modules beside which it has failed.
    pub companions: Vec<ModuleId>,
    /// The manual items that a person has found met, each with the commit that they looked at.
    pub(super) ticks: BTreeMap<String, Option<CommitId>>,
    /// How many items have passing tests.
    proven: usize,
    /// Upstream changed under the checks that are running.
    check_is_stale: bool,
    /// Whether the last turn changed a file, until the round is judged.
    round_changed_files: Option<bool>,
}

/// Paths of others that its executors have touched.
#[derive(Clone, Debug, Default)]
pub struct Trespasses {
    pub dropped: BTreeSet<String>,
    pub foreign_reads: BTreeSet<String>,
}

/// All that the journal says of one module.
#[derive(Clone, Debug, Default)]
pub struct ModuleState {
    pub node: Node,
    pub lineage: Lineage,
    /// The parts that it was split into.
    pub children: Vec<ModuleId>,

    pub stage: Stage,
    pub job: Option<Job>,
    pub hold: Option<Hold>,
    pub escalation: Escalation,
    pub crashes: usize,
    pub first_block_done: bool,
    /// Its executor has yet to see the present plan.
    pub plan_changed: bool,

    pub commit: Option<CommitId>,
    /// The commit that last passed everything, and the `source` of the plan at that time.
    pub landed: Option<CommitId>,
    pub landed_from: Option<CommitId>,
    /// The commit whose tests must stay as they are during a change.
    pub pinned: Option<CommitId>,
    pub seeds: Seeds,

    pub writer: Writer,
    pub guidance: Guidance,
    /// What its authors have settled where the PRD is silent.
    pub assumptions: Vec<String>,
    pub review: Review,
    pub trespasses: Trespasses,
}

impl ModuleState {
    pub(super) fn new(node: Node) -> Self {
        Self { lineage: Lineage { family: node.id.clone(), ..Lineage::default() }, node, ..Self::default() }
    }

    /// Its checks pass on top of its present upstream.
    pub fn is_green(&self) -> bool {
        matches!(self.stage, Stage::Audit | Stage::Passed | Stage::Done)
    }

    /// Its latest files, whoever wrote them.
    pub fn work(&self) -> Option<&CommitId> {
        self.commit.as_ref().or(self.seeds.restored.as_ref())
    }

    pub fn is_done(&self) -> bool {
        self.stage == Stage::Done
    }

    /// It has landed, and nothing has been written or asked of it since.
    pub fn is_as_landed(&self) -> bool {
        let has_work_ahead = self.stage == Stage::Write || !self.seeds.commits.is_empty();
        self.landed.is_some() && self.commit == self.landed && !has_work_ahead
    }

    pub fn is_abandoned(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.choice == Some(Choice::Abandon))
    }

    /// It is stuck or paused.
    pub fn waits_for_a_person(&self) -> bool {
        self.hold.is_some() && !self.is_abandoned()
    }

    pub fn is_worse_than_best(&self) -> bool {
        matches!((&self.review.refusal, &self.escalation.best), (Some(now), Some(best)) if now.standing < best.standing)
    }
}
