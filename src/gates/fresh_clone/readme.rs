//! Runs a README's commands, as a newcomer would type them.

mod steps;

use std::time::Duration;

use anyhow::Result;
pub use steps::{Step, steps};

use super::Newcomer;
use crate::gates::Finding;
use crate::project::readme_of;
use crate::sandbox::{Command, Ending};
use crate::toolchain::ecosystems::in_folder;
use crate::util::text::{clip, slug};
use steps::Kind;

/// For a command that may be a server. It has worked if it is still running then.
const TIME_TO_FAIL: Duration = Duration::from_secs(4);
/// An example may lack its input, but not its program.
const NO_PROGRAM: [&str; 5] =
    ["No module named", "Cannot find module", "Failed to spawn", "can't open file", "no bin target"];

impl Newcomer<'_> {
    /// Leaves the clone as it was, but for what is ignored.
    pub(super) async fn follow_the_readme(&mut self) -> Result<Option<Finding>> {
        let (project, Some(readme)) = (self.project, readme_of(self.files)) else { return Ok(None) };
        let is_ours = project.store.text_at(self.files, readme) == project.usual_readme(self.files)?;
        for step in std::mem::take(&mut self.readme) {
            let Some(finding) = self.follow(&step, readme).await? else { continue };
            // The README's commands never get the user's variables, and no module could mend one of ours.
            if is_ours || !project.test_variables().is_empty() && step.kind != Kind::Installer {
                self.trial
                    .unchecked
                    .push(format!("{readme}'s `{}`, which failed as it is written", clip(&step.command, 200)));
                continue;
            }
            // It is the README that is wrong, unless the project's own commands fail too, or its server crashes.
            self.tidy()?;
            let own = match self.set_up_and_build().await? {
                None => self.test().await?,
                failure => failure,
            };
            let is_a_crash = step.kind == Kind::Server && project.spec.languages.is_source(&finding.file);
            return Ok(own.or(Some(if is_a_crash { finding } else { Finding { file: readme.clone(), ..finding } })));
        }
        // An example may write files. The project's own commands may not, so they get a run of their own.
        if self.tidy()? {
            self.done.retain(|script| self.commands.setup.contains(script));
        }
        Ok(None)
    }

    async fn follow(&mut self, step: &Step, readme: &str) -> Result<Option<Finding>> {
        let (command, from_the_top) = (clip(&step.command, 200), in_folder(&step.folder, &step.command));
        let (what, script) =
            (format!("in a fresh clone, {readme}'s `{command}`"), |command: &str| format!("{}{command}", step.earlier));
        let kind = if self.commands.setup.contains(&from_the_top) { Kind::Installer } else { step.kind };
        if let Some(fetch) = step.fetches_first().filter(|fetch| self.done.insert(in_folder(&step.folder, fetch))) {
            let output = self.run(self.clone.online(), &script(&fetch)).await?;
            if !output.succeeded() {
                self.done.remove(&in_folder(&step.folder, &fetch));
                return Ok(Some(self.failure(&what, &output)));
            }
        }
        let is_the_name =
            |word: &str| slug(word) == slug(&self.project.spec.plan.task.name) && !word.contains(['.', '/']);
        let shell = match kind {
            _ if self.done.contains(&from_the_top) => return Ok(None),
            Kind::NotRun(why) => {
                self.trial.unchecked.push(format!("{readme}'s `{command}`, which {why}"));
                return Ok(None);
            }
            Kind::Installer
                if step.command.split(' ').next_back().is_some_and(is_the_name) && !step.command.contains(" --p") =>
            {
                let text = format!(
                    "{what} would fetch a stranger's package, as this one is not published. Install it from the clone"
                );
                return Ok(Some(self.finding(&text, "")));
            }
            Kind::Installer => self.clone.online(),
            Kind::Change => self.clone.offline(),
            Kind::Check => self.with_services(self.clone.offline())?,
            Kind::Server | Kind::Example => {
                Command { timeout: TIME_TO_FAIL, ..self.with_services(self.clone.offline())? }
            }
        };
        let output = self.run(shell, &script(&step.command)).await?;
        let is_running = matches!(kind, Kind::Server | Kind::Example) && matches!(output.ending, Ending::TimedOut(_));
        let lacks_its_program =
            output.ending == Ending::Exited(127) || NO_PROGRAM.iter().any(|sign| output.text.contains(sign));
        let may_lack_it = self.trial.unchecked.iter().any(|skipped| skipped.contains(" install "));
        if output.succeeded() || is_running {
            if matches!(kind, Kind::Installer | Kind::Check) {
                self.done.insert(from_the_top.clone());
            }
            if kind != Kind::Change {
                self.note(clip(&from_the_top, 200));
            }
        } else if kind == Kind::Example && (!lacks_its_program || may_lack_it) {
            self.trial.unchecked.push(format!("{readme}'s example `{command}`, which gave {}", output.ending));
        } else {
            return Ok(Some(self.failure(&what, &output)));
        }
        Ok(None)
    }
}
