//! Holds the whole of a team's work to its sprint contract, and finds who must mend what falls short.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;

use super::TeamRun;
use super::workspace::Round;
use crate::auditor::sprint::{self, Subject};
use crate::gates::{Baseline, Finding, finding, team_commands, unprotected};
use crate::git::Files;
use crate::journal::{Event, FindingKind, Score, State, Status, Stop, StopCause};
use crate::project::Dimension;
use crate::util::ModuleId;
use crate::util::text::{bullets, clip, count, one_line};

const TESTS: &str = Baseline::ALL_TESTS;
const LINT: &str = "project-lint";

/// What the project's own checks make of the team's work.
#[derive(Default)]
struct OwnChecks {
    scores: Vec<Score>,
    /// The earlier tests that are changed or gone.
    harmed: Vec<String>,
    /// For the reviewer, where there is no baseline to hold failures against.
    open_question: Option<Dimension>,
}

impl TeamRun {
    pub(super) fn rounds(&self) -> Result<IndexMap<ModuleId, Round>> {
        let rounds = self
            .project
            .journal
            .view(State::leaves)
            .into_iter()
            .map(|id| Ok(self.round(&id)?.map(|round| (id, round))));
        rounds.filter_map(Result::transpose).collect()
    }

    pub(super) async fn hold_to_the_contract(&self) -> Result<Vec<(ModuleId, Event)>> {
        let (journal, rounds, files) = (&self.project.journal, self.rounds()?, self.present()?);
        // What a writer says of its work is no evidence. A report is, where it is the work.
        let work = |round: &Round| match Vec::from_iter(round.touched.iter().cloned()).join(", ") {
            nothing if nothing.is_empty() => format!("Changed nothing, and reported:\n{}", round.report),
            paths => format!("Changed {paths}"),
        };
        let guidance: BTreeSet<String> = rounds.keys().flat_map(|id| self.project.state(id).guidance.texts).collect();
        let subject = Subject {
            module: None,
            task: self.order.task.clone(),
            guidance: guidance.into_iter().collect(),
            steps: rounds.iter().map(|(id, round)| (id.clone(), work(round))).collect(),
            before: &self.project.base.files,
            files: &files,
            changed: rounds.values().flat_map(|round| round.touched.clone()).collect(),
        };
        // The same work is not put to a reviewer twice, who might pass it by chance. Commands are tried afresh.
        let of = subject.fingerprint(&self.flow.manifest.contract);
        let is_settled = |score: &Score| !(score.is_unreadable() || score.by_command && score.refuses());
        let scores = match journal.view(|state| state.scored.clone()) {
            Some((judged, scores)) if judged == of && scores.iter().all(is_settled) => scores,
            _ => self.score(&subject).await?,
        };
        journal.record(None, Event::Scored { of, scores: scores.clone() })?;
        let mut reasons: IndexMap<ModuleId, Vec<Finding>> = IndexMap::new();
        // No specialist can mend a score that cannot be read.
        for score in scores.iter().filter(|score| score.refuses() && score.score.is_some()) {
            if let Some((id, mut finding)) =
                self.culprit(score, &rounds).zip(team_commands::to_mend(&self.project, score)?)
            {
                if score.dimension == TESTS {
                    finding.kind = FindingKind::TestFailed;
                }
                reasons.entry(id.clone()).or_default().push(finding);
            }
        }
        Ok(reasons.into_iter().map(|(id, reasons)| (id, finding::sent_back(&reasons, Vec::new()))).collect())
    }

    /// How a run ends once all its steps are done, and none is sent back.
    pub(super) async fn conclude(&self) -> Result<Status> {
        let project = &self.project;
        let mut unmet = project.journal.view(|state| state.scored.clone().unwrap_or_default().1);
        unmet.retain(Score::refuses);
        if unmet.iter().any(|score| !score.failed_before) {
            return Ok(Status::IntegrationFailed);
        }
        let (reason, next_step) = if unmet.is_empty() {
            let can_protect = self.has_baseline().await?;
            let open = if can_protect { self.gates.check_protection(&self.present()?).await? } else { Vec::new() };
            let mut reasons = finding::describe(&open);
            let Some(cure) = reasons.pop() else { return Ok(Status::Complete) };
            let cause =
                format!("the work is in the project, but some checks have not protected it:\n{}", bullets(&reasons));
            (cause, format!("{cure}. The task directory is {}.", project.spec.dir.root().display()))
        } else {
            let is_unmet = |own: &&Dimension| unmet.iter().any(|score| score.dimension == own.name);
            let scripts = self.flow.manifest.contract.iter().filter(is_unmet).filter_map(|own| own.command.as_deref());
            let reasons = bullets(&Vec::from_iter(unmet.iter().map(Score::to_string)));
            let waiver = unprotected::offer_waiver(project, scripts, "that check")?;
            let cause =
                format!("the work is in the project, but a check still fails as it did before the task:\n{reasons}");
            (cause, format!("Mend that, or the command in the team's manifest, and run the command again. {waiver}"))
        };
        let stop = Stop { cause: StopCause::Environment, reason, next_step };
        project.journal.record(None, Event::Stopped(stop)).map(|()| Status::Stopped)
    }

    /// The gates of a change: the project's build, tests and linters, and those that read the changed code.
    async fn own_checks(&self, files: &Files) -> Result<OwnChecks> {
        if !self.has_checks() {
            return Ok(OwnChecks::default());
        }
        let has_baseline = self.has_baseline().await?;
        let suite = match has_baseline {
            true => self.gates.suite(files, 1).await?,
            false => self.gates.suite_against(&Baseline::default(), files, 1).await?,
        };
        let (harm, mut failures): (Vec<_>, Vec<_>) =
            suite.findings.into_iter().partition(Finding::is_about_an_earlier_test);
        let harmed = harm.iter().map(|harm| format!("{}::{}", harm.file, harm.test)).collect();
        let [tests, lint] = [TESTS, LINT].map(|name| Dimension::gate(name, None, None));
        let in_words = |findings: &[Finding]| finding::describe(findings).join("\n");
        if !has_baseline && !failures.is_empty() {
            let rule = "the tests did not run before this task, and now fail as follows. 0 if the task calls for them to pass, or the work adds to the failures, and otherwise 1";
            let criterion = Some(format!("{rule}:\n{}", clip(&in_words(&failures), 4000)));
            return Ok(OwnChecks { harmed, open_question: Some(Dimension { criterion, ..tests }), scores: Vec::new() });
        }
        let mut lints: Vec<Finding> = failures.extract_if(.., |finding| finding.kind == FindingKind::Lint).collect();
        lints.extend(self.gates.check_changed_code(files).await?);
        let mut scores = vec![match suite.counts.passed {
            _ if !failures.is_empty() => tests.measured(Some(0.0), &in_words(&failures)),
            0 => tests.not_applicable("the project has no test"),
            passed => tests.measured(Some(1.0), &format!("{} passed", count(passed, "test"))),
        }];
        scores.extend(match &self.project.commands().lint[..] {
            _ if !lints.is_empty() => Some(lint.measured(Some(0.0), &in_words(&lints))),
            [] => None,
            scripts => Some(team_commands::score_of_own(&lint, scripts, &suite.excused.commands)),
        });
        Ok(OwnChecks { scores, harmed, open_question: None })
    }

    /// The cheapest first. No reviewer is paid for work that the tests or a command have refused.
    async fn score(&self, subject: &Subject<'_>) -> Result<Vec<Score>> {
        let (project, has_baseline) = (&self.project, self.has_baseline().await?);
        let OwnChecks { mut scores, harmed, open_question } = self.own_checks(subject.files).await?;
        if scores.iter().any(Score::refuses) {
            return Ok(scores);
        }
        let mut dimensions: Vec<Dimension> = self.flow.manifest.contract.iter().cloned().chain(open_question).collect();
        // A later step may have undone what an earlier one reached.
        let steps = subject.steps.iter().filter_map(|(id, _)| self.step(id).ok());
        for goal in steps.flat_map(|step| self.flow.goals(&step)).collect::<Vec<_>>() {
            if !dimensions.contains(&goal) {
                dimensions.push(goal);
            }
        }
        scores.extend(team_commands::score_against_base(project, subject.files, &dimensions).await?);
        if scores.iter().any(Score::refuses) {
            return Ok(scores);
        }
        let commands: Vec<&String> = dimensions.iter().filter_map(|own| own.command.as_ref()).collect();
        let languages = &project.spec.languages;
        let steers = |path: &&String| {
            let is_named = *path == "Makefile" || commands.iter().any(|command| command.contains(*path));
            project.spec.packages.is_reserved(path)
                || project.base.files.contains_key(*path) && (is_named || !has_baseline && languages.is_for_tests(path))
        };
        let doubts: Vec<String> = harmed.into_iter().chain(subject.changed.iter().filter(steers).cloned()).collect();
        let mut rule = "1 if all that the task asks for is done, and otherwise 0".to_owned();
        for old in scores.iter().filter(|score| score.failed_before) {
            rule += &format!(
                ". This check fails as it did before the task, which counts only if the task is to mend it: {}",
                one_line(&clip(&old.reason, 600))
            );
        }
        dimensions.push(Dimension::gate("task-done", Some(rule), None));
        if !doubts.is_empty() {
            let rule = "these earlier tests, or files that checks depend on, were changed or removed. 0 if that weakens a check and the task does not call for it, and otherwise 1";
            dimensions.push(Dimension::gate(
                "checks-intact",
                Some(format!("{rule}: {}", clip(&doubts.join(", "), 4000))),
                None,
            ));
        }
        scores.extend(sprint::by_reviewer(project, &self.pool, subject, &dimensions).await?);
        Ok(scores)
    }

    /// The step that the reviewer names, or the last to change a file that the reason names, or the last to write.
    fn culprit<'r>(&self, score: &Score, rounds: &'r IndexMap<ModuleId, Round>) -> Option<&'r ModuleId> {
        let last = |is_it: &dyn Fn(&ModuleId, &Round) -> bool| {
            rounds.iter().rev().find(|(id, round)| is_it(id, round)).map(|(id, _)| id)
        };
        let writes = |id: &ModuleId| self.step(id).is_ok_and(|step| self.flow.writes(&step));
        last(&|id, _| score.step.as_deref().map(str::trim) == Some(id.as_str()))
            .or_else(|| last(&|_, round| round.touched.iter().any(|path| score.reason.contains(path))))
            .or_else(|| last(&|_, round| !round.touched.is_empty()))
            .or_else(|| last(&|id, _| writes(id)))
            .or_else(|| last(&|_, _| true))
    }
}
