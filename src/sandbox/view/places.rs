//! The user's own folders, which no search for tools may bring into view.

use std::path::{Path, PathBuf};

use crate::config::{self, Settings};

/// In the home. Many programs keep their data in each.
const SHARED: [&str; 5] = [".local/share", ".local/state", ".config", ".cache", "Library/Application Support"];

/// Real paths.
#[derive(Debug, Default)]
pub struct Places {
    pub home: PathBuf,
    pub task: PathBuf,
    pub autoknit: PathBuf,
}

impl Places {
    pub fn of(settings: &Settings) -> Self {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        Self { home: real(config::user_home()), task: real(settings.task_root.clone()), autoknit: real(config::home()) }
    }

    pub fn all(&self) -> [&Path; 3] {
        [&self.home, &self.task, &self.autoknit]
    }

    /// Whether this real path is or holds one of the user's folders.
    pub fn is_personal(&self, folder: &Path) -> bool {
        self.all().iter().any(|place| place.starts_with(folder))
            || SHARED.iter().any(|name| self.home.join(name).starts_with(folder))
    }
}
