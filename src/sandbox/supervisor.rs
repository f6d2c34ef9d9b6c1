//! The small process between autoknit and each command.
//!
//! Its stdin is a lifeline. When that closes, because autoknit gave up on the command or was killed, or when the
//! command ends, it kills every process that the command started.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::util::fs::MEGABYTE;

/// The first argument that makes the binary a supervisor. Then come the terms, as JSON, and the command.
pub const ARGUMENT: &str = "--supervise";
const MAX_FILE_BYTES: u64 = 2048 * MEGABYTE;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Terms {
    pub rules: Option<Rules>,
    /// The command gets what comes down the lifeline, and keeps its stderr apart.
    pub is_dialogue: bool,
}

/// What Landlock is to enforce.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rules {
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub network: bool,
    pub namespace: bool,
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
    let Terms { rules, is_dialogue } = serde_json::from_slice(terms.as_encoded_bytes())?;
    let mut command = Command::new(program);
    command.args(rest);
    if is_dialogue {
        command.stdin(Stdio::piped());
    } else {
        command.stdin(Stdio::null()).stderr(io::stdout());
    }
    let file_limit = getrlimit(Resource::RLIMIT_FSIZE)?.0.min(MAX_FILE_BYTES);
    setrlimit(Resource::RLIMIT_FSIZE, file_limit, file_limit)?;
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    // SAFETY: this process has one thread, so its forked child may allocate.
    unsafe {
        command.pre_exec(move || {
            // A session of its own gives the command a process group, and takes the terminal away from it.
            nix::unistd::setsid()?;
            rules.as_ref().map_or(Ok(()), confine).map_err(|error| {
                let _ = writeln!(io::stderr(), "{error:#}");
                io::ErrorKind::Unsupported.into()
            })
        });
    }
    let mut child = command.spawn()?;
    let group = Pid::from_raw(child.id().try_into()?);
    // A command that has stopped reading must not keep the end of the lifeline from being seen.
    let (sender, lines) = std::sync::mpsc::channel::<String>();
    if let Some(mut input) = child.stdin.take() {
        std::thread::spawn(move || lines.iter().try_for_each(|line| input.write_all((line + "\n").as_bytes())));
    }
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
        let _ = killpg(group, Signal::SIGKILL);
    });
    let status = child.wait()?;
    let _ = killpg(group, Signal::SIGKILL);
    kill_adopted();
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

#[cfg(target_os = "linux")]
use super::landlock::confine;

#[cfg(not(target_os = "linux"))]
fn confine(_: &Rules) -> anyhow::Result<()> {
    anyhow::bail!("Landlock exists only on Linux")
}

/// On Linux, processes that left the command's group become this one's children as their parents die.
fn kill_adopted() {
    use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
    let own_id = std::process::id().to_string();
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG)) {
        if status != WaitStatus::StillAlive {
            continue;
        }
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let stat = std::fs::read(entry.path().join("stat")).unwrap_or_default();
            let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
            let is_child = String::from_utf8_lossy(after_name).split_whitespace().nth(1) == Some(&own_id);
            if let (true, Ok(id)) = (is_child, entry.file_name().to_string_lossy().parse()) {
                let _ = nix::sys::signal::kill(Pid::from_raw(id), Signal::SIGKILL);
            }
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
