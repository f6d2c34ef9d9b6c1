//! What the planner of a new project is told about its shape, and what it may not plan.

use anyhow::Result;
use serde_json::json;

use crate::spec::Plan;
use crate::toolchain;
use crate::util::template;

pub fn prompt() -> Result<String> {
    let languages: Vec<&str> = toolchain::ALL.iter().rev().map(|toolchain| toolchain.prompts.planning.trim()).collect();
    template::render(include_str!("new_project.md"), json!({"languages": languages}))
}

/// The checks are at their strongest with the program's own runners.
pub fn fault(plan: &Plan) -> Option<String> {
    let are_all_known = plan.modules.iter().all(|module| toolchain::named(&module.language).is_some());
    (are_all_known && plan.task.commands != Default::default())
        .then(|| "`commands` is only for other languages; leave it out.".into())
}
