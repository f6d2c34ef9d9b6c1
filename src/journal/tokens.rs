//! Token accounts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Usage;
use crate::config::Role;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Uncached.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub output_tokens: u64,
    pub billable_tokens: u64,
    pub calls: u64,
    pub sessions: u64,
    /// Turns whose tokens are unknown.
    pub unmetered_turns: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tokens {
    #[serde(flatten)]
    pub total: Account,
    pub by_role: BTreeMap<Role, Account>,
    pub by_module: BTreeMap<String, Account>,
}

impl Tokens {
    pub fn add_call(&mut self, role: Role, module: Option<&str>, usage: Usage) {
        for account in self.accounts(role, module) {
            account.input_tokens += usage.input;
            account.cache_read_tokens += usage.cached;
            account.output_tokens += usage.output;
            account.billable_tokens += usage.input + usage.output;
            account.calls += 1;
        }
    }

    pub fn add_unmetered_turn(&mut self, role: Role, module: Option<&str>) {
        self.accounts(role, module).for_each(|account| account.unmetered_turns += 1);
    }

    pub fn add_session(&mut self, role: Role, module: Option<&str>) {
        self.accounts(role, module).for_each(|account| account.sessions += 1);
    }

    pub fn billable(&self, module: &str) -> u64 {
        self.by_module.get(module).map_or(0, |account| account.billable_tokens)
    }

    /// The modules that cost most, dearest first.
    pub fn ranking(&self) -> String {
        let mut modules: Vec<_> = self.by_module.iter().map(|(id, account)| (account.billable_tokens, id)).collect();
        modules.sort_by(|a, b| b.cmp(a));
        let shown =
            modules.iter().take(5).map(|(tokens, id)| format!("{id} {}", crate::base::text::thousands(*tokens)));
        shown.collect::<Vec<_>>().join(", ")
    }

    fn accounts(&mut self, role: Role, module: Option<&str>) -> impl Iterator<Item = &mut Account> {
        let of_module = module.map(|id| self.by_module.entry(id.to_owned()).or_default());
        [&mut self.total, self.by_role.entry(role).or_default()].into_iter().chain(of_module)
    }
}
