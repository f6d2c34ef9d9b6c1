//! Runs commands on a copy of a tree, in the sandbox, with the installed tools.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::InstalledPackage;
use crate::config;
use crate::git::Folder;
use crate::sandbox::{Command, CommandOutput, Ending, Sandbox};
use crate::spec::{Commands, TestService};
use crate::util::error::{Exit, Failure};
use crate::util::task_dir::TaskDir;

/// Of a test run's output or report.
const MAX_REPORT_BYTES: u64 = 256 * crate::util::fs::MEGABYTE;

/// Where commands run, and what they are given.
#[derive(Clone)]
pub struct CommandContext<'a> {
    pub sandbox: &'a Sandbox,
    pub tree: Arc<Folder>,
    pub scratch: Arc<Folder>,
    pub timeout: Duration,
    /// The project's own, and the servers that its tests need.
    pub commands: Commands,
    pub services: Vec<TestService>,
    /// What the package manager said, if this tree's manifests cannot be installed.
    pub setup_fault: Option<String>,
    /// Where linters may keep what they have learnt from earlier trees.
    pub lint_cache: Option<PathBuf>,
    pub(super) installed: Arc<[InstalledPackage]>,
    /// What every command starts from.
    pub template: Command,
}

impl<'a> CommandContext<'a> {
    /// Every command gets the tools of all packages, so that one language's tests can run another's programs.
    pub fn new(
        sandbox: &'a Sandbox,
        installed: Arc<[InstalledPackage]>,
        [tree, scratch]: [&Path; 2],
        runtime: &config::Runtime,
    ) -> Result<Self> {
        let (timeout, all) =
            (Duration::from_secs(runtime.test_timeout_s.get()), installed.iter().map(|(_, tools)| tools));
        let user_path = std::env::var_os("PATH").unwrap_or_default();
        let mut path: Vec<PathBuf> = all.clone().flat_map(|tools| tools.path.clone()).collect();
        // The system's own folder may hold the tools of several languages, and must not hide an environment's.
        path.sort_by_key(|folder| !folder.starts_with(config::home()));
        path.extend(std::env::split_paths(&user_path).filter(|folder| folder.is_absolute()));
        let mut readable: Vec<PathBuf> =
            all.clone().flat_map(|tools| tools.caches.iter().chain([&tools.home])).cloned().collect();
        if tree.join(".git").is_file() {
            // A worktree's history.
            readable.extend(TaskDir::open(sandbox.task_root()).map(|dir| dir.store()));
        }
        let mut template = Command {
            env: vec![("PATH".into(), std::env::join_paths(&path).unwrap_or(user_path))],
            writable: vec![tree.to_owned()],
            readable,
            installations: all.flat_map(|tools| tools.roots.clone()).collect(),
            network: runtime.test_network,
            ..Command::in_scratch(scratch, timeout)
        }
        .with_chromium();
        // rustup's proxies would look for their toolchains in the command's own home.
        let rustup = config::variable("RUSTUP_HOME").map_or_else(|| config::user_home().join(".rustup"), PathBuf::from);
        if rustup.is_dir() {
            template.env.push(("RUSTUP_HOME".into(), rustup.into()));
        }
        let (tree, scratch) = (Arc::new(Folder::create(tree)?), Arc::new(Folder::create(scratch)?));
        for (package, tools) in installed.iter() {
            template.env.extend(tools.variables.iter().cloned());
            template.env.extend(package.toolchain.installer.activate(tools, &tree, &scratch)?);
        }
        let (commands, services, setup_fault, lint_cache) = Default::default();
        Ok(Self { sandbox, tree, scratch, timeout, commands, services, setup_fault, lint_cache, installed, template })
    }

    /// For what may need the project's services.
    pub fn command(&self) -> Result<Command> {
        super::services::around(self.command_without_services(), &self.services, self.sandbox)
    }

    pub fn command_without_services(&self) -> Command {
        Command { cwd: self.tree.path().to_owned(), timeout: self.timeout, ..self.template.clone() }
    }

    pub(super) fn command_for_a_linter(&self) -> Command {
        let mut command = self.command_without_services();
        command.writable.extend(self.lint_cache.clone());
        command.variables(self.lint_cache.iter().map(|folder| ("MYPY_CACHE_DIR", folder.clone())))
    }

    /// Runs a command, with all its standard output set apart.
    pub(super) async fn capture(&self, mut command: Command) -> Result<(String, CommandOutput)> {
        let name = self.new_name("out");
        let redirect = ["/bin/sh".into(), "-c".into(), r#"exec "$@" >"$0""#.into(), self.scratch_path(&name).into()];
        command.argv.splice(..0, redirect);
        let output = self.sandbox.run(&command).await?;
        Ok((self.read_scratch(&name), output))
    }

    /// Runs a command, and returns all that it printed, with no colours and with the tree's paths made relative.
    pub async fn capture_all(&self, mut command: Command) -> Result<(String, Ending)> {
        command.argv.splice(..0, ["/bin/sh", "-c", r#"exec "$@" 2>&1"#, "sh"].map(Into::into));
        let (printed, output) = self.capture(command).await?;
        let printed = console::strip_ansi_codes(&(printed + &output.text)).into_owned();
        Ok((self.relative(&crate::util::secret::redact(&printed)), output.ending))
    }

    /// Runs a tool that prints one JSON value.
    pub(super) async fn capture_json(&self, tool: &str, command: Command) -> Result<Value> {
        let (json, output) = self.capture(command).await?;
        let cause = format!("{tool} did not run: {}", output.summary());
        serde_json::from_str(&json).context(Failure {
            exit: Exit::NotReady,
            cause,
            next_step: "Run `autoknit doctor`.".into(),
        })
    }

    /// For a file in the scratch folder that no earlier command has prepared.
    pub(super) fn new_name(&self, ending: &str) -> String {
        format!("{:016x}.{ending}", fastrand::u64(..))
    }

    pub(super) fn scratch_path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// A file in the scratch folder, or nothing.
    pub(super) fn read_scratch(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.scratch.read_up_to(name, MAX_REPORT_BYTES).unwrap_or_default()).into_owned()
    }

    /// With the tree's paths made relative.
    pub(super) fn relative(&self, text: &str) -> String {
        let root = format!("{}/", self.tree.path().display());
        text.replace(&format!("file://{root}"), "").replace(&root, "")
    }

    pub(super) fn summary(&self, output: &CommandOutput) -> String {
        self.relative(&output.summary())
    }
}

/// The JSON objects in a tool's output. Tests may print between them, and before one on its line.
pub fn json_lines(output: &str) -> impl Iterator<Item = Value> {
    output
        .lines()
        .filter_map(|line| line.match_indices('{').take(20).find_map(|(at, _)| serde_json::from_str(&line[at..]).ok()))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
