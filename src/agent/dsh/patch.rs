//! The patch that turns dsh's `sdk-minimal` profile into ours. It serves 0.1.5 and 0.2.1, as dsh ignores unknown rows.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::Tool;
use crate::config::Route;

pub const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";
/// The rows that attach the session log and the list of plugins to requests.
pub const UPLOADS: [&str; 2] = ["session-log-deepseek", "plugin-package-inventory-deepseek"];
/// DeepSeek may keep a request queued for ten minutes.
const IDLE_LIMIT_MS: u64 = 11 * 60 * 1000;
/// The adapter for other services keeps this much of a window free, by capping output down to one token. Compaction
/// keeps room already, so the adapter is told of a window that is larger by as much.
const ADAPTERS_MARGIN: u64 = 4096;

/// JSON, which dsh reads as YAML. No value can turn into one of its `!!js` expressions.
pub fn patch(route: &Route, bridge: &Path) -> Value {
    let own_tools = ["tool-working-directory", "tool-fs", "persistent-bash", "terminal-bash", "pty", "mcp-resources"];
    // autoknit decides on retries, and the other two are inserted below.
    let replaced = ["llm-retry", "token-meter", "compaction-basic"];
    let disabled = UPLOADS.iter().chain(&own_tools).chain(&replaced).map(|id| json!({"id": id, "disabled": true}));

    let tools: Vec<Value> = Tool::ALL.iter().map(|tool| tool.definition()).collect();
    let changes = [
        json!({"id": "llm-deepseek", "config": deepseek(route)}),
        json!({"insert": [
            {"id": "autoknit-checkpoint", "name": "@deepseek-ai/dsh-session-checkpoint-policy"},
            {"id": "autoknit-meter", "name": "@deepseek-ai/dsh-token-meter"},
            {"id": "autoknit-compaction", "name": "@deepseek-ai/dsh-compaction-basic", "config": compaction(route)},
            {"id": "autoknit-bridge", "name": bridge.to_string_lossy(), "config": {"tools": tools}},
        ]}),
    ];
    let pictures = json!({"insert": [{"id": "autoknit-pictures", "name": "@deepseek-ai/dsh-attachment-local"}]});
    let pictures = route.can_see().then_some(pictures);
    disabled.chain(changes).chain(pictures).chain(other_service(route)).collect()
}

fn deepseek(route: &Route) -> Value {
    let mut config = json!({"streamIdleTimeoutMs": IDLE_LIMIT_MS});
    // dsh keeps pictures from a model unless its catalogue says that it can see.
    if route.is_deepseek() && route.vision == Some(true) {
        config["models"] = json!([{"id": route.model, "inputModalities": ["text", "image"]}]);
    }
    config
}

/// dsh's defaults are made for DeepSeek's million tokens. In a small window they compact far too early, or never.
fn compaction(route: &Route) -> Value {
    let summary = route.context_window().map(|window| window.div_ceil(8));
    summary.map_or(json!({}), |summary| json!({"headroomTokens": summary + ADAPTERS_MARGIN, "maxTokens": summary}))
}

/// Adds dsh's adapter for services other than DeepSeek, with this route as its only one.
fn other_service(route: &Route) -> Option<Value> {
    let service = route.service()?;
    let window = route.context_window()?.saturating_add(ADAPTERS_MARGIN);
    let mut provider = json!({
        "api": service.protocol,
        "baseURL": route.base_url.as_deref().map(|url| service.endpoint(url)),
        "apiKeyEnv": KEY_VARIABLE,
        "models": [{"id": route.model, "contextWindow": window, "maxTokens": route.output_limit()}],
        "streamIdleTimeoutMs": IDLE_LIMIT_MS,
    });
    if route.can_see() {
        provider["models"][0]["input"] = json!(["text", "image"]);
    }
    // Local servers ignore the newer name, and would then write without end.
    if service.usual_url.is_some() {
        provider["compat"] = json!({"maxTokensField": "max_tokens"});
    }
    let config = json!({"providers": {service.name: provider}});
    Some(json!({"insert": [{"id": "autoknit-service", "name": "@deepseek-ai/dsh-llm-pi-ai", "config": config}]}))
}
