//! Amounts of money.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const UNITS_PER_DOLLAR: f64 = 1e12;
const CENT: Usd = Usd(10_000_000_000);
/// More is a typing mistake, and would soon overflow.
const MOST_DOLLARS: f64 = 1e6;

/// US dollars. They are counted in whole millionths of a millionth, so that sums are exact. In JSON it is a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
#[schemars(description = "US dollars.")]
pub struct Usd(u64);

impl Usd {
    pub const ZERO: Self = Self(0);

    pub const fn from_dollars(dollars: f64) -> Self {
        Self((dollars * UNITS_PER_DOLLAR + 0.5) as u64)
    }

    /// What `count` tokens cost, if a million cost this much.
    pub fn for_tokens(self, count: u64) -> Self {
        Self((u128::from(self.0) * u128::from(count)).div_ceil(1_000_000).try_into().unwrap_or(u64::MAX))
    }

    /// How many tokens it pays for.
    pub fn buys(self, per_million: Self) -> u64 {
        let count = (u128::from(self.0) * 1_000_000).checked_div(per_million.0.into());
        count.and_then(|count| count.try_into().ok()).unwrap_or(u64::MAX)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }

    pub fn times(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as u64)
    }

    /// To a hundredth of a cent, for a column or a comparison.
    pub fn in_detail(self) -> String {
        match format!("${:.4}", f64::from(self)) {
            rounded if rounded == "$0.0000" && self != Self::ZERO => "<$0.0001".into(),
            rounded => rounded,
        }
    }

    /// Not rounded, for a limit or a price that a person gave.
    pub fn in_full(self) -> String {
        if self.0.is_multiple_of(CENT.0) { self.to_string() } else { format!("${}", f64::from(self)) }
    }
}

/// To the cent, unless it is less than one.
impl fmt::Display for Usd {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let is_tiny = Self::ZERO < *self && *self < CENT;
        formatter.pad(&if is_tiny { self.in_detail() } else { format!("${:.2}", f64::from(*self)) })
    }
}

impl TryFrom<f64> for Usd {
    type Error = String;

    fn try_from(dollars: f64) -> Result<Self, String> {
        match (0.0..=MOST_DOLLARS).contains(&dollars) {
            true => Ok(Self::from_dollars(dollars)),
            false => Err(format!("{dollars} is not an amount of US dollars from 0 to a million")),
        }
    }
}

impl From<Usd> for f64 {
    fn from(amount: Usd) -> Self {
        amount.0 as f64 / UNITS_PER_DOLLAR
    }
}

impl std::ops::Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// It stops at nothing.
impl std::ops::Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.checked_sub(other).unwrap_or_default()
    }
}

/// `63,607 tokens ($0.06)`, or `63,607 tokens (cost unknown)`.
pub fn tokens_and_cost(tokens: u64, cost: Option<Usd>) -> String {
    let cost = cost.map_or("cost unknown".into(), |cost| cost.to_string());
    format!("{} tokens ({cost})", super::text::thousands(tokens))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_amount_that_was_spent_reads_as_nothing() {
        let shown = [0.0, 0.000_001, 0.004_24, 0.056, 12.5].map(|dollars| Usd::from_dollars(dollars).to_string());
        assert_eq!(shown, ["$0.00", "<$0.0001", "$0.0042", "$0.06", "$12.50"]);
        assert_eq!([0.015, 2.0].map(|dollars| Usd::from_dollars(dollars).in_full()), ["$0.015", "$2.00"]);
    }

    #[test]
    fn an_amount_comes_back_from_json_as_it_was_and_pays_for_what_it_buys() {
        let mut random = fastrand::Rng::with_seed(20);
        for _ in 0..5000 {
            let [amount, price] = [(); 2].map(|()| Usd(random.u64(1..10_u64.pow(14)) >> random.u32(..40)));
            assert_eq!(serde_json::from_str::<Usd>(&serde_json::to_string(&amount).unwrap()).unwrap(), amount);
            assert!(price.for_tokens(amount.buys(price)) <= amount);
        }
    }
}
