//! What each agent and gate is doing now. It changes too often for the journal, and means nothing once the run is over.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Journal, Speaker, now_ms};
use crate::util::task_dir::TaskDir;
use crate::util::terminal_text::harmless;
use crate::util::text::{clip, one_line, thousands};

const VERSION: u32 = 1;
const SAVE_EVERY: Duration = Duration::from_millis(200);
const MAX_DETAIL_BYTES: usize = 300;
/// A model that is at work sends something more often.
const LONG_SILENCE_MS: u64 = 15_000;

/// What an activity consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doing {
    /// For one of `max_parallel` places.
    WaitingForTurn,
    /// For the tests of other modules to leave the processor free.
    WaitingForCore,
    Starting,
    /// For other requests to give back what they have set aside.
    WaitingForBudget,
    /// A request is out, and nothing of its reply has come.
    WaitingForModel,
    /// The service has failed. The detail says how.
    WaitingForService,
    Reasoning,
    Answering,
    /// A tool call is arriving. The detail is its file, or what it is.
    Writing,
    /// The detail is the command, or the tool and its file.
    Running,
    /// The detail is the gate.
    Checking,
    Installing,
}

/// What one agent or gate is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    #[serde(flatten)]
    pub speaker: Speaker,
    pub doing: Doing,
    pub detail: String,
    /// In milliseconds since 1970, like the next two.
    pub since: u64,
    /// When the model last sent anything, or was asked.
    pub heard: u64,
    /// When the service is tried again.
    pub until: Option<u64>,
    /// About how many of the reply have arrived.
    pub tokens: u64,
}

impl Activity {
    /// For how long a model that should be sending has sent nothing, in milliseconds.
    pub fn silence(&self, now: u64) -> u64 {
        let is_due =
            matches!(self.doing, Doing::WaitingForModel | Doing::Reasoning | Doing::Answering | Doing::Writing);
        if is_due { now.saturating_sub(self.heard) } else { 0 }
    }

    /// The service fails or hangs.
    pub fn is_held_up(&self, now: u64) -> bool {
        self.doing == Doing::WaitingForService || self.silence(now) >= LONG_SILENCE_MS
    }

    pub fn in_words(&self, now: u64) -> String {
        let detail = &self.detail;
        let words = match self.doing {
            Doing::WaitingForService => {
                let left = span(self.until.unwrap_or_default().saturating_sub(now) + 999);
                return format!("waiting for the model service, next try in {left}: {detail}");
            }
            _ if self.is_held_up(now) => {
                return format!(
                    "waiting for the model service, which has sent nothing for {}",
                    span(self.silence(now))
                );
            }
            Doing::WaitingForTurn => "waiting for another agent to finish".into(),
            Doing::WaitingForCore => "waiting for a free processor core".into(),
            Doing::Starting => "starting".into(),
            Doing::WaitingForBudget => "waiting for room in the budget".into(),
            Doing::WaitingForModel => "waiting for the model".into(),
            Doing::Reasoning => "reasoning".into(),
            Doing::Answering => "answering".into(),
            Doing::Writing => format!("writing {detail}"),
            Doing::Running => format!("running {detail}"),
            Doing::Checking => format!("running the {detail} gate"),
            Doing::Installing => format!("installing {detail}"),
        };
        let tokens = if self.tokens > 0 { format!(", {} tokens", thousands(self.tokens)) } else { String::new() };
        format!("{words} ({}{tokens})", span(now.saturating_sub(self.since)))
    }

    /// Those of the process that holds the task's journal, if one does. They are a fifth of a second old at most.
    pub fn read(dir: &TaskDir) -> Vec<Self> {
        Live::read(dir).unwrap_or_default().activities
    }
}

/// What the process that holds a task's journal is doing.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Live {
    pub activities: Vec<Activity>,
    planning: Option<Planning>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Planning {
    since: u64,
    /// The latest run at that time. The start of another ends the planning.
    after_run: String,
}

impl Live {
    /// None if no process holds it.
    pub fn read(dir: &TaskDir) -> Option<Self> {
        Journal::is_in_use(dir).then(|| {
            let saved = std::fs::read(path(dir)).ok().and_then(|json| serde_json::from_slice::<Saved>(&json).ok());
            saved.filter(|saved| saved.v == VERSION).map(|saved| saved.live).unwrap_or_default()
        })
    }

    /// Since when it has been planning, if it still is. `run_id` is the journal's latest.
    pub fn planning_since(&self, run_id: &str) -> Option<u64> {
        self.planning.as_ref().filter(|planning| planning.after_run == run_id).map(|planning| planning.since)
    }
}

/// A length of time, short enough for a row.
pub fn span(ms: u64) -> String {
    match ms / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// The activities of one process in one task.
#[derive(Clone, Default)]
pub struct ActivityBoard(Arc<Mutex<Posts>>);

#[derive(Default)]
struct Posts {
    last_id: u64,
    by_id: BTreeMap<u64, Activity>,
    planning: Option<Planning>,
}

impl ActivityBoard {
    /// It is shown until the value is dropped.
    pub fn post(&self, speaker: Speaker, doing: Doing, detail: &str) -> Posted {
        let (mut posts, now) = (self.posts(), now_ms());
        let activity =
            Activity { speaker, doing, detail: brief(detail), since: now, heard: now, until: None, tokens: 0 };
        posts.last_id += 1;
        let id = posts.last_id;
        posts.by_id.insert(id, activity);
        Posted { board: self.clone(), id }
    }

    /// For work of the program's own that belongs to no module.
    pub fn post_own(&self, doing: Doing, detail: &str) -> Posted {
        self.post(Speaker::default(), doing, detail)
    }

    /// The oldest first. A session does one thing at a time, which is what it posted last.
    pub fn now(&self) -> Vec<Activity> {
        let (posts, mut seen) = (self.posts(), HashSet::new());
        let is_latest = |it: &&Activity| it.speaker.session.clone().is_none_or(|session| seen.insert(session));
        let mut latest: Vec<Activity> = posts.by_id.values().rev().filter(is_latest).cloned().collect();
        latest.reverse();
        // Several jobs may wait for one installation.
        let mut seen = HashSet::new();
        latest.retain(|it| it.doing != Doing::Installing || seen.insert(it.detail.clone()));
        latest
    }

    pub(super) fn note_planning(&self, after_run: String) {
        self.posts().planning = Some(Planning { since: now_ms(), after_run });
    }

    fn live(&self) -> Live {
        let planning = self.posts().planning.clone();
        Live { activities: self.now(), planning }
    }

    fn posts(&self) -> MutexGuard<'_, Posts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn brief(detail: &str) -> String {
    clip(&one_line(&harmless(detail)), MAX_DETAIL_BYTES)
}

/// One activity on the board.
#[must_use = "it is taken down when it is dropped"]
pub struct Posted {
    board: ActivityBoard,
    id: u64,
}

impl Posted {
    /// The same again is only a sign of life.
    pub fn set(&self, doing: Doing, detail: &str) {
        let (detail, now) = (brief(detail), now_ms());
        self.update(|activity| {
            if (activity.doing, &activity.detail) != (doing, &detail) {
                (activity.doing, activity.detail, activity.since, activity.tokens) = (doing, detail, now, 0);
            }
            activity.heard = now;
        });
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Activity) -> T) -> T {
        change(self.board.posts().by_id.get_mut(&self.id).expect("only dropping takes it down"))
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        self.board.posts().by_id.remove(&self.id);
    }
}

#[derive(Serialize, Deserialize)]
struct Saved {
    v: u32,
    #[serde(flatten)]
    live: Live,
}

fn path(dir: &TaskDir) -> PathBuf {
    dir.internal("activity.json")
}

/// Keeps activity.json up to date for other processes, on a thread of its own, so that no agent waits for the disk.
pub(super) struct ActivityFile {
    stop: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl ActivityFile {
    pub fn keep(dir: &TaskDir, board: ActivityBoard) -> Self {
        let (path, (stop, stopped)) = (path(dir), mpsc::channel());
        // A run that was killed has left its own.
        let _ = std::fs::remove_file(&path);
        let thread = std::thread::spawn(move || {
            let mut saved = Saved { v: VERSION, live: Live::default() };
            while stopped.recv_timeout(SAVE_EVERY) == Err(RecvTimeoutError::Timeout) {
                let live = board.live();
                // Writing would make the folder anew, if the task has been moved or deleted.
                if live != saved.live && path.with_file_name("lock").exists() {
                    saved.live = live;
                    let _ = crate::util::fs::write_json(&path, &saved);
                }
            }
            let _ = std::fs::remove_file(&path);
        });
        Self { stop, thread: Some(thread) }
    }
}

impl Drop for ActivityFile {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_for_the_service_covers_its_sessions_other_activity_while_it_lasts() {
        let (board, speaker) = (ActivityBoard::default(), Speaker { session: Some("s".into()), ..Speaker::default() });
        let said = |later: u64| Vec::from_iter(board.now().iter().map(|it| it.in_words(it.heard + later)));
        let turn = board.post(speaker.clone(), Doing::WaitingForModel, "");
        assert_eq!(said(3000), ["waiting for the model (3s)"]);
        assert_eq!(said(75_000), ["waiting for the model service, which has sent nothing for 1m15s"]);

        let wait = board.post(speaker, Doing::WaitingForService, "busy\n(HTTP 503)");
        wait.update(|it| it.until = Some(it.since + 8000));
        assert_eq!(said(500), ["waiting for the model service, next try in 8s: busy (HTTP 503)"]);
        drop(wait);

        turn.set(Doing::Running, "\x1b[2Jmake test");
        assert_eq!(said(7_300_000), ["running make test (2h01m)"]);
        drop(turn);
        assert!(board.now().is_empty());
    }
}
