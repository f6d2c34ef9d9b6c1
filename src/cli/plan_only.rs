use anyhow::Result;

use super::options::{PlanFlags, RepoFlag, TaskDirArg};
use super::output::Output;
use super::specification::PrdFlag;
use super::summary;
use crate::engine::Engine;
use crate::util::error::Exit;

/// Plan the PRD and show the plan for review. Nothing is built
///
/// Without --prd, the PRD is PRD.md in DIR, or its only Markdown file. One planner call writes task.yaml and contracts/. Edit task.yaml as you like, then `autoknit run`.
/// After an edit of the PRD, it amends the plan instead, and shows the difference.
#[derive(clap::Args)]
pub struct PlanOnlyArgs {
    #[command(flatten)]
    place: TaskDirArg,
    #[command(flatten)]
    prd: PrdFlag,
    /// Replace task.yaml. The old one is kept in .autoknit/
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    repo: RepoFlag,
    #[command(flatten)]
    flags: PlanFlags,
}

pub async fn run(args: &PlanOnlyArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let origin = args.prd.origin()?;
    let dir = args.place.open_in(engine, &args.repo, origin.as_ref())?;
    let shown = args.place.shown(&dir);
    let mut task = engine.open_to_replan(dir, args.flags.flags())?;
    let planned = if !task.dir.plan().exists() || args.force {
        task.make_plan(task.plan_request(origin.as_ref())?).await?
    } else if task.plan().is_ok() && task.is_behind_its_prd()? {
        task.follow_the_prd().await?
    } else {
        return Err(Exit::BadInput.because(
            format!("{} already exists", task.dir.plan().display()),
            "See it with `autoknit summary`, build it with `autoknit run`, or replace it with --force.",
        ));
    };
    summary::show(&planned, &shown, output)
}
