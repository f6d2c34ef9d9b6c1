//! The Responses and Gemini protocols. Their requests are restated as Messages, so that one reader serves all.

use serde_json::{Value, json};

use super::Reply;
use super::wire::{list, named_events, string};
use crate::journal::Usage;

fn message(role: &str, block: Value) -> Value {
    json!({"role": role, "content": [block]})
}

/// A namespace's tools are named `namespace__tool` here.
pub fn from_responses(body: &Value) -> Value {
    let full_name = |space: &Value, name: &Value| match space.as_str() {
        Some(space) => format!("{space}__{}", string(name)),
        None => string(name),
    };
    let groups = list(&body["tools"]).chain(list(&body["input"]).flat_map(|item| list(&item["tools"])));
    let tools = groups.flat_map(|group| match group["tools"].as_array() {
        Some(tools) => tools.iter().map(|tool| json!({"name": full_name(&group["name"], &tool["name"])})).collect(),
        None => vec![group.clone()],
    });
    let restate = |item: &Value| match item["type"].as_str() {
        Some("function_call") => {
            let input: Value = serde_json::from_str(&string(&item["arguments"])).unwrap_or_default();
            let name = full_name(&item["namespace"], &item["name"]);
            message("assistant", json!({"type": "tool_use", "name": name, "input": input}))
        }
        Some("function_call_output") => json!({"role": "tool", "content": item["output"]}),
        _ => {
            let texts = list(&item["content"]).map(|part| json!({"type": "text", "text": part["text"]}));
            let role = if item["role"] == "developer" { &json!("system") } else { &item["role"] };
            json!({"role": role, "content": texts.collect::<Value>()})
        }
    };
    // Codex asks for a session's title, in a set format, and quotes the prompt. That is nobody's assignment.
    let items = list(if body["text"]["format"].is_null() { &body["input"] } else { &Value::Null });
    json!({"model": body["model"], "tools": tools.collect::<Value>(), "messages": items.map(restate).collect::<Value>()})
}

pub fn to_responses(reply: &Reply, usage: Usage) -> String {
    let id = || format!("id_{:x}", fastrand::u64(..));
    let call = |(name, input): &(String, Value)| {
        let (space, name) = name.rsplit_once("__").map_or((None, name.as_str()), |(space, name)| (Some(space), name));
        json!({"type": "function_call", "call_id": id(), "namespace": space, "name": name, "arguments": input.to_string()})
    };
    let text = json!([{"type": "output_text", "text": reply.text}]);
    let said =
        reply.calls.is_empty().then(|| json!({"type": "message", "role": "assistant", "id": id(), "content": text}));
    let input = usage.input + usage.cached;
    let counts = json!({
        "input_tokens": input,
        "input_tokens_details": {"cached_tokens": usage.cached},
        "output_tokens": usage.output,
        "total_tokens": input + usage.output,
    });
    let mut events = vec![json!({"type": "response.created", "response": {"id": "r"}})];
    let items = reply.calls.iter().map(call).chain(said);
    events.extend(items.map(|item| json!({"type": "response.output_item.done", "item": item})));
    events.push(json!({"type": "response.completed", "response": {"id": "r", "usage": counts}}));
    named_events(&events)
}

pub fn from_gemini(path: &str, body: &Value) -> Value {
    let block = |part: &Value| match (part.get("functionCall"), part.get("functionResponse")) {
        (Some(call), _) => json!({"type": "tool_use", "name": call["name"], "input": call["args"]}),
        (_, Some(result)) => {
            let response = &result["response"];
            json!({"type": "tool_result", "content": response.get("output").unwrap_or(&response["error"])})
        }
        _ => json!({"type": "text", "text": string(&part["text"]) + "\n"}),
    };
    let restate = |content: &Value| {
        let role = if content["role"] == "model" { "assistant" } else { "user" };
        json!({"role": role, "content": list(&content["parts"]).map(block).collect::<Value>()})
    };
    json!({
        "model": path.rsplit(['/', ':']).nth(1),
        "system": body["systemInstruction"]["parts"],
        "tools": list(&body["tools"]).flat_map(|group| list(&group["functionDeclarations"])).cloned().collect::<Value>(),
        "messages": list(&body["contents"]).map(restate).collect::<Value>(),
    })
}

pub fn to_gemini(reply: &Reply, usage: Usage) -> String {
    let calls = reply.calls.iter().map(|(name, input)| json!({"functionCall": {"name": name, "args": input}}));
    let parts: Value = calls.chain(reply.calls.is_empty().then(|| json!({"text": reply.text}))).collect();
    let input = usage.input + usage.cached;
    let counts = json!({
        "promptTokenCount": input,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output,
        "totalTokenCount": input + usage.output,
    });
    let reason = if reply.cut_off { "MAX_TOKENS" } else { "STOP" };
    let candidate = json!({"content": {"role": "model", "parts": parts}, "finishReason": reason});
    format!("data: {}\n\n", json!({"candidates": [candidate], "usageMetadata": counts}))
}
