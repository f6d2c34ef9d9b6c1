use std::path::PathBuf;

use anyhow::Result;

use super::options::{self, ConfigFile, Place};
use super::output::{Output, indented, table};
use crate::base::error::Exit;

use crate::base::text::{bullets, count, one_line};

use crate::journal::{Event, Status};
use crate::merge::{self, Report};

use crate::repo::Store;

/// Put the landed modules together and run the whole test suite, for no tokens
///
/// `run` does this itself. Your own commits in the repository are kept, and your edits are never overwritten.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Where the repository goes [default: DIR/merged]
    #[arg(short, long, value_name = "OUT", alias = "output-dir")]
    out: Option<PathBuf>,
    /// List what would be merged. Write nothing and run no test
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    file: ConfigFile,
}

pub async fn run(args: &Args, output: Output) -> Result<Exit> {
    let dir = args.place.open()?;
    if args.dry_run {
        let (.., state) = options::as_built(&dir, &args.file)?;
        let report = merge::survey(&state, &Store::open_bare(&dir.internal("repo.git"))?)?;
        output.result(&report, || describe(&report) + "\nThis was a dry run: nothing was written or tested.")?;
        return Ok(if report.missing.is_empty() { Exit::Done } else { Exit::NeedsPerson });
    }
    let project = options::project(&dir, &args.file).await?;
    let out = std::path::absolute(args.out.clone().unwrap_or_else(|| dir.merged()))?;
    let report = merge::merge(&project, &out).await?;
    let status = merge::status_after(&project, &report);
    project.journal.record(None, Event::RunEnded { status })?;
    let tests = match report.findings.is_empty() {
        true => format!("Its {} pass.\n", count(report.tests_passed, "test")),
        false => format!("Its test suite fails:\n{}", indented(&bullets(&report.findings))),
    };
    let gate = if status == Status::NeedsConfirmation { "Accept it with `autoknit decide --approve`.\n" } else { "" };
    let notes = dir.merge_output().join("MERGE.md");
    output.result(&report, || {
        format!(
            "{}\nMerged into {}. {tests}{gate}The notes are in {}.",
            describe(&report),
            out.display(),
            notes.display()
        )
    })?;
    Ok(if status == Status::Complete { Exit::Done } else { Exit::NeedsPerson })
}

fn describe(report: &Report) -> String {
    let rows = report.modules.iter().map(|module| [module.id.clone(), one_line(&module.name), module.files.join(", ")]);
    let missing = if report.missing.is_empty() {
        String::new()
    } else {
        format!("\nNot done:\n{}", indented(&bullets(&report.missing)))
    };
    table(["id", "module", "files"], rows) + &missing
}
