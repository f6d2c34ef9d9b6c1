//! What follows a refusal: repair in place, a fresh executor, a split, a stronger model, a person.

use super::Policy;
use crate::base::text::{bullets, count};
use crate::journal::{Cause, Event, ModuleState, Rung};

pub fn after_refusal(module: &ModuleState, may_split: bool, policy: &Policy) -> Event {
    let (climb, runtime) = (&module.climb, &policy.runtime);
    let rounds = climb.extra_rounds + 1;
    let rounds_left = module.node.max_rounds.unwrap_or(runtime.executor_max_rounds).saturating_sub(rounds);
    let takeovers_left = runtime.max_executor_switches.saturating_sub(climb.takeovers);
    let may_upgrade = policy.has_stronger_model && !climb.upgraded;
    let stalled = climb.idle_rounds >= runtime.heartbeat_n_rounds.get();

    // The first executor always gets its repairs. Later ones get the rounds that the rungs above can spare.
    let is_first_executor = climb.takeovers == 0 && !climb.upgraded;
    let can_spare_a_round = rounds_left > takeovers_left + usize::from(may_split || may_upgrade);
    let may_repair =
        climb.repairs < runtime.retry_before_switch && !stalled && (is_first_executor || can_spare_a_round);

    let rungs = [
        (Rung::Repair, may_repair),
        (Rung::Takeover, takeovers_left > 0),
        (Rung::Split, may_split),
        (Rung::Upgrade, may_upgrade),
    ];
    match rungs.into_iter().find(|&(_, is_open)| is_open && rounds_left > 0) {
        Some((rung, _)) => Event::Escalated { rung },
        None => {
            let reasons = module.review.refusal.as_ref().map(|refusal| bullets(&refusal.reasons)).unwrap_or_default();
            let cause = if stalled { Cause::Stall } else { Cause::Delivery };
            Event::Blocked(cause.because(format!("still refused after {}:\n{reasons}", count(rounds, "round"))))
        }
    }
}
