//! What a harness's efforts mean here, and how fast it may learn.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effort, Route, Settings};

/// A manifest's `model`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Inherit,
    Haiku,
    Sonnet,
    Opus,
}

/// A manifest's `effort`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Intensity {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// Settings for specialist teams.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HarnessSettings {
    /// The agent's effort for each effort of a manifest.
    efforts: BTreeMap<Intensity, Effort>,
    /// The most proposals that are applied in seven days.
    pub max_applies_per_week: usize,
    /// The least time between two of them.
    pub cooldown_hours: u64,
}

impl Default for HarnessSettings {
    fn default() -> Self {
        Self { efforts: BTreeMap::new(), max_applies_per_week: 3, cooldown_hours: 24 }
    }
}

impl Settings {
    pub fn specialist_route(&self, tier: Tier, intensity: Intensity) -> Route {
        let usual = match intensity {
            Intensity::Low | Intensity::Medium => Effort::Low,
            Intensity::High => Effort::High,
            Intensity::Xhigh | Intensity::Max => Effort::Max,
        };
        self.models.tier_route(tier, self.harness.efforts.get(&intensity).copied().unwrap_or(usual))
    }
}
