//! The journal is the state: events are appended to one file, and everything else is a fold over them.

mod activity;
mod answer;
mod event;
mod finding_kind;
pub mod inbox;
mod judging;
mod last_audit;
mod migration;
mod module_state;
mod payloads;
mod present;
mod registry;
mod replay;
mod reported;
mod score;
mod situation;
mod snapshot;
mod state;
mod tokens;
mod transcript;

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

pub use activity::{Activity, ActivityBoard, Doing, Live, Posted, span};
pub use answer::{Answer, CHOICES};
pub use event::{Entry, Event, FORMAT_VERSION};
pub use finding_kind::FindingKind;
pub use judging::{ItemVerdict, Judge};
pub use last_audit::{FindingState, LastAudit, UseFinding};
pub use module_state::{Escalation, Hold, ModuleState, Refusal, Stage};
pub use payloads::*;
pub use present::HeldUp;
pub use registry::TaskRegistry;
pub use replay::Replay;
pub use score::How;
pub use situation::Situation;
pub use snapshot::{Edit, EditKind, ManualItem, ModuleView, Snapshot};
pub use state::{State, Wait};
pub use tokens::{Account, Tokens};
pub use transcript::{LogEntry, LogKind, Speaker, TranscriptLine, TranscriptReader};

use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::secret;
use crate::util::task_dir::TaskDir;
use crate::util::{ModuleId, blocking};

/// Is told of each entry as it is added.
pub type JournalListener = Box<dyn FnMut(&Entry, &State) + Send>;

/// The right to append. One process at a time has it.
pub struct Journal {
    dir: TaskDir,
    log: Mutex<Log>,
    /// Opened when it is first written to.
    transcript: Mutex<Option<File>>,
    pub activities: ActivityBoard,
    _activity_file: activity::ActivityFile,
    _lock: File,
}

struct Log {
    file: File,
    replay: Replay,
    listeners: Vec<JournalListener>,
}

impl Journal {
    pub fn path(dir: &TaskDir) -> PathBuf {
        dir.internal("dispatch.jsonl")
    }

    pub fn read(dir: &TaskDir) -> Result<State> {
        Ok(Replay::of(dir)?.state)
    }

    /// The format of the release that began the task.
    pub fn first_version(dir: &TaskDir) -> Option<u32> {
        let line = std::io::BufRead::lines(std::io::BufReader::new(std::fs::File::open(Self::path(dir)).ok()?))
            .next()?
            .ok()?;
        migration::read(line.as_bytes()).map(|entry| entry.v)
    }

    /// The accounts of what happened at or after `since_ms`.
    pub fn tokens_since(dir: &TaskDir, since_ms: u64) -> Result<Tokens> {
        let mut since = State::default();
        Replay::default().catch_up(dir, |entry, _| {
            if entry.ts >= since_ms {
                since.apply(entry.module.as_ref(), &entry.event);
            }
        })?;
        Ok(since.tokens)
    }

    pub fn is_in_use(dir: &TaskDir) -> bool {
        File::open(dir.internal("lock"))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn open(dir: &TaskDir) -> Result<Self> {
        // `status` and `decide` take the lock for a moment, which must not turn a run away.
        for _ in 0..20 {
            if let Some(journal) = Self::try_open(dir)? {
                return Ok(journal);
            }
            blocking(|| std::thread::sleep(Duration::from_millis(15)));
        }
        Err(Exit::BadInput.because(
            format!("another autoknit is already running in {} and holds its lock", dir.root().display()),
            "Follow it with `autoknit status`, or stop it first.",
        ))
    }

    pub fn try_open(dir: &TaskDir) -> Result<Option<Self>> {
        dir.refuse_links()?;
        let path = Self::path(dir);
        let lock = (fs::create_dir_all(dir.internal("")).and_then(|()| File::create(dir.internal("lock"))))
            .with_context(|| format!("cannot write to {}", dir.root().display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let replay = Replay::of(dir)?;
        let file = File::options().create(true).append(true).open(&path)?;
        file.set_len(replay.bytes)?;
        let activities = ActivityBoard::default();
        let journal = Self {
            dir: dir.clone(),
            log: Mutex::new(Log { file, replay, listeners: Vec::new() }),
            transcript: Mutex::default(),
            _activity_file: activity::ActivityFile::keep(dir, activities.clone()),
            activities,
            _lock: lock,
        };
        inbox::collect(dir, &journal, false)?;
        if let Err(error) = TaskRegistry::of_this_machine().add(dir) {
            tracing::debug!("the dashboard will not list this run: {error:#}");
        }
        Ok(Some(journal))
    }

    pub fn listen(&self, listener: JournalListener) {
        self.log().listeners.push(listener);
    }

    pub fn view<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.log().replay.state)
    }

    /// A copy, for work that takes too long to hold up the journal.
    pub fn state(&self) -> State {
        self.view(State::clone)
    }

    /// The event counts only once it is in the file.
    pub fn record(&self, module: Option<&ModuleId>, event: Event) -> Result<()> {
        let Log { file, replay, listeners } = &mut *self.log();
        let module = module.cloned();
        let entry = Entry { v: FORMAT_VERSION, seq: replay.entries + 1, ts: now_ms(), module, event };
        let line = secret::redact(&serde_json::to_string(&entry)?).into_owned() + "\n";
        if let Err(error) = file.write_all(line.as_bytes()) {
            let _ = file.set_len(replay.bytes);
            return Err(error).context("cannot write the journal");
        }
        replay.add(&entry, line.len());
        listeners.iter_mut().for_each(|listener| listener(&entry, &replay.state));
        Ok(())
    }

    /// Other processes then see that a plan or a change is being made, until a run starts or this one ends.
    pub fn note_planning(&self) {
        self.activities.note_planning(self.view(|state| state.run_id.clone()));
    }

    pub fn snapshot(&self) -> Snapshot {
        let log = self.log();
        Snapshot::of(&log.replay.state, log.replay.bytes)
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Answers that came during the merge. Any that are left wait for the next opening.
        let _ = inbox::collect(&self.dir, self, false);
        // Only a cache: without it, readers fold the journal.
        if let Ok(json) = serde_json::to_string(&self.snapshot()) {
            let _ = write_atomic(&self.dir.internal("snapshot.json"), secret::redact(&json).as_bytes());
        }
    }
}

pub fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
