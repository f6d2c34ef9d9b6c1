use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::dry_run::dry_run;
use super::settings;
use crate::agent::Crew;
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::base::text::{bullets, count};
use crate::cli::options::{RunFlags, quoted, sentence};
use crate::cli::output::{Output, indented};
use crate::cli::repo::elsewhere;
use crate::cli::signals::unless_interrupted;
use crate::cli::{progress, setup, status};
use crate::config::{Overrides, Settings};
use crate::harness::flow::Flow;
use crate::harness::run::{self, Order, Run};
use crate::harness::{Harness, Site, learning};
use crate::journal::{Journal, Status, now_ms};
use crate::process::keep_awake;
use crate::scheduler;

/// Have a team do a task in the project, and hold the result to its sprint contract
///
/// The changes are left in your working tree, uncommitted. The same command carries on an unfinished run.
#[derive(clap::Args)]
pub struct Args {
    /// The team
    name: String,
    /// What to do
    #[arg(required_unless_present_any = ["discover", "dry_run"])]
    task: Option<String>,
    /// Only look, and queue what is found, as a scheduled run does. The task then defaults to the team's domain
    #[arg(long)]
    discover: bool,
    /// Show the steps and their models, and try the contract's commands. No model is called
    #[arg(long)]
    dry_run: bool,
    /// Start again, even if a run of this task is unfinished
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(site: &Site, args: &Args, output: Output, interrupt: &CancellationToken) -> Result<Exit> {
    let (harness, overrides) = (site.load(&args.name)?, args.flags.overrides());
    let settings = settings(site, &overrides)?;
    if args.dry_run {
        let trial = unless_interrupted(interrupt, dry_run(&harness, &settings, args.discover)).await?;
        return output.result(&trial, || trial.describe()).map(|()| Exit::Done);
    }
    let usual = format!("Look for problems in this field: {}", harness.manifest.domain);
    let order = Order::new(&harness, sentence(args.task.as_ref().unwrap_or(&usual), "a task")?, args.discover);
    let nodes = run::nodes(&Flow::new(&harness.manifest, &harness.team(&settings)?, args.discover), &settings);
    let dir = match order.unfinished(&nodes)?.filter(|_| !args.fresh) {
        Some(dir) => dir,
        None => {
            order.begin(&elsewhere(&site.root, &now_ms().to_string(), &format!("{} {}", harness.name, order.task)))?
        }
    };
    let exit = carry_on(&dir, order, &overrides, output, interrupt).await;
    // A run that could not start leaves nothing behind.
    if exit.is_err() && Journal::read(&dir).is_ok_and(|state| state.modules.is_empty()) && !Journal::is_in_use(&dir) {
        let _ = std::fs::remove_dir_all(dir.root());
    }
    exit
}

pub async fn carry_on(
    dir: &TaskDir,
    order: Order,
    overrides: &Overrides,
    output: Output,
    interrupt: &CancellationToken,
) -> Result<Exit> {
    let site = Site::at(&order.project)?;
    let (harness, settings) = (site.load(&order.team)?, settings(&site, overrides)?);
    let (agent, sandbox) = (setup::agent(&settings, dir)?, setup::sandbox(&settings).await?);
    let journal = Arc::new(Journal::open(dir)?);
    let (mut exit, queued_before) = (Exit::Done, site.records()?.findings.len());
    // The project has moved on since, and that is not this run's to judge.
    if journal.view(|state| state.status != Status::Complete) {
        let _awake = keep_awake();
        let project = run::project(dir, &harness, settings.clone(), Arc::clone(&journal), sandbox)?;
        let run = Run::open(
            harness.clone(),
            order.clone(),
            project,
            Crew::new(agent, settings.clone(), Arc::clone(&journal)),
        )?;
        output.note(&format!("The run's records are in {}.", dir.root().display()));
        journal.listen(progress::live(output));
        let outcome = scheduler::run(Arc::new(run), interrupt).await;
        journal.listen(Box::new(|_, _| {}));
        exit = outcome?;
    }
    let snapshot = journal.snapshot();
    let changed: Vec<String> = serde_json::from_slice(&std::fs::read(dir.merge_output().join("changed.json"))?)?;
    let findings: Vec<String> =
        site.records()?.findings.into_iter().skip(queued_before).map(|finding| finding.text).collect();
    let mut result = json!(snapshot);
    (result["task_dir"], result["changed"], result["findings"]) = (json!(dir.root()), json!(changed), json!(findings));
    output.result(&result, || {
        let mut text = format!("\n{}\n", status::describe(&snapshot, dir.root()));
        if order.discovery {
            text += &format!(
                "\nQueued {}; `autoknit harness findings` lists all.\n{}",
                count(findings.len(), "new finding"),
                indented(&bullets(&findings))
            );
        } else if !changed.is_empty() {
            let patch = quoted(&dir.merge_output().join("changes.diff"));
            text += &format!(
                "\nChanged, and not committed:\n{}To undo that: git -C {} apply -R {patch}\n",
                indented(&bullets(&changed)),
                quoted(&site.root)
            );
        }
        text + &reminder(&harness, &settings)
    })?;
    Ok(exit)
}

pub fn reminder(harness: &Harness, settings: &Settings) -> String {
    match learning::overdue(harness, settings) {
        0 => String::new(),
        overdue => format!(
            "\n`autoknit harness status` has {} for what has happened ten times or more.\n",
            count(overdue, "proposal")
        ),
    }
}
