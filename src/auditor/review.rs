//! REVIEW.md and UPSTREAM.md, which the program writes from the evidence and the code.

use anyhow::Result;
use serde_json::json;

use crate::gates::Evidence;
use crate::journal::{Score, name};
use crate::project::Project;
use crate::project::digest::Digest;
use crate::util::ModuleId;
use crate::util::fs::write_atomic;
use crate::util::template;

/// `label` is the module's state.
pub fn write_review(project: &Project, id: &ModuleId, label: &str) -> Result<()> {
    let (module, state) = (project.module(id), project.state(id));
    // A module that was never checked has none.
    let evidence = Evidence::load(&project.spec.dir, id).unwrap_or_default();
    let items = module.acceptance.iter().map(|item| {
        let tests = evidence.suite.cases.iter().filter(|case| case.items.contains(&item.id));
        let verdict = match state.refusal_of(&item.id) {
 _ if item.is_manual() || state.review.verdict.is_none() => "not asked".to_owned(),
 Some(reason) => format!("refused: {reason}"),
 None => "passed".to_owned(),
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
            "evidence": {"tests_passed": evidence.tests_passed, "faults": evidence.planted_faults},
            "items": items.collect::<Vec<_>>(),
            "sections": [
                ["Why it waits for a person", state.hold.iter().map(|hold| &hold.problem.reason).collect::<Vec<_>>()],
                ["Failed checks", evidence.findings],
                ["Other findings of the auditor", state.review.verdict.iter().flatten().filter(|it| it.item.is_none()).map(|it| &it.reason).collect::<Vec<_>>()],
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
