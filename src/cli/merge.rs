use std::path::PathBuf;

use anyhow::Result;

use super::options::{ConfigFile, TaskArg};
use super::output::{Output, indented, table};
use crate::engine::{Engine, MergeOutcome, MergeTarget, command_for};
use crate::harness::run::TeamTask;
use crate::journal::Status;
use crate::merge::MergeReport;
use crate::merge::notes::LISTS;
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::text::{bullets, clip, count, one_line};

const SHOWN_CONFLICTS: usize = 20;

/// Put the finished modules together, list their conflicts and run the whole test suite. Calls no model
///
/// `run` does this itself. Your edits in modules/ are merged too. Your own commits in the repository are kept, and your edits are never overwritten.
#[derive(clap::Args)]
pub struct MergeArgs {
    #[command(flatten)]
    task: TaskArg,
    /// Where the repository goes [default: DIR/merged]
    #[arg(short, long, value_name = "OUT", alias = "output-dir")]
    out: Option<PathBuf>,
    /// For a task in an existing repository: then merge its branch into this one, unless anything would be lost
    #[arg(long, value_name = "BRANCH", conflicts_with_all = ["out", "dry_run"])]
    into: Option<String>,
    /// Show what would be merged, and its conflicts. Write nothing and run no test
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    file: ConfigFile,
}

pub async fn run(args: &MergeArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let (dir, shown) = args.task.find()?;
    if let Some(order) = TeamTask::of(&dir)? {
        return Err(Exit::BadInput.because(
            format!("a team's run has nothing to merge: its changes are in {}", order.project.display()),
            format!("See them with `{}`, or name another task from `autoknit list`.", command_for("diff", &shown)),
        ));
    }
    let mut task = engine.open(dir.clone(), args.file.flags())?;
    if args.dry_run {
        let report = task.preview_merge()?;
        output.result(&report, || describe(&report) + "\nThis was a dry run: nothing was written or tested.")?;
        let is_right = report.missing.is_empty() && report.faults().is_empty();
        return Ok(if is_right { Exit::Done } else { Exit::NeedsPerson });
    }
    let target = match (args.out.clone(), args.into.clone()) {
        (Some(folder), _) => MergeTarget::Folder(folder),
        (_, Some(branch)) => MergeTarget::Branch(branch),
        _ => MergeTarget::Usual,
    };
    let MergeOutcome { report, status, folder } = engine.unless_interrupted(task.merge(&target)).await?;
    let mut place =
        report.branch.as_ref().map_or_else(|| folder.display().to_string(), |branch| format!("the branch {branch}"));
    match (&args.into, status) {
        (Some(branch), Status::Complete) => place += &format!(", and that into {branch}"),
        (Some(branch), _) => place += &format!(", but not into {branch}, since the task is not complete"),
        (None, _) => {}
    }
    let tests = match report.findings.is_empty() {
        true if report.branch.is_some() => {
            format!("{}.\n{}", report.tests(), super::status::removed_tests(&report.tests_removed))
        }
        true => format!(
            "{} passed.\n{}",
            count(report.tests_passed, "test"),
            super::status::clone_trial(&report.trial, &shown)
        ),
        false => format!("It fails its checks:\n{}", indented(&bullets(&report.findings))),
    };
    let gate = if status == Status::NeedsConfirmation {
        format!("Accept it with `{} --approve`.\n", command_for("decide", &shown))
    } else {
        String::new()
    };
    let notes = dir.merge_output().join("MERGE.md");
    output.result(&report, || {
        format!("{}\nMerged into {place}. {tests}{gate}The notes are in {}.", describe(&report), notes.display())
    })?;
    Ok(if status == Status::Complete { Exit::Done } else { Exit::NeedsPerson })
}

fn describe(report: &MergeReport) -> String {
    let rows = report.modules.iter().zip(&report.analysis.wiring).map(|(module, wiring)| {
        let name = one_line(&module.name) + if module.edited_by_hand { " (edited by hand)" } else { "" };
        let requires = Vec::from_iter(wiring.requires.iter().map(ModuleId::as_str)).join(", ");
        [module.id.to_string(), name, clip(&requires, 60), clip(&module.files.join(", "), 200)]
    });
    let mut text = table(["id", "module", "imports from", "files"], rows);
    if !report.missing.is_empty() {
        text += &format!("\nNot done:\n{}", indented(&bullets(&report.missing)));
    }
    for (kind, title) in LISTS {
        let all: Vec<_> = report.analysis.conflicts.iter().filter(|conflict| conflict.kind == kind).collect();
        let mut shown: Vec<String> = all.iter().take(SHOWN_CONFLICTS).map(ToString::to_string).collect();
        if all.len() > SHOWN_CONFLICTS {
            shown.push(format!("and {} more; --json lists all", all.len() - SHOWN_CONFLICTS));
        }
        text.extend(all.first().map(|first| format!("\n{title} ({}):\n{}", first.status, indented(&bullets(&shown)))));
    }
    text + if report.analysis.conflicts.is_empty() { "\nNo conflicts." } else { "" }
}
