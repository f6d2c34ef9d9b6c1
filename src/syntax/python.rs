//! Python.

mod newer_syntax;

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use tree_sitter::Node;

use super::symbols::close_headers;
use super::tree::{Grammar, Match, SyntaxTree, children, is_docstring};
use super::{FileNaming, FileTree, Import, ImportRules, ImportTarget, Parsing, Resolver, Symbol};
use crate::util::text::{file_name, folder, joined, words};

/// Special methods that no caller needs to know of.
const UNCALLED: [&str; 3] = ["__post_init__", "__repr__", "__hash__"];
const IMPORT_ROOTS: [&str; 3] = ["src", "", "tests"];
const MAX_CLASS_NESTING: usize = 4;

static GRAMMAR: Grammar = Grammar::new(
    || tree_sitter_python::LANGUAGE.into(),
    [include_str!("python/symbols.scm"), include_str!("python/tests.scm"), include_str!("python/faults.scm")],
)
.respelling(newer_syntax::respell);

/// Python, with tests as pytest collects them.
pub struct PythonSyntax;

impl PythonSyntax {
    pub fn is_standard(module: &str) -> bool {
        static NAMES: LazyLock<BTreeSet<&str>> =
            LazyLock::new(|| include_str!("python/standard.txt").split_whitespace().collect());
        NAMES.contains(module)
    }
}

impl FileNaming for PythonSyntax {
    fn names(&self) -> &'static [&'static str] {
        &["python"]
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".py")
    }

    fn is_test(&self, path: &str) -> bool {
        (file_name(path).starts_with("test_") || path.ends_with("_test.py")) && !path.starts_with("src/")
    }

    fn may_be_test(&self, path: &str) -> bool {
        let name = file_name(path);
        self.is_test(name)
            || ["test.py", "tests.py"].contains(&name)
            || name.starts_with("tests_")
            || name.ends_with("_tests.py")
    }

    fn is_for_tests(&self, path: &str) -> bool {
        self.is_test(path) || file_name(path) == "conftest.py"
    }
}

impl Parsing for PythonSyntax {
    fn grammar(&self, _: &str) -> &'static Grammar {
        &GRAMMAR
    }

    fn is_compiled(&self) -> bool {
        false
    }

    fn complete(&self, contract: &str) -> String {
        close_headers(
            contract,
            |line| ["def ", "async def ", "class "].iter().any(|start| line.starts_with(start)),
            " #",
            ":",
        )
    }

    fn is_public(&self, symbol: &Symbol, _: bool) -> bool {
        let name = symbol.own_name();
        !name.starts_with('_')
            || symbol.is_function && name.starts_with("__") && name.ends_with("__") && !UNCALLED.contains(&name)
    }

    /// The functions that pytest collects. A class has the tests that it inherits, too.
    fn tests<'t>(&self, syntax: &'t SyntaxTree, _: &[Match<'t>]) -> Vec<(Vec<String>, Node<'t>)> {
        let bare = |whole: Node<'t>| whole.child_by_field_name("definition").unwrap_or(whole);
        let name_of = |whole: &Node<'t>| syntax.field(bare(*whole), "name");
        let top_level = children(syntax.root());
        let classes: HashMap<&str, Node> = top_level.iter().map(|whole| (name_of(whole), bare(*whole))).collect();
        let (mut found, mut open) = (Vec::new(), top_level.iter().map(|node| (Vec::new(), *node)).collect::<Vec<_>>());
        while let Some((mut names, whole)) = open.pop() {
            let (node, name) = (bare(whole), name_of(&whole));
            names.push(name.to_owned());
            let is_fixture = syntax.source[whole.start_byte()..node.start_byte()]
                .lines()
                .any(|line| words(line.split('(').next().unwrap_or(line)).last() == Some("fixture"));
            if node.kind() == "function_definition" && name.starts_with("test") && !is_fixture {
                found.push((names, whole));
            } else if node.kind() == "class_definition" && names.len() <= MAX_CLASS_NESTING {
                let (mut lineage, mut members, mut next) = (vec![node], Vec::<Node>::new(), 0);
                while let Some(&class) = lineage.get(next) {
                    let bases = words(syntax.field(class, "superclasses")).filter_map(|base| classes.get(base));
                    lineage.extend(bases.filter(|base| !lineage.contains(base)).copied().collect::<Vec<_>>());
                    let is_inherited = |member: &Node<'t>| members.iter().all(|own| name_of(own) != name_of(member));
                    members.splice(..0, body(class).into_iter().filter(is_inherited).collect::<Vec<_>>());
                    next += 1;
                }
                let is_test_case =
                    lineage.iter().any(|class| syntax.field(*class, "superclasses").contains("TestCase"));
                if name.starts_with("Test") || is_test_case {
                    open.extend(members.into_iter().map(|member| (names.clone(), member)));
                }
            }
        }
        found.reverse();
        found
    }

    fn skewing_function(&self) -> &'static str {
        include_str!("python/skewed.py")
    }

    fn failing_test(&self, _: &str) -> String {
        "import unittest as planted\n\n\nclass TestPlanted(planted.TestCase):\n    def test_planted(self):\n        self.fail()\n".into()
    }

    /// run_tests.py sets the flag while it imports the tests, since a file that no longer loads proves nothing.
    fn empty(&self, syntax: &SyntaxTree, function: Node) -> Vec<(usize, String)> {
        const GUARD: &str = "if not hasattr(__import__('sys'), 'autoknit_loading'): return";
        let before = |node: Node| syntax.line_before(node);
        let statements = body(function);
        let is_code =
            |statement: &&Node| !is_docstring(**statement) && !["pass", "..."].contains(&syntax.text(**statement));
        let insertion = statements.iter().find(is_code).map(|first| match before(*first) {
            indent if indent.trim().is_empty() => (first.start_byte(), format!("{GUARD}\n{indent}")),
            _ if before(statements[0]).trim().is_empty() => {
                (statements[0].start_byte(), format!("{GUARD}\n{}", before(statements[0])))
            }
            _ => (statements[0].start_byte(), format!("\n{indent} {GUARD}\n{indent} ", indent = before(function))),
        });
        Vec::from_iter(insertion)
    }
}

impl ImportRules for PythonSyntax {
    fn imports(&self, syntax: &SyntaxTree, statements: &[Node]) -> Vec<Import> {
        statements.iter().flat_map(|statement| imported(syntax, *statement)).collect()
    }

    fn import_line(&self, _: &str, path: &str, names: &[&str]) -> String {
        format!(
            "from {} import {}",
            self.namespace(path).trim_start_matches("src/").replace('/', "."),
            names.join(", ")
        )
    }

    fn resolver<'a>(&self, tree: &'a FileTree) -> Resolver<'a> {
        let file = |path: &str| tree.first_of([format!("{path}/__init__.py"), format!("{path}.py")]);
        // A folder may be a package without any file of its own, and a package may be compiled.
        let exists = move |path: &str| {
            let compiled = format!("{path}.");
            tree.under(path).next().is_some()
                || tree.directly_in(folder(path)).any(|other| other.starts_with(&compiled))
        };
        Box::new(move |from, import| {
            let dotted = import.source.trim_start_matches('.');
            let top = dotted.split('.').next().unwrap_or_default();
            let mut roots: Vec<String> = IMPORT_ROOTS.map(String::from).into();
            roots.extend((!from.starts_with("src/") && !tree.has_own_layout).then(|| folder(from).to_owned()));
            if tree.has_own_layout {
                // The project may be a folder of a monorepo. A package's own folder is not searched.
                let above = from.rmatch_indices('/').map(|(end, _)| &from[..end]);
                let above = above.filter(|place| !tree.paths.contains(format!("{place}/__init__.py").as_str()));
                roots.splice(..0, above.flat_map(|place| [format!("{place}/src"), place.to_owned()]));
            }
            let root = match import.source.len() - dotted.len() {
                0 if Self::is_standard(top) => return ImportTarget::Outside,
                0 => roots.iter().map(String::as_str).find(|root| {
                    file(&joined(root, top)).is_some()
                        || tree.under(&joined(root, top)).any(|path| path.ends_with(".py"))
                }),
                dots => std::iter::successors(Some(from), |path| Some(folder(path))).nth(dots),
            };
            let Some(root) = root else {
                // A package's name need not be the one that it is imported by.
                let may_be_installed =
                    tree.has_own_layout || !tree.dependencies.is_empty() || top == "pytest" || top.starts_with('_');
                return if may_be_installed { ImportTarget::Outside } else { ImportTarget::Missing(None) };
            };
            let path = joined(root, &dotted.replace('.', "/"));
            let submodule = import.name.as_ref().map(|name| joined(&path, name));
            match (submodule.as_deref().and_then(file), file(&path)) {
                (Some(submodule), _) => ImportTarget::Files(vec![submodule], None),
                (None, Some(module))
                    if !submodule.as_deref().is_some_and(|path| module.ends_with("__init__.py") && exists(path)) =>
                {
                    ImportTarget::Files(vec![module], import.name.clone())
                }
                _ if exists(submodule.as_ref().unwrap_or(&path)) => ImportTarget::Outside,
                _ => ImportTarget::Missing(Some(path)),
            }
        })
    }

    fn namespace<'a>(&self, path: &'a str) -> &'a str {
        path.trim_end_matches(".py").trim_end_matches("/__init__")
    }
}

fn imported(syntax: &SyntaxTree, statement: Node) -> Vec<Import> {
    let from = syntax.field(statement, "module_name");
    let import = |node: Node| {
        let name = syntax.text(node.child_by_field_name("name").unwrap_or(node));
        let import = match from {
            "" => Import::new(statement, name, None),
            _ => Import::new(statement, from, Some(name).filter(|name| *name != "*")),
        };
        import.called(syntax.field(node, "alias"))
    };
    let names = children(statement).into_iter().skip(usize::from(!from.is_empty()));
    names.filter(|node| node.kind() != "line_continuation").map(import).collect()
}

fn body(definition: Node<'_>) -> Vec<Node<'_>> {
    definition.child_by_field_name("body").map(children).unwrap_or_default()
}
