//! Scores the dimensions of a sprint contract that have a command.

mod before;
mod by_name;
mod trial;

use anyhow::Result;
use async_trait::async_trait;
use tokio::sync::Mutex;

pub use before::{FirstTrial, score_against_base, scores_before, to_mend, try_first};
pub use by_name::{own_commands_for, score_by_name, score_of_own};

use super::{Evidence, Finding, Gate, Gates, WholeRepository};
use crate::git::Files;
use crate::journal::{Event, Score};
use crate::project::Dimension;
use trial::Trial;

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
        let mut scores = score_against_base(&self.project, files, contract).await?;
        self.project.journal.record(None, Event::Scored { of: String::new(), scores: scores.clone() })?;
        scores.retain(Score::refuses);
        *last = scores.is_empty().then(|| files.clone());
        Ok(scores)
    }
}

fn with_commands(dimensions: &[Dimension]) -> Vec<(&Dimension, &String)> {
    dimensions.iter().filter_map(|dimension| Some((dimension, dimension.command.as_ref()?))).collect()
}
