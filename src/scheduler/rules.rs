//! The scheduler's core: a pure function from the state to the events that should happen next.

use super::ladder;
use crate::config::{Mode, Role, Runtime, Settings};
use crate::journal::{Cause, Event, Job, ModuleState, Rung, Stage, State};
use crate::spec::Pattern;
use crate::util::ModuleId;

const MAX_CRASHES: usize = 3;

/// The settings that the scheduling rules read.
#[derive(Clone, Debug)]
pub struct Policy {
    pub runtime: Runtime,
    /// How many jobs that need no agent may run at once.
    pub check_slots: usize,
    pub has_stronger_model: bool,
}

impl Policy {
    pub fn of(settings: &Settings) -> Self {
        let has_stronger_model = settings.models.stronger_route() != settings.models.route(Role::Executor);
        Self { runtime: settings.runtime.clone(), check_slots: super::cores(), has_stronger_model }
    }
}

/// What to record now, by module. Recording `JobStarted` obliges the caller to run that job and record its outcome.
pub fn next(state: &State, policy: &Policy) -> Vec<(ModuleId, Event)> {
    if state.stop.is_some() {
        return Vec::new();
    }
    let agent_limit = policy.runtime.max_parallel.get().min(state.throttle.unwrap_or(usize::MAX));
    let mut agent_slots = agent_limit.saturating_sub(state.running(Job::needs_agent));
    let mut check_slots = policy.check_slots.saturating_sub(state.running(|job| !job.needs_agent()));

    let behind_a_hold = behind_a_hold(state);
    let idle = state.priority.iter().filter(|&&index| {
        let module = &state.modules[index];
        module.job.is_none() && module.hold.is_none() && !module.is_done() && !behind_a_hold[index]
    });
    let mut steps: Vec<_> = idle.filter_map(|&index| Some((index, step(state, index, policy)?))).collect();
    // An audit is short and frees others to land, so it does not queue behind drafts.
    steps.sort_by_key(|(_, event)| !matches!(event, Event::JobStarted { job: Job::Audit }));
    // One split at a time, since each is checked against the paths and the count of all the other modules.
    let mut is_splitting = state.running(|job| job == Job::Split) > 0;
    let writing = state.modules.values().filter(|module| module.job == Some(Job::Write));
    let mut claimed: Vec<&Pattern> = writing.flat_map(|module| &module.node.claims).collect();
    steps.retain(|(index, event)| {
        let Event::JobStarted { job } = event else { return true };
        let claims = if *job == Job::Write { &state.modules[*index].node.claims[..] } else { &[] };
        if *job == Job::Split && std::mem::replace(&mut is_splitting, true)
            || claims.iter().any(|claim| claimed.iter().any(|other| other.meets(claim)))
        {
            return false;
        }
        claimed.extend(claims);
        let slots = if job.needs_agent() { &mut agent_slots } else { &mut check_slots };
        slots.checked_sub(1).map(|left| *slots = left).is_some()
    });
    steps.into_iter().map(|(index, event)| (state.modules[index].node.id.clone(), event)).collect()
}

/// No tokens are spent on a module that cannot land until a person acts.
fn behind_a_hold(state: &State) -> Vec<bool> {
    let mut behind = vec![false; state.modules.len()];
    if state.modules.values().any(|module| module.hold.is_some()) {
        for index in state.graph.order() {
            behind[index] = state.graph.dependencies(index).any(|up| behind[up] || state.modules[up].hold.is_some());
        }
    }
    behind
}

fn step(state: &State, index: usize, policy: &Policy) -> Option<Event> {
    let module = &state.modules[index];
    let upstream_is =
        |wanted: fn(&ModuleState) -> bool| state.graph.dependencies(index).all(|up| wanted(&state.modules[up]));
    let start = |job| Event::JobStarted { job };
    if module.crashes >= MAX_CRASHES {
        let reason = format!("the agent crashed {MAX_CRASHES} times; .autoknit/dispatch.jsonl has its last words");
        return Some(Event::Blocked(Cause::Environment.because(reason)));
    }
    if !module.seeds.commits.is_empty() {
        return Some(start(Job::Restore));
    }
    match module.stage {
        Stage::Write if module.node.oversized && module.commit.is_none() && may_split(state, module, policy) => {
            Some(Event::Escalated { rung: Rung::Split })
        }
        Stage::Write => match policy.runtime.mode {
            Mode::SpeedFirst => {
                upstream_is(|up| up.node.has_contract || up.is_green())
                    && module.node.drafts_after.iter().all(|id| state.modules[id].is_green())
            }
            Mode::CostFirst => upstream_is(ModuleState::is_done),
        }
        .then(|| start(Job::Write)),
        Stage::Remainder => Some(Event::FinalBlock),
        Stage::Check if !upstream_is(ModuleState::is_green) => None,
        Stage::Check if module.children.is_empty() => Some(start(Job::Check)),
        Stage::Check => Some(Event::Aggregated),
        Stage::Audit => Some(start(Job::Audit)),
        Stage::Split => {
            (policy.runtime.mode == Mode::SpeedFirst || upstream_is(ModuleState::is_done)).then(|| start(Job::Split))
        }
        Stage::Passed => upstream_is(ModuleState::is_done).then_some(Event::Landed),
        Stage::Refused if module.is_worse_than_best() => Some(Event::FellBack),
        // Until upstream has landed, the failure may be upstream's and may go away for nothing.
        Stage::Refused => upstream_is(ModuleState::is_done).then(|| {
            let may_split = module.node.automatic_items > 1 && may_split(state, module, policy);
            ladder::after_refusal(module, may_split, policy)
        }),
        Stage::Done => None,
    }
}

fn may_split(state: &State, module: &ModuleState, policy: &Policy) -> bool {
    let runtime = &policy.runtime;
    runtime.enable_split
        && !module.escalation.tried_split
        && module.lineage.depth < runtime.split_max_depth
        && state.modules.len() - state.planned().count() + 2 <= runtime.split_max_total
}
