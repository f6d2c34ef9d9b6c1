use std::path::Path;

use anyhow::Result;

use super::options::{RepoFlag, RunFlags, TaskDirArg};
use super::output::Output;
use super::{forecast, harness, question, status};
use crate::engine::{BuildOutcome, Engine};
use crate::harness::run::TeamTask;
use crate::journal::{Journal, Status};
use crate::util::error::Exit;

/// Build every module and merge them, planning first if there is no plan
///
/// A run that was stopped, for any reason, carries on where it was and repeats no finished work.
/// After an edit of task.yaml or the PRD, only the affected modules are reworked.
/// The result is merged/, a git repository that stands alone, or with --repo a branch.
#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// Only carry on: fail if no run was started here
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    repo: RepoFlag,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: &RunArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let (dir, flags) = (args.place.open_in(engine, &args.repo, None)?, args.flags.flags());
    if let Some(order) = TeamTask::of(&dir)? {
        return harness::run::show(&engine.resume_team(dir, order, flags).await?, output);
    }
    if args.resume && Journal::read(&dir)?.status == Status::NotStarted {
        return Err(Exit::BadInput.because("there is no run to resume here", "Start one with `autoknit run`."));
    }
    let shown = args.place.shown(&dir);
    show(engine.open(dir, flags)?.build().await?, &shown, output)
}

pub fn show(outcome: BuildOutcome, shown_dir: &Path, output: Output) -> Result<Exit> {
    let BuildOutcome { exit, snapshot, change, questions, overdue_proposals } = outcome;
    let comparison = change.as_ref().map(forecast::beside_actual).unwrap_or_default();
    let reminder = harness::run::reminder(overdue_proposals);
    let assumptions = question::assumptions(&questions, shown_dir);
    let mut result = serde_json::to_value(&snapshot)?;
    result["questions"] = serde_json::to_value(questions)?;
    output.result(&result, || {
        format!("{comparison}\n{}\n{assumptions}{reminder}", status::describe(&snapshot, shown_dir))
    })?;
    Ok(exit)
}
