//! Puts a file's tests in another order, for runners that know only the written one.

use std::ops::Range;

use super::tree::{QueryFile, SyntaxTree, captured, children, descendants};
use super::{Language, Source};

impl dyn Language {
    /// Only tests and groups that follow each other change places, since code between them may prepare for the later
    /// ones. Those that were there `before` stay. An odd seed gives the reverse of the order that the one below it gives.
    pub fn with_tests_reordered(&self, (path, source): &Source, before: &str, seed: u32) -> String {
        let syntax = SyntaxTree::parse(self.grammar(path), source);
        let matches = syntax.matches(QueryFile::Tests);
        let (tests, groups) = (captured(&matches, "test"), captured(&matches, "group"));
        let (mut random, mut text) = (fastrand::Rng::with_seed((seed / 2).into()), source.clone());
        let blocks = descendants(syntax.root()).filter(|node| ["program", "statement_block"].contains(&node.kind()));
        // Inner blocks come first. A block keeps its length, so the places of those around it still hold.
        for block in blocks.collect::<Vec<_>>().into_iter().rev() {
            let moves = |statement: &tree_sitter::Node| {
                let call = statement.named_child(0).filter(|call| tests.contains(call) || groups.contains(call));
                call.is_some() && !before.contains(syntax.text(*statement))
            };
            for row in children(block).chunk_by(|a, b| moves(a) && moves(b)).filter(|row| row.len() > 1) {
                let places: Vec<Range<usize>> = row.iter().map(|statement| statement.byte_range()).collect();
                let mut moved: Vec<String> = places.iter().map(|place| text[place.clone()].to_owned()).collect();
                random.shuffle(&mut moved);
                if seed % 2 == 1 {
                    moved.reverse();
                }
                places.into_iter().zip(moved).rev().for_each(|(place, code)| text.replace_range(place, &code));
            }
        }
        text
    }
}
