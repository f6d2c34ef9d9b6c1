//! What agents and gates have said, in a file beside the journal. It is for people: no state is worked out from it.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::PoisonError;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Journal, now_ms};
use crate::config::Role;
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::terminal_text::harmless;
use crate::util::text::{clip, one_line};

const VERSION: u32 = 1;
const MAX_TITLE_BYTES: usize = 400;
const MAX_TEXT_BYTES: usize = 100_000;

/// Whose words or work something is. The program's own have no role, agent or session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Speaker {
    pub module: Option<ModuleId>,
    /// As in token counts.
    pub role: Option<Role>,
    /// Its job, such as `setup`, `test author` or `reviewer`.
    pub agent: Option<String>,
    pub session: Option<String>,
}

impl Speaker {
    pub fn program(module: Option<&ModuleId>) -> Self {
        Self { module: module.cloned(), ..Self::default() }
    }
}

/// What sort of thing a log's entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogKind {
    Prompt,
    Reasoning,
    Reply,
    Call,
    Result,
    Gate,
    /// From the journal.
    Event,
}

/// One thing that was said or done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry {
    /// Milliseconds since 1970.
    pub ts: u64,
    #[serde(flatten)]
    pub speaker: Speaker,
    pub kind: LogKind,
    /// One line.
    pub title: String,
    pub text: String,
}

impl LogEntry {
    pub fn new(ts: u64, speaker: Speaker, kind: LogKind, title: &str, text: &str) -> Self {
        // Cut last, since half a key would not be known as one.
        let title = one_line(&clip(&harmless(title), MAX_TITLE_BYTES));
        Self { ts, speaker, kind, title, text: clip(harmless(text).trim_matches('\n').trim_end(), MAX_TEXT_BYTES) }
    }
}

/// One line of transcript.jsonl.
#[derive(Serialize, Deserialize)]
pub struct TranscriptLine {
    v: u32,
    /// The `seq` of the journal's latest entry at the time.
    pub after: u64,
    #[serde(flatten)]
    pub entry: LogEntry,
}

fn path(dir: &TaskDir) -> PathBuf {
    dir.internal("transcript.jsonl")
}

impl Journal {
    /// A run goes on without its transcript, so this cannot fail.
    pub fn transcribe(&self, speaker: &Speaker, kind: LogKind, title: &str, text: &str) {
        let entry = LogEntry::new(now_ms(), speaker.clone(), kind, title, text);
        let after = self.log().replay.entries;
        if let Err(error) = self.append_to_transcript(&TranscriptLine { v: VERSION, after, entry }) {
            tracing::debug!("cannot write the transcript: {error:#}");
        }
    }

    fn append_to_transcript(&self, line: &TranscriptLine) -> Result<()> {
        let mut text = serde_json::to_string(line)? + "\n";
        let mut open = self.transcript.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = match open.take() {
            Some(file) => file,
            None => {
                let file = File::options().create(true).append(true).read(true).open(path(&self.dir))?;
                if ends_in_half_a_line(&file)? {
                    text.insert(0, '\n');
                }
                file
            }
        };
        file.write_all(text.as_bytes())?;
        *open = Some(file);
        Ok(())
    }
}

/// As after a kill, or on a full disk.
fn ends_in_half_a_line(file: &File) -> Result<bool> {
    let (length, mut last) = (file.metadata()?.len(), [b'\n']);
    std::os::unix::fs::FileExt::read_at(file, &mut last, length.saturating_sub(1))?;
    Ok(last != *b"\n")
}

/// Reads a transcript, and later only what has been added to it.
#[derive(Default)]
pub struct TranscriptReader {
    bytes: u64,
}

impl TranscriptReader {
    /// A damaged line is passed over, and one that is still being written is left for the next time.
    pub fn catch_up(&mut self, dir: &TaskDir, mut each: impl FnMut(TranscriptLine)) -> Result<()> {
        #[derive(Deserialize)]
        struct Version {
            v: u32,
        }
        let path = path(dir);
        if !path.is_file() {
            return Ok(());
        }
        let mut file = BufReader::new(File::open(&path).with_context(|| format!("cannot read {}", path.display()))?);
        file.seek(SeekFrom::Start(self.bytes))?;
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            match serde_json::from_slice::<TranscriptLine>(&line) {
                Ok(read) if read.v <= VERSION => each(read),
                _ if serde_json::from_slice(&line).is_ok_and(|Version { v }| v > VERSION) => {
                    let cause = format!("a newer autoknit wrote {}", path.display());
                    return Err(Exit::BadInput.because(cause, "Upgrade autoknit."));
                }
                _ => {}
            }
            self.bytes += line.len() as u64;
            line.clear();
        }
        Ok(())
    }
}
