//! The agents that are driven over the Agent Client Protocol: where they keep their secrets, and the user's own.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::DSH;
use super::layers::{user_home, variable};
use crate::util::error::Exit;

/// A subscription's token that is never renewed. It is for Anthropic alone.
pub(super) const CLAUDE_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// What Claude Code sends to a gateway.
pub(super) const GATEWAY_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

/// An agent that autoknit knows how to start.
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

    /// The program, and the npm package of the version that is tested. dsh is found as always.
    pub const fn package(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::DshAcp => None,
            Self::Opencode => Some(("opencode", "opencode-ai@1.19.5")),
            Self::Gemini => Some(("gemini", "@google/gemini-cli@0.72.0")),
            Self::Claude => Some(("claude-agent-acp", "@agentclientprotocol/claude-agent-acp@0.117.1")),
            Self::Codex => Some(("codex-acp", "@agentclientprotocol/codex-acp@2.14.1")),
        }
    }

    /// The one that takes a key from any other variable. opencode has one for each provider.
    pub fn key_variable(self) -> Option<&'static str> {
        self.key_variables().iter().copied().find(|name| name.ends_with("_API_KEY"))
    }

    /// In the order in which the agent prefers them.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::DshAcp => &["DEEPSEEK_API_KEY"],
            Self::Opencode => &[],
            Self::Gemini => &["GEMINI_API_KEY"],
            Self::Claude => &[GATEWAY_TOKEN, "ANTHROPIC_API_KEY", CLAUDE_TOKEN],
            Self::Codex => &["OPENAI_API_KEY"],
        }
    }

    pub fn with_key_variable(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|preset| preset.key_variables().contains(&name))
    }

    pub(super) fn vendor_url(self) -> Option<&'static str> {
        match self {
            Self::DshAcp => Some("https://api.deepseek.com"),
            Self::Opencode => None,
            Self::Gemini => Some("https://generativelanguage.googleapis.com"),
            Self::Claude => Some("https://api.anthropic.com"),
            Self::Codex => Some("https://api.openai.com"),
        }
    }

    /// The variable that sends its usual key to another server, if one is set, and its value.
    pub fn url_from_environment(self) -> Option<(&'static str, String)> {
        let names: &[&str] = match self {
            Self::DshAcp => &["DEEPSEEK_BASE_URL"],
            Self::Opencode => &[],
            Self::Gemini => &["GOOGLE_GEMINI_BASE_URL"],
            Self::Claude => &["ANTHROPIC_BASE_URL"],
            Self::Codex => &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        };
        names.iter().find_map(|name| Some((*name, variable(name)?)))
    }

    /// The variable that moves its folder, the folder's usual place in a home, and the files of a login there.
    fn storage(self) -> Option<(&'static str, &'static str, &'static [&'static str])> {
        Some(match self {
            Self::DshAcp => return None,
            Self::Opencode => ("XDG_DATA_HOME", ".local/share", &["opencode/auth.json"]),
            Self::Gemini => ("GEMINI_CLI_HOME", "", &[".gemini/oauth_creds.json", ".gemini/google_accounts.json"]),
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude", &[".credentials.json"]),
            Self::Codex => ("CODEX_HOME", ".codex", &["auth.json"]),
        })
    }

    pub(super) fn folder(self) -> Option<PathBuf> {
        let (moved_by, usual_folder, _) = self.storage()?;
        Some(variable(moved_by).map_or_else(|| user_home().join(usual_folder), PathBuf::from))
    }

    /// Each file of the user's login that exists, and its usual place in a home.
    pub fn logins(self) -> Vec<(PathBuf, PathBuf)> {
        let Some(((_, usual_folder, files), folder)) = self.storage().zip(self.folder()) else { return Vec::new() };
        let found =
            |file: &&str| Some((folder.join(file).canonicalize().ok()?, PathBuf::from(usual_folder).join(file)));
        files.iter().filter_map(found).collect()
    }

    /// Those that a link can lend. Codex and opencode renew theirs in place, and Google's outlasts a renewal.
    /// Claude Code would put its new token over the link, and the user's old one would stop working.
    pub fn lendable_logins(self) -> Vec<(PathBuf, PathBuf)> {
        if self == Self::Claude { Vec::new() } else { self.logins() }
    }

    pub fn login_cure(self) -> &'static str {
        match self {
            Self::DshAcp => "Set DEEPSEEK_API_KEY to a valid API key.",
            Self::Opencode => "Log in with opencode itself, or name a key in the role's `api_key_env`.",
            Self::Gemini => {
                "Set GEMINI_API_KEY. Logins with a personal Google account have ended. For an organisation's, log in \
                 with gemini itself and set GOOGLE_CLOUD_PROJECT."
            }
            Self::Claude => {
                "Run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN to what it prints, or set ANTHROPIC_API_KEY."
            }
            Self::Codex => "Log in with codex itself, or set OPENAI_API_KEY.",
        }
    }
}

/// How to start an agent of the user's own, or what to change in a known one.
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
    /// Those of `files` that are a known login, each with its place. Renewing a copy would end the user's own.
    pub fn linked_files(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut linked = Vec::new();
        for name in &self.files {
            let Ok(path) = user_home().join(name).canonicalize() else { continue };
            let is_login_of = |preset: Preset| preset.logins().iter().any(|(login, _)| *login == path);
            let text = std::fs::read_to_string(&path).unwrap_or_default();
            if is_login_of(Preset::Claude) || text.contains("\"claudeAiOauth\"") {
                return Err(Exit::NotReady.because(
                    format!("~/{} is Claude Code's login, and a copy of it could log you out", name.display()),
                    format!(
                        "Take it out of the agent's `files`. Run `claude setup-token`, set {CLAUDE_TOKEN} to what it \
                         prints, and name that in `pass_env`."
                    ),
                ));
            }
            if is_login_of(Preset::Codex) || is_login_of(Preset::Opencode) {
                linked.push((path, name.clone()));
            }
        }
        Ok(linked)
    }

    /// Whether the agent gets a variable whose name starts so.
    pub(super) fn gives(&self, start: &str) -> bool {
        let passed = self.pass_env.iter().filter(|name| variable(name).is_some());
        passed.chain(self.env.keys()).any(|name| name.starts_with(start))
    }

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
