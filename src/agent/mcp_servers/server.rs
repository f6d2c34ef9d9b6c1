//! One of the user's servers through a run: started when it is needed, again after a fault, and at last given up.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rmcp::ServiceError;
use rmcp::model::CallToolRequestParams;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use super::connection::{Connection, too_slow};
use super::tool::{self, ServerTool};
use crate::config::{McpServerSettings, Role, Settings};
use crate::sandbox::Sandbox;
use crate::util::clock::within;
use crate::util::secret::redact;
use crate::util::text::{clip, one_line};

/// Hangs and crashes in a row, after which no session waits for it again.
const MAX_FAULTS: usize = 3;
const GO_ON: &str = "Go on without it.";

/// An MCP server from the user's settings.
pub struct Server {
    pub name: String,
    own: McpServerSettings,
    settings: Settings,
    binary: PathBuf,
    warn: Box<dyn Fn(String) + Send + Sync>,
    tools: OnceCell<&'static [ServerTool]>,
    process: Mutex<Process>,
}

#[derive(Default)]
struct Process {
    connection: Option<Arc<Connection>>,
    faults: usize,
}

impl Server {
    /// `name` is a key of `settings.mcp_servers`. Nothing is started yet.
    pub fn new(name: &str, settings: &Settings, binary: PathBuf, warn: Box<dyn Fn(String) + Send + Sync>) -> Self {
        let (own, (tools, process)) = (settings.mcp_servers[name].clone(), Default::default());
        Self { name: name.to_owned(), own, settings: settings.clone(), binary, warn, tools, process }
    }

    pub fn is_for(&self, role: Role) -> bool {
        self.own.roles.contains(&role)
    }

    /// It is asked once, since a list that changed would split the cache. None if it does not start.
    pub async fn tools(&self) -> &'static [ServerTool] {
        let list = async || {
            let (tools, faults) = (self.list().await).unwrap_or_else(|error| {
                (Vec::new(), vec![format!("its tools are not offered, as it did not start: {error:#}")])
            });
            faults.into_iter().for_each(|fault| self.warn(&fault));
            &*tools.leak()
        };
        self.tools.get_or_init(list).await
    }

    /// Its tools, and why each of the others is left out.
    pub async fn list(&self) -> Result<(Vec<ServerTool>, Vec<String>)> {
        let connection = self.start().await?;
        let listed = within(self.own.timeout(), connection.client.list_all_tools()).await;
        let listed = listed.with_context(|| too_slow(&self.own))??;
        self.process.lock().await.connection = Some(connection);
        Ok(tool::offered(&self.name, &self.own, listed))
    }

    async fn start(&self) -> Result<Arc<Connection>> {
        let sandbox = Sandbox::detect(&self.settings, self.binary.clone()).await?;
        Connection::open(&self.name, &self.own, &sandbox).await.map(Arc::new)
    }

    /// The result's text, or what to tell the model of a failure.
    pub async fn call(&self, tool: &ServerTool, input: &Value) -> Result<String, String> {
        let connection = self.connection().await.ok_or_else(|| format!("{} is out of order. {GO_ON}", tool.name))?;
        let mut request = CallToolRequestParams::new(tool.own_name.clone());
        request.arguments = serde_json::from_str(&redact(&input.to_string())).unwrap_or_default();
        let answer = match within(self.own.timeout(), connection.client.call_tool(request)).await {
            Some(Ok(result)) => Ok(Ok(tool::shown(&result))),
            // It is in working order, and has refused the call.
            Some(Err(ServiceError::McpError(error))) => Ok(Err(clip(&redact(&error.message), 2000))),
            Some(Err(error)) => Err(format!("{error}; {}", connection.last_words().await)),
            None => Err(too_slow(&self.own)),
        };
        // Of the calls that one fault has failed, only the first finds its process still in place.
        let mut process = self.process.lock().await;
        let is_current = process.connection.as_ref().is_some_and(|current| Arc::ptr_eq(current, &connection));
        match &answer {
            Ok(_) if is_current => process.faults = 0,
            Err(fault) if is_current => self.note_fault(&mut process, &format!("{} failed: {fault}", tool.own_name)),
            _ => {}
        }
        answer.unwrap_or_else(|_| Err(format!("{} gave no answer. {GO_ON}", tool.name)))
    }

    async fn connection(&self) -> Option<Arc<Connection>> {
        let mut process = self.process.lock().await;
        // It has ended while nobody was using it.
        process.connection.take_if(|connection| connection.client.is_transport_closed());
        if process.connection.is_none() && process.faults < MAX_FAULTS {
            match self.start().await {
                Ok(connection) => process.connection = Some(connection),
                Err(error) => self.note_fault(&mut process, &format!("it did not start again: {error:#}")),
            }
        }
        process.connection.clone()
    }

    fn note_fault(&self, process: &mut Process, fault: &str) {
        (process.connection, process.faults) = (None, process.faults + 1);
        let start = if process.faults == MAX_FAULTS { "given up for this run, after " } else { "" };
        self.warn(&format!("{start}{fault}"));
    }

    fn warn(&self, text: &str) {
        (self.warn)(clip(&one_line(&redact(text)), 600));
    }
}
