//! The plan: task.yaml, its dependency graph, the paths that modules own, and the PRD that it implements.

mod commands;
mod graph;
mod module;
mod owns;
mod prd;

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use commands::{Commands, OneOrMany, TestService};
pub use graph::Graph;
pub use module::{Check, Item, Module};
pub use owns::{Pattern, overlaps};
pub use prd::Prd;

use crate::config::{Budget, Runtime, python_autoknit};
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text};
use crate::util::task_dir::TaskDir;
use crate::util::yaml;

/// Part of the format of task.yaml.
pub const DEFAULT_LANGUAGE: &str = "python";

/// task.yaml: the task and its modules.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub task: TaskHeader,
    pub modules: Vec<Module>,
    pub runtime: Option<Runtime>,
    budget: Option<Budget>,
    /// `runtime` and `budget` as written, to be laid over the other settings.
    #[serde(skip)]
    pub settings: Value,
    #[serde(skip)]
    pub text: String,
    /// Its task was begun by a release in which no module could own a project's manifest.
    #[serde(skip)]
    pub predates_skeletons: bool,
}

/// What holds for the whole task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskHeader {
    pub name: String,
    #[serde(default)]
    pub goal: String,
    pub language: Option<String>,
    pub source_prd: Option<String>,
    /// The existing repository to work in, from the task directory.
    pub repo: Option<String>,
    pub data_contract: Option<Value>,
    #[serde(default)]
    pub commands: Commands,
    /// Servers for the tests, which get DATABASE_URL and REDIS_URL.
    pub services: Option<Vec<TestService>>,
    #[serde(default)]
    pub prediction_baseline: Scope,
    /// Only for people to read.
    owner: Option<Value>,
}

/// What is not to be built.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    pub will_not_have: Vec<String>,
}

impl Plan {
    /// Reads the format. Whether the plan makes sense is the planner's `validate`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut plan: Self = python_autoknit::parse(text)?;
        if let Some(key) = plan.runtime.as_ref().and_then(|runtime| runtime.models.reserved_key()) {
            return Err(format!("a plan cannot choose an agent, a service or a key: move `{key}` to dflow.yaml"));
        }
        if plan.runtime.is_some() || plan.budget.is_some() {
            plan.settings = Self::settings_in(text);
        }
        text.clone_into(&mut plan.text);
        for module in &mut plan.modules {
            module.normalise(&plan.task);
        }
        let sentences = plan
            .modules
            .iter()
            .flat_map(|module| module.acceptance.iter().map(|item| &item.text).chain([&module.objective]));
        yaml::refuse_cut_sentences(text, sentences.chain([&plan.task.goal]).map(String::as_str).collect())?;
        Ok(plan)
    }

    /// The `runtime` and `budget` of a task.yaml, even one that is broken elsewhere.
    pub fn settings_in(text: &str) -> Value {
        let whole = yaml::parse::<Value>(text).unwrap_or_default();
        let alone = |key: &str| {
            let mut lines = text.lines().skip_while(|line| !line.starts_with(&format!("{key}:")));
            let first = lines.next()?;
            let rest: Vec<&str> = lines.take_while(|line| !line.starts_with(char::is_alphabetic)).collect();
            yaml::parse::<Value>(&format!("{first}\n{}", rest.join("\n"))).ok()?.get(key).cloned()
        };
        let found = |key| Some((key, whole.get(key).cloned().or_else(|| alone(key))?));
        ["runtime", "budget"].into_iter().filter_map(found).collect()
    }

    pub fn read(dir: &TaskDir) -> Result<Self> {
        Self::parse_in(dir, &Self::read_text(dir)?).map_err(|error| broken(&error))
    }

    pub fn read_text(dir: &TaskDir) -> Result<String> {
        if dir.plan().exists() { read_text(&dir.plan(), 16 * MEGABYTE) } else { Err(Self::missing(dir)) }
    }

    /// A plan that names no repository has the one that `--repo` tied its task to, if any.
    pub fn parse_in(dir: &TaskDir, text: &str) -> Result<Self, String> {
        let mut plan = Self::parse(text)?;
        plan.task.repo = plan.task.repo.or_else(|| dir.linked_repository());
        Ok(plan)
    }

    pub fn missing(dir: &TaskDir) -> anyhow::Error {
        let cause = format!("there is no task.yaml in {}", dir.root().display());
        Exit::BadInput.because(cause, dir.advice("Make a plan with `autoknit plan-only`."))
    }

    pub fn graph(&self) -> Graph {
        Graph::new(self.modules.iter().map(|module| (&module.id, module.dependencies.as_slice())))
    }

    pub fn packages(&self) -> Vec<String> {
        let declared = self.modules.iter().flat_map(|module| module.environment.all_packages().cloned());
        declared.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn covered_titles(&self) -> Vec<String> {
        self.modules.iter().flat_map(|module| module.covers.iter().cloned()).collect()
    }
}

pub fn broken(problems: &str) -> anyhow::Error {
    Exit::BadInput.because(
        format!("task.yaml is not a valid plan:\n{problems}"),
        "Correct it (see docs/plan.md), or plan again in its folder with `autoknit plan-only --force`.",
    )
}
