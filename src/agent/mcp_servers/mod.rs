//! The tools of the user's own MCP servers. autoknit is their client, so they reach every agent as its own tools do.
//!
//! A server is an aid and no more: whatever goes wrong with it, the run goes on without it.

mod connection;
mod server;
mod tool;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use serde_json::Value;

pub use server::Server;
pub use tool::ServerTool;

use super::{Profile, Tool};
use crate::config::{Role, Settings};
use crate::journal::{Event, Journal};

/// All the servers of a run. Each is started when a session first needs it, and serves every session.
#[derive(Default)]
pub struct McpServers {
    servers: Vec<Server>,
    /// The planner, executors and auditors share their prompts' opening when they have this system prompt.
    shared_prompt: &'static str,
    /// A profile's tools are static, so each list is made once.
    lists: Mutex<HashMap<Vec<Tool>, &'static [Tool]>>,
}

impl McpServers {
    /// `binary` is autoknit's own. What goes wrong with a server is told to the journal.
    pub fn new(settings: &Settings, binary: PathBuf, journal: &Arc<Journal>, shared_prompt: &'static str) -> Self {
        let server = |name: &String| {
            let (journal, server) = (Arc::clone(journal), name.clone());
            // A journal that cannot be written fails the run at its next event.
            let warn = move |reason| _ = journal.record(None, Event::McpServerFault { server: server.clone(), reason });
            Server::new(name, settings, binary.clone(), Box::new(warn))
        };
        Self { servers: settings.mcp_servers.keys().map(server).collect(), shared_prompt, lists: Mutex::default() }
    }

    /// Adds the servers' tools that a session of this role is shown. They are the same for the whole run. Roles that
    /// share an opening must be shown the same ones, though each can call only its own.
    pub async fn equip(&self, role: Role, profile: &mut Profile) {
        let sharing = [Role::Planner, Role::Executor, Role::Auditor];
        let roles: &[Role] = if profile.system_prompt == self.shared_prompt { &sharing } else { &[role] };
        let shown = self.servers.iter().filter(|server| roles.iter().any(|role| server.is_for(*role)));
        self.replace(profile, join_all(shown.map(Server::tools)).await.into_iter().flatten());
    }

    /// For a service that may have refused their definitions.
    pub fn unequip(&self, profile: &mut Profile) {
        self.replace(profile, []);
    }

    fn replace(&self, profile: &mut Profile, theirs: impl IntoIterator<Item = &'static ServerTool>) {
        let own = profile.tools.iter().copied().filter(|tool| !matches!(tool, Tool::OfAServer(_)));
        let list = Vec::from_iter(own.chain(theirs.into_iter().map(Tool::OfAServer)));
        if list != profile.tools {
            let mut lists = self.lists.lock().unwrap_or_else(PoisonError::into_inner);
            profile.tools = lists.entry(list).or_insert_with_key(|list| list.clone().leak());
        }
    }

    /// An error is for the model to read, and is never the machine's fault.
    pub async fn call(&self, role: Role, tool: &ServerTool, input: &Value) -> Result<String> {
        let server = self.servers.iter().find(|server| server.name == tool.server && server.is_for(role));
        let Some(server) = server else { bail!("{} is not for the {}", tool.name, role.name()) };
        ensure!(input.is_object() || input.is_null(), "the arguments must be a JSON object");
        server.call(tool, input).await.map_err(anyhow::Error::msg)
    }
}
