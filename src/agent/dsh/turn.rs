//! One turn of a dsh session: its events, and the bridge's questions to the host.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::connection::Connection;
use super::reply::ReplyReport;
use crate::agent::{AgentFault, Call, Host, Message, Piece, Profile, Tool, TurnResult};
use crate::util::text::clip;

/// One turn in dsh, from its prompt to its end.
pub struct DshTurn<'a> {
    connection: &'a Connection,
    profile: &'a Profile,
    session: &'a str,
    answer: TurnResult,
    /// The last reply, which says why if dsh asks whether to try again.
    latest: Option<ReplyReport>,
    /// The calls of the last reply that have not reached the host.
    unmade: Vec<Call>,
    empty_replies: usize,
    /// The `reason` of dsh's `turn/end`.
    ending: Value,
    /// The last reply is the host's, and not the model's.
    is_answered_by_the_host: bool,
    was_cancelled: bool,
    is_over: bool,
}

impl<'a> DshTurn<'a> {
    pub async fn run(
        connection: &'a Connection,
        profile: &'a Profile,
        session: &'a str,
        prompt: &Message,
        host: &mut dyn Host,
    ) -> Result<TurnResult> {
        let mut turn = Self {
            connection,
            profile,
            session,
            answer: TurnResult::default(),
            latest: None,
            unmade: Vec::new(),
            empty_replies: 0,
            ending: Value::Null,
            is_answered_by_the_host: false,
            was_cancelled: false,
            is_over: false,
        };
        let mut messages = connection.subscribe(session);
        let prompt = json!({"sessionId": session, "contentBlocks": blocks(prompt)});
        connection.request("session/prompt", prompt).await.map_err(AgentFault::Crashed)?;
        let mut refusal = None;
        while !turn.is_over {
            let message = messages.recv().await.ok_or_else(|| AgentFault::Crashed(connection.stderr_tail()))?;
            if let Err(error) = turn.handle(&message, host).await {
                turn.cancel();
                refusal.get_or_insert(error);
            }
        }
        refusal.map_or_else(|| turn.outcome(), Err)
    }

    async fn handle(&mut self, message: &Value, host: &mut dyn Host) -> Result<()> {
        let (params, connection) = (&message["params"], self.connection);
        let reply =
            |result: Value| connection.notify("autoknit.reply", json!({"ticket": params["ticket"], "result": result}));
        let data = &params["event"]["data"];
        match (message["method"].as_str().unwrap_or_default(), params["event"]["type"].as_str().unwrap_or_default()) {
            // The whole calls of a reply that was cut have been made. The next prompt says what was lost.
            ("autoknit.request" | "autoknit.retry", _) if self.has_its_answer() => self.cancel(),
            ("autoknit.request", _) => {
                let known =
                    (self.unmade.is_empty() && params["isCompaction"] != true).then(|| host.known_answer()).flatten();
                self.unmade.drain(..).try_for_each(|call| host.note_rejected_call(&call))?;
                self.is_answered_by_the_host = known.is_some();
                reply(match known {
                    Some(answer) => json!({"knownAnswer": answer}),
                    None => json!(host.permit_request().await?),
                });
            }
            ("autoknit.profile", _) => {
                let tools = Vec::from_iter(self.profile.tools.iter().map(|tool| tool.name()));
                let added = self.profile.tools.iter().filter(|tool| !Tool::ALL.contains(tool));
                let added = Vec::from_iter(added.map(|tool| tool.definition()));
                reply(json!({"systemPrompt": self.profile.system_prompt.trim(), "tools": tools, "added": added}));
            }
            ("autoknit.streamed", _) => {
                Vec::<Piece>::deserialize(&params["pieces"])?.into_iter().for_each(|piece| host.hear(piece));
                host.streamed(params["bytes"].as_u64().unwrap_or_default() as usize)?;
            }
            ("autoknit.ended", _) => self.take(ReplyReport::deserialize(params)?, host)?,
            ("autoknit.retry", _) => {
                match self.latest.take().map(|it| it.fault(&self.profile.route)).transpose()?.flatten() {
                    Some(fault) => reply(host.recover(fault).await.map(|()| true)?.into()),
                    None => reply(false.into()),
                }
            }
            ("autoknit.tool", _) if !self.was_cancelled => {
                let name = params["name"].as_str().unwrap_or_default();
                self.unmade.retain(|call| call.name != name);
                reply(blocks(&host.call_tool(name, &params["input"]).await?));
            }
            ("session.status", _) => self.is_over = params["status"] == "idle" && !self.ending.is_null(),
            // The end of an earlier turn, which was dropped.
            (_, "turn/end") if data["reason"]["kind"] == "aborted" && !self.was_cancelled => {}
            (_, "turn/end") => self.ending = data["reason"].clone(),
            (_, "assistant/message") if !self.is_answered_by_the_host => {
                let blocks = data["message"]["content"].as_array().into_iter().flatten();
                self.answer.text =
                    blocks.filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect();
            }
            _ => {}
        }
        Ok(())
    }

    fn take(&mut self, mut reply: ReplyReport, host: &mut dyn Host) -> Result<()> {
        host.settle(reply.bill())?;
        match reply.cut() {
            _ if reply.is_compaction => {}
            Some(cut) => self.answer = TurnResult { text: String::new(), cut: Some(cut), calls: reply.calls },
            None => {
                self.empty_replies = if reply.is_empty() { self.empty_replies + 1 } else { 0 };
                self.unmade = std::mem::take(&mut reply.calls);
                self.latest = Some(reply);
            }
        }
        Ok(())
    }

    /// One empty reply may be the service's slip. A second is the model's way to say that it is done.
    fn has_its_answer(&self) -> bool {
        self.answer.cut.is_some() || self.empty_replies > 1
    }

    /// dsh itself carries on after a failed turn, so only its `turn/end` tells.
    fn outcome(&mut self) -> Result<TurnResult> {
        if self.has_its_answer() || self.ending["kind"] == "completed" {
            return Ok(std::mem::take(&mut self.answer));
        }
        let field = |name: &str| self.ending["error"][name].as_str().unwrap_or("unknown");
        Err(AgentFault::Service(format!("{} ({})", clip(field("message"), 400), field("code"))).into())
    }

    fn cancel(&mut self) {
        self.was_cancelled = true;
        self.connection.notify("autoknit.cancel", json!({"sessionId": self.session}));
    }
}

impl Drop for DshTurn<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            self.cancel();
        }
    }
}

fn blocks(message: &Message) -> Value {
    let pictures = message.pictures.iter().map(|picture| json!(picture));
    [json!({"type": "text", "text": message.text})].into_iter().chain(pictures).collect()
}
