//! The user's own MCP servers, whose tools the roles that they name are given.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::layers::{user_home, variable};
use super::{ApiKey, Preset, Role, Settings};
use crate::util::secret::redact;

const MAX_NAME_BYTES: usize = 16;
const USUAL_TIMEOUT_S: u64 = 60;

/// How to start an MCP server on stdio, and who may use it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct McpServerSettings {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// Those that get its tools.
    pub roles: BTreeSet<Role>,
    /// The tools to offer, by the server's names for them. By default all.
    pub tools: Option<Vec<String>>,
    /// Variables to set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Names of your variables that it is given.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// Files and folders that it may read.
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// For its start, and for each call. By default 60.
    timeout_s: Option<NonZeroU64>,
}

impl McpServerSettings {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_s.map_or(USUAL_TIMEOUT_S, NonZeroU64::get))
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.paths.iter().map(|path| path.strip_prefix("~").map_or(path.clone(), |rest| user_home().join(rest)))
    }

    /// All that its settings give it.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.pass_env.iter().filter_map(|name| Some((name.clone(), variable(name)?))).chain(self.env.clone())
    }

    pub(super) fn fault(&self, name: &str, settings: &Settings) -> Option<&'static str> {
        // With no `_` in it, two servers' tools cannot get one name.
        let is_plain = name.len() <= MAX_NAME_BYTES
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        Some(match self.command.first() {
            _ if !is_plain => "its name must be up to 16 lower-case letters and digits, such as docs",
            None => "it needs a `command`",
            // It would depend on the folder that autoknit is run in, which may hold what an agent wrote.
            Some(program) if program.contains('/') && !program.starts_with('/') => {
                "the program in `command` must be a name on PATH, or an absolute path"
            }
            _ if self.roles.is_empty() => "it needs `roles`, such as [planner, executor]",
            _ if self.paths().any(|path| path.is_relative()) => "each of `paths` must start with / or ~/",
            _ if self.gets_a_models_key(settings) => "it would get a model's key; give it a key of its own",
            _ => return None,
        })
    }

    /// Under any name. A word such as "none", which local servers take for a key, is no secret.
    fn gets_a_models_key(&self, settings: &Settings) -> bool {
        let routes = settings.models.routes();
        let in_use = routes.iter().filter_map(|(_, route)| Some(ApiKey::of(route, settings).ok()??.value));
        let usual = Preset::ALL.iter().flat_map(|preset| preset.key_variables()).filter_map(|name| variable(name));
        let stored = ApiKey::find(settings).ok().map(|key| key.value);
        let given = Vec::from_iter(self.variables().map(|(_, value)| value).chain(self.command.clone()));
        let is_secret = |key: &String| redact(key) != key.as_str();
        in_use.chain(usual).chain(stored).filter(is_secret).any(|key| given.iter().any(|text| text.contains(&key)))
    }
}
