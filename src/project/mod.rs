//! What the stages share: the task as specified, its repository and journal, and the crew of agents.

mod crew;
pub mod digest;
mod meter;
mod spec;
pub mod validate;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{Mutex, OnceCell};

pub use crew::{Conversation, Crew, NoTools, Toolbox};
pub use meter::Halt;
pub use spec::Spec;

use crate::config::Settings;
use crate::journal::{Event, Journal, ModuleState};
use crate::language::{Bench, Language, Source, Toolchain};
use crate::plan::Module;
use crate::process::Sandbox;
use crate::repo::{Files, Store};

#[derive(Clone, Debug, Default)]
pub struct SuiteResult {
    pub passed: usize,
    pub findings: Vec<String>,
    /// The file and line of each test that did not pass.
    pub failed: Vec<(String, usize)>,
}

pub struct Project {
    pub spec: Spec,
    pub settings: Settings,
    pub journal: Arc<Journal>,
    pub store: Store,
    pub sandbox: Sandbox,
    toolchains: OnceCell<Vec<(&'static dyn Language, Toolchain)>>,
    /// The runs of several modules' tests together. Locked while one is under way.
    pub suites: Mutex<Vec<(Files, SuiteResult)>>,
}

impl Project {
    pub fn open(spec: Spec, settings: Settings, journal: Arc<Journal>, sandbox: Sandbox) -> Result<Self> {
        // What a killed run left behind.
        let _ = std::fs::remove_dir_all(spec.dir.internal("scratch"));
        let store = Store::open_bare(&spec.dir.internal("repo.git"))?;
        Ok(Self { spec, settings, journal, store, sandbox, toolchains: OnceCell::new(), suites: Mutex::default() })
    }

    /// A planned module, or a part of one.
    pub fn module(&self, id: &str) -> Arc<Module> {
        self.journal.view(|state| self.spec.module(&state.modules[id]))
    }

    pub fn state(&self, id: &str) -> ModuleState {
        self.journal.view(|state| state.modules[id].clone())
    }

    /// The code of all the green modules that `id` builds on.
    pub fn upstream_files(&self, id: &str) -> Result<Files> {
        let commits: Vec<String> = self.journal.view(|state| {
            let green = state.upstream(id).filter(|module| module.is_green() && module.children.is_empty());
            green.filter_map(|module| module.commit.clone()).collect()
        });
        self.files_of(&commits)
    }

    pub fn files_of(&self, commits: &[String]) -> Result<Files> {
        let trees = commits.iter().map(|commit| self.store.files(commit));
        Ok(trees.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The shared files for `files` and for `also`. They name versions only once the toolchains are ready.
    pub fn scaffold(&self, files: &Files, also: &[&str]) -> Result<Files> {
        self.spec.scaffold(&self.store, files, also, self.toolchains.get().map_or(&[], Vec::as_slice))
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
        let mut toolchains = Vec::new();
        for (language, packages) in self.spec.languages.with_packages() {
            toolchains.push((language, language.prepare(packages, &self.sandbox, time_limit).await?));
        }
        let all = toolchains.iter().map(|(_, toolchain)| toolchain);
        let is_installed =
            |tool: &String| all.clone().flat_map(|toolchain| &toolchain.path).any(|bin| bin.join(tool).exists());
        let tools = self.spec.plan.modules.iter().flat_map(|module| &module.environment.system_tools);
        let missing = tools.filter(|tool| which::which(tool).is_err() && !is_installed(tool));
        let missing = missing.map(|tool| format!("the program `{tool}` is not on PATH"));
        for text in all.clone().flat_map(|toolchain| toolchain.risks.clone()).chain(missing) {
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
        Bench::new(&self.sandbox, self.toolchains().await?, [tree, scratch], &self.settings.runtime)
    }
}
