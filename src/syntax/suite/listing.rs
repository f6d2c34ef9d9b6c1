//! A test as the auditor reads it: all its code and no comments, a statement to a line, and one space to an indent.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::syntax::tree::{
    ByteRanges, SyntaxTree, children, descendants, is_block, is_comment, is_constant, is_docstring, with_attributes,
};
use crate::util::text::clip;

const MAX_LINE_BYTES: usize = 2500;

/// `messages` only explain a failure, and are left out too. Comments that end after the byte `prose_end` are kept.
pub fn listing(syntax: &SyntaxTree, test: Node, messages: &HashSet<Node>, prose_end: usize) -> Vec<String> {
    let roots = with_attributes(test);
    let nodes = || roots.iter().flat_map(|root| descendants(*root));
    let is_prose = |node: &Node| is_comment(*node) || is_docstring(*node) && is_constant(*node);
    let omitted = ByteRanges::of(
        nodes().filter(|node| is_prose(node) && node.end_byte() <= prose_end || messages.contains(node)),
    );
    let strings =
        ByteRanges::of(nodes().filter(|node| node.kind().contains("string") && node.kind() != "concatenated_string"));

    let opens_line = |node: &Node| syntax.line_before(*node).trim_end().is_empty();
    let mut starts: Vec<Node> = nodes().flat_map(statements).filter(opens_line).chain(roots.clone()).collect();
    starts.retain(|node| !omitted.has(node.start_byte()));
    starts.sort_by_key(Node::start_byte);
    starts.dedup_by_key(|node| node.start_byte());

    let ends = starts.iter().skip(1).map(Node::start_byte).chain([test.end_byte()]);
    let mut outer_columns = Vec::new();
    let line = |(first, end): (&Node, usize)| {
        outer_columns.retain(|outer| *outer < first.start_position().column);
        let indent = " ".repeat(outer_columns.len());
        outer_columns.push(first.start_position().column);
        indent + &clip(&on_one_line(syntax.source, first.start_byte()..end, &omitted, &strings), MAX_LINE_BYTES)
    };
    starts.iter().zip(ends).map(line).collect()
}

fn statements(node: Node) -> Vec<Node> {
    let endings = ["_statement", "_declaration", "_definition", "_clause", "_case", "comment"];
    match node.kind() {
        _ if is_block(node) => children(node),
        kind if endings.iter().any(|ending| kind.ends_with(ending)) => vec![node],
        _ => Vec::new(),
    }
}

/// A string keeps its spaces and has its line breaks marked, since they may be what is expected.
fn on_one_line(source: &str, range: Range<usize>, omitted: &ByteRanges, strings: &ByteRanges) -> String {
    let mut text = String::new();
    for (offset, letter) in source[range.clone()].char_indices() {
        match (letter, range.start + offset) {
            ('\r', _) => {}
            (_, byte) if omitted.has(byte) => {}
            ('\n', byte) if strings.has(byte) => text.push('⏎'),
            _ => text.push(letter),
        }
    }
    text.lines().map(str::trim).filter(|line| !line.is_empty()).fold(String::new(), |joined, line| {
        let is_tight = joined.is_empty() || joined.ends_with(['(', '[']) || line.starts_with([')', ']', '.']);
        joined + if is_tight { "" } else { " " } + line
    })
}
