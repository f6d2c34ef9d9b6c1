use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::options::{Place, PlanFlags};
use super::output::Output;
use super::repo::RepoFlag;
use super::setup;
use super::{change, progress, summary};
use crate::agent::{AgentFault, Crew, Halt};
use crate::base::error::Exit;
use crate::base::fs::write_atomic;
use crate::base::task_dir::TaskDir;
use crate::config::{Role, Settings};
use crate::journal::Journal;
use crate::plan::{Plan, Prd};
use crate::planner::amend::prd_edit;
use crate::planner::{self, Request};
use crate::project::Spec;

/// Plan the PRD and show the plan for review. Nothing is built
///
/// One planner call writes task.yaml and contracts/. Edit task.yaml as you like, then `autoknit run`.
/// After an edit of the PRD, it amends the plan instead, and shows the difference.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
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

pub async fn run(args: &Args, output: Output) -> Result<Exit> {
    let (dir, shown) = args.repo.task(&args.place, args.prd.as_deref(), output)?;
    if !dir.plan().exists() || args.force {
        return plan_and_show(&dir, &shown, request(&dir, args.prd.as_deref())?, &args.flags, output).await;
    }
    let Some(plan) = Plan::read(&dir).ok().filter(|plan| prd_edit(&dir, plan).is_ok_and(|edit| edit.is_some())) else {
        return Err(Exit::BadInput.because(
            format!("{} already exists", dir.plan().display()),
            "See it with `autoknit summary`, build it with `autoknit run`, or replace it with --force.",
        ));
    };
    let settings = Settings::load(dir.root(), plan.settings, &args.flags.overrides())?;
    let crew = Crew::new(setup::agent(&settings, &dir)?, settings, Arc::new(Journal::open(&dir)?));
    follow_the_prd(&dir, &crew, output).await?;
    summary::show(&dir, &shown, output)
}

/// Amends the plan if the PRD has been edited since it was made.
pub async fn follow_the_prd(dir: &TaskDir, crew: &Crew, output: Output) -> Result<()> {
    // It may be edited again while the planner is at work.
    while prd_edit(dir, &Plan::read(dir)?)?.is_some() {
        output.note("The PRD has changed.");
        change::amended(dir, None, crew, output).await?.save()?;
        planner::write_contracts(&Spec::load(dir)?)?;
    }
    Ok(())
}

pub fn request(dir: &TaskDir, named: Option<&Path>) -> Result<Request> {
    let path = named
        .map(|path| if path.exists() { path.to_owned() } else { dir.root().join(path) })
        .or_else(|| Prd::find(dir));
    let path = path.ok_or_else(|| {
        Exit::BadInput.because(
            format!("there is no PRD.md in {}", dir.root().display()),
            dir.advice("Write one, or plan another file with `autoknit plan-only --prd FILE`."),
        )
    })?;
    let repo = Plan::read(dir).ok().and_then(|plan| plan.task.repo).or_else(|| dir.linked_repository());
    let (prd, repo) = (Prd::read(&path)?, repo.map(|repo| dir.root().join(repo)));
    Ok(Request { prd, prd_path: path.canonicalize().unwrap_or(path), name: None, owner: None, repo })
}

pub async fn plan_and_show(
    dir: &TaskDir,
    shown_dir: &Path,
    request: Request,
    flags: &PlanFlags,
    output: Output,
) -> Result<Exit> {
    let from_old_plan = Plan::read(dir).map(|plan| plan.settings).unwrap_or_default();
    let settings = Settings::load(dir.root(), from_old_plan, &flags.overrides())?;
    let agent = setup::agent(&settings, dir)?;
    let journal = Arc::new(Journal::open(dir)?);
    plan(dir, request, &Crew::new(agent, settings, journal), output).await?;
    summary::show(dir, shown_dir, output)
}

pub async fn plan(dir: &TaskDir, mut request: Request, crew: &Crew, output: Output) -> Result<()> {
    // A task directory stands alone, so a PRD from elsewhere is copied in where there is room for it.
    if !request.prd_path.starts_with(dir.root()) && Prd::find(dir).is_none() {
        request.prd_path = dir.root().join("PRD.md");
        write_atomic(&request.prd_path, &request.prd.text)?;
    }
    with_progress(crew, output, planner::plan(dir, &request, crew)).await?;
    follow_the_prd(dir, crew, output).await?;
    planner::write_contracts(&Spec::load(dir)?)
}

pub async fn with_progress<T>(crew: &Crew, output: Output, planning: impl Future<Output = Result<T>>) -> Result<T> {
    output.note(&format!("Planning with {}…", crew.settings.models.route(Role::Planner).label()));
    crew.journal.listen(progress::lines(output));
    planning.await.map_err(|error| match error.downcast_ref::<Halt>() {
        Some(halt) => Exit::NeedsPerson.because(halt.to_string(), halt.next_step()),
        None if error.is::<AgentFault>() => {
            Exit::NotReady.because(error.to_string(), "Check the service and `autoknit doctor`, then try again.")
        }
        None => error,
    })
}
