//! Target languages, behind one trait. The rest of the program names none of them.

pub mod junit;
mod python;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::plan::{Module, Pattern, Plan};
use crate::process::{Command, Sandbox};

pub const ALL: [&dyn Language; 1] = [&python::Python];

pub fn named(name: &str) -> Option<&'static dyn Language> {
    ALL.into_iter().find(|language| language.name() == name)
}

/// A file's path and text.
pub type Source = (String, String);

#[async_trait]
pub trait Language: Send + Sync {
    fn name(&self) -> &'static str;

    /// Layout and contract rules, for the planner.
    fn planning_rules(&self) -> &'static str;
    /// Layout and test rules, for executors.
    fn coding_rules(&self) -> &'static str;

    fn is_code(&self, path: &str) -> bool;
    /// A file that the test runner runs.
    fn is_test(&self, path: &str) -> bool;
    /// A test, or a helper or data that only tests use.
    fn is_for_tests(&self, path: &str) -> bool;
    /// Written by the program or able to steer the test runner, so never taken from a module.
    fn is_reserved(&self, path: &str) -> bool;
    /// The name of a cache or the like.
    fn is_litter(&self, name: &str) -> bool;
    fn default_paths(&self, name: &str) -> Vec<Pattern>;
    /// What is wrong with a module's entry in the plan, as far as this language goes.
    fn plan_problems(&self, module: &Module) -> Vec<String>;

    /// The declarations of a source file, in order.
    fn symbols(&self, source: &str) -> Result<Vec<Symbol>, SyntaxError>;
    /// The same for a contract, which may leave bodies out.
    fn contract_symbols(&self, contract: &str) -> Result<Vec<Symbol>, SyntaxError>;
    /// The names that a file imports, and so offers too: each with the name that it has at its origin.
    fn imports(&self, source: &str) -> Vec<(String, String)>;
    fn import_line(&self, path: &str, names: &[&str]) -> String;
    /// The source with functions that do nothing, if it has any.
    fn hollow(&self, source: &str) -> Option<String>;
    fn read_tests(&self, files: &[Source]) -> Suite;
    /// Anything in a file that could change how tests are run or reported.
    fn tampering(&self, file: &Source) -> Vec<String>;

    /// The shared files of a repository that holds `paths`.
    fn scaffold(&self, plan: &Plan, paths: &[&str]) -> Vec<Source>;
    /// How a person tests the merged repository.
    fn test_command(&self) -> &'static str;

    /// Whether `prepare` has what it needs. Returns the version found.
    async fn check_tools(&self) -> Result<String>;
    /// Installs the test tools and `packages`, or finds them installed.
    async fn prepare(&self, packages: &[String], sandbox: &Sandbox, time_limit: Duration) -> Result<Toolchain>;
    /// The variables of a shell in which the tree at `root` can be run and tested.
    fn shell_variables(&self, root: &Path) -> Vec<(OsString, OsString)>;
    async fn run_tests(&self, bench: &Bench, files: &[&str], limit_per_test: Duration) -> Result<TestRun>;
    async fn lint(&self, bench: &Bench, files: &[&str]) -> Result<Vec<Lint>>;
}

#[derive(Debug, thiserror::Error)]
#[error("syntax error at line {line}: {text}")]
pub struct SyntaxError {
    pub line: usize,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// `Class.member` for a member.
    pub name: String,
    pub line: usize,
    /// The declaration on one line, without its body.
    pub signature: String,
    /// The first line of its documentation.
    pub purpose: String,
    /// What callers rely on, free of formatting. Code keeps a contract when it has all the contract's facets.
    pub facets: Vec<(String, String)>,
    pub is_public: bool,
    /// A class, or a value that may stand for a type.
    pub is_type: bool,
    /// The classes that it inherits from.
    pub bases: Vec<String>,
    /// It has no real body, and nothing marks it as meant to have none.
    pub is_stub: bool,
    /// A stub that says so itself.
    pub is_unwritten: bool,
    /// The whole declaration, for a symbol that is not a member.
    pub source: String,
}

/// The value of a facet that the code does not show.
pub const UNKNOWN: &str = "?";

impl Symbol {
    pub fn is_member(&self) -> bool {
        self.name.contains('.')
    }

    pub fn keeps(&self, contract: &Self) -> bool {
        contract.facets.iter().all(|(key, wanted)| {
            self.facets.iter().any(|(own, value)| own == key && (value == wanted || value == UNKNOWN))
        })
    }
}

/// Tests as they are written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Suite {
    pub cases: Vec<TestCase>,
    /// Assertions in fixtures and helpers.
    pub helper_assertions: Vec<String>,
    /// The test files without their tests.
    #[serde(skip)]
    pub support: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TestCase {
    pub file: String,
    pub name: String,
    pub line: usize,
    /// The acceptance items that its name claims.
    pub items: Vec<String>,
    /// Its assertions, with what is needed to read them.
    pub assertions: Vec<String>,
    pub asserts_something: bool,
    #[serde(skip)]
    pub source: String,
}

#[derive(Debug, Default)]
pub struct TestRun {
    pub results: Vec<TestResult>,
    /// Why the results cannot be believed.
    pub fault: Option<String>,
}

#[derive(Debug)]
pub struct TestResult {
    pub file: String,
    /// The name of its `TestCase`. Empty when the file itself could not be loaded.
    pub name: String,
    /// What tells it from other runs of the same case.
    pub variant: String,
    pub outcome: Outcome,
    pub detail: String,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug)]
pub struct Lint {
    pub text: String,
    /// A real error, as opposed to a matter of style.
    pub refuses: bool,
}

#[derive(Debug, Default)]
pub struct Toolchain {
    pub bin: PathBuf,
    /// What a sandbox must leave in sight.
    pub roots: Vec<PathBuf>,
    /// The declared packages that really are installed.
    pub packages: Vec<String>,
    pub risks: Vec<String>,
}

/// A place to run commands on a tree.
pub struct Bench<'a> {
    pub sandbox: &'a Sandbox,
    pub toolchain: &'a Toolchain,
    pub tree: &'a Path,
    pub scratch: &'a Path,
    pub network: bool,
    pub timeout: Duration,
}

impl Bench<'_> {
    pub fn command(&self) -> Command {
        let user_path = std::env::var_os("PATH").unwrap_or_default();
        let folders: Vec<PathBuf> = std::env::split_paths(&user_path).filter(|folder| folder.is_absolute()).collect();
        let path = std::env::join_paths([&self.toolchain.bin].into_iter().chain(&folders)).unwrap_or(user_path);
        Command {
            cwd: self.tree.to_owned(),
            env: vec![("PATH".into(), path)],
            writable: vec![self.tree.to_owned()],
            readable: self.toolchain.roots.iter().cloned().chain(folders).collect(),
            network: self.network,
            ..Command::in_scratch(self.scratch, self.timeout)
        }
    }
}
