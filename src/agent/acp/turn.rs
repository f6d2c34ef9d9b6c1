//! One turn of a session: its answer, its tool calls and its usage.

use std::collections::HashMap;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    self, CancelNotification, ContentBlock, ContentChunk, ImageContent, MessageId, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
    SessionUpdate, StopReason, TextContent, ToolCallId,
};
use anyhow::Result;
use serde_json::Value;

use super::mcp::SERVER;
use super::session::{Incoming, Session};
use crate::agent::{AgentFault, Bill, Cut, Host, Message, Outage, Picture, Piece, Tool, TurnResult};
use crate::journal::Usage;
use crate::util::clock::within;
use crate::util::failure_text::without_noise;
use crate::util::secret::redact;
use crate::util::text::{clip, one_line};

const CANCEL_LIMIT: Duration = Duration::from_secs(15);

struct AcpTurn<'a> {
    session: &'a mut Session,
    /// The text of the latest message.
    answer: String,
    message: Option<MessageId>,
    /// What the agent itself has said since the last tool call.
    notice: String,
    /// The calls that the agent has announced, and whether each is of a tool of autoknit's.
    announced: HashMap<ToolCallId, bool>,
    served: usize,
    /// Whether the model has produced anything, and so cost anything.
    has_streamed: bool,
    steps: usize,
}

pub async fn run(session: &mut Session, prompt: &Message, host: &mut dyn Host) -> Result<TurnResult> {
    let unstoppable = || AgentFault::Crashed("it went on after its turn was cancelled, and was stopped".into());
    within(CANCEL_LIMIT, settle(session)).await.ok_or_else(unstoppable)?;
    host.permit_turn(session.launch.reports_usage).await?;

    let Message { text, pictures } =
        if session.takes_pictures { prompt.clone() } else { prompt.clone().without_pictures() };
    let text = ContentBlock::Text(TextContent::new(redact(&(std::mem::take(&mut session.launch.preamble) + &text))));
    let image = |Picture { data, mime_type }| ContentBlock::Image(ImageContent::new(data, mime_type));
    let prompt =
        PromptRequest::new(session.id.clone(), [text].into_iter().chain(pictures.into_iter().map(image)).collect());
    let (ending, sender) = (session.connection.send_request(prompt).block_task(), session.sender.clone());
    tokio::spawn(async move { _ = sender.send(Incoming::TurnEnded(ending.await)) });
    session.is_busy = true;
    AcpTurn {
        session,
        answer: String::new(),
        message: None,
        notice: String::new(),
        announced: HashMap::new(),
        served: 0,
        has_streamed: false,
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

impl AcpTurn<'_> {
    async fn follow(mut self, host: &mut dyn Host) -> Result<TurnResult> {
        let ending = loop {
            match self.session.inbox.recv().await.expect("the session holds a sender") {
                Incoming::TurnEnded(ending) => break ending,
                Incoming::Update(update) => {
                    let bytes = self.note(*update, host);
                    self.count_output(bytes, host)?;
                }
                Incoming::Permission(request, responder) => {
                    let _ = responder.respond(RequestPermissionResponse::new(self.decide(&request, host)));
                }
                Incoming::Call { tool, input, reply } => {
                    self.served += 1;
                    self.count_output(input.to_string().len(), host)?;
                    self.count_steps(host)?;
                    let _ = reply.send(host.call_tool(tool.name(), &self.rooted(input)).await?);
                }
            }
            self.count_steps(host)?;
        };
        self.session.is_busy = false;
        let unreported = if self.has_streamed { Bill::Lost } else { Bill::Free };
        let ending = match ending {
            Ok(ending) => ending,
            Err(error) => {
                host.settle(unreported)?;
                return Err(self.session.fault(&error).await);
            }
        };
        let usage = match ending.usage {
            Some(usage) if self.session.launch.reports_usage => billed(usage),
            _ => Usage::default(),
        };
        if self.answer.is_empty() && !self.notice.is_empty() {
            host.settle(if usage == Usage::default() { unreported } else { Bill::Reported(usage) })?;
            let reason = clip(&one_line(&without_noise(&self.notice)), 600);
            return Err(AgentFault::from_words(Outage { reason, ..Outage::default() }).into());
        }
        host.settle(Bill::Reported(usage))?;
        let is_whole = matches!(ending.stop_reason, StopReason::EndTurn | StopReason::Refusal);
        let cut = (!is_whole).then_some(Cut::TurnLimit);
        Ok(TurnResult { text: redact(&self.answer).into_owned(), cut, calls: Vec::new() })
    }

    fn count_output(&mut self, bytes: usize, host: &mut dyn Host) -> Result<()> {
        self.has_streamed |= bytes > 0;
        host.streamed(bytes)
    }

    /// Returns how many bytes of the model's output it holds.
    fn note(&mut self, update: SessionUpdate, host: &mut dyn Host) -> usize {
        match update {
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content: ContentBlock::Text(content), message_id, ..
            }) => {
                if message_id.is_none() && self.session.launch.fails_in_text {
                    self.notice += &content.text;
                    return 0;
                }
                if message_id.is_some() && message_id != self.message {
                    (self.answer, self.message) = (String::new(), message_id);
                }
                self.answer += &content.text;
                host.hear(Piece::Text { text: content.text.clone() });
                content.text.len()
            }
            SessionUpdate::AgentThoughtChunk(ContentChunk { content: ContentBlock::Text(content), .. }) => {
                host.hear(Piece::Reasoning { text: content.text.clone() });
                content.text.len()
            }
            SessionUpdate::ToolCall(call) => {
                self.answer.clear();
                self.notice.clear();
                let is_ours =
                    call.name.iter().chain([&call.title]).any(|label| names_one_of(self.session.tools, label));
                if !is_ours {
                    host.hear(Piece::OwnCall { title: call.title, is_refused: false });
                }
                self.announced.insert(call.tool_call_id, is_ours);
                0
            }
            _ => 0,
        }
    }

    /// Only autoknit's tools are allowed, and each time only once.
    fn decide(&mut self, request: &RequestPermissionRequest, host: &mut dyn Host) -> RequestPermissionOutcome {
        let fields = &request.tool_call.fields;
        let is_ours = self.announced.entry(request.tool_call.tool_call_id.clone()).or_default();
        *is_ours |= fields.name.iter().chain(&fields.title).any(|label| names_one_of(self.session.tools, label));
        if !*is_ours {
            host.hear(Piece::OwnCall { title: fields.title.clone().unwrap_or_default(), is_refused: true });
        }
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

impl Drop for AcpTurn<'_> {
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
    let words = |text: &str| {
        let words = text.split(|c| "_ :./()".contains(c)).filter(|word| !["", "mcp", "MCP", "Server"].contains(word));
        Vec::from_iter(words).join(" ")
    };
    let is = |first: &str, second: &str| words(label) == words(&format!("{first} {second}"));
    tools.iter().any(|tool| is(SERVER, tool.name()) || label.ends_with("Server)") && is(tool.name(), SERVER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_label_that_is_wholly_ours_is_allowed() {
        let is_ours = |label: &&str| names_one_of(&[Tool::Read, Tool::Bash, Tool::AddPackage], label);
        let ours = [
            "mcp__autoknit__bash",
            "autoknit_read",
            "autoknit: read",
            "read (autoknit MCP Server)",
            "mcp.autoknit.add_package",
        ];
        let others = ["bash", "autoknit_write", "autoknit bash; env", "cat .autoknit/read", "bash autoknit", ""];
        assert!(ours.iter().all(is_ours) && !others.iter().any(is_ours));
    }
}
