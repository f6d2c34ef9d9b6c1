//! One run of one of a team's commands.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::gates::TestCopy;
use crate::git::Files;
use crate::journal::{Doing, LogKind, Score, Speaker};
use crate::project::{Dimension, Project};
use crate::sandbox::Ending;
use crate::toolchain::FailedCommand;
use crate::util::failure_text::{program_not_found, without_noise};
use crate::util::text::clip;

/// How a command fared on some files.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trial {
    /// None if it cannot be read.
    pub value: Option<f64>,
    /// The command, and how it ended.
    pub title: String,
    pub printed: String,
    pub failure: Option<FailedCommand>,
    /// What it said, if it has checked nothing for want of a tool.
    pub lack: Option<String>,
}

impl Trial {
    /// In a copy of its own, so that no command can prepare the ground for the next.
    pub async fn run(project: &Project, files: &Files, script: &str) -> Result<Self> {
        let _running = project.journal.activities.post_own(Doing::Running, script);
        let copy = TestCopy::new(project, files)?;
        let context = copy.command_context().await?;
        let (printed, ending) = context.capture_all(context.command()?.args(["/bin/sh", "-c", script])).await?;
        let (title, shown) = (format!("`{script}` gave {ending}"), without_noise(&printed));
        project.journal.transcribe(&Speaker::default(), LogKind::Gate, &title, &shown);
        let failure = (ending != Ending::Exited(0)).then(|| FailedCommand::new(script, &ending, &printed, &copy.paths));
        let (value, lack) = match &failure {
            Some(failure) => {
                project.sandbox.require_not_to_blame(&printed)?;
                (Some(0.0), failure.missing_tool())
            }
            // `! lint` and `test -z "$(lint)"` succeed where there is no `lint`. After `||` that may be meant.
            None => {
                let is_its_own = |line: &&str| program_not_found(line).is_some_and(|name| script.contains(name));
                (reported(&printed), printed.lines().find(is_its_own).filter(|_| !script.contains("||")))
            }
        };
        let (value, lack) = (if lack.is_some() { Some(0.0) } else { value }, lack.map(|said| said.trim().to_owned()));
        Ok(Self { value, title, printed: clip(shown.trim(), 2000), lack, failure })
    }

    pub fn score(&self, dimension: &Dimension) -> Score {
        dimension.measured(self.value, format!("{}\n{}", self.title, self.printed).trim_end())
    }

    /// Whether it fails on places in the code, so that old complaints can be told from new ones.
    pub fn names_files(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| !failure.diagnostics.is_empty())
    }
}

/// 1, unless it prints a line `score: N`. The last one counts.
fn reported(printed: &str) -> Option<f64> {
    match printed.to_lowercase().lines().rev().find_map(|line| line.trim().strip_prefix("score:")) {
        Some(number) => number.trim().parse().ok().filter(|score| (0.0..=1.0).contains(score)),
        None => Some(1.0),
    }
}
