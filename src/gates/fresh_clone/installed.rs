//! A package works once it is installed: away from its source, and without the packages that only its tests need.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::Newcomer;
use crate::gates::Finding;
use crate::git::Folder;
use crate::journal::FindingKind;
use crate::sandbox::{Command, CommandOutput, Ending};
use crate::toolchain::ecosystems::{Distribution, InstalledProgram, in_folder, shell_word};
use crate::util::text::{fingerprint, joined};

/// A command that is still running then is taken for a server.
const PROGRAM_TIME_LIMIT: Duration = Duration::from_secs(4);
/// A command that says one of these has not started at all.
const NOT_STARTED: [&str; 5] = [
    "ModuleNotFoundError",
    "ImportError",
    "ERR_MODULE_NOT_FOUND",
    "Cannot find module",
    "required positional argument",
];
const CRASHED: [&str; 4] = ["Traceback (most recent call last)", "\n    at ", "panicked at", "panic: "];

impl Newcomer<'_> {
    pub(super) async fn install_elsewhere(&self) -> Result<Option<Finding>> {
        for distribution in &self.distributions {
            if let Some((file, why)) = distribution.lost_programs.first() {
                let (file, has_a_skeleton) = (joined(&distribution.root, file), self.project.spec.has_a_skeleton());
                // A finding without a place goes to the manifests' owner.
                let place = if has_a_skeleton { String::new() } else { file.clone() };
                return Ok(Some(Finding {
                    file: place,
                    ..Finding::new(FindingKind::FreshClone, format!("{file} {why}"))
                }));
            }
            let shell = self.with_prefix(distribution, self.clone.online())?;
            let output = self.run(shell, &in_folder(&distribution.root, &distribution.install)).await?;
            if !output.succeeded() {
                return Ok(Some(self.failure("installing the package", &output)));
            }
        }
        Ok(None)
    }

    pub(super) async fn use_what_is_installed(&mut self) -> Result<Option<Finding>> {
        for distribution in std::mem::take(&mut self.distributions) {
            if let Some(finding) = self.try_distribution(&distribution).await? {
                return Ok(Some(finding));
            }
            let names = Vec::from_iter(distribution.programs.iter().map(|program| format!("`{}`", program.name)));
            self.note(match () {
                () if distribution.runs_in_place => "loading the code with its run-time packages alone".into(),
                () if names.is_empty() => "installing the package elsewhere, and importing it".into(),
                () => format!("installing the package elsewhere, and running {} there", names.join(" and ")),
            });
        }
        Ok(None)
    }

    /// A shell in the clone, in which what is installed comes first on PATH.
    pub(super) fn with_installed_programs(&self) -> Result<Command> {
        let mut shell = self.clone.activated(self.clone.offline())?;
        for distribution in self.distributions.iter().filter(|distribution| !distribution.runs_in_place) {
            shell = self.with_prefix(distribution, shell)?;
            let [prefix, path] =
                ["AUTOKNIT_INSTALL", "PATH"].map(|name| shell.variable(name).cloned().unwrap_or_default());
            let folders = [Path::new(&prefix).join("bin")].into_iter().chain(std::env::split_paths(&path));
            shell = shell.variables([("PATH", std::env::join_paths(folders)?)]);
        }
        Ok(shell)
    }

    fn with_prefix(&self, distribution: &Distribution, mut shell: Command) -> Result<Command> {
        let name = format!("installed-{}", fingerprint(&format!("{} {}", distribution.root, distribution.install)));
        let prefix = Folder::create(&self.clone.place.path().join(name))?;
        shell.writable.push(prefix.path().into());
        Ok(shell.variables([("AUTOKNIT_INSTALL", prefix.path())]))
    }

    async fn try_distribution(&self, distribution: &Distribution) -> Result<Option<Finding>> {
        let (root, elsewhere) = (&distribution.root, Folder::create(&self.clone.place.path().join("elsewhere"))?);
        let away = self.as_for_tests(self.with_prefix(distribution, self.clone.away_in(elsewhere.path()))?)?;
        let in_place =
            self.as_for_tests(self.with_prefix(distribution, self.clone.activated(self.clone.offline())?)?)?;
        if let Some(load) = &distribution.load {
            let (shell, script) =
                if distribution.runs_in_place { (&in_place, in_folder(root, load)) } else { (&away, load.clone()) };
            let output =
                self.run(Command { timeout: self.project.test_time_limit(), ..shell.clone() }, &script).await?;
            if !output.succeeded() {
                return Ok(Some(
                    self.failure("installed with only its run-time packages, importing the code", &output),
                ));
            }
        }
        for program in &distribution.programs {
            if let Some(finding) = self.try_program(program, root, [&away, &in_place]).await? {
                let named = self.finding("", &program.file).file;
                return Ok(Some(Finding {
                    file: if finding.file.is_empty() { named } else { finding.file },
                    ..finding
                }));
            }
        }
        Ok(None)
    }

    /// Nothing says what a command should do without its arguments, but installing it must not make that worse.
    async fn try_program(
        &self,
        program: &InstalledProgram,
        root: &str,
        [away, in_place]: [&Command; 2],
    ) -> Result<Option<Finding>> {
        let briefly = |shell: &Command| Command { timeout: PROGRAM_TIME_LIMIT, ..shell.clone() };
        for arguments in ["", " --help"] {
            let script = format!(r#""$AUTOKNIT_INSTALL"/bin/{}{arguments}"#, shell_word(&program.name));
            let installed = self.run(briefly(away), &script).await?;
            if !matches!(installed.ending, Ending::Exited(_)) {
                break;
            }
            if installed.succeeded() && !is_silent(&installed) {
                continue;
            }
            let what = format!("installed away from the source, `{}{arguments}`", program.name);
            if says(&installed, &NOT_STARTED) || matches!(installed.ending, Ending::Exited(126 | 127)) {
                return Ok(Some(self.failure(&what, &installed)));
            }
            let source =
                self.run(briefly(in_place), &in_folder(root, &format!("{}{arguments}", program.from_source))).await?;
            let has_worked = source.succeeded() || !matches!(source.ending, Ending::Exited(_));
            if !installed.succeeded() && has_worked || says(&installed, &CRASHED) && !says(&source, &CRASHED) {
                return Ok(Some(self.failure(&format!("it works in the source's folder, but {what}"), &installed)));
            }
            if is_silent(&installed) && !is_silent(&source) {
                let text = format!(
                    "{what} prints nothing, although it does in the source's folder. It is started through a link then, so it must not compare its own path with that of the running script"
                );
                return Ok(Some(self.finding(&text, "")));
            }
        }
        Ok(None)
    }
}

fn is_silent(output: &CommandOutput) -> bool {
    output.text.trim().is_empty()
}

fn says(output: &CommandOutput, signs: &[&str]) -> bool {
    signs.iter().any(|sign| output.text.contains(sign))
}
