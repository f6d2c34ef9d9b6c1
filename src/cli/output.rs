//! Stdout carries the result. A closed pipe never stops a build, and no text can steer the terminal.
//! Long lines are broken between words on a terminal, and stay whole in a pipe.

use std::io::{IsTerminal, Write, stderr, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use console::Term;
use serde::Serialize;
use serde_json::json;

use crate::util::error::{Exit, explain};
use crate::util::secret;
use crate::util::terminal_text::{harmless, wrap};

/// Whether stdout is a stream of events. It is a fact about the process, as stdout is.
static IS_STREAM: AtomicBool = AtomicBool::new(false);
/// Whether the reader of stdout has gone.
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Writes results and notes, for a person or as JSON.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn choose(json: bool, events: bool) -> Self {
        IS_STREAM.store(events, Ordering::Relaxed);
        Self { json: json || events }
    }

    pub fn result(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        match (self.json, self.is_stream()) {
            (_, true) => self.event(&json!({"event": "result", "result": serde_json::to_value(value)?})),
            (true, _) => print(&serde_json::to_string_pretty(value)?),
            _ => print(&shown_on(&Term::stdout(), &text())),
        }
        Ok(())
    }

    /// A result whose lines must stay as they are, such as a script or a patch.
    pub fn verbatim(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json {
            return self.result(value, text);
        }
        print(&harmless(&text()));
        Ok(())
    }

    /// A result that others may follow. As JSON it takes one line.
    pub fn one_of_many(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if !self.json || self.is_stream() {
            return self.result(value, text);
        }
        print(&serde_json::to_string(value)?);
        Ok(())
    }

    /// A line of the stream, if there is one.
    pub fn event(self, event: &impl Serialize) {
        if self.is_stream() {
            serde_json::to_string(event).iter().for_each(|line| print(line));
        }
    }

    fn is_stream(self) -> bool {
        self.json && IS_STREAM.load(Ordering::Relaxed)
    }

    /// Anything for a person that is not the result.
    pub fn note(self, text: &str) {
        let _ = if self.json {
            writeln!(stderr(), "{}", shown_on(&Term::stderr(), text))
        } else {
            writeln!(stdout(), "{}", shown_on(&Term::stdout(), text))
        };
    }

    /// Sounds the terminal's bell, if there is a terminal.
    pub fn ring(self) {
        if stderr().is_terminal() {
            let _ = write!(stderr(), "\x07");
        }
    }

    pub fn is_closed(self) -> bool {
        IS_CLOSED.load(Ordering::Relaxed)
    }

    pub fn fail(self, error: &anyhow::Error) -> Exit {
        let failure = explain(error);
        let text = format!("error: {}\n{}", failure.cause, failure.next_step);
        let _ = writeln!(stderr(), "{}", shown_on(&Term::stderr(), &text));
        let mut value =
            json!({"error": failure.cause, "next_step": failure.next_step, "exit_code": failure.exit as u8});
        if self.is_stream() {
            value["event"] = "error".into();
            self.event(&value);
        } else if self.json {
            let _ = self.result(&value, String::new);
        }
        failure.exit
    }
}

fn print(text: &str) {
    if writeln!(stdout(), "{}", secret::redact(text).trim_end()).is_err() {
        IS_CLOSED.store(true, Ordering::Relaxed);
    }
}

/// The text as it is to be written to stdout or stderr.
pub fn shown_on(stream: &Term, text: &str) -> String {
    if stream.is_term() { wrap(&harmless(text), stream.size().1.into()) } else { harmless(text) }
}

/// Columns two spaces apart. The first row is the heading, and a `>` before a title aligns its column to the right.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let titles = heading.map(|title| title.trim_start_matches('>').to_owned());
    let rows: Vec<[String; N]> = [titles].into_iter().chain(rows).collect();
    let width = |cell: &String| console::measure_text_width(cell);
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let padding = " ".repeat(widths[column] - width(cell));
            if heading[column].starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A team's step is often named as its specialist is.
pub fn title(id: &str, name: &str) -> String {
    if id == name { id.to_owned() } else { format!("{id} {}", crate::util::text::one_line(name)) }
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

/// Any collection of names.
pub trait Entries {
    fn texts(&self) -> Vec<String>;
}

impl<C> Entries for C
where
    for<'a> &'a C: IntoIterator<Item: ToString>,
{
    fn texts(&self) -> Vec<String> {
        self.into_iter().map(|entry| entry.to_string()).collect()
    }
}

/// A labelled line for each list that is not empty.
pub fn lists(lists: &[(&str, &dyn Entries)]) -> String {
    const MOST: usize = 12;
    let width = lists.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let line = |(label, entries): &(&str, &dyn Entries)| {
        let all = entries.texts();
        let more = if all.len() > MOST { format!(" and {} more", all.len() - MOST) } else { String::new() };
        (!all.is_empty()).then(|| format!("  {label:<width$}  {}{more}\n", all[..all.len().min(MOST)].join(", ")))
    };
    lists.iter().filter_map(line).collect()
}

/// Nothing, if there are no lines to go under the heading.
pub fn section(heading: &str, lines: &str) -> String {
    if lines.is_empty() { String::new() } else { format!("\n{heading}\n{lines}") }
}
