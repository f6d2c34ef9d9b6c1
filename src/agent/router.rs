//! All the agents as one. A profile's route says which of them it gets.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use async_trait::async_trait;

use super::acp::{self, Acp};
use super::dsh::{Dsh, install, proxy};
use super::{Agent, Host, Message, Profile, TurnResult};
use crate::config::{ApiKey, DSH, Route, Settings};
use crate::util::task_dir::TaskDir;
use crate::util::task_dir::anchor::Anchor;

/// Hands each session to the agent that its role is set to use.
pub struct AgentRouter {
    settings: Settings,
    dsh_records: PathBuf,
    dsh_by_key: Mutex<HashMap<String, Arc<Dsh>>>,
    acp: Arc<Acp>,
    _task: Option<Anchor>,
}

impl AgentRouter {
    /// `binary` is autoknit's own. Nothing is started yet.
    pub fn new(settings: &Settings, dsh_records: PathBuf, binary: PathBuf) -> Self {
        let acp = Arc::new(Acp::new(settings.clone(), binary));
        Self { settings: settings.clone(), dsh_records, dsh_by_key: Mutex::default(), acp, _task: None }
    }

    /// Its work is given up if the task directory goes away.
    pub fn for_task(settings: &Settings, dir: &TaskDir, binary: PathBuf) -> Result<Self> {
        Ok(Self { _task: Some(Anchor::hold(dir.root())?), ..Self::new(settings, dir.internal("dsh"), binary) })
    }

    /// Fails unless the route's program and key are there, and can be used safely.
    pub fn require(&self, route: &Route) -> Result<()> {
        if route.agent == DSH {
            self.agent(route)?;
        } else {
            acp::locate(route, &self.settings)?;
            ApiKey::of(route, &self.settings)?;
            if let Some(own) = self.settings.agents.get(&route.agent) {
                own.linked_files()?;
            }
        }
        proxy::variables(route).map(drop)
    }

    /// Starts the agent and has it accept the route. No request reaches the model.
    pub async fn check(&self, profile: &Profile) -> Result<()> {
        match profile.route.agent.as_str() {
            DSH => self.dsh(Ok(None))?.check(profile).await,
            _ => self.acp.check(profile).await,
        }
    }

    fn agent(&self, route: &Route) -> Result<Arc<dyn Agent>> {
        Ok(match route.agent.as_str() {
            DSH => self.dsh(ApiKey::of(route, &self.settings))?,
            _ => Arc::clone(&self.acp) as Arc<dyn Agent>,
        })
    }

    /// A missing dsh is reported before a missing key.
    fn dsh(&self, key: Result<Option<ApiKey>>) -> Result<Arc<Dsh>> {
        let key = key.map(|key| key.map_or_else(|| "none".to_owned(), |key| key.value));
        let mut started = self.dsh_by_key.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(dsh) = key.as_ref().ok().and_then(|key| started.get(key)) {
            return Ok(Arc::clone(dsh));
        }
        let (program, key) = (install::locate(&self.settings)?, key?);
        let dsh = Dsh::new(program, key.clone(), &self.dsh_records)?;
        Ok(Arc::clone(started.entry(key).or_insert(Arc::new(dsh))))
    }
}

#[async_trait]
impl Agent for AgentRouter {
    async fn warm_up(&self, profile: &Profile) {
        if let Ok(agent) = self.agent(&profile.route) {
            agent.warm_up(profile).await;
        }
    }

    fn can_copy_conversations(&self, route: &Route) -> bool {
        self.agent(route).is_ok_and(|agent| agent.can_copy_conversations(route))
    }

    async fn resume(&self, profile: &Profile, session: &str) -> bool {
        let Ok(agent) = self.agent(&profile.route) else { return false };
        agent.resume(profile, session).await
    }

    async fn prompt(
        &self,
        profile: &Profile,
        session: &str,
        prompt: &Message,
        host: &mut dyn Host,
    ) -> Result<TurnResult> {
        self.agent(&profile.route)?.prompt(profile, session, prompt, host).await
    }

    fn release(&self, session: &str, is_kept: bool) {
        self.acp.release(session, is_kept);
    }
}
