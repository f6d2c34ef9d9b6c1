//! The finished work as its user has it, for someone to try: installed, and without the tests that the task has written.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Newcomer;
use crate::gates::TestCopy;
use crate::git::{Files, Folder};
use crate::journal::Doing;
use crate::project::Project;
use crate::sandbox::Command;
use crate::util::error::Exit;

const COMMAND_TIME_LIMIT: Duration = Duration::from_secs(120);

/// It is removed when it is dropped.
pub struct Product<'a> {
    /// With the project's packages at hand. An app is started from here.
    pub copy: TestCopy<'a>,
    pub folder: Arc<Folder>,
    /// Where the last gate is on.
    installed: Option<Newcomer<'a>>,
}

impl<'a> Product<'a> {
    /// `files` is the whole repository, which has passed the last gate.
    pub async fn new(project: &'a Project, files: &'a Files) -> Result<Self> {
        let _installing = project.journal.activities.post_own(Doing::Installing, "the product, for the last auditor");
        let visible = without_new_tests(project, files)?;
        let copy = TestCopy::new(project, &visible)?;
        let folder = copy.context_for_an_agent().await?.tree;
        if !project.is_tried_from_a_clone() {
            return Ok(Self { copy, folder, installed: None });
        }
        let mut newcomer = Newcomer::new(project, files).await?;
        if let Some(fault) = newcomer.install_for_use().await? {
            let cause = format!("the project could not be installed for the last auditor: {}", fault.text);
            return Err(Exit::NotReady.because(cause, "Run the command again to carry on."));
        }
        project.store.update(&newcomer.clone.tree, files, &visible)?;
        Ok(Self { copy, folder, installed: Some(newcomer) })
    }

    /// The commands that are installed on PATH.
    pub fn programs(&self) -> Vec<&str> {
        let distributions = self.installed.iter().flat_map(|newcomer| &newcomer.distributions);
        distributions.flat_map(|distribution| &distribution.programs).map(|program| program.name.as_str()).collect()
    }

    /// Puts a file where the shell starts.
    pub fn leave(&self, name: &str, text: &str) -> Result<()> {
        let top = self.installed.as_ref().map_or(&*self.folder, |newcomer| &newcomer.clone.tree);
        top.write(name, text.as_bytes(), false)
    }

    /// At the top of the repository, without the variables and files that are only for tests.
    pub async fn shell(&self) -> Result<Command> {
        let shell = match &self.installed {
            Some(newcomer) => newcomer.with_services(newcomer.with_installed_programs()?)?,
            None => self.copy.context_for_an_agent().await?.command()?,
        };
        Ok(Command { timeout: shell.timeout.min(COMMAND_TIME_LIMIT), ..shell })
    }
}

fn without_new_tests(project: &Project, files: &Files) -> Result<Files> {
    let (spec, mut visible) = (&project.spec, files.clone());
    let is_needed =
        |path: &str| spec.is_attachment(path) || spec.plan.modules.iter().any(|it| it.contract.contains_key(path));
    for path in files.keys().filter(|path| spec.languages.is_for_tests(path) && !is_needed(path)) {
        match project.base.files.get(path) {
            Some(before) => visible.insert(path.clone(), *before),
            // Cargo refuses a manifest that names a test which is not there.
            None if path.ends_with(".rs") => visible.insert(path.clone(), project.store.add(b"")?),
            None => visible.remove(path),
        };
    }
    Ok(visible)
}
