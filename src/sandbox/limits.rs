//! Watches what a command uses of memory, processes and folders in memory.
//!
//! The kernel's own limits do not serve: compilers and runtimes reserve far more address space than they use, the limit
//! on processes counts all of the user's and spares root, and control groups are seldom a user's to make.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::descendants::{Descendants, Process};
use crate::config::Runtime;
use crate::util::fs::MEGABYTE;

/// Without /proc, each look starts a program.
const INTERVAL: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 100 } else { 500 });
const MAX_FILE_BYTES: u64 = 2048 * MEGABYTE;
const THREADS_PER_PROCESS: u64 = 16;

/// The most that one command may use.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    memory_mb: u64,
    processes: u64,
    pub temporary_mb: u64,
}

impl Limits {
    pub fn of(runtime: &Runtime) -> Self {
        Self {
            memory_mb: runtime.max_memory_mb.get(),
            processes: runtime.max_processes.get(),
            temporary_mb: runtime.max_tmp_mb.get(),
        }
    }

    /// For the calling process and all that it starts.
    pub fn tell_kernel(&self) -> Result<()> {
        lower(Resource::RLIMIT_FSIZE, MAX_FILE_BYTES)?;
        // It holds back a burst of forks between two looks, and is too high to be met otherwise.
        if let Some(running) = threads_on_machine() {
            lower(Resource::RLIMIT_NPROC, running.saturating_add(self.threads()).saturating_add(4096))?;
        }
        Ok(())
    }

    fn threads(&self) -> u64 {
        self.processes.saturating_mul(THREADS_PER_PROCESS)
    }

    pub fn about_temporary_folders(&self) -> String {
        format!("the limit of {} MB in a folder in memory, such as /tmp (runtime.max_tmp_mb)", self.temporary_mb)
    }
}

fn lower(resource: Resource, wanted: u64) -> Result<()> {
    let limit = getrlimit(resource)?.0.min(wanted);
    Ok(setrlimit(resource, limit, limit)?)
}

fn threads_on_machine() -> Option<u64> {
    let load = std::fs::read_to_string("/proc/loadavg").ok()?;
    load.split_once('/')?.1.split(' ').next()?.parse().ok()
}

/// Compares a running command with its limits.
pub struct Watch {
    limits: Limits,
    folders: Vec<PathBuf>,
    /// What was in the machine's own folders before the command, by device.
    used_before: HashMap<u64, u64>,
}

impl Watch {
    /// `folders` are those that the command can write to.
    pub fn new(limits: Limits, folders: Vec<PathBuf>) -> Self {
        let used_before = folders.iter().filter_map(|folder| held_in_memory(folder)).collect();
        Self { limits, folders, used_before }
    }

    /// Returns only when this process's descendants have met a limit, and says which.
    pub fn wait_for_excess(&self) -> String {
        let mut descendants = Descendants::default();
        loop {
            std::thread::sleep(INTERVAL);
            if let Some(limit) = self.excess(&descendants.list()) {
                return limit;
            }
        }
    }

    fn excess(&self, processes: &[Process]) -> Option<String> {
        let limits = &self.limits;
        let total = |measure: fn(&Process) -> u64| processes.iter().map(measure).sum::<u64>();
        if processes.len() as u64 > limits.processes || total(|process| process.threads) > limits.threads() {
            let (most, threads) = (limits.processes, limits.threads());
            return Some(format!("the limit of {most} processes or {threads} threads (runtime.max_processes)"));
        }
        let is_too_much = |bytes: u64| bytes / MEGABYTE > limits.memory_mb;
        if is_too_much(total(|process| process.resident_bytes)) && is_too_much(total(Process::own_bytes)) {
            return Some(format!("the limit of {} MB of memory (runtime.max_memory_mb)", limits.memory_mb));
        }
        // The folders as the command sees them. The last process is the furthest from the sandbox's own.
        let mut roots = processes.iter().rev().map(|process| PathBuf::from(format!("/proc/{}/root", process.id)));
        let root = roots.find(|root| root.exists())?;
        for folder in &self.folders {
            let Some((device, used)) = held_in_memory(&root.join(folder.strip_prefix("/").ok()?)) else { continue };
            let before = self.used_before.get(&device).copied().unwrap_or_default();
            if used.saturating_sub(before) / MEGABYTE >= limits.temporary_mb {
                return Some(limits.about_temporary_folders());
            }
        }
        None
    }
}

/// The device and the bytes in use of a folder's file system, if that is in memory.
#[cfg(target_os = "linux")]
fn held_in_memory(folder: &Path) -> Option<(u64, u64)> {
    use nix::sys::statfs::{TMPFS_MAGIC, fstatfs};
    use std::os::unix::fs::MetadataExt;
    let folder = std::fs::File::open(folder.join(".")).ok()?;
    let system = fstatfs(&folder).ok().filter(|system| system.filesystem_type() == TMPFS_MAGIC)?;
    Some((folder.metadata().ok()?.dev(), (system.blocks() - system.blocks_free()) * system.block_size() as u64))
}

#[cfg(not(target_os = "linux"))]
fn held_in_memory(_: &Path) -> Option<(u64, u64)> {
    None
}
