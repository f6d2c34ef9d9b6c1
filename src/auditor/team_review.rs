//! A team's own reviewers judge a module. They can only refuse, and only for something that is written down.

use anyhow::Result;
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::json;

use super::Question;
use super::sprint::{Subject, changes};
use crate::agent::{AgentPool, Profile, Tool};
use crate::journal::Score;
use crate::project::{Dimension, Project, Specialist};
use crate::spec::Module;
use crate::util::template::render;
use crate::util::text::{clip, json_answer, one_line};

/// Fewer letters would be found in any text.
const MIN_QUOTED_LETTERS: usize = 8;
const MAX_REASON_BYTES: usize = 1500;
const NOT_QUOTED: &str = "`standard` is not in the task or the team's standards. Copy one passage word for word, or \
                          pass the work if none applies.";

#[derive(Deserialize)]
struct Verdict {
    pass: bool,
    standard: Option<String>,
    reason: Option<String>,
}

/// One for each reviewer, which must be met in full.
pub(super) async fn scores(
    project: &Project,
    pool: &AgentPool,
    module: &Module,
    subject: &Subject<'_>,
) -> Result<Vec<Score>> {
    let Some(team) = project.team.as_ref().filter(|_| !subject.changed.is_empty()) else { return Ok(Vec::new()) };
    let author = project.specialist_for(module);
    let criteria = Vec::from_iter(team.contract.iter().filter_map(|dimension| dimension.criterion.as_ref()));
    let review = async |reviewer: &Specialist| {
        let changes = changes(project, subject.before, subject.files, &subject.changed)?;
        let values = json!({"subject": subject, "changes": changes, "criteria": criteria, "role": reviewer.role, "briefing": reviewer.briefing});
        let standards =
            [&subject.task, &reviewer.briefing].into_iter().chain(&subject.guidance).chain(criteria.clone());
        let standards = Vec::from_iter(standards.map(|text| letters(text)));
        let question = Question {
            module: subject.module,
            profile: Profile {
                route: reviewer.route.clone(),
                system_prompt: include_str!("team_review_system.md"),
                tools: Tool::READING,
            },
            opening: None,
            prompt: render(include_str!("team_review_prompt.md"), values)?,
            files: subject.files.clone(),
            again: "Answer with only the JSON verdict.",
        };
        let mut has_been_told = false;
        let verdict = question.ask(project, pool, |answer| read(answer, &standards, &mut has_been_told)).await?;
        let dimension = Dimension::gate(&format!("review by {}", reviewer.role), None, None);
        anyhow::Ok(match verdict {
            Ok((score, reason)) => dimension.scored(Some(score), &reason),
            Err(none) => dimension.scored(None, &format!("the reviewer {none}")),
        })
    };
    try_join_all(team.reviewers_of(author).map(review)).await
}

/// The score and its reason. A refusal that twice quotes no standard is only a remark.
fn read(answer: &str, standards: &[String], has_been_told: &mut bool) -> Result<(f64, String), String> {
    let Verdict { pass, standard, reason } = json_answer(answer, "pass")?;
    if pass {
        return Ok((1.0, "no fault was found".into()));
    }
    let reason = reason.filter(|reason| !reason.trim().is_empty()).ok_or("A refusal needs a `reason`.")?;
    let (reason, standard) = (clip(&reason, MAX_REASON_BYTES), standard.unwrap_or_default());
    let quoted = letters(&standard);
    if quoted.len() >= MIN_QUOTED_LETTERS && standards.iter().any(|text| text.contains(&quoted)) {
        Ok((0.0, format!("{reason} The standard: \"{}\"", clip(&one_line(&standard), MAX_REASON_BYTES))))
    } else if std::mem::replace(has_been_told, true) {
        Ok((1.0, format!("a remark that rests on no written standard: {reason}")))
    } else {
        Err(NOT_QUOTED.into())
    }
}

/// A quotation may lose its line breaks, case and Markdown.
fn letters(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
