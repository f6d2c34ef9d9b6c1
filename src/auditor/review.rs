//! REVIEW.md and UPSTREAM.md, which the program writes from the evidence and the code.

use anyhow::Result;
use serde_json::json;

use crate::gates::Evidence;
use crate::journal::{ItemVerdict, Judge, Score, name};
use crate::project::Project;
use crate::project::digest::Digest;
use crate::util::ModuleId;
use crate::util::fs::write_atomic;
use crate::util::template;

/// `label` is the module's state.
pub fn write_review(project: &Project, id: &ModuleId, label: &str) -> Result<()> {
    let (module, state) = (project.module(id), project.state(id));
    let evidence = Evidence::load(&project.spec.dir, &state).ok();
    if let Some((evidence, commit)) = evidence.as_ref().zip(state.commit.as_ref()) {
        evidence.save_as_reviewed(&project.spec.dir, id, commit)?;
    }
    let (is_checked, evidence) = (evidence.is_some(), evidence.unwrap_or_default());
    let held = if state.is_abandoned() { "Why it was abandoned" } else { "Why it waits for a person" };
    let other_refusals =
        if state.review.judge == Judge::Auditor { "Other findings of the auditor" } else { "Refused before the audit" };
    let items = module.acceptance.iter().map(|item| {
        let tests = evidence.suite.cases.iter().filter(|case| case.items.contains(&item.id));
        let verdict = match state.verdict_on(&item.id) {
            ItemVerdict::Refused(reason) => format!("refused: {reason}"),
            ItemVerdict::Passed if !item.is_manual() => "passed".to_owned(),
            _ => "not asked".to_owned(),
        };
        json!({
            "id": item.id,
            "text": item.text,
            "level": evidence.levels.get(&item.id).map_or(if item.is_manual() { "manual" } else { "unproven" }.into(), name),
            "verdict": verdict,
            "tests": tests.map(|case| format!("`{}::{}`", case.file, case.name)).collect::<Vec<_>>(),
        })
    });
    let review = template::render(
        include_str!("review.md"),
        json!({
            "module": *module,
            "state": label,
            "children": state.children,
            "commit": state.commit.as_deref().unwrap_or("none"),
            "evidence": {"is_checked": is_checked, "tests_passed": evidence.tests_passed, "faults": evidence.planted_faults},
            "items": items.collect::<Vec<_>>(),
            "sections": [
                [held, state.hold.iter().map(|hold| &hold.problem.reason).collect::<Vec<_>>()],
                ["Failed checks", evidence.findings],
                [other_refusals, state.review.verdict.iter().flatten().filter(|it| it.item.is_none()).map(|it| &it.reason).collect::<Vec<_>>()],
                ["Assumed, where the PRD is silent", state.assumptions],
                ["Planted faults that no test noticed", evidence.planted_faults.survivors],
                ["Sprint contract", state.review.scores.iter().map(Score::with_how).collect::<Vec<_>>()],
                ["Test changes shown to the auditor", evidence.test_changes],
                ["Dropped, as outside the module's boundary (kept in dropped/)", state.trespasses.dropped],
                ["Reads of other modules' source", state.trespasses.foreign_reads],
                ["Style", evidence.style],
            ],
        }),
    )?;
    write_atomic(&project.spec.dir.record(id, "REVIEW.md"), review)
}

pub fn write_digest(project: &Project, id: &ModuleId) -> Result<()> {
    let values = json!({"module": *project.module(id), "digest": Digest::of(project, id, false)?.render(project)});
    let page = template::render(
        "# {{ module.id }} {{ module.name | cell }}\n\n{{ module.objective }}\n\n{{ digest | fenced }}",
        values,
    )?;
    write_atomic(&project.spec.dir.record(id, "UPSTREAM.md"), page)
}
