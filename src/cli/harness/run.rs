use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{place, sentence, settings};
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::base::text::{bullets, count, one_line};
use crate::checks::measure;
use crate::cli::options::{self, RunFlags, command_for, quoted};
use crate::cli::output::{Output, indented, table};
use crate::cli::signals::unless_interrupted;
use crate::cli::{progress, status};
use crate::config::{Effort, Overrides, Settings};
use crate::harness::flow::{Duty, Flow};
use crate::harness::run::{self, Order, Run};
use crate::harness::{Harness, Site, learning};
use crate::journal::{Journal, Score, Snapshot, Status, name, now_ms};
use crate::process::keep_awake;
use crate::project::Crew;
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
        None => order.begin(&place(site, &harness.name, &format!("{} {}", now_ms(), fastrand::u64(..))))?,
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
    let (agent, sandbox) = (options::agent(&settings, dir)?, options::sandbox(&settings).await?);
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
        let mut text = format!("\n{}", describe(&snapshot, dir, &order));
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

pub fn describe(snapshot: &Snapshot, dir: &TaskDir, order: &Order) -> String {
    let (run, decide) = (command_for("run", dir.root()), command_for("decide", dir.root()));
    let outlook = match (snapshot.status, &snapshot.stop) {
        (Status::Running, _) => String::new(),
        (Status::Complete | Status::Incomplete, _) => {
            format!("The steps' reports are in {}.", dir.merge_output().join("MERGE.md").display())
        }
        (Status::Stopped, Some(stop)) => format!("Stopped: {}\n{}", stop.reason, stop.next_step),
        (Status::IntegrationFailed, _) => {
            format!("A score could not be read, which is a failure. `{run}` scores the work again.")
        }
        (Status::NeedsHuman, _) if !order.discovery => {
            format!("The task is not done. Answer with `{decide}`, then `{run}`.")
        }
        _ => format!("Carry on with `{run}`."),
    };
    format!("{}{}{outlook}\n", status::overview(snapshot, dir.root()), scores(&snapshot.scores))
}

fn scores(scores: &[Score]) -> String {
    let row = |score: &Score| {
        let verdict = match (score.is_met(), score.refuses()) {
            (true, _) => "met".into(),
            (false, refuses) => format!(
                "{}: {}",
                if refuses { "FAILED" } else { "below" },
                crate::base::text::clip(&one_line(&score.reason), 200)
            ),
        };
        [
            one_line(&score.dimension),
            score.score.map_or("?".into(), |score| score.to_string()),
            score.threshold.to_string(),
            verdict,
        ]
    };
    if scores.is_empty() {
        String::new()
    } else {
        format!("\n{}\n", table(["dimension", ">score", ">needs", ""], scores.iter().map(row)))
    }
}

#[derive(Serialize)]
pub struct DryRun {
    steps: Vec<PlannedStep>,
    /// Of the contract's commands, on the project as it is.
    scores: Vec<Score>,
}

#[derive(Serialize)]
struct PlannedStep {
    id: String,
    duty: Duty,
    after: Vec<String>,
    works: &'static str,
    model: String,
    effort: Effort,
}

pub async fn dry_run(harness: &Harness, settings: &Settings, is_discovery: bool) -> Result<DryRun> {
    let team = harness.team(settings)?;
    let flow = Flow::new(&harness.manifest, &team, is_discovery);
    let steps = flow.steps().into_iter().map(|step| {
        let route = team.specialists[step.member].route.clone();
        let works = match (flow.writes(&step), flow.member(&step).is_isolated) {
            _ if matches!(step.duty, Duty::Lead | Duty::FanOut) => "through others",
            (false, _) => "read-only",
            (true, false) => "in place",
            (true, true) => "in a worktree",
        };
        PlannedStep {
            id: step.id,
            duty: step.duty,
            after: step.dependencies,
            works,
            model: route.model,
            effort: route.effort,
        }
    });
    let mut trial = DryRun { steps: steps.collect(), scores: Vec::new() };
    if team.contract.iter().any(|dimension| dimension.command.is_some()) {
        let folder = tempfile::tempdir()?;
        let dir = TaskDir::open(folder.path())?;
        let project = run::project(
            &dir,
            harness,
            settings.clone(),
            Arc::new(Journal::open(&dir)?),
            options::sandbox(settings).await?,
        )?;
        trial.scores = measure::by_commands(&project, &project.base.files, &team.contract).await?;
    }
    Ok(trial)
}

impl DryRun {
    pub fn describe(&self) -> String {
        let row = |step: &PlannedStep| {
            [
                step.id.clone(),
                name(step.duty).replace('_', " "),
                step.works.into(),
                step.model.clone(),
                name(step.effort),
                step.after.join(", "),
            ]
        };
        let warning = "A must-pass command fails already, so every task would have to mend that. If the command is at fault, correct it in the manifest.\n";
        table(["step", "duty", "works", "model", "effort", "after"], self.steps.iter().map(row))
            + &scores(&self.scores)
            + if self.scores.iter().any(Score::refuses) { warning } else { "" }
    }
}
