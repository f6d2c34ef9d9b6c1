//! TypeScript and JavaScript: ES modules, tsc, node:test or vitest, and oxlint. They share a package.json.

pub(super) mod installer;
mod layout;
mod linter;
pub(super) mod test_runner;

use serde_json::json;

use super::{CommandContext, InstalledTools, Prompts, Toolchain};
use crate::sandbox::Command;
use crate::syntax::typescript::TypeScriptSyntax;

pub const TOOLCHAIN: Toolchain = Toolchain {
    language: &TypeScriptSyntax,
    layout: &layout::NodeLayout,
    installer: &installer::Npm,
    test_runner: |tools| Box::new(test_runner::NodeTestRunner { tools }),
    linter: |tools| Box::new(linter::Oxlint { tools }),
    prompts: Prompts {
        planning: include_str!("planning_rules.md"),
        coding: include_str!("coding_rules.md"),
        manifest: include_str!("manifest_rules.md"),
        test_name: "\"A1 <what>\"",
        how_to_run: "`node dist/src/<file>.js`, or `node src/<file>.js` where there is no TypeScript",
        test_command: "npm install && npm test",
    },
};

fn tool(context: &CommandContext, tools: &InstalledTools, name: &str) -> Command {
    context.command_without_services().args([tools.home.join("node_modules/.bin").join(name)])
}

fn vitest_config(setup_files: &[String]) -> String {
    format!(
        "export default {:#};\n",
        json!({"test": {"exclude": ["dist/**", "**/node_modules/**"], "setupFiles": setup_files}})
    )
}
