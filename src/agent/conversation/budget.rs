//! What the budget allows a request.

use super::output_cap::OutputCap;
use crate::config::{DSH, Price, Route, Settings};
use crate::journal::{State, Usage};
use crate::util::ModuleId;
use crate::util::money::Usd;
use crate::util::text::thousands;

/// A request with less room than this could not be answered.
const MIN_OUTPUT_TOKENS: u64 = 200;
/// A large module that is drafted file by file has about so many lines of code for each session.
const LINES_PER_AUTHOR: u64 = 100;

/// Why a request was not sent.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("the run is stopping")]
    Stopping,
    #[error("{0}")]
    Budget(Limit),
    #[error("{} of its {} tokens are spent; raise budget.per_module_max_tokens and run again", thousands(*spent), thousands(*limit))]
    ModuleBudget { spent: u64, limit: u64 },
}

/// The bound of the budget that has been reached.
#[derive(Debug, thiserror::Error)]
pub enum Limit {
    #[error("the token budget is used up: {} of {} spent, and the next request does not fit", thousands(*spent), thousands(*limit))]
    Tokens { spent: u64, limit: u64 },
    #[error("the budget is used up: {} of {} spent, and the next request could cost more than is left", spent.in_detail(), limit.in_full())]
    Cost { spent: Usd, limit: Usd },
    #[error("the cost cannot be held to a limit, since the price of {0} is unknown")]
    UnknownPrice(String),
    #[error("the cost cannot be held to a limit, since an agent or server of this task does not report its tokens")]
    UnknownTokens,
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
            Self::Budget(Limit::Cost { .. }) => "To carry on, run again with a higher --max-cost.",
            Self::Budget(Limit::UnknownPrice(_)) => {
                "To carry on, give it under `prices` in your settings, or run again with `--max-cost none`."
            }
            Self::Budget(Limit::UnknownTokens) => "To carry on without a limit, run again with `--max-cost none`.",
            _ => "To carry on, run again with a higher --max-tokens.",
        }
    }
}

/// The most that some requests can take from the budget.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reserved {
    tokens: u64,
    cost: Usd,
}

impl std::ops::AddAssign for Reserved {
    fn add_assign(&mut self, other: Self) {
        *self = Self { tokens: self.tokens + other.tokens, cost: self.cost + other.cost };
    }
}

impl std::ops::SubAssign for Reserved {
    fn sub_assign(&mut self, other: Self) {
        *self = Self { tokens: self.tokens - other.tokens, cost: self.cost - other.cost };
    }
}

/// The output tokens that one bound of the budget leaves a request.
struct Room {
    unspent: u64,
    /// Without what others have set aside.
    free: u64,
}

/// A request that is about to be sent.
pub struct BudgetRequest<'a> {
    pub module: Option<&'a ModuleId>,
    pub route: &'a Route,
    pub input_tokens: u64,
    /// What it sends again, at most. The budget in tokens does not count that, but it costs money.
    pub history_tokens: u64,
    pub cap: &'a OutputCap,
    /// What the service has shown that it takes.
    pub output_limit: Option<u64>,
    /// How many are open, which may all want to send one.
    pub sessions: usize,
}

impl BudgetRequest<'_> {
    /// The output tokens that it may have, or `None` while others have set aside what it needs.
    pub fn allowance(&self, state: &State, settings: &Settings, set_aside: Reserved) -> Result<Option<u64>, Halt> {
        let room = |limit: u64, spent: u64| {
            limit.checked_sub(spent + self.input_tokens).filter(|room| *room >= MIN_OUTPUT_TOKENS)
        };
        let (spent, limit) = (state.tokens.total.billable_tokens, settings.budget.stop_tokens());
        let unspent = room(limit, spent).ok_or(Halt::Budget(Limit::Tokens { spent, limit }))?;
        let in_money = self.room_in_money(state, settings, set_aside.cost).map_err(Halt::Budget)?;
        let (unspent, free) =
            (unspent.min(in_money.unspent), unspent.saturating_sub(set_aside.tokens).min(in_money.free));
        let mut most = self.cap.most.min(self.output_limit.unwrap_or(u64::MAX));
        if let Some((id, limit)) = self.module.zip(settings.budget.per_module_max_tokens) {
            let spent = state.family_tokens(id);
            most = most.min(room(limit, spent).ok_or(Halt::ModuleBudget { spent, limit })?);
        }
        // The first to ask must leave room for the sessions that are about to open.
        let unfinished = state.modules.values().filter(|module| self.module.is_some() && !module.is_done());
        let authors = |lines: u64| match lines < settings.runtime.separate_tests_from_lines {
            true => 1,
            false => (lines / LINES_PER_AUTHOR).max(2) as usize,
        };
        let expected = unfinished.map(|module| authors(module.node.lines)).sum();
        let agents = self.sessions.max(expected).min(settings.runtime.max_parallel.get());
        // Even a lone agent gets only half, so that a cut reply leaves enough for another try.
        let share = unspent / agents.max(2) as u64;
        let least = self.cap.least.min(most);
        // Near the end of the budget, agents take turns.
        Ok((free >= least || set_aside == Reserved::default()).then(|| share.clamp(least, most).min(free)))
    }

    /// What to set aside for it, if it may have so much output.
    pub fn worst_case(&self, output: u64, settings: &Settings) -> Reserved {
        let cost = settings.prices.of(self.route).map(|price| self.most_cost(output, price));
        Reserved { tokens: self.input_tokens + output, cost: cost.unwrap_or_default() }
    }

    fn most_cost(&self, output: u64, price: Price) -> Usd {
        // A cache may miss. But another agent reports the sum of a whole turn's requests, of which few can.
        let cached = if self.route.agent == DSH { 0 } else { self.history_tokens };
        Usage { input: self.input_tokens + self.history_tokens - cached, cached, output }.cost_at(price)
    }

    fn room_in_money(&self, state: &State, settings: &Settings, set_aside: Usd) -> Result<Room, Limit> {
        let Some(limit) = settings.budget.stop_cost() else { return Ok(Room { unspent: u64::MAX, free: u64::MAX }) };
        let price = settings.prices.of(self.route).ok_or_else(|| Limit::UnknownPrice(self.route.label()))?;
        let spent = state.tokens.total.cost().ok_or_else(|| {
            state.tokens.unpriced_models.first().cloned().map_or(Limit::UnknownTokens, Limit::UnknownPrice)
        })?;
        let output_after =
            |taken: Usd| limit.checked_sub(taken + self.most_cost(0, price)).map_or(0, |left| left.buys(price.output));
        let room = Room { unspent: output_after(spent), free: output_after(spent + set_aside) };
        if room.unspent < MIN_OUTPUT_TOKENS { Err(Limit::Cost { spent, limit }) } else { Ok(room) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{MaxCost, Role};
    use crate::journal::Event;

    fn request<'a>(route: &'a Route, cap: &'a OutputCap) -> BudgetRequest<'a> {
        BudgetRequest {
            module: None,
            route,
            input_tokens: 1000,
            history_tokens: 0,
            cap,
            output_limit: None,
            sessions: 1,
        }
    }

    #[test]
    fn requests_at_once_never_cost_more_than_the_limit_even_if_no_cache_is_hit() {
        let (mut random, mut settings) = (fastrand::Rng::with_seed(20), Settings::default());
        settings.budget.max_tokens = u64::MAX / 4;
        let cheap = settings.models.route(Role::Executor);
        let routes = [Route { model: "deepseek-v4-pro".into(), ..cheap.clone() }, cheap];
        let cap = OutputCap::new(&routes[0], 0);
        for _ in 0..200 {
            let limit = Usd::from_dollars(random.f64() * 3.0);
            settings.budget.max_cost = MaxCost(Some(limit));
            let (mut state, mut set_aside, mut open) = (State::default(), Reserved::default(), Vec::new());
            let mut is_stopped = false;
            while !is_stopped || !open.is_empty() {
                let (route, history_tokens) = (random.choice(&routes).unwrap(), random.u64(..50_000));
                let request = BudgetRequest { history_tokens, sessions: open.len(), ..request(route, &cap) };
                match request.allowance(&state, &settings, set_aside) {
                    Ok(Some(output)) if !is_stopped && random.u8(..4) > 0 => {
                        let usage = Usage { input: request.input_tokens + history_tokens, cached: 0, output };
                        open.push((request.worst_case(output, &settings), usage, settings.prices.of(route).unwrap()));
                        set_aside += request.worst_case(output, &settings);
                        continue;
                    }
                    Ok(None) => assert!(!open.is_empty(), "it waits for nobody"),
                    allowed => is_stopped |= allowed.is_err(),
                }
                let Some((reserved, usage, price)) = open.pop() else { continue };
                let (role, model, cost_usd) = (Role::Executor, String::new(), Some(usage.cost_at(price)));
                state.apply(None, &Event::Used { role, model, usage, estimated: false, cost_usd });
                set_aside -= reserved;
            }
            let spent = state.tokens.total.known_cost;
            assert!(spent <= limit && limit - spent < Usd::from_dollars(0.07), "{spent} of {limit}");
        }
    }

    #[test]
    fn a_request_gets_half_of_what_is_unspent_at_most_unless_it_needs_more_to_be_answered() {
        let mut settings = Settings::default();
        (settings.budget.max_tokens, settings.budget.stop_at) = (1_000_000, 1.0);
        let route = settings.models.route(Role::Executor);
        let cap = OutputCap::new(&route, 0);
        let alone = ModuleId::from("m1");
        for module in [None, Some(&alone)] {
            let allowed = |unspent: u64| {
                let request = BudgetRequest { module, ..request(&route, &cap) };
                let mut state = State::default();
                state.tokens.total.billable_tokens = 1_000_000 - request.input_tokens - unspent;
                request.allowance(&state, &settings, Reserved::default()).unwrap().unwrap()
            };
            assert_eq!([900_000, 200_000, 140_000].map(allowed), [cap.most, 100_000, 70_000]);
            assert_eq!([50_000, 30_000].map(allowed), [cap.least, 30_000]);
        }
    }
}
