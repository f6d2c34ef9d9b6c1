use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::options::{Place, RunFlags};
use super::output::Output;
use super::repo::RepoFlag;
use super::setup;
use super::signals::unless_interrupted;
use super::{change, harness, plan_only, progress, status, summary};
use crate::agent::{Agent, Crew};
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::config::{Overrides, Settings};
use crate::harness::Harness;
use crate::harness::run::Order;
use crate::journal::{Journal, Status};
use crate::plan::Plan;
use crate::planner::Summary;
use crate::planner::amend::prd_edit;
use crate::process::keep_awake;
use crate::project::{Project, Spec};
use crate::scheduler::{self, Modules};

/// Build every module and merge them, planning first if there is no plan
///
/// A run that was stopped, for any reason, carries on where it was and repeats no finished work.
/// After an edit of task.yaml or the PRD, only the affected modules are reworked.
/// The result is merged/, a git repository that stands alone, or with --repo a branch.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Only carry on: fail if no run was started here
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    repo: RepoFlag,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: &Args, output: Output, interrupt: &CancellationToken) -> Result<Exit> {
    let (dir, shown) = args.repo.task(&args.place, None, output)?;
    if let Some(order) = Order::of(&dir)? {
        return harness::run::carry_on(&dir, order, &args.flags.overrides(), output, interrupt).await;
    }
    if args.resume && Journal::read(&dir)?.status == Status::NotStarted {
        return Err(Exit::BadInput.because("there is no run to resume here", "Start one with `autoknit run`."));
    }
    build(&dir, &shown, &args.flags.overrides(), None, output, interrupt).await
}

/// The input is checked first, then the machine, and only then is anything written or paid for.
/// A `replayed` agent takes the place of the user's, and of their team.
pub async fn build(
    dir: &TaskDir,
    shown_dir: &Path,
    overrides: &Overrides,
    replayed: Option<Arc<dyn Agent>>,
    output: Output,
    interrupt: &CancellationToken,
) -> Result<Exit> {
    let plan = dir.plan().exists().then(|| Plan::read(dir)).transpose()?;
    let request = plan.is_none().then(|| plan_only::request(dir, None)).transpose()?;
    // A plan that the PRD has left behind may name sections that are gone.
    let is_behind = plan.as_ref().map(|plan| prd_edit(dir, plan)).transpose()?.flatten().is_some();
    let spec = (plan.is_some() && !is_behind).then(|| Spec::load(dir)).transpose()?;
    let harness = if replayed.is_some() { None } else { Harness::active(dir, plan.as_ref())? };
    let settings = Settings::load(dir.root(), plan.map_or(Value::Null, |plan| plan.settings), overrides)?;
    let agent = replayed.map_or_else(|| setup::agent(&settings, dir), Ok)?;
    let sandbox = setup::sandbox(&settings).await?;
    let journal = Arc::new(Journal::open(dir)?);
    let _awake = keep_awake();

    let crew = Crew::new(Arc::clone(&agent), settings, Arc::clone(&journal));
    if let Some(request) = request {
        unless_interrupted(interrupt, plan_only::plan(dir, request, &crew, output)).await?;
        output.note(&summary::describe(&Summary::load(dir)?));
    } else if is_behind {
        unless_interrupted(interrupt, plan_only::follow_the_prd(dir, &crew, output)).await?;
    }
    drop(crew);
    let spec = spec.map_or_else(|| Spec::load(dir), Ok)?;
    spec.languages.iter().try_for_each(|language| language.require_program())?;
    let settings = Settings::load(dir.root(), spec.plan.settings.clone(), overrides)?;
    for name in settings.runtime.without_effect() {
        output.note(&format!("note: runtime.{name} belongs to the Python AutoKnit and has no effect here"));
    }
    let crew = Crew::new(agent, settings.clone(), Arc::clone(&journal));
    let mut project = Project::open(spec, settings.clone(), Arc::clone(&journal), sandbox)?;
    if let Some(harness) = &harness {
        output.note(&format!("Working with the team {} of {}.", harness.name, harness.site.root.display()));
        project.team = Some(harness.team(&settings)?);
        harness.site.remember_run(dir)?;
    }
    let earlier_change = journal.view(|state| state.change.clone());
    journal.listen(progress::live(output));
    let exit = scheduler::run(Arc::new(Modules { project, crew }), interrupt).await;
    // Takes the live display down.
    journal.listen(Box::new(|_, _| {}));
    let exit = exit?;
    let snapshot = journal.snapshot();
    let change = snapshot.change.as_ref().filter(|change| Some(*change) != earlier_change.as_ref());
    let comparison = change.map(change::forecast_beside_actual).unwrap_or_default();
    let reminder = harness.map(|harness| harness::run::reminder(&harness, &settings)).unwrap_or_default();
    output.result(&snapshot, || format!("{comparison}\n{}\n{reminder}", status::describe(&snapshot, shown_dir)))?;
    Ok(exit)
}
