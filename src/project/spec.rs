//! The task as the user specified it: a valid plan and its PRD.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::validate;
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::base::text::{bullets, fingerprint, slug};
use crate::config::Settings;
use crate::journal::{Event, ModuleState, Node, State};
use crate::language::{self, Language};
use crate::plan::{self, Module, Plan, Prd};

pub struct Spec {
    pub dir: TaskDir,
    pub plan: Plan,
    pub prd: Prd,
    pub language: &'static dyn Language,
    /// The PRD's text that no module covers, which every executor gets.
    pub common_requirements: String,
    by_id: HashMap<String, Arc<Module>>,
}

impl Spec {
    pub fn load(dir: &TaskDir) -> Result<Self> {
        let plan = Plan::read(dir)?;
        let path = Self::prd_path(dir, &plan);
        // A plan that covers no section can do without its PRD.
        let is_needed = plan.modules.iter().any(|module| !module.covers.is_empty());
        let prd = if is_needed || path.exists() { Prd::read(&path)? } else { Prd::default() };
        Self::new(dir, plan, prd).map_err(|problems| plan::broken(&bullets(&problems)))
    }

    pub fn prd_path(dir: &TaskDir, plan: &Plan) -> PathBuf {
        let named = plan.task.source_prd.as_ref().map(|name| dir.root().join(name));
        named.or_else(|| Prd::find(dir)).unwrap_or_else(|| dir.root().join("PRD.md"))
    }

    pub fn new(dir: &TaskDir, mut plan: Plan, prd: Prd) -> Result<Self, Vec<String>> {
        for module in plan.modules.iter_mut().filter(|module| module.owns.is_empty()) {
            let name =
                Some(slug(&module.name)).filter(|name| name.starts_with(char::is_alphabetic) && module.name.is_ascii());
            let usual = language::named(&module.language)
                .map(|language| language.default_paths(&name.unwrap_or(slug(&module.id))));
            module.owns = usual.unwrap_or_default();
        }
        let problems = validate::plan(&plan, &prd);
        let Some(language) =
            plan.modules.first().and_then(|first| language::named(&first.language)).filter(|_| problems.is_empty())
        else {
            return Err(problems);
        };
        Ok(Self {
            dir: dir.clone(),
            common_requirements: prd.quote_rest(&plan.covered_titles()),
            by_id: plan.modules.iter().map(|module| (module.id.clone(), Arc::new(module.clone()))).collect(),
            plan,
            prd,
            language,
        })
    }

    pub fn module(&self, state: &ModuleState) -> Arc<Module> {
        let mut module = Arc::clone(state.definition.as_ref().unwrap_or_else(|| &self.by_id[&state.node.id]));
        for path in &state.paths_of_former_parts {
            if !self.plan.modules.iter().flat_map(|planned| &planned.owns).any(|owned| owned.meets(path)) {
                Arc::make_mut(&mut module).owns.push(path.clone());
            }
        }
        module
    }

    /// The event that tells the journal of this plan, unless it knows it already.
    pub fn adoption(&self, state: &State, settings: &Settings) -> Option<Event> {
        let task = &self.plan.task;
        let common = fingerprint(
            &json!([self.common_requirements, task.data_contract, task.prediction_baseline.will_not_have]).to_string(),
        );
        let node = |index: usize| {
            let module = &self.plan.modules[index];
            let Module { objective, acceptance, dependencies, owns, covers, contract, boundaries, interfaces, .. } =
                module;
            let entry_fingerprint = fingerprint(
                &json!([objective, acceptance, dependencies, owns, covers, contract, boundaries, interfaces])
                    .to_string(),
            );
            let fingerprint = fingerprint(&[common.as_str(), &entry_fingerprint, &self.prd.quote(covers)].concat());
            Node { fingerprint, entry_fingerprint, ..Self::node(module, settings) }
        };
        let modules: Vec<Node> = self.plan.graph().reading_order().into_iter().map(node).collect();
        (state.task != task.name || !state.planned().eq(&modules))
            .then(|| Event::PlanAdopted { task: task.name.clone(), modules })
    }

    /// For the commands that build nothing, and so must not act on an edit.
    pub fn require_as_built(&self, state: &State, settings: &Settings) -> Result<()> {
        let Some(Event::PlanAdopted { modules, .. }) = self.adoption(state, settings) else { return Ok(()) };
        fn inputs<'a>(nodes: impl Iterator<Item = &'a Node>) -> BTreeSet<(&'a str, &'a str)> {
            nodes.map(|node| (node.id.as_str(), node.fingerprint.as_str())).collect()
        }
        let changed = &inputs(modules.iter()) ^ &inputs(state.planned());
        let changed: Vec<&str> = changed.into_iter().map(|(id, _)| id).collect::<BTreeSet<_>>().into_iter().collect();
        if changed.is_empty() {
            return Ok(());
        }
        let cause = format!("task.yaml or the PRD has changed since the last run, for {}", changed.join(", "));
        Err(Exit::NeedsPerson.because(cause, "Build the change with `autoknit run`, or undo it."))
    }

    pub fn node(module: &Module, settings: &Settings) -> Node {
        let threshold = settings.runtime.split_exit_threshold;
        let manual = module.acceptance.iter().filter(|item| item.is_manual());
        Node {
            id: module.id.clone(),
            name: module.name.clone(),
            dependencies: module.dependencies.clone(),
            fingerprint: String::new(),
            entry_fingerprint: String::new(),
            lines: module.lines(),
            oversized: module.remaining_lines() > threshold,
            has_contract: !module.contract.is_empty(),
            has_remainder: module.remainder().is_some(),
            automatic_items: module.automatic_items().count(),
            manual_items: manual.map(|item| (item.id.clone(), item.text.clone())).collect(),
            max_rounds: module.max_rounds_override,
        }
    }
}
