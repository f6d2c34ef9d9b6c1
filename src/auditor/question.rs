//! Asks a model for a verdict. Auditors, a team's reviewers and its scorer all go through here.

use anyhow::Result;

use crate::agent::{AgentPool, Opening, Profile};
use crate::config::Role;
use crate::git::Files;
use crate::journal::{Cause, Event};
use crate::project::{Project, ReadOnlyTools};
use crate::util::ModuleId;

/// A question about some work, for a fresh session that can only read it.
pub struct Question<'a> {
    pub module: Option<&'a ModuleId>,
    pub profile: Profile,
    /// The conversation that it continues.
    pub opening: Option<Opening>,
    pub prompt: String,
    /// All that the model may read.
    pub files: Files,
    /// What it is told after an answer that cannot be read.
    pub again: &'a str,
}

/// Why there is no verdict. That is never a pass.
#[derive(Debug, thiserror::Error)]
#[error("gave no usable verdict in three answers. {0}")]
pub struct NoVerdict(String);

impl Question<'_> {
    /// `read` returns the verdict, or what is wrong with the answer.
    pub async fn ask<T>(
        self,
        project: &Project,
        pool: &AgentPool,
        read: impl FnMut(&str) -> Result<T, String> + Send,
    ) -> Result<Result<T, NoVerdict>> {
        let mut tools = ReadOnlyTools { store: &project.store, files: self.files };
        let mut conversation = pool.open(Role::Auditor, self.module, self.profile)?;
        self.opening.into_iter().for_each(|opening| conversation.continue_from(opening));
        Ok(conversation.ask_until(&self.prompt, &mut tools, self.again, read).await?.map_err(NoVerdict))
    }
}

impl NoVerdict {
    /// It is no fault of the work, so the next run asks again.
    pub fn holds_the_module(&self, judge: &str) -> Event {
        let cure = "Run again, perhaps with another --auditor-model.";
        Event::Blocked(Cause::Environment.because(format!("{judge} {self} {cure}")))
    }
}
