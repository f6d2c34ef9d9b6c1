//! Generates docs/cli.md from the commands' own help, and keeps it current.

use clap::{Command, CommandFactory};

use super::Cli;

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --lib cli_reference";

/// Global flags are shown once, at the top.
fn section(command: &Command, path: &str) -> String {
    let shown = command.clone().bin_name(path).term_width(116).disable_help_flag(true).disable_help_subcommand(true);
    let help = shown.clone().render_long_help().to_string();
    let lines: Vec<&str> = help.trim().lines().map(str::trim_end).collect();
    let visible = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    let inner: String = visible.map(|inner| section(inner, &format!("{path} {}", inner.get_name()))).collect();
    format!("\n## {path}\n\n```text\n{}\n```\n{inner}", lines.join("\n"))
}

#[test]
fn cli_reference_is_current() {
    let page = format!(
        "# CLI reference\n\nThis page is generated from `--help`. After changing a command, run `{REGENERATE}`.\n\
         [Commands](commands.md) is the guide, and [Agents](agents.md#driving-autoknit) covers `--json` and `--events`.\n{}",
        section(&Cli::command(), "autoknit")
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).is_ok_and(|kept| kept == page), "docs/cli.md is behind; run `{REGENERATE}`");
}
