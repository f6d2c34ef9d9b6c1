use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;

use super::output::Output;
use crate::config::{Flags, Settings};
use crate::dashboard::{Access, DEFAULT_PORT, RunList, Server};
use crate::engine::Engine;
use crate::journal::TaskRegistry;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

/// Serve a live page of this machine's runs, and its API, on loopback
///
/// It reads journals, so it works during a run, after one and after a crash. From the page you can review a plan, start
/// and stop runs, set a budget and ask for a change. Runs go on when it stops. With --json it prints the runs and exits.
#[derive(clap::Args)]
pub struct DashboardArgs {
    /// The task directory to open the page at [default: the current folder, if it is one]
    dir: Option<PathBuf>,
    /// 0 takes any port that is free
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// Open the page in your browser
    #[arg(long)]
    open: bool,
}

pub async fn run(args: &DashboardArgs, engine: &Engine, output: Output) -> Result<Exit> {
    if args.open && output.json {
        return Err(Exit::BadInput.because("with --json there is no page to --open", "Leave out one of them."));
    }
    let dir = task(args.dir.as_deref())?;
    if let Some(dir) = &dir {
        TaskRegistry::of_this_machine().add(dir)?;
    }
    // Finding the key is what keeps it out of responses.
    let root = dir.as_ref().map_or(Path::new("."), TaskDir::root);
    let _ = Settings::at(root, &Flags::default());
    let board = RunList::of_this_machine();
    if output.json {
        return output.result(&board.overviews(), String::new).map(|()| Exit::Done);
    }
    let place = dir.as_ref().map(|dir| format!("&run={}", TaskRegistry::id(dir))).unwrap_or_default();
    // A fragment is sent to no server, and is in no Referer.
    let address = |port: u16, kind: &str, secret: &str| format!("http://127.0.0.1:{port}/#{kind}={secret}{place}");

    if let Some(token) = Access::token_in_use(args.port) {
        output.note(&format!("The dashboard is already running: {}", address(args.port, "token", &token)));
        if args.open {
            open(&address(args.port, "ticket", &Access::issue_ticket(args.port)?), output);
        }
        return Ok(Exit::Done);
    }
    let server = Server::bind(args.port, board).await?;
    let port = server.access.port;
    output.note(&format!("Dashboard: {}", address(port, "token", &server.access.token)));
    output.note(&format!("Scripts can read the token from {}. Ctrl-C stops it.", Access::token_file(port).display()));
    if args.open {
        open(&address(port, "ticket", &Access::issue_ticket(port)?), output);
    }
    engine.interrupt.run_until_cancelled(server.serve(engine.clone())).await.transpose()?;
    Ok(Exit::Interrupted)
}

fn task(named: Option<&Path>) -> Result<Option<TaskDir>> {
    let dir = TaskDir::open(named.unwrap_or(Path::new(".")))?;
    match (TaskRegistry::has_something_to_show(&dir), named) {
        (true, _) => Ok(Some(dir)),
        (false, None) => Ok(None),
        (false, Some(_)) => Err(Exit::BadInput.because(
            format!("there is no plan or run in {}", dir.root().display()),
            dir.advice("Give a task directory, or none to see every run."),
        )),
    }
}

fn open(address: &str, output: Output) {
    let mut opener = tokio::process::Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    // In a group of its own, so that Ctrl-C here does not close the browser.
    opener.arg(address).process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if let Err(error) = opener.spawn() {
        output.note(&format!("No browser could be started ({error}). Open the address above yourself."));
    }
}
