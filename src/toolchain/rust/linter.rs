//! Lints a Rust crate.

use anyhow::Result;
use async_trait::async_trait;

use super::{clippy, diagnostics};
use crate::toolchain::{CommandContext, InstalledTools, Lint, Linter};

/// clippy, or `cargo check` where there is none.
pub struct Clippy<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl Linter for Clippy<'_> {
    async fn lint(&self, context: &CommandContext, files: &[&str]) -> Result<Vec<Lint>> {
        let command =
            clippy(self.tools, context.command_without_services()).args(["--workspace", "--message-format=json"]);
        let mut lints = diagnostics(&context.capture(command).await?.0);
        lints.retain(|lint| lint.refuses || files.iter().any(|file| lint.text.starts_with(file)));
        Ok(lints)
    }
}
