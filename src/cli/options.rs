//! Arguments and set-up that commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::agent::{Agent, Roster};
use crate::base::task_dir::TaskDir;
use crate::config::{Overrides, Settings};
use crate::journal::{Journal, State};
use crate::process::Sandbox;
use crate::project::{Project, Spec};

#[derive(clap::Args)]
pub struct Place {
    /// The task directory
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

impl Place {
    pub fn open(&self) -> Result<TaskDir> {
        TaskDir::open(&self.dir)
    }
}

/// `autoknit <command>`, with the directory unless it is the current one.
pub fn command_for(command: &str, dir: &Path) -> String {
    if dir == Path::new(".") { format!("autoknit {command}") } else { format!("autoknit {command} {}", quoted(dir)) }
}

/// As it would be typed into a shell.
pub fn quoted(path: &Path) -> String {
    match path.to_string_lossy() {
        plain if plain.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) => plain.into_owned(),
        other => format!("'{}'", other.replace('\'', r"'\''")),
    }
}

#[derive(clap::Args, Default)]
pub struct ConfigFile {
    /// Read this settings file in place of dflow.yaml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigFile {
    pub fn with(&self, flags: Value) -> Overrides {
        Overrides { file: self.config.clone(), flags }
    }
}

#[derive(clap::Args, Default)]
pub struct PlanFlags {
    /// The agent for every role: dsh, dsh-acp, opencode, gemini, claude, codex, or one from your settings
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model that plans
    #[arg(long, value_name = "MODEL")]
    planner_model: Option<String>,
    /// Stop at this many billable tokens for the whole task [default: 1000000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    #[command(flatten)]
    file: ConfigFile,
}

impl PlanFlags {
    pub fn overrides(&self) -> Overrides {
        let all = json!({"agent": self.agent});
        let models = json!({"all": all, "split": all, "stronger": all, "planner": self.planner_model});
        self.file.with(json!({"models": models, "budget": {"max_tokens": self.max_tokens}}))
    }
}

#[derive(clap::Args, Default)]
pub struct RunFlags {
    /// The most agents that work at once [default: 8]
    #[arg(long, value_name = "N")]
    max_parallel: Option<NonZeroUsize>,
    /// The model that writes the code
    #[arg(long, value_name = "MODEL")]
    executor_model: Option<String>,
    /// The model that judges it
    #[arg(long, value_name = "MODEL")]
    auditor_model: Option<String>,
    /// Draft all modules at once, or let each wait for its upstream's real code [default: speed_first]
    #[arg(long, value_parser = ["speed_first", "cost_first"])]
    mode: Option<String>,
    #[command(flatten)]
    plan: PlanFlags,
}

impl RunFlags {
    pub fn overrides(&self) -> Overrides {
        let mut overrides = self.plan.overrides();
        overrides.flags["runtime"] = json!({"max_parallel": self.max_parallel, "mode": self.mode});
        overrides.flags["models"]["executor"] = json!(self.executor_model);
        overrides.flags["models"]["auditor"] = json!(self.auditor_model);
        overrides
    }
}

pub fn agent(settings: &Settings, dir: &TaskDir) -> Result<Arc<dyn Agent>> {
    let roster = Roster::new(settings, dir.internal("dsh"), std::env::current_exe()?);
    settings.models.routes().iter().try_for_each(|(_, route)| roster.require(route))?;
    Ok(Arc::new(roster))
}

pub async fn sandbox(settings: &Settings) -> Result<Sandbox> {
    Sandbox::detect(settings, std::env::current_exe()?).await
}

/// The task as it was last built, for the commands that use no model.
pub fn as_built(dir: &TaskDir, file: &ConfigFile) -> Result<(Spec, Settings, State)> {
    let spec = Spec::load(dir)?;
    let settings = Settings::load(dir.root(), spec.plan.settings.clone(), &file.with(Value::Null))?;
    let state = Journal::read(dir)?;
    if state.modules.is_empty() {
        return Err(crate::merge::nothing_to_merge());
    }
    spec.require_as_built(&state, &settings)?;
    Ok((spec, settings, state))
}

pub async fn project(dir: &TaskDir, file: &ConfigFile) -> Result<Project> {
    let (spec, settings, _) = as_built(dir, file)?;
    let sandbox = sandbox(&settings).await?;
    Project::open(spec, settings, Arc::new(Journal::open(dir)?), sandbox)
}
