//! The calls that a team's run will make if nothing is sent back, and what they will cost.
//!
//! A call is one session of a model, which takes a few requests. The prompts' sizes are measured. What a model then
//! reads and writes depends on the task, and is an allowance.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde::Serialize;

use super::delegate::MAX_ASSIGNMENTS;
use super::turn::opening;
use crate::config::{Effort, Role, Route};
use crate::harness::flow::{Duty, Flow, Step};
use crate::journal::Usage;
use crate::project::{Project, Team};
use crate::util::money::Usd;
use crate::util::text::estimate_tokens;

/// The items that a fan-out is taken to list.
const USUAL_ITEMS: usize = 3;
/// In tokens: a role's instructions with its tools' definitions, a step's report, and its changes.
const INSTRUCTIONS: u64 = 600;
const REPORT: u64 = 300;
const CHANGES: u64 = 1500;

/// What a session is taken to do after its prompt. `read` and `written` are tokens.
#[derive(Clone, Copy)]
struct Allowance {
    requests: u64,
    read: u64,
    written: u64,
}

const WRITING: Allowance = Allowance { requests: 4, read: 4000, written: CHANGES + REPORT };
const READING: Allowance = Allowance { requests: 3, read: 4000, written: 2 * REPORT };
const JUDGING: Allowance = Allowance { requests: 2, read: 1500, written: REPORT };

/// One kind of call, in one step.
#[derive(Serialize)]
pub struct Call {
    /// `a.*` stands for the steps that `a` hands out. The scorer has none.
    pub step: String,
    /// `coordinator`, `specialist`, `reviewer`, `sceptic` or `scorer`.
    pub kind: &'static str,
    /// The specialist whose prompt it gets.
    pub role: Option<String>,
    pub model: String,
    pub effort: Effort,
    /// How often the estimate takes it to be made.
    pub times: usize,
    /// Billable, for all those times.
    pub tokens: u64,
    pub cost_usd: Option<Usd>,
    #[serde(skip)]
    route: Route,
}

/// What a team's run will ask of its models.
#[derive(Serialize)]
pub struct TeamForecast {
    pub calls: Vec<Call>,
    /// Of calls, where the number depends on what is handed out. All are the same where it does not.
    pub fewest_calls: usize,
    pub expected_calls: usize,
    pub most_calls: usize,
    pub estimated_requests: u64,
    pub estimated_tokens: u64,
    /// None if a model's price is unknown.
    pub estimated_usd: Option<Usd>,
    pub priced_by: String,
}

struct Tally<'a> {
    project: &'a Project,
    team: &'a Team,
    flow: &'a Flow,
    /// In tokens: the task, and the start that all specialists' prompts share.
    task: u64,
    opening: u64,
    /// The models and instructions with which that start has been sent, so that it is cached.
    opened: HashSet<(String, &'static str, bool)>,
    calls: Vec<Call>,
    requests: u64,
    /// What the scorer is shown, in tokens.
    work: u64,
}

impl TeamForecast {
    pub fn of(project: &Project, flow: &Flow, task: &str) -> Result<Self> {
        let (team, steps) = (project.team.as_ref().context("a run has a team")?, flow.steps());
        let [task, opening] = [task, &opening(project, flow, task)?].map(|text| estimate_tokens(text.len()));
        let (opened, calls, requests, work) = Default::default();
        let mut tally = Tally { project, team, flow, task, opening, opened, calls, requests, work };
        steps.iter().for_each(|step| tally.step(step, 1));
        if !flow.is_discovery {
            let (route, prompt) = (project.settings.models.route(Role::Auditor), INSTRUCTIONS + task + tally.work);
            tally.add(Call::new("", "scorer", None, route, 1), prompt, 0, JUDGING);
        }
        let Tally { calls, requests, .. } = tally;
        let scorers = usize::from(!flow.is_discovery);
        let [fewest, most] =
            [false, true].map(|is_most| steps.iter().map(|step| bound(flow, step, is_most)).sum::<usize>());
        Ok(Self {
            fewest_calls: fewest + scorers,
            expected_calls: calls.iter().map(|call| call.times).sum(),
            most_calls: most + scorers,
            estimated_requests: requests,
            estimated_tokens: calls.iter().map(|call| call.tokens).sum(),
            estimated_usd: calls.iter().try_fold(Usd::ZERO, |sum, call| Some(sum + call.cost_usd?)),
            priced_by: project.settings.prices.source_for(calls.iter().map(|call| &call.route)),
            calls,
        })
    }
}

/// One step for each member to whom `step` may hand out work, its own last.
fn handed_out(flow: &Flow, step: &Step) -> Vec<Step> {
    let reports = if step.duty == Duty::Lead { flow.manifest.reports(step.member) } else { Vec::new() };
    let child = |member| flow.child(step, format!("{}.*", step.id).into(), member, String::new(), Vec::new());
    reports.into_iter().chain([step.member]).map(child).collect()
}

/// The most calls that a step makes, or else the fewest for one that changes something.
fn bound(flow: &Flow, step: &Step, is_most: bool) -> usize {
    if !matches!(step.duty, Duty::Lead | Duty::FanOut) {
        return 1 + flow.judges(step).len();
    }
    let each = handed_out(flow, step).into_iter().map(|child| bound(flow, &child, is_most));
    1 + if is_most { MAX_ASSIGNMENTS * each.max().unwrap_or(0) } else { each.min().unwrap_or(0) }
}

impl Call {
    fn new(step: &str, kind: &'static str, role: Option<&String>, route: Route, times: usize) -> Self {
        let (step, role, model, effort) = (step.to_owned(), role.cloned(), route.label(), route.effort);
        Self { step, kind, role, model, effort, times, tokens: 0, cost_usd: None, route }
    }
}

impl Tally<'_> {
    fn step(&mut self, step: &Step, times: usize) {
        let (flow, own) = (self.flow, &self.team.specialists[step.member]);
        let (kind, allowance) = match step.duty {
            Duty::Lead | Duty::FanOut => ("coordinator", JUDGING),
            _ => ("specialist", if flow.writes(step) { WRITING } else { READING }),
        };
        let is_first = self.opened.insert((own.route.label(), kind, flow.writes(step)));
        let (shared, inputs) = (INSTRUCTIONS + self.opening, REPORT * step.dependencies.len() as u64);
        let prompt = shared + estimate_tokens(own.briefing.len()) + inputs;
        let cached = shared * (times - usize::from(is_first)) as u64;
        self.add(Call::new(&step.id, kind, Some(&own.role), own.route.clone(), times), prompt, cached, allowance);

        let mut children = handed_out(flow, step);
        match step.duty {
            Duty::FanOut => self.step(&children[0], times * USUAL_ITEMS),
            // A lead is taken to give each of its reports one assignment, and to keep none.
            Duty::Lead => children.drain(..children.len() - 1).for_each(|child| self.step(&child, times)),
            _ => self.judges(step, times),
        }
    }

    fn judges(&mut self, step: &Step, times: usize) {
        let work = REPORT + if self.flow.writes(step) { CHANGES } else { 0 };
        self.work += work * times as u64;
        for judge in self.flow.judges(step) {
            let (own, route) = (judge.specialist(self.team), judge.route(self.team, &self.project.settings));
            let prompt = INSTRUCTIONS + self.task + work + own.map_or(0, |own| estimate_tokens(own.briefing.len()));
            self.add(Call::new(&step.id, judge.kind(), own.map(|own| &own.role), route, times), prompt, 0, JUDGING);
        }
    }

    /// `cached` is the part of all its prompts together that the provider has seen.
    fn add(&mut self, mut call: Call, prompt: u64, cached: u64, Allowance { requests, read, written }: Allowance) {
        let times = call.times as u64;
        // Each later request sends the conversation again, with half of what it will come to.
        let again = (requests - 1) * (prompt + (read + written) / 2);
        let usage =
            Usage { input: (prompt + read) * times - cached, cached: cached + again * times, output: written * times };
        call.tokens = usage.input + usage.output;
        call.cost_usd = self.project.settings.prices.of(&call.route).map(|price| usage.cost_at(price));
        self.requests += requests * times;
        // Two sceptics are one row.
        match self
            .calls
            .last_mut()
            .filter(|last| (&last.step, last.kind, &last.role) == (&call.step, call.kind, &call.role))
        {
            Some(last) => {
                (last.times, last.tokens) = (last.times + call.times, last.tokens + call.tokens);
                last.cost_usd = last.cost_usd.zip(call.cost_usd).map(|(one, other)| one + other);
            }
            None => self.calls.push(call),
        }
    }
}
