//! The folders in which a module is written.

use anyhow::Result;

use super::authors::Author;
use crate::git::{Files, Folder, Ownership, Settled, Worktree, on_top};
use crate::project::Project;
use crate::spec::Module;
use crate::util::blocking;
use crate::util::fs::require_free_space;

/// A worktree that cannot be read, such as one with too many files. It concerns that module alone.
#[derive(Debug, thiserror::Error)]
#[error("its worktree cannot be read: {0:#}")]
pub struct UnusableWorktree(pub anyhow::Error);

pub(super) struct ModuleWorktree<'a> {
    project: &'a Project,
    module: &'a Module,
    pub worktree: Worktree<'a>,
    pub upstream: Files,
    /// Upstream and the shared files.
    pub base: Files,
}

impl<'a> ModuleWorktree<'a> {
    pub fn open(project: &'a Project, module: &'a Module) -> Result<Self> {
        let dir = &project.spec.dir;
        let (mut upstream, state) = (project.upstream_files(&module.id)?, project.state(&module.id));
        upstream.retain(|path, _| !project.base.files.contains_key(path));
        let own =
            state.work().map_or(Ok(project.base.share(&project.spec, module)), |commit| project.store.files(commit))?;
        let planned = module.owns.iter().map(|path| path.as_str()).chain(module.contract.keys().map(String::as_str));
        let planned: Vec<&str> = planned.filter(|path| !path.contains(['*', '?']) && !path.ends_with('/')).collect();
        let mut base = project.files_beside(&module.id, &state.review.companions)?;
        base.extend(project.generated_files(&on_top(&base, &own), &planned)?);
        let folder = Folder::create(&dir.worktree(&module.id))?;
        let worktree =
            Worktree { store: &project.store, module: &module.id, folder, dropped: dir.record(&module.id, "dropped") };
        // It is new, or someone has cleared it away. The `.git` file is written last, with the first commit.
        if !worktree.folder.has(".git") && state.writer.turn_steps == 0 {
            project
                .store
                .export(&own.into_iter().filter(|(path, _)| !worktree.folder.has(path)).collect(), &worktree.folder)?;
        }
        Ok(Self { project, module, worktree, upstream, base })
    }

    /// Where the tests' author works, with `tests` and without the module's new code. It is removed when the round is
    /// committed, so one that is still there holds the work of an interrupted turn.
    pub fn for_tests(&self, tests: &Files) -> Result<Self> {
        let Self { project, module, .. } = *self;
        let place = project.spec.dir.tests_worktree(&module.id);
        let is_new = !place.exists();
        let mut base = on_top(&self.base, &project.base.share(&project.spec, module));
        base.retain(|path, _| {
            !project.spec.may_deliver(module, path) || !Author::Tests.may_write(&project.spec, module, path)
        });
        let worktree =
            Worktree { folder: Folder::create(&place)?, dropped: self.worktree.dropped.clone(), ..self.worktree };
        if is_new {
            project.store.export(&on_top(&base, tests), &worktree.folder)?;
        }
        Ok(Self { project, module, worktree, upstream: self.upstream.clone(), base })
    }

    /// All in it that is not the module's.
    pub fn beside(&self) -> Files {
        let mut files = self.base.clone();
        files.retain(|path, _| !self.project.spec.may_deliver(self.module, path));
        files
    }

    pub fn settle(&self) -> Result<Settled> {
        // The executor may have claimed more since.
        let (project, module) = (self.project, self.project.module(&self.module.id));
        let settle = |ownership: &Ownership| blocking(|| self.worktree.settle(&self.base, ownership));
        project.base.with_ownership(&project.spec, &module, &self.worktree.folder, settle).or_else(|error| {
            require_free_space(self.worktree.folder.path())?;
            Err(UnusableWorktree(error).into())
        })
    }

    /// Commits the work of an interrupted turn, or a person's edits, before anything can replace them.
    pub fn keep_what_is_there(&self) -> Result<Settled> {
        let settled = self.settle()?;
        self.worktree.commit(&settled.own, &format!("{}: the worktree as it was found", self.module.id))?;
        Ok(settled)
    }
}
