//! The user's own `git`. It reads every kind of repository, and knows their identity, signing key and filters.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;

use crate::util::blocking;
use crate::util::error::Exit;

/// A hook may run the work of a model, so hooks run only in the sandbox.
const NO_HOOKS: [&str; 4] = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];
/// An index of our own holds the whole tree, in one file.
const PLAIN_INDEX: [&str; 3] = ["core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false"];
/// These are set when autoknit is itself started by git.
const OF_ANOTHER_REPOSITORY: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// `git`, started in one folder.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    options: Vec<OsString>,
    variables: Vec<(&'static str, OsString)>,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self { options: NO_HOOKS.map(OsString::from).into(), ..Self::with_hooks_at(folder) }
    }

    /// Only for asking where the hooks are.
    pub fn with_hooks_at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), options: Vec::new(), variables: Vec::new() }
    }

    pub fn setting(mut self, setting: &str) -> Self {
        self.options.extend(["-c".into(), setting.into()]);
        self
    }

    pub fn variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// It leaves the user's index alone.
    pub fn with_index(self, path: &Path) -> Self {
        PLAIN_INDEX.into_iter().fold(self, Self::setting).variable("GIT_INDEX_FILE", path)
    }

    pub fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input).and_then(|()| stdin.rewind())?;
        let mut command = Command::new("git");
        for name in OF_ANOTHER_REPOSITORY {
            command.env_remove(name);
        }
        command.arg("-C").arg(&self.folder).args(&self.options).args(arguments).stdin(stdin);
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_LITERAL_PATHSPECS", "1")]).envs(self.variables.clone());
        blocking(|| command.output())
            .map_err(|error| Exit::NotReady.because(format!("`git` does not run: {error}"), "Install git."))
    }

    /// What it prints, without the last line end.
    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let output = self.output(arguments, input)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let cause = format!("`git {}` failed in {}: {}", arguments[0], self.folder.display(), said.trim());
            return Err(Exit::NeedsPerson.because(cause, "Correct that, then run the command again."));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, b"")
    }

    /// For a question that git answers with "no" by failing.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        self.run(arguments).ok()
    }
}

/// Those of the repository that holds `folder`, if any does.
pub fn remote_addresses(folder: &Path) -> Vec<String> {
    let listing = Git::at(folder).ask(&["remote", "-v"]).unwrap_or_default();
    listing.lines().filter_map(|line| line.split_whitespace().nth(1)).map(String::from).collect()
}
