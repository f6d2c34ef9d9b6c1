//! Makes commits that are not the task's own a part of what it builds on: people's on its branch, and a newer base.
//!
//! Git joins them into one commit. Each module then gets its own files as they are there, and the base gets all that
//! the task has not changed, so that putting the modules on the base gives that commit again.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::{Base, Spec};
use crate::git::{Files, Folder, Store, UserRepository, Worktree, changed_paths};
use crate::journal::{CatchUp, Event, Journal, ModuleState};
use crate::spec::Module;
use crate::util::error::Exit;
use crate::util::text::{bullets, one_line};
use crate::util::{CommitId, ModuleId};

/// A task whose modules are all as they landed, and whose branch holds them.
pub struct BuiltBranch<'a> {
    /// The plan that was built.
    pub spec: &'a Spec,
    pub store: &'a Store,
    pub repository: &'a UserRepository,
    pub base: &'a Base,
    pub name: &'a str,
    /// The commit that holds the task's files as the journal has them.
    pub built: &'a CommitId,
}

/// A module's files with others' changes: those that have landed, and those of its worktree before and after.
struct Update {
    module: Arc<Module>,
    landed: Files,
    worktree: [Files; 2],
}

impl BuiltBranch<'_> {
    /// The next build goes on top of `joined`, which contains `new_base`. Repeating it after a crash does no harm.
    pub fn catch_up(&self, journal: &Journal, new_base: &CommitId, joined: &CommitId) -> Result<CatchUp> {
        let Self { spec, store, repository, base, name, built } = *self;
        let (before, mut now) = (repository.import(built, store)?.files, repository.import(joined, store)?);
        let of_base = match *new_base == base.commit {
            true => base.files_of_commit().clone(),
            false => repository.import(new_base, store)?.files,
        };
        let state = journal.state();
        let leaves = Vec::from_iter(state.modules.values().filter(|module| module.children.is_empty()));
        let updates = leaves.iter().map(|module| self.update(module, &before, &now.files));
        let updates = updates.collect::<Result<Vec<_>>>()?;
        let may_break = self.changed_tests(&of_base, &now.files);

        // A manifest that the task has changed is written anew at each build, unless a person has edited it too.
        let without_the_task = store.merge(&before, &base.files, &now.files)?.files;
        let modules = Vec::from_iter(leaves.iter().map(|module| spec.module(module)));
        let is_the_tasks = |path: &str| {
            let is_owned = || modules.iter().any(|module| spec.may_deliver(module, path));
            before.get(path) != base.files.get(path) && (without_the_task.get(path) == of_base.get(path) || is_owned())
        };
        let mut kept = repository.differences(new_base, joined)?;
        kept.retain(|(path, _)| !is_the_tasks(path));
        now.files.retain(|path, _| !is_the_tasks(path));
        now.files.extend(of_base.clone().into_iter().filter(|(path, _)| is_the_tasks(path)));

        let news = CatchUp {
            base: new_base.clone(),
            commits_on_base: repository.messages_since(&[&base.commit], new_base)?.len(),
            commits_on_branch: repository.messages_since(&[built, new_base], joined)?.len(),
            modules: updates.into_iter().flatten().map(|update| self.apply(update)).collect::<Result<_>>()?,
            may_break,
        };
        base.move_to(store, new_base, &of_base, now)?;
        journal.record(None, Event::CaughtUp(news.clone()))?;
        // Last, or a build after a crash would put the old files on top of `joined`, and so undo what it brings.
        base.branch(spec).remember(joined, name, &Vec::from_iter(kept.into_iter().map(|(_, line)| line)))?;
        Ok(news)
    }

    /// None if the module's files are the same in both trees.
    fn update(&self, state: &ModuleState, before: &Files, now: &Files) -> Result<Option<Update>> {
        let Self { spec, store, base, .. } = *self;
        let module = spec.module(state);
        let [before, now] = [before, now].map(|files| {
            let own = files.iter().filter(|(path, _)| spec.may_deliver(&module, path));
            Files::from_iter(own.map(|(path, blob)| (path.clone(), *blob)))
        });
        let (Some(commit), true) = (&state.landed, before != now) else { return Ok(None) };
        let with_news = |files: &Files| {
            let merged = store.merge(&before, &now, files)?;
            if merged.conflicts.is_empty() {
                return Ok(merged.files);
            }
            let (folder, paths) = (spec.dir.worktree(&module.id), bullets(&merged.conflicts));
            let cause = format!("new commits conflict with edits in {}:\n{paths}", folder.display());
            Err(Exit::NeedsPerson.because(cause, "Undo those edits, or build them with `autoknit run`."))
        };
        let landed = store.files(commit)?;
        let present = base.hand_edits(spec, store, &module, &landed)?.unwrap_or_else(|| landed.clone());
        let wanted = with_news(&present)?;
        Ok(Some(Update { landed: with_news(&landed)?, worktree: [present, wanted], module }))
    }

    fn apply(&self, update: Update) -> Result<(ModuleId, CommitId)> {
        let (Update { module, landed, worktree: [present, wanted] }, dir) = (update, &self.spec.dir);
        let folder = Folder::create(&dir.worktree(&module.id))?;
        let worktree = Worktree { store: self.store, module: &module.id, folder, dropped: Default::default() };
        // The worktree may have been cleared away, so all its files are written.
        present.keys().filter(|path| !wanted.contains_key(*path)).try_for_each(|path| worktree.folder.remove(path))?;
        self.store.export(&wanted, &worktree.folder)?;
        Ok((module.id.clone(), worktree.commit(&landed, &format!("{}: take up others' commits", module.id))?))
    }

    /// The ids of the tests of `old` that are not the same in `new`.
    fn changed_tests(&self, old: &Files, new: &Files) -> Vec<String> {
        let paths = changed_paths(old, new);
        let tests = |files: &Files| {
            let sources = paths.iter().filter(|path| files.contains_key(*path) && self.spec.languages.is_test(path));
            let sources = Vec::from_iter(sources.map(|path| (path.clone(), self.store.text_at(files, path))));
            self.spec.read_tests(&sources).cases.into_iter().map(|test| (test.id(), one_line(&test.source)))
        };
        let unchanged = HashSet::<_>::from_iter(tests(new));
        tests(old).filter(|test| !unchanged.contains(test)).map(|(id, _)| id).collect()
    }
}
