//! Finds dsh, and installs the pinned build.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::config::{self, Settings};
use crate::sandbox::venv::Python;
use crate::sandbox::{Environment, Sandbox};
use crate::util::error::Exit;

pub const PINNED_VERSION: &str = "0.2.1rc2";
/// As `--version` prints them.
const TESTED_VERSIONS: [&str; 2] = ["0.2.1-rc.2", "0.1.5-rc.1"];
const CURE: &str = "Run `autoknit doctor --fix` to install it, or set DSH_BIN to your own.";

fn own_copy() -> PathBuf {
    config::home().join("dsh").join(PINNED_VERSION)
}

/// A tested dsh if there is one, else any on PATH.
pub fn locate(settings: &Settings) -> Result<PathBuf> {
    locate_tested(settings).or_else(|error| {
        let on_path = which::which("dsh").ok().filter(|path| settings.dsh.bin.is_none() && is_deepseek_harness(path));
        on_path.ok_or(error)
    })
}

/// The setting or DSH_BIN, which the user answers for, else a tested version on PATH, else autoknit's own copy.
pub fn locate_tested(settings: &Settings) -> Result<PathBuf> {
    if let Some(named) = &settings.dsh.bin {
        return which::which(named).map(|found| std::path::absolute(&found).unwrap_or(found)).map_err(|_| {
            let cause = format!("there is no dsh at {}, which DSH_BIN or the setting dsh.bin names", named.display());
            Exit::NotReady.because(cause, "Correct that, or unset it and run `autoknit doctor --fix`.")
        });
    }
    let installed = Some(own_copy()).filter(|root| Environment::is_ready(root)).map(|root| root.join("bin/dsh"));
    let is_tested = |path: &PathBuf| ask(path, "--version").is_ok_and(|said| TESTED_VERSIONS.contains(&said.as_str()));
    let on_path = which::which("dsh").ok().filter(is_tested);
    on_path.or(installed).ok_or_else(|| Exit::NotReady.because("dsh, the DeepSeek Harness, is not installed", CURE))
}

/// Debian's dsh is a distributed shell.
fn is_deepseek_harness(program: &Path) -> bool {
    ask(program, "--help").is_ok_and(|help| help.contains("DeepSeek Harness"))
}

pub fn version(program: &Path) -> Result<String> {
    let broken = || Exit::NotReady.because(format!("{} is not a working DeepSeek Harness", program.display()), CURE);
    match ask(program, "--version") {
        Ok(version) if is_deepseek_harness(program) => Ok(version),
        _ => Err(broken()),
    }
}

fn ask(program: &Path, flag: &str) -> Result<String> {
    let home = tempfile::tempdir()?;
    let output =
        std::process::Command::new(program).arg(flag).current_dir(&home).env("DSH_HOME", home.path()).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub async fn install(sandbox: &Sandbox) -> Result<PathBuf> {
    let environment = Environment { root: own_copy(), time_limit: Duration::from_secs(1200) };
    let packages = [format!("deepseek-harness-runtime-bin=={PINNED_VERSION}")];
    let trial = "import deepseek_harness_runtime as dsh; dsh.bundled_runtime_path()";
    Python::find().await?.install(&environment, sandbox, &packages, trial).await?.map_err(|said| {
        Exit::NotReady
            .because(format!("dsh could not be installed: {said}"), "Check that pip can reach PyPI, and try again.")
    })?;
    Ok(environment.root.join("bin/dsh"))
}
