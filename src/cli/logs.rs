use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indexmap::IndexMap;
use tokio::sync::watch;

use super::live_rows::LiveRows;
use super::options::TaskArg;
use super::output::{Output, section};
use crate::config::Role;
use crate::engine::{self, LogQuery, LogReader, Logs, PresentActivity, Wording, command_for};
use crate::journal::{LogEntry, Speaker};
use crate::util::clock::time_of_day;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Show the agents' conversations, their tool calls and the checks' output, and what each is doing now
#[derive(clap::Args)]
pub struct LogsArgs {
    #[command(flatten)]
    task: TaskArg,
    /// Only this module, or this step of a team
    #[arg(long, visible_alias = "step", value_name = "ID")]
    module: Option<String>,
    /// Only the conversations of this role
    #[arg(long, value_parser = role())]
    role: Option<Role>,
    /// Go on until the run ends. With --json, each entry is one line
    #[arg(short, long)]
    follow: bool,
    /// Only the last N entries
    #[arg(short = 'n', long, value_name = "N")]
    tail: Option<usize>,
    /// Show long prompts, files and output whole, and every check that passed
    #[arg(long)]
    full: bool,
}

fn role() -> impl TypedValueParser<Value = Role> {
    let names = [Wording::Plan, Wording::Team].into_iter().flat_map(|own| Role::ALL.map(|role| (own.role(role), role)));
    let roles = IndexMap::<&str, Role>::from_iter(names);
    PossibleValuesParser::new(roles.keys().copied()).map(move |name| roles[name.as_str()])
}

pub fn run(args: &LogsArgs, output: Output) -> Result<Exit> {
    let (dir, shown) = args.task.find()?;
    let module = args.module.as_deref().map(Into::into);
    let query = LogQuery { module, role: args.role, tail: args.tail, is_full: args.full };
    if args.follow {
        return follow(&dir, query, output).map(|()| Exit::Done);
    }
    let logs = engine::logs(&dir, query)?;
    output.result(&logs, || match describe(&logs) {
        text if !text.is_empty() => text,
        _ if logs.is_live || logs.left_out > 0 || args.module.is_some() || args.role.is_some() => "No entries.".into(),
        _ => format!("Nothing is logged yet. Start with `{}`.", command_for("run", &shown)),
    })?;
    Ok(Exit::Done)
}

fn follow(dir: &TaskDir, query: LogQuery, output: Output) -> Result<()> {
    let (mut reader, (latest, shown)) = (LogReader::open(dir, query)?, watch::channel(Vec::new()));
    let rows = LiveRows::open(output, move || shown.borrow().clone());
    loop {
        let logs = reader.read_on()?;
        latest.send_replace(logs.now.into_iter().map(|present| present.activity).collect());
        let print = || logs.entries.iter().try_for_each(|entry| output.one_of_many(entry, || describe_entry(entry)));
        match &rows {
            _ if logs.entries.is_empty() => {}
            Some(rows) => rows.above(print)?,
            None => print()?,
        }
        if !logs.is_live || output.is_closed() {
            return Ok(());
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

fn describe(logs: &Logs) -> String {
    logs.entries.iter().map(describe_entry).collect::<String>() + &now(&logs.now)
}

/// A text is always indented, so nothing that a model says can pass for an entry.
fn describe_entry(LogEntry { ts, speaker, title, text, .. }: &LogEntry) -> String {
    let lines = text.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n");
    format!("[{}] {}{title}\n{}", time_of_day(*ts), label(speaker), lines.collect::<String>())
}

/// What goes before somebody's words, such as `m01 executor: `.
pub fn label(Speaker { module, agent, .. }: &Speaker) -> String {
    let names: Vec<&str> = module.as_deref().into_iter().chain(agent.as_deref()).collect();
    if names.is_empty() { String::new() } else { names.join(" ") + ": " }
}

/// Nothing, unless a run is live.
pub fn now(activities: &[PresentActivity]) -> String {
    let line = |PresentActivity { activity, text }: &PresentActivity| format!("  {}{text}\n", label(&activity.speaker));
    section("Now:", &activities.iter().map(line).collect::<String>())
}
