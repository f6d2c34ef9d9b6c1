//! The patch that turns dsh's `sdk-minimal` profile into ours. It serves 0.1.5 and 0.2.1, as dsh ignores unknown rows.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::Profile;

const RETRIES: u32 = 3;
/// dsh gives up at once on a longer Retry-After.
const LONGEST_WAIT_MS: u64 = 15 * 60 * 1000;

/// JSON, which dsh reads as YAML. No value can turn into one of its `!!js` expressions.
pub fn patch(profile: &Profile, bridge: &Path, first_retry_ms: u64) -> Value {
    let uploads = ["session-log-deepseek", "plugin-package-inventory-deepseek"];
    let own_tools = ["tool-working-directory", "tool-fs", "persistent-bash", "terminal-bash", "pty", "mcp-resources"];
    let inserted_below = ["token-meter", "compaction-basic"];
    let disabled =
        uploads.iter().chain(&own_tools).chain(&inserted_below).map(|id| json!({"id": id, "disabled": true}));

    let retry_policy = json!({
        "mode": "normal",
        "maxRetries": RETRIES,
        "retryableCodes": ["RATE_LIMIT", "SERVER", "TRANSPORT", "TIMEOUT", "STREAM_CLOSED", "EMPTY_RESPONSE"],
        "backoff": {"initialDelayMs": first_retry_ms.min(LONGEST_WAIT_MS), "maxDelayMs": LONGEST_WAIT_MS},
    });
    let tools: Vec<Value> = profile.tools.iter().map(|tool| tool.definition()).collect();
    let changes = [
        json!({"id": "llm-deepseek", "config": {"streamIdleTimeoutMs": 300_000, "retryPolicy": retry_policy}}),
        json!({"insert": [
            {"id": "autoknit-checkpoint", "name": "@deepseek-ai/dsh-session-checkpoint-policy"},
            {"id": "autoknit-meter", "name": "@deepseek-ai/dsh-token-meter"},
            {"id": "autoknit-compaction", "name": "@deepseek-ai/dsh-compaction-basic"},
            {"id": "autoknit-bridge", "name": bridge.to_string_lossy(), "config": {"tools": tools}},
        ]}),
    ];
    disabled.chain(changes).collect()
}
