//! Frees the disk space that nothing needs. All that goes can be made again, and nothing goes that is in use.

mod environments;
mod tasks;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::find::task_dirs;
use crate::util::error::explain;
use crate::util::sweeper::{Discarded, Sweeper};
use crate::util::task_dir::TaskDir;

/// What to clean.
pub enum CleanScope {
    Task(TaskDir),
    /// Every task, and the environments that have not been used for so long.
    Machine {
        unused_for: Duration,
    },
}

/// What was removed, and what was not.
#[derive(Default, Serialize)]
pub struct Cleaning {
    pub dry_run: bool,
    pub freed_bytes: u64,
    pub removed: Vec<Removed>,
    pub kept: Vec<Kept>,
    /// What could not be looked at or removed.
    pub failed: Vec<Kept>,
    /// Those that were used too lately to go.
    pub recent_environments: usize,
}

#[derive(Serialize)]
pub struct Removed {
    pub kind: Litter,
    pub path: PathBuf,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct Kept {
    pub path: PathBuf,
    pub reason: String,
}

/// The kinds of folder that are removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Litter {
    Scratch,
    Worktree,
    Environment,
    Downloads,
}

/// A fault in one place does not stop the rest.
pub fn clean(scope: CleanScope, dry_run: bool) -> Cleaning {
    let mut cleaner = Cleaner { sweeper: Sweeper::new(dry_run), report: Cleaning { dry_run, ..Cleaning::default() } };
    match scope {
        CleanScope::Task(dir) => cleaner.attempt(dir.root(), |cleaner| cleaner.clean_task(&dir)),
        CleanScope::Machine { unused_for } => {
            task_dirs().iter().for_each(|dir| cleaner.attempt(dir.root(), |cleaner| cleaner.clean_task(dir)));
            cleaner.clean_environments(unused_for);
        }
    }
    cleaner.report
}

struct Cleaner {
    sweeper: Sweeper,
    report: Cleaning,
}

impl Cleaner {
    fn attempt(&mut self, path: &Path, work: impl FnOnce(&mut Self) -> anyhow::Result<()>) {
        if let Err(error) = work(self) {
            self.report.failed.push(Kept { path: path.to_owned(), reason: explain(&error).cause });
        }
    }

    fn keep(&mut self, path: &Path, reason: impl Into<String>) {
        self.report.kept.push(Kept { path: path.to_owned(), reason: reason.into() });
    }

    /// `path` is where it was.
    fn remove(&mut self, kind: Litter, path: &Path, folder: Discarded) {
        self.attempt(path, |cleaner| {
            let bytes = cleaner.sweeper.remove(folder)?;
            cleaner.report.freed_bytes += bytes;
            cleaner.report.removed.push(Removed { kind, path: path.to_owned(), bytes });
            Ok(())
        });
    }

    fn remove_leftovers(&mut self, parent: &Path) {
        Sweeper::leftovers(parent).into_iter().for_each(|folder| self.remove(Litter::Scratch, parent, folder));
    }
}
