//! Scores work against a team's sprint contract: by commands where it has them, and else by a fresh reviewer.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Question;
use crate::agent::{AgentPool, Profile, Tool};
use crate::config::Role;
use crate::gates::{Gates, finding, team_commands};
use crate::git::{Files, changed_paths, on_top};
use crate::journal::{Cause, Event, Score, State};
use crate::project::{Dimension, Project};
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::template;
use crate::util::text::{clip, fingerprint, json_answer};

/// Beyond this, a reviewer reads the files.
const MAX_PATCH_BYTES: usize = 120_000;
const MAX_OTHER_PATHS_BYTES: usize = 2000;

/// The work that a team's criteria are scored on.
#[derive(Serialize)]
pub struct Subject<'a> {
    pub module: Option<&'a ModuleId>,
    pub task: String,
    pub guidance: Vec<String>,
    /// Each step's id, and what it did.
    pub steps: Vec<(ModuleId, String)>,
    #[serde(skip)]
    pub before: &'a Files,
    /// The whole tree.
    #[serde(skip)]
    pub files: &'a Files,
    #[serde(skip)]
    pub changed: BTreeSet<String>,
}

impl Subject<'_> {
    pub fn fingerprint(&self, dimensions: &[Dimension]) -> String {
        fingerprint(&format!("{} {:?}", json!([self, dimensions]), self.files))
    }
}

/// What has become of these paths, for a model to read.
pub fn changes(project: &Project, before: &Files, files: &Files, paths: &BTreeSet<String>) -> Result<String> {
    let patch = String::from_utf8_lossy(&project.store.patch(before, files, paths, false)?).into_owned();
    let list = || paths.iter().map(String::as_str).collect::<Vec<_>>().join(" ");
    Ok(match patch.len() {
        ..=MAX_PATCH_BYTES => patch,
        _ => {
            format!("Too long to show whole; read what is cut. Changed: {}\n{}", list(), clip(&patch, MAX_PATCH_BYTES))
        }
    })
}

/// Scores those of the dimensions that have no command.
pub async fn by_reviewer(
    project: &Project,
    pool: &AgentPool,
    subject: &Subject<'_>,
    dimensions: &[Dimension],
) -> Result<Vec<Score>> {
    let (mut scores, mut judged) = (Vec::new(), Vec::new());
    for dimension in dimensions.iter().filter(|dimension| dimension.command.is_none()) {
        match team_commands::score_by_name(project, dimension).await? {
            Some(score) => scores.push(score),
            None => judged.push(dimension),
        }
    }
    if judged.is_empty() {
        return Ok(scores);
    }
    // The program's own dimensions always apply.
    let is_the_teams = |dimension: &Dimension| project.team.iter().any(|team| team.contract.contains(dimension));
    let always: Vec<&String> = judged.iter().filter(|own| !is_the_teams(own)).map(|own| &own.name).collect();
    let own = project.commands();
    let values = json!({
        "subject": subject,
        "dimensions": judged,
        "always": always,
        "commands": project.existing.as_ref().map(|_| json!([["build", *own.build], ["lint", *own.lint], ["test", *own.test]])),
        "changes": changes(project, subject.before, subject.files, &subject.changed)?,
    });
    let prompt = template::render(include_str!("sprint_prompt.md"), values)?;
    let profile = Profile {
        route: project.settings.models.route(Role::Auditor),
        system_prompt: include_str!("sprint_system.md"),
        tools: Tool::READING,
    };
    let again = "Answer with only the JSON, with a score from 0 to 1 for every dimension.";
    let question =
        Question { module: subject.module, profile, opening: None, prompt, files: subject.files.clone(), again };
    scores.extend(question.ask(project, pool, |answer| read(answer, &judged, &always)).await?.unwrap_or_else(|none| {
        let reason = format!("the reviewer {none}");
        judged.iter().map(|dimension| dimension.scored(None, &reason)).collect()
    }));
    Ok(scores)
}

/// How the audit of a module ends, if the sprint contract of the project's team stands in its way.
pub(super) async fn judge_module(project: &Project, pool: &AgentPool, id: &ModuleId) -> Result<Option<Event>> {
    let Some(team) = &project.team else { return Ok(None) };
    let (module, state) = (project.module(id), project.state(id));
    let own = project.files_of(state.commit.as_slice())?;
    let items = module.acceptance.iter().map(|item| format!("\n- {}", item.text));
    let prd = format!("{}\n{}", project.spec.common_requirements, project.spec.requirements(&module));
    // What has landed has been scored, unless the team came later.
    let (verb, before) = match &state.landed {
        Some(landed) if !state.review.scores.is_empty() => ("Revise", project.store.files(landed)?),
        _ => ("Write", project.base.share(&project.spec, &module)),
    };
    let subject = Subject {
        module: Some(id),
        task: format!(
            "{verb} one module of a program: {}{}\n\n{}<prd>\n{}\n</prd>",
            module.objective,
            items.collect::<String>(),
            left_to_others(project, id),
            prd.trim()
        ),
        guidance: state.guidance.texts,
        steps: Vec::new(),
        changed: changed_paths(&before, &own),
        before: &before,
        files: &project.complete(on_top(&project.upstream_files(id)?, &own)).await?,
    };
    let mut scores = team_commands::score_against_base(project, subject.files, &team.contract).await?;
    // A command may need the whole program. Unless it names a file of this module's, the merged result decides.
    let is_named =
        |score: &Score| !score.failed_before && subject.changed.iter().any(|path| score.reason.contains(path));
    scores.retain(|score| !score.falls_short() || is_named(score));
    if !scores.iter().any(Score::refuses) {
        scores.extend(by_reviewer(project, pool, &subject, &team.contract).await?);
    }
    if !scores.iter().any(Score::refuses) {
        scores.extend(super::team_review::scores(project, pool, &module, &subject).await?);
    }
    let reasons: Vec<_> = scores.iter().filter(|score| score.refuses()).map(Score::to_string).collect();
    let is_unreadable = scores.iter().any(Score::is_unreadable);
    project.journal.record(Some(id), Event::Scored { of: subject.fingerprint(&team.contract), scores })?;
    Ok((!reasons.is_empty()).then(|| match is_unreadable {
        true => Event::Blocked(Cause::Environment.because(reasons.join("\n"))),
        false => {
            Event::Audited { refusals: reasons.into_iter().map(|reason| Cause::Delivery.because(reason)).collect() }
        }
    }))
}

/// A criterion such as "the docs are up to date" may be another module's to meet.
fn left_to_others(project: &Project, id: &ModuleId) -> String {
    let others = project.journal.view(State::leaves).into_iter().filter(|other| other != id);
    let modules = Vec::from_iter(others.map(|other| project.module(&other)));
    let paths = Vec::from_iter(modules.iter().flat_map(|module| &module.owns).map(|path| path.as_str()));
    if paths.is_empty() {
        return String::new();
    }
    let rule = "Other modules write these, perhaps later, so what belongs in them is not this one's to do";
    format!("{rule}: {}\n\n", clip(&paths.join(", "), MAX_OTHER_PATHS_BYTES))
}

/// Once all modules have landed: who must mend the contract's commands that fail on all their `files` together.
pub async fn judge_whole(gates: &Gates, files: &Files) -> Result<Vec<(ModuleId, Event)>> {
    let project = &gates.project;
    let unmet = gates.unmet_team_commands(files).await?.into_iter();
    let mut open = unmet.map(|score| team_commands::to_mend(project, &score).map(|it| it.map(|it| (score, it))));
    let Some((failed, finding)) = open.find_map(Result::transpose).transpose()? else { return Ok(Vec::new()) };
    if failed.score.is_none() {
        return Err(Exit::NeedsPerson
            .because(failed.to_string(), "Correct that command in the team's manifest, and run again."));
    }
    let ids = project.journal.view(State::leaves);
    let is_named = |id: &&ModuleId| {
        let module = project.module(id);
        files.keys().any(|path| failed.reason.contains(path) && module.owns_path(path))
    };
    let culprit = ids.iter().rev().find(is_named).or(ids.last()).cloned();
    Ok(Vec::from_iter(culprit.map(|id| (id, finding::sent_back(&[finding], ids)))))
}

/// Where a dimension is scored twice, the lower score counts.
fn read(answer: &str, dimensions: &[&Dimension], always: &[&String]) -> Result<Vec<Score>, String> {
    #[derive(Deserialize)]
    struct Scores {
        scores: Vec<Given>,
    }
    #[derive(Deserialize)]
    struct Given {
        dimension: String,
        score: Option<f64>,
        applies: Option<bool>,
        reason: Option<String>,
        step: Option<String>,
    }
    let Scores { scores } = json_answer(answer, "scores")?;
    if let Some(wild) = scores.iter().filter_map(|given| given.score).find(|score| !(0.0..=1.0).contains(score)) {
        return Err(format!("{wild} is not a score from 0 to 1."));
    }
    if let Some(blank) = scores.iter().find(|given| given.score.is_none() && given.applies != Some(false)) {
        return Err(format!("{} has no score.", blank.dimension));
    }
    let score = |dimension: &&Dimension| {
        let own = scores.iter().filter(|given| given.dimension.trim().eq_ignore_ascii_case(&dimension.name));
        let rank = |given: &Given| given.score.filter(|_| given.applies != Some(false)).unwrap_or(f64::INFINITY);
        let given = own.min_by(|a, b| rank(a).total_cmp(&rank(b)));
        let given = given.ok_or_else(|| format!("The answer leaves out {}.", dimension.name))?;
        let reason = clip(given.reason.as_deref().unwrap_or("no reason was given"), 1500);
        match given.applies {
            Some(false) if always.contains(&&dimension.name) => Err(format!("{} always applies.", dimension.name)),
            Some(false) => Ok(dimension.not_applicable(&reason)),
            _ => Ok(Score { step: given.step.clone(), ..dimension.scored(given.score, &reason) }),
        }
    };
    dimensions.iter().map(score).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_answer_with_scores_in_range_is_read() {
        let [a, b] = ["a", "b"].map(|name| Dimension { name: name.into(), ..Dimension::default() });
        let whole =
            r#"{"scores":[{"dimension":"A","score":1},{"dimension":"b","score":0.5},{"dimension":"b","score":1}]}"#;
        let scores: Vec<_> = read(whole, &[&a, &b], &[]).unwrap().iter().map(|score| score.score).collect();
        assert_eq!(scores, [Some(1.0), Some(0.5)]);
        let cut = (0..whole.len()).map(|end| whole[..end].to_owned());
        let wrong = ["85", "-1", "NaN", "null", "\"high\""].map(|score| whole.replace("0.5", score));
        for answer in cut.chain(wrong).chain([whole.replace("\"b\"", "\"c\"")]) {
            assert!(read(&answer, &[&a, &b], &[]).is_err(), "{answer}");
        }
    }
}
