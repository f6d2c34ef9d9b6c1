//! A project that has its own manifests is set up and checked as its files say. This works out how, with no model.

mod adding;
mod checkers;
mod ci;
mod file_kinds;
mod folder;
mod fresh_clone;
mod go;
mod jvm;
mod lending;
mod locking;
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
mod tools;
mod tox;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

pub use adding::{is_listed, without_version};
pub use file_kinds::{is_lock, is_manifest, is_setting, is_shipped, language_of_manifest};
pub use folder::ProjectFolder;
pub use fresh_clone::FreshClone;
pub use locking::{Locked, lock};
pub use prepared::{PreparedRepository, SetupRequest};
pub use roots::{ProjectRoot, all_roots, enclosing, find_roots};
pub use usage::{Distribution, InstalledProgram, distributions, owners_commands, partial_setup, stand_ins};

use self::usage::Usage;
use super::installer::Variables;
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::{Registry, Sandbox};
use crate::spec::{Commands, TestService};
use crate::syntax::Source;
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
    /// What the owner of a new project types there.
    fn usage(&self, project: ProjectFolder) -> Usage;
    /// The files without which its tools refuse a project that is not yet whole. `planned` are its paths to come.
    fn stand_ins(&self, _project: ProjectFolder, _planned: &[&str]) -> Vec<Source> {
        Vec::new()
    }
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
    fn undeclared(&self, _top: ProjectFolder, _homes: &[Folder], _file: &str, _import: &str) -> Option<String> {
        None
    }
}

impl dyn Ecosystem + '_ {
    fn name(&self) -> &'static str {
        self.languages()[0]
    }

    fn is(&self, other: &dyn Ecosystem) -> bool {
        self.name() == other.name()
    }

    /// Whether the file is one of its manifests, and no sample.
    fn makes_a_project(&self, path: &str) -> bool {
        self.manifests().contains(&file_name(path)) && !path.split('/').any(|name| roots::NOT_PROJECTS.contains(&name))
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
    /// Folders of programs that the set-up makes in the repository.
    path_in_tree: Vec<String>,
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
    start: Vec<String>,
    not_run: Vec<String>,
}

impl FoundCommands {
    /// Adds those of the project in `folder`.
    fn add(&mut self, folder: &str, found: Self) {
        let there = |commands: Vec<String>| commands.into_iter().map(|command| in_folder(folder, &command));
        self.setup.extend(there(found.setup));
        self.format.extend(there(found.format));
        self.build.extend(there(found.build));
        self.lint.extend(there(found.lint));
        self.test.extend(there(found.test));
        self.start.extend(there(found.start));
        self.report.extend(found.report.iter().map(|pattern| joined(folder, pattern)));
        self.not_run.extend(found.not_run);
    }

    fn into_commands(self) -> Commands {
        let Self { setup, format, build, lint, test, report, start, .. } = self;
        let [setup, format, build, lint, test, report, start] =
            [setup, format, build, lint, test, report, start].map(Into::into);
        Commands { setup, format, build, lint, test, report, start, ..Commands::default() }
    }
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
    roots.iter().for_each(|root| all.add(&root.path, root.ecosystem.commands(top.at(&root.path))));
    let named = [&all.setup, &all.format, &all.build, &all.lint, &all.test, &all.not_run].map(|list| list.join(" "));
    let mut not_run = all.not_run.clone();
    not_run.extend(ci::not_run(top, roots, &named.join(" ")));
    not_run.extend(pre_commit::not_run(top, &all.lint));
    Detected { commands: all.into_commands(), services: ci::services(top), not_run }
}

/// The package that an import in `file` needs, if the manifests in `top` lack it. `homes` hold what is installed.
pub fn undeclared(top: ProjectFolder, homes: &[Folder], file: &str, import: &str) -> Option<String> {
    ALL.iter().find(|ecosystem| ecosystem.is_code(file))?.undeclared(top, homes, file, import)
}

fn of_language(name: &str) -> Option<&'static dyn Ecosystem> {
    ALL.into_iter().find(|ecosystem| ecosystem.languages().contains(&name))
}

pub fn in_folder(folder: &str, command: &str) -> String {
    if folder.is_empty() { command.to_owned() } else { format!("cd {} && {command}", shell_word(folder)) }
}

pub fn shell_word(text: &str) -> String {
    quoted(Path::new(text))
}

/// Whether the commands of a project in this language can be worked out.
pub fn is_known_language(name: &str) -> bool {
    of_language(name).is_some()
}
