//! A task's log: the journal's events, the agents' conversations and the gates' output, in the order that they happened.
//! Reading it takes no lock and needs no plan, so any process can do so during a run.

use std::collections::VecDeque;

use anyhow::Result;
use serde::Serialize;

use super::Wording;
use super::event_words::{details, event_in_words};
use crate::config::Role;
use crate::journal::{
    Activity, Entry, Event, Journal, LogEntry, LogKind, Replay, Speaker, State, TranscriptLine, TranscriptReader, name,
    now_ms,
};
use crate::spec::Plan;
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::terminal_text::fit;
use crate::util::text::count;

const MAX_LINE_WIDTH: usize = 400;

/// Which part of a log is wanted. By default all of it.
#[derive(Clone, Default)]
pub struct LogQuery {
    /// With the parts that it was split into.
    pub module: Option<ModuleId>,
    pub role: Option<Role>,
    /// Only so many of the latest entries.
    pub tail: Option<usize>,
    /// Long texts are not shortened, and gates that had nothing to say are not left out.
    pub is_full: bool,
}

/// A log as far as it goes, or what has been added to it.
#[derive(Serialize)]
pub struct Logs {
    pub entries: Vec<LogEntry>,
    /// How many earlier entries `tail` has left out.
    pub left_out: usize,
    /// Some process is working on the task, so more may follow.
    pub is_live: bool,
    pub now: Vec<PresentActivity>,
}

impl Logs {
    /// Leaves out the earliest entries, until the rest have at most so many bytes as JSON.
    pub fn keep_within(&mut self, most: usize) {
        let mut bytes = 0;
        let too_early = self.entries.iter().rposition(|entry| {
            bytes += serde_json::to_string(entry).map_or(0, |json| json.len());
            bytes > most
        });
        self.left_out += self.entries.drain(..too_early.map_or(0, |last| last + 1)).len();
    }
}

/// What an agent or gate is doing, also in words.
#[derive(Serialize)]
pub struct PresentActivity {
    #[serde(flatten)]
    pub activity: Activity,
    pub text: String,
}

/// Fails for a folder that is not a task directory, and for a module that the task does not have.
pub fn logs(dir: &TaskDir, query: LogQuery) -> Result<Logs> {
    LogReader::open(dir, query)?.read_on()
}

/// What the task's agents and gates are doing now. Nothing, if no run is live.
pub fn activity(dir: &TaskDir) -> Vec<PresentActivity> {
    let present = |activity: Activity| PresentActivity { text: activity.in_words(now_ms()), activity };
    Activity::read(dir).into_iter().map(present).collect()
}

/// Follows a log. Each reading costs only what is new.
pub struct LogReader {
    dir: TaskDir,
    query: LogQuery,
    /// The module that is asked for, and its parts so far.
    modules: Vec<ModuleId>,
    journal: Replay,
    transcript: TranscriptReader,
}

impl LogReader {
    pub fn open(dir: &TaskDir, query: LogQuery) -> Result<Self> {
        if !Journal::path(dir).exists() {
            Plan::read(dir)?;
        }
        query.module.iter().try_for_each(|id| require_module(dir, id))?;
        let modules = Vec::from_iter(query.module.clone());
        Ok(Self { dir: dir.clone(), query, modules, journal: Replay::default(), transcript: Default::default() })
    }

    /// All that has been added since the last reading.
    pub fn read_on(&mut self) -> Result<Logs> {
        let Self { dir, query, modules, journal, transcript } = self;
        // Asked first, so that the last reading of a run that has ended misses nothing.
        let is_live = Journal::is_in_use(dir);
        let (mut events, wording) = (VecDeque::new(), Wording::of(dir.root()));
        journal.catch_up(dir, |entry, state| {
            if let Some(module) = entry.module.as_ref().filter(|id| modules.contains(id)) {
                let parts = state.modules.get(module).into_iter().flat_map(|module| &module.children);
                modules.extend(Vec::from_iter(parts.filter(|part| !modules.contains(part)).cloned()));
            }
            events.extend(as_log_entry(&entry, state, wording).map(|logged| (entry.seq, logged)));
        })?;

        let is_wanted = |speaker: &Speaker| {
            (query.module.is_none() || speaker.module.as_ref().is_some_and(|id| modules.contains(id)))
                && query.role.is_none_or(|role| speaker.role == Some(role))
        };
        let (mut entries, mut left_out) = (VecDeque::new(), 0);
        let mut add = |entry: LogEntry| {
            let is_routine = entry.kind == LogKind::Gate && entry.text.is_empty();
            if is_wanted(&entry.speaker) && (query.is_full || !is_routine) {
                entries.push_back(if query.is_full { entry } else { shortened(entry) });
            }
            if query.tail.is_some_and(|tail| entries.len() > tail) {
                entries.pop_front();
                left_out += 1;
            }
        };
        transcript.catch_up(dir, |TranscriptLine { after, entry, .. }| {
            while let Some((_, event)) = events.pop_front_if(|(seq, _)| *seq <= after) {
                add(event);
            }
            add(entry);
        })?;
        events.into_iter().for_each(|(_, event)| add(event));
        let now = activity(dir).into_iter().filter(|present| is_wanted(&present.activity.speaker)).collect();
        query.tail = None;
        Ok(Logs { entries: entries.into(), left_out, is_live, now })
    }
}

/// Any id will do while there is no plan, since the planner may be about to give it.
fn require_module(dir: &TaskDir, id: &ModuleId) -> Result<()> {
    let mut known: Vec<ModuleId> = Journal::read(dir)?.modules.into_keys().collect();
    let planned = Plan::read(dir).into_iter().flat_map(|plan| plan.modules).map(|module| module.id);
    known.extend(Vec::from_iter(planned.filter(|id| !known.contains(id))));
    if known.is_empty() || known.contains(id) {
        return Ok(());
    }
    let cause = format!("this task has no {} {id}", Wording::of(dir.root()).unit());
    Err(Exit::BadInput.because(cause, format!("Give one of {}.", known.join(", "))))
}

fn as_log_entry(entry: &Entry, state: &State, wording: Wording) -> Option<LogEntry> {
    let words = match entry.event {
        // A run's own output ends with its result instead.
        Event::RunEnded { status } => format!("the run has ended: {}", name(status).replace('_', " ")),
        _ => event_in_words(entry, state, wording)?,
    };
    let speaker = Speaker::program(entry.module.as_ref());
    let (title, rest) = words.split_once('\n').unwrap_or((&words, ""));
    Some(LogEntry::new(entry.ts, speaker, LogKind::Event, title, &(rest.to_owned() + &details(&entry.event))))
}

/// Keeps both ends of a long text. More stays of an answer and of what went wrong, which is what a reader looks for.
fn shortened(mut entry: LogEntry) -> LogEntry {
    let (head, tail) = match entry.kind {
        LogKind::Prompt => (2, 2),
        LogKind::Reasoning | LogKind::Call => (4, 2),
        LogKind::Result => (4, 8),
        LogKind::Reply | LogKind::Gate | LogKind::Event => (24, 8),
    };
    let mut lines: Vec<String> = entry.text.lines().map(String::from).collect();
    if let Some(cut @ 2..) = lines.len().checked_sub(head + tail) {
        lines.splice(head..head + cut, [format!("[… {} …]", count(cut, "line"))]);
    }
    entry.text = Vec::from_iter(lines.iter().map(|line| fit(line, MAX_LINE_WIDTH))).join("\n");
    entry
}
