//! The task as the user specified it: a valid plan and its PRD.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde_json::json;

use super::{Destination, requirements, skeleton, validate};
use crate::config::Settings;
use crate::git::{Files, Store};
use crate::journal::{Journal, ModuleState, Node, State};
use crate::spec::{self, Item, Module, Numbering, Pattern, Plan, Prd, Statement, Statements};
use crate::syntax::Languages;
use crate::toolchain::{self, InstalledPackage, Manifests, Packages};
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::text::{bullets, fingerprint, joined, one_line, slug};

/// What is to be built: a checked plan with its PRD, languages and destination.
pub struct Spec {
    pub dir: TaskDir,
    pub plan: Plan,
    pub prd: Prd,
    pub statements: Statements,
    pub numbering: Numbering,
    pub languages: Languages,
    pub packages: Packages,
    pub destination: Destination,
    /// What every executor gets: the PRD's text that no module covers, its attachments, and the user's decisions.
    pub common_requirements: String,
    /// The PRD with its statements' ids, if the plan cites them.
    pub(super) marked_prd: OnceLock<Option<Prd>>,
    by_id: HashMap<ModuleId, Arc<Module>>,
}

impl Spec {
    pub fn load(dir: &TaskDir) -> Result<Self> {
        Self::with_plan(dir, Plan::read(dir)?)
    }

    /// Reads the PRD, and checks the two together.
    pub fn with_plan(dir: &TaskDir, plan: Plan) -> Result<Self> {
        let mut prd = Prd::of_task(dir, &plan.task)?;
        // A plan that covers no section can do without its PRD.
        if prd.text.is_empty() && plan.modules.iter().any(|module| !module.covers.is_empty()) {
            prd = Prd::read(&Prd::path(dir, &plan.task))?;
        }
        Self::new(dir, plan, prd).map_err(|problems| spec::broken(&bullets(&problems)))
    }

    pub fn new(dir: &TaskDir, plan: Plan, prd: Prd) -> Result<Self, Vec<String>> {
        let spec = Self::numbered(dir, plan, prd, Numbering::load(dir).map_err(|error| vec![error])?);
        let mut problems = validate::plan(&spec.plan, &spec.prd, &spec.packages);
        // In a plan that cites no statement, "[R9]" is only text.
        if spec.cites_statements() {
            problems.extend(spec.statements.unknown_in(&spec.plan).into_iter().take(20));
        }
        problems.extend(requirements::faults(&spec.plan, &spec.prd, &spec.packages));
        if problems.is_empty() { Ok(spec) } else { Err(problems) }
    }

    /// For a plan that is only compared with another.
    pub fn unchecked(dir: &TaskDir, plan: Plan, prd: Prd) -> Self {
        Self::numbered(dir, plan, prd, Numbering::load(dir).unwrap_or_default())
    }

    /// Statements and items keep the ids that `numbering` has for them.
    pub(super) fn numbered(dir: &TaskDir, mut plan: Plan, prd: Prd, mut numbering: Numbering) -> Self {
        let statements = Statements::of(&prd, &mut numbering.statements);
        for module in &mut plan.modules {
            numbering.number_items(module);
            module.acceptance.iter_mut().for_each(|item| statements.spell_out(item));
        }
        for module in plan.modules.iter_mut().filter(|module| module.owns.is_empty()) {
            let name =
                Some(slug(&module.name)).filter(|name| name.starts_with(char::is_alphabetic) && module.name.is_ascii());
            let name = name.unwrap_or(slug(&module.id));
            let usual = toolchain::named(&module.language).map(|toolchain| toolchain.layout.default_paths(&name));
            module.owns = usual.unwrap_or_else(|| vec![format!("{name}/")]).into_iter().map(Pattern::from).collect();
        }
        plan.predates_skeletons = Journal::first_version(dir).is_some_and(|version| version < 4);
        skeleton::complete(&mut plan);
        let packages = Packages::of(&plan);
        Self {
            dir: dir.clone(),
            destination: plan
                .task
                .repo
                .as_ref()
                .map_or(Destination::Folder, |path| Destination::Branch(dir.root().join(path))),
            common_requirements: requirements::common(&plan, &prd),
            marked_prd: OnceLock::new(),
            by_id: plan.modules.iter().map(|module| (module.id.clone(), Arc::new(module.clone()))).collect(),
            plan,
            prd,
            statements,
            numbering,
            languages: packages.languages.clone(),
            packages,
        }
    }

    /// For a team's run, and for the planner: the folder `place` of an existing repository, in these languages.
    pub fn without_a_plan(dir: &TaskDir, destination: Destination, place: &str, languages: &[&str]) -> Result<Self> {
        let owns = [joined(place, "**")];
        let module = |name| json!({"id": name, "name": name, "objective": name, "acceptance": [], "language": name, "owns": owns});
        let plan =
            json!({"task": {"name": "project", "repo": "."}, "modules": Vec::from_iter(languages.iter().map(module))});
        let plan = Plan::parse(&plan.to_string()).map_err(anyhow::Error::msg)?;
        Ok(Self { destination, ..Self::unchecked(dir, plan, Prd::default()) })
    }

    /// The statements that the plan leaves out on purpose.
    pub fn left_out(&self) -> Vec<&Statement> {
        self.statements.among(self.plan.out_of_scope.iter().map(String::as_str))
    }

    pub fn cites_statements(&self) -> bool {
        let mut items = self.plan.modules.iter().flat_map(|module| &module.acceptance);
        items.any(|item| item.only_cites() || !self.statements.cited_by(item).is_empty())
    }

    /// Whether the task changes code that was there before it.
    pub fn is_a_change(&self) -> bool {
        self.destination != Destination::Folder
    }

    /// Whether it is a new project whose modules write its manifests.
    pub fn has_a_skeleton(&self) -> bool {
        self.packages.manifests == Manifests::Skeleton
    }

    pub fn planned(&self, id: &ModuleId) -> Option<&Module> {
        self.by_id.get(id).map(Arc::as_ref)
    }

    pub fn module(&self, state: &ModuleState) -> Arc<Module> {
        let mut module = Arc::clone(state.lineage.definition.as_ref().unwrap_or_else(|| &self.by_id[&state.node.id]));
        let is_free =
            |path: &Pattern| !self.plan.modules.iter().flat_map(|planned| &planned.owns).any(|owned| owned.meets(path));
        for path in state.lineage.paths_of_former_parts.iter().filter(|path| is_free(path)) {
            Arc::make_mut(&mut module).owns.push(path.clone());
        }
        for path in state.lineage.claimed.iter().filter(|path| is_free(&path.as_str().into())) {
            let module = Arc::make_mut(&mut module);
            module.owns.push(path.as_str().into());
            module.claimed.push(path.clone());
        }
        module
    }

    /// The manifests and other files that the program writes for a tree, which `also` is about to join.
    pub fn generated_files(
        &self,
        store: &Store,
        files: &Files,
        also: &[&str],
        installed: &[InstalledPackage],
    ) -> Result<Files> {
        let paths = files.keys().map(String::as_str).chain(also.iter().copied()).collect();
        let read = |path: &str| store.text_at(files, path);
        let shared = self.packages.scaffold(&paths, &read, installed);
        let shared = shared.into_iter().map(|(path, text)| Ok((path, store.add(text.as_bytes())?)));
        shared.chain(self.attached_files(store)?.into_iter().map(Ok)).collect()
    }

    pub fn may_deliver(&self, module: &Module, path: &str) -> bool {
        let is_in_litter = || {
            path.match_indices('/')
                .map(|(end, _)| &path[..end])
                .chain([path])
                .any(|part| self.packages.is_build_output(part))
        };
        module.owns_path(path) && !self.packages.is_reserved(path) && !self.is_attachment(path) && !is_in_litter()
    }

    /// The modules to tell the journal of, unless it knows them already.
    pub fn adoption(&self, state: &State, settings: &Settings) -> Option<Vec<Node>> {
        Some(self.nodes(settings)).filter(|nodes| state.task != self.plan.task.name || !state.planned().eq(nodes))
    }

    /// Journals hold these fingerprints. Computing them another way would rework every stored task.
    pub fn nodes(&self, settings: &Settings) -> Vec<Node> {
        let task = &self.plan.task;
        let common = fingerprint(
            &json!([
                one_line(&self.common_requirements),
                task.data_contract,
                task.prediction_baseline.will_not_have,
                {"test": task.commands.test, "report": task.commands.report, "lint": task.commands.lint}
            ])
            .to_string(),
        );
        let node = |index: usize| {
            let module = &self.plan.modules[index];
            let Module { objective, acceptance, dependencies, owns, covers, contract, boundaries, interfaces, .. } =
                module;
            let entry_fingerprint = fingerprint(
                &json!([
                    objective,
                    acceptance,
                    dependencies,
                    owns,
                    covers,
                    contract,
                    boundaries,
                    interfaces,
                    module.language
                ])
                .to_string(),
            );
            let fingerprint =
                fingerprint(&[common.as_str(), &entry_fingerprint, &one_line(&self.requirements(module))].concat());
            let mut node = Node { fingerprint, entry_fingerprint, ..Self::node(module, settings) };
            if self.has_a_skeleton() {
                // Others are drafted from the plan's packages, and need no more of it.
                node.has_contract |=
                    skeleton::manifests_of(module).next().is_some() && module.automatic_items().all(Item::is_unchanged);
                if skeleton::describes_the_project(module) {
                    let owners = skeleton::owners_around(&self.plan, module).into_iter();
                    node.drafts_after = owners.filter(|owner| dependencies.contains(owner)).cloned().collect();
                }
            }
            node
        };
        self.plan.graph().reading_order().into_iter().map(node).collect()
    }

    /// For the commands that build nothing, and so must not act on an edit.
    pub fn require_as_built(&self, state: &State, settings: &Settings) -> Result<()> {
        let Some(modules) = self.adoption(state, settings) else { return Ok(()) };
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
            claims: Vec::new(),
            drafts_after: Vec::new(),
        }
    }
}
