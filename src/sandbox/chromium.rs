//! The machine's own Chromium or Chrome, and what a confined command needs in order to start it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Command;
use crate::config::variable;
use crate::util::error::Exit;

const VARIABLE: &str = "CHROMIUM";
const USUAL: [&str; 8] = [
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "chromium-browser",
    "/opt/google/chrome/chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const CURE: &str = "Install Chromium, with `sudo apt-get install chromium` or `brew install --cask chromium`, or Chrome, or \
                    set CHROMIUM to the program. A snap cannot run in the sandbox.";

pub fn locate() -> Result<PathBuf> {
    let find = |name: &str| std::path::absolute(which::which(name).ok()?).ok();
    let (found, cause) = match variable(VARIABLE) {
        Some(named) => (find(&named), format!("there is no browser at {named}, which {VARIABLE} names")),
        None => (USUAL.into_iter().filter_map(find).find(|path| !is_snap(path)), "no browser is installed".into()),
    };
    found.ok_or_else(|| Exit::NotReady.because(cause, CURE))
}

/// Ubuntu's `chromium-browser` is a short script that starts one.
fn is_snap(program: &Path) -> bool {
    let is_short = program.metadata().is_ok_and(|file| file.len() < 10_000);
    program.starts_with("/snap")
        || is_short && std::fs::read_to_string(program).is_ok_and(|script| script.contains("/snap/bin/"))
}

/// The folder of a browser that was unpacked in one piece.
fn own_folder(program: &Path) -> Option<PathBuf> {
    let real = program.canonicalize().ok()?;
    let bundle = real.ancestors().find(|folder| folder.extension().is_some_and(|ending| ending == "app"));
    bundle.or(real.parent().filter(|folder| folder.join("icudtl.dat").exists())).map(Path::to_owned)
}

impl Command {
    /// If a browser is installed, the command can start it, and finds it in CHROMIUM.
    pub fn with_chromium(mut self) -> Self {
        let Ok(program) = locate() else { return self };
        self.readable.extend(own_folder(&program));
        self.installations.push(program.clone());
        self.variables([(VARIABLE, program)])
    }
}
