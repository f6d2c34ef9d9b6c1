use anyhow::Result;
use serde_json::json;

use super::options::{RepoFlag, RunFlags, TaskDirArg, sentence};
use super::output::Output;
use super::{forecast, run};
use crate::engine::Engine;
use crate::util::error::Exit;
use crate::util::text::command_for;

/// Change what was built, or an existing repository, from one sentence
///
/// The planner amends task.yaml, and the blast radius is shown before any executor starts. Only the affected modules
/// are reworked. Earlier tests must go on passing as they are, unless the change names them.
#[derive(clap::Args)]
pub struct ChangeArgs {
    /// What to change, such as "add --dry-run to export"
    request: String,
    #[command(flatten)]
    place: TaskDirArg,
    /// Amend the plan and show the blast radius. `autoknit run` then builds it
    #[arg(long)]
    plan_only: bool,
    #[command(flatten)]
    repo: RepoFlag,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: &ChangeArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let request = sentence(&args.request, "a change")?;
    let dir = match &args.repo.repo {
        Some(repository) => engine.task_for_change(&args.place.dir, repository, request)?,
        None => args.place.open()?,
    };
    let shown = args.place.shown(&dir);
    let mut task = engine.open(dir, args.flags.flags())?;
    if !args.plan_only {
        return run::show(task.change(request).await?, &shown, output);
    }
    let change = task.plan_change(request).await?;
    let next = format!("Build it with `{}`.", command_for("run", &shown));
    output.result(&json!({"task_dir": task.dir.root(), "change": change}), || forecast::describe(&change) + &next)?;
    Ok(Exit::Done)
}
