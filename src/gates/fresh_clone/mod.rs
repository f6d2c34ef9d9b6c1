//! The last gate of a new project: it works for someone who has nothing but its files.

mod installed;
mod litter;
mod planted;
mod readme;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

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
    /// The commands that the README has run already.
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
        let time_limit = Duration::from_secs(project.settings.runtime.install_timeout_s.get())
            + project.test_time_limit() * project.spec.plan.modules.len() as u32;
        let clone =
            FreshClone::new(&project.sandbox, top, &scripts.join("\n"), project.spec.dir.scratch()?, time_limit)
                .await?;
        let (done, trial) = Default::default();
        Ok(Self { project, files, clone, commands, distributions, readme, done, trial })
    }

    /// Each step needs those before it, so the first that finds anything is the last.
    async fn try_everything(&mut self) -> Result<Vec<Finding>> {
        let mut findings = Vec::from_iter(self.follow_the_readme().await?);
        if findings.is_empty() {
            findings.extend(self.run_the_commands().await?);
        }
        if findings.is_empty() {
            findings = self.start().await?;
        }
        if findings.is_empty() {
            findings = self.litter()?;
        }
        if findings.is_empty() {
            findings.extend(self.install_elsewhere().await?);
        }
        if findings.is_empty() && self.project.spec.has_a_skeleton() {
            findings.extend(self.plant_failing_tests().await?);
        }
        Ok(findings)
    }

    /// Only by the same program as a `command`, if one is given.
    async fn set_up(&mut self, command: Option<&str>) -> Result<Option<Finding>> {
        let program = command.and_then(|command| command.split_inclusive(' ').next()).unwrap_or_default();
        for script in self.commands.setup.iter().filter(|script| script.contains(program)) {
            if self.done.insert(script.clone()) {
                let output = self.clone.install(self.clone.activated(self.clone.online())?, script).await?;
                if !output.succeeded() {
                    self.done.remove(script);
                    return Ok(Some(self.failure(&format!("in a fresh clone, `{script}`"), &output)));
                }
            }
        }
        Ok(None)
    }

    async fn run_the_commands(&mut self) -> Result<Option<Finding>> {
        if let Some(finding) = self.set_up(None).await? {
            return Ok(Some(finding));
        }
        let Commands { setup, format, lint, build, test, .. } = self.commands.clone();
        // A type checker may need what the build writes.
        for (list, has_services) in [(&format, false), (&build, false), (&lint, false), (&test, true)] {
            for script in list.iter().filter(|script| !self.done.contains(*script)) {
                let shell = self.clone.activated(self.clone.offline())?;
                let output = self.run(if has_services { self.as_for_tests(shell)? } else { shell }, script).await?;
                if !output.succeeded() {
                    return Ok(Some(self.failure(&format!("in a fresh clone, `{script}`"), &output)));
                }
            }
        }
        for script in [setup, format, build, lint, test].iter().flat_map(|list| list.iter()) {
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
            start.to_vec().into_iter().for_each(|script| self.note(script));
        }
        Ok(visit
            .faults
            .iter()
            .map(|fault| self.finding(&format!("in a fresh clone, {}", self.clone.readable(fault)), fault))
            .collect())
    }

    /// With the services, variables and network that tests have.
    fn as_for_tests(&self, shell: Command) -> Result<Command> {
        let (project, report) = (self.project, shell.scratch.join("report.xml"));
        let shell = shell.with_chromium().variables(project.test_variables()).variables([("AUTOKNIT_REPORT", report)]);
        with_services(
            Command { network: project.settings.runtime.test_network, ..shell },
            &project.services(),
            &project.sandbox,
        )
    }

    async fn run(&self, shell: Command, script: &str) -> Result<CommandOutput> {
        self.project.sandbox.run(&shell.shell(script)).await
    }

    fn note(&mut self, checked: String) {
        if !self.trial.checked.contains(&checked) && !checked.ends_with("/activate") {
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
        Finding { file: file.copied().unwrap_or_default().into(), ..Finding::new(FindingKind::FreshClone, text) }
    }
}
