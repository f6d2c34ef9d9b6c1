//! Installed tools, and a place to run them on a tree.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Language;
use crate::config;
use crate::git::Folder;
use crate::sandbox::{Command, CommandOutput, Environment, Sandbox};
use crate::util::error::{Exit, Failure};
use crate::util::task_dir::TaskDir;
use crate::util::text::fingerprint;

/// The tools are needed whatever limit is set for the plan's packages.
const TOOLS_TIME_LIMIT: Duration = Duration::from_secs(600);

pub type Variables = Vec<(OsString, OsString)>;

#[derive(Debug, Default)]
pub struct Toolchain {
    /// Its cached environment.
    pub home: PathBuf,
    /// What goes first on PATH.
    pub path: Vec<PathBuf>,
    /// Where its programs and their downloads are installed.
    pub roots: Vec<PathBuf>,
    pub variables: Variables,
    /// The declared packages that really are installed.
    pub packages: Vec<String>,
    pub risks: Vec<String>,
    /// It serves a repository that has its own manifests and settings.
    pub is_for_existing: bool,
}

impl Toolchain {
    /// A manifest of the environment, which has the versions that were installed. Empty if there is none.
    pub(super) fn manifest(toolchain: Option<&Self>, name: &str) -> String {
        toolchain.and_then(|toolchain| std::fs::read_to_string(toolchain.home.join(name)).ok()).unwrap_or_default()
    }
}

pub struct Installer<'a> {
    pub sandbox: &'a Sandbox,
    pub packages: &'a [String],
    pub existing: Option<Existing<'a>>,
    pub time_limit: Duration,
}

/// A throwaway copy of a repository whose own manifests say what to install.
#[derive(Clone, Copy)]
pub struct Existing<'a> {
    pub folder: &'a Folder,
    /// Differs when the manifests do.
    pub key: &'a str,
}

impl Existing<'_> {
    pub(super) fn read(self, path: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.folder.read(path).ok()?).into_owned())
    }

    /// Those that it has, for a recipe.
    pub(super) fn files(self, names: &[&'static str]) -> Vec<(&'static str, String)> {
        names.iter().filter_map(|name| Some((*name, self.read(name)?))).collect()
    }
}

impl Installer<'_> {
    /// The one for these packages and these tools.
    pub(super) fn environment(&self, tools: &str) -> Environment {
        let root = config::home().join("envs").join(fingerprint(&format!(
            "{tools} {:?}{}",
            self.packages,
            self.existing.map_or("", |existing| existing.key)
        )));
        Environment { root, time_limit: self.time_limit }
    }
}

impl dyn Language {
    /// A run goes on without packages that cannot be installed, and says so.
    pub async fn prepare(&self, wanted: Installer<'_>) -> Result<Toolchain> {
        let (mut risks, is_for_existing) = (Vec::new(), wanted.existing.is_some());
        if !wanted.packages.is_empty() || is_for_existing {
            let time_limit = if is_for_existing { wanted.time_limit.max(TOOLS_TIME_LIMIT) } else { wanted.time_limit };
            let own = is_for_existing.then(|| "the repository's packages".to_owned());
            let names: Vec<String> = own.into_iter().chain(wanted.packages.to_vec()).collect();
            match self.install(&Installer { time_limit, ..wanted }).await? {
                Ok(toolchain) => {
                    return Ok(Toolchain { packages: wanted.packages.to_vec(), is_for_existing, ..toolchain });
                }
                Err(said) => risks.push(format!("{} could not be installed: {said}", names.join(", "))),
            }
        }
        let toolchain =
            self.install(&Installer { packages: &[], existing: None, time_limit: TOOLS_TIME_LIMIT, ..wanted }).await?;
        toolchain.map(|toolchain| Toolchain { risks, is_for_existing, ..toolchain }).map_err(|said| {
            let cause = format!("the test tools for {} could not be installed: {said}", self.names()[0]);
            Exit::NotReady.because(cause, "Check that its package registry can be reached, and run `autoknit doctor`.")
        })
    }

    pub fn require_program(&self) -> Result<()> {
        which::which(self.program().0).map(drop).map_err(|_| missing(self.program(), "is not on PATH"))
    }
}

pub(super) fn missing((program, cure): (&str, &str), problem: &str) -> anyhow::Error {
    Exit::NotReady.because(format!("`{program}` {problem}"), cure)
}

/// What a trusted program of the user's prints. Asking it leads past shims, which would not work in a sandbox.
pub(super) async fn ask(program: (&str, &str), arguments: &[&str]) -> Result<String> {
    let output = tokio::process::Command::new(program.0).args(arguments).current_dir("/").output().await;
    let output = output.ok().filter(|output| output.status.success());
    let output = output.ok_or_else(|| missing(program, "is not on PATH, or does not run"))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The program's own words for its version, if that is at least `oldest`.
pub(super) async fn version(program: (&str, &str), arguments: &[&str], oldest: [u32; 2]) -> Result<String> {
    let said = ask(program, arguments).await?;
    let numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
    if numbers.take(2).ge(oldest) { Ok(said) } else { Err(missing(program, &format!("is too old: {said}"))) }
}

pub(super) fn did_not_run(tool: &str, output: &CommandOutput) -> Failure {
    let cause = format!("{tool} did not run: {}", output.summary());
    Failure { exit: Exit::NotReady, cause, next_step: "Run `autoknit doctor`.".into() }
}

pub struct Bench<'a> {
    pub sandbox: &'a Sandbox,
    pub tree: Folder,
    pub scratch: Folder,
    pub timeout: Duration,
    toolchains: BTreeMap<&'static str, &'a Toolchain>,
    template: Command,
}

impl<'a> Bench<'a> {
    /// Every command gets all the toolchains, so that one language's tests can run another's programs.
    pub fn new(
        sandbox: &'a Sandbox,
        toolchains: &'a [(&'static dyn Language, Toolchain)],
        [tree, scratch]: [&Path; 2],
        runtime: &config::Runtime,
    ) -> Result<Self> {
        let (timeout, all) =
            (Duration::from_secs(runtime.test_timeout_s.get()), toolchains.iter().map(|(_, tools)| tools));
        let user_path = std::env::var_os("PATH").unwrap_or_default();
        let mut path: Vec<PathBuf> = all.clone().flat_map(|toolchain| toolchain.path.clone()).collect();
        // The system's own folder may hold the tools of several languages, and must not hide an environment's.
        path.sort_by_key(|folder| !folder.starts_with(config::home()));
        path.extend(std::env::split_paths(&user_path).filter(|folder| folder.is_absolute()));
        let mut readable: Vec<PathBuf> = all.clone().map(|toolchain| toolchain.home.clone()).collect();
        if tree.join(".git").is_file() {
            // A worktree's history.
            readable.extend(TaskDir::open(sandbox.task_root()).map(|dir| dir.store()));
        }
        let mut template = Command {
            cwd: tree.to_owned(),
            env: vec![("PATH".into(), std::env::join_paths(&path).unwrap_or(user_path))],
            writable: vec![tree.to_owned()],
            readable,
            installations: all.flat_map(|toolchain| toolchain.roots.clone()).collect(),
            network: runtime.test_network,
            ..Command::in_scratch(scratch, timeout)
        };
        // rustup's proxies would look for their toolchains in the command's own home.
        let rustup = config::variable("RUSTUP_HOME").map_or_else(|| config::user_home().join(".rustup"), PathBuf::from);
        template.env.extend(rustup.is_dir().then(|| ("RUSTUP_HOME".into(), rustup.into())));
        let (tree, scratch) = (Folder::create(tree)?, Folder::create(scratch)?);
        for (language, toolchain) in toolchains {
            template.env.extend(toolchain.variables.iter().cloned().chain(language.enter(toolchain, &tree, &scratch)?));
        }
        let toolchains = toolchains.iter().map(|(language, toolchain)| (language.names()[0], toolchain)).collect();
        Ok(Self { sandbox, tree, scratch, timeout, toolchains, template })
    }

    pub fn extend_time_limit(&mut self, extra: Duration) {
        self.timeout += extra;
        self.template.timeout = self.timeout;
    }

    pub fn command(&self) -> Command {
        self.template.clone()
    }

    pub(super) fn toolchain(&self, language: &dyn Language) -> &Toolchain {
        self.toolchains[language.names()[0]]
    }

    /// Runs a command, with all its standard output set apart.
    pub(super) async fn capture(&self, mut command: Command) -> Result<(String, CommandOutput)> {
        let name = self.new_name("out");
        let redirect =
            ["/bin/sh".into(), "-c".into(), r#"exec "$@" >"$0""#.into(), self.scratch.path().join(&name).into()];
        command.argv.splice(..0, redirect);
        let output = self.sandbox.run(&command).await?;
        Ok((self.report(&name), output))
    }

    /// For a file in the scratch folder that no earlier command has prepared.
    pub(super) fn new_name(&self, ending: &str) -> String {
        format!("{:016x}.{ending}", fastrand::u64(..))
    }

    /// A file in the scratch folder, or nothing.
    pub(super) fn report(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.scratch.read(name).unwrap_or_default()).into_owned()
    }

    /// With the tree's paths made relative.
    pub(super) fn local(&self, text: &str) -> String {
        let root = format!("{}/", self.tree.path().display());
        text.replace(&format!("file://{root}"), "").replace(&root, "")
    }
}
