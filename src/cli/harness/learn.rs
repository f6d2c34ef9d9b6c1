use anyhow::Result;
use serde_json::json;

use crate::cli::options::ConfigFile;
use crate::cli::output::{Output, indented, table};
use crate::cli::question::is_approved;
use crate::config::Settings;
use crate::harness::ProjectDir;
use crate::harness::learning::{self, Lessons, Proposal};
use crate::journal::name;
use crate::util::error::Exit;
use crate::util::text::{clip, count};

const MAX_SHOWN: usize = 20;

/// Show a proposal as a diff, and on approval apply it, after a snapshot
#[derive(clap::Args)]
pub struct ApplyArgs {
    /// The proposal [default: the best supported]
    #[arg(long)]
    id: Option<String>,
    /// Approve it without being asked
    #[arg(short, long, alias = "execute")]
    yes: bool,
    #[command(flatten)]
    file: ConfigFile,
}

pub fn date(milliseconds: u64) -> String {
    jiff::Timestamp::from_millisecond(milliseconds as i64)
        .map(|time| time.strftime("%Y-%m-%d").to_string())
        .unwrap_or_default()
}

fn describe(proposal: &Proposal) -> String {
    let Proposal { id, team, specialist, summary, count, diff, .. } = proposal;
    format!("Proposal {id}, for {specialist} of {team}, from {count} observations: {summary}\n{}", indented(diff))
}

pub fn status(project_dir: &ProjectDir, file: &ConfigFile, output: Output) -> Result<()> {
    let (settings, records) = (Settings::at(&project_dir.root, &file.flags())?, project_dir.records()?);
    let (Lessons { trends, proposals }, limits) = (learning::lessons(project_dir, &settings)?, &settings.harness);
    let findings = project_dir.findings()?.iter().filter(|finding| finding.is_open()).count();
    let held_back = learning::rate_limit(&records, &settings);
    let result = json!({
        "learning": !records.learning_is_off, "active": records.active, "observations": trends, "proposals": proposals,
        "applied": records.applied, "snapshots": project_dir.snapshots(), "findings": findings,
        "rate_limit": {"max_per_week": limits.max_applies_per_week, "cooldown_hours": limits.cooldown_hours, "reached": held_back},
    });
    output.result(&result, || {
        let mut text = format!(
            "Active team: {}. Learning is {}, from {}. {} queued.\n",
            records.active.as_deref().unwrap_or("none"),
            if records.learning_is_off { "off" } else { "on" },
            count(records.runs.len(), "run"),
            count(findings, "finding"),
        );
        if !trends.is_empty() {
            let rows = trends.iter().take(MAX_SHOWN).map(|trend| {
                [
                    trend.team.clone(),
                    trend.specialist.clone(),
                    trend.count.to_string(),
                    name(trend.tier),
                    clip(&trend.describe(), 200),
                ]
            });
            text += &format!("\n{}", table(["team", "specialist", ">seen", "tier", "what"], rows));
            if trends.len() > MAX_SHOWN {
                text += &format!("and {} more, which --json lists\n", trends.len() - MAX_SHOWN);
            }
        }
        text.extend(proposals.iter().map(|proposal| format!("\n{}", describe(proposal))));
        text += &match (proposals.is_empty(), &held_back) {
            (true, _) => "\nNo proposals yet. One is made when the same thing has been seen 5 times.\n".into(),
            (false, Some(why)) => format!("\nNone can be applied yet: {why}.\n"),
            (false, None) => "\nApply one with `autoknit harness apply --id ID`.\n".into(),
        };
        let applied = records.applied.iter().map(|own| {
            [
                own.snapshot.clone(),
                own.specialist.clone(),
                own.summary.clone() + if own.is_rolled_back { " (rolled back)" } else { "" },
            ]
        });
        if !records.applied.is_empty() {
            text += &format!("\n{}", table(["applied", "specialist", "change"], applied));
        }
        text
    })
}

pub async fn apply(project_dir: &ProjectDir, args: &ApplyArgs, output: Output) -> Result<Exit> {
    let (settings, records) = (Settings::at(&project_dir.root, &args.file.flags())?, project_dir.records()?);
    if records.learning_is_off {
        return Err(Exit::BadInput.because("learning is off", "Switch it on with `autoknit harness enable`."));
    }
    let proposals = learning::lessons(project_dir, &settings)?.proposals;
    let chosen = proposals.iter().find(|own| args.id.as_ref().is_none_or(|id| own.id.eq_ignore_ascii_case(id.trim())));
    let proposal = match (chosen, &args.id) {
        (Some(proposal), _) => proposal,
        (None, Some(id)) => {
            return Err(
                Exit::BadInput.because(format!("there is no proposal {id}"), "`autoknit harness status` lists them.")
            );
        }
        (None, None) => {
            return output.result(&json!({"applied": false}), || "There is no proposal.".into()).map(|()| Exit::Done);
        }
    };
    output.note(&describe(proposal));
    learning::rate_limit(&records, &settings).map_or(Ok(()), |why| Err(learning::too_soon(why)))?;
    if !args.yes && !is_approved("Apply it?", output).await? {
        let next = format!("Nothing was changed. To approve it: autoknit harness apply --id {} --yes", proposal.id);
        return output.result(&json!({"applied": false, "proposal": proposal}), || next).map(|()| Exit::NeedsPerson);
    }
    let snapshot = learning::apply(project_dir, proposal, &settings)?;
    let done = format!("Applied. To undo it: autoknit harness rollback {snapshot}");
    output.result(&json!({"applied": true, "proposal": proposal, "snapshot": snapshot}), || done).map(|()| Exit::Done)
}

pub fn roll_back(project_dir: &ProjectDir, date: &str, force: bool, output: Output) -> Result<()> {
    let (restored, undo) = learning::roll_back(project_dir, date, force)?;
    let active = project_dir.records()?.active;
    output.result(&json!({"restored": restored, "snapshot": undo, "active": active}), || {
        format!(
            "The files are as they were before {restored}. What they replace is in the snapshot {undo}.\nActive team: {}.",
            active.as_deref().unwrap_or("none")
        )
    })
}

pub fn switch(project_dir: &ProjectDir, is_on: bool, output: Output) -> Result<()> {
    project_dir.update(|records| {
        records.learning_is_off = !is_on;
        Ok(())
    })?;
    output.result(&json!({"learning": is_on}), || format!("Learning is {}.", if is_on { "on" } else { "off" }))
}
