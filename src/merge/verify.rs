//! Gathers all the evidence again, on what was delivered, for no tokens.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::survey;
use crate::base::error::Exit;
use crate::checks::{self, Level};
use crate::project::Project;
use crate::repo::{Delivery, Files};

#[derive(Debug, Serialize)]
pub struct Verification {
    pub ok: bool,
    pub modules: Vec<VerifiedModule>,
    pub missing: Vec<String>,
    pub tests_passed: usize,
    /// Of the whole suite.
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
    let report = project.journal.view(|state| survey(state, &project.store))?;
    if !path.join(".git").is_dir() {
        let cause = format!("there is no merged repository at {}", path.display());
        return Err(Exit::NeedsPerson.because(cause, "Write it with `autoknit merge`, or name its folder with -o."));
    }
    let files = Arc::new(Delivery::open(path)?.working_files(&project.store)?);
    let slots = Arc::new(Semaphore::new(at_once));
    let mut jobs = tokio::task::JoinSet::new();
    let count = report.modules.len();
    for landed in report.modules {
        let (project, files, slots) = (Arc::clone(project), Arc::clone(&files), Arc::clone(&slots));
        jobs.spawn(async move {
            let _slot = slots.acquire().await?;
            let module = project.module(&landed.id);
            let upstream: Vec<_> =
                project.journal.view(|state| state.upstream(&landed.id).map(|up| project.spec.module(up)).collect());
            let select = |wanted: &dyn Fn(&str) -> bool| -> Files {
                files.iter().filter(|(path, _)| wanted(path)).map(|(path, blob)| (path.clone(), *blob)).collect()
            };
            let shared = project.scaffold(&landed.content, &[])?;
            let own = select(&|path| {
                module.owns_path(path)
                    && !project.spec.language.is_reserved(path)
                    && shared.get(path) != files.get(path)
            });
            let upstream = select(&|path| upstream.iter().any(|up| up.owns_path(path)));
            let evidence = checks::gather(&project, &module, &own, &upstream).await?;
            anyhow::Ok(VerifiedModule {
                changed_since_audit: own != landed.content,
                id: landed.id,
                findings: evidence.findings,
                levels: evidence.levels,
            })
        });
    }
    let mut modules = jobs.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    modules.sort_by(|a, b| a.id.cmp(&b.id));
    let (tests_passed, findings) = checks::whole_suite(project, &files, count).await?;
    let ok =
        report.missing.is_empty() && findings.is_empty() && modules.iter().all(|module| module.findings.is_empty());
    Ok(Verification { ok, modules, missing: report.missing, tests_passed, findings })
}
