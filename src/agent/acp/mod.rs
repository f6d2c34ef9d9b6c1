//! Any agent that speaks the Agent Client Protocol.
//!
//! Such an agent has tools of its own, and reads settings from the folder that it works in. So it is never put in a
//! worktree. Each session is a confined process in an empty, throwaway home, and gets autoknit's tools over MCP.

mod launch;
pub mod mcp;
mod presets;
mod session;
mod turn;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;
use tokio::sync::OnceCell;

pub use launch::locate;
pub(super) use launch::{PASSED_ON, certificates};

use super::{Agent, AgentFault, Host, Message, Profile, TurnResult};
use crate::config::Settings;
use crate::sandbox::Sandbox;
use session::Session;

/// Agents that speak the Agent Client Protocol, with a process for each session.
pub struct Acp {
    settings: Settings,
    binary: PathBuf,
    sandbox: OnceCell<Sandbox>,
    /// The longest idle first.
    sessions: Mutex<IndexMap<String, Held>>,
}

struct Held {
    profile: Profile,
    session: Arc<tokio::sync::Mutex<Session>>,
    is_idle: bool,
}

impl Acp {
    pub fn new(settings: Settings, binary: PathBuf) -> Self {
        Self { settings, binary, sandbox: OnceCell::new(), sessions: Mutex::default() }
    }

    pub async fn check(&self, profile: &Profile) -> Result<()> {
        self.start(profile).await.map(drop)
    }

    async fn start(&self, profile: &Profile) -> Result<Session> {
        let sandbox = self.sandbox.get_or_try_init(|| Sandbox::detect(&self.settings, self.binary.clone())).await?;
        Session::start(profile, &self.settings, sandbox, &self.binary).await
    }

    fn sessions(&self) -> MutexGuard<'_, IndexMap<String, Held>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    fn is_ready(&self) -> bool {
        self.session.try_lock().is_ok_and(|session| session.is_ready())
    }
}

#[async_trait]
impl Agent for Acp {
    /// No process is shared between sessions, so there is none to start early.
    async fn warm_up(&self, _: &Profile) {}

    async fn resume(&self, profile: &Profile, session: &str) -> bool {
        let mut sessions = self.sessions();
        let held = sessions.get_mut(session).filter(|held| held.profile == *profile && held.is_ready());
        held.map(|held| held.is_idle = false).is_some()
    }

    async fn prompt(&self, profile: &Profile, id: &str, prompt: &Message, host: &mut dyn Host) -> Result<TurnResult> {
        let known = self.sessions().get(id).map(|held| Arc::clone(&held.session));
        let session = match known {
            Some(session) => session,
            None => {
                let session = Arc::new(tokio::sync::Mutex::new(self.start(profile).await?));
                let held = Held { profile: profile.clone(), session: Arc::clone(&session), is_idle: false };
                self.sessions().insert(id.to_owned(), held);
                session
            }
        };
        let answer = turn::run(&mut *session.lock().await, prompt, host).await;
        if answer.as_ref().is_err_and(|error| matches!(error.downcast_ref(), Some(AgentFault::Crashed(_)))) {
            self.sessions().shift_remove(id);
        }
        answer
    }

    /// A process takes hundreds of megabytes, so no more wait for a repair than may work at once.
    fn release(&self, session: &str, is_kept: bool) {
        let mut sessions = self.sessions();
        if let Some(held) = sessions.shift_remove(session).filter(|held| is_kept && held.is_ready()) {
            sessions.insert(session.to_owned(), Held { is_idle: true, ..held });
        }
        let idle: Vec<usize> = (0..sessions.len()).filter(|index| sessions[*index].is_idle).collect();
        if idle.len() > self.settings.runtime.max_parallel.get() {
            sessions.shift_remove_index(idle[0]);
        }
    }
}
