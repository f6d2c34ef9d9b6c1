//! A project's packages, and the tools that lay them out, install, test and lint them. The rest of the program names none.

mod context;
pub mod ecosystems;
mod failed_command;
mod forked_faults;
mod go;
mod installer;
mod layout;
mod linter;
mod manifests;
mod node;
mod packages;
mod program;
mod python;
mod reports;
mod rust;
mod services;
mod shell;
mod test_program;
mod test_report;
mod test_runner;
#[cfg(test)]
mod tests;
mod tool_cache;
mod verdict;

pub use context::CommandContext;
pub use failed_command::{FailedCommand, files_named_in};
pub use forked_faults::try_in_forks;
pub use installer::{InstallRequest, InstalledTools, Installer, Variables};
pub use layout::Layout;
pub use linter::{Lint, Linter};
pub use manifests::Manifests;
pub use packages::{Package, Packages, wanted_by};
pub use services::around as with_services;
pub use test_report::{Outcome, TestResult, TestRun};
pub use test_runner::{Purpose, TestRequest, TestRunner};
pub use tool_cache::{InstalledPackage, ToolCache};
pub use verdict::Verdict;

use crate::git::Files;
use crate::syntax::{Language, Languages};

/// In the order of testing: a later language's tests may run what an earlier one has built.
pub const ALL: [&Toolchain; 4] = [&node::TOOLCHAIN, &rust::TOOLCHAIN, &go::TOOLCHAIN, &python::TOOLCHAIN];

pub fn named(name: &str) -> Option<&'static Toolchain> {
    ALL.into_iter().find(|toolchain| toolchain.language.is_named(name))
}

pub fn names() -> Vec<&'static str> {
    ALL.into_iter().flat_map(|toolchain| toolchain.language.names()).copied().collect()
}

/// The languages whose tests a run can run: those that have any, and the commonest.
pub fn used_in(files: &Files) -> Vec<&'static Toolchain> {
    let all = Languages::of_any_repository();
    let own = |toolchain: &'static Toolchain| files.keys().filter(move |path| toolchain.language.is_code(path));
    let most = ALL.into_iter().map(|toolchain| own(toolchain).count()).max().unwrap_or(0).max(1);
    ALL.into_iter()
        .filter(|&toolchain| own(toolchain).count() == most || own(toolchain).any(|path| all.is_test(path)))
        .collect()
}

/// The usual tools of a language, one for each job.
pub struct Toolchain {
    pub language: &'static dyn Language,
    pub layout: &'static dyn Layout,
    pub installer: &'static dyn Installer,
    test_runner: fn(&InstalledTools) -> Box<dyn TestRunner + '_>,
    linter: fn(&InstalledTools) -> Box<dyn Linter + '_>,
    pub prompts: Prompts,
}

impl Toolchain {
    pub fn name(&self) -> &'static str {
        self.language.names()[0]
    }
}

/// What agents and people are told about a toolchain.
pub struct Prompts {
    /// One line on layout and contracts, for the planner.
    pub planning: &'static str,
    /// A template of layout and test rules, for executors.
    pub coding: &'static str,
    /// What a module that writes the language's manifest must know.
    pub manifest: &'static str,
    /// How a test of A1 is named, for a repository with a layout of its own.
    pub test_name: &'static str,
    /// How the tests of another language start its programs.
    pub how_to_run: &'static str,
    /// How a person tests the merged repository.
    pub test_command: &'static str,
}
