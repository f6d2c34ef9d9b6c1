//! Queues what a discovery run has found.

use std::collections::BTreeSet;

use anyhow::Result;

use super::TeamRun;
use crate::gates::team_commands;
use crate::harness::records::QueuedFinding;
use crate::journal::{Event, now_ms};
use crate::util::text::{clip, labelled_lines, one_line};

const MAX_QUEUED: usize = 2000;
const MAX_KNOWN_FINDINGS: usize = 100;

pub fn findings_in(report: &str) -> impl Iterator<Item = &str> {
    labelled_lines(report, "FINDING:").filter(|text| !text.is_empty())
}

impl TeamRun {
    /// The team's latest queued findings, which need not be found again.
    pub(super) fn known_findings(&self) -> Result<Vec<String>> {
        let queued = self.harness.project_dir.records()?.findings.into_iter().rev();
        let own = queued.filter(|finding| finding.team == self.order.team);
        Ok(own.take(MAX_KNOWN_FINDINGS).map(|finding| finding.text).collect())
    }

    /// The contract's commands cost nothing, so what they fail comes first.
    pub(super) async fn queue_findings(&self) -> Result<()> {
        let (manifest, team) = (&self.flow.manifest, &self.order.team);
        let scores = team_commands::score(&self.project, &self.present()?, &manifest.contract).await?;
        let failed = scores.iter().filter(|score| !score.is_met());
        let mut found: Vec<(String, String)> =
            failed.map(|score| (score.dimension.clone(), score.to_string().lines().take(1).collect())).collect();
        self.project.journal.record(None, Event::Scored { of: String::new(), scores })?;
        for (id, round) in self.rounds()?.iter().filter(|(id, _)| self.project.state(id).is_done()) {
            found.extend(findings_in(&round.report).map(|text| (id.to_string(), text.to_owned())));
        }
        let left_out = self.harness.project_dir.update(|records| {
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
                        records.findings.push(QueuedFinding { team: team.clone(), found_by, at: now_ms(), text });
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
