//! Work in a process of its own, which outlives the front end that has asked for it.
//!
//! The process is an ordinary command with `--json`. What it prints is kept under the home, since it may fail before
//! there is a task directory, or in a folder that is none. Its stdout is locked for as long as it lives.

mod detach;
mod order;
mod stop_request;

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
pub(super) use stop_request::StopWatcher;

use super::Engine;
use crate::config::{FOR_AN_AGENT, home, private_folder};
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
    /// At a page, where neither the variables nor the folder of this process are in view.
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
    /// Kept so that a request whose work has failed is not lost.
    order: Option<Order>,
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
    pub fn start_in_background(&self, task: &Path, order: Order, asker: Asker) -> Result<Background> {
        let background = Background::of(task)?;
        background.while_idle(|| self.spawn(&background, order, asker)).map(|()| background)
    }

    fn spawn(&self, Background { task, records }: &Background, order: Order, asker: Asker) -> Result<()> {
        let mut command = Command::new(&self.binary);
        match asker {
            Asker::Agent => command.env(FOR_AN_AGENT, "1"),
            Asker::Person => {
                self.require_confirmed_limits(&TaskDir::open(task)?)?;
                // The files that a request names are looked for from here. The home may have been a relative path.
                command.current_dir(task).env("AUTOKNIT_HOME", home())
            }
        };
        fs::create_dir_all(records)?;
        let (mut stdin, stdout) = (tempfile::tempfile()?, File::create(records.join(STDOUT))?);
        stdin.write_all(order.input().as_bytes()).and_then(|()| stdin.rewind())?;
        stdout.lock()?;

        command.args(order.arguments(task)).stdin(stdin).stdout(stdout).stderr(File::create(records.join(STDERR))?);
        let pid = detach::spawn(command).map_err(|error| {
            let cause = format!("cannot start {} {}: {error}", self.binary.display(), order.command());
            Exit::NotReady.because(cause, "If autoknit was moved or removed, start its server again.")
        })?;
        write_json(&records.join(PROCESS), &Process { v: VERSION, pid, order: Some(order) })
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

    /// Fails if the task is being worked on. No front end starts work until `deed` is done.
    pub fn while_idle<T>(&self, deed: impl FnOnce() -> Result<T>) -> Result<T> {
        let _alone = lock_all_records()?;
        if self.is_working() {
            let cause = format!("autoknit is already at work in {}", self.task.display());
            return Err(Exit::BadInput.because(cause, "Ask again when it has ended, or stop it first."));
        }
        deed()
    }

    fn process(&self) -> Option<Process> {
        let process: Process = serde_json::from_slice(&fs::read(self.records.join(PROCESS)).ok()?).ok()?;
        (process.v <= VERSION).then_some(process)
    }

    pub fn last_order(&self) -> Option<Order> {
        self.process()?.order
    }

    /// None for work that was started in any other way.
    pub fn order_under_way(&self) -> Option<Order> {
        self.last_order().filter(|_| self.is_alive())
    }

    /// Has the work stop in good order, as Ctrl-C would, and says whether there was any. Only a person can stop work
    /// that was not started in the background.
    pub fn stop(&self, asker: Asker) -> Result<bool> {
        let _alone = lock_all_records()?;
        match self.process().filter(|_| self.is_alive()) {
            Some(Process { pid: pid @ 2.., .. }) => {
                kill(Pid::from_raw(pid), Signal::SIGTERM).context("cannot stop the work").map(|()| true)
            }
            _ if !self.is_working() => Ok(false),
            _ if asker == Asker::Person => stop_request::send(&TaskDir::open(&self.task)?).map(|()| true),
            _ => Err(Exit::BadInput
                .because("this work was not started in the background", "Stop it where it was started, with Ctrl-C.")),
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
