//! Lints a Go module.

use std::collections::BTreeSet;

use anyhow::Result;
use async_trait::async_trait;

use super::errors;
use crate::toolchain::{CommandContext, InstalledTools, Lint, Linter};
use crate::util::text::folder;

const STYLE: [&str; 3] = ["unkeyed fields", "unreachable code", "should have signature"];

/// `go vet`.
pub struct GoVet<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl Linter for GoVet<'_> {
    async fn lint(&self, context: &CommandContext, files: &[&str]) -> Result<Vec<Lint>> {
        let packages: BTreeSet<String> = files.iter().map(|file| format!("./{}", folder(file))).collect();
        let command = context.command_without_services().args([self.tools.program("go")]).args(["vet"]).args(packages);
        let output = context.sandbox.run(&command).await?;
        let lint = |text: String| Lint { refuses: !STYLE.iter().any(|words| text.contains(words)), text };
        Ok(errors(&output.text).into_iter().map(lint).collect())
    }
}
