//! What tree-sitter finds in source: symbols, imports and tests, and the edits that plant faults. It runs no process.

mod edits;
mod faults;
pub mod go;
mod imports;
mod languages;
pub mod python;
pub mod rust;
mod suite;
mod symbols;
mod test_names;
mod test_order;
#[cfg(test)]
mod tests;
mod tree;
pub mod typescript;

use tree_sitter::Node;

pub use faults::Fault;
pub use imports::{FileTree, Import, ImportTarget, Resolver};
pub use languages::{DATA_FOLDERS, Languages};
pub use suite::{ANY, Suite, TestCase, claims};
pub use symbols::{Outline, Symbol};
pub use test_names::without_item_ids;
pub use tree::SyntaxError;
use tree::{Grammar, Match, SyntaxTree};

const ALL: [&dyn Language; 4] =
    [&typescript::TypeScriptSyntax, &rust::RustSyntax, &go::GoSyntax, &python::PythonSyntax];

/// A file's path and text.
pub type Source = (String, String);

/// A language that has a parser here.
pub trait Language: FileNaming + Parsing + ImportRules + Send + Sync {}

impl<T: FileNaming + Parsing + ImportRules + Send + Sync> Language for T {}

/// What a language is called, and how its files are told by their paths.
pub trait FileNaming {
    /// What a plan may call it.
    fn names(&self) -> &'static [&'static str];
    fn is_code(&self, path: &str) -> bool;
    /// Code in which the test runner looks for tests.
    fn is_test(&self, path: &str) -> bool;
    /// The same in a repository that has its own conventions.
    fn may_be_test(&self, path: &str) -> bool {
        self.is_test(path)
    }
    /// Code that only tests use, wherever it is.
    fn is_for_tests(&self, path: &str) -> bool {
        self.is_test(path)
    }
}

/// A language's grammar, and what its queries leave to code. docs/architecture.md lists what they capture.
pub trait Parsing {
    fn grammar(&self, path: &str) -> &'static Grammar;
    /// A build judges its syntax, and an emptied file proves nothing.
    fn is_compiled(&self) -> bool {
        true
    }
    /// Whether code in this file can state types. If not, a contract's types are only documentation.
    fn has_types(&self, _path: &str) -> bool {
        true
    }
    /// A contract with what its author may leave out put back.
    fn complete(&self, contract: &str) -> String {
        symbols::without_dots(contract) + "\n"
    }
    fn is_public(&self, _symbol: &Symbol, is_marked: bool) -> bool {
        is_marked
    }
    /// The tests of a file, each with the names that lead to it.
    fn tests<'t>(&self, syntax: &'t SyntaxTree, marks: &[Match<'t>]) -> Vec<(Vec<String>, Node<'t>)> {
        suite::captured_tests(syntax, marks)
    }
    /// The function that a fault with the property `skews` calls.
    fn skewing_function(&self) -> &'static str {
        ""
    }
    /// A test that fails, to go at the end of this test file.
    fn failing_test(&self, file: &str) -> String;
    /// The insertions that make a captured `@function` do nothing, and still compile.
    fn empty(&self, syntax: &SyntaxTree, function: Node) -> Vec<(usize, String)>;
}

/// How a language's imports are read, written and looked up.
pub trait ImportRules {
    /// What the nodes captured as `@import` bring in.
    fn imports(&self, syntax: &SyntaxTree, nodes: &[Node]) -> Vec<Import>;
    fn import_line(&self, package: &str, path: &str, names: &[&str]) -> String;
    fn resolver<'a>(&self, tree: &'a FileTree) -> Resolver<'a>;
    /// What a file is imported as.
    fn namespace<'a>(&self, path: &'a str) -> &'a str;
    /// If so, it is their names that must differ. If not, two files with one namespace are a clash.
    fn files_share_namespaces(&self) -> bool {
        false
    }
}
