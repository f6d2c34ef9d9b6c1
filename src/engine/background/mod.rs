//! Work in a process of its own, which outlives the front end that has asked for it.
//!
//! The process is an ordinary command with `--json`. What it prints is kept under the home, since it may fail before
//! there is a task directory, or in a folder that is none. Its stdout is locked for as long as it lives.

mod detach;
mod order;

use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

pub use order::Order;

use super::Engine;
use crate::config::{FOR_AN_AGENT, private_folder};
use crate::journal::Journal;
use crate::util::error::Exit;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;
use crate::util::text::fingerprint_of_bytes;

const VERSION: u32 = 1;
const PROCESS: &str = "process.json";
const STDOUT: &str = "result.json";
const STDERR: &str = "progress.log";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const LAST_WORDS_BYTES: u64 = 1000;

/// Who wants the work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    Person,
    /// It may have written the task's files, so those cannot raise the budget or loosen the sandbox.
    Agent,
}

/// The latest work that was started in the background for one task directory.
pub struct Background {
    /// Where the task directory is, or is to be.
    pub task: PathBuf,
    records: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Process {
    v: u32,
    pid: i32,
}

/// Why a command gave no result, as `--json` prints it.
#[derive(Debug, Serialize, Deserialize)]
pub struct CommandError {
    pub error: String,
    pub next_step: String,
    pub exit_code: u8,
}

impl Engine {
    /// Returns once the process has started. Fails if the task is being worked on.
    pub fn start_in_background(&self, task: &Path, order: &Order, asker: Asker) -> Result<Background> {
        let background = Background::of(task)?;
        let _alone = lock_all_records()?;
        if background.is_working() {
            let cause = format!("autoknit is already at work in {}", background.task.display());
            return Err(Exit::BadInput.because(cause, "Follow its status, and ask again when it has ended."));
        }
        fs::create_dir_all(&background.records)?;
        let (mut stdin, stdout) = (tempfile::tempfile()?, File::create(background.records.join(STDOUT))?);
        stdin.write_all(order.input().as_bytes()).and_then(|()| stdin.rewind())?;
        stdout.lock()?;

        let mut command = Command::new(&self.binary);
        command.args(order.arguments(&background.task)).envs((asker == Asker::Agent).then_some((FOR_AN_AGENT, "1")));
        command.stdin(stdin).stdout(stdout).stderr(File::create(background.records.join(STDERR))?);
        let pid = detach::spawn(command).map_err(|error| {
            let cause = format!("cannot start {} {}: {error}", self.binary.display(), order.command());
            Exit::NotReady.because(cause, "If autoknit was moved or removed, start its server again.")
        })?;
        write_json(&background.records.join(PROCESS), &Process { v: VERSION, pid }).map(|()| background)
    }
}

/// Keeps two front ends from starting work at the same moment, and clears away the records of work that is long over.
fn lock_all_records() -> Result<File> {
    let all = all_records()?;
    let lock = fs::create_dir_all(&all).and_then(|()| File::open(&all))?;
    lock.lock()?;
    for records in all.read_dir()?.flatten().map(|entry| entry.path()) {
        let age = modified(&records.join(STDOUT)).and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) && !is_locked(&records.join(STDOUT)) {
            let _ = fs::remove_dir_all(records);
        }
    }
    Ok(lock)
}

fn all_records() -> Result<PathBuf> {
    Ok(private_folder()?.join("background"))
}

impl Background {
    /// The task directory need not exist yet, but the folder that is to hold it must.
    pub fn of(task: &Path) -> Result<Self> {
        let absolute = std::path::absolute(task).unwrap_or_default();
        let task = match (absolute.canonicalize(), absolute.parent().zip(absolute.file_name())) {
            (Err(_), Some((parent, name))) => {
                let cause = format!("there is no folder {} to hold a task", parent.display());
                parent.canonicalize().map_err(|_| Exit::BadInput.because(cause, "Check the path."))?.join(name)
            }
            _ => TaskDir::open(task)?.root().to_owned(),
        };
        let records = all_records()?.join(fingerprint_of_bytes(task.as_os_str().as_encoded_bytes()));
        Ok(Self { task, records })
    }

    /// Whether any autoknit is at work on the task, one that a person has started included.
    pub fn is_working(&self) -> bool {
        self.is_alive() || TaskDir::open(&self.task).is_ok_and(|dir| Journal::is_in_use(&dir))
    }

    fn is_alive(&self) -> bool {
        is_locked(&self.records.join(STDOUT))
    }

    /// Has the process stop in good order, as Ctrl-C would. Work that was started in any other way is left alone.
    pub fn stop(&self) -> Result<()> {
        let _alone = lock_all_records()?;
        let process = fs::read(self.records.join(PROCESS)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        match process.filter(|_| self.is_alive()) {
            Some(Process { v: ..=VERSION, pid: pid @ 2.. }) => {
                kill(Pid::from_raw(pid), Signal::SIGTERM).context("cannot stop the work")
            }
            _ if self.is_working() => Err(Exit::BadInput
                .because("this work was not started in the background", "Stop it where it was started, with Ctrl-C.")),
            _ => Ok(()),
        }
    }

    /// None if the work gave a result or goes on, or if the task has been touched since.
    pub fn error(&self) -> Result<Option<CommandError>> {
        let (_alone, stdout) = (lock_all_records()?, self.records.join(STDOUT));
        if !stdout.exists() || self.is_working() {
            return Ok(None);
        }
        // It was killed, perhaps before the journal knew of a change that it was asked for.
        if stdout.metadata()?.len() == 0 {
            let error = format!("the work was cut off before it gave a result. {}", self.last_words());
            let next_step = "Ask for it again, or run the task if it had begun to build. Finished work is kept.";
            let (error, exit_code) = (error.trim_end().into(), Exit::Internal as u8);
            write_json(&stdout, &CommandError { error, next_step: next_step.into(), exit_code })?;
        }
        let files = TaskDir::open(&self.task).map(|dir| [Journal::path(&dir), dir.plan()]);
        let is_outdated = files.iter().flatten().any(|path| modified(path) > modified(&stdout));
        Ok(serde_json::from_slice(&fs::read(&stdout)?).ok().filter(|_| !is_outdated))
    }

    /// The end of what the process has told of its progress.
    fn last_words(&self) -> String {
        let mut bytes = Vec::new();
        let _ = File::open(self.records.join(STDERR)).and_then(|mut file| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LAST_WORDS_BYTES)))?;
            file.read_to_end(&mut bytes)
        });
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().rfind(|line| !line.trim().is_empty());
        line.map(|line| format!("It last said: {}", line.trim())).unwrap_or_default()
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}
