//! Whether a task now asks for something other than what its last run followed. It goes by content, not by dates.

use anyhow::Result;

use crate::journal::{Edit, EditKind};
use crate::planner::planned_prd;
use crate::planner::radius::Pending;
use crate::project::Spec;
use crate::spec::{Plan, Prd};
use crate::util::error::explain;
use crate::util::task_dir::TaskDir;

/// Before the first run, only a broken plan counts.
pub fn unbuilt_edit(dir: &TaskDir, has_begun: bool) -> Option<Edit> {
    examine(dir, has_begun).unwrap_or_else(|error| {
        let failure = explain(&error);
        Some(Edit { kind: EditKind::Broken, message: failure.cause, next_step: failure.next_step })
    })
}

fn examine(dir: &TaskDir, has_begun: bool) -> Result<Option<Edit>> {
    let is_edited = Spec::is_edited_since_run(dir);
    let has_no_kept_plan = !has_begun || !dir.store().exists();
    if is_edited || has_no_kept_plan && dir.plan().exists() {
        require_fit_to_run(dir)?;
    }
    let (kind, message) = match () {
        () if !has_begun => return Ok(None),
        () if Pending::latest(dir)?.is_some() => (EditKind::ChangePlanned, "A change is planned, and not built yet."),
        () if is_edited => (EditKind::Edited, "task.yaml or the PRD has been edited since the last run began."),
        () => return Ok(None),
    };
    Ok(Some(Edit { kind, message: message.into(), next_step: "The next run builds the change.".into() }))
}

fn require_fit_to_run(dir: &TaskDir) -> Result<()> {
    let plan = Plan::read(dir)?;
    // A plan that the PRD has left behind may name sections that are gone, and a run amends it first.
    let is_behind = planned_prd::edit(dir, &plan, &Prd::of_task(dir, &plan.task)?).is_some();
    if is_behind { Ok(()) } else { Spec::with_plan(dir, plan).map(drop) }
}
