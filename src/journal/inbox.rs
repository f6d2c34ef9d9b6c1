//! A person's answers. Only the holder of the journal may append to it, so answers wait here as files.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Answer, Event, Journal, now_ms};
use crate::base::fs::write_json;
use crate::base::task_dir::TaskDir;

/// Waits a moment for a live run to take the answer. If none is live, opening the journal takes it.
/// Returns whether it is in the journal yet.
pub fn deliver(dir: &TaskDir, answer: &Answer) -> Result<bool> {
    let posted = dir.internal("inbox").join(format!("{}-{:08x}.json", now_ms(), fastrand::u32(..)));
    write_json(&posted, answer)?;
    let deadline = Instant::now() + Duration::from_secs(2);
    while posted.exists() && Journal::try_open(dir)?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(!posted.exists())
}

/// `is_live` leaves the answers for modules that are in the middle of a job until that job is over.
pub fn collect(dir: &TaskDir, journal: &Journal, is_live: bool) -> Result<()> {
    let files = dir.internal("inbox").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> =
        files.filter(|path| path.extension().is_some_and(|ending| ending == "json")).collect();
    files.sort();
    for path in files {
        let Answer { module, event } = serde_json::from_slice(&std::fs::read(&path)?)?;
        let is_busy = |id: &str| journal.view(|state| state.modules.get(id).is_some_and(|module| module.job.is_some()));
        if is_live && matches!(event, Event::Decided { .. }) && module.as_deref().is_some_and(is_busy) {
            continue;
        }
        journal.record(module.as_deref(), event)?;
        std::fs::remove_file(path)?;
    }
    Ok(())
}
