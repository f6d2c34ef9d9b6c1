//! An existing repository's commands and installation, as a task uses them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::Mutex;

use super::memory::{RepositoryMemory, Setup};
use super::{Base, Project, Spec};
use crate::config;
use crate::git::{Files, History, Store, UserRepository};
use crate::journal::NewPackage;
use crate::spec::{Commands, Module, OneOrMany, TestService};
use crate::toolchain::ecosystems::{self, Detected, PreparedRepository, ProjectFolder, ProjectRoot, SetupRequest};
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
    /// Each installation, by what it was made from. Locked while one is made.
    installations: Mutex<HashMap<String, Arc<PreparedRepository>>>,
    /// The one for the base's own manifests.
    latest: RwLock<Option<Arc<PreparedRepository>>>,
}

impl ExistingRepository {
    pub(super) fn open(spec: &Spec, store: &Store, base: &Base) -> Result<Self> {
        let (top, user) = (ProjectFolder::top(store, &base.files), spec.repository()?);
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
        let (history, installations, latest) = Default::default();
        Ok(Self { user, detected, hooks, roots, found: RwLock::new(found), history, installations, latest })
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
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether a file is in one of the projects that are set up and checked.
    pub fn covers(&self, top: ProjectFolder, language: &str, path: &str) -> bool {
        ecosystems::find_roots(top, &[(language, path)])
            .0
            .iter()
            .all(|root| self.roots.iter().any(|own| own.to_string() == root.to_string()))
    }

    /// None where git cannot copy it, as from a partial clone.
    pub fn history(&self, base: &Base) -> Option<&History> {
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
                .map(|(name, is_dev)| new_package(module, name, is_dev || self.base.keeps_its_manifests))
                .collect::<Vec<_>>()
        };
        let planned = self.spec.plan.modules.iter().flat_map(of_module);
        planned.chain(self.journal.view(|state| state.packages.clone())).collect()
    }

    /// Installed once for each list of packages and set-up. Its `fault` says if that failed.
    pub async fn prepared(&self, existing: &ExistingRepository) -> Result<Arc<PreparedRepository>> {
        let prepared = self.prepare(existing, &self.base.files, &self.new_packages()).await?;
        *existing.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&prepared));
        Ok(prepared)
    }

    /// The same for a tree in which a module or a person may have changed a manifest. None if nobody has.
    pub(super) async fn prepared_anew(
        &self,
        existing: &ExistingRepository,
        tree: &Files,
    ) -> Result<Option<Arc<PreparedRepository>>> {
        let (usual, mut files) = (self.complete(self.base.files.clone())?, self.base.files.clone());
        let is_edited = |(path, blob): &(&String, &_)| {
            ecosystems::is_manifest(path)
                && [&usual, &self.base.files].iter().all(|known| known.get(*path) != Some(blob))
        };
        files.extend(tree.iter().filter(is_edited).map(|(path, blob)| (path.clone(), *blob)));
        if files == self.base.files {
            Ok(None)
        } else {
            self.prepare(existing, &files, &self.new_packages()).await.map(Some)
        }
    }

    /// Records the package if it can be installed. The inner error is what the package manager said.
    pub async fn add_package(&self, module: &Module, name: &str, is_dev: bool) -> Result<Result<(), String>> {
        let is_plain =
            toolchain::named(&module.language).is_some_and(|toolchain| toolchain.installer.is_dependency(name));
        let Some(existing) = self.existing.as_ref().filter(|_| is_plain) else {
            return Ok(Err(format!("`{name}` is not a package's name with an optional version")));
        };
        let package = new_package(module, name, is_dev);
        let packages = [self.new_packages(), vec![package.clone()]].concat();
        if let Some(said) = &self.prepare(existing, &self.base.files, &packages).await?.fault {
            return Ok(Err(said.clone()));
        }
        self.journal.record(Some(&module.id), crate::journal::Event::PackageAdded(package))?;
        self.prepared(existing).await.map(|_| Ok(()))
    }

    async fn prepare(
        &self,
        existing: &ExistingRepository,
        files: &Files,
        packages: &[NewPackage],
    ) -> Result<Arc<PreparedRepository>> {
        // A set-up has the network, so one that a model has written gets none of the user's variables.
        let is_the_agents =
            existing.found().commands.setup.is_given() && !self.spec.plan.task.commands.setup.is_given();
        let (commands, variables) = (self.commands(), if is_the_agents { Vec::new() } else { self.test_variables() });
        let edits: Vec<_> = files.iter().filter(|(path, blob)| self.base.files.get(*path) != Some(blob)).collect();
        let source = fingerprint(&format!("{commands:?} {packages:?} {edits:?}"));
        let mut installations = existing.installations.lock().await;
        if !installations.contains_key(&source) {
            let request = SetupRequest { files, ..self.setup_request(existing, &commands, packages, &variables) };
            installations.insert(source.clone(), Arc::new(PreparedRepository::get(&request).await?));
        }
        Ok(Arc::clone(&installations[&source]))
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
