//! Keeps `clean` away from the environments and downloads that a process is using.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::util::blocking;

/// Tools are started from an environment long after it was last looked at, so each is held until the process ends.
static HELD: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

/// Waits until any removal of the folder is over, and lets no other begin.
pub(super) fn hold(folder: &Path) -> Result<()> {
    let path = beside(folder, "use");
    if HELD.lock().unwrap_or_else(PoisonError::into_inner).contains_key(&path) {
        return Ok(());
    }
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    blocking(|| file.lock_shared())?;
    HELD.lock().unwrap_or_else(PoisonError::into_inner).insert(path, file);
    Ok(())
}

/// Nobody uses the folder, and nobody can begin to while this lives.
pub struct Unused {
    _locks: [File; 2],
}

impl Unused {
    /// None if it is in use, or being installed. Lock files are never removed, as someone may be waiting for one.
    pub fn claim(folder: &Path) -> Result<Option<Self>> {
        let [used, installed] =
            ["use", "lock"].map(|ending| File::options().create(true).append(true).open(beside(folder, ending)));
        let locks = [used?, installed?];
        Ok(locks.iter().all(|file| file.try_lock().is_ok()).then_some(Self { _locks: locks }))
    }
}

/// How long ago an environment was last asked for. Each time, its lock file is written anew.
pub fn idle_time(environment: &Path) -> Duration {
    let files = [beside(environment, "lock"), environment.to_owned()];
    let written = files.iter().find_map(|file| file.metadata().ok()?.modified().ok());
    written.and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

pub(super) fn beside(folder: &Path, ending: &str) -> PathBuf {
    folder.with_added_extension(ending)
}
