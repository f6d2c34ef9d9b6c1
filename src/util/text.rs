//! Small operations on text.

use std::path::Path;

use anyhow::Result;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::error::Exit;

const MAX_REQUEST_BYTES: usize = 20_000;

/// Keeps both ends of a text that is longer than `limit` bytes.
pub fn clip(text: &str, limit: usize) -> String {
    // The mark would be longer than a smaller cut.
    if text.len() <= limit.saturating_add(20) {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{} [… {} bytes cut …] {}", &text[..head], tail - head, &text[tail..])
}

/// Of a path in a repository.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Of a path in a repository. Empty at the top.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() { format!("{folder}{name}") } else { format!("{folder}/{name}") }
}

/// A relative path, from the top of the repository. None if it leaves the repository.
pub fn resolved(place: &str, relative: &str) -> Option<String> {
    let step = |path: String, name: &str| match name {
        "" | "." => Some(path),
        ".." => (!path.is_empty()).then(|| folder(&path).to_owned()),
        _ => Some(joined(&path, name)),
    };
    if relative.starts_with('/') { None } else { relative.split('/').try_fold(place.to_owned(), step) }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Lower-case ASCII words joined by underscores. Empty when the text has none.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Lower-case words, with `snake_case` and `camelCase` taken apart.
pub fn terms(text: &str) -> impl Iterator<Item = String> {
    let parts = words(text).flat_map(|word| word.split('_')).flat_map(|word| {
        let humps = word.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
        humps.map(|hump| String::from_utf8_lossy(hump).to_lowercase())
    });
    parts.filter(|term| term.len() > 2).map(|term| term.trim_end_matches('s').to_owned())
}

/// A Markdown list, with the later lines of an entry indented under it.
pub fn bullets(entries: &[impl AsRef<str>]) -> String {
    entries.iter().map(|entry| format!("- {}", entry.as_ref().replace('\n', "\n  "))).collect::<Vec<_>>().join("\n")
}

/// A code block whose fence is longer than any run of backticks inside it.
pub fn fenced(code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", code.trim_end())
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn thousands(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// What a user has typed as a request or an answer, trimmed.
pub fn sentence<'a>(text: &'a str, what: &str) -> Result<&'a str> {
    // No process's argument can hold one.
    if text.contains('\0') {
        return Err(Exit::BadInput.because(format!("{what} cannot hold a NUL character"), "Take it out."));
    }
    Some(text.trim()).filter(|text| (1..=MAX_REQUEST_BYTES).contains(&text.len())).ok_or_else(|| {
        Exit::BadInput.because(
            format!("{what} is described in 1 to {MAX_REQUEST_BYTES} bytes"),
            "Say it in a sentence, and put the detail in the PRD or another file of the project.",
        )
    })
}

/// `autoknit <command>`, with the directory unless it is the current one.
pub fn command_with_path(command: &str, dir: &Path) -> String {
    if dir == Path::new(".") { format!("autoknit {command}") } else { format!("autoknit {command} {}", quoted(dir)) }
}

/// As it would be typed into a shell.
pub fn quoted(path: &Path) -> String {
    match path.to_string_lossy() {
        plain if plain.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) => plain.into_owned(),
        other => format!("'{}'", other.replace('\'', r"'\''")),
    }
}

/// The usual rough measure: a token is four bytes.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

pub fn fingerprint(text: &str) -> String {
    fingerprint_of_bytes(text.as_bytes())
}

pub fn fingerprint_of_bytes(bytes: &[u8]) -> String {
    let hash = git2::Oid::hash_object(git2::ObjectType::Blob, bytes).expect("any bytes can be hashed");
    hash.to_string()[..16].to_owned()
}

/// The lines that differ, with some around them. Empty when none do.
pub fn diff(old: &str, new: &str, context: u32) -> String {
    let (old, new, mut shown) = (format!("{}\n", old.trim_end()), format!("{}\n", new.trim_end()), String::new());
    let mut options = git2::DiffOptions::new();
    let patch = git2::Patch::from_buffers(
        old.as_bytes(),
        None,
        new.as_bytes(),
        None,
        Some(options.context_lines(context).force_text(true)),
    );
    let mut add = |_: git2::DiffDelta, _: Option<git2::DiffHunk>, line: git2::DiffLine| {
        match line.origin() {
            'H' if !shown.is_empty() => shown += "…\n",
            mark @ (' ' | '+' | '-') => shown += &format!("{mark}{}", String::from_utf8_lossy(line.content())),
            _ => {}
        }
        true
    };
    patch.and_then(|mut patch| patch.print(&mut add)).expect("any two texts can be compared");
    shown
}

/// What follows `label` on the lines of a model's answer that start with it, in a list or in bold too.
pub fn labelled_lines<'a>(answer: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = answer.lines().map(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()));
    lines.filter_map(move |line| Some(line.strip_prefix(label)?.trim_start_matches(['*', ' ']).trim_end()))
}

/// Whether a model has filled in a line that was only for problems, as with "none" or "N/A - all is well".
pub fn says_nothing(text: &str) -> bool {
    const DENIALS: &str = "none no nothing n na nil null ok why applicable 无 没有 无问题 没有问题";
    const PROBLEMS: &str = "none nothing fault faults issue issues problem problems error errors";
    const FILLERS: &str = "a not found detected encountered identified needed known blocking to report reported there \
                           is are was were with in the at all so far";
    let clause_ends = [". ", ", ", "; ", " - ", " (", "—", "–", "，"].iter().filter_map(|end| text.find(end));
    let first_clause = text[..clause_ends.min().unwrap_or(text.len())].to_lowercase();
    let said: Vec<&str> = words(&first_clause).collect();
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let has = |list: &str| said.iter().any(|word| is_in(list, word));
    // "No contract issues" says nothing, and "no contract found" does.
    let subjects = if has(PROBLEMS) { "contract upstream" } else { "" };
    let is_bare = said.iter().all(|word| [DENIALS, PROBLEMS, FILLERS, subjects].iter().any(|list| is_in(list, word)));
    said.is_empty() || is_bare && has(DENIALS) && (!said.contains(&"not") || said.contains(&"applicable"))
}

/// The last fenced block of a model's answer that holds `marker`, or the whole answer when there is none.
pub fn fenced_block(answer: &str, marker: &str) -> String {
    let (mut found, mut open) = (None, None::<String>);
    for event in Parser::new(answer) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => open = Some(String::new()),
            Event::Text(text) => open.iter_mut().for_each(|block| block.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => found = open.take().filter(|block| block.contains(marker)).or(found),
            _ => {}
        }
    }
    found.unwrap_or_else(|| answer.to_owned())
}

/// The JSON object in a model's answer that holds `marker`, or what to tell the model. A cut-off one is never closed.
pub fn json_answer<T: serde::de::DeserializeOwned>(answer: &str, marker: &str) -> Result<T, String> {
    let block = fenced_block(answer, marker);
    let object = block.find('{').zip(block.rfind('}')).and_then(|(start, end)| block.get(start..=end));
    let object = object.ok_or("The answer holds no JSON.")?;
    serde_json::from_str(object)
        .or_else(|error| json5::from_str(object).map_err(|_| format!("The answer is not the JSON asked for: {error}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_never_splits_a_character() {
        let text = "汉é字a".repeat(20);
        for limit in 0..text.len() {
            assert!(clip(&text, limit).len() < limit + 32);
        }
    }

    #[test]
    fn none_is_no_report_but_a_sentence_that_starts_with_it_is() {
        let empty =
            ["none", "None.", "N/A - all is well", "(none)", "<why>", "", "-", "no issues found", "none (it is met)"];
        let real =
            ["none of the functions returns a float", "no `load` in store.py", ".env is not mine", "a.py is wrong"];
        assert_eq!(empty.map(says_nothing), [true; 9]);
        let longer = ["no contract issues", "none needed", "There is no fault.", "not applicable", "没有。"];
        assert_eq!(longer.map(says_nothing), [true; 5]);
        let short = ["not found, store.py is missing", "no contract found", "there is a problem", "not ok"];
        assert_eq!(short.map(says_nothing), [false; 4]);
        assert_eq!(real.map(says_nothing), [false; 4]);
    }

    #[test]
    fn a_fence_inside_the_block_does_not_end_it() {
        let answer = "Here:\n```yaml\nmodules:\n      ```\n      x\n```\nRun it:\n```\nautoknit run\n```";
        assert_eq!(fenced_block(answer, "modules"), "modules:\n      ```\n      x\n");
    }
}
