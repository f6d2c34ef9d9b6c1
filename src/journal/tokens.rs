//! What was spent, in tokens and in money.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Event, Usage};
use crate::config::{Price, Prices, Role};
use crate::util::ModuleId;
use crate::util::money::Usd;
use crate::util::text::thousands;

impl Usage {
    pub fn cost_at(self, price: Price) -> Usd {
        price.input.for_tokens(self.input)
            + price.of_cached_input().for_tokens(self.cached)
            + price.output.for_tokens(self.output)
    }
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { input: self.input + other.input, cached: self.cached + other.cached, output: self.output + other.output }
    }
}

/// The tokens, money and requests of one role, one module or the whole task. It prints as `63,607 tokens ($0.06)`.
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
    /// Of the calls whose price is known, cached input included.
    pub known_cost: Usd,
    pub unpriced_calls: u64,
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
    cost_usd: Option<Usd>,
    known_cost_usd: Usd,
    unpriced_calls: u64,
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
            cost_usd: account.cost(),
            known_cost_usd: account.known_cost,
            unpriced_calls: account.unpriced_calls,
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
            known_cost: written.known_cost_usd,
            unpriced_calls: written.unpriced_calls,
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

    /// None if any part of it is unknown.
    pub fn cost(&self) -> Option<Usd> {
        self.cost_since(&Self::default())
    }

    /// The same for what has been added to `earlier`.
    pub fn cost_since(&self, earlier: &Self) -> Option<Usd> {
        let is_known = (self.unpriced_calls, self.unmetered_turns) == (earlier.unpriced_calls, earlier.unmetered_turns);
        is_known.then(|| self.known_cost - earlier.known_cost)
    }

    /// `$0.06`, `at least $0.06` or `cost unknown`.
    pub fn show_cost(&self) -> String {
        self.word_cost(self.known_cost.to_string(), "cost unknown")
    }

    /// For a column, whose heading says what it is.
    pub fn cost_cell(&self) -> String {
        self.word_cost(self.known_cost.in_detail(), "unknown")
    }

    fn word_cost(&self, amount: String, unknown: &str) -> String {
        match self.cost() {
            Some(_) => amount,
            None if self.known_cost > Usd::ZERO => format!("at least {amount}"),
            None => unknown.into(),
        }
    }
}

impl std::fmt::Display for Account {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(&format!("{} tokens ({})", self.show_billable(), self.show_cost()))
    }
}

/// A task's bill.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tokens {
    #[serde(flatten)]
    pub total: Account,
    pub by_role: BTreeMap<Role, Account>,
    pub by_module: BTreeMap<ModuleId, Account>,
    /// Those that were called while their price was unknown, and have got none since.
    pub unpriced_models: BTreeSet<String>,
    /// Their requests, added up, with how many those are. Only a fold of the journal has these, and the next.
    #[serde(skip)]
    unpriced: BTreeMap<(String, Spender), (Usage, u64)>,
    #[serde(skip)]
    longest_conversations: BTreeMap<Spender, u64>,
}

type Spender = (Role, Option<ModuleId>);

impl Tokens {
    pub fn apply(&mut self, module: Option<&ModuleId>, event: &Event) {
        match *event {
            Event::SessionOpened { role, .. } => self.accounts(role, module).for_each(|account| account.sessions += 1),
            Event::Unmetered { role, .. } => {
                self.accounts(role, module).for_each(|account| account.unmetered_turns += 1);
            }
            Event::Used { role, ref model, usage, estimated, cost_usd } => {
                self.add_call(role, module, usage, estimated, cost_usd);
                if cost_usd.is_none() {
                    self.keep_for_pricing(model, (role, module.cloned()), usage);
                }
            }
            Event::Priced { ref model, price } => self.price_earlier_calls(model, price),
            _ => {}
        }
    }

    /// The events that would put these prices on the calls that have none.
    pub fn late_prices(&self, prices: &Prices) -> Vec<Event> {
        let priced = |model: &String| Some(Event::Priced { model: model.clone(), price: prices.given_for(model)? });
        self.unpriced_models.iter().filter_map(priced).collect()
    }

    /// The most tokens that one conversation of this role has held, for this module.
    pub fn longest_conversation(&self, role: Role, module: Option<&ModuleId>) -> u64 {
        self.longest_conversations.get(&(role, module.cloned())).copied().unwrap_or(0)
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
        let shown = modules.iter().take(5).map(|(_, id)| format!("{id} {}", self.of(id)));
        shown.collect::<Vec<_>>().join(", ")
    }

    fn add_call(&mut self, role: Role, module: Option<&ModuleId>, usage: Usage, is_estimate: bool, cost: Option<Usd>) {
        for account in self.accounts(role, module) {
            account.input_tokens += usage.input;
            account.cache_read_tokens += usage.cached;
            account.output_tokens += usage.output;
            account.billable_tokens += usage.input + usage.output;
            account.estimated_tokens += if is_estimate { usage.input + usage.output } else { 0 };
            account.calls += 1;
            account.known_cost += cost.unwrap_or_default();
            account.unpriced_calls += u64::from(cost.is_none());
        }
        let longest = self.longest_conversations.entry((role, module.cloned())).or_default();
        *longest = (usage.input + usage.cached + usage.output).max(*longest);
    }

    fn keep_for_pricing(&mut self, model: &str, spender: Spender, usage: Usage) {
        self.unpriced_models.insert(model.to_owned());
        let (sum, calls) = self.unpriced.entry((model.to_owned(), spender)).or_default();
        (*sum, *calls) = (*sum + usage, *calls + 1);
    }

    fn price_earlier_calls(&mut self, model: &str, price: Price) {
        self.unpriced_models.remove(model);
        let waiting: Vec<_> = self.unpriced.extract_if(.., |(own, _), _| own == model).collect();
        for ((_, (role, module)), (usage, calls)) in waiting {
            for account in self.accounts(role, module.as_ref()) {
                account.known_cost += usage.cost_at(price);
                account.unpriced_calls -= calls;
            }
        }
    }

    fn accounts(&mut self, role: Role, module: Option<&ModuleId>) -> impl Iterator<Item = &mut Account> {
        let of_module = module.map(|id| self.by_module.entry(id.to_owned()).or_default());
        [&mut self.total, self.by_role.entry(role).or_default()].into_iter().chain(of_module)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flash() -> Price {
        Price::at_deepseek("deepseek-flash").unwrap()
    }

    fn used(role: Role, model: &str, usage: Usage, price: Option<Price>) -> Event {
        let cost_usd = price.map(|price| usage.cost_at(price));
        Event::Used { role, model: model.into(), usage, estimated: false, cost_usd }
    }

    #[test]
    fn a_cost_that_is_partly_unknown_is_only_a_floor() {
        let (mut tokens, usage) = (Tokens::default(), Usage { input: 100_000, cached: 5_000_000, output: 50_000 });
        tokens.apply(None, &used(Role::Planner, "deepseek-flash", usage, Some(flash())));
        assert_eq!(tokens.total.to_string(), "150,000 tokens ($0.12)");
        tokens.apply(None, &used(Role::Auditor, "other", usage, None));
        assert_eq!(tokens.total.to_string(), "300,000 tokens (at least $0.12)");
        assert_eq!(tokens.by_role[&Role::Auditor].to_string(), "150,000 tokens (cost unknown)");
        let json = serde_json::to_value(&tokens).unwrap();
        assert!(json["cost_usd"].is_null() && json["known_cost_usd"] == 0.12, "{json}");
    }

    #[test]
    fn a_price_that_comes_late_gives_the_same_bill() {
        let mut random = fastrand::Rng::with_seed(20);
        let (mut early, mut late) = (Tokens::default(), Tokens::default());
        for _ in 0..500 {
            let (role, model) = (random.choice(Role::ALL).unwrap(), random.choice(["a", "b"]).unwrap());
            let module = random.choice([None, Some("m1"), Some("m2")]).unwrap().map(ModuleId::from);
            let [input, cached, output] = [(); 3].map(|()| random.u64(..100_000));
            let usage = Usage { input, cached, output };
            early.apply(module.as_ref(), &used(role, model, usage, Some(flash())));
            late.apply(module.as_ref(), &used(role, model, usage, random.bool().then(flash)));
        }
        for model in ["a", "a", "b"] {
            assert_eq!(late.total.cost(), None);
            late.apply(None, &Event::Priced { model: model.into(), price: flash() });
        }
        assert_eq!(serde_json::to_value(late).unwrap(), serde_json::to_value(early).unwrap());
    }

    #[test]
    fn an_older_journal_is_priced_only_where_it_names_a_model_of_deepseeks() {
        let cost = |rest: &str| {
            let line = format!(
                r#"{{"v":2,"seq":1,"ts":0,"event":"agent.usage","role":"planner","input":1000000,"cached":0,"output":0,{rest}}}"#
            );
            let mut tokens = Tokens::default();
            tokens.apply(None, &crate::journal::migration::read(line.as_bytes()).unwrap().event);
            tokens.total.cost().map(f64::from)
        };
        assert_eq!(cost(r#""model":"deepseek-flash""#), Some(0.3));
        assert_eq!(cost(r#""model":"replayed""#), None);
        assert_eq!(cost(r#""model":"deepseek-flash","cost_usd":null"#), None);
    }
}
