//! Lints a Node package.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;

use super::tool;
use crate::syntax::typescript::is_typescript;
use crate::toolchain::context::text;
use crate::toolchain::{CommandContext, InstalledTools, Lint, Linter};

const REAL_ERRORS: [&str; 5] =
    ["no-undef", "no-const-assign", "no-import-assign", "no-dupe-class-members", "no-this-before-super"];

/// oxlint, with rules of our own.
pub struct Oxlint<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl Linter for Oxlint<'_> {
    async fn lint(&self, context: &CommandContext, files: &[&str]) -> Result<Vec<Lint>> {
        let rules = json!({"env": {"builtin": true, "node": true, "browser": true}, "rules": {"no-undef": "warn"}});
        context.scratch.write("oxlint.json", rules.to_string().as_bytes(), false)?;
        let command = tool(context, self.tools, "oxlint")
            .args(["--format=json", "--disable-nested-config", "--config"])
            .args([context.scratch_path("oxlint.json")]);
        let report = context.capture_json("oxlint", command.args(files.iter().map(|file| format!("./{file}")))).await?;
        let lints = report["diagnostics"].as_array().into_iter().flatten().filter_map(|finding| {
            let (path, code) = (text(&finding["filename"]).trim_start_matches("./"), text(&finding["code"]));
            let is_real =
                finding["severity"] == "error" || REAL_ERRORS.iter().any(|rule| code.contains(&format!("({rule})")));
            let text = format!("{path}:{}: {} {code}", finding["labels"][0]["span"]["line"], text(&finding["message"]));
            // In TypeScript, tsc knows better.
            (!(is_real && is_typescript(path))).then(|| Lint { text: text.trim_end().to_owned(), refuses: is_real })
        });
        Ok(lints.collect())
    }
}
