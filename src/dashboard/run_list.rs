//! Every run on this machine.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use super::run::WatchedRun;
use super::views::Overview;
use crate::journal::TaskRegistry;
use crate::util::task_dir::TaskDir;

/// Every task that the dashboard shows.
pub struct RunList {
    pub(super) registry: TaskRegistry,
    /// The latest of each run. Event streams wait for it to change.
    pub(super) published: watch::Sender<BTreeMap<String, Arc<Overview>>>,
    runs: Mutex<HashMap<String, Followed>>,
}

/// A watched run that its watcher and the routes share.
#[derive(Clone)]
pub(super) struct Followed(Arc<Mutex<WatchedRun>>);

impl Followed {
    /// Looks at the run as it is on disk now.
    pub fn view<T>(&self, look: impl FnOnce(&WatchedRun) -> T) -> T {
        let mut run = lock(&self.0);
        run.refresh();
        look(&run)
    }
}

impl RunList {
    pub fn of_this_machine() -> Self {
        let published = watch::Sender::default();
        Self { registry: TaskRegistry::of_this_machine(), published, runs: Mutex::default() }
    }

    /// The latest first.
    pub fn overviews(&self) -> Vec<Overview> {
        let mut all: Vec<_> = self.survey().values().map(|run| run.view(Overview::of)).collect();
        all.sort_by_key(|overview| std::cmp::Reverse((overview.updated_at, overview.id.clone())));
        all
    }

    /// Reads the registry again.
    pub(super) fn survey(&self) -> HashMap<String, Followed> {
        let mut runs = lock(&self.runs);
        let follow = |dir: TaskDir| {
            let id = TaskRegistry::id(&dir);
            let run = runs.get(&id).cloned().unwrap_or_else(|| Followed(Arc::new(Mutex::new(WatchedRun::new(dir)))));
            (id, run)
        };
        *runs = self.registry.list().map(follow).collect();
        runs.clone()
    }

    /// By its id, or by any `run_id` in its journal.
    pub(super) fn find(&self, id: &str) -> Option<Followed> {
        let known = lock(&self.runs).get(id).cloned();
        // Acting on one that has just been moved would make its directory anew.
        let known = known.filter(|run| lock(&run.0).dir.root().is_dir());
        let is_meant = |run: &WatchedRun| run.id == id || run.history.run_ids.iter().any(|run_id| run_id == id);
        known.or_else(|| self.survey().into_values().find(|run| run.view(is_meant)))
    }
}

/// One request that panics must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
