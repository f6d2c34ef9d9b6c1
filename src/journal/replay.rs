//! Reads a journal, and later only what has been added to it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;

use super::{Entry, FORMAT_VERSION, Journal, State, migration};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

/// The state of a journal, as far as it has been read.
#[derive(Default)]
pub struct Replay {
    pub state: State,
    pub entries: u64,
    /// The length of the whole lines.
    pub bytes: u64,
}

impl Replay {
    pub fn of(dir: &TaskDir) -> Result<Self> {
        let mut replay = Self::default();
        replay.catch_up(dir, |_, _| {}).map(|()| replay)
    }

    /// `each` gets every new entry, and the state after it. A last line that is cut short never happened. Damage
    /// anywhere else is an error.
    pub fn catch_up(&mut self, dir: &TaskDir, mut each: impl FnMut(Entry, &State)) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Version {
            v: u32,
        }
        let (path, mut bytes) = (Journal::path(dir), Vec::new());
        if path.exists() {
            let mut file = File::open(&path)?;
            file.seek(SeekFrom::Start(self.bytes))?;
            file.read_to_end(&mut bytes)?;
        }
        let end = self.bytes + bytes.len() as u64;
        for line in bytes.split_inclusive(|&byte| byte == b'\n').take_while(|line| line.ends_with(b"\n")) {
            match migration::read(line) {
                Some(entry) if entry.v <= FORMAT_VERSION => {
                    self.add(&entry, line.len());
                    each(entry, &self.state);
                }
                _ if serde_json::from_slice(line).is_ok_and(|Version { v }| v > FORMAT_VERSION) => {
                    let cause = format!("a newer autoknit wrote {}", path.display());
                    return Err(Exit::BadInput.because(cause, "Upgrade autoknit."));
                }
                _ if self.bytes + line.len() as u64 == end => break,
                _ => {
                    return Err(Exit::BadInput.because(
                        format!("line {} of {} is damaged", self.entries + 1, path.display()),
                        "Delete that line and all after it. The code is kept, and the next run carries on from there.",
                    ));
                }
            }
        }
        Ok(())
    }

    pub(super) fn add(&mut self, entry: &Entry, line_bytes: usize) {
        self.state.apply(entry.module.as_ref(), &entry.event);
        self.entries += 1;
        self.bytes += line_bytes as u64;
    }
}
