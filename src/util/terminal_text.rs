//! Text for a terminal: free of keys and escape codes, and broken between words.

use console::{measure_text_width as width_of, strip_ansi_codes, truncate_str};

use super::secret::redact;

/// How the commands start that a person is told to type.
const COMMANDS: [&str; 4] = ["autoknit ", "cd ", "git ", "sudo "];
const CONTINUED: &str = " \\";

/// Without keys, colours or anything else that could steer a terminal.
pub fn harmless(text: &str) -> String {
    // Line by line, since an escape code that never ends would hide all that follows it.
    let lines: Vec<_> = text.split('\n').map(|line| strip_ansi_codes(line.trim_end_matches('\r'))).collect();
    // Only now, since a key may have had a colour in its middle.
    redact(&lines.join("\n")).replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// The words of one line that fit, and `…` if there were more.
pub fn fit(line: &str, width: usize) -> String {
    if width_of(line) <= width {
        return line.to_owned();
    }
    let start = truncate_str(line, width.saturating_sub(1), "");
    match start.rsplit_once(' ') {
        Some((words, _)) if !words.trim().is_empty() => format!("{} …", words.trim_end()),
        _ => format!("{start}…"),
    }
}

/// Breaks long lines at spaces, and indents what follows. A word that is wider than a line, such as a path, stays whole.
/// So does a command, or else its lines end in `\`: it can be pasted either way.
pub fn wrap(text: &str, width: usize) -> String {
    let wrapped = |line: &str| {
        let spaced = line.replace('\t', "    ");
        if width_of(&spaced) <= width { spaced } else { wrap_line(&spaced, width) }
    };
    text.split('\n').map(wrapped).collect::<Vec<_>>().join("\n")
}

fn wrap_line(line: &str, width: usize) -> String {
    let (margin, rest) = line.split_at(margin_bytes(line, width));
    let indent = width_of(margin).min(width / 2);
    let (mut text, mut column, mut is_first) = (margin.to_owned(), width_of(margin), true);
    for Word { text: word, is_in_a_command, goes_on } in words(rest, width - indent) {
        let needed = width_of(word.trim_end()) + if goes_on { CONTINUED.len() } else { 0 };
        if !is_first && column + needed > width {
            text.truncate(text.trim_end().len());
            text += if is_in_a_command { CONTINUED } else { "" };
            text += &format!("\n{:indent$}", "");
            column = indent;
        }
        text += word;
        (column, is_first) = (column + width_of(word), false);
    }
    text.trim_end().to_owned()
}

/// What later lines are indented by: a line's own indent, its bullet or time, or the columns of a table before the last.
fn margin_bytes(line: &str, width: usize) -> usize {
    let own = line.len() - line.trim_start().len();
    let start = &line[..line.floor_char_boundary(width / 2)];
    let after_the_time = start.find("] ").filter(|_| line.starts_with('[')).map(|at| at + 2);
    let last_column = start.rfind("  ").map(|at| at + 2).filter(|at| *at > own && !line[*at..].starts_with(' '));
    after_the_time.or(last_column).unwrap_or(if line[own..].starts_with("- ") { own + 2 } else { own })
}

/// What is never broken, with the spaces after it.
struct Word<'a> {
    text: &'a str,
    /// It follows another word of a command.
    is_in_a_command: bool,
    /// Another word of its command follows.
    goes_on: bool,
}

fn words(text: &str, room: usize) -> Vec<Word<'_>> {
    let is_command = |text: &str| COMMANDS.iter().any(|start| text.trim_start_matches('(').starts_with(start));
    // A few commands are given without backticks, and go on to the end of their line.
    let bare = if text.starts_with("cd ") { 0 } else { text.find(": git -C ").map_or(text.len(), |colon| colon + 2) };
    let phrases = split_outside(&text[..bare], '`').into_iter().chain([&text[bare..]]).filter(|it| !it.is_empty());
    let mut words = Vec::new();
    for phrase in phrases {
        let is_command = is_command(phrase.trim_start_matches('`'));
        let parts = match () {
            () if width_of(phrase.trim_end()) <= room => vec![phrase],
            () if is_command => split_outside(phrase, '\''),
            () if phrase.trim_end().contains(' ') => phrase.split_inclusive(' ').collect(),
            // JSON may have no spaces.
            () => phrase.split_inclusive(',').collect(),
        };
        words.extend(parts.iter().enumerate().map(|(index, text)| Word {
            text,
            is_in_a_command: is_command && index > 0,
            goes_on: is_command && index + 1 < parts.len(),
        }));
    }
    words
}

/// After each run of spaces that is not between two of these quotes.
fn split_outside(text: &str, quote: char) -> Vec<&str> {
    let (mut parts, mut start, mut is_quoted, mut previous) = (Vec::new(), 0, false, quote);
    for (at, character) in text.char_indices() {
        if previous == ' ' && character != ' ' && !is_quoted {
            parts.push(&text[std::mem::replace(&mut start, at)..at]);
        }
        is_quoted ^= character == quote && (is_quoted || previous != '\\');
        previous = character;
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_every_word_whole_and_within_the_width() {
        let mut random = fastrand::Rng::with_seed(20);
        let pieces =
            ["a", "word", "汉字", "tests/test_core.py::test_a2", "`", "`a b`", "-", "[", "1.0s]", " ", "\t", "\n"];
        for _ in 0..2000 {
            let text = Vec::from_iter((0..random.usize(..60)).map(|_| pieces[random.usize(..pieces.len())])).join(" ");
            let width = random.usize(60..100);
            let wrapped = wrap(&text, width);
            assert!(text.split_whitespace().eq(wrapped.split_whitespace()), "{text:?}");
            assert!(wrapped.lines().all(|line| width_of(line) <= width), "{width}:\n{wrapped}");
            assert!(text.lines().all(|line| width_of(&fit(line, width)) <= width), "{text:?}");
        }
    }

    #[test]
    fn later_lines_start_under_the_text() {
        assert_eq!(wrap("[   1.0s] m01: checks have failed", 28), "[   1.0s] m01: checks have\n          failed");
        assert_eq!(wrap("  - one two three four", 16), "  - one two\n    three four");
        assert_eq!(wrap("ok  model  one two three four", 24), "ok  model  one two three\n           four");
        assert_eq!(wrap("Go on with `autoknit run a`.", 24), "Go on with\n`autoknit run a`.");
        assert_eq!(wrap(r#"{"id":"A1","pass":true}"#, 16), "{\"id\":\"A1\",\n\"pass\":true}");
        assert_eq!(fit("running pytest tests/core", 20), "running pytest …");
    }

    #[test]
    fn a_long_command_means_the_same_to_a_shell() {
        let command = r"autoknit decide '/my tasks/it'\''s a task' --module m01 --choice D --text again";
        let wrapped = wrap(&format!("Answer with `{command}`."), 40);
        let arguments = |command: &str| {
            std::process::Command::new("sh").args(["-c", &format!("printf '<%s>' {command}")]).output().unwrap().stdout
        };
        assert!(wrapped.lines().count() > 2 && wrapped.lines().all(|line| line.len() <= 40), "{wrapped}");
        assert_eq!(arguments(wrapped.split('`').nth(1).unwrap()), arguments(command));
    }

    #[test]
    fn no_escape_code_or_key_gets_through() {
        crate::util::secret::protect("sk-coloured-12345678");
        assert_eq!(harmless("\x1b[31mred\x1b[0m sk-colou\x1b[1mred-12345678\r\n"), "red [redacted]\n");
        assert_eq!(harmless("a\x1b]0;title\nstill shown"), "a\nstill shown");
        let mut random = fastrand::Rng::with_seed(21);
        let pieces = ["\x1b", "[", "]", "2J", "\u{9b}", "\x07", "\r", "\n", "P", "\\", "é", "0;"];
        for _ in 0..2000 {
            let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(!harmless(&text).contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
        }
    }
}
