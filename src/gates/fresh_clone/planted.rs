//! Modules write a skeleton's settings, and settings can hide a failure. So one is planted, and must show.

use anyhow::Result;

use super::Newcomer;
use crate::gates::Finding;
use crate::gates::test_copy::test_code;
use crate::journal::FindingKind;
use crate::toolchain::ecosystems::{ProjectFolder, all_roots, in_folder};

impl Newcomer<'_> {
    /// In each project of the repository, beside its real tests.
    pub(super) async fn plant_failing_tests(&mut self) -> Result<Option<Finding>> {
        let (project, files) = (self.project, self.files);
        let cases = project.spec.read_tests(&test_code(project, files)?).cases;
        for root in all_roots(ProjectFolder::top(&project.store, files)) {
            let Some(file) = cases.iter().map(|case| &case.file).find(|file| root.holds(file)) else { continue };
            let (Some(language), text) = (project.spec.languages.of_file(file), project.store.text_at(files, file))
            else {
                continue;
            };
            self.clone.tree.write(file, format!("{text}\n{}", language.failing_test(&text)).as_bytes(), false)?;
            // The project's own command is the likeliest to notice.
            let mut scripts = self.commands.test.to_vec();
            scripts.sort_by_key(|script| {
                if root.path.is_empty() {
                    script.starts_with("cd ")
                } else {
                    !script.starts_with(&in_folder(&root.path, ""))
                }
            });
            let mut is_noticed = false;
            for script in &scripts {
                let shell = self.as_for_tests(self.clone.activated(self.clone.offline())?)?;
                // One failure is all that is looked for.
                let shell = shell.variables([("PYTEST_ADDOPTS", "--exitfirst")]);
                is_noticed = is_noticed || !self.run(shell, script).await?.succeeded();
            }
            self.clone.tree.write(file, text.as_bytes(), false)?;
            if !is_noticed {
                let text = format!(
                    "with a failing test added to {file}, `{}` still succeeded. The settings must run every test, and fail if one does",
                    scripts.join("` and `")
                );
                let manifest = files.keys().find(|path| root.is_made_by(path));
                return Ok(Some(Finding {
                    file: manifest.cloned().unwrap_or_default(),
                    ..Finding::new(FindingKind::BrokenRun, text)
                }));
            }
        }
        Ok(None)
    }
}
