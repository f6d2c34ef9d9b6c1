//! Lints a Python package.

use anyhow::Result;
use async_trait::async_trait;

use crate::toolchain::context::text;
use crate::toolchain::{CommandContext, InstalledTools, Lint, Linter};

/// Undefined names, broken format strings, misplaced statements and comparisons that cannot be meant.
const REAL_ERRORS: [&str; 7] = ["F82", "F50", "F52", "F63", "F70", "E9", "invalid-syntax"];
/// The latest Python 3 that is tested. ruff refuses a version that it does not know.
const NEWEST_MINOR: u32 = 14;

/// ruff, whatever the repository's settings say.
pub struct Ruff<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl Linter for Ruff<'_> {
    async fn lint(&self, context: &CommandContext, files: &[&str]) -> Result<Vec<Lint>> {
        let command = (context.command_without_services().args([self.tools.program("ruff")]))
            .args("check --isolated --no-cache --ignore-noqa --exit-zero --select=E4,E7,E9,F".split(' '))
            .args([&format!("--target-version={}", target_version(self.tools)), "--output-format=json", "--"])
            .args(files);
        let findings = context.capture_json("ruff", command).await?;
        let lints = findings.as_array().into_iter().flatten().map(|finding| {
            let code = finding["code"].as_str().unwrap_or("invalid-syntax");
            let (path, message) = (context.relative(text(&finding["filename"])), text(&finding["message"]));
            Lint {
                refuses: REAL_ERRORS.iter().any(|start| code.starts_with(start)),
                text: format!("{path}:{}: {message} ({code})", finding["location"]["row"]),
            }
        });
        Ok(lints.collect())
    }
}

/// The environment's Python, as ruff names it. It decides which syntax and built-in names there are.
fn target_version(tools: &InstalledTools) -> String {
    let settings = tools.read("pyvenv.cfg");
    // venv writes `version = 3.14.0`, and uv `version_info = 3.14.0`.
    let version = settings.lines().find(|line| line.starts_with("version"));
    let minor = version.and_then(|line| line.split('.').nth(1)?.parse::<u32>().ok());
    format!("py3{}", minor.unwrap_or(NEWEST_MINOR).min(NEWEST_MINOR))
}
