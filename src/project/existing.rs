//! An existing repository's commands and installation, as a task uses them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::Mutex;

use super::memory::{RepositoryMemory, Setup};
use super::{Base, Project, Spec};
use crate::config;
use crate::git::{History, Store, UserRepository};
use crate::journal::NewPackage;
use crate::spec::{Commands, Module, OneOrMany, TestService};
use crate::toolchain::existing::{self, Detected, PreparedRepository, ProjectFolder, ProjectRoot, SetupRequest};
use crate::toolchain::{self, Variables};
use crate::util::text::fingerprint;

const PRE_COMMIT_HOOK: &str = "git add --all && .git/hooks/pre-commit";

/// The part of a project that only an existing repository has.
pub struct ExistingRepository {
    /// None for a team, which works on the user's files and not on a commit.
    pub user: Option<UserRepository>,
    pub detected: Detected,
    /// By name, those of the user's git hooks that a commit must satisfy.
    pub hooks: Vec<(&'static str, Vec<u8>)>,
    roots: Vec<ProjectRoot>,
    /// What the setup agent has found, now or for an earlier task.
    found: RwLock<Setup>,
    history: OnceLock<Option<History>>,
    /// The installation in use, after what it was made from.
    prepared: RwLock<Option<(String, Arc<PreparedRepository>)>>,
    installing: Mutex<()>,
}

impl ExistingRepository {
    pub(super) fn open(spec: &Spec, store: &Store, base: &Base) -> Result<Self> {
        let (top, user) = (ProjectFolder::top(store, &base.files), spec.repository()?);
        let work = spec
            .plan
            .modules
            .iter()
            .flat_map(|module| module.owns.iter().map(|path| (module.language.as_str(), path.as_str())));
        let (roots, absent) = existing::find_roots(top, &work.collect::<Vec<_>>());
        let mut detected = existing::detect(top, &roots);
        detected.not_run.extend(absent);
        detected.services.retain(|service| service.program().is_ok());
        let hook = |name| Some((name, user.as_ref()?.hook(name)?));
        let hooks: Vec<_> = ["pre-commit", "commit-msg"].into_iter().filter_map(hook).collect();
        let (mut found, commands) = (Setup::default(), &mut detected.commands);
        match &user {
            Some(user) => {
                found = RepositoryMemory::load(&user.root)?.setups.remove(&key_of(&roots)).unwrap_or_default()
            }
            // A team's contract says what else is checked.
            None => (commands.format, commands.lint) = (OneOrMany::NotGiven, OneOrMany::NotGiven),
        }
        if hooks.iter().any(|(name, _)| *name == "pre-commit") {
            commands.lint = [&commands.lint[..], &[PRE_COMMIT_HOOK.into()]].concat().into();
        }
        let (history, prepared, installing) = Default::default();
        Ok(Self { user, detected, hooks, roots, found: RwLock::new(found), history, prepared, installing })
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
        self.user.as_ref().map_or(Ok(RepositoryMemory::default()), |user| RepositoryMemory::load(&user.root))
    }

    pub fn remember(&self, change: impl FnOnce(&mut RepositoryMemory)) -> Result<()> {
        self.user.as_ref().map_or(Ok(()), |user| RepositoryMemory::update(&user.root, change))
    }

    /// None until it is installed.
    pub fn latest(&self) -> Option<Arc<PreparedRepository>> {
        self.prepared.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(|(_, prepared)| Arc::clone(prepared))
    }

    /// None where git cannot copy it, as from a partial clone.
    pub(super) fn history(&self, base: &Base) -> Option<&History> {
        let copy = || {
            let user = self.user.as_ref()?;
            let cache: PathBuf = RepositoryMemory::path(&user.root).with_extension("git");
            user.history(&base.commit, &cache).inspect_err(|error| tracing::debug!("no history: {error:#}")).ok()
        };
        self.history.get_or_init(copy).as_ref()
    }
}

fn key_of(roots: &[ProjectRoot]) -> String {
    roots.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl Project {
    /// task.yaml's, then the setup agent's, then those that the repository's files give.
    pub fn commands(&self) -> Commands {
        let planned = &self.spec.plan.task.commands;
        match &self.existing {
            Some(existing) => planned.over(&existing.found().commands.over(&existing.detected.commands)),
            None => planned.clone(),
        }
    }

    pub fn services(&self) -> Vec<TestService> {
        let of_repository = || {
            self.existing
                .as_ref()
                .map(|existing| existing.found().services.unwrap_or(existing.detected.services.clone()))
        };
        self.spec.plan.task.services.clone().or_else(of_repository).unwrap_or_default()
    }

    /// Those that the plan names, then those that executors have asked for.
    pub fn new_packages(&self) -> Vec<NewPackage> {
        let of_module = |module: &Module| {
            let lists = [(&module.environment.packages, false), (&module.environment.dev_packages, true)];
            lists
                .into_iter()
                .flat_map(|(names, is_dev)| names.iter().map(move |name| (name, is_dev)))
                .map(|(name, is_dev)| new_package(module, name, is_dev))
                .collect::<Vec<_>>()
        };
        let planned = self.spec.plan.modules.iter().flat_map(of_module);
        planned.chain(self.journal.view(|state| state.packages.clone())).collect()
    }

    /// Installed once for each list of packages and set-up. Its `fault` says if that failed.
    pub async fn prepared(&self, existing: &ExistingRepository) -> Result<Arc<PreparedRepository>> {
        let _alone = existing.installing.lock().await;
        self.prepare(existing, &self.new_packages(), true).await
    }

    /// Records the package if it can be installed. The inner error is what the package manager said.
    pub async fn add_package(&self, module: &Module, name: &str, is_dev: bool) -> Result<Result<(), String>> {
        let is_plain =
            toolchain::named(&module.language).is_some_and(|toolchain| toolchain.installer.is_dependency(name));
        let Some(existing) = self.existing.as_ref().filter(|_| is_plain) else {
            return Ok(Err(format!("`{name}` is not a package's name with an optional version")));
        };
        let (_alone, package) = (existing.installing.lock().await, new_package(module, name, is_dev));
        match &self.prepare(existing, &[self.new_packages(), vec![package.clone()]].concat(), false).await?.fault {
            Some(said) => Ok(Err(said.clone())),
            None => self.journal.record(Some(&module.id), crate::journal::Event::PackageAdded(package)).map(Ok),
        }
    }

    async fn prepare(
        &self,
        existing: &ExistingRepository,
        packages: &[NewPackage],
        keeps_failure: bool,
    ) -> Result<Arc<PreparedRepository>> {
        let commands = self.commands();
        let source = fingerprint(&format!("{commands:?} {packages:?}"));
        let known = existing.prepared.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some((_, prepared)) = known.filter(|(made_from, _)| *made_from == source) {
            return Ok(prepared);
        }
        let variables = self.test_variables();
        let prepared =
            Arc::new(PreparedRepository::get(&self.setup_request(existing, &commands, packages, &variables)).await?);
        if keeps_failure || prepared.fault.is_none() {
            *existing.prepared.write().unwrap_or_else(PoisonError::into_inner) = Some((source, Arc::clone(&prepared)));
        }
        Ok(prepared)
    }

    pub fn setup_request<'a>(
        &'a self,
        existing: &'a ExistingRepository,
        commands: &'a Commands,
        packages: &'a [NewPackage],
        variables: &'a Variables,
    ) -> SetupRequest<'a> {
        let is_detected = commands.setup == existing.detected.commands.setup;
        SetupRequest {
            sandbox: &self.sandbox,
            store: &self.store,
            files: &self.base.files,
            links: &self.base.links,
            history: existing.history(&self.base),
            identity: existing.user.as_ref().map_or(&self.settings.task_root, |user| &user.root),
            may_be_shared: is_detected && packages.is_empty(),
            roots: &existing.roots,
            commands,
            packages,
            variables,
            time_limit: Duration::from_secs(self.settings.runtime.install_timeout_s.get()),
        }
    }

    /// Differs whenever the repository's tests might fare differently for another reason than its code.
    pub async fn setup_fingerprint(&self, existing: &ExistingRepository) -> Result<String> {
        let home = self.prepared(existing).await?.home.strip_prefix(config::home()).map(PathBuf::from);
        let given = (self.test_variables(), self.test_files()?, &existing.hooks, self.settings.runtime.test_network);
        Ok(fingerprint(&format!("{home:?} {:?} {:?} {given:?}", self.commands(), self.services())))
    }
}

fn new_package(module: &Module, name: &str, is_dev: bool) -> NewPackage {
    let is_code =
        |path: &&str| toolchain::named(&module.language).is_some_and(|toolchain| toolchain.language.is_code(path));
    let paths = || module.owns.iter().map(|path| path.as_str());
    let near = paths().find(is_code).or(paths().next()).unwrap_or_default();
    NewPackage { name: name.to_owned(), is_dev, language: module.language.clone(), near: near.to_owned() }
}
