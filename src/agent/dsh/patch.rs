//! The patch that turns dsh's `sdk-minimal` profile into ours. It serves 0.1.5 and 0.2.1, as dsh ignores unknown rows.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::Profile;
use crate::config::Route;

pub const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";
/// The rows that attach the session log and the list of plugins to requests.
pub const UPLOADS: [&str; 2] = ["session-log-deepseek", "plugin-package-inventory-deepseek"];
const IDLE_LIMIT_MS: u64 = 300_000;
const RETRIES: u32 = 3;
/// dsh gives up at once on a longer Retry-After.
const LONGEST_WAIT_MS: u64 = 15 * 60 * 1000;

/// JSON, which dsh reads as YAML. No value can turn into one of its `!!js` expressions.
pub fn patch(profile: &Profile, bridge: &Path, first_retry_ms: u64) -> Value {
    let own_tools = ["tool-working-directory", "tool-fs", "persistent-bash", "terminal-bash", "pty", "mcp-resources"];
    let inserted_below = ["token-meter", "compaction-basic"];
    let disabled =
        UPLOADS.iter().chain(&own_tools).chain(&inserted_below).map(|id| json!({"id": id, "disabled": true}));

    let retry_policy = json!({
        "mode": "normal",
        "maxRetries": RETRIES,
        "retryableCodes": ["RATE_LIMIT", "SERVER", "TRANSPORT", "TIMEOUT", "STREAM_CLOSED", "EMPTY_RESPONSE"],
        "backoff": {"initialDelayMs": first_retry_ms.min(LONGEST_WAIT_MS), "maxDelayMs": LONGEST_WAIT_MS},
    });
    let tools: Vec<Value> = profile.tools.iter().map(|tool| tool.definition()).collect();
    let changes = [
        json!({"id": "llm-deepseek", "config": {"streamIdleTimeoutMs": IDLE_LIMIT_MS, "retryPolicy": retry_policy}}),
        json!({"insert": [
            {"id": "autoknit-checkpoint", "name": "@deepseek-ai/dsh-session-checkpoint-policy"},
            {"id": "autoknit-meter", "name": "@deepseek-ai/dsh-token-meter"},
            {"id": "autoknit-compaction", "name": "@deepseek-ai/dsh-compaction-basic"},
            {"id": "autoknit-bridge", "name": bridge.to_string_lossy(), "config": {"tools": tools}},
        ]}),
    ];
    disabled.chain(changes).chain(other_service(&profile.route, &retry_policy)).collect()
}

/// Adds dsh's adapter for services other than DeepSeek, with this route as its only one.
fn other_service(route: &Route, retry_policy: &Value) -> Option<Value> {
    let service = route.service()?;
    let mut provider = json!({
        "api": service.protocol,
        "baseURL": route.base_url.as_deref().map(|url| service.endpoint(url)),
        "apiKeyEnv": KEY_VARIABLE,
        "models": [{"id": route.model, "contextWindow": route.context_window(), "maxTokens": route.output_limit()}],
        "streamIdleTimeoutMs": IDLE_LIMIT_MS,
        "retryPolicy": retry_policy,
    });
    // Local servers ignore the newer name, and would then write without end.
    if service.usual_url.is_some() {
        provider["compat"] = json!({"maxTokensField": "max_tokens"});
    }
    let config = json!({"providers": {service.name: provider}});
    Some(json!({"insert": [{"id": "autoknit-service", "name": "@deepseek-ai/dsh-llm-pi-ai", "config": config}]}))
}
