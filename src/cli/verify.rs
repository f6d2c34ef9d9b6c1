use std::path::{Path, PathBuf};

use anyhow::Result;

use super::options::{ConfigFile, TaskDirArg};
use super::output::{Output, indented};
use crate::engine::Engine;
use crate::gates::Level;
use crate::journal::TestCounts;
use crate::merge::verify::Verification;
use crate::util::error::Exit;
use crate::util::text::{bullets, count};

/// Run all the checks again on the merged repository as it is now. Calls no model
///
/// For each module: its contract, its linter, its tests, and that those tests fail without its code. Then the whole suite, the commands of the team's sprint contract, and for a new project a trial from a fresh clone. Exits 3 if anything fails.
#[derive(clap::Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// The repository, if it was merged elsewhere [default: DIR/merged]
    #[arg(short, long, value_name = "OUT")]
    out: Option<PathBuf>,
    #[command(flatten)]
    file: ConfigFile,
}

pub async fn run(args: &VerifyArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let task = engine.open(args.place.open()?, args.file.flags())?;
    let path = args.out.clone().unwrap_or_else(|| task.dir.merged());
    let dir = args.place.dir.clone();
    let verification = engine.unless_interrupted(task.verify(&path)).await?;
    output.result(&verification, || format!("{}\n{}", path.display(), describe(&verification, &dir)))?;
    Ok(if verification.ok { Exit::Done } else { Exit::NeedsPerson })
}

fn describe(verification: &Verification, dir: &Path) -> String {
    let outcome = |findings: &[String], good: String| match findings.is_empty() {
        true => format!("ok, {good}\n"),
        false => format!("FAILED\n{}", indented(&bullets(findings))),
    };
    let Verification { tests_passed: passed, tests_failed: failed, tests_skipped: skipped, .. } = *verification;
    let (mut text, counts) = (String::new(), TestCounts { passed, failed, skipped });
    for module in &verification.modules {
        let proven = module.levels.values().filter(|level| **level == Level::Proven).count();
        let changed = if module.changed_since_audit { " (changed since its audit)" } else { "" };
        text += &format!(
            "{}{changed}: {}",
            module.id,
            outcome(&module.findings, format!("{proven} of {} proven", count(module.levels.len(), "item")))
        );
    }
    text.extend(verification.missing.iter().map(|missing| format!("not done: {missing}\n")));
    text += &format!("whole program: {}", outcome(&verification.findings, counts.to_string()));
    text += &super::status::clone_trial(&verification.trial, dir);
    text + if verification.ok { "Verified." } else { "Not verified." }
}
