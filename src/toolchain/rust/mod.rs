//! Rust: one crate, cargo and clippy.

pub(super) mod installer;
mod layout;
mod linter;
pub(super) mod test_runner;

use indexmap::IndexSet;
use serde_json::Value;

use super::context::{json_lines, text};
use super::layout::manifest;
use super::{InstalledTools, Lint, Prompts, Toolchain};
use crate::sandbox::Command;
use crate::syntax::Source;
use crate::syntax::rust::RustSyntax;
use crate::util::text::clip;

pub const TOOLCHAIN: Toolchain = Toolchain {
    language: &RustSyntax,
    layout: &layout::RustLayout,
    installer: &installer::Cargo,
    test_runner: |tools| Box::new(test_runner::CargoTest { tools }),
    linter: |tools| Box::new(linter::Clippy { tools }),
    prompts: Prompts {
        planning: include_str!("planning_rules.md"),
        coding: include_str!("coding_rules.md"),
        manifest: include_str!("manifest_rules.md"),
        test_name: "`fn a1_<what>`",
        how_to_run: "`cargo run --quiet -- <arguments>`",
        test_command: "cargo test",
    },
};

fn cargo_toml(values: Value) -> Source {
    manifest("Cargo.toml", include_str!("Cargo.toml.jinja"), values)
}

fn cargo(tools: &InstalledTools, command: Command) -> Command {
    command.args([tools.program("cargo")])
}

/// clippy, where the toolchain has it.
fn clippy(tools: &InstalledTools, command: Command) -> Command {
    match tools.program("cargo-clippy") {
        clippy if clippy.exists() => {
            command.variables([("CARGO", tools.program("cargo"))]).args([clippy]).args(["clippy"])
        }
        _ => cargo(tools, command).args(["check"]),
    }
}

/// Errors as the compiler shows them, and warnings on one line.
fn diagnostics(messages: &str) -> Vec<Lint> {
    let with_place =
        json_lines(messages).map(|mut line| line["message"].take()).filter(|message| message["spans"][0].is_object());
    let lints = with_place.map(|message| {
        if message["level"] != "error" {
            let span = &message["spans"][0];
            return (
                false,
                format!("{}:{}: {}", text(&span["file_name"]), span["line_start"], text(&message["message"])),
            );
        }
        let is_news = |line: &&str| line.contains(char::is_alphanumeric) && !line.contains("for further information");
        (true, clip(&text(&message["rendered"]).lines().filter(is_news).collect::<Vec<_>>().join("\n"), 1000))
    });
    lints.collect::<IndexSet<_>>().into_iter().map(|(refuses, text)| Lint { text, refuses }).collect()
}
