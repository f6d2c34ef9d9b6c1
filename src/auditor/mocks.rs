//! Finds where tests put something in the place of real code. A test that does so shows nothing of that code.

use crate::syntax::Source;
use crate::util::text::{clip, terms, words};

const MAX_SHOWN: usize = 40;
const MAX_LINES_EACH: usize = 12;
/// Parts of names, as in `MagicMock` or `fake_store`.
const TERMS: [&str; 13] = [
    "mock",
    "mocker",
    "mocked",
    "mockito",
    "automock",
    "patch",
    "monkeypatch",
    "stub",
    "fake",
    "spy",
    "sinon",
    "nock",
    "proxyquire",
];
const PHRASES: [&str; 5] = ["setattr(", "sys.modules", "jest.fn", "vi.fn", "require.cache"];

/// Each with its place, and the lines that continue it.
pub fn among(tests: &[Source]) -> Vec<String> {
    let in_file = |file: &Source| {
        in_text(&file.1).into_iter().map(|(line, text)| format!("{}:{line}: {text}", file.0)).collect::<Vec<_>>()
    };
    let mut found: Vec<String> = tests.iter().filter(|(_, text)| !text.contains('\0')).flat_map(in_file).collect();
    if found.len() > MAX_SHOWN {
        let more = format!("and {} more; read the tests", found.len() - MAX_SHOWN);
        found.splice(MAX_SHOWN.., [more]);
    }
    found
}

fn is_import(line: &str) -> bool {
    ["import ", "from ", "use "].iter().any(|start| line.trim_start().starts_with(start))
}

fn in_text(text: &str) -> Vec<(usize, String)> {
    let imported = Vec::from_iter(text.lines().filter(|line| is_import(line)).flat_map(words));
    // `store.load = …` needs no library's help.
    let replaces = |line: &str| {
        let target = line.trim_start().split_once(" = ").and_then(|(target, _)| target.split_once('.'));
        target.is_some_and(|(owner, _)| imported.contains(&owner))
    };
    let is_mock = |line: &str| {
        let names_one =
            terms(line).any(|term| TERMS.contains(&term.as_str())) || PHRASES.iter().any(|it| line.contains(it));
        let is_a_request =
            ["PATCH", "client.patch(", ".patch(\"/", ".patch('/", ".patch(f\"/"].iter().any(|it| line.contains(it));
        // A test's signature only names its fixtures.
        (names_one || replaces(line)) && !is_a_request && !is_import(line) && !line.contains("def test")
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut lines, mut found) = ((1..).zip(text.lines()).peekable(), Vec::new());
    while let Some((number, first)) = lines.find(|(_, line)| is_mock(line)) {
        let continues =
            |(_, line): &(usize, &str)| indent(line) > indent(first) || line.trim_start().starts_with([')', '}', ']']);
        let rest = std::iter::from_fn(|| lines.next_if(continues)).take(MAX_LINES_EACH);
        let statement = rest.fold(first.trim().to_owned(), |text, (_, line)| text + "\n" + line);
        found.push((number, clip(&statement, 1000)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mocks_are_found_with_what_they_return() {
        let text = "from unittest.mock import patch\nfrom demo import store\n\
                    def test_a(monkeypatch):\n    monkeypatch.setattr(\n        'demo.store.load',\n        lambda: [],\n    )\n\
                    \x20   store.save = print\n    row.name = 'dispatch'\nvi.mock('./store.js');\ntype FakeClock struct{}\nclient.patch(url)\n";
        let found = in_text(text);
        assert_eq!(Vec::from_iter(found.iter().map(|(line, _)| *line)), [4, 8, 10, 11]);
        assert!(found[0].1.contains("lambda: []"));
    }
}
