//! Lets a repository's tasks finish without some test or check that cannot pass in the sandbox.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Task;
use crate::gates::unprotected;
use crate::harness::run::TeamTask;
use crate::project::RepositoryMemory;
use crate::util::error::Exit;

impl Task {
    /// Waives these, or else all that the task was stopped for. With `undo` it takes back these, or else all.
    /// Returns all that are now waived for the task's repository.
    pub fn waive(&mut self, names: &[String], undo: bool) -> Result<BTreeSet<String>> {
        let root = match TeamTask::of(&self.dir)? {
            Some(order) => Some(order.project),
            None => self.spec()?.repository()?.map(|repository| repository.root),
        };
        let root = root.ok_or_else(|| {
            Exit::BadInput.because(
                "this task builds a new project, all of whose tests must pass",
                "Give the directory of a task that was made with --repo.",
            )
        })?;
        let named = if names.is_empty() && !undo {
            unprotected::last_found(&self.dir)?
        } else {
            names.iter().cloned().collect()
        };
        if named.is_empty() && !undo {
            return Err(Exit::BadInput.because("this task has not been stopped for any test", "Name one with --only."));
        }
        RepositoryMemory::update(&root, |memory| match undo {
            true => memory.waived.retain(|name| !named.is_empty() && !named.contains(name)),
            false => memory.waived.extend(named),
        })?;
        Ok(RepositoryMemory::load(&root)?.waived)
    }
}
