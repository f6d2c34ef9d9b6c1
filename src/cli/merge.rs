use std::path::PathBuf;

use anyhow::Result;

use super::options::{ConfigFile, Place};
use super::output::{Output, indented, table};
use super::setup;
use crate::base::error::Exit;
use crate::base::text::{bullets, clip, count, one_line};
use crate::journal::{Event, Status};
use crate::merge::notes::LISTS;
use crate::merge::{self, Report};
use crate::repo::Store;

const SHOWN_CONFLICTS: usize = 20;

/// Put the landed modules together, list their conflicts and run the whole test suite, for no tokens
///
/// `run` does this itself. Your edits in modules/ are merged too. Your own commits in the repository are kept, and your edits are never overwritten.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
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

pub async fn run(args: &Args, output: Output) -> Result<Exit> {
    let dir = args.place.open()?;
    if args.dry_run {
        let (spec, _, state) = setup::as_built(&dir, &args.file)?;
        let report = merge::dry_run(&spec, &state, &Store::open_bare(&dir.store())?)?;
        output.result(&report, || describe(&report) + "\nThis was a dry run: nothing was written or tested.")?;
        return Ok(if report.missing.is_empty() && report.faults().is_empty() {
            Exit::Done
        } else {
            Exit::NeedsPerson
        });
    }
    let project = setup::project(&dir, &args.file).await?;
    if project.base.exists() && args.out.is_some() || !project.base.exists() && args.into.is_some() {
        let cause = "--into is for a task in an existing repository, and -o for a new project";
        return Err(Exit::BadInput.because(cause, "Leave the flag out."));
    }
    let out = std::path::absolute(args.out.clone().unwrap_or_else(|| dir.merged()))?;
    let report = merge::merge(&project, &out).await?;
    let status = merge::status_after(&project, &report);
    project.journal.record(None, Event::RunEnded { status })?;
    let mut place =
        report.branch.as_ref().map_or_else(|| out.display().to_string(), |branch| format!("the branch {branch}"));
    match (&args.into, status) {
        (Some(branch), Status::Complete) => {
            merge::merge_into(&project, &report, branch).await?;
            place += &format!(", and that into {branch}");
        }
        (Some(branch), _) => place += &format!(", but not into {branch}, since the task is not complete"),
        (None, _) => {}
    }
    let tests = match report.findings.is_empty() {
        true => format!("Its {} pass.\n", count(report.tests_passed, "test")),
        false => format!("It fails its checks:\n{}", indented(&bullets(&report.findings))),
    };
    let gate = if status == Status::NeedsConfirmation { "Accept it with `autoknit decide --approve`.\n" } else { "" };
    let notes = dir.merge_output().join("MERGE.md");
    output.result(&report, || {
        format!("{}\nMerged into {place}. {tests}{gate}The notes are in {}.", describe(&report), notes.display())
    })?;
    Ok(if status == Status::Complete { Exit::Done } else { Exit::NeedsPerson })
}

fn describe(report: &Report) -> String {
    let rows = report.modules.iter().zip(&report.analysis.wiring).map(|(module, wiring)| {
        let name = one_line(&module.name) + if module.edited_by_hand { " (edited by hand)" } else { "" };
        let requires = Vec::from_iter(wiring.requires.iter().map(String::as_str)).join(", ");
        [module.id.clone(), name, clip(&requires, 60), clip(&module.files.join(", "), 200)]
    });
    let mut text = table(["id", "module", "imports from", "files"], rows);
    if !report.missing.is_empty() {
        text += &format!("\nNot done:\n{}", indented(&bullets(&report.missing)));
    }
    for (kind, title) in LISTS {
        let all: Vec<_> = report.analysis.conflicts.iter().filter(|conflict| conflict.kind == kind).collect();
        let mut shown: Vec<String> = all.iter().take(SHOWN_CONFLICTS).map(ToString::to_string).collect();
        shown.extend(
            (all.len() > SHOWN_CONFLICTS)
                .then(|| format!("and {} more; --json lists all", all.len() - SHOWN_CONFLICTS)),
        );
        text.extend(all.first().map(|first| format!("\n{title} ({}):\n{}", first.status, indented(&bullets(&shown)))));
    }
    text + if report.analysis.conflicts.is_empty() { "\nNo conflicts." } else { "" }
}
