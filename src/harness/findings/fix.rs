//! Ties findings to the change that mends them, and closes them once that is in the checkout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{FindingStatus, ListedFinding, QueuedFinding};
use crate::git::UserRepository;
use crate::harness::{Harness, ProjectDir};
use crate::journal::{Score, Snapshot, Status};
use crate::util::task_dir::TaskDir;
use crate::util::template::render;

/// The request for a change.
pub fn request_to_fix(findings: &[ListedFinding]) -> Result<String> {
    let findings = Vec::from_iter(findings.iter().map(|finding| &finding.stored));
    render(include_str!("request.md"), json!({"findings": findings}))
}

impl Harness {
    /// A task that fixes a command's finding is done only when that command passes.
    pub fn for_task(mut self, dir: &TaskDir) -> Result<Self> {
        let findings = self.project_dir.records()?.findings;
        let is_its = |finding: &&QueuedFinding| finding.output.is_some() && finding.fix.as_deref() == Some(dir.root());
        for finding in findings.iter().filter(is_its).filter(|finding| finding.team == self.manifest.name) {
            for dimension in self.manifest.contract.iter_mut().filter(|own| own.name == finding.found_by) {
                (dimension.must_pass, dimension.is_being_mended) = (true, true);
            }
        }
        Ok(self)
    }
}

impl ProjectDir {
    pub fn note_fix(&self, ids: &[String], dir: &TaskDir) -> Result<()> {
        self.edit_findings(ids, |finding| finding.fix = Some(dir.root().to_owned())).map(drop)
    }

    pub(super) fn close_merged_fixes(&self) -> Result<()> {
        let open = self.records()?.findings.into_iter().filter(|finding| finding.closed.is_none());
        let tasks = BTreeSet::from_iter(open.filter_map(|finding| finding.fix));
        for (task, (branch, scores)) in tasks.iter().filter_map(|task| Some((task, self.merged_branch(task)?))) {
            self.update(|records| {
                let mended = records.findings.iter_mut().filter(|own| own.fix.as_ref() == Some(task));
                for finding in mended.filter(|finding| finding.closed.is_none()) {
                    // The command was not run if its team was not active. The next discovery does that.
                    let shows_it =
                        |score: &Score| score.dimension == finding.found_by && score.is_met() && !score.failed_before;
                    if finding.output.is_none() || scores.iter().any(shows_it) {
                        finding.close(FindingStatus::Fixed, format!("{branch} is merged"));
                    } else {
                        finding.fix = None;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The branch and scores of a complete task, if HEAD has it. After a squash or a rebase, only its files show that.
    fn merged_branch(&self, task: &Path) -> Option<(String, Vec<Score>)> {
        let snapshot = Snapshot::load(&TaskDir::open(task).ok()?).ok()?;
        let merge = snapshot.merge.filter(|_| snapshot.status == Status::Complete)?;
        let repository = UserRepository::open(&self.root).ok()?;
        let head = repository.head().ok()?;
        let differing = |other| -> Option<BTreeSet<String>> {
            Some(repository.differences(other, &merge.commit).ok()?.into_iter().map(|(path, _)| path).collect())
        };
        let fork = repository.common_ancestor(&head, &merge.commit)?;
        differing(&fork)?.is_disjoint(&differing(&head)?).then_some((merge.branch?, snapshot.scores))
    }
}
