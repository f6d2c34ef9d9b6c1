//! `merge --into`: the finished branch joins one of the user's.

use anyhow::{Context, Result};

use super::MergeReport;
use crate::gates::{Finding, Gates, finding, team_commands};
use crate::git::Files;
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::text::bullets;

/// If the user's branch has moved on, the two are first tested together.
pub async fn merge_into(gates: &Gates, report: &MergeReport, branch: &str) -> Result<()> {
    let project = &gates.project;
    let repository = || project.spec.repository()?.context("the task has no repository");
    let (tip, target) =
        repository()?.merged(report.branch.as_deref().unwrap_or(&report.commit), &report.commit, branch)?;
    if target != report.commit && target != tip {
        let import = |commit: &CommitId| Ok(repository()?.import(commit, &project.store)?.files);
        let findings = faults(gates, &import(&target)?, || import(&tip), report.modules.len()).await?;
        if !findings.is_empty() {
            let cause = format!(
                "{branch} has moved on, and checks fail when the two are joined:\n{}",
                bullets(&finding::describe(&findings))
            );
            return Err(Exit::NeedsPerson.because(cause, "Merge by hand, and correct them. Nothing was changed."));
        }
    }
    repository()?.advance(branch, &tip, &target)
}

/// Tests that the user's branch fails `alone` are excused. The contract is held against the task's base, as a command may need the task's work.
async fn faults(
    gates: &Gates,
    joined: &Files,
    alone: impl FnOnce() -> Result<Files>,
    modules: usize,
) -> Result<Vec<Finding>> {
    let now = gates.suite(joined, modules).await?;
    if !now.findings.is_empty() {
        let before = gates.suite(&alone()?, modules).await?;
        if now.counts.passed == 0 || !finding::only_new(now.findings.clone(), &before.findings).is_empty() {
            return Ok(now.findings);
        }
    }
    let contract = gates.project.team.as_ref().map_or(&[][..], |team| &team.contract);
    let scores = team_commands::score_against_base(&gates.project, joined, contract).await?;
    Ok(scores.iter().filter(|score| score.refuses()).map(Finding::from).collect())
}
