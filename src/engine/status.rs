//! Where a task stands, and a person's answers to it. Neither needs its plan or settings, which may be broken.

use anyhow::Result;

use crate::journal::inbox::{self, Receipt};
use crate::journal::{Answer, Journal, Snapshot};
use crate::spec::Plan;
use crate::util::task_dir::TaskDir;

/// Fails for a folder that is not a task directory.
pub fn status(dir: &TaskDir) -> Result<Snapshot> {
    if !Journal::path(dir).exists() {
        Plan::read(dir)?;
    }
    Snapshot::load(dir)
}

/// Records the answers, or hands them to the run that is live. `run` is the command that would carry them out.
pub fn decide(dir: &TaskDir, answers: &[Answer], run: &str) -> Result<Receipt> {
    inbox::deliver(dir, answers, run)
}
