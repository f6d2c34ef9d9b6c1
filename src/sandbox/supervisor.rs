//! The small process between autoknit and each command.
//!
//! Its stdin is a lifeline. When that closes, because autoknit gave up on the command or was killed, or when the
//! command ends or meets a limit, it kills every process that the command started.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::descendants::Descendants;
use super::limits::{Limits, Watch};
use super::platform;
use super::view::{PathAccess, Rules};

/// The first argument that makes the binary a supervisor. Then come the terms, as JSON, and the command.
pub const ARGUMENT: &str = "--supervise";

/// What a supervisor is told about the command that it runs.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Terms {
    pub confinement: Confinement,
    pub limits: Limits,
    /// Where the command can write.
    pub folders: Vec<PathBuf>,
    /// It is to get a temporary folder with a short path, as a Unix socket's may have only 107 bytes.
    pub wants_short_folder: bool,
    /// The command gets what comes down the lifeline, and keeps its stderr apart.
    pub is_dialogue: bool,
    pub shuns_root: bool,
}

/// What the supervisor itself is to enforce.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Confinement {
    None,
    /// They belong to the network, so bubblewrap leaves the machine's in reach of a command that has it.
    AbstractSockets,
    Landlock {
        rules: Rules,
        network: Network,
        has_namespaces: bool,
        temporary_mb: u64,
    },
}

/// What a command may connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Network {
    Open,
    /// A loopback in a namespace.
    Private,
    /// The machine's loopback, for TCP between the command's own sockets.
    OwnListeners,
    None,
}

/// Returns the command's exit code.
pub fn supervise(arguments: &[OsString]) -> u8 {
    run(arguments).unwrap_or_else(|error| {
        let _ = writeln!(io::stdout(), "cannot run the command: {error:#}");
        127
    })
}

fn run(arguments: &[OsString]) -> anyhow::Result<u8> {
    let [terms, program, rest @ ..] = arguments else { anyhow::bail!("no command was given") };
    let Terms { mut confinement, limits, mut folders, wants_short_folder, is_dialogue, shuns_root } =
        serde_json::from_slice(terms.as_encoded_bytes())?;
    if shuns_root && nix::unistd::geteuid().is_root() {
        platform::become_nobody()?;
    }
    let mut command = Command::new(program);
    command.args(rest);
    if is_dialogue {
        command.stdin(Stdio::piped());
    } else {
        command.stdin(Stdio::null()).stderr(io::stdout());
    }
    let short_folder = if wants_short_folder { make_short_folder() } else { None };
    if let (Some(folder), Confinement::Landlock { rules, .. }) = (&short_folder, &mut confinement) {
        rules.insert(folder.path().to_owned(), PathAccess::Write);
        folders.push(folder.path().to_owned());
        command.env("TMPDIR", folder.path());
    }
    limits.tell_kernel()?;
    let watch = Watch::new(limits, folders);
    platform::prepare(&confinement)?;
    // SAFETY: any other thread only waits for the command, so the forked child finds no lock taken.
    unsafe {
        command.pre_exec(move || {
            // A session of its own gives the command a process group, and takes the terminal away from it.
            nix::unistd::setsid()?;
            platform::confine(&confinement).map_err(|error| {
                let _ = writeln!(io::stderr(), "{error:#}");
                io::ErrorKind::Unsupported.into()
            })
        });
    }
    let mut child = command.spawn()?;
    let group = Pid::from_raw(child.id().try_into()?);
    // A command that has stopped reading must not keep the end of the lifeline from being seen.
    let (sender, lines) = channel::<String>();
    if let Some(mut input) = child.stdin.take() {
        std::thread::spawn(move || lines.iter().try_for_each(|line| input.write_all((line + "\n").as_bytes())));
    }
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
        let _ = killpg(group, Signal::SIGKILL);
    });
    let (reporter, excess) = channel();
    std::thread::spawn(move || {
        let _ = reporter.send(watch.wait_for_excess());
        let _ = killpg(group, Signal::SIGKILL);
    });
    let status = child.wait()?;
    let _ = killpg(group, Signal::SIGKILL);
    kill_adopted();
    if let Ok(limit) = excess.try_recv() {
        let mut output: Box<dyn Write> = if is_dialogue { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let _ = writeln!(output, "\nautoknit stopped the command at {limit}");
    }
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// Unlike /tmp, /var/tmp is seldom in memory.
fn make_short_folder() -> Option<TempDir> {
    tempfile::Builder::new().prefix("autoknit-").permissions(Permissions::from_mode(0o700)).tempdir_in("/var/tmp").ok()
}

/// On Linux, processes that left the command's group become this one's children as their parents die.
fn kill_adopted() {
    use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
    let mut descendants = Descendants::default();
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG)) {
        if status != WaitStatus::StillAlive {
            continue;
        }
        for process in descendants.list() {
            let _ = kill(Pid::from_raw(process.id), Signal::SIGKILL);
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
