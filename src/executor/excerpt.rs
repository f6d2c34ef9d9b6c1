//! The parts of a long file that a small change needs. The executor can read the rest.

use std::collections::HashSet;
use std::ops::Range;

use crate::syntax::{Languages, Source, Symbol};
use crate::util::text::{clip, file_name, words};

/// A longer file that is only to be changed is not quoted whole.
const MAX_WHOLE_BYTES: usize = 16_000;
/// Of tests, a change needs only the helpers, some examples, and those that it concerns.
const MAX_WHOLE_TEST_BYTES: usize = 4000;
const HEAD_LINES: usize = 50;
const TAIL_LINES: usize = 20;
/// Above a declaration, for its comment, and on both sides of any other mention.
const CONTEXT_LINES: usize = 6;
const MAX_DECLARATION_LINES: usize = 120;
const MAX_NAMES_PER_GAP: usize = 150;

/// The words of a task that are names in code: those in backticks, and those that no sentence would have.
pub fn names_in(task: &str) -> HashSet<&str> {
    let is_code = |word: &&str| {
        word.contains('_') || word.chars().skip(1).any(char::is_uppercase) && word.contains(char::is_lowercase)
    };
    let called = task.split('(').filter_map(|before| words(before).last().filter(|word| before.ends_with(word)));
    task.split('`').skip(1).step_by(2).flat_map(words).chain(words(task).filter(is_code)).chain(called).collect()
}

/// Its first and last lines, the declarations of the `names` and of tests' helpers, and the names' other mentions. Each gap lists what it declares.
pub fn excerpt(languages: &Languages, file: &Source, names: &HashSet<&str>) -> String {
    let ((path, text), symbols) = (file, languages.outline(file).symbols);
    // Only where tests are functions can they be told from their helpers, and be listed.
    let is_a_test = |symbol: &Symbol| symbol.is_function && symbol.own_name().to_lowercase().starts_with("test");
    let has_tests = languages.is_test(path) && symbols.iter().any(is_a_test);
    let is_changelog =
        ["change", "history", "news"].iter().any(|start| file_name(path).to_lowercase().starts_with(start))
            && symbols.is_empty();
    let lines: Vec<&str> = text.lines().collect();
    let is_short = text.len() <= if has_tests { MAX_WHOLE_TEST_BYTES } else { MAX_WHOLE_BYTES };
    if is_short && !is_changelog || lines.len() <= HEAD_LINES + TAIL_LINES {
        return clip(text, MAX_WHOLE_BYTES);
    }
    let around = |line: usize, end: usize| line.saturating_sub(CONTEXT_LINES + 1)..end.min(lines.len());
    let is_needed = |symbol: &&Symbol| names.contains(symbol.own_name()) || has_tests && !is_a_test(symbol);
    let declarations = symbols.iter().filter(is_needed).map(|symbol| {
        let next =
            symbols.iter().map(|other| other.line).filter(|line| *line > symbol.line).min().unwrap_or(usize::MAX);
        around(symbol.line, (next - 1).min(symbol.line + MAX_DECLARATION_LINES))
    });
    // The rarest names say most about where the change goes.
    let lines_with = |name: &&str| -> Vec<usize> {
        (1..)
            .zip(&lines)
            .filter(|(_, line)| line.contains(name) && words(line).any(|word| word == *name))
            .map(|(number, _)| number)
            .collect()
    };
    let mut mentions: Vec<Vec<usize>> = names.iter().filter(|_| !is_changelog).map(lines_with).collect();
    mentions.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let mentions = mentions
        .into_iter()
        .take_while(|found| found.len() <= CONTEXT_LINES)
        .flatten()
        .map(|line| around(line, line + CONTEXT_LINES));

    let ends: [Range<usize>; 2] = [0..HEAD_LINES, lines.len() - TAIL_LINES..lines.len()];
    let (mut is_shown, mut room) = (vec![false; lines.len()], MAX_WHOLE_BYTES);
    for range in ends.into_iter().chain(declarations).chain(mentions).filter(|range| !range.is_empty()) {
        let size = range.clone().filter(|index| !is_shown[*index]).map(|index| lines[index].len()).sum();
        if let Some(left) = room.checked_sub(size) {
            is_shown[range].fill(true);
            room = left;
        }
    }
    let numbered: Vec<(usize, bool)> = (1..).zip(is_shown).collect();
    let part = |run: &[(usize, bool)]| {
        let (first, last) = (run[0].0, run[run.len() - 1].0);
        if run[0].1 {
            return lines[first - 1..last].join("\n");
        }
        let is_listed =
            |symbol: &&Symbol| (first..=last).contains(&symbol.line) && (symbol.is_function || !symbol.is_member());
        let names: Vec<String> = symbols
            .iter()
            .filter(is_listed)
            .take(MAX_NAMES_PER_GAP)
            .map(|symbol| format!("{}:{}", symbol.name, symbol.line))
            .collect();
        format!(
            "[lines {first}-{last} are not shown{}{}]",
            if names.is_empty() { "" } else { "; they declare " },
            names.join(" ")
        )
    };
    numbered.chunk_by(|a, b| a.1 == b.1).map(part).collect::<Vec<_>>().join("\n")
}
