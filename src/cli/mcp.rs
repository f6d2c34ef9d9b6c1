use std::io::{IsTerminal, Write, stderr, stdin};
use std::time::Duration;

use anyhow::Result;

use crate::engine::Engine;
use crate::util::error::Exit;

/// Let your own coding agent drive autoknit, as an MCP server on standard input and output
///
/// Its runs are processes of their own, and go on when the agent has gone. They keep to the budget and sandbox of your
/// config.yml and environment. For Claude Code: `claude mcp add autoknit -- autoknit mcp`.
#[derive(clap::Args)]
pub struct McpArgs {
    /// How long a tool waits for work to end before it answers. Keep it below your agent's limit for a tool call
    #[arg(long, value_name = "SECONDS", default_value_t = 40, value_parser = clap::value_parser!(u64).range(..=86_400))]
    wait: u64,
}

pub fn run(args: &McpArgs) -> Result<Exit> {
    if stdin().is_terminal() {
        let _ = writeln!(stderr(), "This waits for an MCP client; see `autoknit mcp --help`. Ctrl-C ends it.");
    }
    // It has no listener, since stdout is the protocol's.
    crate::mcp::serve(Engine::new(std::env::current_exe()?), Duration::from_secs(args.wait)).map(|()| Exit::Done)
}
