//! Starts a project's server, and looks at its pages.

mod blame;
mod driver;
pub mod playwright;
mod tool;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::sandbox::{Command, Sandbox, chromium};
use crate::util::error::explain;
use crate::util::fs::write_atomic;
use crate::util::text::slug;
pub use blame::file_behind;
use driver::Driver;
pub use tool::BrowserTool;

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

/// The machine's Chromium or Chrome.
pub fn program() -> Option<PathBuf> {
    chromium::locate().ok()
}

/// `shell` has the project's folder, tools and services. Its `timeout` bounds the wait for the server.
pub async fn visit(sandbox: &Sandbox, shell: Command, server: &Server<'_>, screenshots: &Path) -> Result<Visit> {
    let (mut driver, mut answer) = Driver::start(sandbox, shell, server).await?;
    let mut unchecked = std::mem::take(&mut answer.unchecked);
    if answer.faults.is_empty() && !answer.pages.is_empty() {
        let inspection = async {
            driver.launch_browser(sandbox).await?;
            driver.ask(json!({"do": "inspect"})).await
        };
        match inspection.await.map_err(|error| explain(&error)) {
            Ok(seen) => answer = seen,
            Err(failure) => unchecked.push(format!(
                "The server answers, but its pages were not checked for errors, failed requests or overflow: {}. {}",
                failure.cause, failure.next_step
            )),
        }
    }
    driver.stop().await?;
    let mut saved = Vec::new();
    for screenshot in &answer.screenshots {
        let path = screenshots.join(slug(&screenshot.name) + ".png");
        write_atomic(&path, screenshot.png()?)?;
        saved.push(path);
    }
    Ok(Visit { faults: answer.faults, unchecked: [unchecked, answer.unchecked].concat(), screenshots: saved })
}
