//! `merge --into`: the finished branch joins one of the user's.

use anyhow::{Context, Result};

use super::Report;
use crate::base::error::Exit;
use crate::base::text::bullets;
use crate::checks::{self, measure};
use crate::journal::Score;
use crate::project::{FailedTest, Project};
use crate::repo::Files;

/// If the user's branch has moved on, the two are first tested together.
pub async fn merge_into(project: &Project, report: &Report, branch: &str) -> Result<()> {
    let repository = || project.spec.repository()?.context("the task has no repository");
    let (tip, target) = repository()?.merged(&report.commit, branch)?;
    if target != report.commit && target != tip {
        let import = |commit: &str| repository()?.import(commit, &project.store);
        let findings = faults(project, &import(&target)?, || import(&tip), report.modules.len()).await?;
        if !findings.is_empty() {
            let cause =
                format!("{branch} has moved on, and checks fail when the two are joined:\n{}", bullets(&findings));
            return Err(Exit::NeedsPerson.because(cause, "Merge by hand, and correct them. Nothing was changed."));
        }
    }
    repository()?.advance(branch, &tip, &target)
}

/// Tests that the user's branch fails `alone` are excused. The contract is not, as a command may need the task's work.
async fn faults(
    project: &Project,
    joined: &Files,
    alone: impl FnOnce() -> Result<Files>,
    modules: usize,
) -> Result<Vec<String>> {
    let now = checks::whole_suite(project, joined, modules).await?;
    if !now.findings.is_empty() {
        let before = checks::whole_suite(project, &alone()?, modules).await?;
        let failed_before =
            |test: &FailedTest| before.failed.iter().any(|old| old.file == test.file && old.name == test.name);
        let novel = checks::novel(now.findings.clone(), &before.findings);
        if now.passed == 0 || !now.failed.iter().all(failed_before) || !novel.is_empty() {
            return Ok(now.findings);
        }
    }
    let contract = project.team.as_ref().map_or(&[][..], |team| &team.contract);
    let scores = measure::by_commands(project, joined, contract).await?;
    Ok(scores.iter().filter(|score| score.refuses()).map(Score::to_string).collect())
}
