//! The command line: a file for each command. Each turns its arguments into a call of the engine, and prints the result.

mod change;
mod clean;
mod completions;
mod dashboard;
mod decide;
mod demo;
mod diff;
mod doctor;
mod forecast;
mod harness;
mod health;
mod help;
mod list;
mod live_rows;
mod logs;
mod mcp;
mod merge;
mod new;
mod options;
mod output;
mod panel;
mod plan_only;
mod pr;
mod progress;
mod question;
#[cfg(test)]
mod reference;
mod revise;
mod run;
mod schema;
mod signals;
mod skill;
mod specification;
mod status;
mod summary;
mod token;
mod verify;
mod waive;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::agent::acp;
use crate::config;
use crate::engine::Engine;
use crate::sandbox::supervisor;
use crate::util::error::Exit;
use crate::util::task_dir::anchor;
use crate::util::text::one_line;
use output::Output;
use progress::Printer;

/// Turns a PRD into a merged, tested repository. Start with `autoknit demo`, which needs no key. Then: `autoknit new PRD.md`, review the plan, `autoknit run`.
#[derive(Parser)]
#[command(name = "autoknit", version, after_help = help::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Option<CliCommand>,
    /// Print the result as JSON. Progress and errors go to stderr
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// Print JSON lines: each event as it happens, the result or error, and last the exit code
    #[arg(long, global = true, display_order = 901)]
    events: bool,
    /// Log commands and the agents' messages to stderr
    #[arg(short, long, global = true, display_order = 902)]
    verbose: bool,
}

#[derive(Subcommand)]
enum CliCommand {
    New(new::NewArgs),
    #[command(alias = "planonly")]
    PlanOnly(plan_only::PlanOnlyArgs),
    Summary(summary::SummaryArgs),
    Revise(revise::ReviseArgs),
    #[command(alias = "exec")]
    Run(run::RunArgs),
    Change(change::ChangeArgs),
    Status(status::StatusArgs),
    List(list::ListArgs),
    Diff(diff::DiffArgs),
    Logs(logs::LogsArgs),
    Decide(decide::DecideArgs),
    Merge(merge::MergeArgs),
    Pr(pr::PrArgs),
    Verify(verify::VerifyArgs),
    Waive(waive::WaiveArgs),
    Health(health::HealthArgs),
    Token(token::TokenArgs),
    Clean(clean::CleanArgs),
    Harness(harness::HarnessArgs),
    Dashboard(dashboard::DashboardArgs),
    Panel(panel::PanelArgs),
    Doctor(doctor::DoctorArgs),
    Demo(demo::DemoArgs),
    Schema(schema::SchemaArgs),
    Mcp(mcp::McpArgs),
    Skill(skill::SkillArgs),
    Completions(completions::CompletionsArgs),
}

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == supervisor::ARGUMENT) {
        return supervisor::supervise(&arguments[2..]).into();
    }
    if arguments.get(1).is_some_and(|first| first == acp::mcp::ARGUMENT) {
        return if acp::mcp::relay().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let (output, exit) = match parse(&arguments) {
        Ok(cli) => {
            if cli.verbose {
                tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(std::io::stderr).init();
            }
            let output = Output::choose(cli.json, cli.events);
            let outcome = std::panic::catch_unwind(|| dispatch(cli.command, output));
            let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("autoknit panicked")));
            (output, outcome.unwrap_or_else(|error| output.fail(&error)))
        }
        Err(usage) if usage.use_stderr() && (has("--json") || has("--events")) => {
            let (output, text) = (Output::choose(true, has("--events")), usage.to_string());
            let cause = one_line(text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "));
            (output, output.fail(&Exit::BadInput.because(cause, "See the command's --help.")))
        }
        Err(usage) => {
            let _ = usage.print();
            (Output { json: false }, if usage.use_stderr() { Exit::BadInput } else { Exit::Done })
        }
    };
    output.event(&serde_json::json!({"event": "exit", "exit_code": exit as u8}));
    (exit as u8).into()
}

fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::from_arg_matches(&harness::shorthand::matches(help::shortened(Cli::command()), arguments)?)
}

fn dispatch(command: Option<CliCommand>, output: Output) -> Result<Exit> {
    match command {
        None if output.json => Err(Exit::BadInput.because("no command was given", "See `autoknit --help`.")),
        None => {
            output.note(help::shortened(Cli::command()).render_help().to_string().trim_end());
            Ok(Exit::Done)
        }
        Some(CliCommand::Summary(args)) => summary::run(&args, output),
        Some(CliCommand::Status(args)) => status::run(&args, output),
        Some(CliCommand::List(args)) => list::run(&args, output),
        Some(CliCommand::Diff(args)) => diff::run(&args, output),
        Some(CliCommand::Clean(args)) => clean::run(&args, output),
        Some(CliCommand::Logs(args)) => logs::run(&args, output),
        Some(CliCommand::Token(args)) => token::run(&args, output),
        Some(CliCommand::Decide(args)) => decide::run(&args, output),
        Some(CliCommand::Schema(args)) => schema::run(&args, output),
        Some(CliCommand::Panel(args)) => panel::run(&args, output),
        Some(CliCommand::Mcp(args)) => mcp::run(&args),
        Some(CliCommand::Skill(_)) => skill::run(output),
        Some(CliCommand::Completions(args)) => completions::run(&args, output),
        Some(CliCommand::Health(args)) => health::run(&args, &Engine::new(std::env::current_exe()?), output),
        Some(CliCommand::Waive(args)) => waive::run(&args, &Engine::new(std::env::current_exe()?), output),
        Some(CliCommand::New(args)) => with_engine(output, async |engine| new::run(&args, engine, output).await),
        Some(CliCommand::PlanOnly(args)) => {
            with_engine(output, async |engine| plan_only::run(&args, engine, output).await)
        }
        Some(CliCommand::Revise(args)) => with_engine(output, async |engine| revise::run(&args, engine, output).await),
        Some(CliCommand::Run(args)) => with_engine(output, async |engine| run::run(&args, engine, output).await),
        Some(CliCommand::Change(args)) => with_engine(output, async |engine| change::run(&args, engine, output).await),
        Some(CliCommand::Merge(args)) => with_engine(output, async |engine| merge::run(&args, engine, output).await),
        Some(CliCommand::Pr(args)) => with_engine(output, async |engine| pr::run(&args, engine, output).await),
        Some(CliCommand::Verify(args)) => with_engine(output, async |engine| verify::run(&args, engine, output).await),
        Some(CliCommand::Harness(args)) => {
            with_engine(output, async |engine| harness::run(&args, engine, output).await)
        }
        Some(CliCommand::Dashboard(args)) => {
            with_engine(output, async |engine| dashboard::run(&args, engine, output).await)
        }
        Some(CliCommand::Demo(args)) => with_engine(output, async |engine| demo::run(&args, engine, output).await),
        Some(CliCommand::Doctor(args)) => {
            with_engine(output, async |engine| engine.unless_interrupted(doctor::run(&args, engine, output)).await)
        }
    }
}

/// The engine prints its progress, and stops in good order at Ctrl-C.
fn with_engine(output: Output, command: impl AsyncFnOnce(&Engine) -> Result<Exit>) -> Result<Exit> {
    config::require_folders()?;
    let workers = crate::scheduler::cores().min(8);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let engine = Engine::new(std::env::current_exe()?).with_listener(Arc::new(Printer::new(output)));
    let engine = if question::can_ask(output) { engine.with_interviewer(Arc::new(question::Terminal)) } else { engine };
    runtime.block_on(async { anchor::while_in_place(command(&engine.with_interrupt(signals::watch()?))).await })
}
