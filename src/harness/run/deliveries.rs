//! A log of what the team has written into the project, which tells its changes from the user's.

use anyhow::Result;

use super::TeamRun;
use crate::git::{Files, changed_paths};
use crate::harness::flow::Step;
use crate::util::{CommitId, ModuleId};

/// Each commit names a step, and holds the changed files under these two folders.
const LOG: &str = "refs/deliveries";
const SIDES: [&str; 2] = ["before/", "after/"];

impl TeamRun {
    /// Before the files are written, so that a kill cannot lose track of them.
    pub(super) fn log_delivery(&self, step: &Step, before: &Files, after: &Files) -> Result<()> {
        let (store, mut entry) = (&self.project.store, Files::new());
        for path in changed_paths(before, after) {
            let sides = SIDES.into_iter().zip([before, after]);
            entry.extend(sides.filter_map(|(side, files)| Some((format!("{side}{path}"), *files.get(&path)?))));
        }
        store.point(LOG, &store.commit(&entry, store.target(LOG).as_ref().as_slice(), &step.id)?)
    }

    /// Newest first: the step, and its files before and after.
    fn deliveries(&self) -> Result<Vec<(ModuleId, [Files; 2])>> {
        let (store, Some(latest)) = (&self.project.store, self.project.store.target(LOG)) else {
            return Ok(Vec::new());
        };
        let read = |commit: CommitId| {
            let entry = store.files(&commit)?;
            let side = |side| {
                entry.iter().filter_map(|(path, blob)| Some((path.strip_prefix(side)?.to_owned(), *blob))).collect()
            };
            Ok((store.message(&commit)?.into(), SIDES.map(side)))
        };
        [latest.clone()].into_iter().chain(store.history(&latest)?).map(read).collect()
    }

    pub(super) fn delivered_by(&self, step: &Step) -> Result<Vec<String>> {
        let own = self.deliveries()?.into_iter().filter(|(id, _)| *id == step.id);
        Ok(own.flat_map(|(_, [before, after])| changed_paths(&before, &after)).collect())
    }

    /// `present` without the team's changes. A file whose lines the user has changed again stays as it is.
    pub(super) fn without_deliveries(&self, present: &Files) -> Result<Files> {
        let undo = |files: Files, (_, [before, after]): &(ModuleId, [Files; 2])| {
            Ok(self.project.store.merge(after, before, &files)?.files)
        };
        self.deliveries()?.iter().try_fold(present.clone(), undo)
    }
}
