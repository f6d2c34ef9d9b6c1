//! Learning: what keeps happening in the journals becomes a proposal, which a person may apply and roll back.

mod observe;
mod propose;

use anyhow::Result;

pub use observe::{Rank, Trend};
pub use propose::Proposal;

use super::manifest::Manifest;
use super::records::{Applied, Records};
use super::{Harness, ProjectDir};
use crate::config::Settings;
use crate::journal::now_ms;
use crate::util::error::Exit;
use crate::util::text::{bullets, count};

const HOUR_MS: u64 = 3_600_000;
const DAY_MS: u64 = 24 * HOUR_MS;

/// What a team's past runs show, and the edits that they suggest.
#[derive(Default, serde::Serialize)]
pub struct Lessons {
    pub trends: Vec<Trend>,
    /// The best supported first.
    pub proposals: Vec<Proposal>,
}

/// Nothing is stored: it is a fold over the journals, each time.
pub fn lessons(project_dir: &ProjectDir, settings: &Settings) -> Result<Lessons> {
    let (records, mut lessons) = (project_dir.records()?, Lessons::default());
    if records.learning_is_off {
        return Ok(lessons);
    }
    let occurrences = observe::occurrences(&records.runs);
    for harness in
        project_dir.names().iter().filter_map(|name| project_dir.load(name).ok()).filter(|own| own.manifest.learns)
    {
        let Manifest { contract, members, .. } = &harness.manifest;
        let goals = members.iter().flat_map(|member| &member.goal);
        let commands: Vec<&String> = contract.iter().flat_map(|own| &own.command).chain(goals).collect();
        for (member, trend) in observe::trends(&occurrences, &harness.team(settings)?, &commands, &records.applied) {
            // A trend of smooth work is worth showing only if there is a saving in it.
            let proposal = propose::proposal(&harness, member, &trend, settings)?;
            if proposal.is_some() || !trend.is_smooth() {
                if trend.tier >= Rank::Rule {
                    lessons.proposals.extend(proposal);
                }
                lessons.trends.push(trend);
            }
        }
    }
    lessons.trends.sort_by_key(|trend| std::cmp::Reverse(trend.count));
    lessons.proposals.sort_by_key(|proposal| std::cmp::Reverse(proposal.count));
    Ok(lessons)
}

/// Why no proposal can be applied now. One that was rolled back still counts.
pub fn rate_limit(records: &Records, settings: &Settings) -> Option<String> {
    let (limits, now) = (&settings.harness, now_ms());
    let within = |span: u64| records.applied.iter().filter(|applied| now.saturating_sub(applied.at) < span).count();
    if within(7 * DAY_MS) >= limits.max_applies_per_week {
        return Some(format!("the limit is {} in seven days", count(limits.max_applies_per_week, "proposal")));
    }
    (within(limits.cooldown_hours.saturating_mul(HOUR_MS)) > 0).then(|| {
        format!("the last proposal was applied less than {} ago", count(limits.cooldown_hours as usize, "hour"))
    })
}

pub fn too_soon(why: String) -> anyhow::Error {
    Exit::NeedsPerson
        .because(why, "Wait, or change harness.cooldown_hours and harness.max_applies_per_week in the settings.")
}

/// Applies what a person has seen and approved, and returns the snapshot's name.
pub fn apply(project_dir: &ProjectDir, approved: &Proposal, settings: &Settings) -> Result<String> {
    project_dir.update(|records| {
        rate_limit(records, settings).map_or(Ok(()), |why| Err(too_soon(why)))?;
        if lessons(project_dir, settings)?.proposals.iter().all(|present| present.edits != approved.edits) {
            return Err(
                Exit::BadInput.because("the team has changed since that was proposed", "Run the command again.")
            );
        }
        let snapshot = project_dir.change(&approved.edits)?;
        let Proposal { team, specialist, summary, key, .. } = approved.clone();
        records.applied.push(Applied {
            at: now_ms(),
            team,
            specialist,
            summary,
            key,
            snapshot: snapshot.clone(),
            is_rolled_back: false,
        });
        Ok(snapshot)
    })
}

/// `date` is a snapshot's name, or enough of it to tell one applied proposal. Returns it, and that of the rollback.
pub fn roll_back(project_dir: &ProjectDir, date: &str, force: bool) -> Result<(String, String)> {
    let (date, all) = (date.trim().to_uppercase().replace(':', "-").replace(' ', "T"), project_dir.snapshots());
    let applied = project_dir.records()?.applied.into_iter().filter(|applied| !applied.is_rolled_back);
    let on_that_date: Vec<String> =
        applied.map(|applied| applied.snapshot).filter(|name| !date.is_empty() && name.starts_with(&date)).collect();
    let name = match (all.iter().find(|name| **name == date), &on_that_date[..]) {
        (Some(name), _) | (None, [name]) => name.clone(),
        (None, []) => {
            let cause = format!("there is no snapshot {date}, and no proposal that was applied then");
            return Err(Exit::BadInput.because(cause, "`autoknit harness status` lists them."));
        }
        (None, several) => {
            let cause = format!("several proposals were applied then:\n{}", bullets(several));
            return Err(Exit::BadInput.because(cause, "Give one whole name, the latest first."));
        }
    };
    project_dir.update(|records| {
        let undo = project_dir.undo(records, &name, force)?;
        records
            .applied
            .iter_mut()
            .filter(|applied| applied.snapshot == name)
            .for_each(|applied| applied.is_rolled_back = true);
        Ok((name, undo))
    })
}

/// How many proposals have reached the last tier, for the note after a run.
pub fn overdue(harness: &Harness, settings: &Settings) -> usize {
    let proposals = lessons(&harness.project_dir, settings).unwrap_or_default().proposals;
    proposals.iter().filter(|proposal| proposal.team == harness.name && proposal.tier == Rank::AutoUpdate).count()
}
