//! Installs a package's tools and dependencies, into a cached environment.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::Toolchain;
use super::program::Program;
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
    /// Shared folders that its commands may read.
    pub caches: Vec<PathBuf>,
    pub variables: Variables,
    /// The declared dependencies that really are installed.
    pub dependencies: Vec<String>,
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
    pub time_limit: Duration,
}

impl InstallRequest<'_> {
    /// The one for these dependencies and these tools.
    pub(super) fn environment(&self, tools: &str) -> Environment {
        let key = format!("{tools} {:?}", self.dependencies);
        Environment { root: Environment::folder().join(fingerprint(&key)), time_limit: self.time_limit }
    }
}

impl Toolchain {
    /// The inner error is what the package manager said of the dependencies.
    pub async fn install(&self, wanted: InstallRequest<'_>) -> Result<Result<InstalledTools, String>> {
        let mut complaint = None;
        if !wanted.dependencies.is_empty() {
            match self.installer.install(&wanted).await? {
                Ok(tools) => return Ok(Ok(InstalledTools { dependencies: wanted.dependencies.to_vec(), ..tools })),
                Err(said) => {
                    complaint = Some(format!("{} could not be installed: {said}", wanted.dependencies.join(", ")))
                }
            }
        }
        // If the tools alone fail too, the dependencies are not at fault.
        let alone = InstallRequest { dependencies: &[], time_limit: TOOLS_TIME_LIMIT, ..wanted };
        let tools = self.installer.install(&alone).await?.map_err(|said| {
            let cause = format!("the test tools for {} could not be installed: {said}", self.name());
            Exit::NotReady.because(cause, "Check that its package registry can be reached, and run `autoknit doctor`.")
        })?;
        Ok(complaint.map_or(Ok(tools), Err))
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
