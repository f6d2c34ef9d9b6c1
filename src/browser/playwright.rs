//! Playwright for Python, installed once. It drives the machine's own browser, and downloads none.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::config;
use crate::sandbox::venv::Python;
use crate::sandbox::{Environment, Sandbox};
use crate::util::error::Exit;
use crate::util::text::fingerprint;

const PACKAGE: &str = "playwright==1.66.1";

/// It holds the environments, so a command that sees it also sees one that is installed while it runs.
pub fn folder() -> PathBuf {
    config::home().join("envs/playwright")
}

/// Returns the environment's root.
pub async fn install(sandbox: &Sandbox, python: &Python) -> Result<PathBuf> {
    let root = folder().join(fingerprint(&format!("{python:?} {PACKAGE}")));
    let environment = Environment { root, time_limit: Duration::from_secs(600) };
    python.install(&environment, sandbox, &[PACKAGE.into()], "import greenlet, playwright").await?.map_err(|said| {
        Exit::NotReady.because(format!("Playwright could not be installed: {said}"), "Check that pip can reach PyPI.")
    })?;
    Ok(environment.root)
}
