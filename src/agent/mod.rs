//! Coding agents, behind one trait. An agent talks to the model. Its host counts the tokens and runs the tools.

pub mod acp;
mod conversation;
pub mod dsh;
mod fault;
mod home;
pub mod mcp_servers;
mod message;
mod router;
mod stderr_tail;
pub mod tools;

use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use conversation::{AgentPool, Conversation, Halt, NoTools, Opening, OutputCap, Start, Toolbox};
pub use fault::{AgentFault, Outage};
pub use message::{Message, Picture};
pub use router::AgentRouter;
pub use tools::Tool;

use crate::config::{Effort, Route};
pub use crate::journal::Cut;
use crate::journal::Usage;
use crate::util::error::Exit;

/// What a session is started with. Sessions with one profile share their prompts' opening, and so the provider's cache.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    pub route: Route,
    pub system_prompt: &'static str,
    pub tools: &'static [Tool],
}

/// A program that talks to a model, one turn at a time.
#[async_trait]
pub trait Agent: Send + Sync {
    /// Gets ready for sessions of this profile. A failure shows when one is prompted.
    async fn warm_up(&self, profile: &Profile);

    /// Whether it takes `Host::known_answer`, by which a session is given a copy of another's conversation.
    fn can_copy_conversations(&self, _route: &Route) -> bool {
        false
    }

    /// Whether the session still has its history, in memory or on disk.
    async fn resume(&self, profile: &Profile, session: &str) -> bool;

    /// Runs one turn. An unknown id starts a session. Dropping the future ends the turn.
    async fn prompt(
        &self,
        profile: &Profile,
        session: &str,
        prompt: &Message,
        host: &mut dyn Host,
    ) -> Result<TurnResult>;

    /// Nobody is about to prompt the session. It may be resumed later, if it `is_kept`.
    fn release(&self, _session: &str, _is_kept: bool) {}
}

/// An error from any of these ends the turn with that error.
#[async_trait]
pub trait Host: Send {
    /// What the model's next answer is known to be. It then goes into the history, and no request is sent.
    fn known_answer(&mut self) -> Option<String> {
        None
    }

    /// Asked before every model request.
    async fn permit_request(&mut self) -> Result<Permit>;

    /// Asked in its place, once, by an agent whose requests cannot be seen.
    async fn permit_turn(&mut self, reports_usage: bool) -> Result<()>;

    /// Asked before each tool call of such a turn.
    fn permit_step(&mut self) -> Result<()>;

    /// So many more bytes of a reply have arrived.
    fn streamed(&mut self, bytes: usize) -> Result<()>;

    /// What those bytes hold, for the logs and the live view. It is told just before them.
    fn hear(&mut self, _piece: Piece) {}

    /// At the end of each request, or each such turn.
    fn settle(&mut self, bill: Bill) -> Result<()>;

    /// After a request has failed. Returns when it should be sent again.
    async fn recover(&mut self, fault: AgentFault) -> Result<()>;

    async fn call_tool(&mut self, name: &str, input: &Value) -> Result<Message>;

    /// The agent has turned a call away by itself, as it does one to a tool that does not exist.
    fn note_rejected_call(&mut self, _call: &Call) -> Result<()> {
        Ok(())
    }
}

/// A part of a reply, as it arrives.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Piece {
    Reasoning {
        text: String,
    },
    Text {
        text: String,
    },
    /// Some of a call to one of the host's tools.
    Call {
        name: String,
        path: Option<String>,
    },
    /// A call to a tool of the agent's own, which the host never gets.
    OwnCall {
        title: String,
        is_refused: bool,
    },
}

/// What one request may ask for, in dsh's words.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Permit {
    pub max_tokens: u64,
    /// None for a service that is not told it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<Effort>,
}

/// What is known of a request's cost.
pub enum Bill {
    /// No tokens at all means that the service counts none.
    Reported(Usage),
    /// The service began on it, and its count never came.
    Lost,
    /// It was turned away, or reached nobody.
    Free,
}

/// What the model said in a turn.
#[derive(Debug, Default)]
pub struct TurnResult {
    pub text: String,
    /// Set when the turn ended before the model was done.
    pub cut: Option<Cut>,
    /// Those of the reply that was cut.
    pub calls: Vec<Call>,
}

/// A tool call in a reply.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub path: Option<String>,
    /// Why it could not be made.
    pub fault: Option<String>,
}

impl TurnResult {
    pub fn cut_short(cut: Cut) -> Self {
        Self { cut: Some(cut), ..Self::default() }
    }
}

/// Where there is no module to hold an agent's fault or the end of the budget against, it ends the command.
pub fn outside_a_module(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<Halt>() {
        Some(halt) => Exit::NeedsPerson.because(halt.to_string(), halt.next_step()),
        None if error.is::<AgentFault>() => {
            Exit::NotReady.because(error.to_string(), "Check the service and `autoknit doctor`, then try again.")
        }
        None => error,
    }
}
