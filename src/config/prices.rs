//! What each model costs, and the most that a task may.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::route::FLASH;
use super::{Route, Settings, home};
use crate::util::error::Exit;
use crate::util::money::Usd;

/// When DeepSeek's prices were read from api-docs.deepseek.com/quick_start/pricing.
pub const PRICES_DATE: &str = "2027-01-02";
/// At peak hours. At others they are half.
const DEEPSEEK_PRICES: [(&str, Price); 2] =
    [(FLASH, Price::new(0.30, 0.006, 1.20)), ("deepseek-v4-pro", Price::new(1.32, 0.044, 3.96))];

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// That is not cached.
    pub input: Usd,
    /// Cached input. As other input, by default.
    pub cached: Option<Usd>,
    /// Reasoning included.
    pub output: Usd,
}

impl Price {
    const fn new(input: f64, cached: f64, output: f64) -> Self {
        let cached = Some(Usd::from_dollars(cached));
        Self { input: Usd::from_dollars(input), cached, output: Usd::from_dollars(output) }
    }

    pub fn at_deepseek(model: &str) -> Option<Self> {
        DEEPSEEK_PRICES.iter().find(|(name, _)| *name == model).map(|(_, price)| *price)
    }

    pub fn of_cached_input(&self) -> Usd {
        self.cached.unwrap_or(self.input)
    }
}

/// The user's own prices, by the model's name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    /// The user's, or else DeepSeek's for its own service. Another host of the same model has other prices.
    pub fn of(&self, route: &Route) -> Option<Price> {
        self.given_for(&route.label()).or_else(|| Price::at_deepseek(route.model_at_deepseek()?))
    }

    /// Whose prices these routes have, or which is unknown.
    pub fn source_for<'a>(&self, routes: impl IntoIterator<Item = &'a Route>) -> String {
        let mut sources = IndexSet::new();
        for route in routes {
            let model = route.label();
            sources.insert(match (self.of(route), self.given_for(&model)) {
                (None, _) => return format!("`prices` in your settings has none for {model}"),
                (_, Some(_)) => format!("the price set for {model}"),
                (_, None) => format!("{model}'s prices of {PRICES_DATE}"),
            });
        }
        Vec::from_iter(sources).join(" and ")
    }

    /// By a route's label, as the journal has it. That of "m through codex" is m's, unless it has its own.
    pub fn given_for(&self, label: &str) -> Option<Price> {
        self.0.get(label).or_else(|| self.0.get(label.split_once(" through ")?.0)).copied()
    }
}

/// What to do about a model whose price is unknown.
pub fn how_to_give_a_price(label: &str) -> String {
    format!(
        "Give it in {}, in US dollars for a million tokens:\n  prices:\n    {}: {{input: …, cached: …, output: …}}",
        home().join("config.yml").display(),
        Value::from(label)
    )
}

/// The most that a task may cost. A later source of settings can lift it with `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct MaxCost(pub Option<Usd>);

impl std::str::FromStr for MaxCost {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.trim_start_matches('$').parse::<f64>()) {
            ("none", _) => Ok(Self(None)),
            (_, Ok(dollars)) => Ok(Self(Some(dollars.try_into()?))),
            _ => Err("the most that a task may cost is a number of US dollars, such as 2.50, or `none`".into()),
        }
    }
}

impl std::fmt::Display for MaxCost {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0.map_or("none".into(), |limit| f64::from(limit).to_string()))
    }
}

impl TryFrom<Value> for MaxCost {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Null => Ok(Self(None)),
            Value::String(text) => text.parse(),
            number => number.to_string().parse(),
        }
    }
}

impl From<MaxCost> for Value {
    fn from(limit: MaxCost) -> Self {
        limit.0.map_or("none".into(), |limit| f64::from(limit).into())
    }
}

impl JsonSchema for MaxCost {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "MaxCost".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["number", "string", "null"], "minimum": 0})
    }
}

impl Settings {
    /// A budget in money needs the price of every model that the task may use.
    pub fn require_prices_for_the_budget(&self) -> Result<()> {
        let unpriced = self.models.routes().into_iter().find(|(_, route)| self.prices.of(route).is_none());
        let Some((limit, (role, route))) = self.budget.max_cost.0.zip(unpriced) else { return Ok(()) };
        let (limit, label) = (limit.in_full(), route.label());
        Err(Exit::BadInput.because(
            format!("the cost cannot be held to {limit}, since the price of {label} (models.{role}) is unknown"),
            how_to_give_a_price(&label) + "\nOr go by tokens alone, with `--max-cost none`.",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Role;

    #[test]
    fn deepseeks_prices_hold_only_at_deepseek_and_the_users_own_come_first() {
        let output_price = |choice: &str, prices: &str| {
            let text = format!("models: {{executor: {choice}}}\nprices: {{{prices}}}");
            let settings: Settings = crate::util::yaml::parse(&text).unwrap();
            settings.prices.of(&settings.models.route(Role::Executor)).map(|price| f64::from(price.output))
        };
        let hosted = |url: &str| format!("{{provider: openai-compatible, model: deepseek-flash, base_url: '{url}'}}");
        assert_eq!(output_price("{}", ""), Some(1.2));
        assert_eq!(output_price("deepseek-v4-pro", ""), Some(3.96));
        assert_eq!(output_price("deepseek-next", ""), None);
        assert_eq!(output_price(&hosted("https://api.deepseek.com"), ""), Some(1.2));
        assert_eq!(output_price(&hosted("https://example.com"), ""), None);
        assert_eq!(output_price("{agent: opencode, model: deepseek/deepseek-flash}", ""), Some(1.2));
        assert_eq!(output_price("{}", "deepseek-flash: {input: 0.15, output: 0.6}"), Some(0.6));

        let (codex, general) = ("{agent: codex, model: m}", "m: {input: 1, output: 2}");
        assert_eq!(output_price(codex, general), Some(2.0));
        assert_eq!(output_price(codex, &format!("{general}, m through codex: {{input: 0, output: 0}}")), Some(0.0));
    }

    #[test]
    fn a_limit_is_dollars_or_none() {
        let read = |text: &str| text.parse::<MaxCost>().ok().map(|limit| limit.to_string());
        assert_eq!(["2.50", "$3", "none"].map(|text| read(text).unwrap()), ["2.5", "3", "none"]);
        assert!(["-1", "NaN", "inf", "1e30", "lots", "", "2,50"].into_iter().all(|text| read(text).is_none()));
    }
}
