//! What a task can do without: its scratch space and, once it is complete, its modules' worktrees.
//!
//! The journal, the store of every round and the agents' logs stay. A later run writes a worktree again from the store.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Cleaner, Litter};
use crate::git::{Folder, Store};
use crate::journal::{Journal, ModuleState, Snapshot, Status};
use crate::project::{Base, Spec};
use crate::util::task_dir::TaskDir;

const IN_USE: &str = "a run is at work there";

impl Cleaner {
    pub(super) fn clean_task(&mut self, dir: &TaskDir) -> Result<()> {
        dir.refuse_links()?;
        if Journal::is_in_use(dir) {
            self.keep(dir.root(), IN_USE);
            return Ok(());
        }
        [dir.internal(""), dir.worktree("")].iter().for_each(|parent| self.remove_leftovers(parent));
        let journal_bytes = || Journal::path(dir).metadata().map(|file| file.len()).ok();
        // This takes time, and a run that wants the lock waits only for a moment.
        let (bytes_before, worktrees) = (journal_bytes(), self.spare_worktrees(dir));
        let scratch = Some(dir.internal("scratch")).filter(|path| has_entries(path));
        let worktrees = worktrees.unwrap_or_else(|error| {
            self.keep(&dir.worktree(""), format!("they cannot be compared with the result: {error}"));
            Vec::new()
        });
        let litter = scratch.map(|path| (Litter::Scratch, path)).into_iter();
        let litter = Vec::from_iter(litter.chain(worktrees.into_iter().map(|path| (Litter::Worktree, path))));
        if litter.is_empty() {
            return Ok(());
        }

        // Opening the journal would make this the latest task.
        let lock = File::create(dir.internal("lock"))?;
        if lock.try_lock().is_err() || journal_bytes() != bytes_before {
            self.keep(dir.root(), IN_USE);
            return Ok(());
        }
        let discarded = litter.iter().map(|(_, path)| self.sweeper.discard(path)).collect::<Result<Vec<_>, _>>()?;
        drop(lock);
        litter.iter().zip(discarded).for_each(|((kind, path), folder)| self.remove(*kind, path, folder));
        Ok(())
    }

    fn spare_worktrees(&mut self, dir: &TaskDir) -> Result<Vec<PathBuf>> {
        // A team's run has no plan, and removes its own.
        if !has_entries(&dir.worktree("")) || !dir.plan().exists() {
            return Ok(Vec::new());
        }
        let snapshot = Snapshot::load(dir)?;
        if snapshot.status != Status::Complete || Spec::is_edited_since_run(dir) {
            self.keep(&dir.worktree(""), "the task is not finished");
            return Ok(Vec::new());
        }
        let (state, spec, store) = (Journal::read(dir)?, Spec::load(dir)?, Store::open_bare(&dir.store())?);
        let (base, mut spare) = (Base::of(&spec, &store)?, Vec::new());
        for module in state.modules.values().filter(|module| spec.planned(&module.lineage.family).is_some()) {
            let path = dir.worktree(&module.node.id);
            if path.is_dir() {
                match work_only_there(&spec, &store, &base, module)? {
                    Some(what) => self.keep(&path, what),
                    None => spare.push(path),
                }
            }
        }
        Ok(spare)
    }
}

/// Why the module's worktree could not be written again as it is.
fn work_only_there(spec: &Spec, store: &Store, base: &Base, state: &ModuleState) -> Result<Option<String>> {
    let (module, Some(commit)) =
        (spec.module(state), state.work().filter(|_| state.is_done() && state.writer.turn_steps == 0))
    else {
        return Ok(Some("its work is not merged".into()));
    };
    // Even once they are merged, since each merge takes them from here.
    if base.hand_edits(spec, store, &module, &store.files(commit)?)?.is_some() {
        return Ok(Some("it has edits of yours".into()));
    }
    let folder = Folder::create(&spec.dir.worktree(&module.id))?;
    // A folder that git ignores is a tool's. A single file, such as .env, may be a person's.
    let may_be_a_persons = |path: &str| {
        !spec.packages.is_build_output(path) && folder.path().join(path).symlink_metadata().is_ok_and(|it| it.is_file())
    };
    let files = base.with_ownership(spec, &module, &folder, |ownership| {
        folder.walk(&|path| (ownership.is_build_output)(path) && !may_be_a_persons(path))
    })?;
    let is_stored =
        |path: &Path| path.to_str().and_then(|path| folder.blob(path)).is_some_and(|blob| store.read(blob).is_ok());
    let stray = files.iter().find(|(path, file)| !file.is_file() || !is_stored(path));
    Ok(stray.map(|(path, _)| format!("{} is nowhere else", path.display())))
}

fn has_entries(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}
