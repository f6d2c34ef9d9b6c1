//! A log of what the team has written into the project, which tells its changes from the user's.

use std::collections::BTreeSet;

use anyhow::Result;

use super::TeamRun;
use crate::git::{Files, Merged, changed_paths};
use crate::harness::flow::Step;
use crate::util::{CommitId, ModuleId};

/// Each commit names a step, and holds the changed files under these two folders.
const LOG: &str = "refs/deliveries";
const SIDES: [&str; 2] = ["before/", "after/"];

/// What the team has done to the project.
pub(super) struct Changes {
    /// Files before and after, in turn. A tangled file has one step for each delivery, and any other is in the first.
    pub steps: Vec<[Files; 2]>,
    /// The files in which the user has since edited the team's lines, or those next to them.
    pub tangled: BTreeSet<String>,
}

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

    /// The team's changes in `present`, apart from the user's.
    pub(super) fn changes_in(&self, present: &Files) -> Result<Changes> {
        let (deliveries, mut before, mut tangled) = (self.deliveries()?, present.clone(), BTreeSet::new());
        for (_, [old, new]) in &deliveries {
            let Merged { files, conflicts } = self.project.store.merge(new, old, &before)?;
            before = files;
            tangled.extend(conflicts);
        }
        let only = |files: &Files, is_tangled: bool| {
            Files::from_iter(files.clone().into_iter().filter(|(path, _)| tangled.contains(path) == is_tangled))
        };
        let mut steps = vec![[only(&before, false), only(present, false)]];
        steps.extend(deliveries.iter().rev().map(|(_, sides)| sides.each_ref().map(|files| only(files, true))));
        Ok(Changes { steps, tangled })
    }
}
