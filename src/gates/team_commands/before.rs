//! A team's commands before the task. One that cannot run stops the task, and what one found then is nobody's fault.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Trial, with_commands};
use crate::gates::{Finding, unprotected};
use crate::git::Files;
use crate::journal::{Event, FindingKind, Replay, Score};
use crate::project::{Dimension, Project};
use crate::util::error::Exit;
use crate::util::failure_text::program_not_found;
use crate::util::fs::write_json;

const FILE: &str = "team-baseline.json";

/// The trials on the base, by command.
#[derive(Default, Serialize, Deserialize)]
struct TeamBaseline {
    /// What they were made with.
    key: String,
    trials: BTreeMap<String, Trial>,
}

/// What a team's commands show before any work is done.
#[derive(Default)]
pub struct FirstTrial {
    /// Those of the contract, as the project is.
    pub scores: Vec<Score>,
    /// What the user should know of those that fail.
    pub notes: Vec<String>,
    /// The commands that must pass and lack a tool, each with what it said.
    lacks: Vec<(String, String)>,
}

/// A new project has nothing to try them on. `is_afresh` is for a run's start, when the machine may have been mended.
async fn on_base(project: &Project, script: &str, is_afresh: bool) -> Result<Option<Trial>> {
    let Some(existing) = &project.existing else { return Ok(None) };
    let (path, setup) = (project.spec.dir.internal(FILE), project.setup_fingerprint(existing).await?);
    let key = format!("{} {setup}", project.base.commit);
    let known = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<TeamBaseline>(&json).ok());
    let mut known = known.filter(|known| known.key == key).unwrap_or(TeamBaseline { key, ..TeamBaseline::default() });
    if let Some(trial) = known.trials.get(script).filter(|trial| !is_afresh || trial.value == Some(1.0)) {
        return Ok(Some(trial.clone()));
    }
    let trial = Trial::run(project, project.base.files_of_commit(), script).await?;
    known.trials.insert(script.to_owned(), trial.clone());
    write_json(&path, &known).map(|()| Some(trial))
}

fn contract(project: &Project) -> &[Dimension] {
    project.team.as_ref().map_or(&[], |team| &team.contract)
}

/// Tries the contract's commands, and the `goals` of steps, on the base.
pub async fn try_first(project: &Project, goals: &[Dimension]) -> Result<FirstTrial> {
    let (waived, mut first) = (project.waived()?, FirstTrial::default());
    for (dimension, script) in with_commands(contract(project)) {
        let Some(trial) = on_base(project, script, true).await? else { continue };
        let (name, is_enforced) = (&dimension.name, dimension.must_pass && !waived.contains(script));
        let score = first_score(dimension, script, &trial);
        match &trial.lack {
            Some(said) if is_enforced => first.lacks.push((script.clone(), said.clone())),
            Some(_) => first.notes.push(score.to_string()),
            None if score.is_met() || score.is_unreadable() || dimension.is_being_mended => {}
            None if trial.names_files() => {
                first.notes.push(format!("{name} fails before this task, so only new complaints of `{script}` count"));
            }
            None if is_enforced => first.notes.push(format!(
                "{name} fails before this task, and `{script}` names no file to tell old faults from new. The task is not done until it passes"
            )),
            None => {}
        }
        first.scores.push(score);
    }
    for (_, script) in with_commands(goals).into_iter().filter(|(_, script)| !waived.contains(*script)) {
        // A goal may well run a script or module that is yet to be written.
        let is_a_program = |said: &String| program_not_found(said).is_some_and(|name| !name.contains('/'));
        let lack = on_base(project, script, true).await?.and_then(|trial| trial.lack).filter(is_a_program);
        first.lacks.extend(lack.map(|said| (script.clone(), said)));
    }
    Ok(first)
}

impl FirstTrial {
    /// Fails if no work could pass, and else tells the user what fails already.
    pub fn require_runnable(&self, project: &Project) -> Result<()> {
        unprotected::require_no_lack(project, &self.lacks, "correct the command in the team's manifest")?;
        if let Some(score) = self.scores.iter().find(|score| score.is_unreadable()) {
            let cause = format!(
                "the score of {} could not be read, and no work was started: {}",
                score.dimension, score.reason
            );
            let next_step =
                "Correct that command in the team's manifest. A line `score: N` needs a number from 0 to 1.";
            return Err(Exit::NeedsPerson.because(cause, next_step));
        }
        self.notes.iter().try_for_each(|note| project.warn(note.clone()))
    }

    /// Why a run would stop at once.
    pub fn obstacles(&self) -> Vec<String> {
        let lacks = self.lacks.iter().map(|(script, said)| format!("`{script}` lacks a tool: {said}"));
        lacks.chain(self.scores.iter().filter(|score| score.is_unreadable()).map(Score::to_string)).collect()
    }
}

/// The contract's commands, on the base.
pub async fn scores_before(project: &Project) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for (dimension, script) in with_commands(contract(project)) {
        scores.extend(on_base(project, script, false).await?.map(|trial| first_score(dimension, script, &trial)));
    }
    Ok(scores)
}

fn first_score(dimension: &Dimension, script: &str, trial: &Trial) -> Score {
    trial.lack.as_ref().map_or(trial.score(dimension), |said| not_run(dimension, script, said))
}

fn not_run(dimension: &Dimension, script: &str, said: &str) -> Score {
    dimension.not_applicable(&format!("`{script}` cannot run here: {said}"))
}

/// The contract's commands answer only for what is new. Any other, such as a goal, has to succeed.
pub async fn score_against_base(project: &Project, files: &Files, dimensions: &[Dimension]) -> Result<Vec<Score>> {
    let (waived, mut scores) = (project.waived()?, Vec::new());
    for (dimension, script) in with_commands(dimensions) {
        let now = Trial::run(project, files, script).await?;
        let is_waived = waived.contains(script);
        let is_in_doubt = now.score(dimension).falls_short();
        let before =
            match is_in_doubt && (is_waived || contract(project).contains(dimension) && !dimension.is_being_mended) {
                true => on_base(project, script, false).await?,
                false => None,
            };
        scores
            .push(before.map_or(now.score(dimension), |before| compared(dimension, script, &before, &now, is_waived)));
    }
    Ok(scores)
}

fn compared(dimension: &Dimension, script: &str, before: &Trial, now: &Trial, is_waived: bool) -> Score {
    let (score, title) = (now.score(dimension), &now.title);
    let as_before =
        |value, reason: String| Score { failed_before: true, ..dimension.measured(value, reason.trim_end()) };
    if let Some(said) = &now.lack {
        let may_go_unrun = before.lack.is_some() && (is_waived || !dimension.must_pass);
        return if may_go_unrun { not_run(dimension, script, said) } else { score };
    }
    let news = before.failure.as_ref().zip(now.failure.clone()).map(|(before, now)| now.since(before));
    match news {
        Some(Some(worse)) if before.names_files() => {
            dimension.measured(now.value, &format!("{title}, with {}", worse.output))
        }
        Some(Some(_)) => score,
        Some(None) if before.names_files() => {
            as_before(Some(1.0), format!("{title}, as before the task, with no new complaint\n{}", now.printed))
        }
        _ if score.is_unreadable() || before.value.is_none() || now.value < before.value => score,
        _ if is_waived => dimension.not_applicable(&format!("{title}, as before the task, and is waived")),
        _ => as_before(now.value, format!("{title}, as before the task\n{}", now.printed)),
    }
}

/// What a writer is told of a score that refuses the work. A command that fails as it did before may be what the task
/// is for, or an old fault. Only a writer can tell, so one is asked once, and after that there is nobody to tell.
pub fn to_mend(project: &Project, score: &Score) -> Result<Option<Finding>> {
    let mut finding = Finding::from(score);
    if !score.failed_before {
        return Ok(Some(finding));
    }
    let (mut was_asked, opening) = (false, format!("{} scores ", score.dimension));
    Replay::default().catch_up(&project.spec.dir, |entry, _| match entry.event {
        Event::SentBack { reasons, kinds, .. } => {
            let mut told = reasons.iter().zip(kinds);
            was_asked |= told.any(|(reason, kind)| kind == FindingKind::FailedBefore && reason.starts_with(&opening));
        }
        Event::ChangeBegun(_) | Event::Reconsidered => was_asked = false,
        _ => {}
    })?;
    finding.text += "\nIf the task calls for this to succeed, make it so. Otherwise change nothing, and say so.";
    Ok((!was_asked).then_some(finding))
}
