//! The last gate of a new project: it works for someone who has nothing but its files.

mod installed;
mod litter;
mod planted;
mod product;
mod readme;

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;

pub use product::Product;

use super::{Evidence, Finding, Gate, Gates, WholeRepository, unchecked};
use crate::browser::{self, Server};
use crate::git::Files;
use crate::journal::{CloneTrial, FindingKind};
use crate::project::{Project, readme_of};
use crate::sandbox::{Command, CommandOutput};
use crate::spec::Commands;
use crate::toolchain::ecosystems::{Distribution, FreshClone, ProjectFolder, distributions};
use crate::toolchain::{files_named_in, with_services};
use crate::util::text::clip;

const MAX_OUTPUT_BYTES: usize = 900;

/// What was found wrong with a tree, and what was tried.
pub type CloneOutcome = (Vec<Finding>, CloneTrial);

pub struct WorksFromAClone;

#[async_trait]
impl Gate<WholeRepository<'_>> for WorksFromAClone {
    fn name(&self) -> &'static str {
        "clone"
    }

    fn needs_a_clean_slate(&self) -> bool {
        true
    }

    async fn check(&self, delivery: &WholeRepository, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let findings;
        (findings, evidence.trial) = delivery.gates.try_from_a_clone(delivery.files).await?;
        Ok(findings)
    }
}

impl Gates {
    /// Finds nothing while some module is unwritten. A pass is remembered, and a failure only for the next who asks.
    pub async fn try_from_a_clone(&self, files: &Files) -> Result<CloneOutcome> {
        let (project, mut last) = (&*self.project, self.last_clone.lock().await);
        let is_whole = project.journal.view(|state| state.modules.values().all(|module| module.is_green()));
        if !project.is_tried_from_a_clone() || !is_whole {
            return Ok(CloneOutcome::default());
        }
        if let Some((_, outcome)) = last.take().filter(|(tried, _)| tried == files) {
            *last = outcome.0.is_empty().then(|| (files.clone(), outcome.clone()));
            return Ok(outcome);
        }
        let mut newcomer = Newcomer::new(project, files).await?;
        let findings = newcomer.try_everything().await?;
        super::require_fair_trial(project, &findings)?;
        newcomer.trial.unchecked.extend(unchecked::among(files));
        Ok(last.insert((files.clone(), (findings, newcomer.trial))).1.clone())
    }
}

/// Someone with a fresh clone.
struct Newcomer<'a> {
    project: &'a Project,
    files: &'a Files,
    clone: FreshClone<'a>,
    commands: Commands,
    distributions: Vec<Distribution>,
    readme: Vec<readme::Step>,
    /// The commands that have succeeded.
    done: HashSet<String>,
    trial: CloneTrial,
}

impl<'a> Newcomer<'a> {
    async fn new(project: &'a Project, files: &'a Files) -> Result<Self> {
        let (top, commands) = (ProjectFolder::top(&project.store, files), project.owners_commands(files));
        let text = readme_of(files).map(|path| project.store.text_at(files, path)).unwrap_or_default();
        let (distributions, readme) =
            (distributions(top), readme::steps(&text, &Vec::from_iter(files.keys().cloned())));
        let installs = distributions.iter().map(|distribution| distribution.install.clone());
        let scripts: Vec<String> =
            installs.chain(readme.iter().map(|step| step.command.clone())).chain(commands.lines()).collect();
        let time_limit =
            project.install_time_limit() + project.test_time_limit() * project.spec.plan.modules.len() as u32;
        let clone =
            FreshClone::new(&project.sandbox, top, &scripts.join("\n"), project.spec.dir.scratch()?, time_limit)
                .await?;
        let (done, trial) = Default::default();
        Ok(Self { project, files, clone, commands, distributions, readme, done, trial })
    }

    /// Each step needs those before it, so the first that finds anything is the last. All that has the network comes
    /// before the tests, which get the user's variables and could leave them in a file.
    async fn try_everything(&mut self) -> Result<Vec<Finding>> {
        let mut findings = Vec::from_iter(self.follow_the_readme().await?);
        if findings.is_empty() {
            findings.extend(self.set_up_and_build().await?);
        }
        if findings.is_empty() {
            findings.extend(self.install_elsewhere().await?);
        }
        if findings.is_empty() {
            findings.extend(self.test().await?);
        }
        if findings.is_empty() {
            findings = self.start().await?;
        }
        if findings.is_empty() {
            findings = self.litter()?;
        }
        if findings.is_empty() {
            findings.extend(self.use_what_is_installed().await?);
        }
        if findings.is_empty() && self.project.spec.has_a_skeleton() {
            findings.extend(self.plant_failing_tests().await?);
        }
        Ok(findings)
    }

    async fn install_for_use(&mut self) -> Result<Option<Finding>> {
        let Commands { setup, build, .. } = self.commands.clone();
        let mut failure = self.run_each(&setup, self.clone.online()).await?;
        if failure.is_none() {
            failure = self.run_each(&build, self.clone.offline()).await?;
        }
        if failure.is_none() { self.install_elsewhere().await } else { Ok(failure) }
    }

    /// A type checker may need what the build writes, so linters come last.
    async fn set_up_and_build(&mut self) -> Result<Option<Finding>> {
        let Commands { setup, format, build, lint, .. } = self.commands.clone();
        match self.run_each(&setup, self.clone.online()).await? {
            None => self.run_each(&[&format[..], &build, &lint].concat(), self.clone.offline()).await,
            failure => Ok(failure),
        }
    }

    async fn test(&mut self) -> Result<Option<Finding>> {
        self.run_each(&self.commands.test.clone(), self.as_for_tests(self.clone.offline())?).await
    }

    /// Leaves out those that the README has run.
    async fn run_each(&mut self, scripts: &[String], shell: Command) -> Result<Option<Finding>> {
        let shell = self.clone.activated(shell)?;
        for script in scripts {
            if !self.done.contains(script) {
                let output = self.run(shell.clone(), script).await?;
                if !output.succeeded() {
                    return Ok(Some(self.failure(&format!("in a fresh clone, `{script}`"), &output)));
                }
                self.done.insert(script.clone());
            }
            self.note(script.clone());
        }
        Ok(None)
    }

    async fn start(&mut self) -> Result<Vec<Finding>> {
        let (dir, Commands { start, ready, .. }) = (&self.project.spec.dir, &self.commands);
        let screenshots = dir.merge_output().join("screenshots");
        let _ = std::fs::remove_dir_all(&screenshots);
        if start.is_empty() {
            return Ok(Vec::new());
        }
        let shell = Command { timeout: self.project.test_time_limit(), ..self.clone.activated(self.clone.offline())? };
        let visit =
            browser::visit(&self.project.sandbox, self.as_for_tests(shell)?, &Server { start, ready }, &screenshots)
                .await?;
        let from_the_task =
            |path: &std::path::PathBuf| path.strip_prefix(dir.root()).unwrap_or(path).display().to_string();
        self.trial.screenshots = visit.screenshots.iter().map(from_the_task).collect();
        self.trial.unchecked.extend(visit.unchecked);
        if visit.faults.is_empty() {
            self.note(start.join(" && "));
        }
        Ok(visit
            .faults
            .iter()
            .map(|fault| self.finding(&format!("in a fresh clone, {}", self.clone.readable(fault)), fault))
            .collect())
    }

    fn as_for_tests(&self, shell: Command) -> Result<Command> {
        self.with_services(shell.variables(self.project.test_variables()))
    }

    /// And with the network, if tests have it.
    fn with_services(&self, shell: Command) -> Result<Command> {
        let (project, report) = (self.project, shell.scratch.join("report.xml"));
        let shell = Command {
            network: project.settings.runtime.test_network,
            ..shell.with_chromium().variables([("AUTOKNIT_REPORT", report)])
        };
        with_services(shell, &project.services(), &project.sandbox)
    }

    async fn run(&self, shell: Command, script: &str) -> Result<CommandOutput> {
        self.clone.run(shell, script).await
    }

    fn note(&mut self, checked: String) {
        if !self.trial.checked.contains(&checked) {
            self.trial.checked.push(checked);
        }
    }

    fn failure(&self, what: &str, output: &CommandOutput) -> Finding {
        let printed = self.clone.readable(&output.text);
        let lines: Vec<&str> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
        self.finding(
            &format!("{what} failed, with {}:\n{}", output.ending, clip(&lines.join("\n"), MAX_OUTPUT_BYTES)),
            &printed,
        )
    }

    /// Its place is the module's file that is nearest to the cause in what was `printed`.
    fn finding(&self, text: &str, printed: &str) -> Finding {
        let is_owned = |path: &&String| self.project.spec.plan.modules.iter().any(|module| module.owns_path(path));
        let paths: Vec<String> = self.files.keys().filter(is_owned).cloned().collect();
        let named = files_named_in(printed, &paths);
        // Node lists the innermost call first. Other tools end with what went wrong.
        let file = if printed.contains("\n    at ") { named.first() } else { named.last() };
        let file = browser::file_behind(printed, &paths).or(file.copied());
        Finding { file: file.unwrap_or_default().into(), ..Finding::new(FindingKind::FreshClone, text) }
    }
}
