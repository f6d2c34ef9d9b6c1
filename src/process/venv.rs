//! Python environments, kept under the autoknit home. They hold the test tools, declared packages and dsh itself.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{Command, Sandbox};
use crate::base::error::Exit;
use crate::config;

/// Registry, proxy and certificate settings: all that an installer gets of the environment.
const INSTALLER_VARIABLES: [&str; 11] = [
    "PATH",
    "HOME",
    "XDG_CONFIG",
    "PIP_",
    "UV_",
    "SSL_CERT_",
    "REQUESTS_CA",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
];

/// Written last, so that an installation that was killed is not taken for a whole one.
const READY: &str = "autoknit-ready";

#[derive(Clone, Debug)]
pub struct Python {
    pub executable: PathBuf,
    pub version: String,
}

impl Python {
    /// The real interpreter behind `python3`, which may be a shim or part of another environment.
    pub async fn find() -> Result<Self> {
        let script = "import os, sys; assert sys.version_info >= (3, 10); \
                      print(sys.version.split()[0], os.path.realpath(sys._base_executable))";
        let output = tokio::process::Command::new("python3").args(["-I", "-S", "-c", script]).output().await;
        let answer = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
        let (version, executable) = answer.trim().split_once(' ').ok_or_else(|| {
            Exit::NotReady.because("there is no python3 of version 3.10 or later on PATH", "Install Python 3.11.")
        })?;
        Ok(Self { executable: executable.into(), version: version.to_owned() })
    }

    pub fn prefix(&self) -> &Path {
        self.executable.ancestors().nth(2).unwrap_or(&self.executable)
    }
}

pub struct Venv<'a> {
    pub root: PathBuf,
    pub python: &'a Python,
    pub packages: Vec<String>,
    /// Python code that succeeds only in a working environment.
    pub trial: &'a str,
    pub time_limit: Duration,
}

impl Venv<'_> {
    pub fn is_ready(root: &Path) -> bool {
        root.join(READY).exists()
    }

    /// Builds the environment unless a working one is there. The inner error is what the installer said.
    pub async fn ensure(&self, sandbox: &Sandbox) -> Result<Result<(), String>> {
        let _lock = self.lock().await?;
        let scratch = tempfile::tempdir()?;
        let python = self.root.join("bin/python");
        let trial = self.command(scratch.path())?.args([&python]).args(["-I", "-c", self.trial]);
        if Self::is_ready(&self.root) && sandbox.run(&trial).await?.succeeded() {
            return Ok(Ok(()));
        }
        let base = self.command(scratch.path())?;
        let mut recipes = Vec::new();
        if let Ok(uv) = which::which("uv") {
            let uv = base.clone().args([uv]);
            recipes.push([
                uv.clone().args(["venv", "--quiet", "--python"]).args([&self.python.executable, &self.root]),
                uv.args(["pip", "install", "--quiet", "--compile-bytecode", "--python"])
                    .args([&python])
                    .args(&self.packages),
            ]);
        }
        // pip also serves where uv fails: it reads pip.conf, which may name the only registry in reach.
        recipes.push([
            base.clone().args([&self.python.executable]).args(["-I", "-m", "venv"]).args([&self.root]),
            base.args([&python])
                .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
                .args(&self.packages),
        ]);
        let deadline = Instant::now() + self.time_limit;
        let mut outcome = Ok(());
        for recipe in recipes {
            fs::remove_dir_all(&self.root).and_then(|()| fs::create_dir(&self.root))?;
            outcome = run_all(sandbox, recipe.into_iter().chain([trial.clone()]), deadline).await?;
            if outcome.is_ok() {
                File::create(self.root.join(READY))?;
                break;
            }
        }
        Ok(outcome)
    }

    /// Other autoknit processes share these environments.
    async fn lock(&self) -> Result<File> {
        let mut path = self.root.clone().into_os_string();
        path.push(".lock");
        let file = (fs::create_dir_all(self.root.parent().unwrap_or(&self.root)).and_then(|()| File::create(path)))
            .with_context(|| format!("cannot create {}", self.root.display()))?;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        fs::create_dir_all(&self.root)?;
        Ok(file)
    }

    fn command(&self, scratch: &Path) -> Result<Command> {
        let cache = config::home().join("cache");
        fs::create_dir_all(&cache)?;
        let is_passed_on = |name: &str| INSTALLER_VARIABLES.iter().any(|start| name.to_uppercase().starts_with(start));
        let mut env: Vec<_> = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed_on)).collect();
        env.extend(
            [("PIP_CACHE_DIR", "pip"), ("UV_CACHE_DIR", "uv")]
                .map(|(name, folder)| (name.into(), cache.join(folder).into())),
        );
        let writable = vec![self.root.clone(), cache];
        Ok(Command {
            env,
            writable,
            network: true,
            reads_private_files: true,
            ..Command::in_scratch(scratch, self.time_limit)
        })
    }
}

async fn run_all(
    sandbox: &Sandbox,
    steps: impl Iterator<Item = Command>,
    deadline: Instant,
) -> Result<Result<(), String>> {
    for step in steps {
        let output =
            sandbox.run(&Command { timeout: deadline.saturating_duration_since(Instant::now()), ..step }).await?;
        match output.ending {
            super::Ending::Exited(0) => {}
            super::Ending::TimedOut(_) => return Ok(Err("the installer ran past its time limit".into())),
            _ => return Ok(Err(output.summary())),
        }
    }
    Ok(Ok(()))
}
