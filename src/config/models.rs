//! Which model, at which service, plays each role.

use serde::{Deserialize, Serialize};

use super::{Tier, layers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Planner,
    Executor,
    Auditor,
    Splitter,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Planner, Self::Executor, Self::Auditor, Self::Splitter];

    pub fn name(self) -> &'static str {
        match self {
            Self::Planner => "planner",
            Self::Executor => "executor",
            Self::Auditor => "auditor",
            Self::Splitter => "splitter",
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    #[serde(deserialize_with = "name_or_table")]
    planner: ModelChoice,
    #[serde(deserialize_with = "name_or_table")]
    executor: ModelChoice,
    #[serde(deserialize_with = "name_or_table")]
    auditor: ModelChoice,
    #[serde(deserialize_with = "name_or_table")]
    split: ModelChoice,
    /// The executor's last resort.
    #[serde(deserialize_with = "name_or_table")]
    stronger: ModelChoice,
    /// A harness's three tiers.
    #[serde(deserialize_with = "name_or_table")]
    haiku: ModelChoice,
    #[serde(deserialize_with = "name_or_table")]
    sonnet: ModelChoice,
    #[serde(deserialize_with = "name_or_table")]
    opus: ModelChoice,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ModelChoice {
    model: Option<String>,
    provider: Option<String>,
    base_url: Option<String>,
    reasoning_effort: Option<Effort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Off,
    Low,
    /// dsh has no medium.
    #[serde(alias = "medium")]
    High,
    Max,
}

/// Where a role's requests go.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Route {
    pub model: String,
    pub provider: String,
    pub base_url: Option<String>,
    pub effort: Effort,
}

impl Models {
    pub fn route(&self, role: Role) -> Route {
        let usual = Route {
            model: "deepseek-flash".into(),
            provider: "deepseek-official".into(),
            base_url: layers::variable("DEEPSEEK_BASE_URL"),
            effort: Effort::Low,
        };
        match role {
            Role::Planner => self.planner.over(Route { effort: Effort::High, ..usual }),
            Role::Executor => self.executor.over(usual),
            Role::Auditor => self.auditor.over(usual),
            Role::Splitter => self.split.over(self.route(Role::Planner)),
        }
    }

    pub fn stronger_route(&self) -> Route {
        self.stronger.over(Route { model: "deepseek-v4-pro".into(), ..self.route(Role::Executor) })
    }

    pub fn tier_route(&self, tier: Tier, effort: Effort) -> Route {
        let executor = Route { effort, ..self.route(Role::Executor) };
        match tier {
            Tier::Inherit => executor,
            Tier::Haiku => self.haiku.over(executor),
            Tier::Sonnet => self.sonnet.over(executor),
            Tier::Opus => self.opus.over(Route { effort, ..self.stronger_route() }),
        }
    }

    pub fn names_a_server(&self) -> bool {
        let choices = [
            &self.planner,
            &self.executor,
            &self.auditor,
            &self.split,
            &self.stronger,
            &self.haiku,
            &self.sonnet,
            &self.opus,
        ];
        choices.iter().any(|choice| choice.base_url.is_some())
    }
}

impl ModelChoice {
    fn over(&self, route: Route) -> Route {
        Route {
            model: self.model.clone().unwrap_or(route.model),
            provider: self.provider.clone().unwrap_or(route.provider),
            base_url: self.base_url.clone().or(route.base_url),
            effort: self.reasoning_effort.unwrap_or(route.effort),
        }
    }
}

/// An untagged enum would lose the name and line of an unknown key.
fn name_or_table<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<ModelChoice, D::Error> {
    struct Visitor;
    impl<'de> serde::de::Visitor<'de> for Visitor {
        type Value = ModelChoice;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a model name, or model, provider, base_url and reasoning_effort")
        }

        fn visit_str<E>(self, name: &str) -> Result<ModelChoice, E> {
            Ok(ModelChoice { model: Some(name.to_owned()), ..ModelChoice::default() })
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, table: A) -> Result<ModelChoice, A::Error> {
            ModelChoice::deserialize(serde::de::value::MapAccessDeserializer::new(table))
        }
    }
    deserializer.deserialize_any(Visitor)
}
