//! What follows a refusal: repair in place, a fresh executor, a split, a stronger model, a person.

use super::Policy;
use crate::journal::{Cause, Event, ModuleState, Rung};
use crate::util::text::{bullets, count};

pub fn after_refusal(module: &ModuleState, may_split: bool, policy: &Policy) -> Event {
    let (escalation, runtime) = (&module.escalation, &policy.runtime);
    let rounds = escalation.extra_rounds + 1;
    let rounds_left = module.node.max_rounds.unwrap_or(runtime.executor_max_rounds).saturating_sub(rounds);
    let takeovers_left = runtime.max_executor_switches.saturating_sub(escalation.takeovers);
    let may_upgrade = policy.has_stronger_model && !escalation.upgraded;
    let stalled = escalation.idle_rounds >= runtime.heartbeat_n_rounds.get();

    // The first executor always gets its repairs. Later ones get the rounds that the rungs above can spare.
    let is_first_executor = escalation.takeovers == 0 && !escalation.upgraded;
    let can_spare_a_round = rounds_left > takeovers_left + usize::from(may_split || may_upgrade);
    let may_repair =
        escalation.repairs < runtime.retry_before_switch && !stalled && (is_first_executor || can_spare_a_round);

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
