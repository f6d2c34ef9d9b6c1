//! What `doctor` finds out about each role's agent, key and model.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use async_trait::async_trait;
use indexmap::IndexSet;
use serde_json::Value;

use crate::agent::{Agent, AgentFault, AgentRouter, Bill, Host, Message, OutputCap, Permit, Profile};
use crate::config::{ApiKey, DSH, Effort, Preset, Price, Route, Settings};
use crate::journal::{Usage, name};
use crate::util::clock::within;
use crate::util::error::{Exit, explain};
use crate::util::money::tokens_and_cost;
use crate::util::text::{clip, one_line, thousands};

/// An answer is stopped here, which keeps the call cheap.
const LIVE_OUTPUT_BYTES: usize = 2000;
/// A local server may have to load its model first.
const LIVE_TIME_LIMIT: Duration = Duration::from_secs(120);

pub fn credentials(settings: &Settings) -> Result<String> {
    let describe = |(_, route): (&str, Route)| {
        if let Some(own) = settings.agents.get(&route.agent) {
            own.linked_files()?;
        }
        let logins = Preset::named(&route.agent).map(Preset::lendable_logins).unwrap_or_default();
        Ok(match (ApiKey::of(&route, settings)?, logins.first()) {
            (Some(key), _) => format!("a key from {}", key.source),
            (None, Some((path, _))) if route.base_url.is_none() => format!("the login in {}", path.display()),
            (None, _) => format!("no key for {}", route.label()),
        })
    };
    let lines: IndexSet<String> = settings.models.routes().into_iter().map(describe).collect::<Result<_>>()?;
    Ok(Vec::from_iter(lines).join("\n"))
}

/// Starts each agent as its roles would, so that what it refuses shows now. A missing dsh is a finding of its own.
pub async fn check(settings: &Settings, router: &AgentRouter, has_dsh: bool) -> Result<String> {
    let (mut report, mut tried) = (Report::default(), HashMap::new());
    for (role, route) in settings.models.routes() {
        // dsh takes any name for a model.
        let alike =
            Route { model: if route.agent == DSH { String::new() } else { route.model.clone() }, ..route.clone() };
        if !tried.contains_key(&alike) && (has_dsh || route.agent != DSH) {
            tried.insert(alike.clone(), router.check(&profile(route.clone())).await);
        }
        let effort = if route.is_deepseek() { format!(", effort {}", name(route.effort)) } else { String::new() };
        let place = route.base_url.as_ref().or(route.is_deepseek().then_some(&route.provider));
        let line = format!(
            "{role}: {}{effort}{}",
            route.label(),
            place.map(|place| format!(", at {place}")).unwrap_or_default()
        );
        report.add(line, tried.get(&alike).and_then(|outcome| outcome.as_ref().err()));
    }
    report.finish()
}

/// One request for each model at each service.
pub async fn call(settings: &Settings, router: &AgentRouter) -> Result<String> {
    let routes = settings.models.routes().into_iter().map(|(_, route)| Route { effort: Effort::Off, ..route });
    let mut report = Report::default();
    for route in routes.collect::<IndexSet<_>>() {
        let label = route.label();
        match call_once(settings.prices.of(&route), route, router).await {
            Ok(outcome) => report.add(format!("{label}: {outcome}"), None),
            Err(error) => report.add(label, Some(&error)),
        }
    }
    report.finish()
}

async fn call_once(price: Option<Price>, route: Route, router: &AgentRouter) -> Result<String> {
    let permit = Permit { max_tokens: OutputCap::ceiling(&route), reasoning_effort: None };
    let (mut host, start, profile) =
        (LiveCall { permit, streamed_bytes: 0, usage: Usage::default() }, Instant::now(), profile(route));
    let session = format!("doctor-{:x}", fastrand::u64(..));
    let answer = within(LIVE_TIME_LIMIT, router.prompt(&profile, &session, &Message::text("Say OK."), &mut host)).await;
    router.release(&session, false);
    let answer = match answer
        .ok_or_else(|| AgentFault::Service(format!("no answer in {} s", LIVE_TIME_LIMIT.as_secs())))?
    {
        Err(error) if error.is::<Rambling>() => return Ok(error.to_string()),
        Err(error) if matches!(error.downcast_ref(), Some(AgentFault::Refused(_))) => {
            let cause = format!("{error}. It was asked for up to {} tokens of output", thousands(permit.max_tokens));
            let cure =
                "Check the role's `model`, and set its `context_tokens` and `max_output_tokens` to what that takes.";
            return Err(Exit::NotReady.because(cause, cure));
        }
        answer => answer?,
    };
    if answer.text.trim().is_empty() && answer.cut.is_none() {
        bail!(AgentFault::Service("the answer was empty".into()));
    }
    let spent = match host.usage.input + host.usage.output {
        0 => "unknown tokens".into(),
        tokens => tokens_and_cost(tokens, price.map(|price| host.usage.cost_at(price))),
    };
    Ok(format!("said {:?} in {:.1} s, for {spent}", clip(&one_line(&answer.text), 60), start.elapsed().as_secs_f64()))
}

fn profile(route: Route) -> Profile {
    Profile { route, system_prompt: "Answer in one word.", tools: &[] }
}

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    faults: IndexSet<String>,
    cures: IndexSet<String>,
}

impl Report {
    /// Roles that share a fault have it spelt out once.
    fn add(&mut self, line: String, error: Option<&anyhow::Error>) {
        let Some(error) = error else { return self.lines.push(line) };
        let failure = explain(error);
        self.lines.push(format!("{line}: FAILED"));
        self.faults.insert(failure.cause);
        self.cures.insert(match failure.next_step {
            _ if error.is::<AgentFault>() => {
                "Check that the service is up, and the role's `base_url`, `model` and key.".into()
            }
            circular if circular.contains("`autoknit doctor`") => {
                "Correct that role under `models` in the settings.".into()
            }
            next_step => next_step,
        });
    }

    fn finish(mut self) -> Result<String> {
        self.lines.extend(self.faults);
        let text = self.lines.join("\n");
        if self.cures.is_empty() {
            Ok(text)
        } else {
            Err(Exit::NotReady.because(text, Vec::from_iter(self.cures).join(" ")))
        }
    }
}

/// The host of a live call. It allows no retry and no tool.
struct LiveCall {
    /// As much as a run may ask for, so that a model which takes less refuses now.
    permit: Permit,
    streamed_bytes: usize,
    usage: Usage,
}

#[async_trait]
impl Host for LiveCall {
    async fn permit_request(&mut self) -> Result<Permit> {
        Ok(self.permit)
    }

    async fn permit_turn(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn permit_step(&mut self) -> Result<()> {
        bail!(AgentFault::Service("the model called a tool, where it was to answer".into()))
    }

    fn streamed(&mut self, bytes: usize) -> Result<()> {
        self.streamed_bytes += bytes;
        if self.streamed_bytes > LIVE_OUTPUT_BYTES { bail!(Rambling) } else { Ok(()) }
    }

    fn settle(&mut self, bill: Bill) -> Result<()> {
        if let Bill::Reported(usage) = bill {
            self.usage = self.usage + usage;
        }
        Ok(())
    }

    async fn recover(&mut self, fault: AgentFault) -> Result<()> {
        Err(fault.into())
    }

    async fn call_tool(&mut self, _: &str, _: &Value) -> Result<Message> {
        self.permit_step().map(|()| Message::default())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("answered at length, and was stopped")]
struct Rambling;
