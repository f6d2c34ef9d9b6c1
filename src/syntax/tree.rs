//! Syntax trees, and what a language's queries find in them.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Parser, Query, QueryCursor, QueryProperty, StreamingIterator, Tree};

use crate::util::text::clip;

/// A tree-sitter grammar, with its query files.
pub struct Grammar {
    language: fn() -> tree_sitter::Language,
    sources: [&'static str; 3],
    /// For source that does not parse: the same, byte for byte, with what the grammar lacks put in terms that it has.
    respell: Option<fn(&str) -> Vec<u8>>,
    /// Compiling a query takes longer than most commands do.
    queries: [OnceLock<Query>; 3],
}

impl Grammar {
    /// `sources` are in the order of `QueryFile`.
    pub const fn new(language: fn() -> tree_sitter::Language, sources: [&'static str; 3]) -> Self {
        Self { language, sources, respell: None, queries: [const { OnceLock::new() }; 3] }
    }

    pub const fn respelling(mut self, respell: fn(&str) -> Vec<u8>) -> Self {
        self.respell = Some(respell);
        self
    }
}

/// symbols.scm, tests.scm or faults.scm.
#[derive(Clone, Copy)]
pub enum QueryFile {
    Symbols,
    Tests,
    Faults,
}

/// The first line of a file that does not parse.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("syntax error at line {line}: {text}")]
pub struct SyntaxError {
    pub line: usize,
    pub text: String,
}

/// A parsed file.
pub struct SyntaxTree<'a> {
    pub source: &'a str,
    grammar: &'static Grammar,
    tree: Tree,
}

/// What one pattern of a query has captured in one place.
pub struct Match<'t> {
    pub pattern: usize,
    pub captures: Vec<(&'static str, Node<'t>)>,
    pub properties: &'static [QueryProperty],
}

impl<'t> Match<'t> {
    pub fn get(&self, name: &str) -> Option<Node<'t>> {
        self.captures.iter().find(|(own, _)| *own == name).map(|(_, node)| *node)
    }

    /// Empty for a property that is set without a value.
    pub fn property(&self, key: &str) -> Option<&'static str> {
        let found = self.properties.iter().find(|property| &*property.key == key);
        found.map(|property| property.value.as_deref().unwrap_or_default())
    }
}

/// Every node with this capture, in source order.
pub fn captured<'t>(matches: &[Match<'t>], name: &str) -> Vec<Node<'t>> {
    let mut nodes: Vec<Node> = matches.iter().filter_map(|found| found.get(name)).collect();
    nodes.sort_by_key(outer_first);
    nodes.dedup();
    nodes
}

pub fn outer_first(node: &Node) -> (usize, std::cmp::Reverse<usize>) {
    (node.start_byte(), std::cmp::Reverse(node.end_byte()))
}

/// The stretches of a file that some nodes cover.
pub struct ByteRanges(Vec<std::ops::Range<usize>>);

impl ByteRanges {
    /// The nodes are in source order.
    pub fn of<'t>(nodes: impl IntoIterator<Item = Node<'t>>) -> Self {
        let mut end = 0;
        let is_outermost =
            |node: &Node| node.start_byte() >= end && std::mem::replace(&mut end, node.end_byte()) <= end;
        Self(nodes.into_iter().filter(is_outermost).map(|node| node.byte_range()).collect())
    }

    pub fn holds(&self, node: Node) -> bool {
        self.next(node.start_byte())
            .is_some_and(|range| range.start <= node.start_byte() && node.end_byte() <= range.end)
    }

    pub fn meets(&self, node: Node) -> bool {
        self.next(node.start_byte()).is_some_and(|range| range.start < node.end_byte())
    }

    pub fn has(&self, byte: usize) -> bool {
        self.next(byte).is_some_and(|range| range.start <= byte)
    }

    fn next(&self, byte: usize) -> Option<&std::ops::Range<usize>> {
        self.0.get(self.0.partition_point(|range| range.end <= byte))
    }
}

impl<'a> SyntaxTree<'a> {
    pub fn parse(grammar: &'static Grammar, source: &'a str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&(grammar.language)()).expect("the grammar is built with the parser");
        let mut parse = |text: &[u8]| parser.parse(text, None).expect("parsing is never cancelled");
        let mut tree = parse(source.as_bytes());
        if let Some(respell) = grammar.respell
            && tree.root_node().has_error()
        {
            tree = parse(&respell(source));
        }
        Self { source, grammar, tree }
    }

    pub fn error(&self) -> Option<SyntaxError> {
        let root = Some(self.root()).filter(Node::has_error)?;
        let line = line(descendants(root).find(|node| node.is_error() || node.is_missing()).unwrap_or(root));
        Some(SyntaxError { line, text: clip(self.source.lines().nth(line - 1).unwrap_or_default().trim(), 120) })
    }

    /// A capture `@next.x` on an attribute stands for `@x` on the item that follows it.
    pub fn matches(&self, which: QueryFile) -> Vec<Match<'_>> {
        let Grammar { language, sources, queries, .. } = self.grammar;
        let compile = || Query::new(&language(), sources[which as usize]).expect("the queries are tested");
        let query = queries[which as usize].get_or_init(compile);
        let (mut cursor, mut all) = (QueryCursor::new(), Vec::new());
        let mut matches = cursor.matches(query, self.root(), self.source.as_bytes());
        while let Some(found) = matches.next() {
            let captures = found.captures().iter().filter_map(|capture| {
                let (name, node) = (query.capture_names()[capture.index as usize], capture.node);
                let Some(name) = name.strip_prefix("next.") else { return Some((name, node)) };
                let mut following = std::iter::successors(Some(node), Node::next_named_sibling);
                Some((name, following.find(|next| !is_preamble(*next))?))
            });
            let pattern = found.pattern_index;
            all.push(Match { pattern, captures: captures.collect(), properties: query.property_settings(pattern) });
        }
        all
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    /// The part of its first line that comes before it.
    pub fn line_before(&self, node: Node) -> &'a str {
        &self.source[node.start_byte() - node.start_position().column..node.start_byte()]
    }

    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    /// The part of `node` before `end`, on one line and without comments.
    pub fn flattened(&self, node: Node, end: usize) -> String {
        let (mut text, mut from) = (String::new(), node.start_byte());
        for comment in descendants(node).take_while(|next| next.start_byte() < end).filter(|next| is_comment(*next)) {
            text += self.source.get(from..comment.start_byte()).unwrap_or_default();
            from = from.max(comment.end_byte());
        }
        text += self.source.get(from..end).unwrap_or_default();
        let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let gaps = [("( ", "("), (", )", ")"), (" )", ")"), ("[ ", "["), (", ]", "]")];
        let close = |text: String, (gap, closed): &(&str, &str)| text.replace(gap, closed);
        if lines.len() > 1 { gaps.iter().fold(lines.join(" "), close) } else { lines.concat() }
    }
}

/// `node` and all below it, in source order. No recursion, so no nesting is too deep.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = Some(node.walk());
    std::iter::from_fn(move || {
        let walker = cursor.as_mut()?;
        let current = walker.node();
        if !walker.goto_first_child() {
            while !walker.goto_next_sibling() {
                if !walker.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(current)
    })
}

pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// The named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

pub fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

pub fn is_constant(node: Node) -> bool {
    descendants(node).all(|part| !part.kind().ends_with("identifier"))
}

pub fn is_block(node: Node) -> bool {
    node.kind().ends_with("block")
}

fn is_preamble(node: Node) -> bool {
    is_comment(node) || node.kind() == "attribute_item"
}

/// The comments and attributes on the lines right above a node, in source order.
pub fn preamble(node: Node<'_>) -> Vec<Node<'_>> {
    let lines = std::iter::successors(Some(node), |below| {
        below.prev_named_sibling().filter(|above| above.end_position().row + 1 >= below.start_position().row)
    });
    let mut found: Vec<Node> = lines.skip(1).take_while(|node| is_preamble(*node)).collect();
    found.reverse();
    found
}

/// From an item's first attribute to the item. Unlike a comment, an attribute applies across blank lines.
pub fn with_attributes(item: Node<'_>) -> Vec<Node<'_>> {
    let above = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let above: Vec<Node> = above.take_while(|node| is_preamble(*node)).collect();
    above.into_iter().rev().skip_while(|node| is_comment(*node)).chain([item]).collect()
}

pub fn is_docstring(statement: Node) -> bool {
    statement.kind() == "expression_statement" && statement.named_child(0).is_some_and(|first| first.kind() == "string")
}

pub fn line(node: Node) -> usize {
    node.start_position().row + 1
}
