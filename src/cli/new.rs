use std::path::PathBuf;

use anyhow::Result;

use super::options::PlanFlags;
use super::output::Output;
use super::{specification, summary};
use crate::engine::Engine;
use crate::util::error::Exit;

/// Make a task directory for a PRD, and plan it
#[derive(clap::Args)]
pub struct NewArgs {
    /// The specification: files, a folder, or - for standard input. The task keeps a copy, and follows edits of either
    #[arg(required = true)]
    prd: Vec<PathBuf>,
    /// The name of the task and its directory [default: the PRD's file name]
    #[arg(long)]
    name: Option<String>,
    /// Where to make the task directory
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    out: PathBuf,
    /// Recorded in task.yaml
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    #[command(flatten)]
    flags: PlanFlags,
}

pub async fn run(args: &NewArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let origin = specification::origin(&args.prd)?;
    let usual = origin.name().unwrap_or("task".into());
    // The specification's own folder may have that name.
    let is_taken = args.prd[0].is_dir() && args.out.join(&usual).canonicalize().ok() == args.prd[0].canonicalize().ok();
    let name = args.name.clone().unwrap_or(if is_taken { usual + "-task" } else { usual });
    if name.trim_matches(['.', ' ']).is_empty() || name.contains(['/', '\\']) {
        return Err(Exit::BadInput
            .because(format!("`{name}` cannot name a folder"), "Give a plain --name, and the place with --out."));
    }
    let path = args.out.join(&name);
    let planned =
        engine.create_task(&path, &origin, [args.name.clone(), args.owner.clone()], args.flags.flags()).await?;
    summary::show(&planned, path.strip_prefix(".").unwrap_or(&path), output)
}
