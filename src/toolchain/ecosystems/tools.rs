//! The programs and variables that a project's own commands get.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::roots::roots_of;
use super::{ALL, Ecosystem, ProjectFolder, ProjectRoot, SetupTools, ToolRequest};
use crate::git::Folder;
use crate::sandbox::{Command, Environment, Installation, Sandbox};
use crate::toolchain::installer::Variables;

/// Where a home keeps its copy of the repository.
pub(super) const TREE: &str = "repository";

/// The tools of all of a repository's ecosystems.
pub(super) struct ProjectTools {
    /// The folder that they install into.
    home: PathBuf,
    pub ecosystems: Vec<(&'static dyn Ecosystem, SetupTools)>,
    /// The git objects that commands may read.
    pub history: Option<PathBuf>,
}

impl ProjectTools {
    /// `scripts` is all that will be run.
    pub async fn find(
        sandbox: &Sandbox,
        top: ProjectFolder<'_>,
        roots: &[ProjectRoot],
        home: &Path,
        scripts: &str,
    ) -> Result<Self> {
        let mut ecosystems = Vec::new();
        for ecosystem in ALL {
            let projects: Vec<ProjectFolder> = roots_of(roots, ecosystem).map(|root| top.at(root)).collect();
            if !projects.is_empty() {
                ecosystems.push((ecosystem, ecosystem.tools(&ToolRequest { projects, home, scripts, sandbox }).await?));
            }
        }
        Ok(Self { home: home.to_owned(), ecosystems, history: None })
    }

    pub fn all(&self) -> impl Iterator<Item = &SetupTools> {
        self.ecosystems.iter().map(|(_, tools)| tools)
    }

    /// The shell commands that come before any set-up.
    pub fn first_steps(&self) -> Vec<String> {
        self.all().flat_map(|tools| tools.before.clone()).collect()
    }

    /// A command in the home's copy, with the network and the registries' settings.
    pub fn online(&self, installation: &Installation) -> Result<Command> {
        let registries: Vec<_> = self.all().filter_map(|tools| tools.registry).collect();
        let settings: Vec<&str> = self.all().flat_map(|tools| tools.settings).copied().collect();
        self.with_caches(installation.command(&registries, &[], &settings))
    }

    pub fn with_caches(&self, mut command: Command) -> Result<Command> {
        command.cwd = self.home.join(TREE);
        self.equip(&mut command, &self.home.join(TREE))?;
        let folders = [("XDG_CACHE_HOME", Environment::cache()), ("XDG_STATE_HOME", self.home.join("state"))];
        Ok(command.variables(folders).variables(self.all().flat_map(|tools| tools.online.clone())))
    }

    /// For commands that have no network, and keep their caches in `scratch`.
    pub fn offline_variables(&self, scratch: &Folder) -> Result<Variables> {
        let mut variables = Vec::new();
        for (ecosystem, tools) in &self.ecosystems {
            variables.extend(tools.offline.iter().cloned().chain(ecosystem.activate(&self.home, scratch)?));
        }
        Ok(variables)
    }

    /// What the set-up and all later commands share.
    pub fn equip(&self, command: &mut Command, tree: &Path) -> Result<()> {
        // As in a package script, the programs of the folder that a command has changed to come first.
        let mut path: Vec<PathBuf> = vec!["node_modules/.bin".into()];
        path.extend(self.all().flat_map(|tools| &tools.path_in_tree).map(|folder| tree.join(folder)));
        path.push(self.home.join("bin"));
        let mut of_tools: Vec<PathBuf> = self.all().flat_map(|tools| tools.path.clone()).collect();
        // The system's own folder may hold the tools of several languages, and must not hide an environment's.
        of_tools.sort_by_key(|folder| !folder.starts_with(&self.home));
        path.extend(of_tools);
        path.extend(command.variable("PATH").into_iter().flat_map(std::env::split_paths));
        command.env.extend([("PATH".into(), std::env::join_paths(path)?), ("CI".into(), "true".into())]);
        command.env.extend(self.all().flat_map(|tools| tools.variables.clone()));
        command.installations.extend(self.all().flat_map(|tools| tools.installations.clone()));
        let readable = self.all().flat_map(|tools| tools.readable.clone());
        command.readable.extend(readable.chain([self.home.clone()]).chain(self.history.clone()));
        Ok(())
    }
}
