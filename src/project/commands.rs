//! The commands and services of a tree: task.yaml's, over those that are worked out.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Project;
use crate::git::Files;
use crate::spec::{Commands, OneOrMany, TestService};
use crate::toolchain::Manifests;
use crate::toolchain::ecosystems::{self, ProjectFolder, is_setting};

impl Project {
    /// Those that hold for the whole task: task.yaml's, then the setup agent's, then those of the base's files.
    pub fn commands(&self) -> Commands {
        let planned = &self.spec.plan.task.commands;
        match &self.existing {
            Some(existing) => planned.over(&existing.found().commands.over(&existing.detected.commands)),
            None => planned.clone(),
        }
    }

    /// The tests and commands that the user lets go unrun in this repository.
    pub fn waived(&self) -> Result<BTreeSet<String>> {
        self.existing.as_ref().map_or(Ok(BTreeSet::new()), |existing| Ok(existing.memory()?.waived))
    }

    /// Where the user gives a key of `task`, such as `commands.setup`.
    pub fn place_of(&self, key: &str) -> String {
        match self.spec.is_in_the_working_tree() {
            true => format!("`project.{key}` in the team's manifest"),
            false => format!("`task.{key}` in task.yaml"),
        }
    }

    /// What the gates run on a tree.
    pub fn commands_for(&self, tree: &Files) -> Commands {
        match self.spec.packages.manifests {
            Manifests::Repository => self.commands(),
            // Its linter is a gate of its own.
            Manifests::Template => Commands { lint: OneOrMany::NotGiven, ..self.commands() },
            Manifests::Skeleton => {
                let (top, planned) = (ProjectFolder::top(&self.store, tree), self.commands());
                let mut roots = ecosystems::all_roots(top);
                roots.retain(|root| tree.keys().any(|path| root.holds(path) && !is_setting(path)));
                // The plan's own may need code that is not written yet. The last gate holds it to account.
                let tried = planned.setup.iter().map(|step| format!("( {step}\n) || true"));
                let setup = tried.chain(ecosystems::partial_setup(top)).collect::<Vec<_>>().into();
                Commands { setup, ..planned.over(&ecosystems::detect(top, &roots).commands) }
            }
        }
    }

    /// What the owner of a new project types in a clone of this tree.
    pub fn owners_commands(&self, tree: &Files) -> Commands {
        self.commands().over(&ecosystems::owners_commands(ProjectFolder::top(&self.store, tree)))
    }

    pub fn services(&self) -> Vec<TestService> {
        let of_repository = || {
            self.existing
                .as_ref()
                .map(|existing| existing.found().services.unwrap_or(existing.detected.services.clone()))
        };
        self.spec.plan.task.services.clone().or_else(of_repository).unwrap_or_default()
    }
}
