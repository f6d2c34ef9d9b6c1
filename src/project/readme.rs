//! The README of a new project in which no module writes one.

use anyhow::Result;
use serde_json::json;

use super::Project;
use crate::git::Files;
use crate::spec::OneOrMany;
use crate::toolchain::ecosystems::{ProjectFolder, distributions, in_folder};
use crate::util::template;
use crate::util::text::one_line;

pub fn readme_of(tree: &Files) -> Option<&String> {
    tree.keys().find(|path| path.to_lowercase().starts_with("readme") && !path.contains('/'))
}

impl Project {
    /// It has the commands that the last gate runs.
    pub(super) fn usual_readme(&self, tree: &Files) -> Result<String> {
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
        let values = json!({
            "name": one_line(&task.name),
            "goal": one_line(&task.goal),
            "setup": lines(&[&commands.setup, &commands.build]),
            "start": lines(&[&if commands.start.is_empty() { programs.into() } else { commands.start.clone() }]),
            "ready": commands.ready.first(),
            "services": task.services,
            "test": lines(&[&commands.lint, &commands.test]),
        });
        template::render(include_str!("readme.md"), values)
    }
}
