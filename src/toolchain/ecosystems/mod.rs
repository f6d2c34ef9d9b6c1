//! An existing repository is set up and checked as its own files say. This works out how, with no model.

mod checkers;
mod ci;
mod folder;
mod go;
mod jvm;
mod lending;
mod node;
mod pre_commit;
mod prepared;
mod python;
mod roots;
mod rust;
mod scripts;
mod task_runners;
#[cfg(test)]
mod tests;
mod tox;

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

pub use folder::ProjectFolder;
pub use prepared::{PreparedRepository, SetupRequest};
pub use roots::{ProjectRoot, find_roots};

use super::installer::Variables;
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::{Registry, Sandbox};
use crate::spec::{Commands, TestService};
use crate::util::text::{file_name, joined, quoted};

const ALL: [&dyn Ecosystem; 5] = [&node::Node, &rust::Cargo, &go::Go, &python::Python, &jvm::Jvm];

/// One family of languages, with its manifests and package managers.
#[async_trait]
trait Ecosystem: Sync {
    /// What a plan may call its languages.
    fn languages(&self) -> &'static [&'static str];
    fn is_code(&self, path: &str) -> bool;
    /// What the user must have on PATH.
    fn program(&self, project: ProjectFolder) -> &'static str;
    /// The names of the files that make a folder a project.
    fn manifests(&self) -> &'static [&'static str];
    /// The names of the other files that say what is installed.
    fn locks(&self) -> &'static [&'static str];
    /// Whether the project also installs and tests the one in this folder of it.
    fn has_member(&self, project: ProjectFolder, folder: &str) -> bool;
    /// To be run in the project's folder.
    fn commands(&self, project: ProjectFolder) -> FoundCommands;
    /// Whether `member`, which is the project or a folder of it, depends on the package already.
    fn lists(&self, project: ProjectFolder, member: &str, package: &NewPackage) -> bool;
    /// The command that adds a package to `member`. The error is why none does.
    fn add_command(&self, project: ProjectFolder, member: &str, package: &NewPackage) -> Result<String, String>;
    /// What the commands need. `home` is the cached folder that they install into.
    async fn tools(&self, request: &ToolRequest) -> Result<SetupTools>;
    /// Finishes an installation. Returns the folders of the tree that code is imported from.
    fn finish(&self, _home: &Folder, _roots: &[&str]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    /// Makes the installation usable in a copy of the tree, and returns the variables for commands there.
    fn activate(&self, _home: &Path, _scratch: &Folder) -> Result<Variables> {
        Ok(Vec::new())
    }
    /// The package that `import` in `file` needs, if the project's manifests lack it.
    fn undeclared(&self, _top: ProjectFolder, _home: &Folder, _file: &str, _import: &str) -> Option<String> {
        None
    }
}

struct ToolRequest<'a> {
    projects: Vec<ProjectFolder<'a>>,
    home: &'a Path,
    /// All that will be run, so that only the programs that it names are fetched.
    scripts: &'a str,
    sandbox: &'a Sandbox,
}

/// What an ecosystem adds to the commands of a repository.
#[derive(Default)]
struct SetupTools {
    /// Its programs' versions. Other versions make another installation.
    version: String,
    path: Vec<PathBuf>,
    /// Where its programs are installed.
    installations: Vec<PathBuf>,
    /// Other folders of autoknit's that commands may read.
    readable: Vec<PathBuf>,
    registry: Option<Registry>,
    /// The starts of the names of the user's variables that the set-up gets.
    settings: &'static [&'static str],
    variables: Variables,
    /// More variables, for the set-up and for all later commands.
    online: Variables,
    offline: Variables,
    /// Shell commands before the set-up, and offline ones after it that fill a build cache.
    before: Vec<String>,
    warm_up: Vec<String>,
}

/// What a project's files say.
#[derive(Debug, Default)]
struct FoundCommands {
    setup: Vec<String>,
    format: Vec<String>,
    build: Vec<String>,
    lint: Vec<String>,
    test: Vec<String>,
    report: Vec<String>,
    not_run: Vec<String>,
}

/// How a repository is set up and checked.
#[derive(Clone, Debug, Default)]
pub struct Detected {
    pub commands: Commands,
    pub services: Vec<TestService>,
    /// Checks of the repository's that cannot be run here.
    pub not_run: Vec<String>,
}

/// `top` is the whole repository.
pub fn detect(top: ProjectFolder, roots: &[ProjectRoot]) -> Detected {
    let mut all = FoundCommands::default();
    for root in roots {
        let found = root.ecosystem.commands(top.at(&root.path));
        let there = |commands: Vec<String>| commands.into_iter().map(|command| in_folder(&root.path, &command));
        all.setup.extend(there(found.setup));
        all.format.extend(there(found.format));
        all.build.extend(there(found.build));
        all.lint.extend(there(found.lint));
        all.test.extend(there(found.test));
        all.report.extend(found.report.iter().map(|pattern| joined(&root.path, pattern)));
        all.not_run.extend(found.not_run);
    }
    let named = [&all.setup, &all.format, &all.build, &all.lint, &all.test, &all.not_run].map(|list| list.join(" "));
    all.not_run.extend(ci::not_run(top, roots, &named.join(" ")));
    all.not_run.extend(pre_commit::not_run(top, &all.lint));
    let FoundCommands { setup, format, build, lint, test, report, not_run } = all;
    let [setup, format, build, lint, test, report] = [setup, format, build, lint, test, report].map(Into::into);
    Detected {
        commands: Commands { setup, format, build, lint, test, report, ..Commands::default() },
        services: ci::services(top),
        not_run,
    }
}

fn in_folder(folder: &str, command: &str) -> String {
    if folder.is_empty() { command.to_owned() } else { format!("cd {} && {command}", shell_word(folder)) }
}

fn shell_word(text: &str) -> String {
    quoted(Path::new(text))
}

/// Whether a file says what is installed.
pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    let is_listed = |ecosystem: &&dyn Ecosystem| [ecosystem.manifests(), ecosystem.locks()].concat().contains(&name);
    ALL.iter().any(is_listed)
        || ["requirements", "constraints"].iter().any(|word| path.contains(word))
            && (path.ends_with(".txt") || path.ends_with(".in"))
}

/// Whether the commands of a project in this language can be worked out.
pub fn is_known_language(name: &str) -> bool {
    ALL.iter().any(|ecosystem| ecosystem.languages().contains(&name))
}
