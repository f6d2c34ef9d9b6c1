//! How each event changes a module's state.

use super::{Escalation, Hold, ModuleState, Refusal, Stage};
use crate::config::Role;
use crate::journal::{Authors, Cause, Choice, Event, FindingKind, Job, Problem, Rung};
use crate::util::CommitId;

/// After this many, a handover is shorter than the session, should the provider have dropped it from its cache.
const MAX_STEPS_TO_RESUME: usize = 12;

impl ModuleState {
    pub(in crate::journal) fn apply(&mut self, event: &Event) {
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

    pub(in crate::journal) fn instruct(&mut self, text: &str) {
        self.guidance.texts.push(text.to_owned());
        self.guidance.untold += 1;
    }

    pub(in crate::journal) fn start_again(&mut self, stage: Stage) {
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
    pub(in crate::journal) fn prepare_for_a_run(&mut self) {
        (self.job, self.crashes) = (None, 0);
        let may_have_passed =
            |hold: &mut Hold| hold.choice.is_none() && !matches!(hold.problem.cause, Cause::Contract | Cause::Upstream);
        let was_held = self.hold.take_if(may_have_passed).is_some();
        // The auditor is shown evidence from this run.
        if self.stage == Stage::Audit || was_held && self.stage == Stage::Refused {
            self.stage = Stage::Check;
        }
    }

    pub(in crate::journal) fn rework_for_a_new_plan(&mut self) {
        if self.escalation.upgraded || self.writer.session_steps > MAX_STEPS_TO_RESUME {
            self.writer.forget_sessions();
        }
        (self.review.refusal, self.pinned, self.plan_changed) = (None, None, true);
        // They were for what the plan asked then, so they lapse as if they were for another commit.
        self.review.ticks.values_mut().for_each(|commit| *commit = Some(CommitId::default()));
        self.review.companions.clear();
        self.trespasses.dropped.clear();
        self.start_again(if self.children.is_empty() { Stage::Write } else { Stage::Check });
    }

    /// Evidence that was gathered on top of the old upstream no longer counts.
    pub(in crate::journal) fn upstream_changed(&mut self) {
        self.review.check_is_stale = true;
        if self.is_green() || self.stage == Stage::Refused && self.hold.is_none() {
            (self.stage, self.escalation.best) = (Stage::Check, None);
        }
    }
}
