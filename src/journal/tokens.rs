//! Token accounts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Usage;
use crate::config::Role;
use crate::util::ModuleId;
use crate::util::text::thousands;

/// The tokens and requests of one role, one module or the whole task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub struct Account {
    /// Uncached.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub output_tokens: u64,
    pub billable_tokens: u64,
    /// The part of those that no provider has reported.
    pub estimated_tokens: u64,
    pub calls: u64,
    pub sessions: u64,
    /// Turns whose tokens are unknown.
    pub unmetered_turns: u64,
}

/// An account as JSON, where an unknown count is null.
#[derive(Serialize, Deserialize)]
struct Written {
    input_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    output_tokens: Option<u64>,
    billable_tokens: Option<u64>,
    #[serde(default)]
    estimated_tokens: u64,
    calls: Option<u64>,
    sessions: u64,
    unmetered_turns: u64,
}

impl From<Account> for Written {
    fn from(account: Account) -> Self {
        Self {
            input_tokens: account.known(account.input_tokens),
            cache_read_tokens: account.known(account.cache_read_tokens),
            output_tokens: account.known(account.output_tokens),
            billable_tokens: account.known(account.billable_tokens),
            estimated_tokens: account.estimated_tokens,
            calls: account.known(account.calls),
            sessions: account.sessions,
            unmetered_turns: account.unmetered_turns,
        }
    }
}

impl From<Written> for Account {
    fn from(written: Written) -> Self {
        Self {
            input_tokens: written.input_tokens.unwrap_or_default(),
            cache_read_tokens: written.cache_read_tokens.unwrap_or_default(),
            output_tokens: written.output_tokens.unwrap_or_default(),
            billable_tokens: written.billable_tokens.unwrap_or_default(),
            estimated_tokens: written.estimated_tokens,
            calls: written.calls.unwrap_or_default(),
            sessions: written.sessions,
            unmetered_turns: written.unmetered_turns,
        }
    }
}

impl Account {
    /// One of its counts, unless no turn of it has reported any.
    pub fn known(&self, count: u64) -> Option<u64> {
        (self.calls > 0 || self.unmetered_turns == 0).then_some(count)
    }

    /// One of its counts, for a person.
    pub fn show(&self, count: u64) -> String {
        match self.known(count) {
            None => "unknown".into(),
            Some(count) if self.unmetered_turns > 0 => format!("at least {}", thousands(count)),
            Some(count) => thousands(count),
        }
    }

    pub fn show_billable(&self) -> String {
        let about = if self.estimated_tokens > 0 && self.unmetered_turns == 0 { "about " } else { "" };
        format!("{about}{}", self.show(self.billable_tokens))
    }
}

/// A task's bill.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tokens {
    #[serde(flatten)]
    pub total: Account,
    pub by_role: BTreeMap<Role, Account>,
    pub by_module: BTreeMap<ModuleId, Account>,
}

impl Tokens {
    pub fn add_call(&mut self, role: Role, module: Option<&ModuleId>, usage: Usage, is_estimate: bool) {
        for account in self.accounts(role, module) {
            account.input_tokens += usage.input;
            account.cache_read_tokens += usage.cached;
            account.output_tokens += usage.output;
            account.billable_tokens += usage.input + usage.output;
            account.estimated_tokens += if is_estimate { usage.input + usage.output } else { 0 };
            account.calls += 1;
        }
    }

    pub fn add_unmetered_turn(&mut self, role: Role, module: Option<&ModuleId>) {
        self.accounts(role, module).for_each(|account| account.unmetered_turns += 1);
    }

    pub fn add_session(&mut self, role: Role, module: Option<&ModuleId>) {
        self.accounts(role, module).for_each(|account| account.sessions += 1);
    }

    pub fn billable(&self, module: &str) -> u64 {
        self.of(module).billable_tokens
    }

    pub fn of(&self, module: &str) -> Account {
        self.by_module.get(module).copied().unwrap_or_default()
    }

    /// The modules that cost most, dearest first.
    pub fn ranking(&self) -> String {
        let mut modules: Vec<_> = self.by_module.iter().map(|(id, account)| (account.billable_tokens, id)).collect();
        modules.sort_by(|a, b| b.cmp(a));
        let shown = modules.iter().take(5).map(|(_, id)| format!("{id} {}", self.of(id).show_billable()));
        shown.collect::<Vec<_>>().join(", ")
    }

    fn accounts(&mut self, role: Role, module: Option<&ModuleId>) -> impl Iterator<Item = &mut Account> {
        let of_module = module.map(|id| self.by_module.entry(id.to_owned()).or_default());
        [&mut self.total, self.by_role.entry(role).or_default()].into_iter().chain(of_module)
    }
}
