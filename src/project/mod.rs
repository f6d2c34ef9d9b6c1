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

pub use base::{Base, Destination, ModuleVersion};
pub use index::{DeadEnd, Index, Lack};
pub use read_only_tools::ReadOnlyTools;
pub use revision::{changed_declarations, lost_declarations, used_among};
pub use spec::Spec;
pub use team::{Dimension, Specialist, Team};

use crate::config::{self, Settings};
use crate::git::{Files, Store};
use crate::journal::{Event, Journal, ModuleState};
use crate::sandbox::Sandbox;
use crate::spec::Module;
use crate::syntax::Source;
use crate::toolchain::{CommandContext, InstalledPackage, ToolCache};
use crate::util::task_dir::anchor::{self, Anchor};
use crate::util::{CommitId, ModuleId};
use revision::EarlierSpecs;

/// Of an AGENTS.md.
pub const MAX_INSTRUCTION_BYTES: usize = 32_000;

/// A task that is open for work.
pub struct Project {
    pub spec: Arc<Spec>,
    pub settings: Settings,
    pub journal: Arc<Journal>,
    pub store: Store,
    pub base: Base,
    pub sandbox: Sandbox,
    pub team: Option<Team>,
    pub tools: ToolCache,
    earlier_specs: EarlierSpecs,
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
        let (earlier_specs, tools) = Default::default();
        Ok(Self { spec, settings, journal, store, base, sandbox, team, earlier_specs, tools, _anchors })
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

    /// What the program writes for `files` and for `also`. They name versions only once the tools are installed.
    pub fn generated_files(&self, files: &Files, also: &[&str]) -> Result<Files> {
        self.spec.generated_files(&self.store, files, also, self.tools.get())
    }

    pub fn sources(&self, files: &Files, wanted: impl Fn(&str) -> bool) -> Result<Vec<Source>> {
        let chosen = files.iter().filter(|(path, _)| wanted(path));
        chosen.map(|(path, blob)| Ok((path.clone(), self.store.text(*blob)?))).collect()
    }

    /// Installed once, by whoever needs them first.
    pub async fn installed_tools(&self) -> Result<&[InstalledPackage]> {
        let time_limit = Duration::from_secs(self.settings.runtime.install_timeout_s.get());
        let existing = (!self.base.is_skeleton()).then_some((&self.store, &self.base.files));
        let warn = |text: String| {
            if !self.journal.view(|state| state.risks.contains(&text)) {
                self.journal.record(None, Event::Risk { text })?;
            }
            Ok(())
        };
        self.tools.get_or_install(&self.spec.packages, existing, &self.sandbox, time_limit, warn).await
    }

    pub async fn command_context(&self, tree: &Path, scratch: &Path) -> Result<CommandContext<'_>> {
        let installed = self.installed_tools().await?;
        anchor::require_in_place()?;
        CommandContext::new(&self.sandbox, installed, [tree, scratch], &self.settings.runtime)
    }
}
