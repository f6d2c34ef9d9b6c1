//! Where a role's requests go.

use axum::http::Uri;
use indexmap::IndexSet;
use serde::Serialize;

use super::agents::{CLAUDE_TOKEN, GATEWAY_TOKEN};
use super::{Effort, Preset, Service, Settings, variable};

/// The agent that autoknit drives itself. Every other is driven over the Agent Client Protocol.
pub const DSH: &str = "dsh";
pub(super) const DEEPSEEK: &str = "deepseek-official";
pub(super) const FLASH: &str = "deepseek-flash";
/// Leaves the choice of model to the agent or the server.
const THEIR_MODEL: &str = "default";

/// All that is needed to reach one role's model: agent, service, key and limits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Route {
    pub agent: String,
    pub model: String,
    pub provider: String,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub effort: Effort,
    pub context_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub vision: Option<bool>,
}

impl Route {
    /// What an agent and provider mean when no more is said.
    pub(super) fn usual(agent: &str, provider: &str, effort: Effort) -> Self {
        let mut route = Self {
            agent: agent.to_owned(),
            model: THEIR_MODEL.into(),
            provider: provider.to_owned(),
            base_url: Service::named(provider).and_then(|service| service.usual_url).map(String::from),
            api_key_env: None,
            effort,
            context_tokens: None,
            max_output_tokens: None,
            vision: None,
        };
        if route.is_deepseek() {
            route.model = FLASH.into();
        }
        if let Some(preset) = route.preset() {
            // The vendor's own address says nothing new, and as a `base_url` would keep a login back.
            let url = preset.url_from_environment().map(|(_, url)| url);
            route.base_url = url.filter(|url| route.is_deepseek() || host_of(url) != route.host());
        }
        route
    }

    /// Whose variables and logins it has. For DeepSeek, dsh shares those of dsh-acp.
    pub fn preset(&self) -> Option<Preset> {
        if self.is_deepseek() { Some(Preset::DshAcp) } else { Preset::named(&self.agent) }
    }

    /// Where its requests go. `None` where only the agent knows.
    pub fn host(&self) -> Option<String> {
        if let Some(url) = &self.base_url {
            return host_of(url);
        }
        let vendor = match (self.preset()?, self.model.split('/').next()?) {
            (Preset::Opencode, "anthropic") => Preset::Claude,
            (Preset::Opencode, "openai") => Preset::Codex,
            (Preset::Opencode, "google") => Preset::Gemini,
            (Preset::Opencode, "deepseek") => Preset::DshAcp,
            (preset, _) => preset,
        };
        host_of(vendor.vendor_url()?)
    }

    /// The `base_url` to give dsh. DeepSeek has a path for each protocol, and each build knows the one that it speaks.
    pub fn dsh_base_url(&self) -> Option<&str> {
        let url = self.base_url.as_deref()?;
        let path = url.strip_prefix(Preset::DshAcp.vendor_url()?).map(|path| path.trim_end_matches('/'));
        (!matches!(path, Some("" | "/v1" | "/anthropic" | "/anthropic/v1"))).then_some(url)
    }

    /// The variable that its key is looked for in.
    pub(super) fn key_variable(&self) -> Option<String> {
        if self.api_key_env.is_some() {
            return self.api_key_env.clone();
        }
        let preset = self.preset()?;
        let is_at_vendor = self.host() == preset.vendor_url().and_then(host_of);
        let serves = |name: &&&str| match **name {
            GATEWAY_TOKEN => self.base_url.is_some(),
            CLAUDE_TOKEN => is_at_vendor,
            _ => true,
        };
        let mut names = preset.key_variables().iter().filter(serves);
        let found = names.find(|name| self.is_deepseek() || variable(name).is_some());
        found.map(|name| (*name).to_owned())
    }

    pub fn needs_dsh(&self) -> bool {
        [DSH, Preset::DshAcp.name()].contains(&self.agent.as_str())
    }

    pub fn is_deepseek(&self) -> bool {
        self.needs_dsh() && self.service().is_none()
    }

    /// Its model's name at DeepSeek, if it is DeepSeek's own service that answers.
    pub(super) fn model_at_deepseek(&self) -> Option<&str> {
        let is_there = self.is_deepseek() || self.host() == Preset::DshAcp.vendor_url().and_then(host_of);
        is_there.then(|| self.model.trim_start_matches("deepseek/"))
    }

    pub fn service(&self) -> Option<&'static Service> {
        Service::named(&self.provider)
    }

    pub fn named_model(&self) -> Option<&str> {
        Some(self.model.as_str()).filter(|model| *model != THEIR_MODEL)
    }

    /// `None` where dsh knows the model.
    pub fn context_window(&self) -> Option<u64> {
        self.service().map(|service| self.context_tokens.unwrap_or(service.context_tokens))
    }

    pub fn output_limit(&self) -> Option<u64> {
        self.max_output_tokens.or(self.context_window().map(|window| window.div_ceil(4)))
    }

    /// Whether it is sent pictures. A service refuses the whole request if its model cannot see.
    pub fn can_see(&self) -> bool {
        self.vision.unwrap_or(match self.preset() {
            Some(Preset::DshAcp) => self.model == FLASH,
            // A gateway may lead to anyone's model.
            Some(Preset::Claude | Preset::Codex | Preset::Gemini) => self.base_url.is_none(),
            _ => false,
        })
    }

    /// Who answers, in a word or two.
    pub fn label(&self) -> String {
        match (self.agent.as_str(), self.named_model()) {
            (DSH, Some(model)) => model.to_owned(),
            (DSH, None) => self.provider.clone(),
            (agent, Some(model)) => format!("{model} through {agent}"),
            (agent, None) => agent.to_owned(),
        }
    }

    /// What makes it unusable, whatever is installed.
    pub(super) fn fault(&self, settings: &Settings) -> Option<String> {
        let Self { agent, provider, .. } = self;
        let agents = [DSH].into_iter().chain(Preset::ALL.map(Preset::name));
        let agents: IndexSet<&str> = agents.chain(settings.agents.keys().map(String::as_str)).collect();
        let is_plain = |model: &str| {
            !model.starts_with('-') && model.chars().all(|c| c.is_ascii_alphanumeric() || "._:/@+-[]".contains(c))
        };
        let needs_a_model =
            self.service().is_some_and(|service| service.needs_a_model) || agent == Preset::Opencode.name();
        let is_url =
            |url: &String| (url.starts_with("http://") || url.starts_with("https://")) && host_of(url).is_some();
        Some(match () {
            () if !agents.contains(agent.as_str()) => {
                format!("there is no agent `{agent}`; there are {}", Vec::from_iter(agents).join(", "))
            }
            () if agent != DSH && provider != DEEPSEEK => format!("`provider` is for the agent dsh, not {agent}"),
            () if agent != DSH && !is_plain(&self.model) => format!("`{}` cannot be a model's name", self.model),
            () if self.service().is_some() && self.base_url.is_none() => format!("{provider} needs a `base_url`"),
            () if needs_a_model && self.named_model().is_none() => format!("{} needs a `model`", self.label()),
            () if !self.base_url.iter().all(is_url) => {
                "`base_url` must start with http:// or https://, and name a host".into()
            }
            () if self.api_key_env.as_ref().is_some_and(|name| !is_variable_name(name)) => {
                "`api_key_env` takes the name of a variable, such as OPENAI_API_KEY, and not the key".into()
            }
            () => return None,
        })
    }
}

pub(super) fn host_of(url: &str) -> Option<String> {
    Some(url.parse::<Uri>().ok()?.host()?.trim_matches(['[', ']']).to_lowercase())
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}
