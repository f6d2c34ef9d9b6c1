//! The language's linter, and semgrep where it is installed and the task directory has rules for it.

use anyhow::Result;
use serde_json::Value;

use super::test_run::Trial;
use crate::base::error::Exit;
use crate::language::{Bench, Lint};
use crate::project::Project;

const MAX_STYLE_NOTES: usize = 50;

/// The real errors, and the matters of style.
pub async fn check(project: &Project, trial: &Trial<'_>, files: &[&str]) -> Result<(Vec<String>, Vec<String>)> {
    let bench = trial.bench().await?;
    let mut lints = project.spec.languages.lint(&bench, files).await?;
    lints.extend(semgrep(project, &bench, files).await?);
    let texts = |refuses: bool| lints.iter().filter(move |lint| lint.refuses == refuses).map(|lint| lint.text.clone());
    Ok((texts(true).collect(), texts(false).take(MAX_STYLE_NOTES).collect()))
}

async fn semgrep(project: &Project, bench: &Bench<'_>, files: &[&str]) -> Result<Vec<Lint>> {
    let rules = [".semgrep.yml", ".semgrep.yaml", ".semgrep"].map(|name| project.spec.dir.root().join(name));
    let Some(rules) = rules.into_iter().find(|path| path.exists() && !files.is_empty()) else { return Ok(Vec::new()) };
    let Ok(program) = which::which("semgrep") else { return Ok(Vec::new()) };
    let mut command = (bench.command().args([&program]))
        .args([
            "scan",
            "--quiet",
            "--json",
            "--metrics=off",
            "--disable-version-check",
            "--disable-nosem",
            "--no-git-ignore",
        ])
        .args([
            "--config".into(),
            rules.clone(),
            "--output".into(),
            bench.scratch.path().join("semgrep.json"),
            "--".into(),
        ])
        .args(files);
    command.readable.push(rules);
    let output = bench.sandbox.run(&command).await?;
    let report = bench.scratch.read("semgrep.json").ok().filter(|_| output.succeeded()).ok_or_else(|| {
        Exit::NotReady.because(
            format!("semgrep failed: {}", output.summary()),
            "Correct or remove the task directory's semgrep rules.",
        )
    })?;
    let report: Value = serde_json::from_slice(&report)?;
    let lints = report["results"].as_array().into_iter().flatten().map(|result| {
        let text = |pointer: &str| result.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        Lint {
            text: format!("{}:{}: {} (semgrep)", text("/path"), result["start"]["line"], text("/extra/message")),
            refuses: ["ERROR", "HIGH", "CRITICAL"].contains(&text("/extra/severity")),
        }
    });
    Ok(lints.collect())
}
