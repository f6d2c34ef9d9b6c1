//! What the budget allows a request.

use super::output_cap::OutputCap;
use crate::config::Settings;
use crate::journal::State;
use crate::util::ModuleId;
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

/// A request that is about to be sent.
pub struct BudgetRequest<'a> {
    pub module: Option<&'a ModuleId>,
    pub input_tokens: u64,
    pub cap: &'a OutputCap,
    /// What the service has shown that it takes.
    pub output_limit: Option<u64>,
    /// How many are open, which may all want to send one.
    pub sessions: usize,
}

impl BudgetRequest<'_> {
    /// The output tokens that it may have, or `None` while others have set aside what it needs.
    pub fn allowance(&self, state: &State, settings: &Settings, set_aside: u64) -> Result<Option<u64>, Halt> {
        let room = |limit: u64, spent: u64| {
            limit.checked_sub(spent + self.input_tokens).filter(|room| *room >= MIN_OUTPUT_TOKENS)
        };
        let (spent, limit) = (state.tokens.total.billable_tokens, settings.budget.stop_tokens());
        let unspent = room(limit, spent).ok_or(Halt::Budget(Limit::Tokens { spent, limit }))?;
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
        let (least, free) = (self.cap.least.min(most), unspent.saturating_sub(set_aside));
        // Near the end of the budget, agents take turns.
        Ok((free >= least || set_aside == 0).then(|| share.clamp(least, most).min(free)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Role;

    #[test]
    fn a_request_gets_half_of_what_is_unspent_at_most_unless_it_needs_more_to_be_answered() {
        let mut settings = Settings::default();
        (settings.budget.max_tokens, settings.budget.stop_at) = (1_000_000, 1.0);
        let cap = OutputCap::new(&settings.models.route(Role::Executor), 0);
        let alone = ModuleId::from("m1");
        for module in [None, Some(&alone)] {
            let allowed = |unspent: u64| {
                let request = BudgetRequest { module, input_tokens: 1000, cap: &cap, output_limit: None, sessions: 1 };
                let mut state = State::default();
                state.tokens.total.billable_tokens = 1_000_000 - request.input_tokens - unspent;
                request.allowance(&state, &settings, 0).unwrap().unwrap()
            };
            assert_eq!([900_000, 200_000, 140_000].map(allowed), [cap.most, 100_000, 70_000]);
            assert_eq!([50_000, 30_000].map(allowed), [cap.least, 30_000]);
        }
    }
}
