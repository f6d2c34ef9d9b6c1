//! Finds the module at fault when modules that pass alone fail together. It costs test runs, and no tokens.

use std::collections::BTreeSet;

use anyhow::Result;

use super::analysis::{Conflict, ConflictKind, Side, analyse};
use super::{MergedModule, assembled, survey, whole};
use crate::gates::{Finding, Gates, SuiteResult, finding};
use crate::journal::{Event, FindingKind};
use crate::project::skeleton::manifests_of;
use crate::util::ModuleId;
use crate::util::text::bullets;

/// The module to send back when the whole suite fails.
pub struct Blame<'a> {
    pub at_fault: &'a MergedModule,
    /// What it fails beside. None if it fails on top of its upstream alone, as a flaky test does.
    pub other: Option<&'a MergedModule>,
    pub result: SuiteResult,
}

/// The module that should be sent back, if the modules as they have landed are wrong together.
pub async fn culprit(gates: &Gates) -> Result<Option<(ModuleId, Event)>> {
    let project = &gates.project;
    let modules = survey(&project.spec, &project.journal.state(), &project.store, &project.base)?.modules;
    let other_finding = |text: String| Finding::new(FindingKind::Other, text);
    let (at_fault, other, reasons) = if let Some(blame) = find(gates, &modules).await? {
        let heading = blame.other.map(|other| {
            format!("alone it passes, but beside module {} the suite fails. That module's files are now in your worktree, and are not yours to change: {}", other.name, other.files.join(", "))
        });
        (
            blame.at_fault,
            blame.other,
            heading.map(other_finding).into_iter().chain(blame.result.findings).collect::<Vec<_>>(),
        )
    } else {
        let files = assembled(&project.spec, &project.store, &project.base, &modules)?;
        let mut conflicts = analyse(&project.spec, &project.store, &project.base, &modules, &files, true)?.conflicts;
        conflicts.retain(|conflict| conflict.blocks && !conflict.module_refs.is_empty());
        let Some(ids) = conflicts.first().map(|first| first.module_refs.clone()) else {
            return culprit_of_a_clone(gates, &modules).await;
        };
        let module = |index: usize| modules.iter().find(|module| Some(&module.id) == ids.get(index));
        let its = conflicts.iter().filter(|conflict| conflict.module_refs[0] == ids[0]).take(20);
        (
            module(0).expect("conflicts name merged modules"),
            module(1),
            its.map(ToString::to_string).map(other_finding).collect(),
        )
    };
    let needed = [at_fault].into_iter().chain(other).flat_map(|module| module.upstream.iter().chain([&module.id]));
    let companions = needed.collect::<BTreeSet<_>>().into_iter().cloned();
    Ok(Some((at_fault.id.clone(), finding::sent_back(&reasons, companions.collect()))))
}

/// The owner of the file that the last gate points to. Where it points to none, the manifests are most likely at fault.
async fn culprit_of_a_clone(gates: &Gates, modules: &[MergedModule]) -> Result<Option<(ModuleId, Event)>> {
    let (findings, _) = gates.try_from_a_clone(&whole(&gates.project, modules).await?).await?;
    let owner = |finding: &Finding| {
        let skeleton = || modules.iter().find(|module| manifests_of(&module.entry).next().is_some());
        modules.iter().find(|module| module.content.contains_key(&finding.file)).or_else(skeleton).or(modules.last())
    };
    let Some(at_fault) = findings.first().and_then(owner) else { return Ok(None) };
    let its = findings.iter().filter(|finding| owner(finding).is_some_and(|module| module.id == at_fault.id));
    let all = modules.iter().map(|module| module.id.clone()).collect();
    Ok(Some((at_fault.id.clone(), finding::sent_back(&Vec::from_iter(its.cloned()), all))))
}

/// Bisects the modules, which are in dependency order, for the first that fails; then again for what it fails beside.
pub async fn find<'a>(gates: &Gates, modules: &'a [MergedModule]) -> Result<Option<Blame<'a>>> {
    let Some((count, result)) = shortest_failing(gates, modules, modules.len(), None).await? else { return Ok(None) };
    let last = &modules[count.max(1) - 1];
    let (count, result) = shortest_failing(gates, modules, count.max(1) - 1, Some(last)).await?.unwrap_or((0, result));
    let owner = |file: &str| modules.iter().find(|module| module.content.contains_key(file));
    let victim = result.findings.iter().find(|finding| finding.is_test_result()).and_then(|test| owner(&test.file));
    // Whoever's tests fail is the victim. The other has disturbed them.
    let (at_fault, other) = match (count.checked_sub(1).map(|index| &modules[index]), victim) {
        (Some(earlier), Some(victim)) if victim.id == last.id => (earlier, Some(last)),
        (None, Some(victim)) if victim.id != last.id => (last, Some(victim)),
        (earlier, _) => (last, earlier),
    };
    Ok(Some(Blame { at_fault, other, result }))
}

/// The least number of modules, up to `most`, that fail together with `beside` and its upstream.
async fn shortest_failing(
    gates: &Gates,
    modules: &[MergedModule],
    most: usize,
    beside: Option<&MergedModule>,
) -> Result<Option<(usize, SuiteResult)>> {
    let project = &gates.project;
    let (mut found, mut least, mut count) = (None, usize::from(beside.is_none()), most);
    loop {
        let is_in = |(index, module): &(usize, &MergedModule)| {
            *index < count
                || beside.is_some_and(|beside| beside.id == module.id || beside.upstream.contains(&module.id))
        };
        let chosen: Vec<_> = modules.iter().enumerate().filter(is_in).map(|(_, module)| module).collect();
        let files = project.base.with(&project.spec, chosen.iter().map(|module| module.work()));
        let files = if chosen.len() == modules.len() {
            project.deliverable(files).await?
        } else {
            project.complete(files).await?
        };
        let result = gates.suite(&files, chosen.len()).await?;
        if result.findings.iter().any(|finding| finding.kind != FindingKind::NoTestRan) {
            found = Some((count, result));
        } else {
            least = count + 1;
        }
        match found {
            Some((failing, _)) if least < failing => count = least.midpoint(failing),
            _ => return Ok(found),
        }
    }
}

impl Blame<'_> {
    pub fn conflict(&self) -> Conflict {
        let side = |module: &MergedModule, text: &str| {
            let failed = self
                .result
                .findings
                .iter()
                .find(|test| test.is_test_result() && module.content.contains_key(&test.file));
            let (file, line) = failed.map_or_else(
                || (module.files.first().cloned().unwrap_or_default(), 1),
                |test| (test.file.clone(), test.line),
            );
            Side { module: Some(module.id.clone()), file, line, text: text.to_owned() }
        };
        let (id, other) = (&self.at_fault.id, self.other.unwrap_or(self.at_fault));
        let sides = [
            side(self.at_fault, "the suite passes without this module"),
            side(other, &bullets(&finding::describe(&self.result.findings))),
        ];
        let description = match self.other {
            Some(other) => format!("{id} and {} pass alone and fail together", other.id),
            None => format!("{id} passed its checks, but now fails"),
        };
        let suggestion = format!(
            "Look in {} for shared state or a shared name. `autoknit run` sends {id} back to its executor.",
            self.at_fault.files.join(", ")
        );
        Conflict::new(ConflictKind::SemanticMerge, description, sides, suggestion)
    }
}
