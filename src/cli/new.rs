use std::path::PathBuf;

use anyhow::{Context, Result};

use super::options::PlanFlags;
use super::output::Output;
use super::plan_only;
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::plan::Prd;
use crate::planner::Request;

/// Make a task directory for a PRD, and plan it
#[derive(clap::Args)]
pub struct Args {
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

pub async fn run(args: &Args, output: Output) -> Result<Exit> {
    let prd = Prd::read(&args.prd)?;
    let name =
        args.name.clone().unwrap_or_else(|| args.prd.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    if name.trim_matches(['.', ' ']).is_empty() || name.contains(['/', '\\']) {
        return Err(Exit::BadInput
            .because(format!("`{name}` cannot name a folder"), "Give a plain --name, and the place with --out."));
    }
    let path = args.out.join(&name);
    // What an earlier, failed attempt left is no obstacle.
    let is_ours = |entry: std::fs::DirEntry| {
        entry.file_name() == ".autoknit"
            || entry.file_name() == "PRD.md" && Prd::read(&entry.path()).is_ok_and(|old| old.text == prd.text)
    };
    if path.exists() && !path.read_dir().is_ok_and(|entries| entries.flatten().all(is_ours)) {
        return Err(
            Exit::BadInput.because(format!("{} already exists", path.display()), "Choose another --name or --out.")
        );
    }
    std::fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
    let dir = TaskDir::open(&path)?;
    let prd_path = Prd::find(&dir).unwrap_or_else(|| args.prd.clone());
    let request = Request { prd, prd_path, name: args.name.clone(), owner: args.owner.clone(), repo: None };
    let planned =
        plan_only::plan_and_show(&dir, path.strip_prefix(".").unwrap_or(&path), request, &args.flags, output).await;
    // Succeeds only if nothing was written.
    let _ = std::fs::remove_dir(&path);
    planned
}
