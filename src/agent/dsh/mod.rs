//! The DeepSeek Harness. One process serves all the sessions of a model, since their tools run in autoknit.

mod connection;
pub mod install;
pub(super) mod patch;
pub(super) mod proxy;
mod reply;
mod turn;

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;
use tokio::sync::Mutex;

use super::home::AgentHome;
use super::{Agent, Host, Message, Profile, TurnResult};
use crate::config::{Effort, Route, private_folder};
use crate::sandbox::Environment;
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::task_dir::anchor;
use crate::util::text::fingerprint;
use connection::Connection;

const START_LIMIT: Duration = Duration::from_secs(120);
/// The folders of its home that a later run needs: the session logs, and the pictures that those name.
const RECORDS: [&str; 2] = ["sessions", "attachments"];

/// The DeepSeek Harness as an agent, with a process for each model and service.
pub struct Dsh {
    program: PathBuf,
    key: String,
    records: PathBuf,
    processes: Mutex<HashMap<Route, Slot>>,
    /// dsh loads plugins from its home, so that is neither the user's nor in a task directory, which may be a stranger's.
    home: AgentHome,
}

/// Locked while its process starts.
type Slot = Arc<Mutex<Option<Arc<Connection>>>>;

impl Dsh {
    /// `records` is where the session logs are kept.
    pub fn new(program: PathBuf, key: String, records: &Path) -> Result<Self> {
        let home = AgentHome::create()?;
        RECORDS.iter().try_for_each(|name| symlink(records.join(name), home.path().join(name)))?;
        // The provider may keep its cache by this id, which dsh would make anew for each home.
        symlink(private_folder()?.join("dsh-user-id"), home.path().join(".anonymous-user-id"))?;
        Ok(Self { program, key, records: records.to_owned(), processes: Mutex::default(), home })
    }

    /// Starts dsh and has it accept the route. No request reaches the model.
    pub async fn check(&self, profile: &Profile) -> Result<()> {
        self.connect(profile).await.map(drop)
    }

    async fn connect(&self, profile: &Profile) -> Result<Arc<Connection>> {
        // Each request says its own effort.
        let served = Route { effort: Effort::Low, ..profile.route.clone() };
        let slot = Arc::clone(self.processes.lock().await.entry(served).or_default());
        let mut slot = slot.lock().await;
        if let Some(connection) = slot.as_ref().filter(|connection| connection.is_alive()) {
            return Ok(Arc::clone(connection));
        }
        let failed = |said: String| {
            let cause = format!("dsh ({}) did not start: {said}", self.program.display());
            Exit::NotReady.because(cause, "Run `autoknit doctor` to check dsh and the model settings.")
        };
        let connection =
            Arc::new(Connection::spawn(self.command(&profile.route)?).map_err(|error| failed(error.to_string()))?);
        let route = &profile.route;
        // No tool runs in dsh, and a stored session resumes only while its working directory exists.
        let mut hello = json!({"cwd": "/", "provider": route.provider, "model": route.model});
        if route.is_deepseek() {
            hello["reasoningEffort"] = json!(route.effort);
        }
        let answer = crate::util::clock::within(START_LIMIT, connection.request("initialize", hello)).await;
        answer.unwrap_or_else(|| Err("it did not answer in time".into())).map_err(failed)?;
        Ok(Arc::clone(slot.insert(connection)))
    }

    fn command(&self, route: &Route) -> Result<tokio::process::Command> {
        anchor::require_in_place()?;
        RECORDS.iter().try_for_each(|name| std::fs::create_dir_all(self.records.join(name)))?;
        let home = self.home.path();
        let bridge = home.join("bridge.mjs");
        write_atomic(&bridge, include_str!("bridge.mjs"))?;
        write_atomic(&home.join("reply.mjs"), include_str!("reply.mjs"))?;
        let patch = patch::patch(route, &bridge).to_string();
        let patch_file = home.join(format!("patch-{}.yml", fingerprint(&patch)));
        write_atomic(&patch_file, patch)?;

        let mut command = tokio::process::Command::new(&self.program);
        // dsh reads .env in its working directory, so that must not be a folder of the user's.
        command.args(["--profile", "sdk-minimal", "--patch"]).arg(patch_file).current_dir(home);
        command.env("DSH_HOME", home);
        command.env("DSH_TELEMETRY_DISABLED", "1").env(patch::KEY_VARIABLE, &self.key);
        command.env_remove("DEEPSEEK_BASE_URL");
        command.envs(route.dsh_base_url().map(|url| ("DEEPSEEK_BASE_URL", url)));
        command.envs(proxy::variables(route)?).envs(Environment::certificates_for_node(home)?);
        Ok(command)
    }
}

#[async_trait]
impl Agent for Dsh {
    async fn warm_up(&self, profile: &Profile) {
        let _ = self.connect(profile).await;
    }

    fn can_copy_conversations(&self, _: &Route) -> bool {
        true
    }

    async fn resume(&self, profile: &Profile, session: &str) -> bool {
        let Ok(connection) = self.connect(profile).await else { return false };
        // 0.1.5 knows no such method, and says so.
        connection.holds(session) || connection.request("session/resume", json!({"sessionId": session})).await.is_ok()
    }

    async fn prompt(
        &self,
        profile: &Profile,
        session: &str,
        prompt: &Message,
        host: &mut dyn Host,
    ) -> Result<TurnResult> {
        let connection = self.connect(profile).await?;
        connection.hold(session);
        turn::DshTurn::run(&connection, profile, session, prompt, host).await
    }
}
