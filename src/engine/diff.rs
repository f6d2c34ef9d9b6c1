//! What a task has made, as a patch.

use anyhow::Result;

use crate::git::{self, Files, PatchedFile, Store, changed_paths};
use crate::harness::run::TeamTask;
use crate::journal::{Event, Merge, Replay, State};
use crate::project::{Base, Spec};
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

/// A task's result, against what it started from.
pub struct TaskDiff {
    pub patch: Vec<u8>,
    pub files: Vec<PatchedFile>,
    /// Otherwise there is no merge to show, and it is the work of the modules that are done.
    pub is_delivered: bool,
}

/// `only_the_last_change`: against the result as it was before the latest `change`.
pub fn diff(dir: &TaskDir, only_the_last_change: bool) -> Result<TaskDiff> {
    let (state, before_the_change) = history(dir)?;
    let from = before_the_change.filter(|_| only_the_last_change);
    if only_the_last_change && state.change.as_ref().is_none_or(|change| change.actual.is_none()) {
        return Err(Exit::BadInput.because(
            if state.change.is_some() { "the last change is not built yet" } else { "this task has had no change" },
            "Leave out --last-change, to see the whole result.",
        ));
    }
    let delivered = match (TeamTask::of(dir)?, &state.merge) {
        (Some(_), _) => Some(of_a_team(dir)?),
        (None, Some(merge)) => of_a_merge(dir, merge, from.clone())?,
        (None, None) => None,
    };
    if delivered.is_none() && from.is_some() {
        return Err(Exit::BadInput
            .because("the commits of the last change are gone", "Leave out --last-change, to see the whole result."));
    }
    let is_delivered = delivered.is_some();
    let patch = delivered.map_or_else(|| of_what_is_done(dir, &state), Ok)?;
    Ok(TaskDiff { files: git::files_of_patch(&patch)?, patch, is_delivered })
}

/// The state, and the merged commit on which the latest change began.
fn history(dir: &TaskDir) -> Result<(State, Option<CommitId>)> {
    let (mut replay, mut start) = (Replay::default(), None);
    replay.catch_up(dir, |entry, state| {
        if let Event::ChangeBegun(_) = entry.event {
            start = state.merge.as_ref().map(|merge| merge.commit.clone());
        }
    })?;
    Ok((replay.state, start))
}

fn of_a_team(dir: &TaskDir) -> Result<Vec<u8>> {
    std::fs::read(dir.merge_output().join("changes.diff")).map_err(|_| {
        let next_step = "What it has written so far is in the project, where `git diff` shows it.";
        Exit::BadInput.because("the team's run has not ended yet", next_step)
    })
}

/// None if the result is no longer there.
fn of_a_merge(dir: &TaskDir, merge: &Merge, from: Option<CommitId>) -> Result<Option<Vec<u8>>> {
    let from = match (from, &merge.branch) {
        (None, Some(_)) => Some(Base::of(&Spec::load(dir)?, &Store::open_bare(&dir.store())?)?.commit),
        (from, _) => from,
    };
    git::patch_between(&dir.root().join(&merge.path), from.as_ref(), &merge.commit)
}

fn of_what_is_done(dir: &TaskDir, state: &State) -> Result<Vec<u8>> {
    if !state.has_landed() {
        return Err(crate::merge::nothing_to_merge());
    }
    let (spec, store) = (Spec::load(dir)?, Store::open_bare(&dir.store())?);
    let base = Base::of(&spec, &store)?;
    let new = base.with_versions(&spec, &store, spec.versions(state, |module| module.landed.as_ref()))?;
    let old = if spec.is_a_change() { base.files } else { Files::new() };
    store.patch(&old, &new, &changed_paths(&old, &new), true)
}
