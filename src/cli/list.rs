use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;

use super::output::{Output, table};
use super::status::status_in_words;
use crate::engine::{self, ListedTask};
use crate::journal::{Status, now_ms};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::text::one_line;

/// With it, a row fits 80 columns.
const NAME_WIDTH: usize = 20;

/// List all tasks and team runs, by project, the latest first
///
/// A task's id can stand for its directory in other commands.
#[derive(clap::Args)]
pub struct ListArgs {
    /// Only those of the repository or project that you are in
    #[arg(long)]
    here: bool,
}

pub fn run(args: &ListArgs, output: Output) -> Result<Exit> {
    let here = args.here.then(|| TaskDir::open(Path::new("."))).transpose()?;
    let tasks = engine::list_tasks(here.as_ref());
    output.result(&tasks, || match tasks.is_empty() {
        true => format!(
            "There is no task {}. Start one with `autoknit new PRD.md`,\nor in a repository with `autoknit change \"…\" --repo .`",
            if args.here { "here" } else { "yet" }
        ),
        false => describe(&tasks),
    })?;
    Ok(Exit::Done)
}

/// One table, with each project's path above its rows.
fn describe(tasks: &[ListedTask]) -> String {
    let mut by_place: IndexMap<&Path, Vec<&ListedTask>> = IndexMap::new();
    tasks.iter().for_each(|task| by_place.entry(task.place()).or_default().push(task));
    let rows = by_place.values().flatten().map(|task| row(task));
    let table = table(["id", "task", "status", ">done", ">tokens", ">cost", ">age"], rows);
    let mut lines = table.lines().map(|line| format!("  {line}\n"));
    let mut text = lines.next().unwrap_or_default();
    for (place, tasks) in by_place {
        text += &format!("{}\n", one_line(&place.to_string_lossy()));
        text.extend(lines.by_ref().take(tasks.len()));
    }
    text
}

fn row(task: &ListedTask) -> [String; 7] {
    let name = task.team.as_ref().map_or(task.task.clone(), |team| format!("{team}: {}", task.task));
    let status = match task.status {
        None => "unreadable",
        Some(Status::NotStarted) if task.live => "planning",
        Some(status) => status_in_words(status, task.planning, task.edit),
    };
    let [done, tokens, cost] = match task.status {
        Some(_) => {
            [format!("{}/{}", task.modules_done, task.modules), task.tokens.show_billable(), task.tokens.cost_cell()]
        }
        None => Default::default(),
    };
    let name = console::truncate_str(&one_line(&name), NAME_WIDTH, "…").into_owned();
    let age = indicatif::HumanDuration(Duration::from_millis(now_ms().saturating_sub(task.updated_at)));
    [task.id.clone(), name, status.into(), done, tokens, cost, format!("{age:#}")]
}
