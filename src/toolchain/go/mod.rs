//! Go: one module, `go test` and `go vet`.

pub(super) mod installer;
mod layout;
mod linter;
pub(super) mod test_runner;

use serde_json::Value;

use super::context::text;
use super::{Prompts, Toolchain};
use crate::syntax::go::GoSyntax;

pub const TOOLCHAIN: Toolchain = Toolchain {
    language: &GoSyntax,
    layout: &layout::GoLayout,
    installer: &installer::GoModules,
    test_runner: |tools| Box::new(test_runner::GoTest { tools }),
    linter: |tools| Box::new(linter::GoVet { tools }),
    prompts: Prompts {
        planning: include_str!("planning_rules.md"),
        coding: include_str!("coding_rules.md"),
        manifest: include_str!("manifest_rules.md"),
        test_name: "`TestA1<What>`",
        how_to_run: "`go run ./cmd/<name>`",
        test_command: "go test ./...",
    },
};

/// The lines that name a place in a file, with those indented under them. Newer releases wrap them in JSON.
fn errors(output: &str) -> Vec<String> {
    let unwrapped = |line: &str| match serde_json::from_str::<Value>(line) {
        Ok(event) => text(&event["Output"]).trim_end().to_owned(),
        Err(_) => line.to_owned(),
    };
    let mut errors: Vec<String> = Vec::new();
    for line in output.lines().map(unwrapped) {
        let place = line.trim_start_matches("vet: ").trim_start_matches("./");
        match errors.last_mut() {
            Some(last) if line.starts_with('\t') => *last += &format!("\n{}", line.trim()),
            _ if place.contains(".go:") || place.contains("import cycle") => errors.push(place.to_owned()),
            _ => {}
        }
    }
    errors
}
