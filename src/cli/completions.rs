use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::Cli;
use super::output::Output;
use crate::util::error::Exit;

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: Shell,
}

pub fn run(args: &CompletionsArgs, output: Output) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "autoknit", &mut script);
    let script = String::from_utf8(script)?;
    output.verbatim(&json!({"shell": args.shell.to_string(), "script": script}), || script.clone())?;
    Ok(Exit::Done)
}
