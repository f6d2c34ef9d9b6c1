//! Installs a project's packages, and adds those that executors ask for.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::Mutex;

use super::{ExistingRepository, Project};
use crate::config;
use crate::git::Files;
use crate::journal::{Doing, Event, NewPackage};
use crate::spec::{Commands, Module};
use crate::syntax::Source;
use crate::toolchain::ecosystems::{self, PreparedRepository, ProjectFolder, ProjectRoot, SetupRequest, is_manifest};
use crate::toolchain::{self, InstallRequest, InstalledPackage, Manifests, Variables, wanted_by};
use crate::util::text::fingerprint;

/// What has been installed by a project's own manifests.
#[derive(Default)]
pub struct Installations {
    /// Each by what it was made from. Locked while one is made.
    all: Mutex<HashMap<String, Arc<PreparedRepository>>>,
    /// An existing repository's manifests, with the packages that the task has added.
    manifests: RwLock<Vec<Source>>,
}

impl Installations {
    pub(super) fn changed_manifests(&self) -> Vec<Source> {
        self.manifests.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Project {
    pub fn install_time_limit(&self) -> Duration {
        Duration::from_secs(self.settings.runtime.install_timeout_s.get())
    }

    /// Installs all that does not depend on a module's work, and returns the template's tools.
    pub async fn installed_tools(&self) -> Result<Arc<[InstalledPackage]>> {
        let installed = match (&self.existing, self.spec.packages.manifests) {
            (Some(existing), _) => self.prepared(existing).await.map(|_| Arc::default())?,
            (None, Manifests::Skeleton) => Arc::default(),
            (None, _) => {
                let _installing = self.journal.activities.post_own(Doing::Installing, "the packages and test tools");
                self.tools.get_or_install(&self.spec.packages, &self.sandbox, self.install_time_limit()).await?
            }
        };
        for program in self.spec.plan.modules.iter().flat_map(|module| &module.environment.system_tools) {
            let mut folders = installed.iter().flat_map(|(_, tools)| &tools.path);
            if which::which(program).is_err() && !folders.any(|folder| folder.join(program).exists()) {
                self.warn(format!("the program `{program}` is not on PATH"))?;
            }
        }
        Ok(installed)
    }

    /// Those that the plan names, then those that executors have asked for.
    pub fn new_packages(&self) -> Vec<NewPackage> {
        let as_kept =
            |package: NewPackage| NewPackage { is_dev: package.is_dev || self.base.keeps_its_manifests, ..package };
        self.spec.packages.wanted().into_iter().map(as_kept).collect()
    }

    /// The base's installation. Its `fault` says if that failed.
    pub async fn prepared(&self, existing: &ExistingRepository) -> Result<Arc<PreparedRepository>> {
        let prepared = self.prepare(&self.base.files, &existing.roots, &self.commands(), &self.new_packages()).await?;
        *self.installations.manifests.write().unwrap_or_else(PoisonError::into_inner) = prepared.manifests().to_vec();
        Ok(prepared)
    }

    /// The installation for a complete tree's manifests. None for the template's, and for a tree that has none.
    pub async fn prepared_for(&self, tree: &Files) -> Result<Option<Arc<PreparedRepository>>> {
        let mut manifests = tree.clone();
        manifests.retain(|path, _| is_manifest(path));
        if let Some(existing) = &self.existing {
            let usual = self.prepared(existing).await?;
            // A module or a person may have changed one.
            let generated = self.generated_files(&self.base.files, &[])?;
            manifests
                .retain(|path, blob| [&generated, &self.base.files].iter().all(|known| known.get(path) != Some(blob)));
            if manifests.is_empty() {
                return Ok(Some(usual));
            }
            let files = self.base.files.clone().into_iter().chain(manifests).collect();
            return self.prepare(&files, &existing.roots, &self.commands(), &self.new_packages()).await.map(Some);
        }
        let roots = ecosystems::all_roots(ProjectFolder::top(&self.store, &manifests));
        if !self.spec.has_a_skeleton() || roots.is_empty() || self.lock_fault(tree).await.is_some() {
            return Ok(None);
        }
        self.prepare(&self.with_stand_ins(manifests)?, &roots, &self.commands_for(tree), &[]).await.map(Some)
    }

    /// Records the package, unless it cannot be installed with `tree`. The inner error is what the package manager said.
    pub async fn add_package(
        &self,
        module: &Module,
        tree: &Files,
        name: &str,
        is_dev: bool,
    ) -> Result<Result<(), String>> {
        let (packages, package) = (&self.spec.packages, wanted_by(module, name, is_dev));
        let Some(toolchain) =
            toolchain::named(&module.language).filter(|toolchain| toolchain.installer.is_dependency(name))
        else {
            return Ok(Err(format!("`{name}` is not a package's name with an optional version")));
        };
        let refusal = match (&self.existing, packages.iter().find(|own| own.toolchain.name() == toolchain.name())) {
            (Some(existing), _) => {
                let all = [self.new_packages(), vec![package.clone()]].concat();
                self.prepare(&self.base.files, &existing.roots, &self.commands(), &all).await?.fault.clone()
            }
            (None, Some(own)) if packages.manifests == Manifests::Template => {
                let mut dependencies = [packages.dependencies(own).0, vec![name.to_owned()]].concat();
                dependencies.sort();
                dependencies.dedup();
                let request = InstallRequest {
                    sandbox: &self.sandbox,
                    dependencies: &dependencies,
                    time_limit: self.install_time_limit(),
                };
                toolchain.install(request).await?.err()
            }
            // The manifests may be unwritten. A package that they turn out to refuse is left out then.
            _ => None,
        };
        if let Some(said) = refusal {
            return Ok(Err(said));
        }
        self.journal.record(Some(&module.id), Event::PackageAdded(package.clone()))?;
        packages.add_wanted(&[package]);
        self.installed_tools().await?;
        let refused = if self.spec.has_a_skeleton() { self.lock(tree).await? } else { Vec::new() };
        Ok(refused.into_iter().find(|(package, _)| package == name).map_or(Ok(()), |(_, said)| Err(said)))
    }

    /// Once for each set of manifests, list of packages and set-up.
    async fn prepare(
        &self,
        files: &Files,
        roots: &[ProjectRoot],
        commands: &Commands,
        packages: &[NewPackage],
    ) -> Result<Arc<PreparedRepository>> {
        // A set-up has the network, so one that a model has written gets none of the user's variables.
        let is_the_users = self.existing.as_ref().is_some_and(|existing| {
            !existing.found().commands.setup.is_given() || self.spec.plan.task.commands.setup.is_given()
        });
        let variables = if is_the_users { self.test_variables() } else { Vec::new() };
        let edits: Vec<_> = files.iter().filter(|(path, blob)| self.base.files.get(*path) != Some(blob)).collect();
        let source = fingerprint(&format!("{commands:?} {packages:?} {edits:?}"));
        let mut installations = self.installations.all.lock().await;
        if !installations.contains_key(&source) {
            let _installing = self.journal.activities.post_own(Doing::Installing, "the project's packages");
            let request = SetupRequest { files, roots, ..self.setup_request(commands, packages, &variables) };
            installations.insert(source.clone(), Arc::new(PreparedRepository::get(&request).await?));
        }
        Ok(Arc::clone(&installations[&source]))
    }

    /// For the base.
    pub fn setup_request<'a>(
        &'a self,
        commands: &'a Commands,
        packages: &'a [NewPackage],
        variables: &'a Variables,
    ) -> SetupRequest<'a> {
        let existing = self.existing.as_ref();
        SetupRequest {
            sandbox: &self.sandbox,
            store: &self.store,
            files: &self.base.files,
            links: &self.base.links,
            history: existing.and_then(|existing| existing.history(&self.base)),
            identity: existing.map_or(&self.settings.task_root, |existing| &existing.root),
            may_be_shared: packages.is_empty()
                && existing.is_some_and(|existing| commands.setup == existing.detected.commands.setup),
            roots: existing.map_or(&[], |existing| &existing.roots),
            commands,
            packages,
            variables,
            time_limit: self.install_time_limit(),
        }
    }

    /// Differs whenever the repository's tests might fare differently for another reason than its code.
    pub async fn setup_fingerprint(&self, existing: &ExistingRepository) -> Result<String> {
        let home = self.prepared(existing).await?.home.strip_prefix(config::home()).map(PathBuf::from);
        let given = (self.test_variables(), self.test_files()?, &existing.hooks, self.settings.runtime.test_network);
        Ok(fingerprint(&format!("{home:?} {:?} {:?} {given:?}", self.commands(), self.services())))
    }
}
