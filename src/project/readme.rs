//! The README of a new project in which no module writes one.

use anyhow::Result;
use serde_json::json;

use super::Project;
use crate::git::Files;
use crate::spec::{Commands, OneOrMany};
use crate::toolchain::ecosystems::{ProjectFolder, ProjectRoot, all_roots, distributions, in_folder, shell_word};
use crate::util::template;
use crate::util::text::{joined, one_line};

pub fn readme_of(tree: &Files) -> Option<&String> {
    tree.keys().find(|path| path.to_lowercase().starts_with("readme") && !path.contains('/'))
}

impl Project {
    /// It has the commands that the last gate runs.
    pub fn usual_readme(&self, tree: &Files) -> Result<String> {
        let (task, commands) = (&self.spec.plan.task, self.owners_commands(tree));
        // The next line starts at the top again.
        let apart = |step: &String| if step.starts_with("cd ") { format!("({step})") } else { step.clone() };
        let lines = |lists: &[&OneOrMany]| Vec::from_iter(lists.iter().flat_map(|list| list.iter().map(apart)));
        let mut programs = Vec::new();
        for distribution in distributions(ProjectFolder::top(&self.store, tree)) {
            programs.extend(
                distribution
                    .programs
                    .iter()
                    .map(|program| in_folder(&distribution.root, &format!("{} --help", program.typed))),
            );
        }
        let setup = [lines(&[&commands.setup]), self.activation(tree, &commands), lines(&[&commands.build])].concat();
        let values = json!({
            "name": one_line(&task.name),
            "goal": one_line(&task.goal),
            "setup": setup,
            "start": lines(&[&if commands.start.is_empty() { programs.into() } else { commands.start.clone() }]),
            "ready": commands.ready.first(),
            "services": task.services,
            "test": lines(&[&commands.lint, &commands.test]),
        });
        template::render(include_str!("readme.md"), values)
    }

    /// The plan's own commands take the project's programs to be on PATH.
    fn activation(&self, tree: &Files, commands: &Commands) -> Vec<String> {
        let (planned, top) = (self.commands(), ProjectFolder::top(&self.store, tree));
        let steps =
            [&planned.build, &planned.lint, &planned.test, &planned.start].into_iter().flat_map(|list| list.iter());
        let programs: Vec<&str> = steps
            .filter_map(|step| step.rsplit("&&").next()?.split_whitespace().find(|word| !word.contains('=')))
            .collect();
        let has_environment = commands.setup.iter().any(|step| step.contains("uv sync") || step.contains(".venv"));
        let line = |root: ProjectRoot| {
            let (place, manifest) =
                (|name| joined(&root.path, name), self.store.text_at(tree, &joined(&root.path, "package.json")));
            match root.is_for("python") {
                true => (has_environment && !programs.is_empty())
                    .then(|| format!(". {}", shell_word(&place(".venv/bin/activate")))),
                false => programs
                    .iter()
                    .any(|name| manifest.contains(&format!("\"{name}\":")))
                    .then(|| format!("export PATH=\"$PWD\"/{}:\"$PATH\"", shell_word(&place("node_modules/.bin")))),
            }
        };
        all_roots(top).into_iter().filter_map(line).collect()
    }
}
