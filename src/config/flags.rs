//! What a command's flags set. A task remembers those that decide what it costs and who does the work.

use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::route::{DEEPSEEK, FLASH};
use super::{DSH, MaxCost, Price};
use crate::util::error::Exit;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;
use crate::util::text::quoted;

const FILE: &str = "flags.json";
const VERSION: u32 = 1;

/// The settings that outrank every file and variable.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub lasting: LastingFlags,
    /// Those of `lasting` that an earlier command gave.
    pub remembered: LastingFlags,
    pub max_parallel: Option<NonZeroUsize>,
    pub mode: Option<String>,
    /// A scripted model that answers for every role.
    pub replay_url: Option<String>,
}

/// The flags that hold for every later command of the task, until they are given again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastingFlags {
    pub max_tokens: Option<u64>,
    pub max_cost: Option<MaxCost>,
    pub agent: Option<String>,
    pub planner_model: Option<String>,
    pub executor_model: Option<String>,
    pub auditor_model: Option<String>,
    /// Read in place of dflow.yaml.
    pub config: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    #[serde(flatten)]
    flags: LastingFlags,
}

impl Flags {
    /// Fills in what the task remembers and this command does not give.
    pub fn for_task(mut self, dir: &TaskDir) -> Result<Self> {
        let (given, mut earlier) = (self.lasting, LastingFlags::load(dir)?);
        // A model that was named for one agent means nothing to another.
        if given.agent.as_ref().is_some_and(|agent| agent != earlier.agent.as_deref().unwrap_or(DSH)) {
            (earlier.planner_model, earlier.executor_model, earlier.auditor_model) = (None, None, None);
        }
        fn choose<T: Clone>(given: Option<T>, earlier: &mut Option<T>) -> Option<T> {
            if given.is_some() {
                *earlier = None;
            }
            given.or(earlier.clone())
        }
        self.lasting = LastingFlags {
            max_tokens: choose(given.max_tokens, &mut earlier.max_tokens),
            max_cost: choose(given.max_cost, &mut earlier.max_cost),
            agent: choose(given.agent, &mut earlier.agent),
            planner_model: choose(given.planner_model, &mut earlier.planner_model),
            executor_model: choose(given.executor_model, &mut earlier.executor_model),
            auditor_model: choose(given.auditor_model, &mut earlier.auditor_model),
            config: choose(given.config, &mut earlier.config),
        };
        if let Some(gone) = earlier.config.as_ref().filter(|file| !file.exists()) {
            let cause = format!("{} is gone, which an earlier command gave this task with --config", gone.display());
            let next_step = format!("Give --config again, or delete {}.", dir.internal(FILE).display());
            return Err(Exit::BadInput.because(cause, next_step));
        }
        Ok(Self { remembered: earlier, ..self })
    }

    /// As a layer of the settings.
    pub(super) fn layer(&self) -> Value {
        let LastingFlags { max_tokens, max_cost, agent, planner_model, executor_model, auditor_model, .. } =
            &self.lasting;
        let all = json!({"agent": agent});
        let mut models = json!({
            "all": all, "split": all, "stronger": all,
            "planner": planner_model, "executor": executor_model, "auditor": auditor_model,
        });
        let mut prices = Value::Null;
        if let Some(url) = &self.replay_url {
            // What the same answers would have cost from the usual model.
            prices = json!({"replayed": Price::at_deepseek(FLASH)});
            let route = json!({"agent": DSH, "base_url": url, "provider": DEEPSEEK, "model": "replayed"});
            models = ["planner", "executor", "auditor", "split", "stronger"]
                .map(|role| (role, route.clone()))
                .into_iter()
                .collect();
        }
        let runtime = json!({"max_parallel": self.max_parallel, "mode": self.mode});
        let budget = json!({"max_tokens": max_tokens, "max_cost": max_cost});
        json!({"models": models, "prices": prices, "budget": budget, "runtime": runtime})
    }
}

impl LastingFlags {
    fn load(dir: &TaskDir) -> Result<Self> {
        let path = dir.internal(FILE);
        let json = match std::fs::read(&path) {
            Ok(json) => json,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            // Going on without it would lift the task's budget.
            Err(error) => {
                let cause = format!("{} cannot be read: {error}", path.display());
                return Err(Exit::NotReady.because(cause, "Make it readable, or delete it and give the flags again."));
            }
        };
        let Some(Stored { v: ..=VERSION, flags }) = serde_json::from_slice(&json).ok() else {
            let cause = format!("{} is damaged, or a newer autoknit wrote it", path.display());
            return Err(Exit::BadInput.because(cause, "Upgrade autoknit, or delete it and give the flags again."));
        };
        Ok(Self { config: flags.config.map(|file| dir.root().join(file)), ..flags })
    }

    pub fn remember(&self, dir: &TaskDir) -> Result<()> {
        if *self == Self::default() {
            return Ok(());
        }
        // A file inside the task directory moves with it.
        let config = self.config.as_ref().map(|file| file.canonicalize()).transpose()?;
        let config = config.map(|file| file.strip_prefix(dir.root()).map_or(file.clone(), PathBuf::from));
        write_json(&dir.internal(FILE), &Stored { v: VERSION, flags: Self { config, ..self.clone() } })
    }
}

/// As they would be typed.
impl std::fmt::Display for LastingFlags {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let flags = [
            ("max-tokens", self.max_tokens.map(|tokens| tokens.to_string())),
            ("max-cost", self.max_cost.map(|limit| limit.to_string())),
            ("agent", self.agent.clone()),
            ("planner-model", self.planner_model.clone()),
            ("executor-model", self.executor_model.clone()),
            ("auditor-model", self.auditor_model.clone()),
            ("config", self.config.as_deref().map(quoted)),
        ];
        let given: Vec<_> =
            flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag} {}", value?))).collect();
        formatter.write_str(&given.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::error::explain;

    #[test]
    fn only_a_missing_file_means_that_no_flag_was_given() {
        let folder = tempfile::tempdir().unwrap();
        let dir = TaskDir::open(folder.path()).unwrap();
        assert_eq!(LastingFlags::load(&dir).unwrap(), LastingFlags::default());

        // Not even root can read a folder as a file.
        std::fs::create_dir_all(dir.internal(FILE)).unwrap();
        let failure = explain(&LastingFlags::load(&dir).unwrap_err());
        assert_eq!(failure.exit, Exit::NotReady);
        assert!(failure.cause.contains("flags.json cannot be read"), "{failure}");
    }
}
