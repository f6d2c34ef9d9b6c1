//! Cached folders of installed tools and packages, under the autoknit home.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{Command, Ending, Registry, Sandbox, in_use};
use crate::config::{self, variable};
use crate::util::fs::write_atomic;
use crate::util::text::clip;

/// Proxy and certificate settings. With its own registry settings, they are all that an installer gets.
const NETWORK_VARIABLES: [&str; 8] =
    ["PATH", "HOME", "XDG_CONFIG", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const WARM_UP_TIME_LIMIT: Duration = Duration::from_secs(900);
/// Of what an installer says. The cause may be at either end.
const MAX_ERROR_BYTES: usize = 6000;

/// Written last, so that an installation that was killed is not taken for a whole one.
const READY: &str = "autoknit-ready";

/// A cached folder of installed packages.
pub struct Environment {
    pub root: PathBuf,
    pub time_limit: Duration,
}

/// How to install an environment, and tell that it works.
#[derive(Default)]
pub struct Recipe {
    /// Written into the environment first.
    pub files: Vec<(&'static str, String)>,
    /// Ways to install, tried in order, each a list of steps.
    pub ways: Vec<Vec<Command>>,
    /// Fills a build cache, offline. It may fail.
    pub warm_up: Vec<Command>,
    /// Succeeds only in a working environment.
    pub trial: Command,
}

/// The sole right to change an environment, which other autoknit processes share.
pub struct Installation<'a> {
    environment: &'a Environment,
    scratch: TempDir,
    _lock: File,
}

impl Environment {
    pub fn is_ready(root: &Path) -> bool {
        root.join(READY).exists()
    }

    /// Where they are kept.
    pub fn folder() -> PathBuf {
        config::home().join("envs")
    }

    /// For installers' downloads.
    pub fn cache() -> PathBuf {
        config::home().join("cache")
    }

    /// For NODE_EXTRA_CA_CERTS, since Node ignores SSL_CERT_FILE: the certificates of both, as one file in `folder`.
    pub fn certificates_for_node(folder: &Path) -> Result<Option<(&'static str, PathBuf)>> {
        const EXTRA: &str = "NODE_EXTRA_CA_CERTS";
        let files = [EXTRA, "SSL_CERT_FILE"].into_iter().filter_map(|name| fs::read(variable(name)?).ok());
        let bundle = files.collect::<Vec<_>>().join(&b'\n');
        if bundle.is_empty() {
            return Ok(None);
        }
        let path = folder.join("certificates.pem");
        write_atomic(&path, bundle)?;
        Ok(Some((EXTRA, path)))
    }

    pub async fn lock(&self) -> Result<Installation<'_>> {
        let path = in_use::beside(&self.root, "lock");
        let file = (fs::create_dir_all(self.root.parent().unwrap_or(&self.root)).and_then(|()| File::create(path)))
            .with_context(|| format!("cannot create {}", self.root.display()))?;
        fs::create_dir_all(config::home())?;
        in_use::hold(&Self::cache())?;
        if self.root.starts_with(Self::folder()) {
            in_use::hold(&self.root)?;
        }
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        [&self.root, &Self::cache()].into_iter().try_for_each(fs::create_dir_all)?;
        Ok(Installation { environment: self, scratch: tempfile::tempdir()?, _lock: file })
    }
}

impl Installation<'_> {
    /// A step in the environment's folder. It also gets the user's variables that start with one of `variables`.
    /// `toolchain` is where the installer's own programs are.
    pub fn command(&self, registries: &[Registry], toolchain: &[PathBuf], variables: &[&str]) -> Command {
        let is_passed_on =
            |name: &str| NETWORK_VARIABLES.iter().chain(variables).any(|start| name.to_uppercase().starts_with(start));
        Command {
            cwd: self.environment.root.clone(),
            env: std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed_on)).collect(),
            writable: vec![self.environment.root.clone(), Environment::cache()],
            network: true,
            installations: toolchain.to_vec(),
            registries: registries.to_vec(),
            ..Command::in_scratch(self.scratch.path(), self.environment.time_limit)
        }
        .variables(proxy_for_all())
    }

    /// Builds the environment unless a working one is there. The inner error is what the installer said.
    pub async fn ensure(&self, sandbox: &Sandbox, recipe: Recipe) -> Result<Result<(), String>> {
        let root = &self.environment.root;
        if Environment::is_ready(root) && sandbox.run(&recipe.trial).await?.succeeded() {
            return Ok(Ok(()));
        }
        let deadline = Instant::now() + self.environment.time_limit;
        let mut errors = Vec::new();
        for steps in recipe.ways {
            self.clear()?;
            recipe.files.iter().try_for_each(|(name, text)| write_atomic(&root.join(name), text))?;
            if let Err(said) = run_all(sandbox, steps.into_iter().chain([recipe.trial.clone()]), deadline).await? {
                errors.push(said);
                if Instant::now() >= deadline {
                    break;
                }
                continue;
            }
            self.warm_up(sandbox, recipe.warm_up).await?;
            return self.mark_ready().map(Ok);
        }
        Ok(Err(errors.join("\nA second way failed too: ")))
    }

    pub fn clear(&self) -> Result<()> {
        let root = &self.environment.root;
        Ok(fs::remove_dir_all(root).and_then(|()| fs::create_dir(root))?)
    }

    /// Runs the steps within one time limit. The inner error is what the first that failed said.
    pub async fn run(&self, sandbox: &Sandbox, steps: Vec<Command>) -> Result<Result<(), String>> {
        run_all(sandbox, steps.into_iter(), Instant::now() + self.environment.time_limit).await
    }

    /// Fills build caches, offline. The steps may fail.
    pub async fn warm_up(&self, sandbox: &Sandbox, steps: Vec<Command>) -> Result<()> {
        for step in steps {
            let (writable, timeout) = (vec![self.environment.root.clone(), Environment::cache()], WARM_UP_TIME_LIMIT);
            sandbox.run(&Command { writable, timeout, network: false, registries: Vec::new(), ..step }).await?;
        }
        Ok(())
    }

    pub fn mark_ready(&self) -> Result<()> {
        write_atomic(&self.environment.root.join(READY), "")
    }
}

/// npm and Go do not read ALL_PROXY, and would go round it.
fn proxy_for_all() -> Vec<(&'static str, String)> {
    let setting = |name: &str| variable(&name.to_lowercase()).or_else(|| variable(name));
    let unset = ["HTTP_PROXY", "HTTPS_PROXY"].into_iter().filter(|name| setting(name).is_none());
    unset.filter_map(|name| Some((name, setting("ALL_PROXY")?))).collect()
}

async fn run_all(
    sandbox: &Sandbox,
    steps: impl Iterator<Item = Command>,
    deadline: Instant,
) -> Result<Result<(), String>> {
    for step in steps {
        let output =
            sandbox.run(&Command { timeout: deadline.saturating_duration_since(Instant::now()), ..step }).await?;
        let ending = match output.ending {
            Ending::Exited(0) => continue,
            Ending::TimedOut(_) => "the installer ran past its time limit".to_owned(),
            other => other.to_string(),
        };
        return Ok(Err(format!("{ending}\n{}", clip(output.text.trim(), MAX_ERROR_BYTES)).trim_end().to_owned()));
    }
    Ok(Ok(()))
}
