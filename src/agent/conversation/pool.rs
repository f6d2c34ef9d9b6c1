//! What all the conversations of a run share: the agent, the budget, and what has been learnt of each service.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OnceCell, Semaphore};

use super::budget::Reserved;
use crate::agent::mcp_servers::McpServers;
use crate::agent::{Agent, Profile};
use crate::config::{Route, Settings};
use crate::journal::Journal;

type IsTaken = Arc<OnceCell<bool>>;

/// What all of a task's conversations share: the agent, the budget and the journal.
pub struct AgentPool {
    pub agent: Arc<dyn Agent>,
    pub settings: Settings,
    pub journal: Arc<Journal>,
    pub(super) servers: McpServers,
    /// One is held for each turn.
    pub(super) turns: Semaphore,
    pub(super) open_sessions: AtomicUsize,
    /// For each profile and the fingerprint of a briefing's prompt, whether the service has taken it.
    pub(super) briefed: Mutex<HashMap<(Profile, String), IsTaken>>,
    started: Instant,
    set_aside: Mutex<Reserved>,
    routes: Mutex<HashMap<String, RouteFacts>>,
    /// How long the run has waited for services, with waits that overlap counted once, and when the last one ends.
    waits: Mutex<(Duration, Instant)>,
}

/// What a model at a service has shown of itself in this run.
#[derive(Default)]
pub(super) struct RouteFacts {
    /// It has left a turn's tokens unknown.
    pub is_unmetered: bool,
    /// It refused a request for more output than this.
    pub output_limit: Option<u64>,
    /// It has asked for no request before this time, in milliseconds since 1970.
    pub closed_until: u64,
}

impl AgentPool {
    pub fn new(agent: Arc<dyn Agent>, settings: Settings, journal: Arc<Journal>) -> Self {
        let (started, set_aside, routes) = (Instant::now(), Mutex::default(), Mutex::default());
        let (turns, (open_sessions, briefed)) =
            (Semaphore::new(settings.runtime.max_parallel.get().min(Semaphore::MAX_PERMITS)), Default::default());
        Self {
            agent,
            settings,
            journal,
            servers: McpServers::default(),
            turns,
            open_sessions,
            briefed,
            started,
            set_aside,
            routes,
            waits: Mutex::new((Duration::ZERO, started)),
        }
    }

    pub fn with_servers(self, servers: McpServers) -> Self {
        Self { servers, ..self }
    }

    /// The most that the requests under way can cost.
    pub(super) fn set_aside(&self) -> MutexGuard<'_, Reserved> {
        self.set_aside.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn facts<T>(&self, route: &Route, access: impl FnOnce(&mut RouteFacts) -> T) -> T {
        let key = format!("{} {:?}", route.label(), route.base_url);
        access(self.routes.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default())
    }

    pub(super) fn note_wait(&self, delay: Duration) {
        let (total, end) = &mut *self.waits.lock().unwrap_or_else(PoisonError::into_inner);
        let (from, to) = (Instant::now().max(*end), Instant::now() + delay);
        (*total, *end) = (*total + to.saturating_duration_since(from), from.max(to));
    }

    /// The run's time so far, less its waits for services.
    pub(super) fn time_at_work(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.waits.lock().unwrap_or_else(PoisonError::into_inner).0)
    }
}
