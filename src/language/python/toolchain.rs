//! The cached environment with pytest, ruff and the plan's packages; and linting with it.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::base::error::Exit;
use crate::base::text::fingerprint;
use crate::config;
use crate::language::{Bench, Lint, Toolchain};
use crate::process::Sandbox;
use crate::process::venv::{Python, Venv};
use crate::repo::Folder;

const TOOLS: [&str; 2] = ["pytest>=8,<10", "ruff>=0.6"];
/// The tools are needed whatever limit is set for the plan's packages.
const TOOLS_TIME_LIMIT: Duration = Duration::from_secs(600);
/// Undefined names, broken format strings, misplaced statements and comparisons that cannot be meant.
const REAL_ERRORS: [&str; 7] = ["F82", "F50", "F52", "F63", "F70", "E9", "invalid-syntax"];

/// A name, extras and versions. No option, path or URL gets to the installer.
pub fn is_requirement(text: &str) -> bool {
    let name = text.split(['[', '<', '>', '=', '!', '~', ' ']).next().unwrap_or_default();
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && ![".whl", ".gz", ".zip", ".tar", ".tgz", ".bz2", ".xz"].iter().any(|ending| name.ends_with(ending))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-[],<>=!~* ".contains(c))
}

pub async fn check() -> Result<String> {
    let python = Python::find().await?;
    let has_pip = tokio::process::Command::new(&python.executable)
        .args(["-I", "-c", "import ensurepip"])
        .output()
        .await?
        .status
        .success();
    let installer = which::which("uv").map(|_| "uv").ok().or(has_pip.then_some("pip")).ok_or_else(|| {
        Exit::NotReady.because("this Python cannot make environments", "Install uv, or on Debian python3-venv.")
    })?;
    Ok(format!("Python {}, with {installer}", python.version))
}

pub async fn prepare(packages: &[String], sandbox: &Sandbox, time_limit: Duration) -> Result<Toolchain> {
    let python = Python::find().await?;
    let environment = |extra: &[String], time_limit| {
        let packages: Vec<String> = TOOLS.map(String::from).into_iter().chain(extra.iter().cloned()).collect();
        let root = config::home().join("envs").join(fingerprint(&format!("{python:?} {packages:?}")));
        let trial = "import pytest, ruff.__main__ as ruff; ruff.find_ruff_bin()";
        Venv { root, python: &python, packages, trial, time_limit }
    };
    let mut toolchain = Toolchain::default();
    let mut venv = environment(packages, time_limit);
    if !packages.is_empty() {
        match venv.ensure(sandbox).await? {
            Ok(()) => toolchain.packages = packages.to_vec(),
            Err(said) => toolchain.risks.push(format!("{} could not be installed: {said}", packages.join(", "))),
        }
    }
    if toolchain.packages.is_empty() {
        venv = environment(&[], TOOLS_TIME_LIMIT);
        venv.ensure(sandbox).await?.map_err(|said| {
            let next_step =
                "Check that `python3 -m venv` works (Debian: apt install python3-venv) and that pip can reach PyPI.";
            Exit::NotReady.because(format!("pytest and ruff could not be installed: {said}"), next_step)
        })?;
    }
    Ok(Toolchain {
        bin: venv.root.join("bin"),
        roots: vec![venv.root.clone(), python.prefix().to_owned()],
        ..toolchain
    })
}

pub async fn lint(bench: &Bench<'_>, files: &[&str]) -> Result<Vec<Lint>> {
    #[derive(Deserialize)]
    struct Finding {
        code: Option<String>,
        filename: std::path::PathBuf,
        location: Location,
        message: String,
    }
    #[derive(Deserialize)]
    struct Location {
        row: usize,
    }
    let command = (bench.command().args([bench.toolchain.bin.join("ruff")]))
        .args([
            "check",
            "--isolated",
            "--no-cache",
            "--ignore-noqa",
            "--exit-zero",
            "--select=E4,E7,E9,F",
            "--target-version=py313",
        ])
        .args(["--output-format=json".into(), "--output-file".into(), bench.scratch.join("ruff.json"), "--".into()])
        .args(files);
    let output = bench.sandbox.run(&command).await?;
    let report = Folder::create(bench.scratch)?.read("ruff.json");
    let report = report.map_err(|_| {
        Exit::NotReady.because(format!("ruff did not run: {}", output.summary()), "Run `autoknit doctor`.")
    })?;
    let findings: Vec<Finding> = serde_json::from_slice(&report).context("cannot read ruff's report")?;
    let lints = findings.into_iter().map(|Finding { code, filename, location, message }| {
        let code = code.unwrap_or_else(|| "invalid-syntax".into());
        let path = filename.strip_prefix(bench.tree).unwrap_or(&filename).display();
        Lint {
            refuses: REAL_ERRORS.iter().any(|start| code.starts_with(start)),
            text: format!("{path}:{}: {message} ({code})", location.row),
        }
    });
    Ok(lints.collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_names_and_versions_reach_the_installer() {
        assert!(["requests", "ruamel.yaml>=0.18, <1", "uvicorn[standard]==0.*"].into_iter().all(super::is_requirement));
        assert!(
            !["-e .", "--index-url=x", "./pkg", "a @ https://x/a.whl", "a.whl", "a; rm", ""]
                .into_iter()
                .any(super::is_requirement)
        );
    }
}
