//! The fold that the state has no use for: when things happened, and what was said on the way.

use std::collections::HashMap;

use serde::Serialize;

use crate::config::Role;
use crate::journal::{Entry, Event, Job, Judge, State, Status, Tokens};
use crate::util::ModuleId;

/// Its times are on the working clock, which stands still between runs.
#[derive(Clone, Debug, Serialize)]
pub struct Span {
    pub module: Option<ModuleId>,
    /// An agent's role, or `checks` or `merge` for the program's own work.
    pub role: &'static str,
    pub job: Option<Job>,
    pub start_ms: u64,
    /// None while it goes on.
    pub end_ms: Option<u64>,
    pub outcome: SpanOutcome,
}

/// How a bar of the timeline ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SpanOutcome {
    Running,
    Ok,
    Refused,
    Halted,
}

/// The present moment of a live run. Both are times of day.
#[derive(Clone, Copy)]
pub struct Now {
    pub time: u64,
    pub planning_since: Option<u64>,
}

/// An entry of a module's history.
#[derive(Serialize)]
pub struct Notable {
    #[serde(flatten)]
    entry: Entry,
    /// Of an audit.
    #[serde(skip_serializing_if = "Option::is_none")]
    judge: Option<Judge>,
}

/// The events of one module that the page shows.
#[derive(Default)]
pub struct ModuleHistory {
    /// Of its latest event.
    pub seq: u64,
    /// Refusals, escalations, answers and the like.
    pub notable: Vec<Notable>,
    /// `pass` or `refused`, by the checks or the auditor.
    pub last_verdict: Option<&'static str>,
    pub refusals: usize,
    open_span: Option<usize>,
}

/// What the dashboard gathers from a journal besides its state: times, spans and notable events.
#[derive(Default)]
pub struct History {
    pub started_at: Option<u64>,
    pub updated_at: Option<u64>,
    pub run_ids: Vec<String>,
    pub team: Option<String>,
    pub spans: Vec<Span>,
    pub modules: HashMap<ModuleId, ModuleHistory>,
    /// What neither the planner nor a module has used.
    pub other: Tokens,
    /// The working clock, and the time of day at which it was read.
    clock_ms: u64,
    clock_read_at: u64,
    is_running: bool,
    /// The latest session of each role that serves no module.
    sessions: HashMap<Role, usize>,
}

impl History {
    /// `state` has the entry applied.
    pub fn add(&mut self, entry: Entry, state: &State) {
        self.started_at.get_or_insert(entry.ts);
        self.updated_at = Some(entry.ts);
        let before = self.clock_ms;
        self.wind(&entry);
        match &entry.event {
            Event::RunStarted { run_id, .. } => {
                self.run_ids.push(run_id.clone());
                self.halt_all();
            }
            Event::RunEnded { .. } => self.halt_all(),
            Event::Assigned { team, .. } => self.team = Some(team.clone()),
            Event::Merged(merge) if self.is_running => {
                let outcome = if merge.findings.is_empty() { SpanOutcome::Ok } else { SpanOutcome::Refused };
                self.add_own_span("merge", before, outcome);
            }
            _ => {}
        }
        self.is_running = state.status == Status::Running;
        match entry.module.clone() {
            Some(id) => self.add_to_module(id, entry, state),
            None => self.add_to_session(&entry.event),
        }
    }

    pub fn elapsed_ms(&self, now: Option<Now>) -> u64 {
        let counted_to = match now {
            Some(Now { planning_since: Some(since), .. }) => self.clock_read_at.max(since),
            Some(_) if self.is_running => self.clock_read_at,
            _ => return self.clock_ms,
        };
        self.clock_ms + now.map_or(0, |now| now.time.saturating_sub(counted_to))
    }

    /// Spans that a crash left open end at its last event. The planner's goes on for as long as it plans.
    pub fn spans_at(&self, now: Option<Now>) -> impl Iterator<Item = Span> {
        let planning_since = now.and_then(|now| now.planning_since);
        let planner = self.sessions.get(&Role::Planner).copied();
        let planner = planner.filter(|_| planning_since.is_some_and(|since| since <= self.clock_read_at));
        let has_no_run = now.is_none() || planning_since.is_some();
        self.spans.iter().cloned().enumerate().map(move |(index, span)| match span.end_ms {
            _ if Some(index) == planner => Span { end_ms: None, outcome: SpanOutcome::Running, ..span },
            None if has_no_run => Span { end_ms: Some(self.clock_ms), outcome: SpanOutcome::Halted, ..span },
            _ => span,
        })
    }

    /// The sum of the spans' lengths for each key.
    pub fn time_by<'a, K: Eq + std::hash::Hash>(&'a self, now: Option<Now>, key: fn(&'a Span) -> K) -> HashMap<K, u64> {
        let (mut sums, end) = (HashMap::new(), self.elapsed_ms(now.filter(|now| now.planning_since.is_none())));
        for span in &self.spans {
            *sums.entry(key(span)).or_default() += span.end_ms.unwrap_or(end) - span.start_ms;
        }
        sums
    }

    fn wind(&mut self, entry: &Entry) {
        let was_working = match entry.event {
            // A person may answer days after a crash.
            Event::Decided { .. } | Event::Ticked { .. } | Event::Unticked { .. } | Event::Approved => return,
            Event::PlanAdopted { .. }
            | Event::ChangeBegun(_)
            | Event::Outdated { .. }
            | Event::Reopened
            | Event::RunStarted { .. } => false,
            Event::SessionOpened { role: Role::Planner, .. } => false,
            // These come of a request that was out, as while planning.
            Event::Used { .. } | Event::Unmetered { .. } | Event::BackedOff { .. } | Event::Silent { .. } => true,
            _ => self.is_running,
        };
        if was_working && self.clock_read_at > 0 {
            self.clock_ms += entry.ts.saturating_sub(self.clock_read_at);
        }
        self.clock_read_at = entry.ts;
    }

    fn add_own_span(&mut self, role: &'static str, start_ms: u64, outcome: SpanOutcome) {
        self.spans.push(Span { module: None, role, job: None, start_ms, end_ms: Some(self.clock_ms), outcome });
    }

    fn add_to_session(&mut self, event: &Event) {
        match *event {
            Event::SessionOpened { role, .. } => {
                self.sessions.insert(role, self.spans.len());
                self.add_own_span(role.name(), self.clock_ms, SpanOutcome::Ok);
            }
            Event::Used { role, .. } | Event::Unmetered { role, .. } => {
                self.sessions.get(&role).into_iter().for_each(|&span| self.spans[span].end_ms = Some(self.clock_ms));
            }
            _ => {}
        }
        match *event {
            Event::SessionOpened { role, .. } | Event::Used { role, .. } | Event::Unmetered { role, .. }
                if role == Role::Planner => {}
            _ => self.other.apply(None, event),
        }
    }

    fn add_to_module(&mut self, id: ModuleId, entry: Entry, state: &State) {
        let has_job = state.modules.get(&id).is_some_and(|module| module.job.is_some());
        let audited = state.modules.get(&id).filter(|_| matches!(entry.event, Event::Audited { .. }));
        let judge = audited.map(|module| module.review.judge);
        let (module, outcome) = (self.modules.entry(id).or_default(), outcome(&entry.event));
        module.seq = entry.seq;
        if let Some(span) = module.open_span.take_if(|_| !has_job || matches!(entry.event, Event::JobStarted { .. })) {
            (self.spans[span].end_ms, self.spans[span].outcome) = (Some(self.clock_ms), outcome);
            if judge == Some(Judge::Program) {
                self.spans[span].role = role_of(Job::Check);
            }
        }
        let is_notable = match entry.event {
            Event::JobStarted { job } => {
                module.open_span = Some(self.spans.len());
                let (module, start_ms, outcome) = (entry.module.clone(), self.clock_ms, SpanOutcome::Running);
                self.spans.push(Span { module, role: role_of(job), job: Some(job), start_ms, end_ms: None, outcome });
                false
            }
            Event::Checked { .. } | Event::Audited { .. } | Event::SentBack { .. } => {
                module.last_verdict = Some(if outcome == SpanOutcome::Ok { "pass" } else { "refused" });
                module.refusals += usize::from(outcome != SpanOutcome::Ok);
                true
            }
            Event::SessionOpened { .. } | Event::Used { .. } | Event::Unmetered { .. } => false,
            Event::ReplyCut { .. } | Event::HistoryRefused { .. } => false,
            Event::JobHalted
            | Event::Restored { .. }
            | Event::Formatted { .. }
            | Event::FinalBlock
            | Event::Aggregated => false,
            _ => true,
        };
        if is_notable {
            module.notable.push(Notable { entry, judge });
        }
    }

    fn halt_all(&mut self) {
        for span in self.modules.values_mut().filter_map(|module| module.open_span.take()) {
            (self.spans[span].end_ms, self.spans[span].outcome) = (Some(self.clock_ms), SpanOutcome::Halted);
        }
    }
}

fn role_of(job: Job) -> &'static str {
    match job {
        Job::Write => Role::Executor.name(),
        Job::Audit => Role::Auditor.name(),
        Job::Split => Role::Splitter.name(),
        Job::Check | Job::Restore => "checks",
    }
}

/// Of a job that ends with this event.
fn outcome(event: &Event) -> SpanOutcome {
    match event {
        Event::Checked { findings, .. } if !findings.is_empty() => SpanOutcome::Refused,
        Event::Audited { refusals } if !refusals.is_empty() => SpanOutcome::Refused,
        Event::SentBack { .. } | Event::SplitFailed { .. } | Event::Written { fault: Some(_), .. } => {
            SpanOutcome::Refused
        }
        Event::JobHalted | Event::JobStarted { .. } | Event::Crashed { .. } | Event::Blocked(_) => SpanOutcome::Halted,
        _ => SpanOutcome::Ok,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::Node;

    #[test]
    fn whatever_happens_a_modules_spans_follow_each_other_and_time_between_runs_is_left_out() {
        const DAY: u64 = 86_400_000;
        let mut random = fastrand::Rng::with_seed(8);
        let start =
            || Event::RunStarted { run_id: "r".into(), sandbox: String::new(), max_tokens: None, max_cost_usd: None };
        for _ in 0..100 {
            let (mut state, mut history, mut ts) = (State::default(), History::default(), DAY);
            let modules = ["a", "b"].map(|id| Node { id: id.into(), ..Node::default() }).into();
            let opening =
                [(0, None, Event::PlanAdopted { task: "t".into(), modules, source: None }), (0, None, start())];
            let rest = std::iter::repeat_with(|| match (random.u8(..8), random.choice(["a", "b"])) {
                (0, _) => (DAY, None, start()),
                (1..4, id) => (10, id, Event::JobStarted { job: random.choice([Job::Write, Job::Check]).unwrap() }),
                (4, id) => (10, id, Event::JobHalted),
                (_, id) => (
                    10,
                    id,
                    Event::Checked { findings: vec!["no".into(); random.usize(..2)], kinds: Vec::new(), proven: 0 },
                ),
            });
            let mut worked = 0;
            for (gap, module, event) in opening.into_iter().chain(rest.take(50)) {
                (ts, worked) = (ts + gap, worked + gap % DAY);
                let module = module.map(ModuleId::from);
                state.apply(module.as_ref(), &event);
                history.add(Entry { v: 2, seq: 0, ts, module, event }, &state);
            }
            assert_eq!(history.elapsed_ms(None), worked);
            let mut free_from = HashMap::new();
            for span in history.spans_at(None) {
                let earlier_end = free_from.insert(span.module.clone(), span.end_ms.unwrap()).unwrap_or(0);
                assert!(earlier_end <= span.start_ms && span.start_ms <= span.end_ms.unwrap(), "{span:?}");
            }
        }
    }
}
