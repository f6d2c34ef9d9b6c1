//! Holds the whole of a team's work to its sprint contract, and finds who must mend what falls short.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;

use super::TeamRun;
use super::workspace::Round;
use crate::auditor::sprint::{self, Subject};
use crate::gates::{Baseline, Finding, finding, team_commands};
use crate::journal::{Event, FindingKind, Score, State};
use crate::project::Dimension;
use crate::util::ModuleId;
use crate::util::error::{Exit, explain};
use crate::util::text::{clip, count};

const TESTS: &str = "project-tests";

impl TeamRun {
    /// A team may well be asked to work on a project whose tests do not run, so that is a risk and no error.
    pub(super) async fn can_test(&self) -> Result<bool> {
        if self.project.spec.packages.iter().next().is_none() {
            return Ok(false);
        }
        let find_out = async || match self.gates.announce_baseline().await {
            Ok(()) => Ok(true),
            Err(error) if explain(&error).exit == Exit::NeedsPerson => self.risk(format!("{error}")).map(|()| false),
            Err(error) => Err(error),
        };
        self.can_test.get_or_try_init(find_out).await.copied()
    }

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
        let is_settled = |score: &Score| score.score.is_some() && !(score.by_command && score.refuses());
        let scores = match journal.view(|state| state.scored.clone()) {
            Some((judged, scores)) if judged == of && scores.iter().all(is_settled) => scores,
            _ => self.score(&subject).await?,
        };
        journal.record(None, Event::Scored { of, scores: scores.clone() })?;
        let mut reasons: IndexMap<ModuleId, Vec<Finding>> = IndexMap::new();
        // No specialist can mend a score that cannot be read.
        for score in scores.iter().filter(|score| score.refuses() && score.score.is_some()) {
            if let Some(id) = self.culprit(score, &rounds) {
                let kind = if score.dimension == TESTS { FindingKind::TestFailed } else { FindingKind::LowScore };
                reasons.entry(id.clone()).or_default().push(Finding::new(kind, score.to_string()));
            }
        }
        Ok(reasons.into_iter().map(|(id, reasons)| (id, finding::sent_back(&reasons, Vec::new()))).collect())
    }

    /// The cheapest first. No reviewer is paid for work that the tests or a command have refused.
    async fn score(&self, subject: &Subject<'_>) -> Result<Vec<Score>> {
        let (project, has_baseline) = (&self.project, self.can_test().await?);
        let suite = match has_baseline {
            true => self.gates.suite(subject.files, 1).await?,
            false if project.spec.packages.iter().next().is_none() => Default::default(),
            false => self.gates.suite_against(&Baseline::default(), subject.files, 1).await?,
        };
        let (harm, failures): (Vec<_>, Vec<_>) =
            suite.findings.into_iter().partition(Finding::is_about_an_earlier_test);
        let (mut scores, mut dimensions) = (Vec::new(), self.flow.manifest.contract.clone());
        let tested = |score, reason: &str| Score {
            by_command: true,
            ..Dimension::gate(TESTS, None, None).scored(Some(score), reason)
        };
        match (finding::describe(&failures).join("\n"), has_baseline) {
            (none, _) if none.is_empty() => {
                if suite.counts.passed > 0 {
                    scores.push(tested(1.0, &format!("{} passed", count(suite.counts.passed, "test"))));
                }
            }
            (failures, true) => return Ok(vec![tested(0.0, &failures)]),
            (failures, false) => {
                let rule = "the tests did not run before this task, and now fail as follows. 0 if the task calls for them to pass, or the work adds to the failures, and otherwise 1";
                dimensions.push(Dimension::gate(TESTS, Some(format!("{rule}:\n{}", clip(&failures, 4000))), None));
            }
        }
        // A later step may have undone what an earlier one reached.
        for step in subject.steps.iter().filter_map(|(id, _)| self.step(id).ok()) {
            let goals = self.goals(&step).into_iter();
            dimensions.extend(
                goals.filter(|goal| dimensions.iter().all(|known| known.command != goal.command)).collect::<Vec<_>>(),
            );
        }
        scores.extend(team_commands::score(project, subject.files, &dimensions).await?);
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
        let harmed = harm.iter().map(|harm| format!("{}::{}", harm.file, harm.test));
        let doubts: Vec<String> = harmed.chain(subject.changed.iter().filter(steers).cloned()).collect();
        dimensions.push(Dimension::gate(
            "task-done",
            Some("1 if all that the task asks for is done, and otherwise 0".into()),
            None,
        ));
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
