//! Arguments that commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use crate::config::{Flags, LastingFlags};
use crate::engine::Engine;
use crate::spec::Origin;
use crate::util::task_dir::TaskDir;
pub use crate::util::text::sentence;

/// The task directory, as an argument.
#[derive(clap::Args)]
pub struct TaskDirArg {
    /// The task directory
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

impl TaskDirArg {
    pub fn open(&self) -> Result<TaskDir> {
        TaskDir::open(&self.dir)
    }

    /// The same, tied to the repository if one is given.
    pub fn open_in(&self, engine: &Engine, repo: &RepoFlag, prd: Option<&Origin>) -> Result<TaskDir> {
        match &repo.repo {
            Some(repository) => engine.task_in_repository(&self.dir, repository, prd),
            None => self.open(),
        }
    }

    /// The task's path as the user typed it, unless the task was put elsewhere.
    pub fn shown(&self, dir: &TaskDir) -> PathBuf {
        let is_there = self.dir.canonicalize().is_ok_and(|path| path == dir.root());
        if is_there { self.dir.clone() } else { dir.root().to_owned() }
    }
}

/// The flag that names an existing repository.
#[derive(clap::Args)]
pub struct RepoFlag {
    /// Work in this git repository, from its HEAD. The result is a branch, autoknit/<name>
    #[arg(long, value_name = "PATH")]
    pub repo: Option<PathBuf>,
}

/// The flag that names a settings file.
#[derive(clap::Args)]
pub struct ConfigFile {
    /// Read this settings file in place of dflow.yaml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigFile {
    pub fn flags(&self) -> Flags {
        Flags { lasting: LastingFlags { config: self.config.clone(), ..LastingFlags::default() }, ..Flags::default() }
    }
}

/// The flags of each command that calls the planner.
#[derive(clap::Args)]
pub struct PlanFlags {
    /// The agent for every role: dsh, dsh-acp, opencode, gemini, claude, codex, or one from your settings
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model that plans
    #[arg(long, value_name = "MODEL")]
    planner_model: Option<String>,
    /// Stop at this many tokens for the whole task, not counting cached input. The task remembers this, the agent, the models and --config [default: 1000000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    #[command(flatten)]
    file: ConfigFile,
}

impl PlanFlags {
    pub fn flags(&self) -> Flags {
        let mut flags = self.file.flags();
        flags.lasting.agent.clone_from(&self.agent);
        flags.lasting.planner_model.clone_from(&self.planner_model);
        flags.lasting.max_tokens = self.max_tokens;
        flags
    }
}

/// The flags of each command that builds.
#[derive(clap::Args)]
pub struct RunFlags {
    /// The most agents that work at once [default: 32 at DeepSeek, else 8]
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
    pub fn flags(&self) -> Flags {
        let mut flags = Flags { max_parallel: self.max_parallel, mode: self.mode.clone(), ..self.plan.flags() };
        flags.lasting.executor_model.clone_from(&self.executor_model);
        flags.lasting.auditor_model.clone_from(&self.auditor_model);
        flags
    }
}
