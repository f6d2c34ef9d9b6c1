//! What a linter is asked, and what it reports.

use anyhow::Result;
use async_trait::async_trait;

use super::CommandContext;
use super::packages::EachPackage;

/// A way to find mistakes in files without running them.
#[async_trait]
pub trait Linter: Send + Sync {
    async fn lint(&self, context: &CommandContext, files: &[&str]) -> Result<Vec<Lint>>;
}

/// One complaint of a linter.
#[derive(Debug)]
pub struct Lint {
    pub text: String,
    /// A real error, as opposed to a matter of style.
    pub refuses: bool,
}

#[async_trait]
impl Linter for EachPackage {
    async fn lint(&self, context: &CommandContext, files: &[&str]) -> Result<Vec<Lint>> {
        let mut lints = Vec::new();
        for (package, tools) in context.installed.iter() {
            let own = package.own_files(files);
            if !own.is_empty() {
                lints.extend((package.toolchain.linter)(tools).lint(context, &own).await?);
            }
        }
        Ok(lints)
    }
}
