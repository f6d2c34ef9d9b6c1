//! Sessions that continue a copy of one conversation. The service has that cached, and bills a fiftieth for it.

use std::sync::{Arc, PoisonError};

use anyhow::Result;

use super::{AgentPool, Conversation, NoTools, Start};
use crate::agent::{AgentFault, Message, Profile};
use crate::config::Role;
use crate::util::text::fingerprint;

/// Prompts that have been answered before, each with its answer.
#[derive(Clone, Default)]
pub struct Opening(Vec<(Message, String)>);

impl Opening {
    pub fn then(mut self, prompt: Message, answer: String) -> Self {
        self.0.push((prompt, answer));
        self
    }

    pub(super) fn weight_in_bytes(&self) -> usize {
        self.0.iter().map(|(prompt, answer)| prompt.weight_in_bytes() + answer.len()).sum()
    }

    pub fn last_prompt(&self) -> &str {
        self.0.last().map_or("", |(prompt, _)| &prompt.text)
    }
}

impl AgentPool {
    /// Adds a prompt to an opening. It is sent once, alone, since requests that start together do not share a cache.
    /// None if it is refused.
    pub async fn brief(
        &self,
        role: Role,
        profile: &Profile,
        start: Opening,
        prompt: Message,
    ) -> Result<Option<Opening>> {
        let send = async || {
            let mut conversation = self.open(role, None, profile.clone())?;
            conversation.continue_from(start.clone());
            conversation.attach(prompt.pictures.clone());
            match conversation.turn(&prompt.text, &mut NoTools).await {
                Err(error) if matches!(error.downcast_ref(), Some(AgentFault::Refused(_))) => Ok(false),
                answer => answer.map(|_| true),
            }
        };
        let key = (profile.clone(), fingerprint(&prompt.text));
        let sent = Arc::clone(self.briefed.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        let is_taken = *sent.get_or_try_init(send).await?;
        Ok(is_taken.then(|| start.then(prompt, "Ready.".into())))
    }
}

impl Conversation<'_> {
    /// A new session then starts with these exchanges, for which no request is sent.
    pub fn continue_from(&mut self, opening: Opening) {
        self.opening = Some(opening);
    }

    pub fn is_warm(&self) -> bool {
        self.start == Start::Warm
    }

    pub(super) async fn copy_the_opening(&mut self) -> Result<()> {
        let Some(Opening(exchanges)) = self.opening.clone().filter(|_| !self.has_its_opening) else { return Ok(()) };
        for (prompt, answer) in exchanges {
            self.copied_answer = Some(answer);
            self.exchange(self.message(prompt.text, prompt.pictures), &mut NoTools).await?;
        }
        self.has_its_opening = true;
        Ok(())
    }
}
