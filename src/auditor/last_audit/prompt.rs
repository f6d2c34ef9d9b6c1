//! What the last auditor is told.

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use super::claim::Claim;
use crate::agent::Tool;
use crate::gates::Product;
use crate::git::{Files, changed_paths};
use crate::journal::UseFinding;
use crate::project::Project;
use crate::spec::{Attachment, Module, Statement};
use crate::util::{ModuleId, template};

pub const RULES: &str = include_str!("system.md");
/// Where the auditor finds the PRD, if it is shown only some sections.
const WHOLE_PRD: &str = "WHOLE-PRD.md";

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

/// With `own_tools`, it follows the briefing, which holds the PRD, offers more tools and lacks this auditor's rules.
pub fn write(
    project: &Project,
    files: &Files,
    product: &Product,
    errand: Errand,
    own_tools: Option<&[Tool]>,
) -> Result<String> {
    let (spec, plan) = (&project.spec, &project.spec.plan);
    let (leaves, said, assumptions) = project.journal.view(|state| {
        let decided = state.modules.values().flat_map(|module| &module.guidance.texts);
        // A task that began with a change has that as its PRD.
        let requests = state.requests.iter().filter(|request| !spec.prd.text.trim_end().ends_with(request.as_str()));
        let said: IndexSet<String> = requests.chain(decided).cloned().collect();
        (state.leaves(), said, state.assumptions())
    });
    let ids = |statements: Vec<&Statement>| Vec::from_iter(statements.into_iter().map(|it| it.id.clone()));
    let attachments = spec.prd.attachments.iter().map(|file| (file, plan.attachments.get(&file.name)));
    let changed = changed_paths(&project.base.files, &product.copy.files);
    let (mut prd, reworked) = (spec.statements.mark(&spec.prd.text), reworked(project));
    if !reworked.is_empty() {
        product.leave(WHOLE_PRD, &prd)?;
        let mut joined = Module::default();
        for module in reworked.iter().map(|id| project.module(id)) {
            joined.covers.extend(module.covers.iter().cloned());
            joined.acceptance.extend(module.acceptance.iter().cloned());
        }
        prd = spec.requirements_with_ids(&joined).join("\n\n");
    }
    let left_out = Vec::from_iter(spec.left_out().into_iter().filter(|it| prd.contains(&it.id)));
    let values = json!({
        "rules": own_tools.map(|_| RULES),
        "tools": own_tools.map(|tools| Vec::from_iter(tools.iter().map(|tool| tool.name()))),
        "placed": Vec::from_iter(&plan.attachments),
        "prd": prd,
        "reworked": reworked,
        "whole_prd": WHOLE_PRD,
        "attachments": Attachment::describe_all(attachments),
        "decisions": plan.decisions(),
        "said": said,
        "assumptions": assumptions,
        "will_not_have": plan.task.prediction_baseline.will_not_have,
        "out_of_scope": ids(left_out),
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

/// The modules to try again in a new project that has passed before. None of them if all of it is to be tried.
pub fn reworked(project: &Project) -> Vec<ModuleId> {
    let spec = &project.spec;
    let (leaves, since) = project.journal.view(|state| (state.leaves(), state.last_audit.landed_since.clone()));
    let reworked = Vec::from_iter(leaves.iter().filter(|id| since.as_ref().is_none_or(|it| it.contains(*id))).cloned());
    let has_unplanned = spec.statements.unplanned(&spec.plan).is_some_and(|statements| !statements.is_empty());
    if spec.is_a_change() || has_unplanned || reworked.len() == leaves.len() { Vec::new() } else { reworked }
}
