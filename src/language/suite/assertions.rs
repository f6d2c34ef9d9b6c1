//! Which statements of a test can fail it, and how they are shown to the auditor.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use crate::base::text::clip;
use crate::language::syntax::{
    Cover, Match, Syntax, ancestors, captured, children, descendants, is_block, outer_first,
};

const MAX_SHOWN_BYTES: usize = 2500;

#[derive(Clone, Copy)]
pub struct Assertion<'t> {
    node: Node<'t>,
    /// Where to stop showing it, when the rest is only a message.
    end: usize,
    /// The function that it calls, when it is an assertion only if that one asserts.
    helper: Option<&'t str>,
    pub can_fail: bool,
}

/// What tests.scm has found in one file.
pub struct Marks<'t> {
    pub syntax: &'t Syntax<'t>,
    pub helpers: Vec<(&'t str, Node<'t>)>,
    pub may_repeat_names: bool,
    candidates: Vec<Assertion<'t>>,
    inputs: Vec<Node<'t>>,
    exits: Vec<Node<'t>>,
    guards: HashSet<Node<'t>>,
    functions: HashSet<Node<'t>>,
    tests: Cover,
}

impl<'t> Marks<'t> {
    pub fn new(
        syntax: &'t Syntax,
        matches: &[Match<'t>],
        tests: &[(Vec<String>, Node<'t>)],
        test_code: &[Node],
    ) -> Self {
        let is_constant = |node: Node| descendants(node).all(|part| !part.kind().ends_with("identifier"));
        let is_trivial = |found: &&Match| {
            let sides = found.get("left").zip(found.get("right"));
            found.get("claim").is_none_or(is_constant) && sides.is_none_or(|(a, b)| syntax.text(a) == syntax.text(b))
        };
        let vacuous: HashSet<Node> =
            matches.iter().filter(is_trivial).filter_map(|found| found.get("vacuous")).collect();
        let swallowing = Cover::of(captured(matches, "swallowing"));
        let candidate = |found: &Match<'t>| {
            let node = found.get("assertion").or(found.get("call"))?;
            let is_swallowed = swallowing.holds(node) && found.property("escapes").is_none();
            Some(Assertion {
                node,
                end: found.get("message").map_or(node.end_byte(), |message| message.start_byte()),
                helper: found.get("call").and(found.get("name")).map(|name| syntax.text(name)),
                can_fail: !vacuous.contains(&node) && !is_swallowed,
            })
        };
        let mut candidates: Vec<Assertion> = matches.iter().filter_map(candidate).collect();
        candidates.sort_by_key(|found| (outer_first(&found.node), found.helper.is_some()));

        let mut test_nodes: Vec<Node> = tests.iter().map(|(_, node)| *node).collect();
        test_nodes.sort_by_key(outer_first);
        let test_code = Cover::of(test_code.iter().copied());
        let helper = |found: &Match<'t>| Some((syntax.text(found.get("name")?), found.get("helper")?));
        let is_helper = |(name, node): &(&str, Node)| {
            test_code.holds(*node) && tests.iter().all(|(names, _)| names.last().is_none_or(|last| last != name))
        };
        Self {
            syntax,
            helpers: matches.iter().filter_map(helper).filter(is_helper).collect(),
            may_repeat_names: matches.iter().any(|found| found.get("title").is_some()),
            candidates,
            inputs: captured(matches, "input"),
            exits: captured(matches, "exit"),
            guards: captured(matches, "guard").into_iter().collect(),
            functions: captured(matches, "function").into_iter().collect(),
            tests: Cover::of(test_nodes),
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
        within(&self.candidates, &range, |found| found.node).iter().filter(is_assertion).copied().collect()
    }

    pub fn helper_assertions(&self, helpers: &HashSet<&str>) -> Vec<String> {
        let outside_tests = self.helpers.iter().filter(|(_, helper)| !self.tests.holds(*helper));
        let lines = |(name, helper): &(&str, Node<'t>)| {
            let assertions = self.assertions(helper.byte_range(), helpers);
            (!assertions.is_empty()).then(|| format!("{name}:\n {}", self.outline(*helper, &assertions).join("\n ")))
        };
        outside_tests.filter_map(lines).collect()
    }

    /// A test's inputs and assertions, with the branches, loops and exits that decide whether they run.
    pub fn outline(&self, test: Node<'t>, assertions: &[Assertion<'t>]) -> Vec<String> {
        let before_last = test.start_byte()..assertions.last().map_or(0, |last| last.node.start_byte());
        let can_skip_one = |exit: &&Node| {
            let function = ancestors(**exit).find(|up| self.functions.contains(up)).unwrap_or(test);
            assertions.iter().any(|found| (exit.end_byte()..function.end_byte()).contains(&found.node.start_byte()))
        };
        let exits = within(&self.exits, &before_last, |node| *node).iter().filter(can_skip_one);
        let others = within(&self.inputs, &before_last, |node| *node).iter().chain(exits);
        let mut shown: Vec<_> = others.map(|node| (*node, node.end_byte())).collect();
        shown.extend(assertions.iter().map(|found| (found.node, found.end)));
        shown.sort_by_key(|(node, _)| outer_first(node));

        let (mut lines, mut covered) = (BTreeMap::new(), 0);
        for (node, end) in shown {
            if node.start_byte() < covered {
                continue;
            }
            covered = node.end_byte();
            let enclosing = ancestors(node).take_while(|up| up.start_byte() > test.start_byte());
            let guards: Vec<Node> = enclosing.filter(|up| self.guards.contains(up)).collect();
            for (depth, guard) in guards.iter().rev().enumerate() {
                lines.extend(self.headers(*guard, node).map(|(at, text)| (at, " ".repeat(depth) + &text)));
            }
            lines.insert(node.start_byte(), " ".repeat(guards.len()) + &self.shown(node, end));
        }
        lines.into_values().collect()
    }

    /// The guard's own header, and those of its other branches.
    fn headers(&self, guard: Node<'t>, inner: Node<'t>) -> impl Iterator<Item = (usize, String)> {
        let header_end = move |part: Node| {
            let is_body = |node: &Node| is_block(*node) || *node == inner || node.kind() == "statement_list";
            descendants(part).find(is_body).map_or(part.end_byte(), |body| body.start_byte())
        };
        let first_body = header_end(guard);
        let is_branch = move |part: &Node| {
            part.start_byte() > first_body
                && (part.kind().ends_with("_clause")
                    || is_block(*part) && guard.child_by_field_name("alternative") == Some(*part))
        };
        [guard].into_iter().chain(children(guard).into_iter().filter(is_branch)).map(move |part| {
            (part.start_byte(), if is_block(part) { "else".into() } else { self.shown(part, header_end(part)) })
        })
    }

    fn shown(&self, node: Node, end: usize) -> String {
        clip(self.syntax.flattened(node, end).trim_end_matches([';', ' ']), MAX_SHOWN_BYTES)
    }
}

/// Those that start in the range, of a list in source order.
fn within<'a, 't, T>(all: &'a [T], range: &Range<usize>, node: impl Fn(&T) -> Node<'t>) -> &'a [T] {
    let position = |byte: usize| all.partition_point(|item| node(item).start_byte() < byte);
    &all[position(range.start)..position(range.end.max(range.start))]
}
