//! A person's answers. Only the holder of the journal may append to it, so answers wait here as files.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Answer, Event, Journal, now_ms};
use crate::util::ModuleId;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;

/// Whether an answer has been recorded, and what happens next.
pub struct Receipt {
    /// Whether the answers are in the journal yet.
    pub recorded: bool,
    pub detail: String,
}

/// Waits a moment for a live run to take the answers. If none is live, opening the journal takes them.
/// `run` is the command that would carry them out.
pub fn deliver(dir: &TaskDir, answers: &[Answer], run: &str) -> Result<Receipt> {
    dir.refuse_links()?;
    let (mut posted, batch) = (Vec::new(), format!("{}-{:08x}", now_ms(), fastrand::u32(..)));
    for (number, answer) in answers.iter().enumerate() {
        posted.push(dir.internal("inbox").join(format!("{batch}-{number:04}.json")));
        write_json(&posted[number], answer)?;
    }
    let (is_waiting, deadline) = (|| posted.iter().any(|path| path.exists()), Instant::now() + Duration::from_secs(2));
    while is_waiting() && Journal::try_open(dir)?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    let recorded = !is_waiting();
    let detail = match (recorded, answers.iter().any(Answer::needs_a_run), Journal::is_in_use(dir)) {
        _ if answers.is_empty() => "Nothing was changed.".into(),
        (false, ..) => "Sent. The run takes it when its present step ends.".into(),
        (_, true, true) => "Recorded. The live run takes it from here.".into(),
        (_, true, false) => format!("Recorded. Carry on with `{run}`."),
        _ => "Recorded.".into(),
    };
    Ok(Receipt { recorded, detail })
}

/// `is_live` leaves the answers for modules that are in the middle of a job until that job is over.
pub fn collect(dir: &TaskDir, journal: &Journal, is_live: bool) -> Result<()> {
    let files = dir.internal("inbox").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> =
        files.filter(|path| path.extension().is_some_and(|ending| ending == "json")).collect();
    files.sort();
    for path in files {
        let Answer { module, event } = serde_json::from_slice(&std::fs::read(&path)?)?;
        let is_busy =
            |id: &ModuleId| journal.view(|state| state.modules.get(id).is_some_and(|module| module.job.is_some()));
        if is_live && matches!(event, Event::Decided { .. }) && module.as_ref().is_some_and(is_busy) {
            continue;
        }
        journal.record(module.as_ref(), event)?;
        std::fs::remove_file(path)?;
    }
    Ok(())
}
