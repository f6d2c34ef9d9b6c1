//! The host of a turn. A request is sent only once the most that it can cost has been set aside from the budget.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use super::{Conversation, Toolbox};
use crate::agent::Host;
use crate::base::error::{Exit, explain};
use crate::base::text::{estimate_tokens, thousands};
use crate::config::{Budget, Role};
use crate::journal::{Event, State, Usage};

/// dsh's own default.
const MAX_OUTPUT_TOKENS: u64 = 256_000;
/// A request with less room than this could not be answered.
const MIN_OUTPUT_TOKENS: u64 = 200;
/// Ample room for an answer and its reasoning, and for each line that an executor is to write.
const AMPLE_TOKENS: u64 = 16_000;
const AMPLE_TOKENS_PER_LINE: u64 = 50;

/// Why a request was not sent.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("the run is stopping")]
    Stopping,
    #[error("{0}")]
    Budget(Limit),
    #[error("{} of its {} tokens are spent; raise budget.per_module_max_tokens and run again", thousands(*spent), thousands(*limit))]
    ModuleBudget { spent: u64, limit: u64 },
    #[error("the turn has had all its steps")]
    Steps,
}

#[derive(Debug, thiserror::Error)]
pub enum Limit {
    #[error("the token budget is used up: {} of {} spent, and the next request does not fit", thousands(*spent), thousands(*limit))]
    Tokens { spent: u64, limit: u64 },
    #[error("turns of unknown cost have reached budget.max_unmetered_turns, which is {0}")]
    UnmeteredTurns(u64),
    #[error("turns of unknown cost have gone on for budget.max_unmetered_s, which is {0}")]
    UnmeteredTime(u64),
}

impl Halt {
    pub fn next_step(&self) -> &'static str {
        match self {
            Self::Budget(Limit::UnmeteredTurns(_)) => "To carry on, raise that setting and run again.",
            Self::Budget(Limit::UnmeteredTime(_)) => "To carry on, run again.",
            _ => "To carry on, run again with a higher --max-tokens.",
        }
    }
}

pub(super) struct Meter<'a> {
    conversation: &'a Conversation<'a>,
    toolbox: &'a mut dyn Toolbox,
    /// What the next request adds to the conversation.
    unsent_bytes: usize,
    reserved: u64,
    steps: usize,
    /// The agent is to report the whole turn's usage, and has not yet.
    is_owed_usage: bool,
    /// The journal has this turn as one whose tokens are unknown.
    is_unmetered: bool,
    /// The end of the turn's time. Waiting for room in the budget puts it off.
    deadline: watch::Sender<Instant>,
}

impl<'a> Meter<'a> {
    pub fn new(conversation: &'a Conversation<'a>, toolbox: &'a mut dyn Toolbox, prompt: &str) -> Self {
        let Conversation { crew, profile, .. } = conversation;
        // A larger number would overflow the clock.
        let limit_s = crew.settings.runtime.turn_timeout_s.get().min(u32::MAX.into());
        // The provider may have none of it cached.
        let tools: usize = profile.tools.iter().map(|tool| tool.definition().to_string().len()).sum();
        Self {
            conversation,
            toolbox,
            unsent_bytes: profile.system_prompt.len() + tools + prompt.len(),
            reserved: 0,
            steps: 0,
            is_owed_usage: false,
            is_unmetered: false,
            deadline: watch::Sender::new(Instant::now() + Duration::from_secs(limit_s)),
        }
    }

    pub fn time_is_up(&self) -> impl Future<Output = ()> + use<> {
        let deadline = self.deadline.subscribe();
        async move {
            while let Some(end) = { Some(*deadline.borrow()).filter(|end| *end > Instant::now()) } {
                tokio::time::sleep_until(end).await;
            }
        }
    }

    /// The output tokens that the request may have, or `None` while others have set aside what it needs.
    fn allowance(&self, state: &State, set_aside: u64) -> Result<Option<u64>, Halt> {
        let Conversation { crew, module, role, profile, .. } = self.conversation;
        let (budget, input) = (&crew.settings.budget, estimate_tokens(self.unsent_bytes));
        if module.is_some() && state.stop.is_some() {
            return Err(Halt::Stopping);
        }
        let room = |limit: u64, spent: u64| limit.checked_sub(spent + input).filter(|room| *room >= MIN_OUTPUT_TOKENS);
        let (spent, limit) = (state.tokens.total.billable_tokens, budget.stop_tokens());
        let free = room(limit, spent).ok_or(Halt::Budget(Limit::Tokens { spent, limit }))?.saturating_sub(set_aside);
        let mut most = profile.route.output_limit().unwrap_or(MAX_OUTPUT_TOKENS);
        if let Some((id, limit)) = module.zip(budget.per_module_max_tokens) {
            let spent = state.family_tokens(id);
            most = most.min(room(limit, spent).ok_or(Halt::ModuleBudget { spent, limit })?);
        }
        let ample = most.min(match (role, module) {
            (Role::Executor, Some(id)) => AMPLE_TOKENS + AMPLE_TOKENS_PER_LINE * state.modules[*id].node.lines,
            (_, Some(_)) => AMPLE_TOKENS,
            (_, None) => MAX_OUTPUT_TOKENS,
        });
        let share = free / (crew.settings.runtime.max_parallel.get() as u64).saturating_mul(2);
        // An answer that is cut short is paid for and lost, so near the end of the budget agents take turns.
        Ok((free >= ample || set_aside == 0).then(|| share.clamp(ample, most).min(free)))
    }

    fn try_reserve(&mut self) -> Result<Option<u64>, Halt> {
        let crew = self.conversation.crew;
        let mut set_aside = crew.set_aside();
        let allowance = crew.journal.view(|state| self.allowance(state, *set_aside))?;
        self.reserved = allowance.map_or(0, |output| output + estimate_tokens(self.unsent_bytes));
        *set_aside += self.reserved;
        Ok(allowance)
    }

    /// Tokens cannot bound an agent that reports none, so turns and time do.
    fn require_room_for_unmetered_turn(&self) -> Result<(), Halt> {
        let crew = self.conversation.crew;
        let Budget { max_unmetered_turns: turns, max_unmetered_s: seconds, .. } = crew.settings.budget;
        if crew.journal.view(|state| state.tokens.total.unmetered_turns) >= turns {
            return Err(Halt::Budget(Limit::UnmeteredTurns(turns)));
        }
        if crew.started.elapsed().as_secs() >= seconds {
            return Err(Halt::Budget(Limit::UnmeteredTime(seconds)));
        }
        Ok(())
    }

    fn count_as_unmetered(&mut self) -> Result<()> {
        let Conversation { crew, role, profile, .. } = self.conversation;
        crew.unmetered_routes().insert(profile.route.clone());
        match std::mem::replace(&mut self.is_unmetered, true) {
            true => Ok(()),
            false => self.record(Event::Unmetered { role: *role, model: profile.route.label() }),
        }
    }

    fn require_steps_left(&self) -> Result<(), Halt> {
        let limit = self.conversation.crew.settings.runtime.max_steps_per_turn.get();
        if self.steps < limit { Ok(()) } else { Err(Halt::Steps) }
    }

    fn release(&mut self) {
        *self.conversation.crew.set_aside() -= std::mem::take(&mut self.reserved);
    }

    fn record(&self, event: Event) -> Result<()> {
        self.conversation.crew.journal.record(self.conversation.module, event)
    }
}

#[async_trait]
impl Host for Meter<'_> {
    async fn permit_request(&mut self) -> Result<u64> {
        self.require_steps_left()?;
        let Conversation { crew, profile, .. } = self.conversation;
        if self.steps == 0 && crew.unmetered_routes().contains(&profile.route) {
            self.require_room_for_unmetered_turn()?;
        }
        self.release();
        loop {
            if let Some(allowance) = self.try_reserve()? {
                return Ok(allowance);
            }
            let start = Instant::now();
            tokio::time::sleep(Duration::from_millis(25)).await;
            self.deadline.send_modify(|end| *end += start.elapsed());
        }
    }

    async fn permit_turn(&mut self, reports_usage: bool) -> Result<()> {
        self.permit_request().await?;
        self.is_owed_usage = reports_usage;
        if reports_usage {
            return Ok(());
        }
        self.release();
        // Counted at its start and under the lock, so that neither a kill nor another agent lets one more through.
        let _alone = self.conversation.crew.set_aside();
        self.require_room_for_unmetered_turn()?;
        self.count_as_unmetered()
    }

    fn permit_step(&mut self) -> Result<()> {
        self.require_steps_left()?;
        self.steps += 1;
        Ok(())
    }

    fn used(&mut self, usage: Usage) -> Result<()> {
        let Conversation { crew, role, profile, .. } = self.conversation;
        if usage == Usage::default() {
            self.count_as_unmetered()?;
        } else {
            self.record(Event::Used { role: *role, model: profile.route.label(), usage })?;
        }
        self.release();
        (self.unsent_bytes, self.steps, self.is_owed_usage) = (0, self.steps + 1, false);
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
        if self.is_owed_usage {
            let _ = self.count_as_unmetered();
        }
        self.release();
    }
}

/// A refused path is the model's to deal with. A full disk is not.
fn is_the_machines_fault(error: &anyhow::Error) -> bool {
    let is_refusal =
        error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == std::io::ErrorKind::PermissionDenied);
    !is_refusal && explain(error).exit == Exit::NotReady
}
