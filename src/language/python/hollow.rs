//! Empties function bodies.

use tree_sitter::Node;

use super::syntax::{Syntax, body, descendants, is_docstring};

/// Set on `sys` by run_tests.py while it imports the tests. Functions still work then, since a file that no longer
/// loads would fail every test and prove nothing.
pub const LOADING_FLAG: &str = "autoknit_loading";

pub fn hollow(source: &str) -> Option<String> {
    let syntax = Syntax::parse(source).ok()?;
    let guard = format!("if not hasattr(__import__('sys'), '{LOADING_FLAG}'): return");
    let before = |node: Node| &source[node.start_byte() - node.start_position().column..node.start_byte()];
    let starts_its_line = |node: &Node| before(*node).trim().is_empty();

    let (mut hollowed, mut copied) = (String::new(), 0);
    for function in descendants(syntax.root()).filter(|node| node.kind() == "function_definition") {
        let statements = body(function);
        let is_code =
            |statement: &Node| !is_docstring(*statement) && !["pass", "..."].contains(&syntax.text(*statement));
        let Some(first_code) = statements.iter().copied().find(is_code) else { continue };
        let place = Some(first_code).filter(starts_its_line).unwrap_or(statements[0]);
        hollowed += &source[copied..place.start_byte()];
        copied = place.start_byte();
        hollowed += &match starts_its_line(&place) {
            true => format!("{guard}\n{}", before(place)),
            false => format!("\n{indent} {guard}\n{indent} ", indent = before(function)),
        };
    }
    (copied > 0).then(|| hollowed + &source[copied..])
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_shape_of_function_still_loads_and_then_does_nothing() {
        let source = "def a(): return 1\nclass C:\n\tdef b(self):\n\t\t'doc'\n\t\t# note\n\t\treturn 2\n\tdef c(self): 'doc'; return 3\n\
                      def d():\n    def inner(): return 4\n    yield inner()\nasync def e():\n    yield 5\nEARLY = a()\n";
        let script = format!(
            "import sys\nsys.autoknit_loading = True\n{}\ndel sys.autoknit_loading\nprint(EARLY, a(), C().b(), C.b.__doc__, C().c(), list(d()))",
            super::hollow(source).unwrap()
        );
        let output = std::process::Command::new("python3").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "1 None None doc None []\n", "{output:?}");
        assert_eq!(super::hollow("class P:\n    x: int\n    def f(self): ...\n"), None);
    }
}
