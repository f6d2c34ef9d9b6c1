use std::path::PathBuf;

use anyhow::Result;

use super::options::TaskDirArg;
use super::output::{Output, table};
use crate::engine;
use crate::journal::{Account, Journal};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::text::{count, thousands};

/// Show the tokens spent, by role and module, as the provider reported them
///
/// The budget counts input and output. Cached input costs far less, and is not counted. A reply that broke off or was cancelled is estimated, and marked "about".
/// Where an agent or server reports no usage, the count is unknown: null in JSON.
#[derive(clap::Args)]
pub struct TokenArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// The same as DIR
    #[arg(long, value_name = "DIR", conflicts_with = "dir")]
    cwd: Option<PathBuf>,
    /// Count only from this time on, in milliseconds since 1970
    #[arg(long, value_name = "MS")]
    since: Option<u64>,
}

pub fn run(args: &TokenArgs, output: Output) -> Result<Exit> {
    let dir = TaskDir::open(args.cwd.as_ref().unwrap_or(&args.place.dir))?;
    let all = engine::status(&dir)?.tokens;
    let tokens = args.since.map_or(Ok(all), |since| Journal::tokens_since(&dir, since))?;
    let row = |label: &str, account: &Account| {
        let counts = [account.calls, account.input_tokens, account.cache_read_tokens, account.output_tokens];
        let [calls, input, cached, output] = counts.map(|count| account.show(count));
        [label.to_owned(), calls, input, cached, output, account.show_billable()]
    };
    output.result(&tokens, || {
        let roles = tokens.by_role.iter().map(|(role, account)| row(role.name(), account));
        let modules = tokens.by_module.iter().map(|(id, account)| row(id, account));
        let gap = (!tokens.by_module.is_empty()).then(Default::default);
        table(
            ["", ">calls", ">input", ">cached", ">output", ">input + output"],
            roles.chain([row("total", &tokens.total)]).chain(gap).chain(modules),
        ) + &match tokens.total.unmetered_turns {
            0 => String::new(),
            turns => format!("\nThe tokens of {} are unknown.", count(turns as usize, "turn")),
        } + &match tokens.total.estimated_tokens {
            0 => String::new(),
            estimated => format!(
                "\n{} of these tokens are estimates, for replies that broke off or were cancelled.",
                thousands(estimated)
            ),
        }
    })?;
    Ok(Exit::Done)
}
