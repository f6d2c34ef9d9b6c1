//! What the stages share: the task as specified, its repository and its journal.

mod base;
pub mod digest;
mod index;
mod outlines;
mod read_only_tools;
mod revision;
mod spec;
mod team;
pub mod validate;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::OnceCell;

pub use base::{Base, Destination, ModuleVersion};
pub use index::{DeadEnd, Index, Lack};
pub use read_only_tools::ReadOnlyTools;
pub use revision::{changed_declarations, lost_declarations, used_among};
pub use spec::Spec;
pub use team::{Dimension, Specialist, Team};

use crate::config::{self, Settings};
use crate::git::{Files, Folder, Store};
use crate::journal::{Event, Journal, ModuleState};
use crate::sandbox::Sandbox;
use crate::spec::Module;
use crate::toolchain::{Bench, Existing, Installer, Language, Source, Toolchain};
use crate::util::error::Exit;
use crate::util::task_dir::anchor::{self, Anchor};
use crate::util::text::fingerprint;
use crate::util::{CommitId, ModuleId};
use revision::EarlierSpecs;

/// Of an AGENTS.md.
pub const MAX_INSTRUCTION_BYTES: usize = 32_000;
const PACKAGE_CURE: &str = "Correct `environment.packages` in task.yaml, or supply what the installer lacks. If it is \
                            only slow, raise runtime.install_timeout_s. Then run the command again to carry on.";

/// A task that is open for work.
pub struct Project {
    pub spec: Arc<Spec>,
    pub settings: Settings,
    pub journal: Arc<Journal>,
    pub store: Store,
    pub base: Base,
    pub sandbox: Sandbox,
    pub team: Option<Team>,
    earlier_specs: EarlierSpecs,
    toolchains: OnceCell<Vec<(&'static dyn Language, Toolchain)>>,
    _anchors: Vec<Anchor>,
}

impl Project {
    pub fn open(
        spec: Arc<Spec>,
        settings: Settings,
        journal: Arc<Journal>,
        sandbox: Sandbox,
        team: Option<Team>,
    ) -> Result<Self> {
        // What a killed run left behind.
        let _ = std::fs::remove_dir_all(spec.dir.internal("scratch"));
        let store = Store::open_bare(&spec.dir.store())?;
        let places = [spec.dir.root().to_owned(), spec.dir.store(), config::private_folder()?];
        let _anchors = places.iter().map(|path| Anchor::hold(path)).collect::<Result<_>>()?;
        let base = Base::of(&spec, &store)?;
        let (earlier_specs, toolchains) = Default::default();
        Ok(Self { spec, settings, journal, store, base, sandbox, team, earlier_specs, toolchains, _anchors })
    }

    /// A planned module, or a part of one.
    pub fn module(&self, id: &ModuleId) -> Arc<Module> {
        self.journal.view(|state| self.spec.module(&state.modules[id]))
    }

    pub fn state(&self, id: &ModuleId) -> ModuleState {
        self.journal.view(|state| state.modules[id].clone())
    }

    /// The code of all the green modules that `id` builds on, and all of an existing repository that is not its own.
    pub fn upstream_files(&self, id: &ModuleId) -> Result<Files> {
        self.files_beside(id, &[])
    }

    /// The same, with the work of these modules too.
    pub fn files_beside(&self, id: &ModuleId, others: &[ModuleId]) -> Result<Files> {
        let versions = self.journal.view(|state| {
            let green = state.upstream(id).filter(|module| module.is_green()).map(|module| (module, &module.commit));
            let others = others.iter().filter(|other| *other != id).filter_map(|other| state.modules.get(other));
            let written = others.map(|module| (module, &module.landed)).chain(green);
            let leaves = written.filter(|(module, _)| module.children.is_empty());
            leaves.filter_map(|(module, commit)| Some((self.spec.module(module), commit.clone()?))).collect()
        });
        let mut files = self.base.with_versions(&self.spec, &self.store, versions)?;
        let own = self.base.share(&self.spec, &self.module(id));
        files.retain(|path, blob| own.get(path) != Some(blob));
        Ok(files)
    }

    /// With the files that the program writes, as they would be merged.
    pub fn complete(&self, mut files: Files) -> Result<Files> {
        files.extend(self.generated_files(&files, &[])?);
        Ok(files)
    }

    /// The earlier tests that the plan or the change under way names.
    pub fn tests_that_may_break(&self) -> Vec<String> {
        let planned = self.spec.plan.modules.iter().flat_map(|module| module.may_break.clone());
        planned.chain(self.journal.view(|state| state.may_break.clone())).collect()
    }

    pub fn files_of(&self, commits: &[CommitId]) -> Result<Files> {
        anchor::require_in_place()?;
        let trees = commits.iter().map(|commit| self.store.files(commit));
        Ok(trees.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// What the program writes for `files` and for `also`. They name versions only once the toolchains are ready.
    pub fn generated_files(&self, files: &Files, also: &[&str]) -> Result<Files> {
        self.spec.generated_files(&self.store, files, also, self.toolchains.get().map_or(&[], Vec::as_slice))
    }

    pub fn sources(&self, files: &Files, wanted: impl Fn(&str) -> bool) -> Result<Vec<Source>> {
        let chosen = files.iter().filter(|(path, _)| wanted(path));
        chosen.map(|(path, blob)| Ok((path.clone(), self.store.text(*blob)?))).collect()
    }

    /// Prepared once, by whoever needs it first.
    pub async fn toolchains(&self) -> Result<&[(&'static dyn Language, Toolchain)]> {
        Ok(self.toolchains.get_or_try_init(|| self.prepare()).await?)
    }

    async fn prepare(&self) -> Result<Vec<(&'static dyn Language, Toolchain)>> {
        let time_limit = Duration::from_secs(self.settings.runtime.install_timeout_s.get());
        let (mut toolchains, languages) = (Vec::new(), &self.spec.languages);
        // Only installers need it, and they see the machine's own temporary folder.
        let copy = tempfile::tempdir()?;
        let folder = Folder::create(copy.path())?;
        self.store.export(&self.base.files, &folder)?;
        let manifests =
            self.base.files.iter().filter(|(path, _)| languages.is_reserved(path) || path.contains("requirements"));
        let key = fingerprint(&format!("{:?}", manifests.collect::<Vec<_>>()));
        let existing = (!self.base.is_skeleton()).then_some(Existing { folder: &folder, key: &key });
        for (language, packages) in languages.with_packages() {
            let toolchain =
                language.prepare(Installer { sandbox: &self.sandbox, packages, existing, time_limit }).await?;
            // No repair could make up for a package that is not there.
            if toolchain.packages != packages {
                return Err(Exit::NotReady.because(toolchain.risks.join("\n"), PACKAGE_CURE));
            }
            toolchains.push((language, toolchain));
        }
        let all = toolchains.iter().map(|(_, toolchain)| toolchain);
        let is_installed =
            |tool: &String| all.clone().flat_map(|toolchain| &toolchain.path).any(|bin| bin.join(tool).exists());
        let tools = self.spec.plan.modules.iter().flat_map(|module| &module.environment.system_tools);
        let missing = tools.filter(|tool| which::which(tool).is_err() && !is_installed(tool));
        let missing = missing.map(|tool| format!("the program `{tool}` is not on PATH"));
        let unlisted =
            Some(self.spec.plan.packages().join(", ")).filter(|names| !self.base.is_skeleton() && !names.is_empty());
        let unlisted = unlisted
            .map(|names| format!("installed for the tests, but not added to the repository's manifests: {names}"));
        for text in all.clone().flat_map(|toolchain| toolchain.risks.clone()).chain(missing).chain(unlisted) {
            if !self.journal.view(|state| state.risks.contains(&text)) {
                self.journal.record(None, Event::Risk { text })?;
            }
        }
        Ok(toolchains)
    }

    /// None until the toolchains are ready.
    pub fn installed_packages(&self, language: &dyn Language) -> &[String] {
        let mut all = self.toolchains.get().into_iter().flatten();
        all.find(|(own, _)| own.names() == language.names()).map_or(&[], |(_, toolchain)| &toolchain.packages)
    }

    pub async fn bench(&self, tree: &Path, scratch: &Path) -> Result<Bench<'_>> {
        let toolchains = self.toolchains().await?;
        anchor::require_in_place()?;
        Bench::new(&self.sandbox, toolchains, [tree, scratch], &self.settings.runtime)
    }
}
