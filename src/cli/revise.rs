use anyhow::Result;

use super::options::{PlanFlags, TaskDirArg, sentence};
use super::output::Output;
use super::summary;
use crate::engine::Engine;
use crate::util::error::Exit;

/// Change a plan that is not built yet, from one sentence
///
/// The planner edits task.yaml, and the difference is shown. The sentence is kept in the plan, and outranks the PRD.
#[derive(clap::Args)]
pub struct ReviseArgs {
    /// What to change, such as "leave out the export, and keep the data in SQLite"
    request: String,
    #[command(flatten)]
    place: TaskDirArg,
    #[command(flatten)]
    flags: PlanFlags,
}

pub async fn run(args: &ReviseArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let request = sentence(&args.request, "a revision")?;
    let revised = engine.open(args.place.open()?, args.flags.flags())?.revise(request).await?;
    summary::show(&revised, &args.place.dir, output)
}
