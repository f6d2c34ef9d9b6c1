//! The limits that a task's next work would have, and a person's choice of others.

use anyhow::Result;
use serde::Serialize;

use super::{Engine, Task};
use crate::config::{Flags, LastingFlags, MaxCost};
use crate::harness::run::TeamTask;
use crate::journal::{Journal, State};
use crate::util::error::Exit;
use crate::util::money::Usd;
use crate::util::task_dir::TaskDir;
use crate::util::text::thousands;

/// What would hold for work that this process starts.
#[derive(Debug, Serialize)]
pub struct Limits {
    pub max_tokens: u64,
    pub max_cost_usd: Option<Usd>,
    /// Says which are looser than the last run's, although nobody has given them to this task.
    pub unconfirmed: Option<String>,
}

impl Engine {
    pub fn limits(&self, dir: &TaskDir, state: &State) -> Result<Limits> {
        let task = self.open_for_its_settings(dir, Flags::default())?;
        let (given, budget) = (&task.flags.lasting, &task.settings.budget);
        let (max_tokens, max_cost_usd) = (budget.max_tokens, budget.max_cost.0);
        // The last run may have had a limit from the variables of another shell.
        let tokens = state.max_tokens.filter(|last| given.max_tokens.is_none() && max_tokens > *last);
        let cost =
            state.max_cost.filter(|last| given.max_cost.is_none() && max_cost_usd.is_none_or(|next| next > *last));
        let rises = [
            tokens.map(|last| format!("from {} to {} tokens", thousands(last), thousands(max_tokens))),
            cost.map(|last| {
                format!("from {} to {}", last.in_full(), max_cost_usd.map_or("no limit in money".into(), Usd::in_full))
            }),
        ];
        let rises = Vec::from_iter(rises.into_iter().flatten()).join(", and ");
        let unconfirmed =
            (!rises.is_empty()).then(|| format!("the settings would raise the last run's budget {rises}"));
        Ok(Limits { max_tokens, max_cost_usd, unconfirmed })
    }

    /// As `--max-tokens` and `--max-cost` would, but it starts nothing. A limit that is not given stays as it is.
    pub fn set_limits(&self, dir: &TaskDir, max_tokens: Option<u64>, max_cost: Option<MaxCost>) -> Result<()> {
        if max_tokens.is_none() && max_cost.is_none() {
            return Err(Exit::BadInput.because("no limit was given", "Give one in tokens, in money, or both."));
        }
        let spent = Journal::read(dir)?.tokens.total;
        let used_up = |amount: String| {
            Exit::BadInput.because(
                format!("that leaves nothing to work with: the task has spent {amount}"),
                "Give a higher limit. It is for the whole task, over all its runs.",
            )
        };
        if max_tokens.is_some_and(|limit| limit <= spent.billable_tokens) {
            return Err(used_up(format!("{} tokens", thousands(spent.billable_tokens))));
        }
        if max_cost.and_then(|limit| limit.0).is_some_and(|limit| limit <= spent.known_cost) {
            return Err(used_up(spent.known_cost.in_detail()));
        }
        let lasting = LastingFlags { max_tokens, max_cost, ..LastingFlags::default() };
        let task = self.open_for_its_settings(dir, Flags { lasting, ..Flags::default() })?;
        task.settings.require_prices_for_the_budget()?;
        dir.refuse_links()?;
        task.flags.lasting.remember(dir)
    }

    /// For work that is started with a click, where no flag or variable is in view.
    pub(super) fn require_confirmed_limits(&self, dir: &TaskDir) -> Result<()> {
        let Some(cause) = self.limits(dir, &Journal::read(dir)?)?.unconfirmed else { return Ok(()) };
        Err(Exit::BadInput.because(cause, "Set the budget that you want, and ask again."))
    }

    fn open_for_its_settings(&self, dir: &TaskDir, flags: Flags) -> Result<Task> {
        match TeamTask::of(dir)? {
            Some(order) => self.open_with(&order.project, dir.clone(), None, flags),
            None => self.open_to_replan(dir.clone(), flags),
        }
    }
}
