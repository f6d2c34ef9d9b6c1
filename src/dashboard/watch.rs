//! Publishes each run whose files change. The system tells it of most changes, and it looks for the rest.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::run_list::{Followed, RunList};
use super::views::Overview;
use crate::journal::TaskRegistry;
use crate::util::error::Exit;

/// A run that is killed changes no file, so its lock is tried this often.
const PULSE: Duration = Duration::from_millis(500);
/// No watch tells of a directory that is moved back, of one whose parent is moved, or of a PRD that lies elsewhere.
const PATROL: Duration = Duration::from_secs(2);
/// A burst of events is published as one.
const BREATH: Duration = Duration::from_millis(20);

struct Follower {
    list: Arc<RunList>,
    watcher: RecommendedWatcher,
    runs: HashMap<String, Followed>,
    /// The run that each watched folder belongs to.
    folders: HashMap<PathBuf, String>,
    /// Runs that are live, or that have a folder which cannot be watched yet.
    restless: HashSet<String>,
}

/// Returns once every run is published.
pub fn start(list: &Arc<RunList>) -> Result<()> {
    let (sender, events) = mpsc::channel();
    std::fs::create_dir_all(&list.registry.folder)?;
    // Reads are no news, and the dashboard's own would wake it for ever.
    let watcher = RecommendedWatcher::new(sender, Config::default().with_event_kinds(EventKindMask::CORE));
    let watcher = watcher
        .and_then(|mut watcher| watcher.watch(&list.registry.folder, RecursiveMode::NonRecursive).map(|()| watcher))
        .map_err(|error| {
            let next_step = "Close programs that watch many files, or raise the system's limit on watches.";
            Exit::NotReady.because(format!("cannot watch files for changes: {error}"), next_step)
        })?;
    let (runs, folders, restless) = Default::default();
    let mut follower = Follower { list: Arc::clone(list), watcher, runs, folders, restless };
    follower.survey();
    std::thread::spawn(move || follower.follow(&events));
    Ok(())
}

impl Follower {
    fn follow(&mut self, events: &mpsc::Receiver<notify::Result<Event>>) {
        let (mut pulse, mut patrol) = (Instant::now(), Instant::now() + PATROL);
        loop {
            let wake_at = if self.restless.is_empty() { patrol } else { pulse };
            let first = events.recv_timeout(wake_at.saturating_duration_since(Instant::now())).ok();
            let (mut changed, mut needs_survey) = (HashSet::new(), false);
            if Instant::now() >= pulse {
                (changed, pulse) = (self.restless.clone(), Instant::now() + PULSE);
            }
            if Instant::now() >= patrol {
                patrol = Instant::now() + PATROL;
                // Only streams depend on what is published.
                if self.list.published.receiver_count() > 0 {
                    let present = self.list.survey();
                    needs_survey =
                        present.len() != self.runs.len() || present.keys().any(|id| !self.runs.contains_key(id));
                    changed.extend(present.into_keys());
                }
            }
            for event in first.into_iter().chain(events.try_iter()) {
                let paths = event.ok().filter(|event| !event.need_rescan()).map(|event| event.paths);
                needs_survey |= paths.is_none();
                for path in paths.into_iter().flatten() {
                    // A watched folder that is itself the subject has come, gone or moved.
                    needs_survey |= path.starts_with(&self.list.registry.folder) || self.folders.contains_key(&path);
                    changed.extend(path.parent().and_then(|folder| self.folders.get(folder)).cloned());
                }
            }
            changed.iter().for_each(|id| self.publish(id));
            if needs_survey {
                self.survey();
            }
            std::thread::sleep(BREATH);
        }
    }

    fn survey(&mut self) {
        self.runs = self.list.survey();
        // A folder that was deleted and made again needs a new watch.
        self.folders.drain().for_each(|(folder, _)| _ = self.watcher.unwatch(&folder));
        self.restless.clear();
        self.runs.clone().keys().for_each(|id| self.publish(id));
        self.list.published.send_if_modified(|all| all.extract_if(.., |id, _| !self.runs.contains_key(id)).count() > 0);
    }

    fn publish(&mut self, id: &str) {
        let Some(run) = self.runs.get(id) else { return };
        let (dir, mut is_watched) = (run.view(|run| run.dir.clone()), true);
        for folder in [dir.root().to_owned(), dir.internal("")] {
            if self.folders.contains_key(&folder) || self.watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok() {
                self.folders.insert(folder, id.to_owned());
            } else {
                is_watched = false;
            }
        }
        // Read again now that it is watched, so that no event falls between the two.
        let overview = TaskRegistry::has_something_to_show(&dir).then(|| Arc::new(run.view(Overview::of)));
        match overview.as_ref().is_some_and(|overview| overview.live || !is_watched) {
            true => self.restless.insert(id.to_owned()),
            false => self.restless.remove(id),
        };
        self.list.published.send_if_modified(|all| match overview {
            Some(overview) => all.insert(id.to_owned(), Arc::clone(&overview)) != Some(overview),
            None => all.remove(id).is_some(),
        });
    }
}
