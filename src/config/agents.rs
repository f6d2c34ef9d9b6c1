//! The agents that are driven over the Agent Client Protocol: where they keep their secrets, and the user's own.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::DSH;
use super::layers::{user_home, variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preset {
    DshAcp,
    Opencode,
    Gemini,
    Claude,
    Codex,
}

impl Preset {
    pub const ALL: [Self; 5] = [Self::DshAcp, Self::Opencode, Self::Gemini, Self::Claude, Self::Codex];

    pub fn name(self) -> &'static str {
        match self {
            Self::DshAcp => "dsh-acp",
            Self::Opencode => "opencode",
            Self::Gemini => "gemini",
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|preset| preset.name() == name)
    }

    /// opencode has one for each provider.
    pub fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::DshAcp => Some("DEEPSEEK_API_KEY"),
            Self::Opencode => None,
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Claude => Some("ANTHROPIC_API_KEY"),
            Self::Codex => Some("OPENAI_API_KEY"),
        }
    }

    /// Each file of the user's login that exists, and its usual place in a home.
    pub fn logins(self) -> Vec<(PathBuf, PathBuf)> {
        let (moved_by, usual_folder, files): (_, _, &[&str]) = match self {
            Self::DshAcp => return Vec::new(),
            Self::Opencode => ("XDG_DATA_HOME", ".local/share", &["opencode/auth.json"]),
            Self::Gemini => ("GEMINI_CLI_HOME", "", &[".gemini/oauth_creds.json", ".gemini/google_accounts.json"]),
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude", &[".credentials.json"]),
            Self::Codex => ("CODEX_HOME", ".codex", &["auth.json"]),
        };
        let folder = variable(moved_by).map_or_else(|| user_home().join(usual_folder), PathBuf::from);
        let found =
            |file: &&str| Some((folder.join(file).canonicalize().ok()?, PathBuf::from(usual_folder).join(file)));
        files.iter().filter_map(found).collect()
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// The program and its arguments. No shell reads them. `{model}` and `{base_url}` stand for the role's.
    pub command: Vec<String>,
    /// Variables to set, in which `{model}` and `{base_url}` stand for the role's.
    pub env: BTreeMap<String, String>,
    /// Names of your variables that it is given.
    pub pass_env: Vec<String>,
    /// Files that are copied into its fresh home from yours, by their paths from there.
    pub files: Vec<PathBuf>,
    /// Whether the usage at the end of a turn is that of the whole turn, and no more. If not, its tokens are unknown.
    pub reports_usage: Option<bool>,
}

impl AgentSettings {
    pub(super) fn fault(&self, name: &str) -> Option<&'static str> {
        let is_in_home = |path: &PathBuf| path.components().all(|part| matches!(part, Component::Normal(_)));
        Some(match () {
            () if name == DSH => "dsh is set up under the key `dsh`",
            () if self.command.is_empty() && Preset::named(name).is_none() => "it needs a `command`",
            // It would depend on the folder that autoknit is run in, which may hold what an agent wrote.
            () if self.command.first().is_some_and(|program| program.contains('/') && !program.starts_with('/')) => {
                "the program in `command` must be a name on PATH, or an absolute path"
            }
            () if !self.files.iter().all(|path| is_in_home(path) && !path.starts_with("~")) => {
                "`files` are paths from your home folder, such as .config/agent/login.json"
            }
            () => return None,
        })
    }
}
