//! One turn of a session: its answer, its tool calls and its usage.

use std::collections::HashMap;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    self, CancelNotification, ContentBlock, MessageId, PermissionOptionKind, PromptRequest, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome, SessionUpdate, StopReason,
    TextContent, ToolCallId,
};
use anyhow::Result;
use serde_json::Value;

use super::mcp::SERVER;
use super::session::{Incoming, Session};
use crate::agent::{AgentFault, Answer, Host, Tool};
use crate::base::secret::redact;
use crate::base::text::{clip, one_line};
use crate::journal::Usage;

const CANCEL_LIMIT: Duration = Duration::from_secs(15);

struct Turn<'a> {
    session: &'a mut Session,
    /// The text of the latest message.
    answer: String,
    message: Option<MessageId>,
    /// What the agent itself has said since the last tool call.
    notice: String,
    /// The calls that the agent has announced, and whether each is of a tool of autoknit's.
    announced: HashMap<ToolCallId, bool>,
    served: usize,
    steps: usize,
}

pub async fn run(session: &mut Session, text: &str, host: &mut dyn Host) -> Result<Answer> {
    let unstoppable = |_| AgentFault::Crashed("it went on after its turn was cancelled, and was stopped".into());
    tokio::time::timeout(CANCEL_LIMIT, settle(session)).await.map_err(unstoppable)?;
    host.permit_turn(session.launch.reports_usage).await?;

    let text = std::mem::take(&mut session.launch.preamble) + text;
    let prompt = PromptRequest::new(session.id.clone(), vec![ContentBlock::Text(TextContent::new(redact(&text)))]);
    let (ending, sender) = (session.connection.send_request(prompt).block_task(), session.sender.clone());
    tokio::spawn(async move { _ = sender.send(Incoming::TurnEnded(ending.await)) });
    session.is_busy = true;
    Turn {
        session,
        answer: String::new(),
        message: None,
        notice: String::new(),
        announced: HashMap::new(),
        served: 0,
        steps: 0,
    }
    .follow(host)
    .await
}

/// Waits out a turn that was cancelled, and refuses whatever the agent has asked for since.
async fn settle(session: &mut Session) {
    while (session.is_busy || !session.inbox.is_empty())
        && let Some(incoming) = session.inbox.recv().await
    {
        match incoming {
            Incoming::TurnEnded(_) => session.is_busy = false,
            Incoming::Permission(_, responder) => {
                let _ = responder.respond(RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled));
            }
            Incoming::Update(_) | Incoming::Call { .. } => {}
        }
    }
}

impl Turn<'_> {
    async fn follow(mut self, host: &mut dyn Host) -> Result<Answer> {
        let ending = loop {
            match self.session.inbox.recv().await.expect("the session holds a sender") {
                Incoming::TurnEnded(ending) => break ending,
                Incoming::Update(update) => self.note(*update),
                Incoming::Permission(request, responder) => {
                    let _ = responder.respond(RequestPermissionResponse::new(self.decide(&request)));
                }
                Incoming::Call { tool, input, reply } => {
                    self.served += 1;
                    self.count_steps(host)?;
                    let _ = reply.send(host.call_tool(tool.name(), &self.rooted(input)).await?);
                }
            }
            self.count_steps(host)?;
        };
        self.session.is_busy = false;
        let ending = match ending {
            Ok(ending) => ending,
            Err(error) => return Err(self.session.fault(&error).await),
        };
        host.used(ending.usage.filter(|_| self.session.launch.reports_usage).map(billed).unwrap_or_default())?;
        if self.answer.is_empty() && !self.notice.is_empty() {
            return Err(AgentFault::Service(clip(&one_line(&self.notice), 600)).into());
        }
        let cut_off = !matches!(ending.stop_reason, StopReason::EndTurn | StopReason::Refusal);
        Ok(Answer { text: redact(&self.answer).into_owned(), cut_off })
    }

    fn note(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let is_notice = chunk.message_id.is_none() && self.session.launch.fails_in_text;
                if chunk.message_id.is_some() && chunk.message_id != self.message {
                    (self.answer, self.message) = (String::new(), chunk.message_id);
                }
                if let ContentBlock::Text(content) = chunk.content {
                    *(if is_notice { &mut self.notice } else { &mut self.answer }) += &content.text;
                }
            }
            SessionUpdate::ToolCall(call) => {
                self.answer.clear();
                self.notice.clear();
                let is_ours =
                    call.name.iter().chain([&call.title]).any(|label| names_one_of(self.session.tools, label));
                self.announced.insert(call.tool_call_id, is_ours);
            }
            _ => {}
        }
    }

    /// Only autoknit's tools are allowed, and each time only once.
    fn decide(&mut self, request: &RequestPermissionRequest) -> RequestPermissionOutcome {
        let fields = &request.tool_call.fields;
        let is_ours = self.announced.entry(request.tool_call.tool_call_id.clone()).or_default();
        *is_ours |= fields.name.iter().chain(&fields.title).any(|label| names_one_of(self.session.tools, label));
        let wanted = if *is_ours { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
        self.answer.clear();
        request
            .options
            .iter()
            .find(|option| option.kind == wanted)
            .map_or(RequestPermissionOutcome::Cancelled, |option| {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
            })
    }

    /// A call may be announced, served, or both.
    fn count_steps(&mut self, host: &mut dyn Host) -> Result<()> {
        while self.steps < self.served.max(self.announced.len()) {
            host.permit_step()?;
            self.steps += 1;
        }
        Ok(())
    }

    /// Agents tell their models to write paths in full, from the working directory.
    fn rooted(&self, mut input: Value) -> Value {
        let inside = format!("{}/", self.session.launch.command.cwd.display());
        if let Some(path) = input["file_path"].as_str().and_then(|path| path.strip_prefix(&inside)) {
            input["file_path"] = path.into();
        }
        input
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.session.is_busy {
            let _ = self.session.connection.send_notification(CancelNotification::new(self.session.id.clone()));
        }
    }
}

/// Agents differ on whether the input includes what was cached, but not on the total.
fn billed(usage: schema::Usage) -> Usage {
    let (cached, output) = (usage.cached_read_tokens.unwrap_or_default(), usage.output_tokens);
    Usage { input: usage.total_tokens.saturating_sub(cached).saturating_sub(output), cached, output }
}

/// Agents label a server's tool in many ways. The title of a shell call is the model's own text, so nothing may be added.
fn names_one_of(tools: &[Tool], label: &str) -> bool {
    let words = label.split(|c| "_ :./()".contains(c)).filter(|word| !["", "mcp", "MCP", "Server"].contains(word));
    let words: Vec<&str> = words.collect();
    tools
        .iter()
        .any(|tool| words == [SERVER, tool.name()] || label.ends_with("Server)") && words == [tool.name(), SERVER])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_label_that_is_wholly_ours_is_allowed() {
        let is_ours = |label: &&str| names_one_of(&[Tool::Read, Tool::Bash], label);
        let ours = ["mcp__autoknit__bash", "autoknit_read", "autoknit: read", "read (autoknit MCP Server)"];
        let others = ["bash", "autoknit_write", "autoknit bash; env", "cat .autoknit/read", "bash autoknit", ""];
        assert!(ours.iter().all(is_ours) && !others.iter().any(is_ours));
    }
}
