//! Gathers all the evidence again, on what was delivered, for no tokens.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::{MergedModule, files_of, survey, whole};
use crate::gates::{Evidence, Gates, Level, ModuleWork};
use crate::git::{Blob, Files, MergedRepository};
use crate::journal::CloneTrial;
use crate::project::Project;
use crate::util::error::Exit;
use crate::util::{ModuleId, blocking};

/// The outcome of running every check again on a delivery.
#[derive(Debug, Serialize)]
pub struct Verification {
    pub ok: bool,
    pub modules: Vec<VerifiedModule>,
    pub missing: Vec<String>,
    pub tests_passed: usize,
    pub tests_failed: usize,
    pub tests_skipped: usize,
    /// Of the whole suite, and of the commands of the team's contract.
    pub findings: Vec<String>,
    #[serde(flatten)]
    pub trial: CloneTrial,
}

/// One module's part of a verification.
#[derive(Debug, Serialize)]
pub struct VerifiedModule {
    pub id: ModuleId,
    pub findings: Vec<String>,
    pub levels: BTreeMap<String, Level>,
    pub changed_since_audit: bool,
}

/// Checks the merged repository at `path` as it is on disk.
pub async fn verify(gates: &Arc<Gates>, path: &Path, at_once: usize) -> Result<Verification> {
    let project = &gates.project;
    let report = survey(&project.spec, &project.journal.state(), &project.store, &project.base)?;
    let (files, all) = (Arc::new(blocking(|| delivered(project, path))?), Arc::new(report.modules));
    whole(project, &all).await?;
    let (slots, count) = (Arc::new(Semaphore::new(at_once)), all.len());
    let mut jobs = tokio::task::JoinSet::new();
    for index in 0..count {
        let (gates, files, all, slots) = (Arc::clone(gates), Arc::clone(&files), Arc::clone(&all), Arc::clone(&slots));
        jobs.spawn(async move {
            let _slot = slots.acquire().await?;
            module(&gates, &all[index], &all, &files).await
        });
    }
    let mut modules = jobs.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    modules.sort_by(|a, b| a.id.cmp(&b.id));
    let (_, Evidence { counts, findings, trial, .. }) = gates.check_delivery(&files, count).await?;
    let ok =
        report.missing.is_empty() && findings.is_empty() && modules.iter().all(|module| module.findings.is_empty());
    let (tests_passed, tests_failed, tests_skipped) = (counts.passed, counts.failed, counts.skipped);
    Ok(Verification {
        ok,
        modules,
        missing: report.missing,
        tests_passed,
        tests_failed,
        tests_skipped,
        findings,
        trial,
    })
}

/// What is wrong with the modules that are not, among `files`, as they were audited.
pub(super) async fn hand_edits(gates: &Gates, all: &[MergedModule], files: &Files) -> Result<Vec<String>> {
    let (generated, mut faults) = (gates.project.generated_files(&files_of(all), &[])?, Vec::new());
    for edited in all.iter().filter(|module| as_written(&gates.project, module, &generated, files) != module.audited) {
        let findings = module(gates, edited, all, files).await?.findings;
        faults.extend(findings.iter().map(|finding| format!("{}, edited by hand: {finding}", edited.id)));
    }
    Ok(faults)
}

/// Checks one module as it is among `files`.
async fn module(gates: &Gates, landed: &MergedModule, all: &[MergedModule], files: &Files) -> Result<VerifiedModule> {
    let project = &*gates.project;
    let generated = project.generated_files(&files_of(all), &[])?;
    let own = as_written(project, landed, &generated, files);
    let upstream = all.iter().filter(|other| landed.upstream.contains(&other.id));
    let upstream = upstream.map(|module| (&module.entry, as_written(project, module, &generated, files)));
    let upstream = project.base.with(&project.spec, upstream.chain([(&landed.entry, Files::new())]));
    let changed_since_audit = own != landed.audited;
    let Evidence { findings, levels, .. } =
        gates.check_module(&ModuleWork::new(gates, &landed.entry, own, upstream)?).await?;
    Ok(VerifiedModule { changed_since_audit, id: landed.id.clone(), findings, levels })
}

/// Without the lines and files that the program has added, which may name modules that are not upstream.
fn as_written(project: &Project, module: &MergedModule, shared: &Files, files: &Files) -> Files {
    let own = files.iter().filter(|(path, _)| project.spec.may_deliver(&module.entry, path));
    let written = |(path, blob): (&String, &Blob)| {
        Some((path.clone(), *if shared.get(path) == Some(blob) { module.content.get(path)? } else { blob }))
    };
    own.filter_map(written).collect()
}

fn delivered(project: &Project, path: &Path) -> Result<Files> {
    let absent = |what: String| {
        Exit::NeedsPerson
            .because(format!("there is no {what}"), "Write it with `autoknit merge`, or name its folder with -o.")
    };
    if let Some(repository) = project.spec.repository()? {
        let branch = project.base.branch(&project.spec);
        let branch = branch.name().unwrap_or(branch.wanted_name);
        let tip = repository.tip(&branch).ok_or_else(|| absent(format!("branch {branch}")))?;
        return Ok(repository.import(&tip, &project.store)?.files);
    }
    if !path.join(".git").is_dir() {
        return Err(absent(format!("merged repository at {}", path.display())));
    }
    MergedRepository::open(path)?.working_files(&project.store)
}
