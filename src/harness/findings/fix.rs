//! Ties findings to the change that mends them, and closes them once that is in the checkout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{FindingStatus, ListedFinding};
use crate::git::UserRepository;
use crate::harness::ProjectDir;
use crate::journal::{Snapshot, Status};
use crate::util::task_dir::TaskDir;
use crate::util::template::render;

/// The request for a change.
pub fn request_to_fix(findings: &[ListedFinding]) -> Result<String> {
    let findings = Vec::from_iter(findings.iter().map(|finding| &finding.stored));
    render(include_str!("request.md"), json!({"findings": findings}))
}

impl ProjectDir {
    pub fn note_fix(&self, ids: &[String], dir: &TaskDir) -> Result<()> {
        self.edit_findings(ids, |finding| finding.fix = Some(dir.root().to_owned())).map(drop)
    }

    pub(super) fn close_merged_fixes(&self) -> Result<()> {
        let open = self.records()?.findings.into_iter().filter(|finding| finding.closed.is_none());
        let tasks = BTreeSet::from_iter(open.filter_map(|finding| finding.fix));
        for (task, branch) in tasks.iter().filter_map(|task| Some((task, self.merged_branch(task)?))) {
            self.update(|records| {
                let mended = records.findings.iter_mut().filter(|own| own.fix.as_ref() == Some(task));
                let open = mended.filter(|finding| finding.closed.is_none());
                open.for_each(|finding| finding.close(FindingStatus::Fixed, format!("{branch} is merged")));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The branch of a complete task, if HEAD has it. After a squash or a rebase, only its files show that.
    fn merged_branch(&self, task: &Path) -> Option<String> {
        let snapshot = Snapshot::load(&TaskDir::open(task).ok()?).ok()?;
        let merge = snapshot.merge.filter(|_| snapshot.status == Status::Complete)?;
        let repository = UserRepository::open(&self.root).ok()?;
        let head = repository.head().ok()?;
        let differing = |other| -> Option<BTreeSet<String>> {
            Some(repository.differences(other, &merge.commit).ok()?.into_iter().map(|(path, _)| path).collect())
        };
        let fork = repository.common_ancestor(&head, &merge.commit)?;
        differing(&fork)?.is_disjoint(&differing(&head)?).then_some(merge.branch?)
    }
}
