//! What the planner of a new project is told about its shape, and what it may not plan.

use anyhow::Result;
use serde_json::json;

use crate::spec::{Commands, OneOrMany, Plan};
use crate::toolchain::{self, Manifests};
use crate::util::template;

pub fn prompt() -> Result<String> {
    let languages: Vec<&str> = toolchain::ALL.iter().rev().map(|toolchain| toolchain.prompts.planning.trim()).collect();
    template::render(include_str!("new_project.md"), json!({"languages": languages}))
}

/// The checks are at their strongest with the program's own runners.
pub fn fault(plan: &Plan) -> Option<String> {
    let are_all_known = plan.modules.iter().all(|module| toolchain::named(&module.language).is_some());
    let for_checks = Commands { start: OneOrMany::NotGiven, ready: OneOrMany::NotGiven, ..plan.task.commands.clone() };
    (are_all_known && Manifests::of(plan) == Manifests::Template && for_checks != Commands::default())
        .then(|| "with the template, `commands` has only `start` and `ready`; leave the others out.".into())
}
