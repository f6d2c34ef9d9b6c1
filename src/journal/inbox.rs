//! A person's answers. Only the holder of the journal may append to it, so answers wait here as files.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Event, Journal, now_ms};
use crate::base::fs::write_json;
use crate::base::task_dir::TaskDir;

#[derive(Serialize, Deserialize)]
struct Answer {
    module: Option<String>,
    #[serde(flatten)]
    event: Event,
}

/// Returns the file, which is gone once the answer is in the journal.
pub fn post(dir: &TaskDir, module: Option<&str>, event: Event) -> Result<PathBuf> {
    let path = dir.internal("inbox").join(format!("{}-{:08x}.json", now_ms(), fastrand::u32(..)));
    write_json(&path, &Answer { module: module.map(String::from), event })?;
    Ok(path)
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
