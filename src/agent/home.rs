//! An agent's throwaway home. It may come to hold a key, so it lies where commands and tests cannot read.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use crate::config::private_folder;

/// Long enough for its maker to have locked it.
const SETTLED: Duration = Duration::from_secs(60);

/// Removed when it is dropped, or after a kill by whoever makes the next.
pub struct AgentHome {
    folder: TempDir,
    _in_use: File,
}

impl AgentHome {
    pub fn create() -> Result<Self> {
        let parent = private_folder()?.canonicalize()?.join("agents");
        fs::create_dir_all(&parent)?;
        for abandoned in parent.read_dir()?.flatten().map(|entry| entry.path()).filter(|path| is_abandoned(path)) {
            let _ = fs::remove_dir_all(abandoned);
        }
        let folder = tempfile::Builder::new().prefix("home").tempdir_in(parent)?;
        let in_use = File::open(folder.path())?;
        in_use.lock()?;
        Ok(Self { folder, _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn is_abandoned(path: &Path) -> bool {
    let age = path.metadata().and_then(|folder| folder.modified()).ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age > SETTLED) && File::open(path).is_ok_and(|folder| folder.try_lock().is_ok())
}
