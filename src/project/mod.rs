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
use crate::language::{Bench, Source, Toolchain};
use crate::plan::Module;
use crate::process::Sandbox;
use crate::repo::{Files, Store};

/// How many tests passed, and the findings.
pub type SuiteResult = (usize, Vec<String>);

pub struct Project {
    pub spec: Spec,
    pub settings: Settings,
    pub journal: Arc<Journal>,
    pub store: Store,
    pub sandbox: Sandbox,
    toolchain: OnceCell<Toolchain>,
    /// The last run of the whole suite. Locked while one is under way.
    pub last_suite: Mutex<Option<(Files, SuiteResult)>>,
}

impl Project {
    pub fn open(spec: Spec, settings: Settings, journal: Arc<Journal>, sandbox: Sandbox) -> Result<Self> {
        // What a killed run left behind.
        let _ = std::fs::remove_dir_all(spec.dir.internal("scratch"));
        let store = Store::open_bare(&spec.dir.internal("repo.git"))?;
        Ok(Self { spec, settings, journal, store, sandbox, toolchain: OnceCell::new(), last_suite: Mutex::default() })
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

    /// The shared files for `files` and for `also`, where `files` has none of its own.
    pub fn scaffold(&self, files: &Files, also: &[&str]) -> Result<Files> {
        let paths: Vec<&str> = files.keys().map(String::as_str).chain(also.iter().copied()).collect();
        let language = self.spec.language;
        let needed = language.scaffold(&self.spec.plan, &paths).into_iter();
        let needed = needed.filter(|(path, _)| language.is_reserved(path) || !files.contains_key(path));
        needed.map(|(path, text)| Ok((path, self.store.add(text.as_bytes())?))).collect()
    }

    pub fn sources(&self, files: &Files, wanted: impl Fn(&str) -> bool) -> Result<Vec<Source>> {
        let chosen = files.iter().filter(|(path, _)| wanted(path));
        chosen.map(|(path, blob)| Ok((path.clone(), self.store.text(*blob)?))).collect()
    }

    /// Prepared once, by whoever needs it first.
    pub async fn toolchain(&self) -> Result<&Toolchain> {
        let prepare = async || {
            let plan = &self.spec.plan;
            let time_limit = Duration::from_secs(self.settings.runtime.install_timeout_s.get());
            let mut toolchain = self.spec.language.prepare(&plan.packages(), &self.sandbox, time_limit).await?;
            let tools = plan.modules.iter().flat_map(|module| &module.environment.system_tools);
            let missing = tools.filter(|tool| which::which(tool).is_err() && !toolchain.bin.join(tool).exists());
            let missing: Vec<_> = missing.map(|tool| format!("the program `{tool}` is not on PATH")).collect();
            toolchain.risks.extend(missing);
            for text in &toolchain.risks {
                if !self.journal.view(|state| state.risks.contains(text)) {
                    self.journal.record(None, Event::Risk { text: text.clone() })?;
                }
            }
            Ok(toolchain)
        };
        self.toolchain.get_or_try_init(prepare).await
    }

    pub async fn bench<'a>(&'a self, tree: &'a Path, scratch: &'a Path) -> Result<Bench<'a>> {
        let runtime = &self.settings.runtime;
        let timeout = Duration::from_secs(runtime.test_timeout_s.get());
        let toolchain = self.toolchain().await?;
        Ok(Bench { sandbox: &self.sandbox, toolchain, tree, scratch, network: runtime.test_network, timeout })
    }
}
