//! What the last auditor is told.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::claim::Claim;
use crate::gates::Product;
use crate::git::{Files, changed_paths};
use crate::journal::UseFinding;
use crate::project::Project;
use crate::spec::{Attachment, Statement};
use crate::util::template;

/// What it is asked for.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Errand<'a> {
    TryAll {
        mended: &'a [UseFinding],
    },
    /// Each claim's `got` is all that its command has printed.
    Weigh {
        claims: &'a [Claim],
    },
}

pub fn write(project: &Project, files: &Files, product: &Product, errand: Errand) -> Result<String> {
    let (spec, plan) = (&project.spec, &project.spec.plan);
    let (leaves, said, assumptions) = project.journal.view(|state| {
        let decided = state.modules.values().flat_map(|module| &module.guidance.texts);
        let said: indexmap::IndexSet<String> = state.requests.iter().chain(decided).cloned().collect();
        (state.leaves(), said, state.assumptions())
    });
    let ids = |statements: Vec<&Statement>| Vec::from_iter(statements.into_iter().map(|it| it.id.clone()));
    let attachments = spec.prd.attachments.iter().map(|file| (file, plan.attachments.get(&file.name)));
    let changed = changed_paths(&project.base.files, &product.copy.files);
    let values = json!({
        "prd": spec.statements.mark(&spec.prd.text),
        "attachments": Attachment::describe_all(attachments),
        "decisions": plan.decisions(),
        "said": said,
        "assumptions": assumptions,
        "will_not_have": plan.task.prediction_baseline.will_not_have,
        "out_of_scope": ids(spec.left_out()),
        "unplanned": ids(spec.statements.unplanned(plan).unwrap_or_default()),
        "modules": Vec::from_iter(leaves.iter().map(|id| project.module(id))),
        "changed": spec.is_a_change().then(|| Vec::from_iter(changed.iter().take(100))),
        "programs": product.programs(),
        "commands": json!({"build": *project.commands_for(files).build, "start": *project.commands_for(files).start}),
        "calls": project.settings.runtime.last_audit_calls,
        "errand": errand,
    });
    template::render(include_str!("prompt.md"), values)
}
