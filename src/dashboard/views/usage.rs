//! Tokens and money. The tokens have the names that the Python AutoKnit's clients know.

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Role;
use crate::dashboard::run::WatchedRun;
use crate::journal::Account;
use crate::util::money::Usd;

/// The tokens that a task has used and their cost, as far as they are known.
#[derive(PartialEq, Serialize)]
pub struct Spent {
    token_used: Option<u64>,
    unmetered_turns: u64,
    cost_usd: Option<Usd>,
    known_cost_usd: Usd,
}

impl Spent {
    pub fn of(account: &Account) -> Self {
        Self {
            token_used: account.known(account.billable_tokens),
            unmetered_turns: account.unmetered_turns,
            cost_usd: account.cost(),
            known_cost_usd: account.known_cost,
        }
    }
}

pub fn usage(run: &WatchedRun) -> Value {
    let (tokens, history, now) = (run.tokens(), &run.history, run.now());
    let role_time = history.time_by(now, |span| span.role);
    let module_time = history.time_by(now, |span| span.module.as_deref());
    let of_role = |role: Role| {
        let account = tokens.by_role.get(&role).copied().unwrap_or_default();
        figures(&account, role_time.get(role.name()).copied().unwrap_or(0))
    };
    let of_module = |id: &str, account: &Account| figures(account, module_time.get(&Some(id)).copied().unwrap_or(0));
    let other_time = module_time.get(&None).unwrap_or(&0).saturating_sub(*role_time.get("planner").unwrap_or(&0));
    json!({
        "run": figures(&tokens.total, history.elapsed_ms(now)),
        "planner": of_role(Role::Planner),
        "other": figures(&history.other.total, other_time),
        "per_role": tokens.by_role.keys().map(|role| (role.name(), of_role(*role))).collect::<Value>(),
        "per_module": tokens.by_module.iter().map(|(id, account)| (id.as_str(), of_module(id, account))).collect::<Value>(),
        "max_tokens": run.state().max_tokens,
        "max_cost_usd": run.state().max_cost,
        "unpriced_models": tokens.unpriced_models,
    })
}

fn figures(account: &Account, duration_ms: u64) -> Value {
    let total_input = account.input_tokens + account.cache_read_tokens;
    json!({
        "input": account.known(account.input_tokens),
        "output": account.known(account.output_tokens),
        "cache_read": account.known(account.cache_read_tokens),
        "billable": account.known(account.billable_tokens),
        "estimated": account.estimated_tokens,
        "total_input": account.known(total_input),
        "cache_rate": (total_input > 0).then(|| account.cache_read_tokens as f64 / total_input as f64),
        "cost_usd": account.cost(),
        "known_cost_usd": account.known_cost,
        "calls": account.calls,
        "unmetered_turns": account.unmetered_turns,
        "duration_ms": duration_ms,
    })
}
