//! The journal's events in words, for the terminal and the logs.

use std::time::Duration;

use indicatif::HumanDuration;

use super::Wording;
use crate::config::Role;
use crate::journal::{Cut, Entry, Event, Job, Judge, Rung, Score, State, name, span};
use crate::util::clock::time_of_day;
use crate::util::failure_text::{headline, without_noise};
use crate::util::terminal_text::fit;
use crate::util::text::{bullets, count, one_line, thousands};

const MAX_WIDTH: usize = 240;

fn scored(own @ Score { dimension, how, score, threshold, .. }: &Score) -> String {
    if !own.applies() {
        return format!("{} {how}", one_line(dimension));
    }
    let short = |number: f64| (number * 1000.0).round() / 1000.0;
    let score = score.map_or("unreadable".into(), |score| short(score).to_string());
    format!("{} {score}/{} {how}", one_line(dimension), short(*threshold))
}

/// None for an event that a person need not see.
pub fn event_in_words(entry: &Entry, state: &State, wording: Wording) -> Option<String> {
    let module = entry.module.as_ref().and_then(|id| state.modules.get(id));
    let brief = |text: &str| fit(&one_line(text), MAX_WIDTH);
    let first_of = |reasons: &[&str]| {
        format!(
            "{}{}",
            brief(&headline(reasons[0])),
            if reasons.len() > 1 { format!(" (+{} more)", reasons.len() - 1) } else { String::new() }
        )
    };
    Some(match &entry.event {
        Event::RunStarted { sandbox, .. } => {
            let left = state.modules.values().filter(|module| !module.is_done()).count();
            let (left, verb) = (count(left, wording.unit()), wording.either("build", "take"));
            format!("{}: {left} to {verb}; sandbox: {sandbox}", state.task)
        }
        Event::Risk { text } => format!("known risk: {}", brief(text)),
        Event::CommandsChosen { commands, services, by_agent } => {
            let source = if *by_agent {
                "with what the setup agent found"
            } else {
                wording.either("as its files and task.yaml say", "as its files and the team's manifest say")
            };
            let lines = commands
                .lines()
                .into_iter()
                .chain(services.iter().map(|service| format!("service: {}", service.name())));
            lines.fold(format!("checking the repository {source}:"), |text, line| format!("{text}\n{}", brief(&line)))
        }
        Event::SetupAsked { reason } => format!("asking the setup agent, as {}", first_of(&[reason])),
        Event::BaselineTaken(counts) => format!("before the change: {counts}"),
        Event::LastAuditStarted => "the last auditor tries the product".into(),
        Event::LastAudited { findings, .. } => match findings.iter().filter(|finding| finding.stands()).count() {
            0 => "no finding of the last auditor's stands".into(),
            standing => format!("the last auditor has found {}", count(standing, "fault")),
        },
        Event::Assumed { text } => format!("assumed: {}", brief(text)),
        Event::Claimed { path } => format!("also changes {}", brief(path)),
        Event::PackageAdded(package) => format!("adds the package {}", brief(&package.name)),
        Event::Stopped(stop) => format!("stopping: {}", brief(&stop.reason)),
        Event::BudgetWarning { max_cost_usd: Some(limit), .. } => {
            let spent = state.tokens.total.known_cost.in_detail();
            format!("budget warning: {spent} of {} spent; {}", limit.in_full(), state.tokens.ranking())
        }
        Event::BudgetWarning { spent, max_tokens, .. } => {
            format!(
                "budget warning: {} of {} tokens spent; {}",
                thousands(*spent),
                thousands(*max_tokens),
                state.tokens.ranking()
            )
        }
        Event::BackedOff { delay_ms, until, reason } => {
            let (delay, time) = (HumanDuration(Duration::from_millis(*delay_ms)), time_of_day(*until));
            format!("waiting for the model service; trying again in {delay}, at {time}: {}", brief(reason))
        }
        Event::Silent { silent_ms } => {
            format!("waiting for the model service, which has sent nothing for {}", span(*silent_ms))
        }
        Event::ReplyCut { cause, max_tokens } => match cause {
            Cut::OutputCap => format!("a reply was cut off at the output cap of {} tokens", thousands(*max_tokens)),
            Cut::Reasoning => format!("reasoning used up the output cap of {} tokens", thousands(*max_tokens)),
            Cut::BadCall => "a tool call was not valid JSON".into(),
            Cut::BrokenStream => "a reply broke off; its whole calls are kept".into(),
            Cut::TurnLimit => "a turn reached its limit".into(),
            Cut::Repetition => "the model kept repeating its calls, so its turn was ended".into(),
        },
        Event::McpServerFault { server, reason } => format!("the MCP server {server}: {reason}"),
        Event::HistoryRefused { reason } => {
            format!("going on in a new session; the service refused: {}", brief(reason))
        }
        Event::Reopened => "its entry in task.yaml has changed, so it is tried again".into(),
        Event::Assigned { specialist, .. } if module.is_none_or(|module| module.node.name != *specialist) => {
            format!("assigned to {}", brief(specialist))
        }
        Event::Scored { scores, .. } if !scores.is_empty() => scores.iter().map(scored).collect::<Vec<_>>().join(", "),
        Event::Reconsidered => "the team's checks have been edited, so it is tried again".into(),
        Event::Crashed { reason } => brief(&without_noise(reason)),
        Event::SplitFailed { reason } => format!("not split: {}", brief(reason)),
        Event::JobStarted { job } if *job != Job::Restore => wording.state(module?.label()).to_owned(),
        Event::Written { dropped, .. } if !dropped.is_empty() => {
            format!("dropped, as outside its boundary: {}", brief(&dropped.join(", ")))
        }
        Event::Checked { findings, .. } if findings.is_empty() => "checks passed".into(),
        Event::Checked { findings, .. } => {
            format!("checks failed: {}", first_of(&findings.iter().map(String::as_str).collect::<Vec<_>>()))
        }
        Event::Audited { refusals }
            if refusals.first().is_some_and(|first| {
                let is_by_the_team =
                    wording == Wording::Team || module.is_some_and(|it| it.review.judge == Judge::Contract);
                is_by_the_team || first.kind.is_some() && first.item.is_none()
            }) =>
        {
            format!("refused: {}", first_of(&[&refusals[0].reason]))
        }
        Event::Audited { refusals } if !refusals.is_empty() => {
            format!(
                "the auditor refused {}",
                first_of(&refusals.iter().map(|refusal| refusal.reason.as_str()).collect::<Vec<_>>())
            )
        }
        Event::Escalated { rung: Rung::Takeover } => format!("a fresh {} takes over", wording.role(Role::Executor)),
        Event::Escalated { rung: Rung::Upgrade } => "a stronger model takes over".into(),
        Event::SentBack { reasons, .. } => format!("sent back: {}", first_of(&[&reasons[0]])),
        Event::Outdated { names } => {
            let what = wording.either("uses what has changed upstream", "builds on steps that were redone");
            format!("{what}: {}", brief(&names.join(", ")))
        }
        Event::FellBack => "that round made things worse; back to the best commit".into(),
        Event::Split { .. } => {
            format!("{} {}", wording.either("split into", "handed out as"), module?.children.join(", "))
        }
        Event::Written { fault: Some(problem), .. } | Event::Blocked(problem) => {
            format!("stuck ({}): {}", name(problem.cause), first_of(&[&problem.reason]))
        }
        Event::Decided { choice, .. } => format!("decided: {}", name(choice).replace('_', " ")),
        Event::Landed => format!("done, {}", state.tokens.of(&module?.node.id)),
        _ => return None,
    })
}

/// What an event's one line leaves out, unless a gate's own output has it.
pub(super) fn details(event: &Event) -> String {
    let reasons: Vec<&str> = match event {
        Event::Audited { refusals } => refusals.iter().map(|refusal| refusal.reason.as_str()).collect(),
        Event::SentBack { reasons, .. } => reasons.iter().map(String::as_str).collect(),
        Event::Written { fault: Some(problem), .. } | Event::Blocked(problem) => vec![&problem.reason],
        Event::SetupAsked { reason } | Event::Crashed { reason } => vec![reason],
        Event::Stopped(stop) => return stop.next_step.clone(),
        Event::Decided { text, .. } => return text.clone(),
        _ => Vec::new(),
    };
    match reasons[..] {
        [only] if !only.contains('\n') && only.len() < MAX_WIDTH => String::new(),
        [only] => without_noise(only),
        _ => without_noise(&bullets(&reasons)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_teams_events_take_one_line_each() {
        let mut state = State::default();
        let node = crate::journal::Node { id: "m1".into(), name: "tester".into(), ..Default::default() };
        state.apply(None, &Event::PlanAdopted { task: "t".into(), modules: vec![node], source: None });
        let shown = |event: Event| {
            let entry = Entry { v: 2, seq: 1, ts: 0, module: Some("m1".into()), event };
            event_in_words(&entry, &state, Wording::Team)
        };
        let assigned =
            |name: &str| shown(Event::Assigned { team: "t".into(), specialist: name.into(), briefing: String::new() });
        assert_eq!((assigned("writer").as_deref(), assigned("tester")), (Some("assigned to writer"), None));
        let score = |dimension, score: Option<f64>| json!({"dimension": dimension, "score": score, "threshold": 0.8, "must_pass": true, "by_command": false, "reason": ""});
        let scores = serde_json::from_value(json!([score("tests", Some(0.9)), score("docs", None)])).unwrap();
        assert_eq!(
            shown(Event::Scored { of: String::new(), scores }).unwrap(),
            "tests 0.9/0.8 judged, docs unreadable/0.8 judged"
        );
    }
}
