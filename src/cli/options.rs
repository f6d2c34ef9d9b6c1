//! Arguments that commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::config::Overrides;

const MAX_REQUEST_BYTES: usize = 20_000;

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

pub fn sentence<'a>(text: &'a str, what: &str) -> Result<&'a str> {
    Some(text.trim()).filter(|text| (1..=MAX_REQUEST_BYTES).contains(&text.len())).ok_or_else(|| {
        Exit::BadInput.because(
            format!("{what} is described in 1 to {MAX_REQUEST_BYTES} bytes"),
            "Say it in a sentence, and put the detail in the PRD or another file of the project.",
        )
    })
}
