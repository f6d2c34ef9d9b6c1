//! The task directories whose journals were opened on this machine. Each is a file of its own, so no lock is needed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Journal;
use crate::config;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;
use crate::util::text::fingerprint;

const VERSION: u32 = 1;
const MAX_RUNS: usize = 200;

#[derive(Serialize, Deserialize)]
struct Record {
    v: u32,
    dir: PathBuf,
}

/// The list of task directories that have been run on this machine.
pub struct TaskRegistry {
    pub folder: PathBuf,
}

impl TaskRegistry {
    pub fn of_this_machine() -> Self {
        Self { folder: config::home().join("runs") }
    }

    /// Unlike a `run_id`, it outlasts resuming.
    pub fn id(dir: &TaskDir) -> String {
        fingerprint(&dir.root().to_string_lossy())
    }

    pub fn has_something_to_show(dir: &TaskDir) -> bool {
        Journal::path(dir).is_file() || dir.plan().is_file()
    }

    pub fn add(&self, dir: &TaskDir) -> Result<()> {
        let path = self.record_of(dir);
        write_json(&path, &Record { v: VERSION, dir: dir.root().to_owned() })?;
        let mut others: Vec<PathBuf> = self.records().filter(|other| *other != path).collect();
        if others.len() >= MAX_RUNS {
            // A directory that is missing may only be unmounted, so it is forgotten no sooner than it must be.
            others.sort_by_cached_key(|path| (read(path).is_some(), path.metadata().and_then(|m| m.modified()).ok()));
            others[..=others.len() - MAX_RUNS].iter().for_each(|path| _ = fs::remove_file(path));
        }
        Ok(())
    }

    pub fn remove(&self, dir: &TaskDir) {
        let _ = fs::remove_file(self.record_of(dir));
    }

    fn record_of(&self, dir: &TaskDir) -> PathBuf {
        self.folder.join(Self::id(dir) + ".json")
    }

    /// Those that are still there.
    pub fn list(&self) -> impl Iterator<Item = TaskDir> {
        self.records().filter_map(|path| read(&path))
    }

    fn records(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|path| path.extension().is_some_and(|ending| ending == "json"))
    }
}

fn read(path: &Path) -> Option<TaskDir> {
    let record = serde_json::from_slice::<Record>(&fs::read(path).ok()?).ok().filter(|record| record.v <= VERSION)?;
    TaskDir::open(&record.dir).ok().filter(TaskRegistry::has_something_to_show)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_bounded_and_forgets_missing_directories_first() {
        let folder = tempfile::tempdir().unwrap();
        let registry = TaskRegistry { folder: folder.path().join("runs") };
        let add = |number: usize| {
            let root = folder.path().join(number.to_string());
            crate::util::fs::write_atomic(&root.join("task.yaml"), "").unwrap();
            registry.add(&TaskDir::open(&root).unwrap()).unwrap();
        };
        let lists = |number: usize| registry.list().any(|dir| dir.root().ends_with(number.to_string()));
        (0..MAX_RUNS).chain([5]).for_each(add);
        fs::remove_dir_all(folder.path().join("150")).unwrap();
        add(MAX_RUNS);
        assert_eq!(registry.list().count(), MAX_RUNS);

        fs::write(registry.folder.join("damaged.json"), "{").unwrap();
        (1..20).for_each(|more| add(MAX_RUNS + more));
        assert_eq!((registry.records().count(), registry.list().count()), (MAX_RUNS, MAX_RUNS));
        assert!(lists(MAX_RUNS + 19) && lists(5));
    }
}
