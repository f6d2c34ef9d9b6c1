//! One module's part of the fold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Authors, Cause, Choice, Event, FindingKind, Job, Judge, Node, Problem, Rung, Score};
use crate::config::Role;
use crate::spec::{Module, Pattern};
use crate::util::{CommitId, ModuleId};

/// After this many, a handover is shorter than the session, should the provider have dropped it from its cache.
const MAX_STEPS_TO_RESUME: usize = 12;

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

    pub(super) fn apply(&mut self, event: &Event) {
        self.review.judge.follow(self.job, event);
        match event {
            Event::JobStarted { job } => (self.job, self.review.check_is_stale) = (Some(*job), false),
            Event::SessionOpened { role: Role::Executor, session, for_tests: true } => {
                self.writer.tests_session = Some(session.clone());
            }
            Event::SessionOpened { role: Role::Executor, session, .. } => {
                (self.writer.session, self.writer.session_steps, self.writer.turn_steps) =
                    (Some(session.clone()), 0, 0);
            }
            Event::Assigned { specialist, briefing, .. } => {
                (self.writer.specialist, self.writer.briefing) = (Some(specialist.clone()), briefing.clone());
                self.writer.forget_sessions();
            }
            Event::Assumed { text } if !self.assumptions.contains(text) => self.assumptions.push(text.clone()),
            Event::Scored { scores, .. } => self.review.scores.clone_from(scores),
            Event::Used { role: Role::Executor, estimated: false, .. }
            | Event::Unmetered { role: Role::Executor, .. } => {
                self.writer.session_steps += 1;
                self.writer.turn_steps += 1;
            }
            Event::Ticked { item } => _ = self.review.ticks.insert(item.clone(), self.commit.clone()),
            Event::Unticked { item } => _ = self.review.ticks.remove(item),
            Event::Claimed { path } => self.lineage.claimed.push(path.clone()),
            Event::Formatted { commit } => (self.commit, self.review.verdict) = (Some(commit.clone()), None),
            Event::Reconsidered => self.reconsider(),
            Event::FinalBlock => self.stage = Stage::Write,
            Event::Escalated { rung } => self.climb_to(*rung),
            Event::FellBack => self.fall_back(),
            Event::Aggregated => self.stage = Stage::Passed,
            Event::Decided { choice, text } => self.decide(*choice, text),
            Event::Landed => {
                (self.stage, self.landed, self.review.refusal) = (Stage::Done, self.commit.clone(), None);
                (self.review.companions, self.escalation.best, self.guidance.audited) =
                    (Vec::new(), None, self.guidance.texts.len());
            }

            Event::SentBack { reasons, kinds, companions } => {
                (self.review.companions, self.escalation.best, self.review.round_changed_files) =
                    (companions.clone(), None, None);
                self.refuse(reasons.clone(), kinds.clone(), self.review.proven, false);
            }
            _ => self.end_job(event),
        }
    }

    fn end_job(&mut self, event: &Event) {
        match event {
            Event::JobHalted => {}
            Event::Outdated { .. } => self.rework_for_a_new_plan(),
            Event::Reopened => {
                self.rework_for_a_new_plan();
                // Only a task book says which packages there are.
                self.writer.forget_sessions();
            }
            Event::Crashed { .. } => self.crashes += 1,
            Event::Blocked(problem) => self.block(problem),
            Event::Restored { commit } => {
                (self.seeds.commits, self.seeds.only_add, self.seeds.restored) =
                    (Vec::new(), false, Some(commit.clone()));
            }
            Event::Written { commit, dropped, foreign_reads, fault, authors } => {
                self.trespasses.dropped.extend(dropped.iter().cloned());
                self.trespasses.foreign_reads.extend(foreign_reads.iter().cloned());
                self.take_commit(commit);
                self.take_authors(*authors);
                fault.iter().for_each(|fault| self.block(fault));
            }
            Event::Checked { .. } if self.review.check_is_stale => self.review.checked.clone_from(&self.commit),
            Event::Checked { findings, kinds, proven } => self.take_checks(findings, kinds, *proven),
            Event::Audited { refusals } => {
                self.review.verdict = Some(refusals.clone());
                // The stage is Check again when upstream changed meanwhile. The verdict waits for that.
                if self.stage == Stage::Audit {
                    self.take_verdict();
                }
            }
            Event::Split { children } => {
                self.children = children.iter().map(|child| child.node.id.clone()).collect();
                (self.stage, self.landed, self.review.refusal) = (Stage::Check, None, None);
            }
            Event::SplitFailed { .. } => {
                self.stage = if self.escalation.best.is_some() { Stage::Refused } else { Stage::Write };
            }
            _ => return,
        }
        self.job = None;
    }

    fn take_commit(&mut self, commit: &CommitId) {
        let changed = self.commit.as_ref() != Some(commit);
        if self.job != Some(Job::Write) {
            // A person wrote this, and the session remembers other files.
            self.writer.forget_sessions();
        }
        if changed {
            (self.commit, self.review.verdict) = (Some(commit.to_owned()), None);
        }
        self.stage = if self.node.has_remainder && !self.first_block_done { Stage::Remainder } else { Stage::Check };
        self.review.round_changed_files = Some(changed);
        (self.writer.turn_steps, self.crashes, self.first_block_done) = (0, 0, true);
        (self.guidance.untold, self.plan_changed) = (0, false);
        self.review.undone.clear();
    }

    fn take_authors(&mut self, authors: Authors) {
        self.writer.authors = authors;
        match authors {
            Authors::One => (self.writer.has_had_one_author, self.writer.tests_session) = (true, None),
            // Better tests may pass less often, and that is no reason to undo them.
            Authors::TwoWithNewTests => self.escalation.best = None,
            Authors::Two => {}
            // None of their sessions knows the whole module.
            Authors::Many => self.writer.forget_sessions(),
        }
    }

    fn take_checks(&mut self, findings: &[String], kinds: &[FindingKind], proven: usize) {
        (self.review.proven, self.review.checked) = (proven, self.commit.clone());
        if findings.is_empty() {
            self.take_verdict();
        } else {
            self.refuse(findings.to_vec(), kinds.to_vec(), proven, false);
        }
    }

    fn take_verdict(&mut self) {
        match self.review.verdict.clone() {
            None => self.stage = Stage::Audit,
            Some(refusals) if refusals.is_empty() => self.stage = Stage::Passed,
            Some(refusals) => {
                let reasons = refusals.iter().map(|refusal| refusal.reason.clone()).collect();
                let kinds = refusals.iter().map(|refusal| refusal.kind.unwrap_or_default()).collect();
                self.refuse(reasons, kinds, self.review.proven.saturating_sub(refusals.len()), true);
                refusals
                    .iter()
                    .filter(|refusal| refusal.cause != Cause::Delivery)
                    .take(1)
                    .for_each(|fault| self.block(fault));
            }
        }
    }

    fn refuse(&mut self, reasons: Vec<String>, kinds: Vec<FindingKind>, standing: usize, by_auditor: bool) {
        if let Some(changed_files) = self.review.round_changed_files.take() {
            let moved = changed_files && self.review.refusal.as_ref().is_none_or(|last| last.reasons != reasons);
            self.escalation.idle_rounds = if moved { 0 } else { self.escalation.idle_rounds + 1 };
        }
        let verdict = if by_auditor { self.review.verdict.clone() } else { None };
        let refusal = Refusal { commit: self.commit.clone().unwrap_or_default(), verdict, reasons, kinds, standing };
        (self.stage, self.review.refusal) = (Stage::Refused, Some(refusal));
        // Green checks outrank any red ones.
        if by_auditor || !self.is_worse_than_best() {
            self.escalation.best = self.review.refusal.clone();
        }
    }

    fn fall_back(&mut self) {
        let Some(best) = self.escalation.best.clone() else { return };
        // Whatever stopped the module then has been dealt with.
        let plain = |refusal: &Problem| Problem { cause: Cause::Delivery, ..refusal.clone() };
        self.review.verdict = best.verdict.as_ref().map(|refusals| refusals.iter().map(plain).collect());
        (self.commit, self.seeds.commits, self.seeds.only_add) =
            (Some(best.commit.clone()), vec![best.commit.clone()], false);
        self.review.undone = self.review.refusal.replace(best).map(|worse| worse.reasons).unwrap_or_default();
    }

    fn climb_to(&mut self, rung: Rung) {
        let escalation = &mut self.escalation;
        match rung {
            Rung::Split => {
                (escalation.tried_split, self.stage) = (true, Stage::Split);
                return;
            }
            Rung::Repair => escalation.repairs += 1,
            Rung::Takeover => escalation.takeovers += 1,
            Rung::Upgrade => escalation.upgraded = true,
        }
        if rung != Rung::Repair {
            escalation.repairs = 0;
            self.writer.forget_sessions();
        }
        escalation.extra_rounds += 1;
        self.stage = Stage::Write;
    }

    fn block(&mut self, problem: &Problem) {
        self.hold = Some(Hold { problem: problem.clone(), choice: None });
    }

    fn decide(&mut self, choice: Choice, text: &str) {
        if matches!(choice, Choice::Abandon | Choice::Pause) {
            // A new run may have lifted the hold while the person was answering.
            if !self.is_done() {
                let problem = self
                    .hold
                    .take()
                    .map_or_else(|| Cause::Delivery.because("a person stopped it"), |hold| hold.problem);
                self.hold = Some(Hold { problem, choice: Some(choice) });
            }
            return;
        }
        if choice == Choice::ChangeApproach || self.escalation.upgraded {
            self.writer.forget_sessions();
        }
        self.pinned = None;
        self.instruct(text);
        self.start_again(Stage::Write);
    }

    pub(super) fn instruct(&mut self, text: &str) {
        self.guidance.texts.push(text.to_owned());
        self.guidance.untold += 1;
    }

    pub(super) fn start_again(&mut self, stage: Stage) {
        (self.stage, self.hold, self.review.verdict, self.escalation) = (stage, None, None, Escalation::default());
        (self.crashes, self.writer.turn_steps) = (0, 0);
    }

    /// Work that was refused is checked again as it is. Work that its author gave up on is taken up again.
    fn reconsider(&mut self) {
        let passed = self.review.verdict.take().filter(Vec::is_empty);
        let stage = if self.review.refusal.take().is_some() { Stage::Check } else { Stage::Write };
        self.start_again(stage);
        (self.review.verdict, self.review.scores) = (passed, Vec::new());
    }

    /// Checking again costs nothing, and the settings or the machine may have changed. The ladder stays where it is.
    pub(super) fn prepare_for_a_run(&mut self) {
        (self.job, self.crashes) = (None, 0);
        let may_have_passed =
            |hold: &mut Hold| hold.choice.is_none() && !matches!(hold.problem.cause, Cause::Contract | Cause::Upstream);
        let was_held = self.hold.take_if(may_have_passed).is_some();
        // The auditor is shown evidence from this run.
        if self.stage == Stage::Audit || was_held && self.stage == Stage::Refused {
            self.stage = Stage::Check;
        }
    }

    pub(super) fn rework_for_a_new_plan(&mut self) {
        if self.escalation.upgraded || self.writer.session_steps > MAX_STEPS_TO_RESUME {
            self.writer.forget_sessions();
        }
        (self.review.refusal, self.pinned, self.plan_changed) = (None, None, true);
        self.review.ticks.clear();
        self.review.companions.clear();
        self.trespasses.dropped.clear();
        self.start_again(if self.children.is_empty() { Stage::Write } else { Stage::Check });
    }

    /// Evidence that was gathered on top of the old upstream no longer counts.
    pub(super) fn upstream_changed(&mut self) {
        self.review.check_is_stale = true;
        if self.is_green() || self.stage == Stage::Refused && self.hold.is_none() {
            (self.stage, self.escalation.best) = (Stage::Check, None);
        }
    }
}
