//! What was in an existing repository before the task. A new project has nothing here.

use anyhow::Result;

use super::Spec;
use crate::base::error::Exit;
use crate::base::text::slug;
use crate::plan::Module;
use crate::repo::{Branch, Existing, Files, Store};

/// A copy of the user's commit, whose message is that commit's id.
const BASE: &str = "refs/autoknit/base";

#[derive(Default)]
pub struct Base {
    /// In the user's repository. Empty for a new project.
    pub commit: String,
    pub files: Files,
}

impl Base {
    /// The repository's HEAD the first time, and the same commit ever after.
    pub fn pin(repository: &Existing, store: &Store) -> Result<Self> {
        if store.target(BASE).is_none() {
            let head = repository.head()?;
            store.point(BASE, &store.commit(&repository.import(&head, store)?, &[], &head)?)?;
        }
        let base = Self::load(store)?;
        if !repository.has_commit(&base.commit) {
            let cause =
                format!("{} lacks commit {}, which this task builds on", repository.root.display(), base.commit);
            return Err(Exit::BadInput.because(cause, "Correct task.repo in task.yaml, or start a new task."));
        }
        Ok(base)
    }

    /// The same for a project's files as they are on disk, which are in no commit of the user's.
    pub fn pin_files(store: &Store, files: impl FnOnce() -> Result<Files>) -> Result<Self> {
        if store.target(BASE).is_none() {
            store.point(BASE, &store.commit(&files()?, &[], "the working tree")?)?;
        }
        Self::load(store)
    }

    pub fn of(spec: &Spec, store: &Store) -> Result<Self> {
        spec.repository()?.map_or(Ok(Self::default()), |repository| Self::pin(&repository, store))
    }

    fn load(store: &Store) -> Result<Self> {
        let Some(copy) = store.target(BASE) else { return Ok(Self::default()) };
        Ok(Self { commit: store.message(&copy)?.trim().to_owned(), files: store.files(&copy)? })
    }

    pub fn exists(&self) -> bool {
        !self.commit.is_empty()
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
        self.files
            .iter()
            .filter(|(path, _)| spec.may_deliver(module, path))
            .map(|(path, blob)| (path.clone(), *blob))
            .collect()
    }

    /// With the share of `modules` replaced by `files`, so that what they have deleted is gone.
    pub fn with<'a>(&self, spec: &Spec, modules: impl IntoIterator<Item = &'a Module>, files: Files) -> Files {
        let mut all = self.files.clone();
        for module in modules.into_iter().filter(|_| self.exists()) {
            all.retain(|path, _| !spec.may_deliver(module, path));
        }
        all.extend(files);
        all
    }

    pub fn text(&self, store: &Store, path: &str) -> String {
        store.text_at(&self.files, path)
    }
}

impl Spec {
    pub fn repository(&self) -> Result<Option<Existing>> {
        self.plan.task.repo.as_ref().map(|path| Existing::open(&self.dir.root().join(path))).transpose()
    }
}
