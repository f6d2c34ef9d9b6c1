//! Reads tests without running them, by a language's tests.scm.

mod assertions;
mod listing;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::tree::{ByteRanges, Match, QueryFile, SyntaxTree, ancestors, captured, line, outer_first, with_attributes};
use super::{Language, Source};
use assertions::TestCaptures;

/// Stands in a test's name for what is known only when it runs.
pub const ANY: &str = "…";

/// Tests as they are written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Suite {
    pub cases: Vec<TestCase>,
    /// The listings of the fixtures and helpers that assert.
    #[serde(rename = "helper_assertions")]
    pub helpers: Vec<String>,
    /// The test code without its tests.
    #[serde(skip)]
    pub support: String,
}

/// One test, as it is written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TestCase {
    pub file: String,
    pub name: String,
    /// 0 where there is no parser.
    pub line: usize,
    /// The acceptance items that its name claims.
    pub items: Vec<String>,
    /// Its code as the auditor reads it. Empty where there is no parser.
    #[serde(rename = "assertions")]
    pub listing: Vec<String>,
    pub asserts_something: bool,
    /// It is as it was when its module last landed.
    #[serde(default)]
    pub was_audited: bool,
    #[serde(skip)]
    pub source: String,
}

impl TestCase {
    pub fn id(&self) -> String {
        format!("{}::{}", self.file, self.name)
    }

    /// Its name without the part that only says which items it is for.
    pub fn purpose(&self) -> &str {
        Some(claims(self.name.rsplit("::").next().unwrap_or_default()).1)
            .filter(|rest| !rest.is_empty())
            .unwrap_or(&self.name)
    }
}

/// The items that a name starts with, and the rest of it: `test_a1_a3_x`, `TestA1A3X` and "A1, A3: x" are alike.
pub fn claims(name: &str) -> (Vec<String>, &str) {
    let skip_gap = |text| str::trim_start_matches(text, |c: char| "_ ,:.&/+[]()-".contains(c));
    let mut rest = skip_gap(name.strip_prefix("test").or(name.strip_prefix("Test")).unwrap_or(name));
    let mut items = Vec::new();
    while let Some(numbered) = rest.strip_prefix(['a', 'A']) {
        let after = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = numbered[..numbered.len() - after.len()].parse::<u32>().ok();
        let (Some(number), false) = (number, after.starts_with(char::is_lowercase)) else { break };
        items.push(format!("A{number}"));
        rest = skip_gap(after);
    }
    (items, rest)
}

/// Each `@test`, under the `@group`s around it.
pub fn captured_tests<'t>(syntax: &'t SyntaxTree, marks: &[Match<'t>]) -> Vec<(Vec<String>, Node<'t>)> {
    let named = |capture: &str| -> HashMap<Node, String> {
        let name = |found: &Match, node: Node| {
            found.get("title").map_or_else(|| syntax.field(node, "name").to_owned(), |node| title(syntax, node))
        };
        marks.iter().filter_map(|found| found.get(capture).map(|node| (node, name(found, node)))).collect()
    };
    let (groups, tests) = (named("group"), named("test"));
    let with_groups = |(node, name): (&Node<'t>, &String)| {
        let mut names: Vec<String> = ancestors(*node).filter_map(|up| groups.get(&up).cloned()).collect();
        names.reverse();
        ([names, vec![name.clone()]].concat(), *node)
    };
    let outermost = tests.iter().filter(|(node, _)| ancestors(**node).all(|up| !tests.contains_key(&up)));
    let mut found: Vec<_> = outermost.map(with_groups).collect();
    found.sort_by_key(|(_, node)| outer_first(node));
    found
}

/// A title that is an expression, with `ANY` for all but its literal text.
fn title(syntax: &SyntaxTree, expression: Node) -> String {
    let is_text = |node: &Node| ["string_fragment", "escape_sequence"].contains(&node.kind());
    let piece = |node: Node| match node.kind() {
        "string_fragment" => syntax.text(node),
        "escape_sequence" => syntax
            .text(node)
            .strip_prefix('\\')
            .filter(|letter| !letter.starts_with(char::is_alphabetic))
            .unwrap_or(ANY),
        _ => ANY,
    };
    let first =
        std::iter::successors(Some(expression), |node| node.child_by_field_name("left")).last().unwrap_or(expression);
    let parts = super::tree::children(first);
    let literal: String = if parts.iter().any(is_text) { parts.into_iter().map(piece).collect() } else { ANY.into() };
    let filled = |word: &str| if word.contains(['%', '$']) { ANY.to_owned() } else { word.to_owned() };
    literal.split(' ').map(filled).collect::<Vec<_>>().join(" ") + if first == expression { "" } else { ANY }
}

impl dyn Language {
    pub fn read_tests(&self, files: &[&Source], is_test: &dyn Fn(&str) -> bool, suite: &mut Suite) {
        let parsed: Vec<SyntaxTree> =
            files.iter().map(|(path, text)| SyntaxTree::parse(self.grammar(path), text)).collect();
        let matches: Vec<Vec<Match>> = parsed.iter().map(|syntax| syntax.matches(QueryFile::Tests)).collect();
        let mut marks = Vec::new();
        for (((path, _), syntax), matches) in files.iter().zip(&parsed).zip(&matches) {
            let tests = if is_test(path) { self.tests(syntax, matches) } else { Vec::new() };
            let test_code = if self.is_for_tests(path) || path.starts_with("test") {
                vec![syntax.root()]
            } else {
                captured(matches, "test_only")
            };
            marks.push((path, TestCaptures::new(syntax, matches, &tests, &test_code), tests, test_code));
        }
        let helpers = asserting_helpers(&marks.iter().map(|(_, marks, ..)| marks).collect::<Vec<_>>());
        for (path, marks, tests, test_code) in &marks {
            let first = suite.cases.len();
            for (names, node) in tests {
                let case = marks.case(path, names, *node, &helpers);
                match suite.cases[first..].iter_mut().find(|twin| marks.may_repeat_names && twin.name == case.name) {
                    Some(twin) => twin.absorb(case),
                    None => suite.cases.push(case),
                }
            }
            suite.helpers.extend(marks.helper_listings(&helpers));
            suite.support += &without_tests(marks.syntax, test_code, tests);
        }
    }
}

impl TestCase {
    fn absorb(&mut self, twin: Self) {
        self.listing.extend(twin.listing);
        self.asserts_something &= twin.asserts_something;
        self.source += &format!("\n{}", twin.source);
    }
}

impl<'t> TestCaptures<'t> {
    fn case(&self, path: &str, names: &[String], test: Node<'t>, helpers: &HashSet<&str>) -> TestCase {
        let start = start_of(test);
        let assertions = self.assertions(start..test.end_byte(), helpers);
        TestCase {
            file: path.to_owned(),
            name: names.join("::"),
            line: line(test),
            items: names.iter().flat_map(|name| claims(name).0).collect(),
            asserts_something: assertions.iter().any(|assertion| assertion.can_fail),
            listing: self.listing(test),
            was_audited: false,
            source: self.syntax.source[start..test.end_byte()].to_owned(),
        }
    }
}

fn start_of(test: Node) -> usize {
    with_attributes(test)[0].start_byte()
}

fn without_tests(syntax: &SyntaxTree, test_code: &[Node], tests: &[(Vec<String>, Node)]) -> String {
    let mut nodes: Vec<Node> = tests.iter().map(|(_, node)| *node).collect();
    nodes.sort_by_key(outer_first);
    let (mut support, mut copied) = (String::new(), 0);
    for part in test_code {
        copied = copied.max(part.start_byte());
        let holder = ByteRanges::of([*part]);
        for test in nodes.iter().filter(|test| holder.holds(**test)) {
            support += syntax.source.get(copied..start_of(*test)).unwrap_or_default();
            copied = copied.max(test.end_byte());
        }
        support += syntax.source.get(copied..part.end_byte()).unwrap_or_default();
        copied = copied.max(part.end_byte());
    }
    support + "\n"
}

/// The functions that assert something, themselves or through each other.
fn asserting_helpers<'t>(files: &[&TestCaptures<'t>]) -> HashSet<&'t str> {
    let mut helpers = HashSet::new();
    loop {
        let asserting = |marks: &&TestCaptures<'t>| -> Vec<&'t str> {
            let asserts =
                |helper: Node| marks.assertions(helper.byte_range(), &helpers).iter().any(|found| found.can_fail);
            marks.helpers.iter().filter(|(_, helper)| asserts(*helper)).map(|(name, _)| *name).collect()
        };
        let found: HashSet<&str> = files.iter().flat_map(asserting).collect();
        if found.len() <= helpers.len() {
            return helpers;
        }
        helpers = found;
    }
}
