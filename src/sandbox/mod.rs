//! Runs untrusted commands: confined, limited in time and output, and with nothing left behind.

mod awake;
mod backend;
mod bubblewrap;
pub mod chromium;
mod descendants;
mod environment;
mod in_use;
mod limits;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "not_linux.rs")]
mod platform;
mod seatbelt;
pub mod supervisor;
pub mod venv;
mod view;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncReadExt};

pub use awake::keep_awake;
pub use backend::Sandbox;
pub use environment::{Environment, Installation, Recipe};
pub use in_use::{Unused, idle_time};
pub use view::{Registry, cargo_home, pip_has_own_index};

use crate::util::fs::MEGABYTE;
use crate::util::secret;
use crate::util::text::clip;

const KEPT_BYTES: usize = 32 * 1024;
const MAX_OUTPUT_BYTES: u64 = 64 * MEGABYTE;

/// A command gets only the variables given here, and writes only to `scratch` and `writable`.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub scratch: PathBuf,
    pub writable: Vec<PathBuf>,
    /// What it sees besides the system and the programs on the user's PATH.
    pub readable: Vec<PathBuf>,
    /// Programs and toolchains' prefixes, of which it sees what they need in order to run. Links in them are followed,
    /// so none may be where a command can write.
    pub installations: Vec<PathBuf>,
    pub network: bool,
    /// It is an installer, and sees the user's settings and logins for these registries.
    pub registries: Vec<Registry>,
    /// It runs as another user if autoknit runs as root, which Postgres refuses to be.
    pub shuns_root: bool,
    pub timeout: Duration,
}

impl Command {
    pub fn in_scratch(scratch: &Path, timeout: Duration) -> Self {
        Self { cwd: scratch.to_owned(), scratch: scratch.to_owned(), timeout, ..Self::default() }
    }

    pub fn args<T: Into<OsString>>(mut self, args: impl IntoIterator<Item = T>) -> Self {
        self.argv.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn shell(self, script: &str) -> Self {
        self.args(["bash", "-c", script])
    }

    /// The value that it gets for a variable.
    pub fn variable(&self, name: &str) -> Option<&OsString> {
        self.env.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub fn variables(mut self, more: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        self.env.extend(more.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }
}

/// How a command ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    TimedOut(Duration),
    Flooded,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(formatter, "exit code {code}"),
            Self::TimedOut(limit) => write!(formatter, "stopped at the time limit of {:.0} s", limit.as_secs_f64()),
            Self::Flooded => write!(formatter, "stopped after {} MB of output", MAX_OUTPUT_BYTES / MEGABYTE),
        }
    }
}

/// What a command printed, and how it ended.
#[derive(Debug)]
pub struct CommandOutput {
    pub ending: Ending,
    /// Both ends of stdout and stderr, interleaved.
    pub text: String,
}

impl CommandOutput {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// How it ended and its last lines, which usually say why.
    pub fn summary(&self) -> String {
        let lines: Vec<&str> = self.text.lines().filter(|line| !line.trim().is_empty()).collect();
        let tail = crate::util::text::clip(&lines[lines.len().saturating_sub(6)..].join("\n"), 800);
        format!("{}\n{tail}", self.ending).trim_end().to_owned()
    }
}

impl Sandbox {
    /// Starts a command to exchange lines with. Closing its stdin ends it and everything that it started.
    pub fn converse(&self, command: &Command) -> Result<tokio::process::Child> {
        let mut supervisor = tokio::process::Command::from(self.wrap(command, true)?);
        supervisor.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        supervisor.spawn().context("cannot start a command")
    }

    /// Dropping the future ends the command and everything that it started.
    pub async fn run(&self, command: &Command) -> Result<CommandOutput> {
        tracing::debug!(argv = ?command.argv.first(), cwd = ?command.cwd, "running");
        let start = std::time::Instant::now();
        let mut supervisor = tokio::process::Command::from(self.wrap(command, false)?);
        supervisor.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let mut child = supervisor.spawn().context("cannot start a command")?;
        let lifeline = child.stdin.take();
        let mut capture = Capture::default();
        let pipe = child.stdout.take().context("the command has no output pipe")?;
        let cut_short = match crate::util::clock::within(command.timeout, capture.drain(pipe)).await {
            Some(drained) => (!drained?).then_some(Ending::Flooded),
            None => Some(Ending::TimedOut(command.timeout)),
        };
        drop(lifeline);
        let status = child.wait().await?;
        let last = command.argv.last().map(|word| clip(&secret::redact(&word.to_string_lossy()), 100));
        tracing::debug!(seconds = start.elapsed().as_secs_f32(), last, "ended");
        let mut text = capture.text();
        // A folder that is full refuses more, and the command may end of that before the supervisor looks.
        let is_full = ["No space left on device", "no space left on device"].iter().any(|words| text.contains(words));
        if is_full && !status.success() && !text.contains("max_tmp_mb") {
            text += &format!("\nThe disk is full, or the command met {}\n", self.limits.about_temporary_folders());
        }
        Ok(CommandOutput { ending: cut_short.unwrap_or(Ending::Exited(status.code().unwrap_or(-1))), text })
    }
}

#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Capture {
    /// False when there was too much.
    async fn drain(&mut self, mut pipe: impl AsyncRead + Unpin) -> std::io::Result<bool> {
        let mut buffer = vec![0; KEPT_BYTES];
        while self.total <= MAX_OUTPUT_BYTES {
            let read = pipe.read(&mut buffer).await?;
            if read == 0 {
                return Ok(true);
            }
            self.total += read as u64;
            let (head, tail) = buffer[..read].split_at(read.min(KEPT_BYTES - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
        }
        Ok(false)
    }

    fn text(mut self) -> String {
        if self.total > 2 * KEPT_BYTES as u64 {
            self.head.extend("\n[…]\n".bytes());
        }
        self.head.extend(self.tail);
        secret::redact(&String::from_utf8_lossy(&self.head)).into_owned()
    }
}
