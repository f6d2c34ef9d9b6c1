//! Arguments that commands share.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{Flags, LastingFlags, MaxCost};
use crate::engine::{self, Engine};
use crate::spec::Origin;
use crate::util::task_dir::TaskDir;
use crate::util::terminal_text::harmless;
pub use crate::util::text::sentence;

/// The task directory, as an argument.
#[derive(clap::Args)]
pub struct TaskDirArg {
    /// The task directory, or the task's id
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

impl TaskDirArg {
    pub fn open(&self) -> Result<TaskDir> {
        engine::open_named_task(&self.dir)
    }

    /// The same, tied to the repository if one is given.
    pub fn open_in(&self, engine: &Engine, repo: &RepoFlag, prd: Option<&Origin>) -> Result<TaskDir> {
        match &repo.repo {
            Some(repository) => engine.task_in_repository(&self.dir, repository, prd),
            None if prd.is_some() => engine::open_task(&self.dir),
            None => self.open(),
        }
    }

    /// The task's path as the user typed it, unless the task was put elsewhere.
    pub fn shown(&self, dir: &TaskDir) -> PathBuf {
        let is_there = self.dir.canonicalize().is_ok_and(|path| path == dir.root());
        if is_there { self.dir.clone() } else { dir.root().to_owned() }
    }
}

/// A task that exists, as an argument. Without one, it is the latest of the repository or project that the user is in.
#[derive(clap::Args)]
pub struct TaskArg {
    /// The task directory, or the task's id. In a repository or project, its latest task or team run
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

impl TaskArg {
    /// The task, and its path as it is to be shown. Says which it is, unless the user has.
    pub fn find(&self) -> Result<(TaskDir, PathBuf)> {
        let dir = engine::find_task(&self.dir)?;
        match self.dir.canonicalize() {
            Ok(path) if path == dir.root() => return Ok((dir, self.dir.clone())),
            Ok(_) => {
                let name = dir.root().file_name().unwrap_or_default().to_string_lossy();
                aside(&format!("Latest task here: {} ({name})", engine::task_id(&dir)));
            }
            Err(_) => {}
        }
        let below = std::env::current_dir().ok().and_then(|here| Some(dir.root().strip_prefix(here).ok()?.to_owned()));
        let shown = below.filter(|path| path != Path::new("")).unwrap_or(dir.root().to_owned());
        Ok((dir, shown))
    }
}

/// For a person, and never part of what a pipe gets.
pub fn aside(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", harmless(text));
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
    /// Stop at this many tokens for the whole task, not counting cached input. The task remembers its budget, the agent, the models and --config [default: 1000000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Stop at this many US dollars for the whole task, cached input included. `none` lifts it [default: none]
    #[arg(long, value_name = "USD")]
    max_cost: Option<MaxCost>,
    #[command(flatten)]
    file: ConfigFile,
}

impl PlanFlags {
    pub fn flags(&self) -> Flags {
        let mut flags = self.file.flags();
        flags.lasting.agent.clone_from(&self.agent);
        flags.lasting.planner_model.clone_from(&self.planner_model);
        flags.lasting.max_tokens = self.max_tokens;
        flags.lasting.max_cost = self.max_cost;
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
