//! Sessions that continue a copy of one conversation. The service has that cached, and bills a fiftieth for it.

use std::sync::{Arc, PoisonError};

use anyhow::Result;

use super::{AgentPool, Conversation, NoTools, Start};
use crate::agent::{AgentFault, Message, Profile};
use crate::config::Role;

/// A prompt that has been answered before.
#[derive(Clone)]
pub struct Opening {
    pub prompt: Message,
    pub answer: String,
}

impl AgentPool {
    /// Sends a run's briefing once, alone, since requests that start together do not share a cache. None if it is refused.
    pub async fn brief(&self, role: Role, profile: &Profile, prompt: Message) -> Result<Option<Opening>> {
        let send = async || {
            let mut conversation = self.open(role, None, profile.clone())?;
            conversation.attach(prompt.pictures.clone());
            match conversation.turn(&prompt.text, &mut NoTools).await {
                Err(error) if matches!(error.downcast_ref(), Some(AgentFault::Refused(_))) => Ok(false),
                answer => answer.map(|_| true),
            }
        };
        let sent =
            Arc::clone(self.briefed.lock().unwrap_or_else(PoisonError::into_inner).entry(profile.clone()).or_default());
        let is_taken = *sent.get_or_try_init(send).await?;
        Ok(is_taken.then(|| Opening { prompt, answer: "Ready.".into() }))
    }
}

impl Conversation<'_> {
    /// A new session then starts with this exchange, for which no request is sent.
    pub fn continue_from(&mut self, opening: Opening) {
        self.opening = Some(opening);
    }

    pub fn is_warm(&self) -> bool {
        self.start == Start::Warm
    }

    pub(super) async fn copy_the_opening(&mut self) -> Result<()> {
        let Some(Opening { prompt, answer }) = self.opening.clone().filter(|_| !self.has_its_opening) else {
            return Ok(());
        };
        self.copied_answer = Some(answer);
        self.exchange(self.message(prompt.text, prompt.pictures), &mut NoTools).await?;
        self.has_its_opening = true;
        Ok(())
    }
}
