//! Empties function bodies, and finds code that could steer the test runner. Both go by a language's tests.scm.

use super::tree::{ByteRanges, QueryFile, SyntaxTree, captured, line, outer_first, with_attributes};
use super::{Language, Source};
use crate::util::text::{clip, file_name};

impl dyn Language {
    /// The source with functions that do nothing, if it has any that were not there `before`.
    pub fn hollow(&self, (path, source): &Source, before: &str) -> Option<String> {
        let syntax = SyntaxTree::parse(self.grammar(path), source);
        let matches = syntax.matches(QueryFile::Tests);
        let test_code = ByteRanges::of(captured(&matches, "test_only"));
        let functions = captured(&matches, "function")
            .into_iter()
            .filter(|node| !test_code.holds(*node) && !before.contains(syntax.text(*node)));
        let mut insertions: Vec<_> = functions.flat_map(|function| self.empty(&syntax, function)).collect();
        insertions.sort_by_key(|(at, _)| *at);
        // A file's own additions are made once, however many functions ask for them.
        insertions.dedup_by(|a, b| a == b && a.1.starts_with("\n\n"));
        let (mut hollowed, mut copied) = (String::new(), 0);
        for (at, text) in &insertions {
            hollowed += &source[std::mem::replace(&mut copied, *at)..*at];
            hollowed += text;
        }
        (!insertions.is_empty()).then(|| hollowed + &source[copied..])
    }

    /// The source as it was `before`, but with the tests that lie among its code as they are now.
    pub fn with_present_tests(&self, (path, source): &Source, before: &str) -> String {
        let test_code = |text: &str| -> Vec<std::ops::Range<usize>> {
            let syntax = SyntaxTree::parse(self.grammar(path), text);
            let mut nodes = captured(&syntax.matches(QueryFile::Tests), "test_only");
            nodes.retain(|node| node.parent() == Some(syntax.root()));
            nodes.sort_by_key(outer_first);
            nodes.dedup();
            nodes.into_iter().map(|node| with_attributes(node)[0].start_byte()..node.end_byte()).collect()
        };
        let mut joined = before.to_owned();
        test_code(before).into_iter().rev().for_each(|range| joined.replace_range(range, ""));
        joined.extend(test_code(source).into_iter().map(|range| format!("\n{}\n", &source[range])));
        joined
    }

    /// Anything in a file that could change how tests are run or reported.
    pub fn tampering(&self, (path, source): &Source) -> Vec<String> {
        let syntax = SyntaxTree::parse(self.grammar(path), source);
        let matches = syntax.matches(QueryFile::Tests);
        let (allowed, test_code) = (captured(&matches, "allowed"), ByteRanges::of(captured(&matches, "test_only")));
        let findings = matches.iter().filter_map(|found| {
            let node = found.get("forbidden").filter(|node| !allowed.contains(node))?;
            let is_test_code = self.is_for_tests(path) || test_code.holds(node);
            let applies = match found.property("in") {
                None => true,
                Some("tests") => is_test_code,
                Some("source") => !is_test_code,
                Some(name) => file_name(path) == name,
            };
            let usual =
                || format!("`{}` can change how tests run or are reported; remove it", clip(syntax.text(node), 80));
            applies
                .then(|| format!("{path}:{}: {}", line(node), found.property("why").map_or_else(usual, String::from)))
        });
        findings.collect()
    }
}
