//! Finds in the journals what keeps happening to each specialist.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde::Serialize;

use super::DAY_MS;
use crate::harness::records::Applied;
use crate::journal::{Cause, Event, FindingKind, ModuleState, Replay, Rung, now_ms};
use crate::project::Team;
use crate::util::ModuleId;
use crate::util::failure_text::tells_of_a_missing_tool;
use crate::util::task_dir::TaskDir;
use crate::util::text::{clip, one_line, terms};

const RETENTION_MS: u64 = 90 * DAY_MS;

/// How well established a trend is, by how often it was seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    Observation,
    Heuristic,
    Rule,
    AutoUpdate,
}

/// How one specialist's step went.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind", content = "lesson")]
pub enum Symptom {
    /// With the line that would prevent it.
    Refusal(String),
    Stall,
    /// It got through only with the stronger model.
    Upgrade,
    /// It got through at the first try.
    Smooth,
}

/// One sighting of a symptom.
pub struct Occurrence {
    at: u64,
    team: String,
    specialist: String,
    briefing: String,
    /// The run and module. A cause counts once in each.
    place: (usize, ModuleId),
    sign: Symptom,
    /// The team's command that it is about.
    command: Option<String>,
}

/// A symptom that one specialist keeps showing.
#[derive(Serialize)]
pub struct Trend {
    pub team: String,
    pub specialist: String,
    #[serde(flatten)]
    pub sign: Symptom,
    pub count: usize,
    pub tier: Rank,
}

impl Symptom {
    pub fn key(&self) -> &str {
        match self {
            Self::Refusal(lesson) => lesson,
            Self::Stall => "stalls",
            Self::Upgrade => "needs the stronger model",
            Self::Smooth => "passes at the first try on a dear model or effort",
        }
    }
}

impl Trend {
    pub fn is_smooth(&self) -> bool {
        self.sign == Symptom::Smooth
    }

    pub fn describe(&self) -> String {
        match &self.sign {
            Symptom::Refusal(lesson) => format!("refused; lesson: {lesson}"),
            other => other.key().to_owned(),
        }
    }
}

/// Reviewers word one cause in many ways, so half the words in common make it the same.
fn is_alike(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| {
        terms(text.rsplit_once("before you finish:").map_or(text, |(_, own)| own)).collect::<BTreeSet<_>>()
    });
    a.intersection(&b).count() * 2 >= a.union(&b).count()
}

/// No prompt mends a clash with a colleague, a fault that was there before the task, or a tool that is missing.
fn is_own_fault(reason: &str, kind: FindingKind) -> bool {
    !matches!(kind, FindingKind::EditConflict | FindingKind::FailedBefore)
        && !reason.lines().any(tells_of_a_missing_tool)
}

/// Of a score's reason.
fn command_in(reason: &str) -> Option<String> {
    let (label, rest) = reason.split_once(": `")?;
    Some(rest.split_once("` gave ").filter(|_| label.contains(" scores "))?.0.to_owned())
}

/// What would prevent this refusal.
fn lesson(reason: &str, kind: FindingKind) -> String {
    let stock = match kind {
        FindingKind::Dropped => "Write only the paths that you are given.",
        FindingKind::ItemWithoutTest => "Give every acceptance item a test that is named for it.",
        FindingKind::TestAssertsNothing => "End every test with an assertion on what the code did.",
        FindingKind::Hollow => {
            "Have every test call the code and assert on its result, so that it would fail without it."
        }
        FindingKind::EarlierTestChanged | FindingKind::EarlierTestRemoved => {
            "Leave the existing tests as they are, and passing."
        }
        FindingKind::TestSkipped => "Never skip a test or mark it as expected to fail.",
        FindingKind::FileDoesNotLoad => "Check every import against the real names of files and declarations.",
        FindingKind::Stub => "Leave no stub: write every declaration in full.",
        FindingKind::ContractBreach => "Declare exactly what your contract declares, with the same names and types.",
        FindingKind::TestFailed => "Trace each test's expected value through your code before you finish.",
        _ => return in_its_own_words(reason),
    };
    stock.to_owned()
}

/// Without what differs from one time to the next, such as a score.
fn in_its_own_words(reason: &str) -> String {
    let first_line = reason.lines().next().unwrap_or_default();
    let (label, rest) = first_line.split_once(": ").unwrap_or(("", first_line));
    let text = match (label.split_once(" scores "), rest.split_once("` gave ")) {
        (Some((dimension, _)), Some((command, _))) => format!("{dimension}: {command}` must succeed."),
        (Some((dimension, _)), None) => format!("{dimension}: {rest}"),
        (None, _) => rest.to_owned(),
    };
    format!("Work was often sent back for this; check it before you finish: {}", clip(&one_line(&text), 300))
}

/// Each with the command that it is about.
fn signs(event: &Event, module: &ModuleState) -> Vec<(Symptom, Option<String>)> {
    let refusal = |(reason, kind): (&String, Option<&FindingKind>)| {
        let kind = kind.copied().unwrap_or_default();
        is_own_fault(reason, kind).then(|| (Symptom::Refusal(lesson(reason, kind)), command_in(reason)))
    };
    let refusals = |reasons: &[String], kinds: &[FindingKind]| -> Vec<_> {
        reasons.iter().enumerate().map(|(index, reason)| (reason, kinds.get(index))).filter_map(refusal).collect()
    };
    // To get nowhere with what is not its fault is no stall.
    let stall = || match &module.review.refusal {
        Some(last) => refusals(&last.reasons, &last.kinds).pop().map(|(_, command)| (Symptom::Stall, command)),
        None => Some((Symptom::Stall, None)),
    };
    match event {
        Event::Checked { findings: reasons, kinds, .. } | Event::SentBack { reasons, kinds, .. } => {
            refusals(reasons, kinds)
        }
        Event::Audited { refusals } => {
            refusals.iter().map(|own| (&own.reason, own.kind.as_ref())).filter_map(refusal).collect()
        }
        Event::Blocked(problem) if problem.cause == Cause::Stall => Vec::from_iter(stall()),
        Event::Escalated { rung: Rung::Takeover } if module.escalation.idle_rounds >= 2 => Vec::from_iter(stall()),
        Event::Landed if module.escalation.upgraded => vec![(Symptom::Upgrade, None)],
        Event::Landed if module.escalation.extra_rounds == 0 && module.children.is_empty() => {
            vec![(Symptom::Smooth, None)]
        }
        _ => Vec::new(),
    }
}

/// Oldest first. A journal that is gone or damaged teaches nothing more.
pub fn occurrences(runs: &[PathBuf]) -> Vec<Occurrence> {
    let (mut occurrences, since) = (Vec::new(), now_ms().saturating_sub(RETENTION_MS));
    for (run, dir) in runs.iter().filter_map(|path| TaskDir::open(path).ok()).enumerate() {
        let mut teams = HashMap::new();
        let _ = Replay::default().catch_up(&dir, |entry, state| {
            let Some((id, module)) = entry.module.and_then(|id| state.modules.get_key_value(&id)) else { return };
            if let Event::Assigned { team, .. } = &entry.event {
                teams.insert(id.clone(), team.clone());
            }
            if entry.ts < since {
                return;
            }
            let Some((team, specialist)) = teams.get(id).zip(module.writer.specialist.as_ref()) else {
                return;
            };
            occurrences.extend(signs(&entry.event, module).into_iter().map(|(sign, command)| Occurrence {
                at: entry.ts,
                team: team.clone(),
                specialist: specialist.clone(),
                briefing: module.writer.briefing.clone(),
                place: (run, id.clone()),
                sign,
                command,
            }));
        });
    }
    occurrences.sort_by_key(|occurrence| occurrence.at);
    occurrences
}

/// By member. What was said by a command that is no longer among the team's `commands` teaches nothing.
pub fn trends(
    occurrences: &[Occurrence],
    team: &Team,
    commands: &[&String],
    applied: &[Applied],
) -> Vec<(usize, Trend)> {
    let is_current = |occurrence: &&Occurrence| occurrence.command.as_ref().is_none_or(|own| commands.contains(&own));
    let (occurrences, mut trends) = (Vec::from_iter(occurrences.iter().filter(is_current)), Vec::new());
    for (member, specialist) in team.specialists.iter().enumerate() {
        let is_own = |own_team: &String, role: &String| *own_team == team.name && *role == specialist.role;
        let briefing = specialist.fingerprint();
        let mut groups: Vec<(Symptom, BTreeSet<&(usize, ModuleId)>)> = Vec::new();
        for occurrence in occurrences.iter().filter(|occurrence| is_own(&occurrence.team, &occurrence.specialist)) {
            let is_refusal = matches!(occurrence.sign, Symptom::Refusal(_));
            // Only an unbroken run of smooth work speaks for a cheaper model.
            groups.retain(|(sign, _)| *sign != Symptom::Smooth || occurrence.sign == Symptom::Smooth);
            let answers = |applied: &&Applied| {
                is_own(&applied.team, &applied.specialist) && is_alike(&applied.key, occurrence.sign.key())
            };
            if applied.iter().filter(answers).any(|applied| applied.at >= occurrence.at)
                || !is_refusal && occurrence.briefing != briefing
            {
                continue;
            }
            match groups.iter_mut().find(|(sign, _)| is_alike(sign.key(), occurrence.sign.key())) {
                Some((_, places)) => _ = places.insert(&occurrence.place),
                None => groups.push((occurrence.sign.clone(), BTreeSet::from([&occurrence.place]))),
            }
        }
        for (sign, places) in groups {
            let tier = match places.len() {
                ..3 => Rank::Observation,
                3..5 => Rank::Heuristic,
                5..10 => Rank::Rule,
                _ => Rank::AutoUpdate,
            };
            trends.push((
                member,
                Trend { team: team.name.clone(), specialist: specialist.role.clone(), sign, count: places.len(), tier },
            ));
        }
    }
    trends
}
