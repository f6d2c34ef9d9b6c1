//! The parts of a long file that a small change needs. The executor can read the rest.

use std::collections::HashSet;

use crate::syntax::Symbol;

/// A longer file of an existing repository is not quoted whole.
pub const MAX_WHOLE_BYTES: usize = 12_000;
const HEAD_LINES: usize = 40;
const TAIL_LINES: usize = 20;
const MAX_DECLARATION_LINES: usize = 120;
const MAX_NAMES_PER_GAP: usize = 150;

/// Its first and last lines, and the declarations whose names are `mentioned`. Each gap lists what it declares.
pub fn excerpt(text: &str, symbols: &[Symbol], mentioned: &HashSet<&str>) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let mut is_shown: Vec<bool> =
        (0..lines.len()).map(|index| index < HEAD_LINES || index + TAIL_LINES >= lines.len()).collect();
    let mut room = MAX_WHOLE_BYTES;
    for symbol in symbols
        .iter()
        .filter(|symbol| mentioned.contains(symbol.own_name()) && (1..=lines.len()).contains(&symbol.line))
    {
        let next =
            symbols.iter().map(|other| other.line).filter(|line| *line > symbol.line).min().unwrap_or(usize::MAX);
        let range = symbol.line - 1..(next - 1).min(symbol.line + MAX_DECLARATION_LINES).min(lines.len());
        if let Some(left) = room.checked_sub(lines[range.clone()].iter().map(|line| line.len()).sum()) {
            is_shown[range].fill(true);
            room = left;
        }
    }
    let numbered: Vec<(usize, bool)> = (1..).zip(is_shown).collect();
    let part = |run: &[(usize, bool)]| {
        let (first, last) = (run[0].0, run[run.len() - 1].0);
        if run[0].1 {
            return lines[first - 1..last]
                .iter()
                .map(|line| crate::util::text::clip(line, 500))
                .collect::<Vec<_>>()
                .join("\n");
        }
        let inside = symbols.iter().filter(|symbol| (first..=last).contains(&symbol.line) && !symbol.is_member());
        let names: Vec<String> =
            inside.take(MAX_NAMES_PER_GAP).map(|symbol| format!("{}:{}", symbol.name, symbol.line)).collect();
        format!(
            "[lines {first}-{last} are not shown{}{}]",
            if names.is_empty() { "" } else { "; they declare " },
            names.join(" ")
        )
    };
    numbered.chunk_by(|a, b| a.1 == b.1).map(part).collect::<Vec<_>>().join("\n")
}
