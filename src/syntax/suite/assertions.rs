//! Which statements of a test can fail it.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Node;

use super::listing::listing;
use crate::syntax::tree::{ByteRanges, Match, SyntaxTree, captured, is_constant, outer_first};

/// A statement or call that is meant to fail a test.
#[derive(Clone, Copy)]
pub struct Assertion<'t> {
    node: Node<'t>,
    /// The function that it calls, when it is an assertion only if that one asserts.
    helper: Option<&'t str>,
    pub can_fail: bool,
}

/// What tests.scm has found in one file.
pub struct TestCaptures<'t> {
    pub syntax: &'t SyntaxTree<'t>,
    pub helpers: Vec<(&'t str, Node<'t>)>,
    pub may_repeat_names: bool,
    candidates: Vec<Assertion<'t>>,
    messages: HashSet<Node<'t>>,
    tests: ByteRanges,
}

impl<'t> TestCaptures<'t> {
    pub fn new(
        syntax: &'t SyntaxTree,
        matches: &[Match<'t>],
        tests: &[(Vec<String>, Node<'t>)],
        test_code: &[Node],
    ) -> Self {
        let is_trivial = |found: &&Match| {
            let sides = found.get("left").zip(found.get("right"));
            found.get("claim").is_none_or(is_constant) && sides.is_none_or(|(a, b)| syntax.text(a) == syntax.text(b))
        };
        let vacuous: HashSet<Node> =
            matches.iter().filter(is_trivial).filter_map(|found| found.get("vacuous")).collect();
        let swallowing = ByteRanges::of(captured(matches, "swallowing"));
        let candidate = |found: &Match<'t>| {
            let node = found.get("assertion").or(found.get("call"))?;
            let is_swallowed = swallowing.holds(node) && found.property("escapes").is_none();
            Some(Assertion {
                node,
                helper: found.get("call").and(found.get("name")).map(|name| syntax.text(name)),
                can_fail: !vacuous.contains(&node) && !is_swallowed,
            })
        };
        let mut candidates: Vec<Assertion> = matches.iter().filter_map(candidate).collect();
        candidates.sort_by_key(|found| (outer_first(&found.node), found.helper.is_some()));

        let mut test_nodes: Vec<Node> = tests.iter().map(|(_, node)| *node).collect();
        test_nodes.sort_by_key(outer_first);
        let test_code = ByteRanges::of(test_code.iter().copied());
        let helper = |found: &Match<'t>| Some((syntax.text(found.get("name")?), found.get("helper")?));
        let is_helper = |(name, node): &(&str, Node)| {
            test_code.holds(*node) && tests.iter().all(|(names, _)| names.last().is_none_or(|last| last != name))
        };
        Self {
            syntax,
            helpers: matches.iter().filter_map(helper).filter(is_helper).collect(),
            may_repeat_names: matches.iter().any(|found| found.get("title").is_some()),
            candidates,
            messages: captured(matches, "message").into_iter().collect(),
            tests: ByteRanges::of(test_nodes),
        }
    }

    /// The outermost statements and calls that can fail a test on purpose.
    pub fn assertions(&self, range: Range<usize>, helpers: &HashSet<&str>) -> Vec<Assertion<'t>> {
        let mut covered = 0;
        let is_assertion = |found: &&Assertion| {
            let counts = found.node.start_byte() >= covered && found.helper.is_none_or(|name| helpers.contains(name));
            covered = if counts { found.node.end_byte() } else { covered };
            counts
        };
        self.candidates_in(&range).iter().filter(is_assertion).copied().collect()
    }

    /// Each outermost helper that asserts something and neither holds a test nor is part of one, after its name.
    pub fn helper_listings(&self, helpers: &HashSet<&str>) -> Vec<String> {
        let mut outside_tests: Vec<_> = self.helpers.iter().filter(|(_, helper)| !self.tests.meets(*helper)).collect();
        outside_tests.sort_by_key(|(_, helper)| outer_first(helper));
        outside_tests.dedup_by(|(_, inner), (_, outer)| inner.start_byte() < outer.end_byte());
        outside_tests.retain(|(_, helper)| !self.assertions(helper.byte_range(), helpers).is_empty());
        outside_tests.iter().map(|(name, helper)| format!("{name}: {}", self.listing(*helper).join("\n"))).collect()
    }

    pub fn listing(&self, test: Node<'t>) -> Vec<String> {
        // A Go example is itself the assertion, and its last comment is the expected output.
        let is_example = |found: &Assertion| found.node == test && found.helper.is_none();
        let output = (self.candidates_in(&test.byte_range()).iter().any(is_example))
            .then(|| self.syntax.text(test).to_ascii_lowercase().find("output:"));
        let prose_end = output.flatten().map_or(test.end_byte(), |offset| test.start_byte() + offset);
        listing(self.syntax, test, &self.messages, prose_end)
    }

    fn candidates_in(&self, range: &Range<usize>) -> &[Assertion<'t>] {
        let position = |byte: usize| self.candidates.partition_point(|found| found.node.start_byte() < byte);
        &self.candidates[position(range.start)..position(range.end)]
    }
}
