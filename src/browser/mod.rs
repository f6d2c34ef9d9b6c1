//! Starts a project's server, and looks at its pages.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::sandbox::{Command, Sandbox};

/// How a project is started.
pub struct Server<'a> {
    /// Run in order. The last does not end.
    pub start: &'a [String],
    /// Empty if the address is to be found out.
    pub ready: &'a [String],
}

/// What was seen of a server.
#[derive(Debug, Default)]
pub struct Visit {
    /// Why it does not start, or what is wrong with its pages.
    pub faults: Vec<String>,
    /// What could not be looked at, and why.
    pub unchecked: Vec<String>,
    pub screenshots: Vec<PathBuf>,
}

/// `shell` has the project's folder, tools and services, and no network.
pub async fn visit(_sandbox: &Sandbox, _shell: Command, _server: &Server<'_>, _screenshots: &Path) -> Result<Visit> {
    Ok(Visit { unchecked: vec!["the server was not started".into()], ..Visit::default() })
}
