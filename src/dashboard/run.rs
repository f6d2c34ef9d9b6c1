//! One task directory, followed: its journal is read once, and then only what is added.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use anyhow::{Result, ensure};

use super::history::{History, Now};
use super::inputs::Inputs;
use crate::git::Folder;
use crate::journal::{Edit, EditKind, Journal, Live, Replay, Snapshot, State, TaskRegistry, Tokens, now_ms};
use crate::util::error::{Exit, Failure, explain};
use crate::util::task_dir::TaskDir;

/// How much of what was last read must still be there for a journal to be the same one.
const SEAM_BYTES: u64 = 512;

/// One task, as far as the dashboard has read its journal.
pub struct WatchedRun {
    pub id: String,
    pub dir: TaskDir,
    pub history: History,
    /// A process holds the journal.
    pub is_live: bool,
    /// What that process is doing.
    live: Option<Live>,
    pub inputs: Inputs,
    replay: Replay,
    seam: Vec<u8>,
    /// How often the journal has been replaced, and read from its start again.
    reading: u32,
    damage: Option<Failure>,
}

/// A reader's place in a journal.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    entries: u64,
    bytes: u64,
    /// Which reading of the journal it belongs to.
    reading: Option<u32>,
}

impl WatchedRun {
    pub fn new(dir: TaskDir) -> Self {
        let (id, history, replay) = (TaskRegistry::id(&dir), History::default(), Replay::default());
        Self {
            id,
            dir,
            history,
            replay,
            is_live: false,
            live: None,
            inputs: Inputs::default(),
            seam: Vec::new(),
            reading: 0,
            damage: None,
        }
    }

    pub fn refresh(&mut self) {
        if self.read_seam() != self.seam {
            *self = Self { reading: self.reading + 1, ..Self::new(self.dir.clone()) };
        }
        // Asked twice, so that a run which starts or ends meanwhile is not taken for one that crashed.
        let was_live = Live::read(&self.dir);
        let read = self.replay.catch_up(&self.dir, |entry, state| self.history.add(entry, state));
        (self.damage, self.seam) = (read.err().map(|error| explain(&error)), self.read_seam());
        self.live = was_live.or_else(|| Live::read(&self.dir));
        self.is_live = self.live.is_some();
        self.inputs.refresh(&self.dir, &self.replay.state);
    }

    pub fn state(&self) -> &State {
        self.inputs.preview.as_ref().unwrap_or(&self.replay.state)
    }

    /// The planner's own edits are no news.
    pub fn edit(&self) -> Option<&Edit> {
        self.inputs.edit.as_ref().filter(|_| self.planning_since().is_none())
    }

    /// As the journal has it, so that no answer is taken for a plan that is only previewed.
    pub fn recorded(&self) -> Result<Snapshot> {
        match &self.damage {
            Some(damage) => Err(damage.exit.because(&damage.cause, &damage.next_step)),
            None => Ok(self.snapshot_of(&self.replay.state)),
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.snapshot_of(self.state())
    }

    /// The accounts are the journal's, whatever is previewed.
    pub fn tokens(&self) -> &Tokens {
        &self.replay.state.tokens
    }

    pub fn seq(&self) -> u64 {
        self.replay.entries
    }

    /// What keeps the journal or the plan from being shown whole.
    pub fn fault(&self) -> Option<Failure> {
        let damage = self.damage.as_ref().map(|damage| (&damage.cause, &damage.next_step));
        let broken = self.edit().filter(|edit| edit.kind == EditKind::Broken);
        let (cause, next_step) = damage.or(broken.map(|edit| (&edit.message, &edit.next_step)))?;
        Some(Failure { exit: Exit::BadInput, cause: cause.clone(), next_step: next_step.clone() })
    }

    /// None unless time passes for this run.
    pub fn now(&self) -> Option<Now> {
        self.is_live.then(|| Now { time: now_ms(), planning_since: self.planning_since() })
    }

    fn planning_since(&self) -> Option<u64> {
        self.live.as_ref()?.planning_since(&self.replay.state.run_id)
    }

    /// A file of the run, by its path from the task directory. No link leads out of it.
    pub fn read(&self, path: &str) -> Option<String> {
        let folder = self.dir.root().is_dir().then(|| Folder::create(self.dir.root()))?.ok()?;
        Some(String::from_utf8_lossy(&folder.read(path).ok()?).into_owned())
    }

    /// At most `limit` lines of the journal with their numbers, from the cursor on, leaving out the first `since`.
    pub fn lines(&self, cursor: &mut Cursor, since: u64, limit: usize) -> Result<Vec<(u64, String)>> {
        ensure!(*cursor.reading.get_or_insert(self.reading) == self.reading, "the journal was replaced");
        let mut lines = Vec::new();
        if cursor.entries < self.seq() {
            let mut file = BufReader::with_capacity(1 << 16, File::open(Journal::path(&self.dir))?);
            file.seek(SeekFrom::Start(cursor.bytes))?;
            while cursor.entries < self.seq() && lines.len() < limit {
                let mut line = String::new();
                cursor.bytes += file.read_line(&mut line)? as u64;
                cursor.entries += 1;
                if cursor.entries > since {
                    lines.push((cursor.entries, line.trim_end().to_owned()));
                }
            }
        }
        Ok(lines)
    }

    fn snapshot_of(&self, state: &State) -> Snapshot {
        let mut snapshot = Snapshot { edit: self.edit().cloned(), ..Snapshot::of(state, self.replay.bytes) };
        snapshot.bring_up_to(self.live.as_ref());
        snapshot
    }

    /// Empty if the journal has become shorter.
    fn read_seam(&self) -> Vec<u8> {
        let start = self.replay.bytes.saturating_sub(SEAM_BYTES);
        let mut seam = vec![0; (self.replay.bytes - start) as usize];
        let read = File::open(Journal::path(&self.dir)).and_then(|file| file.read_exact_at(&mut seam, start));
        read.map(|()| seam).unwrap_or_default()
    }
}
