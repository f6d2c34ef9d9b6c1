use std::path::PathBuf;

use anyhow::Result;

use super::options::{PlanFlags, RepoFlag, TaskDirArg};
use super::output::Output;
use super::summary;
use crate::engine::Engine;
use crate::util::error::Exit;

/// Plan the PRD and show the plan for review. Nothing is built
///
/// One planner call writes task.yaml and contracts/. Edit task.yaml as you like, then `autoknit run`.
/// After an edit of the PRD, it amends the plan instead, and shows the difference.
#[derive(clap::Args)]
pub struct PlanOnlyArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// The PRD [default: PRD.md in DIR, or its only Markdown file]
    #[arg(long, value_name = "FILE")]
    prd: Option<PathBuf>,
    /// Replace task.yaml. The old one is kept in .autoknit/
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    repo: RepoFlag,
    #[command(flatten)]
    flags: PlanFlags,
}

pub async fn run(args: &PlanOnlyArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let dir = args.place.open_in(engine, &args.repo, args.prd.as_deref())?;
    let shown = args.place.shown(&dir);
    let mut task = engine.open_to_replan(dir, args.flags.flags())?;
    let planned = if !task.dir.plan().exists() || args.force {
        task.make_plan(task.plan_request(args.prd.as_deref())?).await?
    } else if task.is_behind_its_prd().unwrap_or(false) {
        task.follow_the_prd().await?
    } else {
        return Err(Exit::BadInput.because(
            format!("{} already exists", task.dir.plan().display()),
            "See it with `autoknit summary`, build it with `autoknit run`, or replace it with --force.",
        ));
    };
    summary::show(&planned, &shown, output)
}
