//! Which agent and model, at which service, play each role.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::route::{DEEPSEEK, FLASH};
use super::{DSH, Route, Service, Tier};

/// A job that a model does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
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

/// The model of each role.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    /// For the planner, the executor and the auditor, under what the same source says of each.
    all: NameOrTable,
    planner: NameOrTable,
    executor: NameOrTable,
    auditor: NameOrTable,
    /// Divides a module. As the planner, by default.
    split: NameOrTable,
    /// The executor's last resort.
    stronger: NameOrTable,
    /// A harness's cheapest tier.
    haiku: NameOrTable,
    /// A harness's middle tier.
    sonnet: NameOrTable,
    /// A harness's strongest tier.
    opus: NameOrTable,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ModelChoice {
    /// dsh, dsh-acp, opencode, gemini, claude, codex, or a name under `agents`. Not in task.yaml.
    agent: Option<String>,
    model: Option<String>,
    /// For dsh: deepseek-official, or, outside task.yaml, openai-compatible, anthropic-compatible, llama.cpp or ollama.
    provider: Option<String>,
    base_url: Option<String>,
    /// The environment variable that holds the key. Not in task.yaml.
    api_key_env: Option<String>,
    /// For DeepSeek.
    reasoning_effort: Option<Effort>,
    /// The model's context window, for a provider other than DeepSeek.
    context_tokens: Option<NonZeroU64>,
    /// The most output that dsh asks for in one request.
    max_output_tokens: Option<NonZeroU64>,
    /// Whether the model is sent pictures. By default only those that are known to see are.
    vision: Option<bool>,
}

/// How much a model reasons before it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(transform = with_medium)]
pub enum Effort {
    Off,
    Low,
    // dsh has no medium.
    #[serde(alias = "medium")]
    High,
    Max,
}

fn with_medium(schema: &mut schemars::Schema) {
    schema
        .get_mut("enum")
        .and_then(|names| names.as_array_mut())
        .into_iter()
        .for_each(|names| names.push("medium".into()));
}

impl Models {
    pub fn route(&self, role: Role) -> Route {
        let usual = |effort| Route::usual(DSH, DEEPSEEK, effort);
        match role {
            Role::Planner => self.planner.over(usual(Effort::High)),
            Role::Executor => self.executor.over(usual(Effort::Low)),
            Role::Auditor => self.auditor.over(usual(Effort::Low)),
            Role::Splitter => self.split.over(self.route(Role::Planner)),
        }
    }

    /// By DeepSeek's own account Flash surpasses V4 Pro, so all that is left to raise is the effort.
    pub fn stronger_route(&self) -> Route {
        let mut executor = self.route(Role::Executor);
        if executor.is_deepseek() {
            executor.effort = Effort::Max;
            if executor.model == "deepseek-v4-pro" {
                (executor.model, executor.vision) = (FLASH.into(), None);
            }
        }
        self.stronger.over(executor)
    }

    pub fn tier_route(&self, tier: Tier, effort: Effort) -> Route {
        let executor = Route { effort, ..self.route(Role::Executor) };
        match tier {
            Tier::Inherit => executor,
            Tier::Haiku => self.haiku.over(executor),
            Tier::Sonnet => self.sonnet.over(executor),
            Tier::Opus => {
                let mut stronger = self.stronger_route();
                // With the executor's model, its effort is all that makes it stronger.
                if stronger.model != executor.model {
                    stronger.effort = effort;
                }
                self.opus.over(stronger)
            }
        }
    }

    /// By their keys in the settings. A harness's tiers are listed if they are set.
    pub fn routes(&self) -> Vec<(&'static str, Route)> {
        let roles = [Role::Planner, Role::Executor, Role::Auditor].map(|role| (role.name(), self.route(role)));
        let others = [("split", self.route(Role::Splitter)), ("stronger", self.stronger_route())];
        let tiers = [
            ("haiku", &self.haiku, Tier::Haiku),
            ("sonnet", &self.sonnet, Tier::Sonnet),
            ("opus", &self.opus, Tier::Opus),
        ];
        let tiers = tiers.into_iter().filter(|(_, choice, _)| **choice != NameOrTable::default());
        let tiers = tiers.map(|(name, _, tier)| (name, self.tier_route(tier, Effort::Low)));
        roles.into_iter().chain(others).chain(tiers).collect()
    }

    /// A key that only the user's own settings may hold, if there is one.
    pub fn reserved_key(&self) -> Option<&'static str> {
        self.choices().find_map(|choice| {
            let keys = [
                ("agent", choice.agent.is_some()),
                ("api_key_env", choice.api_key_env.is_some()),
                ("provider", choice.provider.as_deref().and_then(Service::named).is_some()),
            ];
            keys.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
        })
    }

    pub(super) fn names_server(&self, url: &str) -> bool {
        self.choices().any(|choice| choice.base_url.as_deref() == Some(url))
    }

    fn choices(&self) -> impl Iterator<Item = &ModelChoice> {
        let Self { all, planner, executor, auditor, split, stronger, haiku, sonnet, opus } = self;
        [all, planner, executor, auditor, split, stronger, haiku, sonnet, opus].into_iter().map(|choice| &choice.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(transform = or_a_name, description = "A model's name, or a table.")]
struct NameOrTable(ModelChoice);

fn or_a_name(schema: &mut schemars::Schema) {
    *schema = schemars::json_schema!({"anyOf": [{"type": "string"}, schema]});
}

impl NameOrTable {
    /// With another agent or provider, nothing is inherited: a key must never follow to a server that it is not for.
    fn over(&self, mut route: Route) -> Route {
        let Self(choice) = self;
        if let Some(agent) = choice.agent.as_ref().filter(|agent| **agent != route.agent) {
            route = Route::usual(agent, DEEPSEEK, route.effort);
        }
        if let Some(provider) = choice.provider.as_ref().filter(|provider| **provider != route.provider) {
            route = Route::usual(&route.agent, provider, route.effort);
        }
        if choice.base_url.is_some() && choice.base_url != route.base_url {
            route.api_key_env = None;
        }
        if choice.model.as_ref().is_some_and(|model| *model != route.model) {
            route.vision = None;
        }
        Route {
            vision: choice.vision.or(route.vision),
            model: choice.model.clone().unwrap_or(route.model),
            base_url: choice.base_url.clone().or(route.base_url),
            api_key_env: choice.api_key_env.clone().or(route.api_key_env),
            effort: choice.reasoning_effort.unwrap_or(route.effort),
            context_tokens: choice.context_tokens.map(u64::from).or(route.context_tokens),
            max_output_tokens: choice.max_output_tokens.map(u64::from).or(route.max_output_tokens),
            ..route
        }
    }
}

/// An untagged enum would lose the name and line of an unknown key.
impl<'de> Deserialize<'de> for NameOrTable {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = ModelChoice;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a model name, or keys such as agent, model, provider and base_url")
            }

            fn visit_str<E>(self, name: &str) -> Result<ModelChoice, E> {
                Ok(ModelChoice { model: Some(name.to_owned()), ..ModelChoice::default() })
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(self, table: A) -> Result<ModelChoice, A::Error> {
                ModelChoice::deserialize(serde::de::value::MapAccessDeserializer::new(table))
            }
        }
        deserializer.deserialize_any(Visitor).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_sees_if_it_is_known_to_or_said_to() {
        let routes = |yaml: &str| {
            crate::util::yaml::parse::<Models>(&format!("{{planner: {yaml}, split: small}}")).unwrap().routes()
        };
        let ollama = "{provider: ollama, model: llava, vision: true}";
        for (choice, expected) in [
            ("{}", true),
            ("{vision: false}", false),
            ("deepseek-v4-pro", false),
            ("{provider: ollama, model: deepseek-flash}", false),
            (ollama, true),
        ] {
            assert_eq!(routes(choice)[0].1.can_see(), expected, "{choice}");
        }
        assert!(!routes(ollama)[3].1.can_see(), "the splitter has another model");
    }
}
