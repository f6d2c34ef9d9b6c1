//! Installs a package's tools and dependencies, into a cached environment.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::Toolchain;
use super::program::Program;
use crate::config;
use crate::git::Folder;
use crate::sandbox::{Environment, Sandbox};
use crate::util::error::Exit;
use crate::util::text::fingerprint;

/// The tools are needed whatever limit is set for the plan's packages.
const TOOLS_TIME_LIMIT: Duration = Duration::from_secs(600);

/// Environment variables.
pub type Variables = Vec<(OsString, OsString)>;

/// A language's package manager.
#[async_trait]
pub trait Installer: Sync {
    fn program(&self) -> Program;
    /// That of the program, if it and all else that an installation needs are there.
    async fn version(&self) -> Result<String>;
    /// Whether this is a name and version and no more. Nothing else gets to the package manager.
    fn is_dependency(&self, text: &str) -> bool;
    /// Installs the tools and dependencies, or finds them installed. The inner error is what the package manager said.
    async fn install(&self, request: &InstallRequest) -> Result<Result<InstalledTools, String>>;
    /// Makes the tools usable in a tree, and returns the variables for commands there.
    fn activate(&self, tools: &InstalledTools, tree: &Folder, scratch: &Folder) -> Result<Variables>;
}

/// A cached environment that holds a package's tools and dependencies.
#[derive(Debug, Default)]
pub struct InstalledTools {
    pub home: PathBuf,
    /// What goes first on PATH.
    pub path: Vec<PathBuf>,
    /// Where its programs and their downloads are installed.
    pub roots: Vec<PathBuf>,
    pub variables: Variables,
    /// The declared dependencies that really are installed.
    pub dependencies: Vec<String>,
    pub risks: Vec<String>,
    /// It serves a repository that has its own manifests and settings.
    pub is_for_existing: bool,
}

impl InstalledTools {
    /// A file of the environment, such as a manifest with the versions that were installed. Empty if there is none.
    pub(super) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.join(name)).unwrap_or_default()
    }

    pub(super) fn program(&self, name: &str) -> PathBuf {
        self.path[0].join(name)
    }
}

/// What an installer is asked for.
pub struct InstallRequest<'a> {
    pub sandbox: &'a Sandbox,
    pub dependencies: &'a [String],
    pub existing: Option<ExistingRepository<'a>>,
    pub time_limit: Duration,
}

impl InstallRequest<'_> {
    /// The one for these dependencies and these tools.
    pub(super) fn environment(&self, tools: &str) -> Environment {
        let key = format!("{tools} {:?}{}", self.dependencies, self.existing.map_or("", |existing| existing.key));
        Environment { root: config::home().join("envs").join(fingerprint(&key)), time_limit: self.time_limit }
    }
}

/// A throwaway copy of a repository whose own manifests say what to install.
#[derive(Clone, Copy)]
pub struct ExistingRepository<'a> {
    pub folder: &'a Folder,
    /// Differs when the manifests do.
    pub key: &'a str,
}

impl ExistingRepository<'_> {
    pub(super) fn read(self, path: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.folder.read(path).ok()?).into_owned())
    }

    /// Those that it has, for a recipe.
    pub(super) fn files(self, names: &[&'static str]) -> Vec<(&'static str, String)> {
        names.iter().filter_map(|name| Some((*name, self.read(name)?))).collect()
    }
}

impl Toolchain {
    /// If the dependencies cannot be installed, it installs the tools alone, and says why among their `risks`.
    pub async fn install(&self, wanted: InstallRequest<'_>) -> Result<InstalledTools> {
        let (mut risks, is_for_existing) = (Vec::new(), wanted.existing.is_some());
        if !wanted.dependencies.is_empty() || is_for_existing {
            let (dependencies, mut time_limit) = (wanted.dependencies.to_vec(), wanted.time_limit);
            let mut names = dependencies.clone();
            if is_for_existing {
                time_limit = time_limit.max(TOOLS_TIME_LIMIT);
                names.insert(0, "the repository's packages".into());
            }
            match self.installer.install(&InstallRequest { time_limit, ..wanted }).await? {
                Ok(tools) => return Ok(InstalledTools { dependencies, is_for_existing, ..tools }),
                Err(said) => risks.push(format!("{} could not be installed: {said}", names.join(", "))),
            }
        }
        let alone = InstallRequest { dependencies: &[], existing: None, time_limit: TOOLS_TIME_LIMIT, ..wanted };
        let tools = self.installer.install(&alone).await?.map_err(|said| {
            let cause = format!("the test tools for {} could not be installed: {said}", self.name());
            Exit::NotReady.because(cause, "Check that its package registry can be reached, and run `autoknit doctor`.")
        })?;
        Ok(InstalledTools { risks, is_for_existing, ..tools })
    }

    pub fn require_program(&self) -> Result<()> {
        self.installer.program().require()
    }
}

/// It starts with a letter or digit, so it is no option, and has no characters but those and `others`.
pub fn is_plain_package(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// Installers take these for local files.
pub fn is_archive(name: &str) -> bool {
    [".whl", ".gz", ".zip", ".tar", ".tgz", ".bz2", ".xz"].iter().any(|ending| name.ends_with(ending))
}

pub fn env_vars<const N: usize>(pairs: [(&str, &str); N]) -> Variables {
    pairs.map(|(name, value)| (name.into(), value.into())).into()
}
