//! The tree that a task starts from, and every tree that is put together on top of it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::Spec;
use crate::git::{Branch, Files, Store, UserRepository};
use crate::journal::{ModuleState, State};
use crate::spec::Module;
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::text::slug;

/// A copy of the user's commit, whose message is that commit's id.
const BASE: &str = "refs/autoknit/base";
const SKELETON: &str = "the skeleton";

/// Where a task's result goes. It also says what the task starts from.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    /// A new repository, which starts as a skeleton: the manifests and settings that the program writes.
    Folder,
    /// A branch of the repository at this path, from its HEAD when the task was planned.
    Branch(PathBuf),
    /// The user's working tree, from its files when a team's run began.
    WorkingTree,
}

/// What the repository holds before any module is written.
pub struct Base {
    /// The user's commit, or else words for what it is.
    pub commit: CommitId,
    pub files: Files,
}

impl Base {
    pub fn of(spec: &Spec, store: &Store) -> Result<Self> {
        match &spec.destination {
            Destination::Folder => {
                let mut files = spec.generated_files(store, &Files::new(), &[], &[])?;
                files.retain(|path, _| spec.packages.is_reserved(path));
                Ok(Self { commit: SKELETON.into(), files })
            }
            Destination::Branch(path) => Self::pin(&UserRepository::open(path)?, store),
            Destination::WorkingTree => {
                Self::pin_files(store, &CommitId::default(), || anyhow::bail!("the working tree was not pinned"))
            }
        }
    }

    /// The repository's HEAD the first time, and the same commit ever after.
    pub fn pin(repository: &UserRepository, store: &Store) -> Result<Self> {
        let head = repository.head()?;
        let base = Self::pin_files(store, &head, || repository.import(&head, store))?;
        if !repository.has_commit(&base.commit) {
            let cause =
                format!("{} lacks commit {}, which this task builds on", repository.root.display(), base.commit);
            return Err(Exit::BadInput.because(cause, "Correct task.repo in task.yaml, or start a new task."));
        }
        Ok(base)
    }

    /// These files the first time, and the same ever after.
    pub fn pin_files(store: &Store, commit: &CommitId, files: impl FnOnce() -> Result<Files>) -> Result<Self> {
        let copy = match store.target(BASE) {
            Some(copy) => copy,
            None => store.commit(&files()?, &[], commit).and_then(|copy| store.point(BASE, &copy).map(|()| copy))?,
        };
        Ok(Self { commit: store.message(&copy)?.trim().into(), files: store.files(&copy)? })
    }

    /// Nobody has written any of it, so it has no tests, faults or conventions to respect.
    pub fn is_skeleton(&self) -> bool {
        self.commit.as_str() == SKELETON
    }

    pub fn branch(&self, spec: &Spec) -> Branch {
        let name = Some(slug(&spec.plan.task.name).replace('_', "-")).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| "task".into());
        Branch {
            record: spec.dir.internal(&format!("built-{name}")),
            name: format!("autoknit/{name}"),
            base: self.commit.clone(),
        }
    }

    /// The files that a module starts from.
    pub fn share(&self, spec: &Spec, module: &Module) -> Files {
        let own = self.files.iter().filter(|(path, _)| spec.may_deliver(module, path));
        own.map(|(path, blob)| (path.clone(), *blob)).collect()
    }

    /// Every tree is made here. Each module's files take the place of its share, so what it has deleted is gone.
    pub fn with<M: AsRef<Module>>(&self, spec: &Spec, work: impl IntoIterator<Item = (M, Files)>) -> Files {
        let (mut tree, mut written) = (self.files.clone(), Files::new());
        for (module, files) in work {
            tree.retain(|path, _| !spec.may_deliver(module.as_ref(), path));
            written.extend(files);
        }
        tree.extend(written);
        tree
    }

    /// The same for work that is in the store.
    pub fn with_versions(&self, spec: &Spec, store: &Store, versions: Vec<ModuleVersion>) -> Result<Files> {
        let work = versions.into_iter().map(|(module, commit)| Ok((module, store.files(&commit)?)));
        Ok(self.with(spec, work.collect::<Result<Vec<_>>>()?))
    }

    pub fn text(&self, store: &Store, path: &str) -> String {
        store.text_at(&self.files, path)
    }
}

/// A module, and one of its commits.
pub type ModuleVersion = (Arc<Module>, CommitId);

impl Spec {
    /// Of each module that is not split, and that the plan still has, the commit that `pick` chooses.
    pub fn versions(&self, state: &State, pick: impl Fn(&ModuleState) -> Option<&CommitId>) -> Vec<ModuleVersion> {
        let is_known =
            |module: &&ModuleState| module.children.is_empty() && self.planned(&module.lineage.family).is_some();
        let modules = state.modules.values().filter(is_known);
        modules.filter_map(|module| Some((self.module(module), pick(module)?.clone()))).collect()
    }

    /// The user's repository, if the result is a branch of it.
    pub fn repository(&self) -> Result<Option<UserRepository>> {
        match &self.destination {
            Destination::Branch(path) => UserRepository::open(path).map(Some),
            Destination::Folder | Destination::WorkingTree => Ok(None),
        }
    }
}
