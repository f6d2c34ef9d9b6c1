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
        let Some(readme) = readme_of(self.files) else { return Ok(None) };
        for step in std::mem::take(&mut self.readme) {
            if let Some(finding) = self.follow(&step, readme).await? {
                // It is the README that is wrong, unless the project's own commands fail too.
                let file = if finding.file.is_empty() { readme.clone() } else { finding.file };
                self.tidy()?;
                return Ok(self.run_the_commands().await?.or(Some(Finding { file, ..finding })));
            }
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
            (format!("in a fresh clone, {readme}'s `{command}`"), format!("{}{}", step.earlier, step.command));
        // These install what is lacking when they are first used, and so need no step of their own.
        let fetches = ["uv run ", "cargo ", "go "].iter().any(|start| step.command.starts_with(start));
        if fetches
            && step.kind != Kind::Installer
            && let Some(finding) = self.set_up(Some(&step.command)).await?
        {
            return Ok(Some(finding));
        }
        let is_the_name =
            |word: &str| slug(word) == slug(&self.project.spec.plan.task.name) && !word.contains(['.', '/']);
        let offline = || self.as_for_tests(self.clone.offline());
        let output = match step.kind {
            _ if self.done.contains(&from_the_top) => return Ok(None),
            Kind::NotRun(why) => {
                self.trial.unchecked.push(format!("{readme}'s `{command}`, which {why}"));
                return Ok(None);
            }
            Kind::Installer
                if step.command.split(' ').next_back().is_some_and(is_the_name) && !step.command.contains(" --p") =>
            {
                return Ok(Some(self.finding(&format!("{what} would fetch a stranger's package, as this one is not published. Install it from the clone"), "")));
            }
            Kind::Installer => self.clone.install(self.clone.online(), &script).await?,
            Kind::Change => self.run(self.clone.offline(), &script).await?,
            Kind::Check => self.run(offline()?, &script).await?,
            Kind::Server | Kind::Example => self.run(Command { timeout: TIME_TO_FAIL, ..offline()? }, &script).await?,
        };
        let is_running =
            matches!(step.kind, Kind::Server | Kind::Example) && matches!(output.ending, Ending::TimedOut(_));
        let lacks_its_program =
            output.ending == Ending::Exited(127) || NO_PROGRAM.iter().any(|sign| output.text.contains(sign));
        if output.succeeded() || is_running {
            if matches!(step.kind, Kind::Installer | Kind::Check) {
                self.done.insert(from_the_top.clone());
            }
            if step.kind != Kind::Change {
                self.note(clip(&from_the_top, 200));
            }
        } else if step.kind == Kind::Example && !lacks_its_program {
            self.trial.unchecked.push(format!("{readme}'s example `{command}`, which gave {}", output.ending));
        } else {
            return Ok(Some(self.failure(&what, &output)));
        }
        Ok(None)
    }
}
