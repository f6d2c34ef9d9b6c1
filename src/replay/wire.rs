//! The protocols that agents speak to a model.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Reply, Request, dialects};
use crate::journal::Usage;

/// A vendor's HTTP format.
#[derive(Clone, Copy)]
pub enum Protocol {
    /// dsh 0.2.1 and Claude Code.
    Messages,
    /// dsh 0.1.5, opencode, and dsh to other services.
    Chat,
    /// Codex.
    Responses,
    Gemini,
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The text of a string, a block or a list of blocks, with tool results.
fn text(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().map(text).collect(),
        Value::Object(_) => string(&content["text"]) + &text(&content["content"]),
        other => string(other),
    }
}

fn is_picture(block: &Value) -> bool {
    block["type"] == "image" || block["type"] == "image_url"
}

fn count_pictures(content: &Value) -> usize {
    list(content).map(|block| usize::from(is_picture(block)) + count_pictures(&block["content"])).sum()
}

pub fn arguments(input: &Value) -> String {
    input.as_str().map_or_else(|| input.to_string(), String::from)
}

pub fn spoken(text: &str, calls: &[(String, Value)]) -> String {
    let calls: String = calls.iter().map(|(name, input)| format!("<call>{name}{}", arguments(input))).collect();
    format!("<assistant>{text}{calls}")
}

/// Without what an agent puts before the name of a tool that it has over MCP.
pub fn own_name(offered: &str) -> &str {
    offered.split_once("autoknit_").map_or(offered, |(_, name)| name.trim_start_matches('_'))
}

/// Reads Messages or chat completions, as their fields do not clash.
pub fn read(path: &str, headers: &HeaderMap, body: &Value) -> Request {
    let tools: Vec<&Value> = list(&body["tools"]).map(|tool| tool.get("function").unwrap_or(tool)).collect();
    let mut prompt = text(&body["system"]) + &json!(tools).to_string();
    let (mut latest, mut turns, mut answers_tools, mut assignment) = (String::new(), 0, false, None);
    for message in list(&body["messages"]) {
        let said = text(&message["content"]);
        if message["role"] == "assistant" {
            let blocks = list(&message["content"])
                .filter(|block| block["type"] == "tool_use")
                .map(|call| (string(&call["name"]), call["input"].clone()));
            let functions = list(&message["tool_calls"]).map(|call| &call["function"]);
            let functions = functions.map(|call| {
                (string(&call["name"]), serde_json::from_str(&string(&call["arguments"])).unwrap_or_default())
            });
            prompt += &spoken(&said, &blocks.chain(functions).collect::<Vec<_>>());
            (latest, turns) = (String::new(), turns + 1);
            continue;
        }
        if turns > 0 && message["role"] == "system" {
            continue;
        }
        let last = list(&message["content"]).filter(|block| !is_picture(block)).last();
        // Chat completions have no pictures in a tool's result, so a message of the user's follows it with them.
        let adds_pictures = answers_tools && !latest.is_empty() && count_pictures(&message["content"]) > 0;
        answers_tools = message["role"] == "tool" || last.is_some_and(|block| block["type"] != "text") || adds_pictures;
        // A session may continue a copy of another's conversation, and starts at its own assignment.
        if let Some(own) =
            said.lines().filter_map(|line| line.strip_prefix("Assignment: ")).next_back().filter(|_| !answers_tools)
        {
            (assignment, turns) = (Some(own.to_owned()), 0);
        }
        prompt += &format!("<user>{said}");
        latest += &said;
    }
    let assignment = assignment.unwrap_or_default();
    let (role, module) = assignment.split_once(' ').unwrap_or((&assignment, ""));
    let key = ["x-api-key", "x-goog-api-key", "authorization"]
        .into_iter()
        .find_map(|name| headers.get(name))
        .and_then(|value| value.to_str().ok());
    Request {
        role: role.to_owned(),
        module: module.to_owned(),
        model: string(&body["model"]),
        effort: match body["thinking"]["type"].as_str() {
            Some("disabled") => "off".into(),
            _ => string(&body["output_config"]["effort"]) + &string(&body["reasoning_effort"]),
        },
        key: key.unwrap_or_default().trim_start_matches("Bearer ").to_owned(),
        max_tokens: body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64()).unwrap_or(u64::MAX),
        tools: tools.iter().map(|tool| own_name(&string(&tool["name"])).to_owned()).collect(),
        offered: tools.iter().map(|tool| string(&tool["name"])).collect(),
        path: path.to_owned(),
        body_bytes: body.to_string().len(),
        at: std::time::Instant::now(),
        usage: Usage::default(),
        prompt,
        latest,
        answers_tools,
        pictures: count_pictures(&body["messages"]),
        turns,
    }
}

pub fn named_events(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", string(&event["type"]))).collect()
}

impl Protocol {
    pub fn at(path: &str) -> Option<Self> {
        let endings = [
            ("/messages", Self::Messages),
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            (":streamGenerateContent", Self::Gemini),
        ];
        endings.into_iter().find_map(|(ending, wire)| path.ends_with(ending).then_some(wire))
    }

    pub fn as_messages(self, path: &str, body: Value) -> Value {
        match self {
            Self::Messages | Self::Chat => body,
            Self::Responses => dialects::from_responses(&body),
            Self::Gemini => dialects::from_gemini(path, &body),
        }
    }

    pub fn stream(self, reply: &Reply, usage: Usage) -> String {
        let ending = if reply.cut_off { 2 } else { usize::from(!reply.calls.is_empty()) };
        let calls =
            reply.calls.iter().map(|(name, input)| (format!("call_{:x}", fastrand::u64(..)), name, arguments(input)));
        match self {
            Self::Messages => {
                let mut parts: Vec<(Value, Value)> = calls
                    .map(|(id, name, input)| {
                        (
                            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                            json!({"type": "input_json_delta", "partial_json": input}),
                        )
                    })
                    .collect();
                if parts.is_empty() && !reply.text.is_empty() {
                    parts
                        .push((json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": reply.text})));
                }
                if reply.reasoning > 0 {
                    let thought =
                        json!({"type": "thinking_delta", "thinking": "hmm ".repeat(reply.reasoning as usize)});
                    parts.insert(0, (json!({"type": "thinking", "thinking": ""}), thought));
                }
                let counts =
                    json!({"input_tokens": usage.input, "cache_read_input_tokens": usage.cached, "output_tokens": 0});
                let message = json!({"id": format!("msg_{:x}", fastrand::u64(..)), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": counts});
                let mut events = vec![json!({"type": "message_start", "message": message})];
                for (index, (block, delta)) in parts.into_iter().enumerate() {
                    events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
                    events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
                    events.push(json!({"type": "content_block_stop", "index": index}));
                }
                if reply.break_off.is_some() {
                    return named_events(&events[..events.len() - 1]);
                }
                let reason = reply.stop_reason.unwrap_or(["end_turn", "tool_use", "max_tokens"][ending]);
                events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": usage.output}}));
                events.push(json!({"type": "message_stop"}));
                named_events(&events)
            }
            Self::Responses => dialects::to_responses(reply, usage),
            Self::Gemini => dialects::to_gemini(reply, usage),
            Self::Chat => {
                let call = |(index, (id, name, input))| json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": input}});
                let delta = json!({"role": "assistant", "content": reply.text, "tool_calls": calls.enumerate().map(call).collect::<Vec<_>>()});
                if reply.break_off.is_some() {
                    return format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta}]}));
                }
                let counts = json!({
                    "prompt_tokens": usage.input + usage.cached,
                    "prompt_tokens_details": {"cached_tokens": usage.cached},
                    "prompt_cache_hit_tokens": usage.cached,
                    "prompt_cache_miss_tokens": usage.input,
                    "completion_tokens": usage.output,
                });
                let reason = reply.stop_reason.unwrap_or(["stop", "tool_calls", "length"][ending]);
                let chunk =
                    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": counts});
                format!("data: {chunk}\n\ndata: [DONE]\n\n")
            }
        }
    }
}
