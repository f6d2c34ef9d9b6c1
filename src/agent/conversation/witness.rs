//! Stands between an agent and its host, and notes what passes: in the transcript, and as the session's activity.

use std::task::Poll;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use crate::agent::{AgentFault, Bill, Call, Host, Message, Permit, Piece};
use crate::journal::{Doing, Event, Journal, LogKind, Posted, Speaker, now_ms};
use crate::util::ModuleId;
use crate::util::clock::sleep_awake;
use crate::util::text::{diff, estimate_tokens};

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// The host of a turn, as the agent sees it.
pub(super) struct Witness<'a> {
    host: &'a mut dyn Host,
    journal: &'a Journal,
    speaker: &'a Speaker,
    activity: &'a Posted,
    /// The reasoning or answer that is arriving. It is written whole, so that a key in it is known as one.
    passage: Option<(LogKind, String)>,
}

impl<'a> Witness<'a> {
    pub fn new(host: &'a mut dyn Host, journal: &'a Journal, speaker: &'a Speaker, activity: &'a Posted) -> Self {
        Self { host, journal, speaker, activity, passage: None }
    }

    fn add_to_passage(&mut self, kind: LogKind, text: &str) {
        if self.passage.as_ref().is_some_and(|(open, _)| *open != kind) {
            self.end_passage();
        }
        self.passage.get_or_insert((kind, String::new())).1 += text;
    }

    fn end_passage(&mut self) {
        if let Some((kind, text)) = self.passage.take().filter(|(_, text)| !text.trim().is_empty()) {
            self.journal.transcribe(self.speaker, kind, if kind == LogKind::Reply { "says" } else { "reasons" }, &text);
        }
    }

    fn note(&mut self, kind: LogKind, title: &str, text: &str) {
        self.end_passage();
        self.journal.transcribe(self.speaker, kind, title, text);
    }
}

/// Most requests are permitted at once, and are never shown as waiting.
async fn once_permitted<T>(activity: &Posted, permit: impl Future<Output = T>) -> T {
    let mut permit = std::pin::pin!(permit);
    let permit = match std::future::poll_fn(|context| Poll::Ready(permit.as_mut().poll(context))).await {
        Poll::Ready(permit) => permit,
        Poll::Pending => {
            activity.set(Doing::WaitingForBudget, "");
            permit.await
        }
    };
    activity.set(Doing::WaitingForModel, "");
    permit
}

#[async_trait]
impl Host for Witness<'_> {
    fn known_answer(&mut self) -> Option<String> {
        self.host.known_answer()
    }

    async fn permit_request(&mut self) -> Result<Permit> {
        once_permitted(self.activity, self.host.permit_request()).await
    }

    async fn permit_turn(&mut self, reports_usage: bool) -> Result<()> {
        once_permitted(self.activity, self.host.permit_turn(reports_usage)).await
    }

    fn permit_step(&mut self) -> Result<()> {
        self.host.permit_step()
    }

    fn streamed(&mut self, bytes: usize) -> Result<()> {
        if bytes > 0 {
            self.activity.update(|it| (it.tokens, it.heard) = (it.tokens + estimate_tokens(bytes), now_ms()));
        }
        self.host.streamed(bytes)
    }

    fn hear(&mut self, piece: Piece) {
        match piece {
            Piece::Reasoning { text } => {
                self.add_to_passage(LogKind::Reasoning, &text);
                self.activity.set(Doing::Reasoning, "");
            }
            Piece::Text { text } => {
                self.add_to_passage(LogKind::Reply, &text);
                self.activity.set(Doing::Answering, "");
            }
            Piece::Call { name, path } => {
                self.end_passage();
                let file = path.filter(|_| ["write", "edit"].contains(&name.as_str()));
                self.activity.set(Doing::Writing, &file.unwrap_or(format!("a call of {name}")));
            }
            Piece::OwnCall { title, is_refused } => {
                let verb = if is_refused { "is refused" } else { "calls" };
                self.note(LogKind::Call, &format!("{verb} a tool of its own: {title}"), "");
            }
        }
    }

    fn settle(&mut self, bill: Bill) -> Result<()> {
        self.end_passage();
        self.host.settle(bill)
    }

    async fn recover(&mut self, fault: AgentFault) -> Result<()> {
        // A wait that is known of is no silence.
        self.activity.set(Doing::Starting, "");
        self.host.recover(fault).await
    }

    async fn call_tool(&mut self, name: &str, input: &Value) -> Result<Message> {
        let (title, text) = describe_call(name, input);
        self.note(LogKind::Call, &title, &text);
        self.activity.set(Doing::Running, input["command"].as_str().unwrap_or(&title));
        let result = self.host.call_tool(name, input).await?;
        if result.text.trim() != "ok" {
            self.note(LogKind::Result, &format!("result of {name}"), &result.text);
        }
        self.activity.set(Doing::WaitingForModel, "");
        Ok(result)
    }

    fn note_rejected_call(&mut self, call: &Call) -> Result<()> {
        self.note(LogKind::Call, &format!("{}, which the agent turned away", call.name), "");
        self.host.note_rejected_call(call)
    }
}

/// A turn that is cancelled has said something too.
impl Drop for Witness<'_> {
    fn drop(&mut self) {
        self.end_passage();
    }
}

/// A line that names the call, and its other arguments.
fn describe_call(name: &str, input: &Value) -> (String, String) {
    let text = |key: &str| input[key].as_str().unwrap_or_default();
    match name {
        "write" => (format!("write {}", text("file_path")), text("content").to_owned()),
        "edit" => (format!("edit {}", text("file_path")), diff(text("old_string"), text("new_string"), 2)),
        "bash" if text("command").contains('\n') || text("command").len() > 200 => {
            (name.into(), text("command").into())
        }
        _ => {
            let arguments = input.as_object().into_iter().flatten().map(|(key, value)| match value {
                Value::String(text) => format!(" {text}"),
                other => format!(" {key}={other}"),
            });
            (name.to_owned() + &arguments.collect::<String>(), String::new())
        }
    }
}

/// Tells the journal each time that the model has sent nothing for so long. Returns only if that cannot be written.
pub(super) async fn report_silences(
    journal: &Journal,
    module: Option<&ModuleId>,
    activity: &Posted,
    limit: Duration,
) -> anyhow::Error {
    let mut reported = 0;
    loop {
        sleep_awake(LOOK_EVERY).await;
        let (heard, silent_ms) = activity.update(|it| (it.heard, it.silence(now_ms())));
        if u128::from(silent_ms) >= limit.as_millis()
            && std::mem::replace(&mut reported, heard) != heard
            && let Err(error) = journal.record(module, Event::Silent { silent_ms })
        {
            return error;
        }
    }
}
