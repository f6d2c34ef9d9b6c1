//! Writes merge-output/: MERGE.md for a person or an agent, and its JSON.

use anyhow::Result;
use serde_json::json;

use super::MergeReport;
use super::analysis::ConflictKind;
use crate::git::Files;
use crate::journal::State;
use crate::project::Project;
use crate::util::fs::{write_atomic, write_json};
use crate::util::task_dir::TaskDir;
use crate::util::template;

const STALE: &str = "> **Out of date.** ";

/// The lists that are always shown, then those that are shown if they hold anything.
pub const LISTS: [(ConflictKind, &str); 7] = [
    (ConflictKind::SameName, "Name clashes"),
    (ConflictKind::NamingConflict, "Naming mismatches"),
    (ConflictKind::SignatureMismatch, "Signature drift"),
    (ConflictKind::SemanticMerge, "Needs semantic merge"),
    (ConflictKind::UndeclaredDependency, "Undeclared dependencies"),
    (ConflictKind::UnresolvedImport, "Unresolved imports"),
    (ConflictKind::SyntaxError, "Syntax errors"),
];

/// Makes the first line of MERGE.md say so, while it no longer describes the task.
pub fn mark_if_stale(dir: &TaskDir, state: &State) -> Result<()> {
    let path = dir.merge_output().join("MERGE.md");
    let Ok(text) = std::fs::read_to_string(&path) else { return Ok(()) };
    let mark = state.why_report_is_stale().map(|why| format!("{STALE}{why}\n\n"));
    let marked = mark.unwrap_or_default() + unmarked(&text);
    if marked == text { Ok(()) } else { write_atomic(&path, marked) }
}

pub fn unmarked(text: &str) -> &str {
    text.strip_prefix(STALE).and_then(|rest| rest.split_once("\n\n")).map_or(text, |(_, report)| report)
}

pub fn write(project: &Project, report: &MergeReport, repository: &str, files: &Files) -> Result<()> {
    let spec = &project.spec;
    let own_tests = if spec.has_a_skeleton() { project.owners_commands(files) } else { project.commands() }.test;
    let (output, analysis) = (spec.dir.merge_output(), &report.analysis);
    let list = |(kind, title): (ConflictKind, &str)| {
        let conflicts: Vec<_> = analysis.conflicts.iter().filter(|conflict| conflict.kind == kind).collect();
        (kind <= ConflictKind::SemanticMerge || !conflicts.is_empty())
            .then(|| json!({"title": title, "conflicts": conflicts}))
    };
    let values = json!({
        "report": report,
        "repository": repository,
        "spent": project.journal.view(|state| state.tokens.total.to_string()),
        "has_citations": report.trace.has_citations(),
        "test_command": if own_tests.is_empty() { spec.packages.test_command.clone() } else { own_tests.join("; ") },
        "lists": LISTS.into_iter().filter_map(list).collect::<Vec<_>>(),
    });
    write_atomic(&output.join("MERGE.md"), template::render(include_str!("report.md"), values)?)?;
    write_json(&output.join("merge.json"), report)?;
    write_json(&output.join("skeleton.json"), &analysis.skeleton)?;
    write_json(&output.join("wiring.json"), &analysis.wiring)?;
    write_json(&output.join("conflicts.json"), &analysis.conflicts)?;

    let interfaces = output.join("interfaces");
    for old in interfaces.read_dir().into_iter().flatten().flatten() {
        if analysis.interfaces.iter().all(|interface| old.file_name() != *interface.module) {
            let _ =
                std::fs::remove_file(old.path().join("interface.json")).and_then(|()| std::fs::remove_dir(old.path()));
        }
    }
    analysis.interfaces.iter().try_for_each(|interface| {
        write_json(&interfaces.join(interface.module.as_str()).join("interface.json"), interface)
    })
}
