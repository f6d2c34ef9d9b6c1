//! Target languages. Each is one file with its queries and prompts beside it, and the rest of the program names none.

mod bench;
mod command;
mod edits;
mod go;
mod harness;
mod imports;
mod junit;
mod node;
mod python;
mod results;
mod rust;
mod set;
mod suite;
mod symbols;
mod syntax;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

pub use bench::{Bench, Existing, Installer, Toolchain, Variables};
pub use imports::{Import, Resolver, Target, Tree};
pub use results::{Lint, Order, Outcome, TestResult, TestRun};
pub use set::Languages;
pub use suite::{Suite, TestCase};
pub use symbols::{Outline, Symbol};
pub use syntax::SyntaxError;
use syntax::{Grammar, Match, Syntax};

use crate::git::Folder;
use crate::util::template;

/// In the order of testing: a later language's tests may run what an earlier one has built.
pub const ALL: [&dyn Language; 4] = [&node::Node, &rust::Rust, &go::Go, &python::Python];

pub fn named(name: &str) -> Option<&'static dyn Language> {
    ALL.into_iter().find(|language| language.names().contains(&name))
}

pub fn names() -> Vec<&'static str> {
    ALL.into_iter().flat_map(|language| language.names()).copied().collect()
}

/// A file's path and text.
pub type Source = (String, String);

pub trait Language: Layout + Reading + Tools {}

impl<T: Layout + Reading + Tools> Language for T {}

pub struct Prompts {
    /// One line on layout and contracts, for the planner.
    pub planning: &'static str,
    /// A template of layout and test rules, for executors.
    pub coding: &'static str,
    /// How a test of A1 is named, for a repository with a layout of its own.
    pub test_name: &'static str,
    /// How the tests of another language start its programs.
    pub how_to_run: &'static str,
    /// How a person tests the merged repository.
    pub test_command: &'static str,
}

/// Where things go in a repository.
pub trait Layout: Send + Sync {
    /// What a plan may call it.
    fn names(&self) -> &'static [&'static str];
    fn prompts(&self) -> Prompts;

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
    /// Written by the program or able to steer the test runner, so never taken from a module.
    fn is_reserved(&self, path: &str) -> bool;
    /// What its tools leave behind, as in .gitignore. Plain files are not ignored there, since people commit them.
    fn litter(&self) -> &'static [&'static str];
    /// Where tests may be. The first is an example.
    fn test_paths(&self) -> &'static [&'static str];
    fn default_paths(&self, name: &str) -> Vec<String>;

    /// What the package is called, given the task's name as a slug.
    fn package_name(&self, slug: &str) -> String {
        slug.replace('_', "-")
    }
    /// The shared files for a tree. They replace any that it has.
    fn scaffold(&self, tree: &Tree, toolchain: Option<&Toolchain>) -> Vec<Source>;
    fn resolver<'a>(&self, tree: &'a Tree) -> Resolver<'a>;
    /// What a file is imported as.
    fn namespace<'a>(&self, path: &'a str) -> &'a str;
    /// If so, it is their names that must differ. If not, two files with one namespace are a clash.
    fn files_share_namespaces(&self) -> bool {
        false
    }
}

/// What its queries leave to code. docs/architecture.md lists what they capture.
pub trait Reading: Send + Sync {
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
    fn complete(&self, contract: &str) -> String;
    fn is_public(&self, _symbol: &Symbol, is_marked: bool) -> bool {
        is_marked
    }
    /// What the nodes captured as `@import` bring in.
    fn imports(&self, syntax: &Syntax, nodes: &[tree_sitter::Node]) -> Vec<Import>;
    fn import_line(&self, package: &str, path: &str, names: &[&str]) -> String;
    /// The tests of a file, each with the names that lead to it.
    fn tests<'t>(&self, syntax: &'t Syntax, marks: &[Match<'t>]) -> Vec<(Vec<String>, tree_sitter::Node<'t>)> {
        suite::captured_tests(syntax, marks)
    }
    /// The insertions that make a captured `@function` do nothing, and still compile.
    fn empty(&self, syntax: &Syntax, function: tree_sitter::Node) -> Vec<(usize, String)>;
}

/// Its installer, test runner and linter.
#[async_trait]
pub trait Tools: Send + Sync {
    /// The program that must be on PATH, and how to get it.
    fn program(&self) -> (&'static str, &'static str);
    /// Returns the version found.
    async fn check_tools(&self) -> Result<String>;
    /// Whether this is a name and version and no more. Nothing else gets to the installer.
    fn is_package(&self, text: &str) -> bool;
    /// Installs its tools and the packages, or finds them installed. The inner error is what the installer said.
    async fn install(&self, installer: &Installer) -> Result<Result<Toolchain, String>>;
    /// Makes the toolchain usable in a tree, and returns the variables for commands there.
    fn enter(&self, toolchain: &Toolchain, tree: &Folder, scratch: &Folder) -> Result<Variables>;
    /// Builds the tree, and runs the tests of the order's files, if it has any.
    async fn run_tests(&self, bench: &Bench, order: &Order) -> Result<TestRun>;
    async fn lint(&self, bench: &Bench, files: &[&str]) -> Result<Vec<Lint>>;
}

/// Empty at the top.
fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() { format!("{folder}{name}") } else { format!("{folder}/{name}") }
}

fn manifest(path: &str, template: &str, values: Value) -> Source {
    (path.to_owned(), template::render(template, values).expect("the templates are tested"))
}

/// It starts with a letter or digit, so it is no option, and has no characters but those and `others`.
fn is_plain_package(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// Installers take these for local files.
fn is_archive(name: &str) -> bool {
    [".whl", ".gz", ".zip", ".tar", ".tgz", ".bz2", ".xz"].iter().any(|ending| name.ends_with(ending))
}

fn settings<const N: usize>(pairs: [(&str, &str); N]) -> Variables {
    pairs.map(|(name, value)| (name.into(), value.into())).into()
}

/// The JSON objects in a tool's output. Tests may print between them, and before one on its line.
fn json_lines(output: &str) -> impl Iterator<Item = Value> {
    output
        .lines()
        .filter_map(|line| line.match_indices('{').take(20).find_map(|(at, _)| serde_json::from_str(&line[at..]).ok()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
