//! Where a step writes. Its tools work on a copy, so that no command reaches .git, ignored files or the gates, and
//! its changes are then merged into the project: at once if it works in place, and after its checks if it is isolated.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::TeamRun;
use crate::executor::UnusableWorktree;
use crate::gates::Finding;
use crate::git::{Files, Folder, Merged, changed_paths, on_top};
use crate::harness::flow::Step;
use crate::journal::FindingKind;
use crate::util::{CommitId, ModuleId};

/// They hold the teams and their gates, or commands that other programs run unasked.
const PROTECTED: [&str; 3] = [".claude", ".moai", ".mcp.json"];

/// A turn's outcome. It is the message of the commit that holds the whole tree after that turn.
#[derive(Default, Serialize, Deserialize)]
pub struct Round {
    pub report: String,
    /// In this round and earlier ones.
    pub touched: BTreeSet<String>,
    /// The commits of the steps that it was given.
    pub inputs: Vec<CommitId>,
    /// What the checks are to refuse it for.
    pub faults: Vec<String>,
    /// The paths whose lines others had changed when it delivered them.
    #[serde(default)]
    pub conflicts: Vec<String>,
    /// The step could write, and has changed no file since it began, or since its work was last accepted.
    #[serde(default)]
    pub has_nothing_new: bool,
}

/// The folder that a step works in.
pub struct Workspace<'a> {
    run: &'a TeamRun,
    step: &'a Step,
    pub folder: Folder,
    /// The paths of earlier work that is not yet delivered.
    pub pending: BTreeSet<String>,
    /// Those of them that now have another's version.
    pub overtaken: Vec<String>,
}

pub fn conflict(paths: &[String]) -> Finding {
    let text = format!(
        "meanwhile others changed the same lines of {}. Your copy now has their version; make your change again on it",
        paths.join(", ")
    );
    Finding::new(FindingKind::EditConflict, text)
}

impl TeamRun {
    /// A step's latest round.
    pub(super) fn round(&self, id: &ModuleId) -> Result<Option<Round>> {
        let Some(commit) = self.project.state(id).commit else { return Ok(None) };
        Ok(Some(serde_json::from_str(&self.project.store.message(&commit)?)?))
    }

    /// The latest round of a step that has had its turn, and the whole tree after it.
    pub(super) fn round_to_judge(&self, step: &Step) -> Result<(Round, Files)> {
        let latest = self.round(&step.id)?.zip(self.project.state(&step.id).commit);
        let (round, commit) = latest.context("a step is judged after its turn")?;
        Ok((round, self.project.store.files(&commit)?))
    }

    pub(super) fn may_write(&self, step: &Step, path: &str) -> bool {
        !path.split('/').any(|name| PROTECTED.contains(&name.to_lowercase().as_str()))
            && !crate::config::steers_autoknit(path)
            && !self.checkout.ignores(path)
            && (step.paths.is_empty() || step.paths.iter().any(|own| own.matches(path)))
    }

    /// The tree in which the step's copy has nothing that the project lacks.
    pub(super) fn origin(&self, step: &Step) -> Result<Files> {
        let origin = self.project.store.target(&format!("refs/origins/{}", step.id));
        self.project.store.files(&origin.context("a step that has written has an origin")?)
    }

    fn set_origin(&self, step: &Step, files: &Files) -> Result<()> {
        let store = &self.project.store;
        store.point(&format!("refs/origins/{}", step.id), &store.commit(files, &[], "origin")?)
    }

    /// The project with what the step has not yet delivered of `work`.
    pub(super) fn merged(&self, step: &Step, work: &Files, present: &Files) -> Result<Merged> {
        let mut merged = self.project.store.merge(&self.origin(step)?, work, present)?;
        // Something that was left out of the copy is in the way, such as a link to .git/hooks.
        let is_taken = |path: &&String| {
            let mut way = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path.as_str()]);
            !present.contains_key(*path)
                && way.any(|part| !present.contains_key(part) && self.checkout.folder.has_other_than_folder(part))
        };
        merged.conflicts.extend(merged.files.keys().filter(is_taken).cloned().collect::<Vec<_>>());
        Ok(merged)
    }

    /// Returns the paths in conflict, and changes nothing if there are any. Call it with `merging` held.
    pub(super) fn deliver_step(&self, step: &Step, work: &Files) -> Result<Vec<String>> {
        let present = self.present()?;
        let Merged { files, conflicts } = self.merged(step, work, &present)?;
        if conflicts.is_empty() {
            self.log_delivery(step, &present, &files)?;
            self.project.store.update(&self.checkout.folder, &present, &files)?;
            self.set_origin(step, work)?;
        }
        Ok(conflicts)
    }
}

impl<'a> Workspace<'a> {
    /// Brings the copy up to the project's present files, and keeps in it the work that is not yet delivered.
    pub async fn open(run: &'a TeamRun, step: &'a Step) -> Result<Self> {
        let (store, path) = (&run.project.store, run.project.spec.dir.worktree(&step.id));
        let origin = if path.exists() { run.origin(step).ok() } else { None };
        let present = {
            let _still = run.merging.lock().await;
            run.present()?
        };
        let Some(origin) = origin else {
            // It appears whole or not at all, since a missing file would count as a removal.
            let draft = run.project.spec.dir.scratch()?;
            store.export(&present, &Folder::create(draft.path())?)?;
            run.set_origin(step, &present)?;
            let _ = std::fs::remove_dir_all(&path);
            std::fs::create_dir_all(run.project.spec.dir.worktree(""))
                .and_then(|()| std::fs::rename(draft.keep(), &path))?;
            return Self::at(run, step, &path);
        };
        let workspace = Self::at(run, step, &path)?;
        let (work, _) = workspace.settle()?;
        let Merged { files, conflicts } = store.merge(&origin, &work, &present)?;
        store.update(&workspace.folder, &work, &files)?;
        run.set_origin(step, &present)?;
        Ok(Self { pending: changed_paths(&origin, &work), overtaken: conflicts, ..workspace })
    }

    fn at(run: &'a TeamRun, step: &'a Step, path: &std::path::Path) -> Result<Self> {
        Ok(Self { run, step, folder: Folder::create(path)?, pending: BTreeSet::new(), overtaken: Vec::new() })
    }

    /// Reads the copy, and undoes there what the step may not write. Also returns those paths.
    pub fn settle(&self) -> Result<(Files, Vec<String>)> {
        let Self { run, step, folder, .. } = self;
        let store = &run.project.store;
        let (origin, found) = (run.origin(step)?, run.checkout.files_in(folder, store).map_err(UnusableWorktree)?);
        let strays: Vec<String> =
            changed_paths(&origin, &found).into_iter().filter(|path| !run.may_write(step, path)).collect();
        let (mut work, mut aside) = (found.clone(), Files::new());
        for path in &strays {
            aside.extend(work.remove_entry(path));
            work.extend(origin.get(path).map(|blob| (path.clone(), *blob)));
        }
        if !aside.is_empty() {
            store.export(&aside, &Folder::create(&run.project.spec.dir.record(&step.id, "dropped"))?)?;
        }
        store.update(folder, &found, &work)?;
        Ok((work, strays))
    }

    /// `work` as the project's formatter leaves its `changes`.
    pub async fn format(&self, work: Files, changes: &BTreeSet<String>) -> Result<Files> {
        let written: Vec<&String> = changes.iter().filter(|path| work.contains_key(*path)).collect();
        let formatted = on_top(&work, &self.run.gates.formatted(&work, &written).await?);
        self.run.project.store.update(&self.folder, &work, &formatted).map(|()| formatted)
    }

    pub fn changes(&self, work: &Files) -> Result<BTreeSet<String>> {
        Ok(changed_paths(&self.run.origin(self.step)?, work))
    }
}
