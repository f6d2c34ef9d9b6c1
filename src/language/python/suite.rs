//! Reads tests without running them.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use super::Python;
use super::syntax::{Syntax, body, descendants, line, statements, undecorated};
use crate::base::text::{clip, words};
use crate::language::{Language, Source, Suite, TestCase};

const MAX_CLASS_NESTING: usize = 4;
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
                assertions: cases.chain(outline(syntax, function, &assertions)).collect(),
                source: syntax.text(*whole).to_owned(),
            });
            suite.support += syntax.source.get(copied..whole.start_byte()).unwrap_or_default();
            copied = copied.max(whole.end_byte());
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
    let name_of = |whole: &Node| syntax.field(undecorated(*whole).0, "name");
    let top_level = statements(syntax.root());
    let classes: HashMap<&str, Node> = top_level.iter().map(|whole| (name_of(whole), undecorated(*whole).0)).collect();
    let mut found = Vec::new();
    let mut open: Vec<_> = top_level.iter().map(|node| (String::new(), *node)).collect();
    while let Some((prefix, whole)) = open.pop() {
        let ((node, decorators), name) = (undecorated(whole), name_of(&whole));
        let is_fixture = decorators.iter().any(|decorator| syntax.last_name(*decorator) == "fixture");
        if node.kind() == "function_definition" && name.starts_with("test") && !is_fixture {
            found.push((format!("{prefix}{name}"), whole));
        } else if node.kind() == "class_definition" && prefix.matches("::").count() < MAX_CLASS_NESTING {
            let mut lineage = vec![node];
            let mut members: Vec<Node> = Vec::new();
            let mut next = 0;
            while let Some(&class) = lineage.get(next) {
                let bases = words(syntax.field(class, "superclasses")).filter_map(|base| classes.get(base));
                lineage.extend(bases.filter(|base| !lineage.contains(base)).copied().collect::<Vec<_>>());
                let is_inherited = |member: &Node| members.iter().all(|own| name_of(own) != name_of(member));
                members.splice(..0, body(class).into_iter().filter(is_inherited).collect::<Vec<_>>());
                next += 1;
            }
            if name.starts_with("Test")
                || lineage.iter().any(|class| syntax.field(*class, "superclasses").contains("TestCase"))
            {
                open.extend(members.into_iter().map(|member| (format!("{prefix}{name}::"), member)));
            }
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
    if is_swallowed(syntax, assertion) {
        return true;
    }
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

/// Inside a `try` whose handler lets a failed assertion pass.
fn is_swallowed(syntax: &Syntax, assertion: Node) -> bool {
    let swallows = |clause: &Node| {
        let caught = statements(*clause)
            .into_iter()
            .find(|part| part.kind() != "block")
            .map_or("Exception", |part| syntax.text(part));
        let fails_again =
            descendants(*clause).any(|node| node.kind() == "raise_statement" || syntax.last_name(node) == "fail");
        clause.kind() == "except_clause"
            && words(caught).any(|name| ["AssertionError", "Exception", "BaseException"].contains(&name))
            && !fails_again
    };
    let is_guarded = |attempt: &Node| {
        attempt.child_by_field_name("body").is_some_and(|body| body.byte_range().contains(&assertion.start_byte()))
    };
    let mut attempts =
        std::iter::successors(assertion.parent(), Node::parent).filter(|node| node.kind() == "try_statement");
    assertion.kind() == "assert_statement"
        && attempts.any(|attempt| is_guarded(&attempt) && statements(attempt).iter().any(swallows))
}

/// A test's assertions, with the branches, loops and exits that decide whether they run.
fn outline(syntax: &Syntax, test: Node, assertions: &[Node]) -> Vec<String> {
    let is_own = |node: &Node| {
        std::iter::successors(node.parent(), Node::parent).find(|up| up.kind() == "function_definition") == Some(test)
    };
    let is_exit = |node: &Node| {
        ["return_statement", "continue_statement", "break_statement"].contains(&node.kind()) && is_own(node)
    };
    let last = assertions.last().map_or(0, Node::start_byte);
    let exits = descendants(test).take_while(|node| node.start_byte() < last).filter(is_exit);
    let mut lines = std::collections::BTreeMap::new();
    for node in assertions.iter().copied().chain(exits) {
        let enclosing = std::iter::successors(node.parent(), Node::parent).take_while(|up| *up != test);
        let mut headers: Vec<Node> =
            enclosing.filter(|up| up.kind().ends_with("_statement") || up.kind() == "function_definition").collect();
        headers.retain(|up| !["with_statement", "expression_statement", "return_statement"].contains(&up.kind()));
        for (depth, header) in headers.iter().rev().enumerate() {
            let clauses = statements(*header).into_iter().filter(|part| part.kind().ends_with("_clause"));
            for part in [*header].into_iter().chain(clauses) {
                let block = statements(part).into_iter().find(|child| child.kind() == "block").unwrap_or(part);
                let text = clip(syntax.flattened(part, block.start_byte()).trim(), MAX_SHOWN_BYTES);
                lines.insert(part.start_byte(), " ".repeat(depth) + &text);
            }
        }
        lines.insert(node.start_byte(), " ".repeat(headers.len()) + &shown(syntax, node));
    }
    lines.into_values().collect()
}

fn shown(syntax: &Syntax, node: Node) -> String {
    clip(&syntax.flattened(node, node.end_byte()), MAX_SHOWN_BYTES)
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
    fn what_can_keep_an_assertion_from_running_is_shown_with_it() {
        let body = "if slow:\n        return\n    if other:\n        f()\n    for x in f():\n        try:\n            assert x\n        except Exception:\n            pass";
        assert_eq!(
            case(body).assertions,
            ["if slow:", " return", "for x in f():", " try:", "  assert x", " except Exception:"]
        );
        assert!(!case(body).asserts_something);
    }

    #[test]
    fn inherited_tests_belong_to_the_class_that_pytest_collects() {
        let source = "class Cases:\n def test_a(s): 1\n def test_b(s): 1\nclass TestX(Cases):\n def test_b(s): 2\n\
                      class Base(unittest.TestCase): ...\nclass Old(Base):\n def test_c(s): 1\n";
        let cases = read(&[("tests/test_x.py".into(), source.into())]).cases;
        let found: Vec<_> = cases.iter().map(|case| format!("{}:{}", case.name, case.line)).collect();
        assert_eq!(found, ["TestX::test_a:2", "TestX::test_b:5", "Old::test_c:8"]);
    }
}
