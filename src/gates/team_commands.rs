//! Scores the dimensions of a sprint contract that have a command.

use anyhow::Result;
use async_trait::async_trait;
use tokio::sync::Mutex;

use super::test_copy::TestCopy;
use super::{Evidence, Finding, Gate, Gates, WholeRepository};
use crate::git::Files;
use crate::journal::{Doing, Event, LogKind, Score, Speaker};
use crate::project::{Dimension, Project};
use crate::sandbox::CommandOutput;
use crate::util::failure_text::without_noise;
use crate::util::text::clip;

/// The gate that a team adds: the must-pass commands of its contract.
pub struct TeamCommands {
    contract: Vec<Dimension>,
    /// The last whole repository that passed.
    last_passed: Mutex<Option<Files>>,
}

impl TeamCommands {
    pub fn new(contract: &[Dimension]) -> Self {
        Self { contract: contract.to_vec(), last_passed: Mutex::default() }
    }
}

#[async_trait]
impl Gate<WholeRepository<'_>> for TeamCommands {
    fn name(&self) -> &'static str {
        "team"
    }

    async fn check(&self, delivery: &WholeRepository, _: &mut Evidence) -> Result<Vec<Finding>> {
        Ok(delivery.gates.unmet_team_commands(delivery.files).await?.iter().map(Finding::from).collect())
    }
}

impl Gates {
    /// The scores of the commands that a whole repository fails. All scores go into the journal.
    pub async fn unmet_team_commands(&self, files: &Files) -> Result<Vec<Score>> {
        let Some(TeamCommands { contract, last_passed }) = &self.team_commands else { return Ok(Vec::new()) };
        let mut last = last_passed.lock().await;
        if last.as_ref() == Some(files) {
            return Ok(Vec::new());
        }
        let mut scores = score(&self.project, files, contract).await?;
        self.project.journal.record(None, Event::Scored { of: String::new(), scores: scores.clone() })?;
        scores.retain(Score::refuses);
        *last = scores.is_empty().then(|| files.clone());
        Ok(scores)
    }
}

/// Each command gets a copy of its own, so that none can prepare the ground for the next.
pub async fn score(project: &Project, files: &Files, dimensions: &[Dimension]) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for (dimension, script) in dimensions.iter().filter_map(|one| Some((one, one.command.as_ref()?))) {
        let _running = project.journal.activities.post_own(Doing::Running, script);
        let copy = TestCopy::new(project, files)?;
        let output =
            project.sandbox.run(&copy.command_context().await?.command()?.args(["/bin/sh", "-c", script])).await?;
        let title = format!("`{script}` gave {}", output.ending);
        project.journal.transcribe(&Speaker::default(), LogKind::Gate, &title, &without_noise(&output.text));
        if !output.succeeded() {
            project.sandbox.require_not_to_blame(&output.text)?;
        }
        let reason = format!("{title}\n{}", clip(without_noise(&output.text).trim(), 2000));
        scores.push(Score { by_command: true, ..dimension.scored(reported(&output), reason.trim_end()) });
    }
    Ok(scores)
}

/// 0 if it fails, and otherwise 1, unless it prints a line `score: N`. The last one counts.
fn reported(output: &CommandOutput) -> Option<f64> {
    let text = output.text.to_lowercase();
    match text.lines().rev().find_map(|line| line.trim().strip_prefix("score:")) {
        _ if !output.succeeded() => Some(0.0),
        Some(number) => number.trim().parse().ok().filter(|score| (0.0..=1.0).contains(score)),
        None => Some(1.0),
    }
}
