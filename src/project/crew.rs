//! Conversations with models.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use super::meter::{Halt, Meter};
use crate::agent::{Agent, Answer, Profile};
use crate::config::{Role, Route, Settings};
use crate::journal::{Event, Journal, ModuleState};

pub const AFTER_A_CUT: &str = "Your turn was cut off at a limit. Finish now, with smaller calls.";

pub struct Crew {
    pub agent: Arc<dyn Agent>,
    pub settings: Settings,
    pub journal: Arc<Journal>,
    pub(super) started: Instant,
    set_aside: Mutex<u64>,
    unmetered_routes: Mutex<HashSet<Route>>,
}

#[async_trait]
pub trait Toolbox: Send {
    /// An error goes to the model, unless it is the machine's fault.
    async fn call(&mut self, name: &str, input: &Value) -> Result<String>;
}

pub struct NoTools;

#[async_trait]
impl Toolbox for NoTools {
    async fn call(&mut self, name: &str, _: &Value) -> Result<String> {
        anyhow::bail!("there is no tool {name}")
    }
}

pub struct Conversation<'a> {
    pub(super) crew: &'a Crew,
    pub(super) role: Role,
    pub(super) module: Option<&'a str>,
    pub(super) profile: Profile,
    session: String,
}

impl Crew {
    pub fn new(agent: Arc<dyn Agent>, settings: Settings, journal: Arc<Journal>) -> Self {
        Self {
            agent,
            settings,
            journal,
            started: Instant::now(),
            set_aside: Mutex::new(0),
            unmetered_routes: Mutex::default(),
        }
    }

    /// The most that the requests under way can cost.
    pub(super) fn set_aside(&self) -> MutexGuard<'_, u64> {
        self.set_aside.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those that have left a turn's tokens unknown in this run.
    pub(super) fn unmetered_routes(&self) -> MutexGuard<'_, HashSet<Route>> {
        self.unmetered_routes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn open<'a>(&'a self, role: Role, module: Option<&'a str>, profile: Profile) -> Result<Conversation<'a>> {
        let session = format!("{}-{}-{:012x}", role.name(), module.unwrap_or("task"), fastrand::u64(..1 << 48));
        self.journal.record(module, Event::SessionOpened { role, session: session.clone() })?;
        Ok(Conversation { crew: self, role, module, profile, session })
    }

    /// The session in which a module was last written, if the agent still has it.
    pub async fn resume_executor<'a>(&'a self, state: &'a ModuleState, profile: &Profile) -> Option<Conversation<'a>> {
        let session = state.session.clone().filter(|_| state.session_steps > 0)?;
        let (role, module, profile) = (Role::Executor, Some(state.node.id.as_str()), profile.clone());
        self.agent.resume(&profile, &session).await.then(|| Conversation { crew: self, role, module, profile, session })
    }
}

impl Drop for Conversation<'_> {
    fn drop(&mut self) {
        self.crew.agent.release(&self.session, self.role == Role::Executor);
    }
}

impl Conversation<'_> {
    pub async fn ask(&self, text: &str, toolbox: &mut dyn Toolbox) -> Result<Answer> {
        let mut meter = Meter::new(self, toolbox, text);
        let time_is_up = meter.time_is_up();
        let outcome = tokio::select! {
            biased;
            outcome = self.crew.agent.prompt(&self.profile, &self.session, text, &mut meter) => Some(outcome),
            () = time_is_up => None,
        };
        match outcome {
            Some(Err(error)) if !matches!(error.downcast_ref(), Some(Halt::Steps)) => Err(error),
            Some(Ok(answer)) => Ok(answer),
            _ => Ok(Answer { text: String::new(), cut_off: true }),
        }
    }

    /// A turn that is cut off gets one more.
    pub async fn ask_to_the_end(&self, text: &str, toolbox: &mut dyn Toolbox) -> Result<Answer> {
        let answer = self.ask(text, toolbox).await?;
        if answer.cut_off { self.ask(AFTER_A_CUT, toolbox).await } else { Ok(answer) }
    }

    /// Asks until `read` accepts the answer, sending its complaint back twice at most. Returns the last complaint.
    pub async fn ask_until<T>(
        &self,
        text: &str,
        toolbox: &mut dyn Toolbox,
        again: &str,
        mut read: impl FnMut(&str) -> Result<T, String> + Send,
    ) -> Result<Result<T, String>> {
        let (mut prompt, mut complaint) = (text.to_owned(), String::new());
        for _ in 0..3 {
            complaint = match self.ask(&prompt, toolbox).await? {
                Answer { cut_off: true, .. } => "The answer was cut off.".into(),
                Answer { text, .. } => match read(&text) {
                    Ok(value) => return Ok(Ok(value)),
                    Err(complaint) => complaint,
                },
            };
            prompt = format!("{complaint}\n\n{again}");
        }
        Ok(Err(complaint))
    }
}
