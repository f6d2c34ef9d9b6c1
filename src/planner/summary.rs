//! A plan as it is shown for review, with an estimate of its cost.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::estimate::{self, Estimate};
use super::planned_prd;
use crate::config::{Flags, Role, Settings};
use crate::project::{Spec, Team};
use crate::spec::{AskedQuestion, Commands, Item, Module, Prd, ReadAs, SourceFile, Statement, TaskHeader, TestService};
use crate::util::ModuleId;
use crate::util::fs::write_atomic;
use crate::util::money::Usd;
use crate::util::task_dir::TaskDir;

/// A plan as it is shown for review, with its estimated cost.
#[derive(Debug, Serialize, Deserialize)]
pub struct Summary {
    pub task: String,
    pub goal: String,
    pub language: String,
    /// Dependencies first.
    pub modules: Vec<ModuleSummary>,
    pub will_not_have: Vec<String>,
    /// Statements of the PRD, each after its id: those that the plan leaves out, and those that it does not mention.
    pub out_of_scope: Vec<String>,
    pub uncited: Vec<String>,
    pub questions: Vec<AskedQuestion>,
    pub revisions: Vec<String>,
    /// The files that the PRD holds or names.
    pub sources: Vec<SourceFile>,
    /// An attachment → its path in the repository.
    pub attachments: IndexMap<String, String>,
    /// The PRD or an answer has changed since the plan was made.
    pub is_behind: bool,
    pub total_lines: u64,
    pub uncovered_sections: Vec<String>,
    pub packages: Vec<String>,
    pub system_tools: Vec<String>,
    pub services: Vec<TestService>,
    pub commands: Commands,
    /// The `runtime` and `budget` of task.yaml.
    pub settings: Option<serde_json::Value>,
    /// Billable, for a build with no repairs and without the model's reasoning.
    pub estimated_tokens: u64,
    /// The same at the prices of the task's models, unless one is unknown.
    pub estimated_usd: Option<Usd>,
    /// Whose prices those are, or which is unknown.
    pub priced_by: String,
}

/// One module's row in a summary.
#[derive(Debug, Serialize, Deserialize)]
pub struct ModuleSummary {
    pub id: ModuleId,
    pub name: String,
    pub objective: String,
    pub layer: u64,
    pub dependencies: Vec<ModuleId>,
    pub estimate_lines: u64,
    pub owns: Vec<String>,
    pub covers: Vec<String>,
    pub acceptance: Vec<Item>,
    /// File → the signatures of its top-level declarations.
    pub contract: IndexMap<String, Vec<String>>,
}

impl Summary {
    pub fn of(spec: &Spec, settings: &Settings, team: Option<&Team>) -> Self {
        let (summary, estimate) = Self::unpriced(spec);
        summary.priced(estimate, settings, team)
    }

    /// A plan can be shown whatever is wrong with the settings.
    pub fn load(dir: &TaskDir, team: impl FnOnce(&TaskHeader, &Settings) -> Option<Team>) -> Result<Self> {
        let (task, (summary, estimate)) = Self::cached(dir)?;
        let from_plan = summary.settings.clone().unwrap_or_default();
        Ok(match Flags::default().for_task(dir).and_then(|flags| Settings::load(dir.root(), from_plan, &flags)) {
            Ok(settings) => summary.priced(estimate, &settings, team(&task, &settings).as_ref()),
            Err(_) => Self { priced_by: "the settings cannot be used; `autoknit doctor` says why".into(), ..summary },
        })
    }

    fn priced(self, estimate: Estimate, settings: &Settings, team: Option<&Team>) -> Self {
        let reviews = |module: &ModuleSummary| team.map(|team| estimate::team_reviews(team, module.estimate_lines));
        let estimate = estimate + self.modules.iter().filter_map(reviews).sum();
        let priced_by =
            settings.prices.source_for(&[Role::Executor, Role::Auditor].map(|role| settings.models.route(role)));
        Self { estimated_tokens: estimate.total(), estimated_usd: estimate.cost(settings), priced_by, ..self }
    }

    /// Checking a plan parses every contract, so the result is kept for as long as the plan and PRD are unchanged.
    fn cached(dir: &TaskDir) -> Result<(TaskHeader, (Self, Estimate))> {
        let inputs = |prd: &Prd| {
            let mut hasher = DefaultHasher::new();
            let files = [dir.plan(), dir.ids(), dir.internal(planned_prd::FILE)].map(|path| fs::read(path).ok());
            let sources = serde_json::to_string(&prd.sources.files).ok();
            (env!("CARGO_PKG_VERSION"), files, &prd.text, prd.attachment_list(), sources).hash(&mut hasher);
            hasher.finish()
        };
        let cache = dir.internal("summary.json");
        let kept = fs::read(&cache).ok().and_then(|json| serde_json::from_slice::<(TaskHeader, u64, _)>(&json).ok());
        if let Some((task, _, summary)) =
            kept.filter(|(task, seen, _)| Prd::of_task(dir, task).is_ok_and(|prd| inputs(&prd) == *seen))
        {
            return Ok((task, summary));
        }
        let spec = Spec::load(dir)?;
        let summary = Self::unpriced(&spec);
        let may_cache = dir.internal("").exists() && dir.refuse_links().is_ok();
        if let (true, Ok(json)) = (may_cache, serde_json::to_vec(&(&spec.plan.task, inputs(&spec.prd), &summary))) {
            let _ = write_atomic(&cache, json);
        }
        Ok((spec.plan.task.clone(), summary))
    }

    fn unpriced(spec: &Spec) -> (Self, Estimate) {
        let (plan, graph) = (&spec.plan, spec.plan.graph());
        let (layers, estimate) = (graph.layers(), estimate::build(spec));
        let quoted = |statements: Vec<&Statement>| statements.into_iter().map(Statement::brief).collect();
        let signatures = |(file, contract): (&String, &String)| {
            let top_level =
                spec.languages.contract(file, contract).symbols.into_iter().filter(|symbol| !symbol.is_member());
            (file.clone(), top_level.map(|symbol| symbol.signature).collect())
        };
        let modules = graph.reading_order().into_iter().map(|index| {
            let module = &plan.modules[index];
            ModuleSummary {
                id: module.id.clone(),
                name: module.name.clone(),
                objective: module.objective.clone(),
                layer: layers[index],
                dependencies: module.dependencies.clone(),
                estimate_lines: module.lines(),
                owns: module.owns.iter().map(|path| path.as_str().to_owned()).collect(),
                covers: module.covers.clone(),
                acceptance: module.acceptance.clone(),
                contract: module.contract.iter().map(signatures).collect(),
            }
        });
        let summary = Self {
            task: plan.task.name.clone(),
            goal: plan.task.goal.clone(),
            language: Vec::from_iter(
                plan.modules.iter().map(|module| module.language.as_str()).collect::<IndexSet<_>>(),
            )
            .join(", "),
            modules: modules.collect(),
            will_not_have: plan.task.prediction_baseline.will_not_have.clone(),
            out_of_scope: quoted(spec.left_out()),
            uncited: quoted(spec.statements.unplanned(plan).unwrap_or_default()),
            questions: plan.asked_questions(),
            revisions: plan.revisions.clone(),
            sources: sources(&spec.prd),
            attachments: plan.attachments.clone(),
            is_behind: planned_prd::edit(&spec.dir, plan, &spec.prd).is_some(),
            system_tools: Vec::from_iter(
                plan.modules.iter().flat_map(|module| module.environment.system_tools.clone()).collect::<IndexSet<_>>(),
            ),
            services: plan.task.services.clone().unwrap_or_default(),
            total_lines: plan.modules.iter().map(Module::lines).sum(),
            uncovered_sections: spec.prd.uncovered_titles(&plan.covered_titles()),
            packages: plan.packages(),
            commands: plan.task.commands.clone(),
            settings: Some(plan.settings.clone()).filter(|settings| !settings.is_null()),
            estimated_tokens: estimate.total(),
            estimated_usd: None,
            priced_by: String::new(),
        };
        (summary, estimate)
    }
}

/// With the attachments that came later, from a `change` or an edit of the PRD's copy.
fn sources(prd: &Prd) -> Vec<SourceFile> {
    let later = prd.attachments.iter().filter(|file| prd.sources.files.iter().all(|listed| listed.name != file.name));
    prd.sources.files.iter().cloned().chain(later.map(|file| SourceFile::new(&file.name, ReadAs::Attachment))).collect()
}
