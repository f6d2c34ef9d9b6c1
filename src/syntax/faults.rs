//! The small faults that can be planted in a file, by its language's faults.scm.
//!
//! A fault keeps the type of what it changes, and where it can the length, so only a test of values notices it.

use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use super::tree::{ByteRanges, Match, QueryFile, SyntaxTree, ancestors, captured, line, preamble};
use super::{Language, Source};
use crate::util::text::{clip, one_line};

/// What each operator becomes. Whoever checks a result at all notices these.
const OPPOSITES: [(&str, &str); 20] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("<", ">="),
    ("<=", ">"),
    (">", "<="),
    (">=", "<"),
    ("in", "not in"),
    ("not in", "in"),
    ("is", "is not"),
    ("is not", "is"),
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("//", "*"),
    ("%", "*"),
    ("+=", "-="),
    ("-=", "+="),
];
/// These show only for some inputs.
const NEIGHBOURS: [(&str, &str); 12] = [
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("and", "or"),
    ("or", "and"),
    ("&&", "||"),
    ("||", "&&"),
    ("true", "false"),
    ("false", "true"),
    ("True", "False"),
    ("False", "True"),
];
const MAX_QUOTED_BYTES: usize = 70;

/// One small change that makes a file wrong.
#[derive(Clone, Debug)]
pub struct Fault {
    pub path: String,
    pub line: usize,
    /// The lines of its statement. A test that runs none of them cannot notice it.
    pub statement: RangeInclusive<usize>,
    /// In words, as in "`a < b` became `a <= b`".
    pub change: String,
    /// It changes what the code does whenever it is reached. Others may change nothing that matters.
    pub is_plain: bool,
    range: Range<usize>,
    replacement: String,
    /// A function that the replacement calls, and where it goes.
    helper: (usize, &'static str),
}

impl Fault {
    /// The text of its file, with the fault in it.
    pub fn planted_in(&self, source: &str) -> String {
        let (Range { start, end }, (place, helper)) = (&self.range, self.helper);
        [&source[..place], helper, &source[place..*start], &self.replacement, &source[*end..]].concat()
    }
}

impl dyn Language {
    /// All that can be planted in a file, outside its tests, logging and messages.
    pub fn faults(&self, (path, source): &Source) -> Vec<Fault> {
        let syntax = SyntaxTree::parse(self.grammar(path), source);
        let matches = syntax.matches(QueryFile::Faults);
        let spared = [captured(&matches, "spared"), captured(&syntax.matches(QueryFile::Tests), "test_only")];
        let spared = spared.map(ByteRanges::of);
        let mut faults = Vec::new();
        for found in &matches {
            let Some(node) = found.get("fault").filter(|node| !spared.iter().any(|part| part.holds(*node))) else {
                continue;
            };
            let around = || std::iter::once(node).chain(ancestors(node));
            let statement = around().find(|up| is_statement(*up)).unwrap_or(syntax.root());
            let helper = match around().find(|up| up.parent() == Some(syntax.root())) {
                Some(top) if found.property("skews").is_some() => {
                    (preamble(top).first().unwrap_or(&top).start_byte(), self.skewing_function())
                }
                _ => (0, ""),
            };
            faults.extend(replacements(&syntax, found, node).into_iter().map(|(replacement, is_plain)| Fault {
                path: path.clone(),
                line: line(node),
                statement: line(statement)..=statement.end_position().row + 1,
                change: in_words(&syntax, found, node, &replacement),
                is_plain,
                range: node.byte_range(),
                replacement,
                helper,
            }));
        }
        faults
    }
}

fn is_statement(node: Node) -> bool {
    ["statement", "definition"].iter().any(|ending| node.kind().ends_with(ending))
}

/// What may take a node's place, and whether that is a plain fault.
fn replacements(syntax: &SyntaxTree, found: &Match, node: Node) -> Vec<(String, bool)> {
    let text = syntax.text(node);
    let swapped = |table: &[(&str, &str)], is_plain| {
        table.iter().find(|(old, _)| *old == text).map(|(_, new)| ((*new).to_owned(), is_plain))
    };
    match found.property("to").unwrap_or_default() {
        "swapped" => [swapped(&OPPOSITES, true), swapped(&NEIGHBOURS, false)].into_iter().flatten().collect(),
        "next" => Vec::from_iter(next_number(text).map(|number| (number, false))),
        "misspelt" => Vec::from_iter(misspelt(text).map(|text| (text, false))),
        template => {
            let template = template.replace("$type", found.get("type").map_or("", |node| syntax.text(node)));
            vec![(template.replace("$0", text), found.property("plain").is_some())]
        }
    }
}

/// One more, in the same form: `1_000u32` becomes `1001u32`, and `0.5` becomes `1.5`.
fn next_number(literal: &str) -> Option<String> {
    let (whole, rest) =
        literal.split_at(literal.find(|c: char| !c.is_ascii_digit() && c != '_').unwrap_or(literal.len()));
    let is_decimal = !rest.starts_with(['x', 'o', 'b', 'X', 'O', 'B']) && (whole == "0" || !whole.starts_with('0'));
    let number = whole.replace('_', "").parse::<u64>().ok().filter(|_| is_decimal)?;
    Some(format!("{}{rest}", number.checked_add(1)?))
}

/// With another letter in place of the first that is in no escape or placeholder.
fn misspelt(text: &str) -> Option<String> {
    let (mut is_in_braces, mut is_in_escape) = (false, false);
    let (at, letter) = text.char_indices().find(|(_, c)| {
        is_in_braces = *c == '{' || is_in_braces && *c != '}';
        is_in_escape = "\\%".contains(*c) || is_in_escape && *c != ' ';
        c.is_ascii_alphabetic() && !is_in_braces && !is_in_escape
    })?;
    Some([&text[..at], if letter == 'x' { "y" } else { "x" }, &text[at + 1..]].concat())
}

fn in_words(syntax: &SyntaxTree, found: &Match, node: Node, replacement: &str) -> String {
    let quoted = |code: &str| format!("`{}`", one_line(&clip(&one_line(code), MAX_QUOTED_BYTES)));
    if let Some(words) = found.property("says") {
        return words.replace("$0", &quoted(syntax.text(found.get("name").unwrap_or(node))));
    }
    // An operator or a number says little without what is around it.
    let is_short = |up: &Node| up.byte_range().len() <= MAX_QUOTED_BYTES;
    let Range { start, end } = node.parent().filter(is_short).unwrap_or(node).byte_range();
    let after = [&syntax.source[start..node.start_byte()], replacement, &syntax.source[node.end_byte()..end]].concat();
    format!("{} became {}", quoted(&syntax.source[start..end]), quoted(&after))
}
