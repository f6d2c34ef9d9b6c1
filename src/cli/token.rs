use std::path::PathBuf;

use anyhow::Result;

use super::options::TaskArg;
use super::output::{Output, table};
use crate::config::{PRICES_DATE, how_to_give_a_price};
use crate::engine::{self, Wording};
use crate::journal::{Account, Tokens};
use crate::util::error::Exit;
use crate::util::money::Usd;
use crate::util::text::{count, thousands};

/// Show the tokens spent and their cost, by role and module
///
/// The counts are the provider's. --max-tokens counts input and output; the cost also includes cached input. A reply that broke off or was cancelled is estimated, and marked "about".
/// Where an agent or server reports no usage, or a model has no price, that is unknown: null in JSON.
#[derive(clap::Args)]
pub struct TokenArgs {
    #[command(flatten)]
    task: TaskArg,
    /// The same as DIR
    #[arg(long, value_name = "DIR", conflicts_with = "dir")]
    cwd: Option<PathBuf>,
    /// Count only from this time on, in milliseconds since 1970
    #[arg(long, value_name = "MS")]
    since: Option<u64>,
}

pub fn run(args: &TokenArgs, output: Output) -> Result<Exit> {
    let (dir, _) = TaskArg { dir: args.cwd.clone().unwrap_or(args.task.dir.clone()) }.find()?;
    let tokens = engine::tokens(&dir, args.since)?;
    output.result(&tokens, || accounts(&tokens, Wording::of(dir.root())) + &notes(&tokens))?;
    Ok(Exit::Done)
}

fn accounts(tokens: &Tokens, wording: Wording) -> String {
    let row = |label: &str, account: &Account| {
        let counts = [account.calls, account.input_tokens, account.cache_read_tokens, account.output_tokens];
        let [calls, input, cached, output] = counts.map(|count| account.show(count));
        [label.to_owned(), calls, input, cached, output, account.show_billable(), account.cost_cell()]
    };
    let roles = tokens.by_role.iter().map(|(role, account)| row(wording.role(*role), account));
    let modules = tokens.by_module.iter().map(|(id, account)| row(id, account));
    let gap = (!tokens.by_module.is_empty()).then(Default::default);
    table(
        ["", ">calls", ">input", ">cached", ">output", ">input + output", ">cost"],
        roles.chain([row("total", &tokens.total)]).chain(gap).chain(modules),
    )
}

fn notes(Tokens { total, unpriced_models, .. }: &Tokens) -> String {
    let mut text = String::new();
    if total.known_cost > Usd::ZERO {
        text += &format!("\nPrices are those in your settings, or else DeepSeek's peak prices of {PRICES_DATE}.");
    }
    if total.unmetered_turns > 0 {
        text += &format!("\nThe tokens of {} are unknown.", count(total.unmetered_turns as usize, "turn"));
    }
    if total.estimated_tokens > 0 {
        let estimated = thousands(total.estimated_tokens);
        text += &format!("\n{estimated} of these tokens are estimates, for replies that broke off or were cancelled.");
    }
    text.extend(unpriced_models.iter().map(|model| format!("\nThe price of {model} is unknown.")));
    text.extend(unpriced_models.first().map(|model| format!("\n{}", how_to_give_a_price(model))));
    text
}
