use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::options::{self, Place, RunFlags};
use super::output::Output;
use super::signals::unless_interrupted;
use super::{plan_only, progress, status, summary};
use crate::agent::Agent;
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::config::{Overrides, Settings};
use crate::journal::{Journal, Status};
use crate::planner::Summary;
use crate::process::keep_awake;
use crate::project::{Crew, Project, Spec};
use crate::scheduler;

/// Build every module and merge them, planning first if there is no plan
///
/// A run that was stopped, for any reason, carries on where it was and repeats no finished work.
/// The result is merged/, a git repository that stands alone.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Only carry on: fail if no run was started here
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: &Args, output: Output, interrupt: &CancellationToken) -> Result<Exit> {
    let dir = args.place.open()?;
    if args.resume && Journal::read(&dir)?.status == Status::NotStarted {
        return Err(Exit::BadInput.because("there is no run to resume here", "Start one with `autoknit run`."));
    }
    let agent = |settings: &Settings| Ok(options::dsh(settings, &dir)? as Arc<dyn Agent>);
    build(&dir, &args.place.dir, &args.flags.overrides(), agent, output, interrupt).await
}

/// The input is checked first, then the machine, and only then is anything written or paid for.
pub async fn build(
    dir: &TaskDir,
    shown_dir: &Path,
    overrides: &Overrides,
    agent: impl FnOnce(&Settings) -> Result<Arc<dyn Agent>>,
    output: Output,
    interrupt: &CancellationToken,
) -> Result<Exit> {
    let spec = dir.plan().exists().then(|| Spec::load(dir)).transpose()?;
    let request = spec.is_none().then(|| plan_only::request(dir, None)).transpose()?;
    let settings_for = |spec: Option<&Spec>| {
        Settings::load(dir.root(), spec.map_or(Value::Null, |spec| spec.plan.settings.clone()), overrides)
    };
    let settings = settings_for(spec.as_ref())?;
    let agent = agent(&settings)?;
    let sandbox = options::sandbox(&settings).await?;
    let journal = Arc::new(Journal::open(dir)?);
    let _awake = keep_awake();

    if let Some(request) = request {
        let crew = Crew::new(Arc::clone(&agent), settings, Arc::clone(&journal));
        unless_interrupted(interrupt, plan_only::plan(dir, request, &crew, output)).await?;
        output.note(&summary::describe(&Summary::load(dir)?));
    }
    let spec = spec.map_or_else(|| Spec::load(dir), Ok)?;
    spec.languages.iter().try_for_each(|language| language.require_program())?;
    let settings = settings_for(Some(&spec))?;
    for name in settings.runtime.without_effect() {
        output.note(&format!("note: runtime.{name} belongs to the Python AutoKnit and has no effect here"));
    }
    let crew = Arc::new(Crew::new(agent, settings.clone(), Arc::clone(&journal)));
    let project = Arc::new(Project::open(spec, settings, Arc::clone(&journal), sandbox)?);
    journal.listen(progress::live(output));
    let exit = scheduler::run(project, crew, interrupt).await;
    // Takes the live display down.
    journal.listen(Box::new(|_, _| {}));
    let exit = exit?;
    let snapshot = journal.snapshot();
    output.result(&snapshot, || format!("\n{}", status::describe(&snapshot, shown_dir)))?;
    Ok(exit)
}
