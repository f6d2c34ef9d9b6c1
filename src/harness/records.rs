//! What autoknit remembers about a project's teams. It lies in the project, in a folder that git ignores.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::findings::QueuedFinding;
use super::{Harness, ProjectDir};
use crate::spec::TaskHeader;
use crate::util::error::{Exit, explain};
use crate::util::fs::{refuse_link, refuse_links_in, write_atomic, write_json};
use crate::util::task_dir::TaskDir;

/// In version 1 a finding had no id and no state.
const VERSION: u32 = 2;
const FOLDER: &str = ".autoknit/harness";
const MAX_RUNS: usize = 500;

/// What a project remembers of its teams: the active one, their runs, their findings and the edits applied.
#[derive(Default, Serialize, Deserialize)]
pub struct Records {
    v: u32,
    /// The team that `run` and `change` work with.
    pub active: Option<String>,
    pub learning_is_off: bool,
    /// The task directories in which teams have worked, oldest first.
    pub runs: Vec<PathBuf>,
    pub findings: Vec<QueuedFinding>,
    /// The number in the latest id that a finding was given.
    #[serde(default)]
    pub(super) findings_numbered: u64,
    pub applied: Vec<Applied>,
}

/// A proposal that was applied, with the snapshot that undoes it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Applied {
    pub at: u64,
    pub team: String,
    pub specialist: String,
    pub summary: String,
    /// What it answers. Earlier observations of that no longer count.
    pub key: String,
    pub snapshot: String,
    pub is_rolled_back: bool,
}

/// A file of ours that has a version in `v`, up to `newest`.
pub(super) fn read_stored<T: serde::de::DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
    let damaged =
        |error| Exit::BadInput.because(format!("{} is damaged: {error}", path.display()), "Mend or delete it.");
    let value: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?)
            .map_err(damaged)?;
    if value["v"].as_u64() > Some(newest.into()) {
        return Err(Exit::BadInput.because(format!("a newer autoknit wrote {}", path.display()), "Upgrade autoknit."));
    }
    serde_json::from_value(value).map_err(damaged)
}

impl ProjectDir {
    pub(super) fn internal(&self, name: &str) -> PathBuf {
        self.root.join(FOLDER).join(name)
    }

    pub(super) fn lock_file(&self, name: &str) -> Result<File> {
        refuse_link(&self.root.join(".autoknit")).and_then(|()| refuse_links_in(&self.root.join(FOLDER)))?;
        if !self.internal(".gitignore").exists() {
            write_atomic(&self.internal(".gitignore"), "*\n")?;
        }
        File::create(self.internal(name)).with_context(|| format!("cannot write to {}", self.internal("").display()))
    }

    pub fn records(&self) -> Result<Records> {
        let path = self.internal("records.json");
        let mut records = if path.exists() { read_stored(&path, VERSION)? } else { Records::default() };
        records.complete_old_findings();
        Ok(records)
    }

    /// One process at a time changes the records, or the teams' files.
    pub fn update<T>(&self, change: impl FnOnce(&mut Records) -> Result<T>) -> Result<T> {
        let lock = self.lock_file("records.lock")?;
        lock.lock()?;
        self.undo_unfinished()?;
        let mut records = self.records()?;
        let outcome = change(&mut records)?;
        write_json(&self.internal("records.json"), &Records { v: VERSION, ..records }).map(|()| outcome)
    }

    /// Undoes a change of the teams' files that was killed half-way.
    pub fn recover(&self) -> Result<()> {
        if self.has_unfinished() { self.update(|_| Ok(())) } else { Ok(()) }
    }

    pub fn remember_run(&self, dir: &TaskDir) -> Result<()> {
        self.update(|Records { runs, .. }| {
            runs.retain(|known| known != dir.root() && known.exists());
            runs.drain(..runs.len().saturating_sub(MAX_RUNS - 1));
            runs.push(dir.root().to_owned());
            Ok(())
        })
    }
}

impl Harness {
    /// The team registered in the task's existing repository, or else at or above its directory.
    pub fn active(dir: &TaskDir, task: Option<&TaskHeader>) -> Result<Option<Self>> {
        let repository = task.and_then(|task| task.repo.clone()).or(dir.linked_repository());
        let repository = repository.and_then(|path| dir.root().join(path).canonicalize().ok());
        for root in repository.as_deref().into_iter().chain(dir.root().ancestors()) {
            let project_dir = ProjectDir { root: root.to_owned() };
            let Some(name) = project_dir.records()?.active else { continue };
            project_dir.recover()?;
            // Going on without it would skip its gates.
            return project_dir.load(&name).map(Some).map_err(|error| {
                let cause = format!("the project's team cannot be used: {}", explain(&error).cause);
                Exit::BadInput
                    .because(cause, format!("Mend it, or run `autoknit harness deactivate` in {}.", root.display()))
            });
        }
        Ok(None)
    }
}
