//! The least that an agent does: it keeps a history, asks the scripted model, and makes its calls.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Result;
use async_trait::async_trait;
use autoknit::agent::{Agent, Bill, Host, Profile, TurnResult};
use autoknit::journal::{Usage, name};

use crate::fixture::*;

type Ask = dyn Fn(&Value) -> (Reply, Usage) + Send + Sync;

pub struct InProcess {
    ask: Box<Ask>,
    histories: Mutex<HashMap<String, Vec<Value>>>,
}

impl InProcess {
    pub fn new(model: &ScriptedModel) -> Self {
        Self { ask: Box::new(model.without_http()), histories: Mutex::default() }
    }
}

fn message(role: &str, content: Value) -> Value {
    json!({"role": role, "content": content})
}

#[async_trait]
impl Agent for InProcess {
    async fn warm_up(&self, _: &Profile) {}

    async fn resume(&self, _: &Profile, session: &str) -> bool {
        self.histories.lock().unwrap().contains_key(session)
    }

    async fn prompt(&self, profile: &Profile, session: &str, text: &str, host: &mut dyn Host) -> Result<TurnResult> {
        let mut history = self.histories.lock().unwrap().remove(session).unwrap_or_default();
        history.push(message("user", json!([{"type": "text", "text": text}])));
        loop {
            let permit = host.permit_request().await?;
            let (reply, usage) = (self.ask)(&json!({
                "model": profile.route.model,
                "output_config": {"effort": name(profile.route.effort)},
                "max_tokens": permit.max_tokens,
                "system": profile.system_prompt,
                "tools": profile.tools.iter().map(|tool| tool.definition()).collect::<Vec<_>>(),
                "messages": history,
            }));
            host.settle(Bill::Reported(usage))?;
            history.push(message("assistant", json!([{"type": "text", "text": reply.text}])));
            if reply.calls.is_empty() {
                self.histories.lock().unwrap().insert(session.to_owned(), history);
                return Ok(TurnResult { text: reply.text, ..TurnResult::default() });
            }
            let mut results = Vec::new();
            for (tool, input) in &reply.calls {
                results.push(json!({"type": "tool_result", "content": host.call_tool(tool, input).await?}));
            }
            history.push(message("user", results.into()));
        }
    }
}
