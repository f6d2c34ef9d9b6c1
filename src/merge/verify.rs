//! Gathers all the evidence again, on what was delivered, for no tokens.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::{MergedModule, files_of, survey};
use crate::base::error::Exit;
use crate::checks::{self, Evidence, Level, measure};
use crate::project::{Project, SuiteResult};
use crate::repo::{Blob, Delivery, Files};

#[derive(Debug, Serialize)]
pub struct Verification {
    pub ok: bool,
    pub modules: Vec<VerifiedModule>,
    pub missing: Vec<String>,
    pub tests_passed: usize,
    /// Of the whole suite, and of the commands of the team's contract.
    pub findings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct VerifiedModule {
    pub id: String,
    pub findings: Vec<String>,
    pub levels: BTreeMap<String, Level>,
    pub changed_since_audit: bool,
}

/// Checks the merged repository at `path` as it is on disk.
pub async fn verify(project: &Arc<Project>, path: &Path, at_once: usize) -> Result<Verification> {
    let report = project.journal.view(|state| survey(&project.spec, state, &project.store))?;
    let (files, all) = (Arc::new(delivered(project, path)?), Arc::new(report.modules));
    project.toolchains().await?;
    let (slots, count) = (Arc::new(Semaphore::new(at_once)), all.len());
    let mut jobs = tokio::task::JoinSet::new();
    for index in 0..count {
        let (project, files, all, slots) =
            (Arc::clone(project), Arc::clone(&files), Arc::clone(&all), Arc::clone(&slots));
        jobs.spawn(async move {
            let _slot = slots.acquire().await?;
            module(&project, &all[index], &all, &files).await
        });
    }
    let mut modules = jobs.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    modules.sort_by(|a, b| a.id.cmp(&b.id));
    let SuiteResult { passed: tests_passed, mut findings, .. } = checks::whole_suite(project, &files, count).await?;
    findings.extend(measure::unmet(project, &files).await?.iter().map(ToString::to_string));
    let ok =
        report.missing.is_empty() && findings.is_empty() && modules.iter().all(|module| module.findings.is_empty());
    Ok(Verification { ok, modules, missing: report.missing, tests_passed, findings })
}

/// Checks one module as it is among `files`.
pub(super) async fn module(
    project: &Project,
    landed: &MergedModule,
    all: &[MergedModule],
    files: &Files,
) -> Result<VerifiedModule> {
    let shared = project.scaffold(&files_of(all), &[])?;
    let own = as_written(project, landed, &shared, files);
    let upstream = all.iter().filter(|other| landed.upstream.contains(&other.id));
    let entries = upstream.clone().chain([landed]).map(|module| &*module.entry);
    let upstream = project.base.with(
        &project.spec,
        entries,
        upstream.flat_map(|module| as_written(project, module, &shared, files)).collect(),
    );
    let Evidence { findings, levels, .. } = checks::gather(project, &landed.entry, &own, &upstream).await?;
    Ok(VerifiedModule { changed_since_audit: own != landed.audited, id: landed.id.clone(), findings, levels })
}

/// Without the lines and files that the program has added, which may name modules that are not upstream.
pub(super) fn as_written(project: &Project, module: &MergedModule, shared: &Files, files: &Files) -> Files {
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
        let branch = project.base.branch(&project.spec).name;
        let tip = repository.tip(&branch).ok_or_else(|| absent(format!("branch {branch}")))?;
        return repository.import(&tip.to_string(), &project.store);
    }
    if !path.join(".git").is_dir() {
        return Err(absent(format!("merged repository at {}", path.display())));
    }
    Delivery::open(path)?.working_files(&project.store)
}
