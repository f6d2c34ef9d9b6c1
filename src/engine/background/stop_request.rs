//! Lets a person stop work that was started elsewhere, such as in a terminal.
//!
//! The request is a file and no signal: the work may be in a container, where its process id means something else.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::util::fs::write_atomic;
use crate::util::task_dir::TaskDir;

const LOOK_EVERY: Duration = Duration::from_millis(200);

fn path(dir: &TaskDir) -> PathBuf {
    dir.internal("stop")
}

pub(super) fn send(dir: &TaskDir) -> Result<()> {
    dir.refuse_links()?;
    write_atomic(&path(dir), "")
}

/// Interrupts the work when it is asked to stop, until this is dropped.
pub struct StopWatcher {
    _alive: mpsc::Sender<()>,
}

impl StopWatcher {
    /// For the holder of the task's lock. A request that is already there was meant for earlier work.
    pub fn start(dir: &TaskDir, interrupt: CancellationToken) -> Self {
        let (path, (alive, dropped)) = (path(dir), mpsc::channel());
        let _ = fs::remove_file(&path);
        std::thread::spawn(move || {
            while dropped.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                if fs::remove_file(&path).is_ok() {
                    interrupt.cancel();
                }
            }
        });
        Self { _alive: alive }
    }
}
