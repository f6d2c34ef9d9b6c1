//! What an amended plan will rework, and what that will cost.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::config::Settings;
use crate::git::Store;
use crate::journal::{Account, BlastRadius, Change, State};
use crate::planner::amend::Amendment;
use crate::planner::estimate::{self, Estimate};
use crate::project::{Base, ModuleVersion, Spec, Team, changed_declarations, lost_declarations, used_among};
use crate::spec::Module;
use crate::syntax::Symbol;
use crate::util::ModuleId;
use crate::util::text::{estimate_tokens, words};

/// For each module: its author's instructions and task book, a few edits, and their audit.
const TOLD_TOKENS: u64 = 1500;
const EDITED_TOKENS: u64 = 1000;
const AUDITED_TOKENS: u64 = 1000;
const EDITED_LINES: u64 = 100;

/// Reworking a module whose code has this size. It is less where the provider still has its session cached.
pub fn tokens_to_rework(spec: &Spec, module: &Module, code_bytes: usize) -> Estimate {
    let work = match code_bytes {
        0 => estimate::module(module),
        _ => {
            Estimate::writing(estimate_tokens(code_bytes + module.contract.values().map(String::len).sum::<usize>()), 0)
        }
    };
    // Its author reads them, and so does its auditor.
    let sections = estimate_tokens(spec.common_requirements.len() + spec.requirements(module).len());
    work + Estimate::writing(TOLD_TOKENS + sections, EDITED_TOKENS) + Estimate::judging(AUDITED_TOKENS + sections, 0)
}

pub fn forecast(
    request: &str,
    amendment: &Amendment,
    state: &State,
    store: &Store,
    settings: &Settings,
    team: Option<&Team>,
    before_planning: &Account,
) -> Result<Change> {
    let Amendment { before, after, expected } = amendment;
    // Edits that are not built yet will be built with it.
    let adopted = state.source.as_ref().map(|source| Spec::kept(&after.dir, store, source)).transpose()?;
    let before = adopted.as_ref().unwrap_or(before);
    let (base, graph) = (Base::of(after, store)?, after.plan.graph());
    let landed = after.versions(state, |module| module.landed.as_ref());
    let nodes = |spec: &Spec| -> BTreeMap<ModuleId, String> {
        spec.nodes(settings).into_iter().map(|node| (node.id, node.fingerprint)).collect()
    };
    let (old, new) = (nodes(before), nodes(after));
    let mut radius = BlastRadius {
        files: expected.files.iter().cloned().collect(),
        symbols: expected.symbols.iter().cloned().collect(),
        ..BlastRadius::default()
    };
    let (mut may_break, mut asked, mut tokens) = (expected.may_break.clone(), Vec::new(), Vec::new());
    for (index, module) in after.plan.modules.iter().enumerate() {
        let is_its_own = |(part, _): &&ModuleVersion| state.modules[&part.id].lineage.family == module.id;
        let mut files = base.with_versions(after, store, landed.iter().filter(is_its_own).cloned().collect())?;
        files.retain(|path, blob| after.may_deliver(module, path) || base.files.get(path) != Some(blob));
        let code =
            files.iter().map(|(path, blob)| Ok((path.clone(), store.text(*blob)?))).collect::<Result<Vec<_>>>()?;
        let outdated =
            used_among(&changed_declarations(before, after, &module.id), code.iter().map(|(_, text)| text.as_str()));
        let is_named = expected.files.iter().any(|file| module.owns_path(file));
        let is_built = state.modules.contains_key(&module.id);
        if !is_built || old.get(&module.id) != new.get(&module.id) || is_named {
            asked.push(module.id.clone());
        } else if outdated.is_empty() {
            continue;
        }
        radius.modules.insert(module.id.clone());
        radius
            .retested
            .extend(graph.downstream(index).into_iter().map(|dependant| after.plan.modules[dependant].id.clone()));
        tokens.push(tokens_to_rework(after, module, code.iter().map(|(_, text)| text.len()).sum()));
        // Of a module that has code, they read only the changes.
        tokens.extend(
            team.map(|team| estimate::team_reviews(team, if code.is_empty() { module.lines() } else { EDITED_LINES })),
        );
        if expected.files.is_empty() {
            radius.files.extend(module.owns.iter().map(|path| path.as_str().to_owned()));
            radius.symbols.extend(
                module
                    .contract
                    .iter()
                    .flat_map(|(file, text)| after.languages.contract(file, text).symbols)
                    .map(|symbol| symbol.name),
            );
        }
        let earlier = match before.planned(&module.id) {
            Some(earlier) if is_built => &earlier.acceptance[..],
            _ => &[],
        };
        let reworded: Vec<&String> =
            earlier.iter().filter(|item| !module.acceptance.contains(item)).map(|item| &item.id).collect();
        // A test cannot stay as it is if it calls something whose signature is another.
        let resigned = resigned(before, after, module);
        let calls = |source: &str| words(source).any(|word| resigned.contains(word));
        let tests = after.read_tests(&code).cases.into_iter();
        may_break.extend(
            tests
                .filter(|test| test.items.iter().any(|item| reworded.contains(&item)) || calls(&test.source))
                .map(|test| format!("{}::{}", test.file, test.name)),
        );
        may_break.extend(module.may_break.iter().cloned());
        radius.tests.extend(
            module
                .automatic_items()
                .filter(|item| !earlier.contains(item) && !item.is_unchanged())
                .map(|item| format!("for {} {}", module.id, item.id)),
        );
    }
    for gone in before.plan.modules.iter().filter(|module| after.planned(&module.id).is_none()) {
        radius.modules.insert(gone.id.clone());
    }
    if settings.runtime.last_audit && !radius.modules.is_empty() {
        let tried = Vec::from_iter(radius.modules.union(&radius.retested).filter_map(|id| after.planned(id)));
        let sections = tried.iter().map(|module| after.requirements(module).len()).sum::<usize>();
        let prd = estimate_tokens((sections + after.common_requirements.len()).min(after.prd.text.len()));
        let reworked = radius.modules.iter().filter_map(|id| after.planned(id));
        tokens.push(estimate::last_audit(prd, reworked.map(Module::lines).sum()));
    }
    let (work, spent) = (tokens.into_iter().sum::<Estimate>(), state.tokens.total);
    let planner_tokens = spent.billable_tokens - before_planning.billable_tokens;
    let planner_cost_usd = spent.cost_since(before_planning);
    radius.tokens = Some(planner_tokens + work.total());
    radius.cost_usd = planner_cost_usd.zip(work.cost(settings)).map(|(planning, building)| planning + building);
    radius.retested = &radius.retested - &radius.modules;
    radius.tests.extend(may_break.iter().cloned());
    Ok(Change {
        request: request.to_owned(),
        forecast: radius,
        asked,
        may_break,
        planner_tokens,
        planner_cost_usd,
        actual: None,
    })
}

/// The names, in the module's contract or upstream's, whose old callers may no longer work.
fn resigned(before: &Spec, after: &Spec, module: &Module) -> BTreeSet<String> {
    let lost = lost_declarations(
        before,
        after,
        |spec| spec.upstream(&module.id).into_iter().chain(spec.planned(&module.id)).collect(),
        Symbol::serves_callers_of,
    );
    lost.iter().map(|symbol| symbol.own_name().to_owned()).collect()
}
