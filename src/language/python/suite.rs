//! Reads tests without running them.

use std::collections::HashSet;

use tree_sitter::Node;

use super::syntax::{Syntax, body, descendants, expression, is_docstring, line, statements, undecorated};
use super::{Python, file_name, hollow};
use crate::base::text::clip;
use crate::language::{Language, Source, Suite, TestCase};

const MAX_SHOWN_BYTES: usize = 2500;

pub fn read(files: &[Source]) -> Suite {
    let parsed: Vec<_> = files.iter().filter_map(|(path, text)| Some((path, Syntax::parse(text).ok()?))).collect();
    let helpers = asserting_helpers(parsed.iter().map(|(_, syntax)| syntax));
    let mut suite = Suite::default();
    for (path, syntax) in &parsed {
        let tests = if Python.is_test(path) { tests(syntax) } else { Vec::new() };
        let mut copied = 0;
        for (name, whole) in &tests {
            let (function, decorators) = undecorated(*whole);
            let cases = decorators.iter().filter(|decorator| syntax.last_name(**decorator) == "parametrize");
            let cases = cases.map(|decorator| shown(syntax, *decorator).replacen("pytest.mark.", "@", 1));
            let assertions: Vec<Node> = assertions(syntax, function, &helpers).collect();
            suite.cases.push(TestCase {
                file: (*path).clone(),
                name: name.clone(),
                line: line(*whole),
                items: claimed_items(syntax.field(function, "name")),
                asserts_something: assertions.iter().any(|assertion| !is_vacuous(syntax, *assertion)),
                assertions: cases.chain(assertions.iter().map(|assertion| shown(syntax, *assertion))).collect(),
                source: syntax.text(*whole).to_owned(),
            });
            suite.support += &syntax.source[copied..whole.start_byte()];
            copied = whole.end_byte();
        }
        suite.support += &syntax.source[copied..];
        let in_a_test = |node: &Node| tests.iter().any(|(_, test)| test.byte_range().contains(&node.start_byte()));
        for helper in functions(syntax).filter(|function| !in_a_test(function)) {
            let name = syntax.field(helper, "name");
            suite
                .helper_assertions
                .extend(assertions(syntax, helper, &helpers).map(|node| format!("{name}: {}", shown(syntax, node))));
        }
    }
    suite
}

/// The functions that pytest collects, with the names that it gives them.
fn tests<'t>(syntax: &'t Syntax) -> Vec<(String, Node<'t>)> {
    let mut found = Vec::new();
    let mut open: Vec<_> = statements(syntax.root()).into_iter().map(|node| (String::new(), node)).collect();
    while let Some((prefix, whole)) = open.pop() {
        let (node, decorators) = undecorated(whole);
        let name = syntax.field(node, "name");
        let is_fixture = decorators.iter().any(|decorator| syntax.last_name(*decorator) == "fixture");
        match node.kind() {
            "function_definition" if name.starts_with("test") && !is_fixture => {
                found.push((format!("{prefix}{name}"), whole))
            }
            "class_definition"
                if name.starts_with("Test") || syntax.field(node, "superclasses").contains("TestCase") =>
            {
                open.extend(body(node).into_iter().map(|member| (format!("{prefix}{name}::"), member)));
            }
            _ => {}
        }
    }
    found.reverse();
    found
}

/// `test_a1_a3_x` claims A1 and A3.
fn claimed_items(test: &str) -> Vec<String> {
    let item = |word: &str| Some(format!("A{}", word.strip_prefix(['a', 'A'])?.parse::<u32>().ok()?));
    test.trim_start_matches("test").split('_').filter(|word| !word.is_empty()).map_while(item).collect()
}

fn functions<'t>(syntax: &'t Syntax) -> impl Iterator<Item = Node<'t>> {
    descendants(syntax.root()).filter(|node| node.kind() == "function_definition")
}

/// The functions that assert something, themselves or through each other.
fn asserting_helpers<'t>(files: impl Iterator<Item = &'t Syntax<'t>> + Clone) -> HashSet<String> {
    let mut helpers = HashSet::new();
    loop {
        let candidates = files.clone().flat_map(|syntax| functions(syntax).map(move |function| (syntax, function)));
        let found: HashSet<String> = candidates
            .filter(|(syntax, function)| !syntax.field(*function, "name").starts_with("test"))
            .filter(|(syntax, function)| assertions(syntax, *function, &helpers).any(|node| !is_vacuous(syntax, node)))
            .map(|(syntax, function)| syntax.field(function, "name").to_owned())
            .collect();
        if found.len() == helpers.len() {
            return helpers;
        }
        helpers = found;
    }
}

/// The outermost statements and calls that can fail a test on purpose.
fn assertions<'t>(
    syntax: &'t Syntax,
    function: Node<'t>,
    helpers: &'t HashSet<String>,
) -> impl Iterator<Item = Node<'t>> {
    let is_check = move |call: Node| {
        let name = if call.kind() == "call" { syntax.last_name(call) } else { "" };
        name.strip_prefix("assert").is_some_and(|rest| !rest.starts_with(char::is_lowercase))
            || ["raises", "warns", "fail"].contains(&name)
            || helpers.contains(name)
    };
    let mut covered = 0;
    descendants(function).filter(move |node| {
        let is_assertion = node.start_byte() >= covered
            && match node.kind() {
                "assert_statement" => true,
                "with_statement" => node.named_child(0).is_some_and(|clause| descendants(clause).any(is_check)),
                "raise_statement" => syntax.text(*node).starts_with("raise AssertionError"),
                _ => is_check(*node),
            };
        if is_assertion {
            covered = node.end_byte();
        }
        is_assertion
    })
}

/// True whatever the code does: `assert True`, `assert x == x`, `assert x or 1`, `assert (x, "why")`.
fn is_vacuous(syntax: &Syntax, assertion: Node) -> bool {
    let is_constant = |node: Node| descendants(node).all(|part| part.kind() != "identifier");
    let Some(claim) = assertion.named_child(0).filter(|_| assertion.kind() == "assert_statement") else {
        let arguments = assertion.child_by_field_name("arguments");
        let compares =
            syntax.last_name(assertion).strip_prefix("assert").is_some_and(|rest| rest.starts_with(char::is_uppercase));
        return compares && arguments.is_some_and(is_constant);
    };
    match (claim.kind(), &statements(claim)[..]) {
        ("false", _) => false,
        ("tuple", _) => true,
        ("comparison_operator", [left, right])
            if left.kind() == "identifier" && syntax.text(*left) == syntax.text(*right) =>
        {
            true
        }
        ("boolean_operator", [left, right]) if syntax.field(claim, "operator") == "or" => {
            is_constant(*left) || is_constant(*right)
        }
        _ => is_constant(claim),
    }
}

fn shown(syntax: &Syntax, node: Node) -> String {
    clip(&syntax.flattened(node, node.end_byte()), MAX_SHOWN_BYTES)
}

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
            || Python.is_test_code(path) && node.kind() == "identifier" && runner_controls.contains(&word)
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

    fn case(body: &str) -> TestCase {
        let source = format!(
            "def same(a, b):\n    assert a == b\ndef check(a):\n    same(a, 1)\ndef test_a2_A10_a_x(self):\n    {body}\n"
        );
        read(&[("tests/test_x.py".into(), source)]).cases.remove(0)
    }

    #[test]
    fn only_assertions_that_can_fail_count() {
        for real in [
            "assert f()",
            "check(f())",
            "with pytest.raises(E): f()",
            "self.assertEqual(f(), 1)",
            "mock.assert_called()",
        ] {
            assert!(case(real).asserts_something, "{real}");
        }
        for empty in [
            "f()",
            "asserted(f())",
            "assert True",
            "assert 1 + 1 == 2",
            "assert x == x",
            "assert f() or True",
            "assert (f(), 'x')",
            "self.assertTrue(True)",
        ] {
            assert!(!case(empty).asserts_something, "{empty}");
        }
    }

    #[test]
    fn names_claim_items_and_assertions_come_on_one_line() {
        let case = case("x = 1\n    assert f(\n        x,  # why\n    ) == 2");
        assert_eq!(
            (case.items, case.assertions),
            (vec!["A2".into(), "A10".into()], vec!["assert f(x) == 2".to_owned()])
        );
    }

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
