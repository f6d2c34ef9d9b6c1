//! Specialist teams. The task's folder is the project here.

mod baseline;
mod findings;
mod gates;
mod isolation;
mod learning;
mod shapes;
mod taking_over;
mod telling;

use std::sync::Once;

use autoknit::config::{Flags, LastingFlags};
use autoknit::harness::ProjectDir;
use autoknit::harness::run::TeamTask;
use autoknit::util::task_dir::TaskDir;

use crate::fixture::*;
use crate::shared::teams::*;
use crate::{ended, try_block_on};

impl Task {
    fn run_team(&self, job: &str) -> Outcome {
        self.run_team_with(job, Flags::default())
    }

    /// The exit code of the team `crew`, with its result as JSON in `stdout`, and what `status` says in `text`.
    fn run_team_with(&self, job: &str, flags: Flags) -> Outcome {
        remove_old_runs();
        let outcome = try_block_on(async {
            let harness = ProjectDir::at(&self.root)?.load("crew")?;
            self.engine().run_team(&harness, TeamTask::new(&harness, job, false), flags, false).await
        });
        ended(outcome, |outcome| {
            let mut result = json!(outcome);
            result["overdue_proposals"] = outcome.overdue_proposals.into();
            let status = Outcome::of(self.command(BINARY).arg("status").arg(&outcome.task_dir).spawn().unwrap());
            Outcome { code: Some(outcome.exit as i32), stdout: result.to_string(), ..status.exits(0) }
        })
    }
}

/// In this process a team's run lies under the shared home, where it outlasts its test.
fn remove_old_runs() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        for run in shared_home().join("tasks").read_dir().into_iter().flatten().flatten() {
            let order = TaskDir::open(&run.path()).and_then(|dir| TeamTask::of(&dir));
            if order.ok().flatten().is_some_and(|order| !order.project.exists()) {
                let _ = std::fs::remove_dir_all(run.path());
            }
        }
    });
}

/// Runs the task `tidy`, and returns the result with the journal as `events`.
#[track_caller]
fn tidy(task: &Task, exit: i32) -> Value {
    with_events(task, task.run_team("tidy").exits(exit))
}

fn opens(request: &Request, role: &str, step: &str) -> bool {
    request.role == role && request.module == step && !request.answers_tools
}
