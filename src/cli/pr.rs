use anyhow::Result;

use super::options::{ConfigFile, TaskArg};
use super::output::Output;
use crate::engine::{Engine, PullRequestAction, PullRequestOptions, PullRequestOutcome};
use crate::journal::{PullRequest, PullRequestEnds};
use crate::util::error::Exit;

/// Push the task's branch, and open or update its pull request with your gh or glab. Calls no model
///
/// Its text gives the request, the assumptions, each requirement with its evidence, what a person must check, and the
/// cost. An update keeps what people have written around that. No push is ever forced.
#[derive(clap::Args)]
pub struct PrArgs {
    #[command(flatten)]
    task: TaskArg,
    /// The branch to merge into, as main or upstream/main [default: the one that the task was planned on]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// The git remote to push to [default: your push remote, else origin]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Its title [default: from the plan; an update leaves it alone]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Have it close this issue when it is merged. Can be repeated
    #[arg(long, value_name = "N")]
    closes: Vec<u64>,
    /// Open it as a draft. The task need not be complete
    #[arg(long)]
    draft: bool,
    /// Show its title and text. Push nothing, and use no network
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    file: ConfigFile,
}

pub async fn run(args: &PrArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let options = PullRequestOptions {
        remote: args.remote.clone(),
        base: args.base.clone(),
        title: args.title.clone(),
        closes: args.closes.clone(),
        is_draft: args.draft,
        is_dry_run: args.dry_run,
    };
    let (dir, _) = args.task.find()?;
    let outcome = engine.open(dir, args.file.flags())?.pull_request(&options).await?;
    output.result(&outcome, || describe(&outcome))?;
    Ok(Exit::Done)
}

fn describe(PullRequestOutcome { action, sent, title, body }: &PullRequestOutcome) -> String {
    let Some(PullRequest { url, ends: PullRequestEnds { remote, branch, base_remote, base }, .. }) = sent else {
        return format!("{title}\n\n{body}\nThis was a dry run: nothing was pushed.");
    };
    let done = match action {
        PullRequestAction::Opened => "Opened",
        PullRequestAction::Updated => "Updated",
        PullRequestAction::Unchanged | PullRequestAction::Previewed => "Nothing is new for",
    };
    format!("{done} {url}\nIt merges {remote}/{branch} into {base_remote}/{base}.")
}
