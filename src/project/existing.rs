//! What a task knows of an existing repository: its projects, commands, hooks and history.

use std::path::PathBuf;
use std::sync::{OnceLock, PoisonError, RwLock};

use anyhow::{Context, Result};

use super::memory::{RepositoryMemory, Setup};
use super::{Base, Destination, Spec};
use crate::git::{History, Store, UserRepository};
use crate::toolchain::ecosystems::{self, Detected, ProjectFolder, ProjectRoot};

const PRE_COMMIT_HOOK: &str = "git add --all && .git/hooks/pre-commit";

/// The part of a project that only an existing repository has.
pub struct ExistingRepository {
    /// The top of the repository, or the folder that a team works in.
    pub root: PathBuf,
    /// None for a team whose folder is not the top of a git repository with a commit.
    pub user: Option<UserRepository>,
    pub detected: Detected,
    /// By name, those of the user's git hooks that a commit must satisfy.
    pub hooks: Vec<(&'static str, Vec<u8>)>,
    pub(super) roots: Vec<ProjectRoot>,
    /// What the setup agent has found, now or for an earlier task.
    found: RwLock<Setup>,
    history: OnceLock<Option<History>>,
}

impl ExistingRepository {
    pub(super) fn open(spec: &Spec, store: &Store, base: &Base) -> Result<Self> {
        let top = ProjectFolder::top(store, &base.files);
        let (root, user) = match &spec.destination {
            Destination::WorkingTree(root) => {
                (root.clone(), UserRepository::open(root).ok().filter(|user| user.root == *root))
            }
            _ => spec.repository()?.map(|user| (user.root.clone(), Some(user))).context("a change has a repository")?,
        };
        let work = spec
            .plan
            .modules
            .iter()
            .flat_map(|module| module.owns.iter().map(|path| (module.language.as_str(), path.as_str())));
        let (roots, absent) = ecosystems::find_roots(top, &work.collect::<Vec<_>>());
        let mut detected = ecosystems::detect(top, &roots);
        detected.not_run.extend(absent);
        let absent = detected.services.extract_if(.., |service| service.program().is_err());
        detected.not_run.extend(
            absent.map(|service| format!("the {} server that CI starts, which is not installed", service.name())),
        );
        let hook = |name| Some((name, user.as_ref()?.hook(name)?));
        let hooks: Vec<_> = ["pre-commit", "commit-msg"].into_iter().filter_map(hook).collect();
        let found = RepositoryMemory::load(&root)?.setups.remove(&key_of(&roots)).unwrap_or_default();
        let commands = &mut detected.commands;
        if hooks.iter().any(|(name, _)| *name == "pre-commit") {
            commands.lint = [&commands.lint[..], &[PRE_COMMIT_HOOK.into()]].concat().into();
        }

        Ok(Self { root, user, detected, hooks, roots, found: RwLock::new(found), history: OnceLock::new() })
    }

    pub fn found(&self) -> Setup {
        self.found.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// For this run.
    pub fn set_found(&self, setup: Setup) {
        *self.found.write().unwrap_or_else(PoisonError::into_inner) = setup;
    }

    /// For later tasks too.
    pub fn remember_found(&self) -> Result<()> {
        self.remember(|memory| _ = memory.setups.insert(key_of(&self.roots), self.found()))
    }

    pub fn memory(&self) -> Result<RepositoryMemory> {
        RepositoryMemory::load(&self.root)
    }

    pub fn remember(&self, change: impl FnOnce(&mut RepositoryMemory)) -> Result<()> {
        RepositoryMemory::update(&self.root, change)
    }

    /// Whether a file is in one of the projects that are set up and checked.
    pub fn covers(&self, top: ProjectFolder, language: &str, path: &str) -> bool {
        ecosystems::find_roots(top, &[(language, path)]).0.iter().all(|root| self.roots.contains(root))
    }

    /// None where git cannot copy it, as from a partial clone.
    pub fn history(&self, base: &Base) -> Option<&History> {
        let copy = || {
            let user = self.user.as_ref()?;
            let cache: PathBuf = RepositoryMemory::path(&user.root).with_extension("git");
            // A working tree is no commit, and has the history of the one that is checked out.
            let commit = if user.has_commit(&base.commit) { base.commit.clone() } else { user.head().ok()? };
            user.history(&commit, &cache).inspect_err(|error| tracing::debug!("no history: {error:#}")).ok()
        };
        self.history.get_or_init(copy).as_ref()
    }
}

fn key_of(roots: &[ProjectRoot]) -> String {
    roots.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
