//! What a change has really touched.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::git::{Files, changed_paths};
use crate::journal::{BlastRadius, Event};
use crate::project::Project;
use crate::util::ModuleId;
use crate::util::text::one_line;

/// The event that ends the change under way, if there is one.
pub fn outcome(project: &Project) -> Result<Option<Event>> {
    let Some(start) = project.journal.view(|state| state.change_start.clone()) else { return Ok(None) };
    let (modules, spent) =
        project.journal.view(|state| (state.modules.values().cloned().collect::<Vec<_>>(), state.tokens.total));
    let mut old = project.base.files.clone();
    old.extend(project.files_of(&start.commits)?);
    let entries: Vec<_> = modules.iter().map(|module| project.module(&module.node.id)).collect();
    let landed = project.journal.view(|state| project.spec.versions(state, |module| module.landed.as_ref()));
    let new = project.base.with_versions(&project.spec, &project.store, landed)?;

    let files = changed_paths(&old, &new);
    let languages = &project.spec.languages;
    let pieces = |tree: &Files| {
        let code = project.sources(tree, |path| files.contains(path))?;
        let sources = code.iter().filter(|(path, _)| languages.is_source(path));
        let symbols = sources.flat_map(|file| languages.outline(file).symbols).filter(|symbol| !symbol.is_member());
        let symbols: BTreeSet<_> = symbols.map(|symbol| (symbol.name, one_line(&symbol.source))).collect();
        let tests = languages
            .read_tests(&code)
            .cases
            .into_iter()
            .map(|test| (format!("{}::{}", test.file, test.name), one_line(&test.source)));
        anyhow::Ok([symbols, tests.collect()])
    };
    let (before, now) = (pieces(&old)?, pieces(&new)?);
    let [symbols, tests] = [0, 1].map(|kind| (&before[kind] ^ &now[kind]).into_iter().map(|(name, _)| name).collect());
    let is_changed = |index: &usize| files.iter().any(|path| entries[*index].owns_path(path));
    let changed: BTreeSet<ModuleId> =
        (0..modules.len()).filter(is_changed).map(|index| modules[index].lineage.family.clone()).collect();
    let retested = project.journal.view(|state| {
        let below = changed
            .iter()
            .filter_map(|id| state.modules.get_index_of(id))
            .flat_map(|index| state.graph.downstream(index));
        below.map(|index| state.modules[index].lineage.family.clone()).collect::<BTreeSet<_>>()
    });
    let actual = BlastRadius {
        retested: &retested - &changed,
        modules: changed,
        files,
        symbols,
        tests,
        tokens: (spent.unmetered_turns == start.tokens.unmetered_turns)
            .then(|| spent.billable_tokens - start.tokens.billable_tokens + start.planner_tokens),
        cost_usd: spent
            .cost_since(&start.tokens)
            .zip(start.planner_cost)
            .map(|(building, planning)| building + planning),
    };
    Ok(Some(Event::ChangeDone { actual }))
}
