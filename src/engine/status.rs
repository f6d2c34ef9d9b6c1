//! Where a task stands, and a person's answers to it. Neither needs its plan or settings, which may be broken.

use anyhow::Result;

use crate::config::{Flags, Prices, Settings};
use crate::harness::run::TeamTask;
use crate::journal::inbox::{self, Receipt};
use crate::journal::{Answer, Journal, Snapshot, Tokens};
use crate::merge::notes;
use crate::spec::Plan;
use crate::util::task_dir::TaskDir;

/// Fails for a folder that is not a task directory.
pub fn status(dir: &TaskDir) -> Result<Snapshot> {
    let snapshot = as_recorded(dir)?;
    // The planner's own edits are no news.
    let edit = if snapshot.planning { None } else { super::unbuilt_edit(dir, !snapshot.modules.is_empty()) };
    Ok(Snapshot { edit, ..snapshot })
}

fn as_recorded(dir: &TaskDir) -> Result<Snapshot> {
    if !Journal::path(dir).exists() {
        Plan::read(dir)?;
    }
    let mut snapshot = Snapshot::load(dir)?;
    let has_a_late_price = |prices: &Prices| !snapshot.tokens.late_prices(prices).is_empty();
    if let Some(prices) = prices_if_needed(dir, &snapshot.tokens).filter(has_a_late_price) {
        snapshot.tokens = with_late_prices(Journal::read(dir)?.tokens, &prices);
        snapshot.modules.iter_mut().for_each(|module| module.cost_usd = snapshot.tokens.of(&module.id).cost());
    }
    Ok(snapshot)
}

/// The task's bill, or that of what happened at or after `since_ms`.
pub fn tokens(dir: &TaskDir, since_ms: Option<u64>) -> Result<Tokens> {
    let all = as_recorded(dir)?.tokens;
    let Some(since_ms) = since_ms else { return Ok(all) };
    let recent = Journal::tokens_since(dir, since_ms)?;
    let prices = prices_if_needed(dir, &recent).unwrap_or_default();
    Ok(with_late_prices(recent, &prices))
}

/// A price that the user has given since the last run shows at once. The next run records it.
fn with_late_prices(mut tokens: Tokens, prices: &Prices) -> Tokens {
    tokens.late_prices(prices).iter().for_each(|priced| tokens.apply(None, priced));
    tokens
}

fn prices_if_needed(dir: &TaskDir, tokens: &Tokens) -> Option<Prices> {
    if tokens.unpriced_models.is_empty() {
        return None;
    }
    let folder = TeamTask::of(dir).ok()?.map_or(dir.root().to_owned(), |order| order.project);
    Some(Settings::at(&folder, &Flags::default().for_task(dir).ok()?).ok()?.prices)
}

/// Records the answers, or hands them to the run that is live. `run` is the command that would carry them out.
pub fn decide(dir: &TaskDir, answers: &[Answer], run: &str) -> Result<Receipt> {
    let receipt = inbox::deliver(dir, answers, run)?;
    // A live run does this itself.
    if dir.merge_output().exists() && !Journal::is_in_use(dir) {
        notes::mark_if_stale(dir, &Journal::read(dir)?)?;
    }
    Ok(receipt)
}
