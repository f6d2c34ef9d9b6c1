//! Coding agents, behind one trait. An agent talks to the model. Its host counts the tokens and runs the tools.

pub mod acp;
pub mod dsh;
mod home;
mod last_words;
mod roster;
pub mod tools;

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

pub use roster::Roster;
pub use tools::Tool;

use crate::config::Route;
use crate::journal::Usage;

/// What a session is started with. Sessions with one profile share their prompts' opening, and so the provider's cache.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    pub route: Route,
    pub system_prompt: &'static str,
    pub tools: &'static [Tool],
}

#[async_trait]
pub trait Agent: Send + Sync {
    /// Gets ready for sessions of this profile. A failure shows when one is prompted.
    async fn warm_up(&self, profile: &Profile);

    /// Whether the session still has its history, in memory or on disk.
    async fn resume(&self, profile: &Profile, session: &str) -> bool;

    /// Runs one turn. An unknown id starts a session. Dropping the future ends the turn.
    async fn prompt(&self, profile: &Profile, session: &str, text: &str, host: &mut dyn Host) -> Result<Answer>;

    /// Nobody is about to prompt the session. It may be resumed later, if it `is_kept`.
    fn release(&self, _session: &str, _is_kept: bool) {}
}

/// An error from any of these ends the turn with that error.
#[async_trait]
pub trait Host: Send {
    /// Asked before every model request. Returns the most output tokens that it may have.
    async fn permit_request(&mut self) -> Result<u64>;

    /// Asked in its place, once, by an agent whose requests cannot be seen.
    async fn permit_turn(&mut self, reports_usage: bool) -> Result<()>;

    /// Asked before each tool call of such a turn.
    fn permit_step(&mut self) -> Result<()>;

    /// For each request, or each such turn. No tokens at all means that they are unknown.
    fn used(&mut self, usage: Usage) -> Result<()>;

    fn backing_off(&mut self, delay: Duration, reason: &str) -> Result<()>;

    async fn call_tool(&mut self, name: &str, input: &Value) -> Result<String>;
}

#[derive(Debug, Default)]
pub struct Answer {
    pub text: String,
    /// A limit on output, steps or time ended the turn before the model did.
    pub cut_off: bool,
}

/// Faults that concern one turn. Those that would stop every turn, such as a bad key, are a `Failure`.
#[derive(Debug, thiserror::Error)]
pub enum AgentFault {
    #[error("the model service failed: {0}")]
    Service(String),
    #[error("the agent exited in the middle of a turn: {0}")]
    Crashed(String),
}
