//! The plan: task.yaml, its dependency graph, the paths that modules own, and the PRD that it implements.

mod attachment;
mod citations;
mod commands;
mod graph;
mod module;
mod numbering;
mod owns;
mod prd;
mod questions;
mod sources;
mod statements;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use attachment::Attachment;
pub use commands::{Commands, OneOrMany, TestService};
pub use graph::Graph;
pub use module::{Check, Item, Module};
pub use numbering::Numbering;
pub use owns::{Pattern, overlaps};
pub use prd::Prd;
pub use questions::{AskedQuestion, OpenQuestion};
pub use sources::{MAX_FILE_BYTES, Origin, ReadAs, SourceFile, SourceRecord, is_data_file, is_document_name};
pub use statements::{Statement, Statements};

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
    /// An attachment of the PRD → its path in the repository.
    #[serde(default)]
    pub attachments: IndexMap<String, String>,
    /// Statements of the PRD that ask for nothing, by id or range.
    #[serde(default)]
    pub background: Vec<String>,
    /// Those that are left out on purpose.
    #[serde(default)]
    pub out_of_scope: Vec<String>,
    /// What the PRD leaves open or contradicts. They are numbered Q1, Q2…
    #[serde(default)]
    pub questions: Vec<OpenQuestion>,
    /// What the user has asked for with `revise`. It outranks the PRD.
    #[serde(default)]
    pub revisions: Vec<String>,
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

impl TaskHeader {
    /// The one that the plan names, or else that `--repo` tied the task to.
    pub fn repository(&self, dir: &TaskDir) -> Option<PathBuf> {
        self.repo.clone().or_else(|| dir.linked_repository()).map(|path| dir.root().join(path))
    }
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
        plan.refuse_cut_sentences(text).map(|()| plan)
    }

    /// `text` is this plan as it was written, which may be before it was mended.
    pub fn refuse_cut_sentences(&self, text: &str) -> Result<(), String> {
        let sentences = self
            .modules
            .iter()
            .flat_map(|module| module.acceptance.iter().map(|item| &item.text).chain([&module.objective]));
        let questions =
            self.questions.iter().flat_map(|open| [&open.question, &open.assumption].into_iter().chain(&open.answer));
        yaml::refuse_cut_sentences(
            text,
            sentences.chain(questions).chain([&self.task.goal]).map(String::as_str).collect(),
        )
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

    /// The text of task.yaml with another value for one of its top keys. The rest keeps its comments and layout,
    /// unless the plan is written on one line or as JSON.
    pub fn text_with(text: &str, key: &str, value: &impl Serialize) -> Result<String> {
        let mut wanted: Value = yaml::parse(text).map_err(|error| broken(&error))?;
        wanted[key] = serde_json::to_value(value)?;
        let lines: Vec<&str> = text.lines().collect();
        let start = lines.iter().position(|line| line.starts_with(&format!("{key}:"))).unwrap_or(lines.len());
        let block = lines[start..].iter().skip(1).take_while(|line| !line.starts_with(char::is_alphabetic));
        let last = block.enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).last();
        let end = (start + 1 + last.map_or(0, |(index, _)| index + 1)).min(lines.len());
        let new = yaml::render(&serde_json::json!({key: wanted[key]}))?;
        let edited = [&lines[..start], &[new.trim_end()], &lines[end..]].concat().join("\n") + "\n";
        if yaml::parse::<Value>(&edited).is_ok_and(|got| got == wanted) { Ok(edited) } else { yaml::render(&wanted) }
    }

    /// The statements that need no item, by their keys.
    pub fn marks(&self) -> [(&str, &[String]); 2] {
        [("background", &self.background), ("out_of_scope", &self.out_of_scope)]
    }

    pub fn graph(&self) -> Graph {
        Graph::new(self.modules.iter().map(|module| (&module.id, module.dependencies.as_slice())))
    }

    /// Every entry of every module's `owns`.
    pub fn owned_paths(&self) -> impl Iterator<Item = &str> {
        self.modules.iter().flat_map(|module| &module.owns).map(Pattern::as_str)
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
