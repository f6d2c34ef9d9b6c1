//! A repository as a newcomer has it: its own files, the machine's programs, and nothing installed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::ProjectFolder;
use super::roots::all_roots;
use super::tools::{ProjectTools, TREE};
use crate::git::Folder;
use crate::sandbox::{Command, CommandOutput, Environment, Sandbox};
use crate::toolchain::installer::env_vars;
use crate::util::error::Exit;
use crate::util::text::{clip, joined};

/// How package managers say that no registry answers.
const NETWORK_FAULTS: [&str; 8] = [
    "dns error",
    "ENOTFOUND",
    "EAI_AGAIN",
    "Could not resolve host",
    "error sending request",
    "npm error network",
    "failure in name resolution",
    "NewConnectionError",
];
/// With these, tools would install outside the clone, or build there.
const DIVERSIONS: [&str; 3] = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR"];
/// Where tools install a program for the whole machine, and the folder of the home that stands for it.
const GLOBAL_FOLDERS: [(&str, &str); 5] = [
    ("npm_config_prefix", ""),
    ("CARGO_INSTALL_ROOT", ""),
    ("GOBIN", "bin"),
    ("UV_TOOL_BIN_DIR", "bin"),
    ("UV_TOOL_DIR", "uv-tools"),
];

/// It is removed when it is dropped.
pub struct FreshClone<'a> {
    sandbox: &'a Sandbox,
    pub tree: Folder,
    online: Command,
    offline: Command,
    /// The folders in which a set-up puts the project's own programs.
    own_programs: Vec<PathBuf>,
    /// What makes the package managers do with their caches.
    from_caches: crate::toolchain::Variables,
    pub place: TempDir,
}

impl<'a> FreshClone<'a> {
    /// `scripts` is all that will be run, and `time_limit` is for each command.
    pub async fn new(
        sandbox: &'a Sandbox,
        top: ProjectFolder<'_>,
        scripts: &str,
        place: TempDir,
        time_limit: Duration,
    ) -> Result<Self> {
        let (home, roots) = (place.path().join("home"), all_roots(top));
        let environment = Environment { root: home.clone(), time_limit };
        let (installation, tree) = (environment.lock().await?, Folder::create(&home.join(TREE))?);
        std::fs::create_dir(home.join("bin"))?;
        top.export(&tree)?;
        let tools = ProjectTools::find(sandbox, top, &roots, &home, scripts).await?;
        let scratch = Folder::create(&place.path().join("tmp"))?;
        let online = Command {
            scratch: Folder::create(&place.path().join("downloads"))?.path().into(),
            ..tools.online(&installation)?
        };
        let mut offline = Command {
            cwd: tree.path().into(),
            env: vec![("PATH".into(), std::env::var_os("PATH").unwrap_or_default())],
            writable: vec![home.clone()],
            ..Command::in_scratch(scratch.path(), time_limit)
        };
        tools.equip(&mut offline, tree.path())?;
        offline.env.extend(tools.offline_variables(&scratch)?);

        let is_the_projects = |folder: &PathBuf| folder.is_relative() || folder.starts_with(tree.path());
        let (mut own_programs, others): (Vec<_>, Vec<_>) = path_of(&online).into_iter().partition(is_the_projects);
        let environments = roots.iter().map(|root| tree.path().join(joined(&root.path, ".venv/bin")));
        own_programs.extend(environments.chain([tree.path().join(".venv/bin")]));
        let path = std::env::join_paths(others)?;
        let as_a_newcomers = |mut command: Command| {
            command.env.retain(|(name, _)| DIVERSIONS.iter().all(|diversion| name != diversion));
            (command.variables([("PATH", path.clone())]))
                .variables(GLOBAL_FOLDERS.map(|(name, folder)| (name, home.join(folder))))
                .variables(env_vars([
                    ("UV_COMPILE_BYTECODE", "0"),
                    ("NO_COLOR", "1"),
                    ("NEXT_TELEMETRY_DISABLED", "1"),
                ]))
        };
        let from_caches = tools.all().flat_map(|tools| tools.offline.clone()).collect();
        let (online, offline) = (as_a_newcomers(online), as_a_newcomers(offline));
        let clone = Self { sandbox, tree, online, offline, own_programs, from_caches, place };
        for step in tools.first_steps() {
            let output = clone.run(clone.online(), &step).await?;
            if !output.succeeded() {
                let cause = format!("the tools for a fresh clone could not be set up: {}", output.summary());
                return Err(Exit::NotReady.because(cause, "Run `autoknit doctor`."));
            }
        }
        Ok(clone)
    }

    /// For installers, at the top of the clone.
    pub fn online(&self) -> Command {
        self.online.clone()
    }

    pub fn offline(&self) -> Command {
        self.offline.clone()
    }

    /// As in a shell whose user has activated the project's environment.
    pub fn activated(&self, command: Command) -> Result<Command> {
        let path: OsString = std::env::join_paths([&self.own_programs[..], &path_of(&command)].concat())?;
        Ok(command.variables([("PATH", path)]))
    }

    /// A command that works in `folder`, and sees nothing of the clone.
    pub fn away_in(&self, folder: &Path) -> Command {
        let (mut command, home) = (self.offline(), self.place.path().join("home"));
        command.readable.retain(|path| *path != home);
        command
            .readable
            .extend(["bin", "venv", "pythons"].map(|name| home.join(name)).into_iter().filter(|path| path.exists()));
        Command { cwd: folder.into(), writable: vec![folder.into()], ..command }
    }

    /// No module is to blame if an installer's registry is out of reach and the caches are not enough.
    pub async fn run(&self, shell: Command, script: &str) -> Result<CommandOutput> {
        let output = self.sandbox.run(&shell.clone().shell(script)).await?;
        if output.succeeded() || shell.registries.is_empty() || !is_network_fault(&output.text) {
            return Ok(output);
        }
        let again = self.sandbox.run(&shell.variables(self.from_caches.clone()).shell(script)).await?;
        if again.succeeded() {
            return Ok(again);
        }
        let cause = format!("`{}` could not reach its registry: {}", clip(script, 200), output.summary());
        Err(Exit::NotReady.because(cause, "Check the network, and run the command again to carry on."))
    }

    /// What a command printed, with no colours and with the clone's paths made relative.
    pub fn readable(&self, printed: &str) -> String {
        console::strip_ansi_codes(printed).replace(&format!("{}/", self.tree.path().display()), "")
    }
}

fn is_network_fault(said: &str) -> bool {
    NETWORK_FAULTS.iter().any(|words| said.contains(words))
}

fn path_of(command: &Command) -> Vec<PathBuf> {
    command.variable("PATH").into_iter().flat_map(std::env::split_paths).collect()
}
