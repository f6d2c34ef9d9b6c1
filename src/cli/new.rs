use std::path::PathBuf;

use anyhow::Result;

use super::options::PlanFlags;
use super::output::Output;
use super::summary;
use crate::engine::Engine;
use crate::planner::PlanRequest;
use crate::spec::Prd;
use crate::util::error::Exit;

/// Make a task directory for a PRD, and plan it
#[derive(clap::Args)]
pub struct NewArgs {
    /// The PRD, which is copied into the new directory
    prd: PathBuf,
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
    let prd = Prd::read(&args.prd)?;
    let name =
        args.name.clone().unwrap_or_else(|| args.prd.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    if name.trim_matches(['.', ' ']).is_empty() || name.contains(['/', '\\']) {
        return Err(Exit::BadInput
            .because(format!("`{name}` cannot name a folder"), "Give a plain --name, and the place with --out."));
    }
    let path = args.out.join(&name);
    let request =
        PlanRequest { prd, prd_path: args.prd.clone(), name: args.name.clone(), owner: args.owner.clone(), repo: None };
    let planned = engine.create_task(&path, request, args.flags.flags()).await?;
    summary::show(&planned, path.strip_prefix(".").unwrap_or(&path), output)
}
