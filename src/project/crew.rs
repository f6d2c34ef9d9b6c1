//! Conversations with models. Every request passes the budget here, and every token is written to the journal.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use crate::agent::{Agent, Answer, Host, Profile};
use crate::base::error::{Exit, explain};
use crate::base::text::{estimate_tokens, thousands};
use crate::config::{Role, Settings};
use crate::journal::{Event, Journal, State, Usage};

/// dsh's own default.
const MAX_OUTPUT_TOKENS: u64 = 256_000;
/// A request with less room than this could not be answered.
const MIN_OUTPUT_TOKENS: u64 = 200;

pub struct Crew {
    pub agent: Arc<dyn Agent>,
    pub settings: Settings,
    journal: Arc<Journal>,
    /// The estimated input of requests that are under way.
    reserved: AtomicU64,
}

/// Why a request was not sent.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("the run is stopping")]
    Stopping,
    #[error("the token budget is used up: {} of {} spent, and the next request does not fit", thousands(*spent), thousands(*limit))]
    Budget { spent: u64, limit: u64 },
    #[error("{} of its {} tokens are spent; raise budget.per_module_max_tokens and run again", thousands(*spent), thousands(*limit))]
    ModuleBudget { spent: u64, limit: u64 },
    #[error("the turn has had all its steps")]
    Steps,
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
    crew: &'a Crew,
    role: Role,
    module: Option<&'a str>,
    profile: Profile,
    session: String,
}

impl Crew {
    pub fn new(agent: Arc<dyn Agent>, settings: Settings, journal: Arc<Journal>) -> Self {
        Self { agent, settings, journal, reserved: AtomicU64::new(0) }
    }

    pub fn open<'a>(&'a self, role: Role, module: Option<&'a str>, profile: Profile) -> Result<Conversation<'a>> {
        let session = format!("{}-{}-{:012x}", role.name(), module.unwrap_or("task"), fastrand::u64(..1 << 48));
        self.journal.record(module, Event::SessionOpened { role, session: session.clone() })?;
        Ok(Conversation { crew: self, role, module, profile, session })
    }

    pub async fn resume<'a>(
        &'a self,
        role: Role,
        module: &'a str,
        profile: Profile,
        session: String,
    ) -> Option<Conversation<'a>> {
        self.agent.resume(&profile, &session).await.then_some(Conversation {
            crew: self,
            role,
            module: Some(module),
            profile,
            session,
        })
    }
}

impl Conversation<'_> {
    pub async fn ask(&self, text: &str, toolbox: &mut dyn Toolbox) -> Result<Answer> {
        let mut meter = Meter { conversation: self, toolbox, unsent_bytes: text.len(), reserved: 0, steps: 0 };
        let turn = self.crew.agent.prompt(&self.profile, &self.session, text, &mut meter);
        let cut_off = Answer { text: String::new(), cut_off: true };
        match tokio::time::timeout(Duration::from_secs(self.crew.settings.runtime.turn_timeout_s.get()), turn).await {
            Ok(Err(error)) if matches!(error.downcast_ref(), Some(Halt::Steps)) => Ok(cut_off),
            Ok(answer) => answer,
            Err(_) => Ok(cut_off),
        }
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

/// The host of one turn.
struct Meter<'a> {
    conversation: &'a Conversation<'a>,
    toolbox: &'a mut dyn Toolbox,
    /// What the next request adds to the conversation.
    unsent_bytes: usize,
    reserved: u64,
    steps: usize,
}

impl Meter<'_> {
    fn reserve(&mut self, tokens: u64) {
        let all = &self.conversation.crew.reserved;
        all.fetch_add(tokens, Ordering::SeqCst);
        all.fetch_sub(std::mem::replace(&mut self.reserved, tokens), Ordering::SeqCst);
    }

    fn room_for_output(&self, state: &State) -> Result<u64, Halt> {
        let Conversation { crew, module, .. } = self.conversation;
        let room = |limit: u64, used: u64| limit.checked_sub(used).filter(|room| *room >= MIN_OUTPUT_TOKENS);
        let (spent, limit) = (state.tokens.total.billable_tokens, crew.settings.budget.stop_tokens());
        let mut most =
            room(limit, spent + crew.reserved.load(Ordering::SeqCst)).ok_or(Halt::Budget { spent, limit })?;
        if let Some((id, limit)) = module.zip(crew.settings.budget.per_module_max_tokens) {
            let spent = state.family_tokens(id);
            most = most.min(room(limit, spent + self.reserved).ok_or(Halt::ModuleBudget { spent, limit })?);
        }
        Ok(most.min(MAX_OUTPUT_TOKENS))
    }

    fn record(&self, event: Event) -> Result<()> {
        self.conversation.crew.journal.record(self.conversation.module, event)
    }
}

#[async_trait]
impl Host for Meter<'_> {
    fn permit_request(&mut self) -> Result<u64> {
        let Conversation { crew, module, .. } = self.conversation;
        if self.steps >= crew.settings.runtime.max_steps_per_turn.get() {
            return Err(Halt::Steps.into());
        }
        self.reserve(estimate_tokens(self.unsent_bytes));
        let room = crew.journal.view(|state| match state.stop {
            Some(_) if module.is_some() => Err(Halt::Stopping),
            _ => self.room_for_output(state),
        });
        Ok(room.inspect_err(|_| self.reserve(0))?)
    }

    fn used(&mut self, usage: Usage) -> Result<()> {
        let Conversation { crew, role, profile, .. } = self.conversation;
        self.record(Event::Used { role: *role, model: profile.route.model.clone(), usage })?;
        self.reserve(0);
        (self.unsent_bytes, self.steps) = (0, self.steps + 1);
        let (spent, warned) = crew.journal.view(|state| (state.tokens.total.billable_tokens, state.budget_warned));
        if spent >= crew.settings.budget.warn_tokens() && !warned {
            crew.journal.record(None, Event::BudgetWarning { spent, max_tokens: crew.settings.budget.max_tokens })?;
        }
        Ok(())
    }

    fn backing_off(&mut self, delay: Duration, reason: &str) -> Result<()> {
        self.record(Event::BackedOff { delay_ms: delay.as_millis() as u64, reason: reason.to_owned() })
    }

    async fn call_tool(&mut self, name: &str, input: &Value) -> Result<String> {
        let result = match self.toolbox.call(name, input).await {
            Ok(result) => result,
            Err(error) if is_the_machines_fault(&error) => return Err(error),
            Err(error) => format!("error: {error:#}\n"),
        };
        self.unsent_bytes += result.len();
        Ok(result)
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.reserve(0);
    }
}

/// A refused path is the model's to deal with. A full disk is not.
fn is_the_machines_fault(error: &anyhow::Error) -> bool {
    let is_refusal =
        error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == std::io::ErrorKind::PermissionDenied);
    !is_refusal && explain(error).exit == Exit::NotReady
}
