//! How each known agent is told its model, server and instructions, and has its own tools and telemetry switched off.

use std::path::Path;

use serde_json::{Value, json};

use super::mcp::SERVER;
use crate::agent::Profile;
use crate::agent::dsh::patch::UPLOADS;
use crate::config::{ApiKey, Preset, variable};

const INSTRUCTIONS: &str = "instructions.md";
/// autoknit has time limits of its own for tools.
const PATIENCE_MS: u64 = 24 * 3600 * 1000;

/// What a known agent's set-up is worked out from.
pub struct SetupInput<'a> {
    pub profile: &'a Profile,
    pub home: &'a Path,
    pub instructions: &'a str,
    pub key: Option<&'a ApiKey>,
    pub has_login: bool,
}

/// The arguments, variables and files that a known agent needs.
#[derive(Default)]
pub struct Setup {
    pub arguments: Vec<String>,
    pub env: Vec<(String, String)>,
    /// In its home.
    pub files: Vec<(&'static str, String)>,
    pub meta: Value,
    pub takes_instructions: bool,
    pub reports_usage: bool,
    /// Text without a message id is the agent's own, and is how it reports a failed request.
    pub fails_in_text: bool,
}

pub fn setup(preset: Preset, input: &SetupInput) -> Setup {
    match preset {
        Preset::DshAcp => dsh(input),
        Preset::Opencode => opencode(input),
        Preset::Gemini => gemini(input),
        Preset::Claude => claude(input),
        Preset::Codex => codex(input),
    }
}

impl SetupInput<'_> {
    fn path(&self, name: &str) -> String {
        self.home.join(name).to_string_lossy().into_owned()
    }

    fn model(&self) -> Option<&str> {
        self.profile.route.named_model()
    }

    fn base_url(&self) -> Option<&str> {
        self.profile.route.base_url.as_deref()
    }
}

/// Sets each of `switches` to 1, and each of `values` that there is.
fn env<const N: usize>(switches: &str, values: [(&str, Option<&str>); N]) -> Vec<(String, String)> {
    let all = switches.split_whitespace().map(|name| (name, Some("1"))).chain(values);
    all.filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect()
}

fn dsh(input: &SetupInput) -> Setup {
    let own_tools = "tool-working-directory tool-bash tool-jobs tool-fs tool-fs-search tool-skill tool-subagent \
                     tool-subagent-control tool-subagent-list-agents tool-subagent-fork tool-workflow tool-todo \
                     tool-goal tool-web plan-mode mcp-resources agent-instructions";
    let route = &input.profile.route;
    let disabled = own_tools.split_whitespace().chain(UPLOADS).map(|id| json!({"id": id, "disabled": true}));
    let choices = [
        json!({"id": "acp", "config": {"provider": route.provider, "model": route.model}}),
        json!({"id": "llm-deepseek", "config": {"reasoningEffort": route.effort}}),
    ];
    Setup {
        arguments: vec!["--profile".into(), "acp".into(), "--patch".into(), input.path("patch.yml")],
        env: env(
            "DSH_TELEMETRY_DISABLED",
            [("DSH_HOME", Some(&input.path(".dsh"))), ("DEEPSEEK_BASE_URL", route.dsh_base_url())],
        ),
        files: vec![("patch.yml", disabled.chain(choices).collect::<Value>().to_string())],
        ..Setup::default()
    }
}

/// Its usage is that of a turn's last request alone, so it is not believed.
fn opencode(input: &SetupInput) -> Setup {
    let model = &input.profile.route.model;
    let mut config = json!({
        "model": model,
        "share": "disabled",
        "snapshot": false,
        "permission": {"*": "deny", format!("{SERVER}_*"): "allow"},
        "agent": {"title": {"disable": true}, "build": {"prompt": format!("{{file:{}}}", input.path(INSTRUCTIONS))}},
        "experimental": {"mcp_timeout": PATIENCE_MS},
    });
    // It falls back on free services of its own, which must not get the user's code unasked.
    let provider = if input.base_url().is_some() { SERVER } else { model.split('/').next().unwrap_or(model) };
    config["enabled_providers"] = json!([provider]);
    if let Some(key) = input.key {
        config["provider"][provider]["options"]["apiKey"] = json!(format!("{{env:{}}}", key.source));
    }
    if let Some(url) = input.base_url() {
        config["model"] = json!(format!("{provider}/{model}"));
        let own = &mut config["provider"][provider];
        (own["npm"], own["models"]) = (json!("@ai-sdk/openai-compatible"), json!({model: {}}));
        own["options"]["baseURL"] = json!(url);
    }
    let off = "OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_LSP_DOWNLOAD OPENCODE_PURE \
               OPENCODE_DISABLE_PROJECT_CONFIG OPENCODE_DISABLE_CLAUDE_CODE OPENCODE_DISABLE_EXTERNAL_SKILLS";
    Setup {
        arguments: vec!["acp".into()],
        env: env(off, [("OPENCODE_CONFIG_CONTENT", Some(&config.to_string())), ("npm_config_offline", Some("true"))]),
        files: vec![(INSTRUCTIONS, input.instructions.to_owned())],
        takes_instructions: true,
        ..Setup::default()
    }
}

fn gemini(input: &SetupInput) -> Setup {
    let sign_in = if input.has_login { "oauth-personal" } else { "gemini-api-key" };
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "advanced": {"ignoreLocalEnv": true},
        "security": {"auth": {"selectedType": sign_in}, "folderTrust": {"enabled": false}},
    });
    let rule = |tool: &str, decision: &str, priority: u16| {
        format!("[[rule]]\ntoolName = \"{tool}\"\ndecision = \"{decision}\"\npriority = {priority}\n")
    };
    let ours = input.profile.tools.iter().map(|tool| rule(&format!("mcp_{SERVER}_{}", tool.name()), "allow", 999));
    let instructions = input.path(INSTRUCTIONS);
    let project = variable("GOOGLE_CLOUD_PROJECT").or_else(|| variable("GOOGLE_CLOUD_PROJECT_ID"));
    let values = [
        ("GOOGLE_CLOUD_PROJECT", project.as_deref()),
        ("GEMINI_CLI_NO_RELAUNCH", Some("true")),
        ("GEMINI_SYSTEM_MD", Some(&instructions)),
        ("GEMINI_MODEL", input.model()),
        ("GOOGLE_GEMINI_BASE_URL", input.base_url()),
    ];
    Setup {
        arguments: vec!["--acp".into()],
        env: env("", values),
        files: vec![
            (INSTRUCTIONS, input.instructions.to_owned()),
            (".gemini/settings.json", settings.to_string()),
            (".gemini/policies/autoknit.toml", ours.chain([rule("*", "deny", 998)]).collect()),
        ],
        takes_instructions: true,
        reports_usage: true,
        ..Setup::default()
    }
}

fn claude(input: &SetupInput) -> Setup {
    // With attachments, an `@path` in a prompt would be read from the machine.
    let off = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY \
               CLAUDE_CODE_DISABLE_ATTACHMENTS CLAUDE_CODE_DISABLE_TERMINAL_TITLE";
    let values = [
        ("ENABLE_TOOL_SEARCH", Some("false")),
        // It would try a bad key for minutes.
        ("CLAUDE_CODE_MAX_RETRIES", Some("6")),
        ("ANTHROPIC_MODEL", input.model()),
        ("ANTHROPIC_BASE_URL", input.base_url()),
    ];
    let options = json!({
        "tools": [],
        "allowedTools": [format!("mcp__{SERVER}")],
        "settingSources": [],
        "allowDangerouslySkipPermissions": false,
        // Without one, a request is spent on it.
        "title": SERVER,
    });
    Setup {
        env: env(off, values),
        files: vec![(".claude/settings.json", json!({"permissions": {"defaultMode": "default"}}).to_string())],
        meta: json!({"systemPrompt": input.instructions, "claudeCode": {"options": options}}),
        takes_instructions: true,
        reports_usage: true,
        ..Setup::default()
    }
}

/// Its `apply_patch` has no switch. In read-only mode it must ask, and is refused.
fn codex(input: &SetupInput) -> Setup {
    let features = "apps browser_use computer_use goals hooks image_generation multi_agent plugins remote_plugin \
                    shell_snapshot shell_tool sleep_tool tool_suggest unified_exec view_image daemon_auto_start \
                    api_key_model_discovery model_catalog_lookup unbounded_connection_retries";
    let mut config: Vec<(String, Value)> =
        features.split_whitespace().map(|name| (format!("features.{name}"), json!(false))).collect();
    let mut set = |key: &str, value: Value| {
        if !value.is_null() {
            config.push((key.to_owned(), value));
        }
    };
    let off = "check_for_update_on_startup analytics.enabled feedback.enabled agents.enabled skills.include_instructions \
               include_permissions_instructions include_environment_context";
    off.split_whitespace().for_each(|key| set(key, json!(false)));
    set("web_search", json!("disabled"));
    set("project_doc_max_bytes", json!(0));
    set("features.code_mode.direct_only_tool_namespaces", json!([format!("mcp__{SERVER}")]));
    set("model_instructions_file", json!(input.path(INSTRUCTIONS)));
    set("model", json!(input.model()));
    if let Some(url) = input.base_url() {
        set("model_provider", json!("own"));
        set("model_providers.own.name", json!("own"));
        set("model_providers.own.base_url", json!(url));
        set("model_providers.own.env_key", json!(input.key.and(Preset::Codex.key_variable())));
    }
    let sign_in = input.key.map(|_| r#"{"methodId":"api-key"}"#);
    Setup {
        env: env("", [("INITIAL_AGENT_MODE", Some("read-only")), ("DEFAULT_AUTH_REQUEST", sign_in)]),
        // These values are written alike in JSON and TOML.
        files: vec![
            (INSTRUCTIONS, input.instructions.to_owned()),
            (".codex/config.toml", config.iter().map(|(key, value)| format!("{key} = {value}\n")).collect()),
        ],
        meta: json!({"mcpStartupAwaitTimeoutMs": 60_000}),
        fails_in_text: true,
        takes_instructions: true,
        reports_usage: true,
        arguments: Vec::new(),
    }
}
