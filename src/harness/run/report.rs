//! What a run leaves for its user: a report, a patch of its changes, and the findings of a discovery.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::Run;
use crate::base::fs::{write_atomic, write_json};
use crate::base::template::render;
use crate::base::text::{clip, labelled_lines, one_line};
use crate::checks::measure;
use crate::harness::records::Finding;
use crate::journal::{Event, Status, name, now_ms};
use crate::repo::{Blob, Files, changed_paths};

const MAX_QUEUED: usize = 2000;

pub fn findings_in(report: &str) -> impl Iterator<Item = &str> {
    labelled_lines(report, "FINDING:").filter(|text| !text.is_empty())
}

impl Run {
    pub(super) fn write_report(&self, status: Status) -> Result<()> {
        let (project, rounds) = (&self.project, self.rounds()?);
        let (present, out) = (self.present()?, project.spec.dir.merge_output());
        let before = self.without_deliveries(&present)?;
        let changed = changed_paths(&before, &present);
        let reports: Vec<_> = rounds.iter().map(|(id, round)| [id, &round.report]).collect();
        let values = json!({
            "order": self.order,
            "status": name(status).replace('_', " "),
            "scores": project.journal.snapshot().scores,
            "changed": changed,
            "reports": reports,
        });
        // Git reads a patch's paths from the top of the repository.
        let from_top =
            |(path, blob): (String, Blob)| (self.checkout.way.join(path).to_string_lossy().into_owned(), blob);
        let [old, new]: [Files; 2] = [before, present].map(|files| files.into_iter().map(from_top).collect());
        write_atomic(&out.join("changes.diff"), project.store.patch(&old, &new, &changed_paths(&old, &new), true)?)?;
        write_json(&out.join("changed.json"), &changed)?;
        write_atomic(&out.join("MERGE.md"), render(include_str!("report.md"), values)?)
    }

    /// The contract's commands cost nothing, so what they fail comes first.
    pub(super) async fn queue_findings(&self) -> Result<()> {
        let (manifest, team) = (&self.flow.manifest, &self.order.team);
        let scores = measure::by_commands(&self.project, &self.present()?, &manifest.contract).await?;
        let failed = scores.iter().filter(|score| !score.is_met());
        let mut found: Vec<(String, String)> =
            failed.map(|score| (score.dimension.clone(), score.to_string().lines().take(1).collect())).collect();
        self.project.journal.record(None, Event::Scored { of: String::new(), scores })?;
        for (id, round) in self.rounds()?.iter().filter(|(id, _)| self.project.state(id).is_done()) {
            found.extend(findings_in(&round.report).map(|text| (id.clone(), text.to_owned())));
        }
        let left_out = self.harness.site.update(|records| {
            let (mut room, mut left_out) =
                (manifest.max_findings.min(MAX_QUEUED.saturating_sub(records.findings.len())), 0);
            let gist = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
            let own = records.findings.iter().filter(|known| known.team == *team);
            let mut known: BTreeSet<String> = own.map(|known| gist(&known.text)).collect();
            for (found_by, text) in found {
                let text = clip(&one_line(&text), 1000);
                match (known.insert(gist(&text)), room) {
                    (false, _) => {}
                    (true, 0) => left_out += 1,
                    (true, _) => {
                        records.findings.push(Finding { team: team.clone(), found_by, at: now_ms(), text });
                        room -= 1;
                    }
                }
            }
            Ok(left_out)
        })?;
        if left_out == 0 {
            Ok(())
        } else {
            self.risk(format!("{left_out} more findings are over the limit, and only in the report"))
        }
    }
}
