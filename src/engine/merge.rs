//! Merging and verifying what has been built. Neither uses a model.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::Task;
use crate::gates::Gates;
use crate::journal::{Event, Journal, State, Status};
use crate::merge::verify::Verification;
use crate::merge::{self, MergeReport};
use crate::project::{Destination, Project, Spec};
use crate::scheduler::cores;
use crate::util::error::Exit;

/// Where a merge goes, besides the usual place.
pub enum MergeTarget {
    /// merged/, or the task's own branch of an existing repository.
    Usual,
    /// Another folder, for a new project.
    Folder(PathBuf),
    /// The task's branch, and then, if the task is complete, this branch of the user's.
    Branch(String),
}

/// How a merge ended.
pub struct MergeOutcome {
    pub report: MergeReport,
    pub status: Status,
    /// Where a new project was written.
    pub folder: PathBuf,
}

impl Task {
    /// What a merge would hold, and its conflicts. Writes nothing and runs no test.
    pub fn preview_merge(&mut self) -> Result<MergeReport> {
        let (spec, state) = self.as_built()?;
        merge::dry_run(&spec, &state)
    }

    pub async fn merge(mut self, target: &MergeTarget) -> Result<MergeOutcome> {
        let gates = self.gates().await?;
        let project = &gates.project;
        let folder = match (target, &project.spec.destination) {
            (MergeTarget::Folder(path), Destination::Folder) => std::path::absolute(path)?,
            (MergeTarget::Usual, _) | (MergeTarget::Branch(_), Destination::Branch(_)) => self.dir.merged(),
            _ => {
                let cause = "--into is for a task in an existing repository, and -o for a new project";
                return Err(Exit::BadInput.because(cause, "Leave the flag out."));
            }
        };
        let report = merge::merge(&gates, &folder).await?;
        let status = merge::status_after(project, &report);
        project.journal.record(None, Event::RunEnded { status })?;
        if let (MergeTarget::Branch(branch), Status::Complete) = (target, status) {
            merge::merge_into(&gates, &report, branch).await?;
        }
        Ok(MergeOutcome { report, status, folder })
    }

    /// Runs every check again on the merged repository as it is now. `folder` is where a new project was written.
    pub async fn verify(mut self, folder: &std::path::Path) -> Result<Verification> {
        merge::verify::verify(&Arc::new(self.gates().await?), folder, cores()).await
    }

    /// Fails if the plan has been edited since, as these commands build nothing.
    pub(super) fn as_built(&mut self) -> Result<(Arc<Spec>, State)> {
        let (spec, state) = (self.spec()?, Journal::read(&self.dir)?);
        if state.modules.is_empty() {
            return Err(merge::nothing_to_merge());
        }
        spec.require_as_built(&state, &self.settings).map(|()| (spec, state))
    }

    async fn gates(&mut self) -> Result<Gates> {
        let (spec, _) = self.as_built()?;
        let sandbox = self.engine.sandbox(&self.settings).await?;
        let team = self.active_team()?;
        Ok(Gates::new(Project::open(spec, self.settings.clone(), self.journal()?, sandbox, team)?))
    }
}
