//! One agent process with its one session. Dropping it ends the process and all that it started.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    ErrorCode, InitializeRequest, McpServer, NewSessionRequest, PromptResponse, RequestPermissionRequest,
    RequestPermissionResponse, SessionId, SessionNotification, SessionUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, ByteStreams, Client, Error, on_receive_notification, on_receive_request};
use anyhow::{Context, Result};
use serde_json::Value;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::launch::{self, Launch};
use super::mcp;
use crate::agent::home::AgentHome;
use crate::agent::stderr_tail::StderrTail;
use crate::agent::{AgentFault, Message, Outage, Profile, Tool};
use crate::config::Settings;
use crate::journal::now_ms;
use crate::sandbox::Sandbox;
use crate::util::clock::within;
use crate::util::error::Exit;
use crate::util::text::{clip, one_line};

const START_LIMIT: Duration = Duration::from_secs(120);
const QUOTA_USED_UP: i32 = -32003;
/// For what a dying agent still writes to stderr.
const LAST_BREATH: Duration = Duration::from_millis(200);

/// What the agent's process sends during a turn.
pub enum Incoming {
    Update(Box<SessionUpdate>),
    Permission(Box<RequestPermissionRequest>, Responder<RequestPermissionResponse>),
    Call { tool: Tool, input: Value, reply: oneshot::Sender<Message> },
    TurnEnded(Result<PromptResponse, Error>),
}

/// One agent process, and the one conversation that it holds.
pub struct Session {
    pub id: SessionId,
    pub connection: ConnectionTo<Agent>,
    pub launch: Launch,
    pub tools: &'static [Tool],
    pub inbox: UnboundedReceiver<Incoming>,
    pub sender: UnboundedSender<Incoming>,
    /// The agent has yet to end its last turn.
    pub is_busy: bool,
    /// In a prompt.
    pub takes_pictures: bool,
    name: String,
    stderr_tail: StderrTail,
    _serving: JoinSet<()>,
}

impl Session {
    pub async fn start(profile: &Profile, settings: &Settings, sandbox: &Sandbox, binary: &Path) -> Result<Self> {
        let (home, name) = (AgentHome::create()?, profile.route.agent.clone());
        let launch = launch::prepare(profile, settings, home.path(), binary)?;
        let (sender, inbox) = unbounded_channel();
        let (mut serving, mut servers) = (JoinSet::new(), Vec::new());
        if !profile.tools.is_empty() {
            let (server, work) = mcp::listen(profile.tools, binary, sender.clone()).await?;
            servers.push(server);
            serving.spawn(work);
        }

        let mut child = sandbox.converse(&launch.command)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("all three were piped");
        let stderr_tail = StderrTail::default();
        let (listener, label) = (stderr_tail.clone(), name.clone());
        tokio::spawn(async move {
            let _ = tokio::join!(listener.listen(&label, stderr), child.wait());
            drop(home);
        });
        let (connected, connection) = oneshot::channel();
        serving.spawn(converse(stdin, stdout, sender.clone(), connected));
        let connection = connection.await.context("the connection to the agent was not made")?;

        let mut session = Self {
            id: SessionId::new(""),
            connection,
            launch,
            tools: profile.tools,
            inbox,
            sender,
            is_busy: false,
            takes_pictures: false,
            name,
            stderr_tail,
            _serving: serving,
        };
        let said = match within(START_LIMIT, session.greet(servers)).await {
            Some(Ok(id)) => {
                session.id = id;
                return Ok(session);
            }
            Some(Err(error)) => session.fault(&error).await.downcast::<AgentFault>()?.into_reason(),
            None => format!("it did not answer in time; {}", session.stderr_tail),
        };
        let cause = format!("the agent {} did not start: {said}", session.name);
        Err(Exit::NotReady.because(cause, "Check that it runs by itself and is up to date, and see docs/agents.md."))
    }

    /// The agent is offered no files and no terminal.
    async fn greet(&mut self, servers: Vec<McpServer>) -> Result<SessionId, Error> {
        let hello = self.connection.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
        self.takes_pictures = hello.agent_capabilities.prompt_capabilities.image;
        let request = NewSessionRequest::new(&self.launch.command.cwd).mcp_servers(servers);
        let request = request.meta(self.launch.meta.as_object().cloned());
        Ok(self.connection.send_request(request).block_task().await?.session_id)
    }

    pub fn is_ready(&self) -> bool {
        !self.is_busy && !self.has_gone()
    }

    fn has_gone(&self) -> bool {
        self.connection.is_incoming_closed() || self.connection.termination().is_some()
    }

    /// What an error in answer to a request means for the run.
    pub async fn fault(&self, error: &Error) -> anyhow::Error {
        let details = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
        let said = clip(&one_line(&format!("{}{details}", error.message)), 600);
        if error.code == ErrorCode::AuthRequired {
            return Exit::NotReady
                .because(format!("{} has no valid login: {said}", self.name), &self.launch.login_cure);
        }
        tokio::time::sleep(LAST_BREATH).await;
        if self.has_gone() {
            return AgentFault::Crashed(self.stderr_tail.to_string()).into();
        }
        let retry_after = error.data.as_ref().and_then(|data| time_until(&data["resetsAt"]));
        let outage = Outage { reason: said, retry_after, is_unreachable: false };
        match i32::from(error.code) {
            QUOTA_USED_UP => AgentFault::Unavailable(outage),
            // Gemini CLI passes on the service's status.
            status @ 400..600 => AgentFault::from_status(status as u16, outage),
            _ => AgentFault::from_words(outage),
        }
        .into()
    }
}

/// Agents give a time as RFC 3339 text, or in seconds or milliseconds since 1970. None if it has passed.
fn time_until(time: &Value) -> Option<Duration> {
    let ms = match time.as_f64().or_else(|| time.as_str()?.parse().ok()) {
        Some(seconds) if seconds < 1e11 => seconds * 1000.0,
        Some(ms) => ms,
        None => time.as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond() as f64,
    };
    (ms as u64).checked_sub(now_ms()).map(Duration::from_millis)
}

/// Passes on what the agent sends, for as long as it is there. Dropping this closes the supervisor's lifeline.
async fn converse(
    stdin: ChildStdin,
    stdout: ChildStdout,
    inbox: UnboundedSender<Incoming>,
    connected: oneshot::Sender<ConnectionTo<Agent>>,
) {
    let questions = inbox.clone();
    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                let _ = inbox.send(Incoming::Update(Box::new(notification.update)));
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                let _ = questions.send(Incoming::Permission(Box::new(request), responder));
                Ok(())
            },
            on_receive_request!(),
        );
    let until_closed = async |connection: ConnectionTo<Agent>| {
        let _ = connected.send(connection.clone());
        connection.incoming_closed().await;
        Ok(())
    };
    if let Err(error) = client.connect_with(ByteStreams::new(stdin.compat_write(), stdout.compat()), until_closed).await
    {
        tracing::debug!("the connection to the agent failed: {}", error.message);
    }
}
