//! What a step must pass before the next one gets its work: the program's checks, then its reviewers.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::TeamRun;
use super::discovery::findings_in;
use super::workspace::{Round, conflict};
use crate::agent::{Profile, Tool};
use crate::auditor::{Question, sprint};
use crate::gates::finding;
use crate::gates::{Finding, team_commands};
use crate::git::Files;
use crate::harness::flow::{Duty, Judge, Step};
use crate::journal::{Cause, Event, FindingKind};
use crate::util::template::render;
use crate::util::text::{clip, json_answer, labelled_lines};

#[derive(Deserialize)]
struct StepVerdict {
    pass: bool,
    confidence: f64,
    #[serde(default)]
    reason: String,
}

impl TeamRun {
    pub(super) async fn check(&self, step: &Step) -> Result<Vec<Finding>> {
        let (Round { report, touched, faults, conflicts, .. }, work) = self.round_to_judge(step)?;
        let mut faults: Vec<Finding> = faults.iter().map(|fault| Finding::new(FindingKind::Other, fault)).collect();
        if !conflicts.is_empty() {
            faults.push(conflict(&conflicts));
        }
        if report.is_empty() && touched.is_empty() {
            faults.push(Finding::new(FindingKind::NothingDelivered, "there is neither a change nor a report"));
        }
        if self.order.discovery
            && findings_in(&report).next().is_none()
            && labelled_lines(&report, "NO FINDINGS").next().is_none()
        {
            faults.push(Finding::new(
                FindingKind::Other,
                "the report has no line `FINDING: …`, and no line `NO FINDINGS`",
            ));
        }
        let goals = self.flow.goals(step);
        if !faults.is_empty() || goals.is_empty() && !self.flow.member(step).is_isolated {
            return Ok(faults);
        }
        let (findings, tree) = self.trial_merge(step, &work).await?;
        if !findings.is_empty() {
            return Ok(findings);
        }
        let scores = team_commands::score_against_base(&self.project, &tree, &goals).await?;
        Ok(scores.iter().filter(|score| score.falls_short()).map(Finding::from).collect())
    }

    /// What stands in the way of an isolated step's merge, and the project as it would be after it.
    async fn trial_merge(&self, step: &Step, work: &Files) -> Result<(Vec<Finding>, Files)> {
        let present = self.present()?;
        if !self.flow.writes(step) || !self.flow.member(step).is_isolated {
            return Ok((Vec::new(), present));
        }
        let merged = self.merged(step, work, &present)?;
        if !merged.conflicts.is_empty() {
            return Ok((vec![conflict(&merged.conflicts)], present));
        }
        let mut failures = Vec::new();
        if merged.files != present && self.has_baseline().await? {
            failures = self.gates.suite(&merged.files, 1).await?.findings;
            // Whether those may change is for the scorer to say.
            failures.retain(|finding| !finding.is_about_an_earlier_test());
        }
        if !failures.is_empty() {
            failures = finding::only_new(failures, &self.gates.suite(&present, 1).await?.findings);
        }
        Ok((failures, merged.files))
    }

    pub(super) async fn review_and_merge(&self, step: &Step) -> Result<Event> {
        let (round, work) = self.round_to_judge(step)?;
        // There is nothing to review in a turn that has changed nothing, but a goal may still be unreached.
        let is_needed = |judge: &Judge| !round.has_nothing_new || *judge == Judge::OfTheGoal;
        for judge in self.flow.judges(step).into_iter().filter(is_needed) {
            match self.question(judge, step, &round, &work)?.ask(&self.project, &self.pool, read_verdict).await? {
                Err(none) => return Ok(none.holds_the_module("its reviewer")),
                Ok(StepVerdict { pass: true, .. }) => {}
                Ok(StepVerdict { confidence, reason, .. })
                    if matches!(judge, Judge::Sceptic(_)) && confidence < self.flow.manifest.confidence_floor =>
                {
                    self.risk(format!(
                        "a sceptic doubts {}, with confidence {confidence}: {}",
                        step.id,
                        clip(&reason, 500)
                    ))?;
                }
                Ok(StepVerdict { reason, .. }) => {
                    let reason = format!("a reviewer refused: {}", clip(&reason, 3000));
                    return Ok(Event::Audited { refusals: vec![Cause::Delivery.because(reason)] });
                }
            }
        }
        if !self.flow.writes(step) || self.origin(step)? == work {
            return Ok(finding::refused(&[]));
        }
        // Others may have merged since its checks. If none has, the tests are not run again.
        let _alone = self.merging.lock().await;
        let (findings, _) = self.trial_merge(step, &work).await?;
        if !findings.is_empty() {
            return Ok(finding::refused(&findings));
        }
        Ok(match self.deliver_step(step, &work)?[..] {
            [] => finding::refused(&[]),
            ref paths => finding::refused(&[conflict(paths)]),
        })
    }

    fn question<'a>(&self, judge: Judge, step: &'a Step, round: &Round, work: &Files) -> Result<Question<'a>> {
        let (project, author) = (&self.project, self.specialist(step.member));
        let specialist = judge.specialist(self.team());
        let stance = match (judge, specialist) {
            (Judge::OfTheGoal, _) => "Pass this step only if its part of the task is wholly reached.".into(),
            (Judge::Sceptic(doubt), _) => format!("You are a sceptic. Try to show that {doubt}."),
            (_, Some(own)) => format!("You review as the team's {}. Its briefing:", own.role),
            (_, None) => "You are an independent reviewer.".into(),
        };
        let field = match step.duty {
            Duty::Act => "the whole task",
            Duty::Gather => "to make the work of the others fit together",
            _ if author.description.is_empty() => &author.role,
            _ => &author.description,
        };
        let prompt = render(
            include_str!("review.md"),
            json!({
                "task": self.order.task,
                "guidance": project.state(&step.id).guidance.texts,
                "author": author.role,
                "assignment": step.assignment,
                "field": field,
                "is_discovery": self.order.discovery,
                "report": round.report,
                "changes": sprint::changes(project, &project.base.files, work, &round.touched)?,
                "stance": stance,
                "briefing": specialist.map(|own| &own.briefing),
                "kind": judge.kind(),
                "id": step.id,
            }),
        )?;
        let route = judge.route(self.team(), &project.settings);
        let profile = Profile { route, system_prompt: include_str!("review_system.md"), tools: Tool::READING };
        let again = "Answer with only the JSON verdict.";
        Ok(Question { module: Some(&step.id), profile, opening: None, prompt, files: work.clone(), again })
    }
}

fn read_verdict(answer: &str) -> Result<StepVerdict, String> {
    let verdict: StepVerdict = json_answer(answer, "pass")?;
    if (0.0..=1.0).contains(&verdict.confidence) { Ok(verdict) } else { Err("`confidence` runs from 0 to 1.".into()) }
}
