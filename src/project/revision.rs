//! Earlier versions of the plan and PRD, and what has changed in them for one module.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use serde_json::json;

use super::{Project, Spec};
use crate::git::Store;
use crate::spec::{Module, Plan, Prd};
use crate::syntax::Symbol;
use crate::util::secret::redact;
use crate::util::task_dir::TaskDir;
use crate::util::text::{diff, one_line, words};
use crate::util::yaml;
use crate::util::{CommitId, ModuleId};

const PLANS: &str = "refs/autoknit/plans";

/// Those that have been read, by their commits.
#[derive(Default)]
pub(super) struct EarlierSpecs(Mutex<HashMap<CommitId, Arc<Spec>>>);

impl Spec {
    /// Commits task.yaml, the PRD and its attachments as they are.
    pub fn keep(&self, store: &Store) -> Result<CommitId> {
        let ids = serde_json::to_string(&self.numbering)?;
        let texts = [("task.yaml", &self.plan.text), ("PRD.md", &self.prd.text), ("ids.json", &ids)];
        let files = texts
            .into_iter()
            .map(|(name, text)| Ok((name.to_owned(), store.add(redact(text).as_bytes())?)))
            .chain(
                self.prd
                    .attachments
                    .iter()
                    .map(|file| Ok((format!("attachments/{}", file.fingerprint), store.add(&file.bytes)?))),
            )
            .chain([Ok(("attachments.json".into(), store.add(self.prd.attachment_list().as_bytes())?))])
            .collect::<Result<_>>()?;
        let commit = store.commit(&files, store.target(PLANS).as_ref().as_slice(), "Adopt the plan\n")?;
        store.point(PLANS, &commit).map(|()| commit)
    }

    pub fn kept(dir: &TaskDir, store: &Store, commit: &CommitId) -> Result<Self> {
        let files = store.files(commit)?;
        let plan = Plan::parse_in(dir, &store.text(files["task.yaml"])?).map_err(|error| anyhow!(error))?;
        let read = |fingerprint: &str| store.read(files[&format!("attachments/{fingerprint}")]);
        let prd =
            Prd::parse(store.text(files["PRD.md"])?).with_listed(&store.text_at(&files, "attachments.json"), read)?;
        Ok(Self::numbered(dir, plan, prd, serde_json::from_str(&store.text_at(&files, "ids.json")).unwrap_or_default()))
    }

    /// Whether task.yaml or the PRD says other than what the last run adopted. Comments, spacing and settings aside.
    pub fn is_edited_since_run(dir: &TaskDir) -> bool {
        let store = dir.store().exists().then(|| Store::open_bare(&dir.store()).ok()).flatten();
        let Some(adopted) = store.and_then(|store| Self::kept(dir, &store, &store.target(PLANS)?).ok()) else {
            return false;
        };
        let Ok(plan) = Plan::read(dir) else { return true };
        let prd = Prd::of_task(dir, &plan.task).unwrap_or_default();
        let content = |Self { plan, prd, .. }: Self| {
            let extras = json!([plan.attachments, plan.marks(), plan.decisions(), prd.attachment_list()]);
            redact(&json!([plan.task, plan.modules, one_line(&prd.text), extras]).to_string()).into_owned()
        };
        content(Self::unchecked(dir, plan, prd)) != content(adopted)
    }

    pub fn upstream(&self, id: &ModuleId) -> Vec<&Module> {
        let position = self.plan.modules.iter().position(|module| module.id == *id);
        position
            .into_iter()
            .flat_map(|index| self.plan.graph().upstream(index))
            .map(|index| &self.plan.modules[index])
            .collect()
    }

    /// All that a module is built from, by heading.
    fn brief(&self, id: &ModuleId) -> Result<IndexMap<String, String>> {
        let (Some(module), task) = (self.planned(id), &self.plan.task) else { return Ok(IndexMap::new()) };
        let lines = |lines: Vec<String>| lines.join("\n");
        let item = |item: &crate::spec::Item| {
            format!(
                "{}. {}{}",
                item.id,
                item.text,
                if item.is_manual() || item.is_unchanged() { " (no test)" } else { "" }
            )
        };
        let parts = [
            ("Objective", module.objective.clone()),
            ("Paths that you may write", lines(module.owns.iter().map(|path| path.as_str().to_owned()).collect())),
            (
                "Rules",
                lines(
                    [module.boundaries.clone(), module.interfaces.iter().map(ToString::to_string).collect()].concat(),
                ),
            ),
            ("Out of scope", lines(task.prediction_baseline.will_not_have.clone())),
            ("Data that modules share", task.data_contract.as_ref().map(yaml::render).transpose()?.unwrap_or_default()),
            ("PRD", format!("{}\n{}", self.common_requirements, self.requirements(module))),
            ("Acceptance", lines(module.acceptance.iter().map(item).collect())),
        ];
        let upstream = self
            .upstream(id)
            .into_iter()
            .flat_map(|up| &up.contract)
            .map(|(file, text)| (format!("Upstream's contract for {file}"), text.clone()));
        let own = module.contract.iter().map(|(file, text)| (format!("Your contract for {file}"), text.clone()));
        Ok(upstream.chain(own).chain(parts.map(|(title, text)| (title.to_owned(), text))).collect())
    }
}

impl Project {
    /// The plan and PRD of a commit that `keep` made. None if they are the present ones.
    pub fn earlier_spec(&self, source: Option<&CommitId>) -> Result<Option<Arc<Spec>>> {
        let Some(source) = source.filter(|source| self.journal.view(|state| state.source.as_ref() != Some(source)))
        else {
            return Ok(None);
        };
        let mut known = self.earlier_specs.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(source) {
            let spec = Spec::kept(&self.spec.dir, &self.store, source)?;
            known.insert(source.clone(), Arc::new(spec));
        }
        Ok(Some(Arc::clone(&known[source])))
    }

    /// Since its executor's last turn: each heading with the lines that differ.
    pub fn news_for(&self, id: &ModuleId) -> Result<Vec<(String, String)>> {
        let state = self.state(id);
        let Some(earlier) = self.earlier_spec(state.writer.told.as_ref())? else { return Ok(Vec::new()) };
        let (old, new) = (earlier.brief(&state.lineage.family)?, self.spec.brief(&state.lineage.family)?);
        if old.is_empty() {
            return Ok(Vec::new());
        }
        let titles = new.keys().chain(old.keys().filter(|title| !new.contains_key(*title)));
        let news = titles.filter_map(|title| {
            let [before, now] = [&old, &new].map(|brief| brief.get(title).map_or("", String::as_str));
            let context = if title == "Acceptance" { 0 } else { 2 };
            (one_line(before) != one_line(now)).then(|| (title.clone(), diff(before, now, context)))
        });
        Ok(news.collect())
    }

    /// What the module's code names, and upstream's contracts have changed or dropped since it was written.
    pub fn outdated_names(&self, id: &ModuleId) -> Result<Vec<String>> {
        let state = self.state(id);
        let Some(earlier) = self.earlier_spec(state.writer.told.as_ref())? else { return Ok(Vec::new()) };
        let changed = changed_declarations(&earlier, &self.spec, &state.lineage.family);
        let code = self.sources(&self.files_of(state.commit.as_slice())?, |_| !changed.is_empty())?;
        Ok(used_among(&changed, code.iter().map(|(_, text)| text.as_str())))
    }
}

/// The declarations upstream of `id` that `new` has changed or dropped.
pub fn changed_declarations(old: &Spec, new: &Spec, id: &ModuleId) -> Vec<Symbol> {
    let is_same = |new: &Symbol, old: &Symbol| new.facets == old.facets && new.documentation == old.documentation;
    lost_declarations(old, new, |spec| spec.upstream(id), is_same)
}

/// The declarations of `modules` in `old` that have no namesake in `new` that `stands_for` them.
pub fn lost_declarations(
    old: &Spec,
    new: &Spec,
    modules: impl Fn(&Spec) -> Vec<&Module>,
    stands_for: impl Fn(&Symbol, &Symbol) -> bool,
) -> Vec<Symbol> {
    let now: IndexMap<&String, &String> = modules(new).into_iter().flat_map(|module| &module.contract).collect();
    let contracts = modules(old).into_iter().flat_map(|module| &module.contract);
    let of_file = |(file, text): (&String, &String)| {
        let kept = now.get(file).map(|text| new.languages.contract(file, text).symbols).unwrap_or_default();
        let is_kept = |old: &Symbol| kept.iter().any(|new| new.name == old.name && stands_for(new, old));
        old.languages.contract(file, text).symbols.into_iter().filter(|symbol| !is_kept(symbol)).collect::<Vec<_>>()
    };
    contracts.filter(|(file, text)| now.get(file) != Some(text)).flat_map(of_file).collect()
}

/// A constructor or operator is used by naming its type.
pub fn used_among<'a>(symbols: &[Symbol], texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let named: HashSet<&str> = texts.flat_map(words).collect();
    let is_used = |symbol: &&Symbol| match symbol.own_name() {
        name if name.starts_with("__") || name == "constructor" => {
            symbol.name.split('.').next().is_some_and(|owner| named.contains(owner))
        }
        name => named.contains(name),
    };
    symbols.iter().filter(is_used).map(|symbol| symbol.name.clone()).collect()
}
