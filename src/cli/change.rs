use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::options::{Place, RunFlags, command_for, sentence};
use super::output::{Output, indented, lists, table};
use super::repo::RepoFlag;
use super::setup;
use super::signals::unless_interrupted;
use super::{plan_only, run};
use crate::agent::Crew;
use crate::base::error::Exit;
use crate::base::fs::write_atomic;
use crate::base::task_dir::TaskDir;
use crate::base::text::thousands;
use crate::config::Settings;
use crate::journal::{Change, Journal, Radius};
use crate::plan::{Plan, Prd};
use crate::planner::amend::{self, Amendment};
use crate::planner::radius::{self, Pending};
use crate::project::Spec;
use crate::repo::Store;

/// Change what was built, or an existing repository, from one sentence
///
/// The planner amends task.yaml, and the blast radius is shown before any executor starts. Only the affected modules
/// are reworked. Earlier tests must go on passing as they are, unless the change names them.
#[derive(clap::Args)]
pub struct Args {
    /// What to change, such as "add --dry-run to export"
    request: String,
    #[command(flatten)]
    place: Place,
    /// Amend the plan and show the blast radius. `autoknit run` then builds it
    #[arg(long)]
    plan_only: bool,
    #[command(flatten)]
    repo: RepoFlag,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: &Args, output: Output, interrupt: &CancellationToken) -> Result<Exit> {
    let request = sentence(&args.request, "a change")?;
    let (dir, shown) = args.repo.task_for_change(&args.place, request, output)?;
    let change = unless_interrupted(interrupt, plan(args, request, &dir, output)).await?;
    if args.plan_only {
        let next = format!("Build it with `{}`.", command_for("run", &shown));
        output.result(&json!({"task_dir": dir.root(), "change": change}), || describe(&change) + &next)?;
        return Ok(Exit::Done);
    }
    output.note(&describe(&change));
    run::build(&dir, &shown, &args.flags.overrides(), None, output, interrupt).await
}

async fn plan(args: &Args, request: &str, dir: &TaskDir, output: Output) -> Result<Change> {
    let is_new = !dir.plan().exists() && dir.linked_repository().is_some();
    let from_plan = if is_new { json!(null) } else { Plan::read(dir)?.settings };
    let settings = Settings::load(dir.root(), from_plan, &args.flags.overrides())?;
    let crew = Crew::new(setup::agent(&settings, dir)?, settings, Arc::new(Journal::open(dir)?));
    let amendment = if is_new {
        let prd = format!("# Change\n\n{request}\n");
        if Prd::find(dir).is_some_and(|path| !Prd::read(&path).is_ok_and(|known| known.text == prd)) {
            return Err(Exit::BadInput.because(
                "this task's PRD has no plan yet",
                "Plan it with `autoknit plan-only`, or make the change in another folder.",
            ));
        }
        write_atomic(&dir.root().join("PRD.md"), prd)?;
        plan_only::plan(dir, plan_only::request(dir, None)?, &crew, output).await?;
        Amendment { before: Spec::load(dir)?, after: Spec::load(dir)?, expected: Default::default() }
    } else {
        plan_only::follow_the_prd(dir, &crew, output).await?;
        amended(dir, Some(request), &crew, output).await?
    };
    let store = Store::open_bare(&dir.store())?;
    let change = crew.journal.view(|state| radius::forecast(request, &amendment, state, &store, &crew.settings))?;
    Pending::add(&amendment, &change)?;
    amendment.save().map(|()| change)
}

/// Asks the planner, and shows what it has made of task.yaml.
pub async fn amended(dir: &TaskDir, request: Option<&str>, crew: &Crew, output: Output) -> Result<Amendment> {
    let amendment = plan_only::with_progress(crew, output, amend::amend(dir, request, crew)).await?;
    output.note(&match amendment.difference() {
        same if same.is_empty() => "task.yaml needs no edit.\n".into(),
        lines => format!("task.yaml changes like this. The old one is kept in .autoknit/.\n{}", indented(&lines)),
    });
    Ok(amendment)
}

fn describe(Change { forecast, .. }: &Change) -> String {
    let Radius { modules, retested, files, symbols, tests, tokens } = forecast;
    let reach = lists([
        ("modules", modules),
        ("re-tested", retested),
        ("files", files),
        ("symbols", symbols),
        ("tests", tests),
    ]);
    format!(
        "Blast radius\n{reach}Estimate: up to about {} billable tokens, plus the model's reasoning and any repairs.\n",
        shown(*tokens)
    )
}

fn shown(count: Option<u64>) -> String {
    count.map_or("unknown".into(), thousands)
}

pub fn forecast_beside_actual(change: &Change) -> String {
    let (forecast, Some(actual)) = (&change.forecast, &change.actual) else { return String::new() };
    let counts = |radius: &Radius| {
        [radius.modules.len(), radius.retested.len(), radius.files.len(), radius.symbols.len(), radius.tests.len()]
            .map(|count| Some(count as u64))
            .into_iter()
            .chain([radius.tokens])
    };
    let rows = ["modules", "re-tested", "files", "symbols", "tests", "tokens"]
        .into_iter()
        .zip(counts(forecast).zip(counts(actual)));
    let rows = rows.map(|(label, (expected, real))| [label.to_owned(), shown(expected), shown(real)]);
    let surprises = lists([
        ("not forecast", &(&actual.files - &forecast.files)),
        ("not touched", &(&forecast.files - &actual.files)),
    ]);
    format!("\n{}{surprises}", table(["the change", ">forecast", ">actual"], rows))
}
