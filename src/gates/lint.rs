//! What is wrong without running the code: steering, the linter, and semgrep where the task directory has rules for it.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use super::{Evidence, Finding, Gate, ModuleWork};
use crate::journal::FindingKind;
use crate::project::Project;
use crate::syntax::Source;
use crate::toolchain::{CommandContext, Lint};
use crate::util::blocking;
use crate::util::error::Exit;

const MAX_STYLE_NOTES: usize = 50;

/// No file steers the test runner, or asks whether it is under test.
pub struct NoSteering;

#[async_trait]
impl Gate<ModuleWork<'_>> for NoSteering {
    fn name(&self) -> &'static str {
        "steering"
    }

    async fn check(&self, work: &ModuleWork, _: &mut Evidence) -> Result<Vec<Finding>> {
        let (languages, code) = (&work.project().spec.languages, work.own_code()?);
        let of_file = |file: &Source| {
            let found = languages.of_file(&file.0).map(|language| language.tampering(file)).unwrap_or_default();
            found
                .into_iter()
                .map(|text| Finding { file: file.0.clone(), ..Finding::new(FindingKind::Steering, text) })
                .collect::<Vec<_>>()
        };
        Ok(blocking(|| code.iter().flat_map(of_file).collect()))
    }
}

/// Real errors refuse. Matters of style are only noted.
pub struct LintsClean;

#[async_trait]
impl Gate<ModuleWork<'_>> for LintsClean {
    fn name(&self) -> &'static str {
        "lint"
    }

    async fn check(&self, work: &ModuleWork, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, context) = (work.project(), work.copy().await?.command_context().await?);
        let files: Vec<&str> =
            work.own.keys().map(String::as_str).filter(|path| project.spec.languages.is_code(path)).collect();
        let mut lints = project.spec.packages.linter.lint(&context, &files).await?;
        lints.extend(semgrep(project, &context, &files).await?);
        let (errors, style): (Vec<Lint>, Vec<Lint>) = lints.into_iter().partition(|lint| lint.refuses);
        evidence.style = style.into_iter().take(MAX_STYLE_NOTES).map(|lint| lint.text).collect();
        Ok(errors.into_iter().map(|lint| Finding::new(FindingKind::Lint, lint.text)).collect())
    }
}

async fn semgrep(project: &Project, context: &CommandContext<'_>, files: &[&str]) -> Result<Vec<Lint>> {
    let rules = [".semgrep.yml", ".semgrep.yaml", ".semgrep"].map(|name| project.spec.dir.root().join(name));
    let Some(rules) = rules.into_iter().find(|path| path.exists() && !files.is_empty()) else { return Ok(Vec::new()) };
    let Ok(program) = which::which("semgrep") else { return Ok(Vec::new()) };
    let mut command = (context.command_without_services().args([&program]))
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
            context.scratch.path().join("semgrep.json"),
            "--".into(),
        ])
        .args(files);
    command.readable.push(rules);
    let output = context.sandbox.run(&command).await?;
    let (true, Ok(report)) = (output.succeeded(), context.scratch.read("semgrep.json")) else {
        let cause = format!("semgrep failed: {}", output.summary());
        return Err(Exit::NotReady.because(cause, "Correct or remove the task directory's semgrep rules."));
    };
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
