//! Merging needs no model: ownership is disjoint, so the landed modules' files are simply put together and tested.

pub mod verify;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::base::error::Exit;
use crate::base::fs::{write_atomic, write_json};
use crate::base::template;
use crate::base::text::{bullets, one_line};
use crate::checks;
use crate::config::EndGate;
use crate::journal::{Event, Merge, ModuleState, State, Status};
use crate::project::Project;
use crate::repo::{Change, Delivery, Files, Store};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub task: String,
    pub modules: Vec<MergedModule>,
    /// The modules that are not done, each with its state.
    pub missing: Vec<String>,
    pub manual_items: Vec<String>,
    pub risks: Vec<String>,
    /// Empty in a dry run, like the rest below.
    pub commit: String,
    pub tests_passed: usize,
    pub findings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct MergedModule {
    pub id: String,
    pub name: String,
    pub dependencies: Vec<String>,
    pub files: Vec<String>,
    #[serde(skip)]
    content: Files,
}

/// What a merge would hold.
pub fn survey(state: &State, store: &Store) -> Result<Report> {
    let ordered = state.graph.reading_order().into_iter().map(|index| &state.modules[index]);
    let mut report = Report { task: state.task.clone(), risks: state.risks.clone(), ..Report::default() };
    for module in ordered.filter(|module| module.children.is_empty()) {
        let ModuleState { node, landed, ticked, .. } = module;
        if !module.is_done() {
            let older = if landed.is_some() { "; an earlier version is merged" } else { "" };
            report.missing.push(format!("{} {}: {}{older}", node.id, one_line(&node.name), module.label()));
        }
        let Some(commit) = landed else { continue };
        let content = store.files(commit)?;
        let (id, name, dependencies) = (node.id.clone(), node.name.clone(), node.dependencies.clone());
        report.modules.push(MergedModule { id, name, dependencies, files: content.keys().cloned().collect(), content });
        let open = node.manual_items.iter().filter(|(item, _)| !ticked.contains(item));
        report.manual_items.extend(open.map(|(item, text)| format!("{} {item}: {text}", node.id)));
    }
    if report.modules.is_empty() {
        return Err(nothing_to_merge());
    }
    Ok(report)
}

pub fn nothing_to_merge() -> anyhow::Error {
    Exit::BadInput.because("no module has landed yet", "Build the modules with `autoknit run`.")
}

/// Tests what the merge will hold if every module lands as it is now, so that the last audits hide the wait.
pub async fn rehearse(project: &Project) -> Result<()> {
    let commits: Vec<String> = project.journal.view(|state| {
        state
            .modules
            .values()
            .filter(|module| module.children.is_empty())
            .filter_map(|module| module.commit.clone())
            .collect()
    });
    let mut files = project.files_of(&commits)?;
    files.extend(project.scaffold(&files, &[])?);
    checks::whole_suite(project, &files, commits.len()).await.map(drop)
}

/// Writes the repository and MERGE.md, and tests the result.
pub async fn merge(project: &Project, out: &Path) -> Result<Report> {
    let mut report = project.journal.view(|state| survey(state, &project.store))?;
    let delivered: Files = report.modules.iter().flat_map(|module| module.content.clone()).collect();
    let shared = Change { message: "Add the shared project files\n".into(), files: project.scaffold(&delivered, &[])? };
    let changes = report.modules.iter().map(|merged| {
        let module = project.module(&merged.id);
        let items: Vec<String> = module.acceptance.iter().map(|item| format!("{}: {}", item.id, item.text)).collect();
        let message = format!(
            "Build {} ({})\n\n{}\n\n{}\n",
            one_line(&module.name),
            module.id,
            module.objective.trim(),
            bullets(&items)
        );
        // A path may have moved to another module since an earlier version landed.
        let files =
            merged.content.iter().filter(|(path, _)| module.owns_path(path)).map(|(path, blob)| (path.clone(), *blob));
        Change { message, files: files.collect() }
    });
    let delivery = Delivery::open(out)?;
    report.commit = delivery.publish(&project.store, &[shared].into_iter().chain(changes).collect::<Vec<_>>())?;
    let result = delivery.working_files(&project.store)?;
    (report.tests_passed, report.findings) = checks::whole_suite(project, &result, report.modules.len()).await?;

    let output = project.spec.dir.merge_output();
    let page = template::render(
        include_str!("report.md"),
        json!({"report": report, "test_command": project.spec.language.test_command()}),
    )?;
    write_atomic(&output.join("MERGE.md"), page)?;
    write_json(&output.join("merge.json"), &report)?;
    let path = out.strip_prefix(project.spec.dir.root()).unwrap_or(out).to_string_lossy().into_owned();
    let merge = Merge {
        path,
        commit: report.commit.clone(),
        tests_passed: report.tests_passed,
        findings: report.findings.clone(),
    };
    project.journal.record(None, Event::Merged(merge))?;
    Ok(report)
}

/// Where the task stands after a merge. This is the only way to `Complete`, other than a person's approval of it.
pub fn status_after(project: &Project, report: &Report) -> Status {
    project.journal.view(|state| match () {
        () if !report.findings.is_empty() => Status::IntegrationFailed,
        () if state.modules.values().any(|module| module.hold.is_some() && !module.is_abandoned()) => {
            Status::NeedsHuman
        }
        () if !state.all_done() => Status::Incomplete,
        () if project.settings.runtime.end_gate == EndGate::Always
            && state.approved_commit.as_ref() != Some(&report.commit) =>
        {
            Status::NeedsConfirmation
        }
        () => Status::Complete,
    })
}
