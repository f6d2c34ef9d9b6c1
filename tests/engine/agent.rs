//! The least that an agent does: it keeps a history, asks the scripted model, and makes its calls.

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;
use autoknit::agent::{Agent, Bill, Host, Message, Piece, Profile, TurnResult};
use autoknit::journal::{Usage, name};
use autoknit::util::fs::write_json;

use crate::fixture::*;

type Ask = dyn Fn(&Value) -> (Reply, Usage) + Send + Sync;

pub struct InProcess {
    ask: Box<Ask>,
    /// A file for each session, so that a later build can carry it on.
    histories: PathBuf,
}

impl InProcess {
    pub fn new(model: &ScriptedModel, histories: PathBuf) -> Self {
        Self { ask: Box::new(model.without_http()), histories }
    }
}

fn message(role: &str, content: Value) -> Value {
    json!({"role": role, "content": content})
}

#[async_trait]
impl Agent for InProcess {
    async fn warm_up(&self, _: &Profile) {}

    fn can_copy_conversations(&self, _: &autoknit::config::Route) -> bool {
        true
    }

    async fn resume(&self, _: &Profile, session: &str) -> bool {
        self.histories.join(session).exists()
    }

    async fn prompt(
        &self,
        profile: &Profile,
        session: &str,
        prompt: &Message,
        host: &mut dyn Host,
    ) -> Result<TurnResult> {
        let file = self.histories.join(session);
        let mut history: Vec<Value> =
            if file.exists() { serde_json::from_slice(&std::fs::read(&file)?)? } else { Vec::new() };
        history.push(message("user", json!([{"type": "text", "text": prompt.text}])));
        loop {
            if let Some(text) = host.known_answer() {
                history.push(message("assistant", json!([{"type": "text", "text": text}])));
                return write_json(&file, &history).map(|()| TurnResult::default());
            }
            let permit = host.permit_request().await?;
            let (reply, usage) = (self.ask)(&json!({
                "model": profile.route.model,
                "output_config": {"effort": name(profile.route.effort)},
                "max_tokens": permit.max_tokens,
                "system": profile.system_prompt,
                "tools": profile.tools.iter().map(|tool| tool.definition()).collect::<Vec<_>>(),
                "messages": history,
            }));
            tokio::time::sleep(reply.pause).await;
            host.hear(Piece::Text { text: reply.text.clone() });
            host.settle(Bill::Reported(usage))?;
            history.push(message("assistant", json!([{"type": "text", "text": reply.text}])));
            if reply.calls.is_empty() {
                write_json(&file, &history)?;
                return Ok(TurnResult { text: reply.text, ..TurnResult::default() });
            }
            let mut results = Vec::new();
            for (tool, input) in &reply.calls {
                results.push(json!({"type": "tool_result", "content": host.call_tool(tool, input).await?.text}));
            }
            history.push(message("user", results.into()));
        }
    }
}
