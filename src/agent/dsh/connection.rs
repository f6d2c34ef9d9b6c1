//! One dsh process, and JSON-RPC over its stdio.

use std::collections::{HashMap, HashSet};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::agent::stderr_tail::StderrTail;
use crate::util::secret;

/// Who waits for what: a request id or a session id → its reader. `None` once dsh has exited.
type Routes = Arc<Mutex<Option<HashMap<String, UnboundedSender<Value>>>>>;

/// A running dsh process, and the JSON-RPC exchange with it.
pub struct Connection {
    outgoing: UnboundedSender<String>,
    routes: Routes,
    last_request: AtomicU64,
    stderr: StderrTail,
    /// The sessions that this process holds.
    sessions: Mutex<HashSet<String>>,
    _child: Child,
}

impl Connection {
    /// dsh exits when its stdin closes, so it outlives autoknit by a moment at most.
    pub fn spawn(mut command: Command) -> std::io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr_pipe) = pipes.expect("all three were piped");
        let (outgoing, mut queue) = unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = queue.recv().await
                && stdin.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        let (routes, stderr) = (Arc::new(Mutex::new(Some(HashMap::new()))), StderrTail::default());
        tokio::spawn(route_messages(stdout, stderr_pipe, Arc::clone(&routes), stderr.clone()));
        Ok(Self {
            outgoing,
            routes,
            last_request: AtomicU64::new(0),
            stderr,
            sessions: Mutex::default(),
            _child: child,
        })
    }

    pub fn is_alive(&self) -> bool {
        self.routes.lock().is_ok_and(|routes| routes.is_some())
    }

    pub fn holds(&self, session: &str) -> bool {
        self.sessions.lock().is_ok_and(|sessions| sessions.contains(session))
    }

    pub fn hold(&self, session: &str) {
        self.sessions.lock().iter_mut().for_each(|sessions| _ = sessions.insert(session.to_owned()));
    }

    pub fn stderr_tail(&self) -> String {
        self.stderr.to_string()
    }

    /// The messages for a session, until dsh exits.
    pub fn subscribe(&self, key: &str) -> UnboundedReceiver<Value> {
        let (sender, receiver) = unbounded_channel();
        if let Ok(Some(routes)) = self.routes.lock().as_deref_mut() {
            routes.retain(|_, reader| !reader.is_closed());
            routes.insert(key.to_owned(), sender);
        }
        receiver
    }

    pub async fn request(&self, method: &str, params: Value) -> Result<(), String> {
        let id = format!("#{}", self.last_request.fetch_add(1, Ordering::Relaxed));
        let mut replies = self.subscribe(&id);
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let reply = replies.recv().await.ok_or_else(|| self.stderr_tail())?;
        reply["error"]["message"].as_str().map_or(Ok(()), |message| Err(message.to_owned()))
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    fn send(&self, message: &Value) {
        // If dsh has gone, whoever waits for the answer finds out.
        let _ = self.outgoing.send(secret::redact(&message.to_string()).into_owned() + "\n");
    }
}

async fn route_messages(stdout: ChildStdout, stderr: ChildStderr, routes: Routes, stderr_tail: StderrTail) {
    let messages = async {
        let mut lines = BufReader::new(stdout).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let Ok(message) = serde_json::from_str::<Value>(&secret::redact(&line)) else { continue };
            let key = message["id"].as_str().or(message["params"]["sessionId"].as_str()).unwrap_or_default();
            if let Some(reader) = routes.lock().ok().and_then(|routes| routes.as_ref()?.get(key).cloned()) {
                let _ = reader.send(message);
            }
        }
    };
    tokio::join!(messages, stderr_tail.listen("dsh", stderr));
    if let Ok(mut routes) = routes.lock() {
        *routes = None;
    }
}
