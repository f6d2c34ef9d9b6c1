//! Scores the dimensions of a sprint contract that have a command.

use anyhow::Result;

use super::Trial;
use crate::base::text::clip;
use crate::journal::{Event, Score};
use crate::process::Output;
use crate::project::{Dimension, Project};
use crate::repo::Files;

/// Each command gets a copy of its own, so that none can prepare the ground for the next.
pub async fn by_commands(project: &Project, files: &Files, dimensions: &[Dimension]) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for (dimension, script) in dimensions.iter().filter_map(|one| Some((one, one.command.as_ref()?))) {
        let trial = Trial::new(project, files)?;
        let output = project.sandbox.run(&trial.bench().await?.command().args(["/bin/sh", "-c", script])).await?;
        if !output.succeeded() {
            project.sandbox.require_not_to_blame(&output.text)?;
        }
        let reason = format!("`{script}` gave {}\n{}", output.ending, clip(output.text.trim(), 2000));
        scores.push(Score { by_command: true, ..dimension.scored(score(&output), reason.trim_end()) });
    }
    Ok(scores)
}

/// The must-pass commands of the project's team that a whole repository fails. A pass is remembered.
pub async fn unmet(project: &Project, files: &Files) -> Result<Vec<Score>> {
    let mut last = project.last_to_meet_contract.lock().await;
    let Some(team) = project.team.as_ref().filter(|_| last.as_ref() != Some(files)) else { return Ok(Vec::new()) };
    let mut scores = by_commands(project, files, &team.contract).await?;
    project.journal.record(None, Event::Scored { of: String::new(), scores: scores.clone() })?;
    scores.retain(Score::refuses);
    *last = scores.is_empty().then(|| files.clone());
    Ok(scores)
}

/// 0 if it fails, and otherwise 1, unless it prints a line `score: N`. The last one counts.
fn score(output: &Output) -> Option<f64> {
    let text = output.text.to_lowercase();
    match text.lines().rev().find_map(|line| line.trim().strip_prefix("score:")) {
        _ if !output.succeeded() => Some(0.0),
        Some(number) => number.trim().parse().ok().filter(|score| (0.0..=1.0).contains(score)),
        None => Some(1.0),
    }
}
