//! Merging needs no model: ownership is disjoint, so the landed modules' files are simply put together and tested.

pub mod analysis;
mod blame;
pub mod description;
pub mod inert;
mod joining;
mod message;
pub mod notes;
pub mod trace;
pub mod verify;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

pub use blame::culprit;
pub use joining::merge_into;
pub use message::messages;

use crate::auditor::last_audit;
use crate::config::EndGate;
use crate::gates::{Gates, SuitePasses};
use crate::git::{Files, MergedRepository, PlannedCommit, Store};
use crate::journal::{CloneTrial, Event, Merge, ModuleState, State, Status, TestCounts};
use crate::project::{Base, Project, Spec};
use crate::spec::Module;
use crate::toolchain::ecosystems::is_lock;
use crate::util::error::Exit;
use crate::util::text::one_line;
use crate::util::{CommitId, ModuleId, blocking};
use analysis::{MergeAnalysis, analyse};
use trace::Trace;

/// What a merge holds and lacks, and how its tests fared.
#[derive(Debug, Default, Serialize)]
pub struct MergeReport {
    pub task: String,
    pub modules: Vec<MergedModule>,
    /// The modules that are not done, each with its state.
    pub missing: Vec<String>,
    pub manual_items: Vec<String>,
    pub risks: Vec<String>,
    #[serde(flatten)]
    pub analysis: MergeAnalysis,
    /// Empty in a dry run, like the rest below.
    pub commit: CommitId,
    pub branch: Option<String>,
    pub tests_passed: usize,
    /// These did so before the task too, or are among the findings.
    pub tests_failed: usize,
    pub tests_skipped: usize,
    pub tests_removed: Vec<String>,
    pub findings: Vec<String>,
    #[serde(flatten)]
    pub trial: CloneTrial,
    #[serde(flatten)]
    pub trace: Trace,
}

/// One module's share of a merge.
#[derive(Debug, Serialize)]
pub struct MergedModule {
    pub id: ModuleId,
    pub name: String,
    pub dependencies: Vec<ModuleId>,
    pub files: Vec<String>,
    /// Its worktree has been changed since it landed, and is what is merged.
    pub edited_by_hand: bool,
    #[serde(skip)]
    pub entry: Arc<Module>,
    /// The ids of all that it builds on.
    #[serde(skip)]
    pub upstream: HashSet<ModuleId>,
    #[serde(skip)]
    audited: Files,
    #[serde(skip)]
    pub content: Files,
}

impl MergedModule {
    fn work(&self) -> (&Module, Files) {
        (&self.entry, self.content.clone())
    }
}

impl MergeReport {
    pub fn tests(&self) -> TestCounts {
        TestCounts { passed: self.tests_passed, failed: self.tests_failed, skipped: self.tests_skipped }
    }

    /// All that keeps the result from being right.
    pub fn faults(&self) -> Vec<String> {
        let conflicts = self.analysis.conflicts.iter().filter(|conflict| conflict.blocks).take(20);
        conflicts.map(ToString::to_string).chain(self.findings.iter().cloned()).collect()
    }
}

/// What a merge would hold.
pub fn survey(spec: &Spec, state: &State, store: &Store, base: &Base) -> Result<MergeReport> {
    let ordered = state.graph.reading_order().into_iter().map(|index| &state.modules[index]);
    let leaves: Vec<&ModuleState> = ordered.filter(|module| module.children.is_empty()).collect();
    let mut report = MergeReport { task: state.task.clone(), risks: state.risks.clone(), ..MergeReport::default() };
    for module @ ModuleState { node, landed, .. } in &leaves {
        if !module.is_done() {
            let older = if landed.is_some() { "; an earlier version is merged" } else { "" };
            report.missing.push(format!("{} {}: {}{older}", node.id, one_line(&node.name), module.label()));
        }
        let open = node.manual_items.iter().filter(|(item, _)| landed.is_some() && !module.is_ticked(item));
        report.manual_items.extend(open.map(|(item, text)| format!("{} {item}: {text}", node.id)));
    }
    let merged = |(module, commit): (&ModuleState, &CommitId)| {
        let (entry, mut audited) = (spec.module(module), store.files(commit)?);
        // The worktree of a module that is being reworked holds an executor's unchecked work.
        let edits = if module.is_done() { base.hand_edits(spec, store, &entry, &audited)? } else { None };
        // A path may have moved to another module since an earlier version landed.
        audited.retain(|path, _| entry.owns_path(path));
        let (edited_by_hand, content) = (edits.is_some(), edits.unwrap_or_else(|| audited.clone()));
        let (id, name, dependencies) = (entry.id.clone(), entry.name.clone(), entry.dependencies.clone());
        let upstream = state.upstream(&id).map(|up| up.node.id.clone()).collect();
        let files = content.keys().cloned().collect();
        Ok(MergedModule { id, name, dependencies, files, edited_by_hand, entry, upstream, audited, content })
    };
    let landed = leaves.par_iter().filter_map(|module| Some((*module, module.landed.as_ref()?)));
    report.modules = blocking(|| landed.map(merged).collect::<Result<_>>())?;
    if report.modules.is_empty() {
        return Err(nothing_to_merge());
    }
    Ok(report)
}

/// The survey and the analysis, with no test run.
pub fn dry_run(spec: &Spec, state: &State) -> Result<MergeReport> {
    let store = Store::open_bare(&spec.dir.store())?;
    let base = Base::of(spec, &store)?;
    spec.packages.add_wanted(&state.packages);
    let report = survey(spec, state, &store, &base)?;
    let files = assembled(spec, &store, &base, &report.modules)?;
    Ok(MergeReport { analysis: analyse(spec, &store, &base, &report.modules, &files, false)?, ..report })
}

/// The whole repository, but without the versions of packages, which take a toolchain to know.
pub fn assembled(spec: &Spec, store: &Store, base: &Base, modules: &[MergedModule]) -> Result<Files> {
    let mut files = base.with(spec, modules.iter().map(MergedModule::work));
    files.extend(spec.generated_files(store, &files, &[], &[])?);
    Ok(files)
}

/// The same as it is delivered.
async fn whole(project: &Project, modules: &[MergedModule]) -> Result<Files> {
    project.deliverable(project.base.with(&project.spec, modules.iter().map(MergedModule::work))).await
}

fn files_of(modules: &[MergedModule]) -> Files {
    modules.iter().flat_map(|module| module.content.clone()).collect()
}

pub fn nothing_to_merge() -> anyhow::Error {
    Exit::BadInput.because("no module is done yet", "`autoknit status` says how the task stands, and how to go on.")
}

/// Tests what the merge will hold if every module lands as it is now, so that the last audits hide the wait.
pub async fn rehearse(gates: &Gates) -> Result<()> {
    let (files, modules) = as_it_stands(&gates.project).await?;
    tokio::try_join!(gates.suite(&files, modules), gates.try_from_a_clone(&files)).map(drop)
}

/// The whole repository with every module's latest commit, and how many modules those are.
pub async fn as_it_stands(project: &Project) -> Result<(Files, usize)> {
    let latest = project.journal.view(|state| project.spec.versions(state, |module| module.commit.as_ref()));
    let modules = latest.len();
    Ok((project.deliverable(project.base.with_versions(&project.spec, &project.store, latest)?).await?, modules))
}

/// Writes the repository into `folder`, or the branch of an existing one, and its notes, and tests the result.
pub async fn merge(gates: &Gates, folder: &Path) -> Result<MergeReport> {
    let project = &*gates.project;
    let (spec, store) = (&project.spec, &project.store);
    let mut report = survey(spec, &project.journal.state(), store, &project.base)?;
    report.trace = project.journal.view(|state| Trace::of(spec, state));
    if last_audit::is_due(project) && report.missing.is_empty() {
        report.missing.push("the last audit".into());
    }
    whole(project, &report.modules).await?;
    let messages =
        messages(project, &Vec::from_iter(report.modules.iter().map(|module| (&*module.entry, module.edited_by_hand))))
            .await?;
    let (place, result) = blocking(|| publish(project, &mut report, messages, folder))?;
    report.analysis = analyse(spec, store, &project.base, &report.modules, &result, true)?;
    let (findings, evidence) = gates.check_delivery(&result, report.modules.len()).await?;
    TestCounts { passed: report.tests_passed, failed: report.tests_failed, skipped: report.tests_skipped } =
        evidence.counts;
    (report.findings, report.tests_removed, report.trial) = (evidence.findings, evidence.removed_tests, evidence.trial);
    if findings.iter().all(|finding| finding.gate != SuitePasses::NAME) {
        report.findings.extend(verify::hand_edits(gates, &report.modules, &result).await?);
    } else if report.analysis.conflicts.iter().all(|conflict| !conflict.blocks) {
        report.analysis.conflicts.extend(blame::find(gates, &report.modules).await?.map(|blame| blame.conflict()));
    }

    let path = place.strip_prefix(spec.dir.root()).unwrap_or(&place).to_string_lossy().into_owned();
    notes::write(project, &report, &path, &result)?;
    let (commit, findings) = (report.commit.clone(), report.faults());
    let remarks = report.analysis.conflicts.iter().filter(|conflict| !conflict.blocks).count();
    project.journal.record(
        None,
        Event::Merged(Merge {
            path,
            commit,
            tests_passed: report.tests_passed,
            tests_failed: report.tests_failed,
            tests_skipped: report.tests_skipped,
            tests_removed: report.tests_removed.clone(),
            findings,
            remarks,
            branch: report.branch.clone(),
            trial: report.trial.clone(),
            not_shown: if report.trace.has_citations() { report.trace.not_shown().count() } else { 0 },
            assumptions: report.trace.assumptions.clone(),
        }),
    )?;
    Ok(report)
}

/// Returns where the result is, and its files as they are there.
fn publish(
    project: &Project,
    report: &mut MergeReport,
    messages: Vec<String>,
    folder: &Path,
) -> Result<(PathBuf, Files)> {
    let (store, mut changes) = (&project.store, changes(project, &report.modules, messages)?);
    let Some(repository) = project.spec.repository()? else {
        let delivery = MergedRepository::open(folder)?;
        // The user may have written a README or made a lock file before the program did.
        changes[0].files.retain(|path, _| !(is_lock(path) || path == "README.md") || !delivery.has_the_users_own(path));
        report.commit = delivery.publish(store, &changes)?;
        return Ok((folder.to_owned(), delivery.working_files(store)?));
    };
    let (name, commit) =
        repository.publish(store, &project.base.branch(&project.spec), &project.base.files, &changes)?;
    (report.branch, report.commit) = (Some(name), commit);
    Ok((repository.root.clone(), repository.import(&report.commit, store)?.files))
}

/// The shared files, then each module. A module's file takes any lines that the program adds to it.
fn changes(project: &Project, modules: &[MergedModule], messages: Vec<String>) -> Result<Vec<PlannedCommit>> {
    let mut shared = project.generated_files(&files_of(modules), &[])?;
    let change = |(merged, message): (&MergedModule, String)| {
        let files = merged.content.iter().map(|(path, blob)| (path.clone(), shared.remove(path).unwrap_or(*blob)));
        let is_removed = |path: &String| !merged.content.contains_key(path) && !merged.entry.claimed.contains(path);
        let removed = project.base.share(&project.spec, &merged.entry).into_keys().filter(is_removed);
        PlannedCommit { message, files: files.collect(), removed: removed.collect() }
    };
    let mut changes: Vec<PlannedCommit> = modules.iter().zip(messages).map(change).collect();
    if project.spec.is_a_change() {
        // They are the manifests that name new packages.
        changes[0].files.extend(shared);
    } else {
        changes.insert(
            0,
            PlannedCommit { message: "Add the shared project files\n".into(), files: shared, removed: Vec::new() },
        );
    }
    Ok(changes)
}

/// Where the task stands after a merge. This is the only way to `Complete`, other than a person's approval of it.
pub fn status_after(project: &Project, report: &MergeReport) -> Status {
    let awaits_the_last_audit = last_audit::is_due(project);
    project.journal.view(|state| match () {
        () if !report.faults().is_empty() => Status::IntegrationFailed,
        () if state.modules.values().any(ModuleState::waits_for_a_person) => Status::NeedsHuman,
        () if !state.all_done() => Status::Incomplete,
        () if awaits_the_last_audit => Status::Stopped,
        () if project.settings.runtime.end_gate == EndGate::Always
            && state.approved_commit.as_ref() != Some(&report.commit) =>
        {
            Status::NeedsConfirmation
        }
        () => Status::Complete,
    })
}
