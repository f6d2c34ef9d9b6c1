//! Specialist teams. The task's folder is the project here, and its runs lie under a home of its own.

mod building;
mod claude_code;
mod daily_use;
mod gates;
mod isolation;
mod learning;
mod managing;
mod shapes;

use crate::fixture::*;
pub use crate::shared::teams::*;

/// Runs the task `tidy`, and returns the result with the journal as `events`.
#[track_caller]
fn tidy(task: &Task, exit: i32) -> Value {
    with_events(task, task.run("harness run crew tidy --json").exits(exit))
}
