use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::DecimalBytes;

use super::output::{Output, section, table};
use crate::engine::{self, CleanScope, Cleaning, Kept, Litter};
use crate::util::error::Exit;
use crate::util::text::{count, one_line};

const SECONDS_A_DAY: u64 = 24 * 3600;

/// Free disk space: scratch folders, stale environments, and the worktrees of finished tasks
///
/// It removes only what autoknit can make again. Results, journals, logs, your edits, unfinished work and all that a live run uses are kept.
#[derive(clap::Args)]
pub struct CleanArgs {
    /// Clean only this task, and no environment: its directory or id [default: all tasks]
    dir: Option<PathBuf>,
    /// Remove the environments that have not been used for so many days. With 0, all that are not in use
    #[arg(long, value_name = "DAYS", default_value_t = 14, conflicts_with = "dir")]
    older_than: u32,
    /// Say what would be freed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &CleanArgs, output: Output) -> Result<Exit> {
    let scope = match &args.dir {
        Some(dir) => CleanScope::Task(engine::find_task(dir)?),
        None => CleanScope::Machine { unused_for: Duration::from_secs(u64::from(args.older_than) * SECONDS_A_DAY) },
    };
    let cleaning = engine::clean(scope, args.dry_run);
    output.result(&cleaning, || describe(&cleaning, args.older_than))?;
    Ok(if cleaning.failed.is_empty() { Exit::Done } else { Exit::NotReady })
}

fn describe(cleaning: &Cleaning, days: u32) -> String {
    let mut text = match (cleaning.removed.is_empty(), DecimalBytes(cleaning.freed_bytes)) {
        (true, _) => "There is nothing to free.\n".to_owned(),
        (_, size) if cleaning.dry_run => {
            format!("{}\nThat would free {size}. Nothing was removed.\n", by_kind(cleaning))
        }
        (_, size) => format!("{}\nFreed {size}.\n", by_kind(cleaning)),
    };
    let lines = |list: &[Kept]| {
        list.iter()
            .map(|Kept { path, reason }| format!("  {}: {}\n", path.display(), one_line(reason)))
            .collect::<String>()
    };
    let mut kept = lines(&cleaning.kept);
    if cleaning.recent_environments > 0 {
        let (environments, days) = (count(cleaning.recent_environments, "environment"), count(days as usize, "day"));
        kept += &format!("  {environments} used in the last {days}; `--older-than 0` frees all\n");
    }
    text += &section("Kept", &kept);
    text + &section("Could not be cleaned", &lines(&cleaning.failed))
}

fn by_kind(cleaning: &Cleaning) -> String {
    let mut sums: BTreeMap<Litter, (usize, u64)> = BTreeMap::new();
    for removed in &cleaning.removed {
        let (folders, bytes) = sums.entry(removed.kind).or_default();
        (*folders, *bytes) = (*folders + 1, *bytes + removed.bytes);
    }
    let row = |(kind, (folders, bytes)): (Litter, (usize, u64))| {
        let what = match kind {
            Litter::Scratch => "scratch space",
            Litter::Worktree => "worktrees of finished tasks",
            Litter::Environment => "stale environments",
            Litter::Downloads => "downloaded packages",
        };
        [what.to_owned(), folders.to_string(), DecimalBytes(bytes).to_string()]
    };
    table(["what", ">folders", ">size"], sums.into_iter().map(row))
}
