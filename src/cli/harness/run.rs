use anyhow::Result;

use super::dry_run;
use crate::cli::options::{RunFlags, sentence};
use crate::cli::output::{Output, indented};
use crate::cli::status;
use crate::engine::{Engine, TeamOutcome};
use crate::harness::ProjectDir;
use crate::harness::run::TeamTask;
use crate::util::error::Exit;
use crate::util::text::{bullets, count, quoted};

/// Have a team do a task in the project, and hold the result to its sprint contract
///
/// The changes are left in your working tree, uncommitted. The same command carries on an unfinished run.
#[derive(clap::Args)]
pub struct HarnessRunArgs {
    /// The team. It can be left out [default: the active one, or else the only one]
    #[arg(required_unless_present_any = ["discover", "dry_run"])]
    name: Option<String>,
    /// What to do
    task: Option<String>,
    /// Only look, and queue what is found, as a scheduled run does. The task then defaults to the team's domain
    #[arg(long)]
    discover: bool,
    /// Show the steps, their model calls and an estimate, and try the contract's commands. No model is called
    #[arg(long)]
    dry_run: bool,
    /// Start again, even if a run of this task is unfinished
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(project_dir: &ProjectDir, args: &HarnessRunArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let (typed, needs_a_task) = ([args.name.as_ref(), args.task.as_ref()], !args.discover && !args.dry_run);
    let (harness, task) = super::shorthand::team_and_task(project_dir, typed, needs_a_task)?;
    let flags = args.flags.flags();
    let usual = format!("Look for problems in this field: {}", harness.manifest.domain);
    let order = TeamTask::new(&harness, sentence(task.unwrap_or(&usual), "a task")?, args.discover);
    if args.dry_run {
        let preview = engine.unless_interrupted(engine.preview_team(&harness, &order, &flags)).await?;
        return output.result(&preview, || dry_run::describe(&preview)).map(|()| Exit::Done);
    }
    show(&engine.run_team(&harness, order, flags, args.fresh).await?, output)
}

pub fn show(outcome: &TeamOutcome, output: Output) -> Result<Exit> {
    let TeamOutcome { snapshot, task_dir, changed, findings, order, .. } = outcome;
    output.result(outcome, || {
        let mut text = format!("\n{}\n", status::describe(snapshot, task_dir));
        if order.discovery {
            text += &super::findings::news(findings);
        } else if !changed.is_empty() {
            text += &format!(
                "\nChanged, and not committed:\n{}To undo that: git -C {} apply -R {}\n",
                indented(&bullets(changed)),
                quoted(&order.project),
                quoted(&task_dir.join("merge-output/changes.diff")),
            );
        }
        text + &reminder(outcome.overdue_proposals)
    })?;
    Ok(outcome.exit)
}

pub fn reminder(overdue_proposals: usize) -> String {
    match overdue_proposals {
        0 => String::new(),
        overdue => format!(
            "\n`autoknit harness status` has {} for what has happened ten times or more.\n",
            count(overdue, "proposal")
        ),
    }
}
