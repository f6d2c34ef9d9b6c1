//! One turn of a dsh session: its events, and the bridge's questions to the host.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::connection::Connection;
use crate::agent::{AgentFault, Answer, Host};
use crate::base::error::Exit;
use crate::base::text::clip;
use crate::config::Route;
use crate::journal::Usage;

pub struct Turn<'a> {
    connection: &'a Connection,
    session: &'a str,
    answer: String,
    /// The `reason` of dsh's `turn/end`.
    ending: Value,
    was_cancelled: bool,
    is_over: bool,
}

impl<'a> Turn<'a> {
    pub async fn run(
        connection: &'a Connection,
        route: &Route,
        session: &'a str,
        text: &str,
        host: &mut dyn Host,
    ) -> Result<Answer> {
        let mut turn = Self {
            connection,
            session,
            answer: String::new(),
            ending: Value::Null,
            was_cancelled: false,
            is_over: false,
        };
        let mut messages = connection.subscribe(session);
        let prompt = json!({"sessionId": session, "contentBlocks": [{"type": "text", "text": text}]});
        connection.request("session/prompt", prompt).await.map_err(AgentFault::Crashed)?;
        let mut refusal = None;
        while !turn.is_over {
            let message = messages.recv().await.ok_or_else(|| AgentFault::Crashed(connection.last_words()))?;
            if let Err(error) = turn.handle(&message, host).await {
                turn.cancel();
                refusal.get_or_insert(error);
            }
        }
        refusal.map_or_else(|| turn.outcome(route), Err)
    }

    async fn handle(&mut self, message: &Value, host: &mut dyn Host) -> Result<()> {
        let params = &message["params"];
        let reply = |result: Value| {
            self.connection.notify("autoknit.reply", json!({"ticket": params["ticket"], "result": result}))
        };
        let data = &params["event"]["data"];
        match (message["method"].as_str().unwrap_or_default(), params["event"]["type"].as_str().unwrap_or_default()) {
            ("autoknit.step", _) => reply(host.permit_request().await?.into()),
            ("autoknit.tool", _) => {
                reply(host.call_tool(params["name"].as_str().unwrap_or_default(), &params["input"]).await?.into())
            }
            ("session.status", _) => self.is_over = params["status"] == "idle" && !self.ending.is_null(),
            // The end of an earlier turn, which was dropped.
            (_, "turn/end") if data["reason"]["kind"] == "aborted" && !self.was_cancelled => {}
            (_, "turn/end") => self.ending = data["reason"].clone(),
            (_, "llm/retry") => {
                let delay = Duration::from_millis(data["delayMs"].as_f64().unwrap_or_default() as u64);
                host.backing_off(delay, &describe(&data["failure"]))?;
            }
            (_, kind @ ("assistant/message" | "compaction/summary")) => {
                if kind == "assistant/message" {
                    let blocks = data["message"]["content"].as_array().into_iter().flatten();
                    self.answer = blocks
                        .filter(|block| block["type"] == "text")
                        .filter_map(|block| block["text"].as_str())
                        .collect();
                }
                if kind == "assistant/message" || data["usage"].is_object() {
                    let count = |name: &str| data["usage"][name].as_u64().unwrap_or_default();
                    let input = count("inputTokens") + count("cacheWriteTokens");
                    host.used(Usage { input, cached: count("cacheReadTokens"), output: count("outputTokens") })?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// dsh itself carries on after a failed turn, so only this event tells.
    fn outcome(&mut self, route: &Route) -> Result<Answer> {
        let error = &self.ending["error"];
        let stop = |next_step: &str| {
            Exit::NotReady.because(format!("the model service refused: {}", describe(error)), next_step)
        };
        match (self.ending["kind"].as_str(), error["code"].as_str()) {
            (Some(kind @ ("completed" | "max-tokens")), _) => {
                Ok(Answer { text: std::mem::take(&mut self.answer), cut_off: kind == "max-tokens" })
            }
            (_, Some("AUTH" | "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL")) => {
                Err(stop(&format!("{}, then run the command again.", key_cure(route))))
            }
            (_, code) if code == Some("QUOTA") || error["status"] == 402 => {
                Err(stop("Top up the account's balance, then run the command again."))
            }
            _ => Err(AgentFault::Service(describe(error)).into()),
        }
    }

    fn cancel(&mut self) {
        self.was_cancelled = true;
        self.connection.notify("autoknit.cancel", json!({"sessionId": self.session}));
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            self.cancel();
        }
    }
}

fn key_cure(route: &Route) -> String {
    match route.api_key_env.as_deref().or(route.is_deepseek().then_some("DEEPSEEK_API_KEY")) {
        Some(name) => format!("Set {name} to a valid API key"),
        None => "Name the variable that holds the key in the role's `api_key_env`".into(),
    }
}

fn describe(failure: &Value) -> String {
    let field = |name: &str| failure[name].as_str().unwrap_or("unknown");
    let status = failure["status"].as_u64().map(|status| format!(", HTTP {status}")).unwrap_or_default();
    format!("{} ({}{status})", clip(field("message"), 400), field("code"))
}
