//! Finds code that could steer the test runner.

use tree_sitter::Node;

use super::syntax::{Syntax, descendants, expression, is_docstring, line, statements};
use super::{Python, file_name, hollow};
use crate::language::{Language, Source};

pub fn tampering((path, text): &Source) -> Vec<String> {
    let Ok(syntax) = Syntax::parse(text) else { return Vec::new() };
    let runner_internals = ["_pytest", "PYTEST_CURRENT_TEST", hollow::LOADING_FLAG];
    let runner_controls =
        ["xfail", "expectedFailure", "pytest_plugins", "collect_ignore", "collect_ignore_glob", "pluginmanager"];
    let is_conftest = file_name(path) == "conftest.py";
    let mut found = Vec::new();
    for node in descendants(syntax.root()).filter(|node| ["identifier", "string_content"].contains(&node.kind())) {
        let word = syntax.text(node);
        if runner_internals.contains(&word.split('.').next().unwrap_or(word))
            || Python.is_for_tests(path) && node.kind() == "identifier" && runner_controls.contains(&word)
            || is_conftest && (word == "autouse" || word.starts_with("pytest_") && word != "pytest_asyncio")
        {
            found.push(format!("{path}:{}: `{word}` can change how tests run or are reported; remove it", line(node)));
        }
    }
    let only_declares = |statement: &Node| {
        let assigns_a_name =
            expression(*statement).child_by_field_name("left").is_some_and(|left| left.kind() == "identifier");
        statement.kind().ends_with("definition")
            || statement.kind().contains("import")
            || is_docstring(*statement)
            || assigns_a_name
    };
    let acting = statements(syntax.root()).into_iter().filter(|statement| is_conftest && !only_declares(statement));
    found.extend(
        acting.map(|statement| format!("{path}:{}: a conftest.py may only import and define", line(statement))),
    );
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conftest_may_hold_fixtures_but_not_steer() {
        let check = |text: &str| tampering(&("tests/conftest.py".into(), text.into())).len();
        assert_eq!(check("import pytest\nN = 1\n@pytest.fixture\ndef n():\n    return N\n"), 0);
        for text in [
            "def pytest_runtest_makereport(): ...",
            "collect_ignore = ['a']",
            "import m\nm.f = len",
            "@fixture(autouse=True)\ndef f(): ...",
        ] {
            assert_eq!(check(text), 1, "{text}");
        }
    }
}
