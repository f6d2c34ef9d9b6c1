//! The host of a turn. A request is sent only once the most that it can cost has been set aside from the budget.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::watch;

use super::backoff::Backoff;
use super::budget::{BudgetRequest, Halt, Limit, Reserved};
use super::output_cap::is_about_the_cap;
use super::repetition::LoopState;
use super::{Conversation, NoTools, Toolbox};
use crate::agent::{AgentFault, Bill, Call, Cut, Host, Message, Permit, Tool};
use crate::config::Budget;
use crate::journal::{Event, Usage};
use crate::util::error::{Exit, explain};
use crate::util::text::estimate_tokens;

/// A service that refuses even this much output has another reason.
const SMALLEST_CAP: u64 = 2000;
const REPEATING: &str = "\n[From the program that runs your tools: your calls are repeating, and give nothing new. Go back \
                         to your assignment and take its next step. A few more repeats will end your turn.]\n";

/// Ends a turn as if the model had been cut off.
#[derive(Debug, thiserror::Error)]
#[error("the turn was ended")]
pub(super) struct EndOfTurn(pub Cut);

/// The turn's clock.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    pub used: Duration,
    /// It stands still while the turn waits for the budget or the service.
    pub is_stopped: bool,
}

/// The host of one turn: it permits each request, counts its tokens and runs its tool calls.
pub(super) struct Meter<'a, 'c> {
    conversation: &'a mut Conversation<'c>,
    toolbox: &'a mut dyn Toolbox,
    clock: watch::Sender<Clock>,
    /// What the next request adds to the conversation.
    unsent_bytes: usize,
    steps: usize,
    request: Option<OpenRequest>,
    /// The turn's time before its latest request. A request that fails takes none.
    time_before: Duration,
}

/// One that is under way.
struct OpenRequest {
    reserved: Reserved,
    streamed_bytes: usize,
}

impl<'a, 'c> Meter<'a, 'c> {
    pub fn new(
        conversation: &'a mut Conversation<'c>,
        toolbox: &'a mut dyn Toolbox,
        clock: watch::Sender<Clock>,
        prompt: &Message,
    ) -> Self {
        // The provider may have none of it cached, but for an opening, which it has just been sent.
        let profile = &conversation.profile;
        let tools: usize = profile.tools.iter().map(|tool| tool.definition().to_string().len()).sum();
        let unsent_bytes = profile.system_prompt.len() + tools + prompt.weight_in_bytes();
        Self { conversation, toolbox, clock, unsent_bytes, steps: 0, request: None, time_before: Duration::ZERO }
    }

    /// Waits until the service is open and the budget has room. Returns the output tokens that are set aside.
    async fn reserve(&mut self) -> Result<u64> {
        self.settle(Bill::Lost)?;
        self.clock.send_modify(|clock| (clock.is_stopped, self.time_before) = (true, clock.used));
        let Conversation { pool, role, module, ref profile, ref cap, ref opening, .. } = *self.conversation;
        let input_tokens = estimate_tokens(self.unsent_bytes);
        let opening_tokens = opening.as_ref().map_or(0, |opening| estimate_tokens(opening.weight_in_bytes()));
        let history_tokens =
            pool.journal.view(|state| state.tokens.longest_conversation(role, module)).max(opening_tokens);
        let (output, reserved) = loop {
            let (output_limit, closed_until) = pool.facts(&profile.route, |it| (it.output_limit, it.closed_until));
            let output_limit = [output_limit, self.conversation.limit_on_trial].into_iter().flatten().min();
            self.conversation.wait_until(closed_until).await?;
            let claim = BudgetRequest {
                module,
                route: &profile.route,
                input_tokens,
                history_tokens,
                cap,
                output_limit,
                sessions: pool.open_sessions.load(Ordering::Relaxed),
            };
            {
                let mut set_aside = pool.set_aside();
                if let Some(output) = pool.journal.view(|state| claim.allowance(state, &pool.settings, *set_aside))? {
                    let reserved = claim.worst_case(output, &pool.settings);
                    *set_aside += reserved;
                    break (output, reserved);
                }
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        };
        self.request = Some(OpenRequest { reserved, streamed_bytes: 0 });
        self.conversation.cap.given = output;
        self.clock.send_modify(|clock| clock.is_stopped = false);
        Ok(output)
    }

    /// Tokens cannot bound an agent that reports none, so turns and time do.
    fn require_room_for_unmetered_turn(&self) -> Result<(), Halt> {
        let pool = self.conversation.pool;
        let Budget { max_unmetered_turns: turns, max_unmetered_s: seconds, .. } = pool.settings.budget;
        if self.conversation.is_unmetered {
            return Ok(());
        }
        if pool.settings.budget.max_cost.0.is_some() {
            return Err(Halt::Budget(Limit::UnknownTokens));
        }
        if pool.journal.view(|state| state.tokens.total.unmetered_turns) >= turns {
            return Err(Halt::Budget(Limit::UnmeteredTurns(turns)));
        }
        if pool.time_at_work().as_secs() >= seconds {
            return Err(Halt::Budget(Limit::UnmeteredTime(seconds)));
        }
        Ok(())
    }

    fn count_as_unmetered(&mut self) -> Result<()> {
        let Conversation { pool, role, ref profile, ref mut is_unmetered, .. } = *self.conversation;
        pool.facts(&profile.route, |facts| facts.is_unmetered = true);
        if std::mem::replace(is_unmetered, true) {
            return Ok(());
        }
        let model = profile.route.label();
        self.conversation.record(Event::Unmetered { role, model })
    }

    fn count(&mut self, usage: Usage, estimated: bool) -> Result<()> {
        let Conversation { pool, role, ref profile, .. } = *self.conversation;
        let cost_usd = pool.settings.prices.of(&profile.route).map(|price| usage.cost_at(price));
        self.conversation.record(Event::Used { role, model: profile.route.label(), usage, estimated, cost_usd })?;
        let (total, warned) = pool.journal.view(|state| (state.tokens.total, state.budget_warned));
        let (spent, budget) = (total.billable_tokens, pool.settings.budget);
        let max_cost_usd = budget.max_cost.0.filter(|limit| total.known_cost >= limit.times(budget.warn_at));
        if (spent >= budget.warn_tokens() || max_cost_usd.is_some()) && !warned {
            pool.journal.record(None, Event::BudgetWarning { spent, max_tokens: budget.max_tokens, max_cost_usd })?;
        }
        Ok(())
    }

    fn require_steps_left(&self) -> Result<(), EndOfTurn> {
        let limit = self.conversation.pool.settings.runtime.max_steps_per_turn.get();
        if self.steps < limit { Ok(()) } else { Err(EndOfTurn(Cut::TurnLimit)) }
    }
}

#[async_trait]
impl Host for Meter<'_, '_> {
    fn known_answer(&mut self) -> Option<String> {
        let copied = self.conversation.copied_answer.take();
        copied.or_else(|| self.toolbox.has_finished().then(|| "Done.".into()))
    }

    async fn permit_request(&mut self) -> Result<Permit> {
        self.require_steps_left()?;
        if self.conversation.pool.facts(&self.conversation.profile.route, |facts| facts.is_unmetered) {
            self.require_room_for_unmetered_turn()?;
        }
        Ok(Permit { max_tokens: self.reserve().await?, reasoning_effort: self.conversation.cap.effort })
    }

    async fn permit_turn(&mut self, reports_usage: bool) -> Result<()> {
        self.permit_request().await?;
        if reports_usage {
            return Ok(());
        }
        self.settle(Bill::Free)?;
        // Counted at its start and under the lock, so that neither a kill nor another agent lets one more through.
        let _alone = self.conversation.pool.set_aside();
        self.require_room_for_unmetered_turn()?;
        self.count_as_unmetered()
    }

    fn permit_step(&mut self) -> Result<()> {
        self.require_steps_left()?;
        self.steps += 1;
        Ok(())
    }

    fn streamed(&mut self, bytes: usize) -> Result<()> {
        self.request.iter_mut().for_each(|request| request.streamed_bytes += bytes);
        Ok(())
    }

    fn settle(&mut self, bill: Bill) -> Result<()> {
        let Some(request) = self.request.take() else { return Ok(()) };
        let counted = match bill {
            Bill::Free => Ok(()),
            Bill::Reported(usage) => {
                (self.unsent_bytes, self.steps, self.conversation.backoff) = (0, self.steps + 1, Backoff::default());
                let Conversation { pool, ref profile, ref mut limit_on_trial, .. } = *self.conversation;
                if let Some(limit) = limit_on_trial.take() {
                    pool.facts(&profile.route, |facts| facts.output_limit = Some(limit));
                }
                if usage == Usage::default() { self.count_as_unmetered() } else { self.count(usage, false) }
            }
            Bill::Lost => {
                let [input, output] = [self.unsent_bytes, request.streamed_bytes].map(estimate_tokens);
                self.conversation.backoff.lost_tokens += input + output;
                self.count(Usage { input, cached: 0, output }, true)
            }
        };
        *self.conversation.pool.set_aside() -= request.reserved;
        counted
    }

    async fn recover(&mut self, fault: AgentFault) -> Result<()> {
        self.clock.send_replace(Clock { used: self.time_before, is_stopped: true });
        let cap = self.conversation.cap.given;
        match fault {
            AgentFault::Unavailable(outage) => self.conversation.wait_out(&outage).await,
            // Services word their limits in many ways, and a refusal is free, so halving finds it.
            AgentFault::Refused(reason) if is_about_the_cap(&reason) && cap > SMALLEST_CAP => {
                self.conversation.limit_on_trial = Some(cap / 2);
                Ok(())
            }
            fault => Err(fault.into()),
        }
    }

    async fn call_tool(&mut self, name: &str, input: &Value) -> Result<Message> {
        let Conversation { pool, role, ref profile, .. } = *self.conversation;
        let outcome = match profile.tools.iter().find(|tool| tool.name() == name) {
            Some(Tool::OfAServer(tool)) => pool.servers.call(role, tool, input).await,
            Some(_) => self.toolbox.call(name, input).await,
            None => NoTools.call(name, input).await,
        };
        let mut result = match outcome {
            Ok(result) => result,
            Err(error) if is_the_machines_fault(&error) => return Err(error),
            Err(error) => format!("error: {error:#}\n"),
        };
        match self.conversation.repetition.note(name, input, &result) {
            LoopState::Progress => {}
            LoopState::Repeating => result += REPEATING,
            LoopState::Stuck => return Err(EndOfTurn(Cut::Repetition).into()),
        }
        self.conversation.bad_calls = 0;
        let result = self.conversation.message(result, self.toolbox.take_pictures());
        self.unsent_bytes += result.weight_in_bytes();
        Ok(result)
    }

    fn note_rejected_call(&mut self, call: &Call) -> Result<()> {
        match self.conversation.repetition.note(&call.name, &call.path.clone().into(), "error: rejected") {
            LoopState::Stuck => Err(EndOfTurn(Cut::Repetition).into()),
            _ => Ok(()),
        }
    }
}

/// A request that is cancelled is paid for as far as it got.
impl Drop for Meter<'_, '_> {
    fn drop(&mut self) {
        let _ = self.settle(Bill::Lost);
    }
}

/// A refused path is the model's to deal with. A full disk is not.
fn is_the_machines_fault(error: &anyhow::Error) -> bool {
    let is_refusal =
        error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == std::io::ErrorKind::PermissionDenied);
    !is_refusal && explain(error).exit == Exit::NotReady
}
