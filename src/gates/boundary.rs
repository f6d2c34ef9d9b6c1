//! A module delivers something, and only what it owns. What it does not own is left out when its work is committed.

use anyhow::Result;
use async_trait::async_trait;

use super::{Evidence, Finding, Gate, Level, ModuleWork};
use crate::journal::{FindingKind, ModuleState};
use crate::project::skeleton::manifests_of;
use crate::spec::Pattern;

/// If this fails, no other gate is tried.
pub struct SomethingDelivered;

#[async_trait]
impl Gate<ModuleWork<'_>> for SomethingDelivered {
    fn name(&self) -> &'static str {
        "boundary"
    }

    async fn check(&self, work: &ModuleWork, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, module) = (work.project(), &work.module);
        evidence.levels.extend(module.automatic_items().map(|item| (item.id.clone(), Level::Unproven)));
        let is_for_tests = |path: &str| project.spec.languages.is_for_tests(path);
        let owes_source = !project.spec.has_a_skeleton()
            && module.owns.iter().any(|path| path.meets(&Pattern::from("src/")) && !is_for_tests(path.as_str()));
        let before = project.base.share(&project.spec, module);
        let has_delivered = if before.is_empty() {
            let counted = project.sources(&work.own, |path| !(owes_source && is_for_tests(path)))?;
            counted.iter().any(|(_, text)| !text.trim().is_empty())
        } else {
            work.own != before
        };
        if !has_delivered {
            return Ok(vec![Finding::new(
                FindingKind::NothingDelivered,
                "no code was delivered: write the files with the `write` tool",
            )]);
        }
        let unwritten =
            manifests_of(module).filter(|path| project.spec.has_a_skeleton() && !work.own.contains_key(*path));
        Ok(unwritten
            .map(|path| {
                Finding::new(FindingKind::NothingDelivered, format!("{path} is yours to write, and others need it"))
            })
            .collect())
    }
}

/// It refuses nothing, but may explain what else is wrong.
pub fn dropped(state: &ModuleState) -> Option<Finding> {
    let paths = state.trespasses.dropped.iter().take(10).map(String::as_str).collect::<Vec<_>>().join(", ");
    (!paths.is_empty()).then(|| Finding::new(FindingKind::Dropped, format!("dropped, as not yours to write: {paths}")))
}
