//! What a discovery run is told of earlier findings, and what is kept of its own.

use anyhow::Result;

use super::TeamRun;
use crate::gates::team_commands;
use crate::harness::findings::{Discovery, FindingStatus, ListedFinding, Sighting};
use crate::journal::Event;
use crate::util::ModuleId;
use crate::util::text::{labelled_lines, one_line, words};

const MAX_KNOWN_FINDINGS: usize = 100;

/// Each goes on over the indented lines below it.
pub fn findings_in(report: &str) -> impl Iterator<Item = &str> {
    let whole = |first: &str| {
        let rest = &report[first.as_ptr().addr() - report.as_ptr().addr()..];
        let goes_on = |line: &&str| {
            let is_labelled = ["FINDING:", "GONE:"].iter().any(|label| labelled_lines(line, label).next().is_some());
            line.starts_with([' ', '\t']) && !line.trim().is_empty() && !is_labelled
        };
        let mut lines = rest.split_inclusive('\n');
        let length = lines.next().into_iter().chain(lines.take_while(goes_on)).map(str::len).sum();
        rest[..length].trim()
    };
    labelled_lines(report, "FINDING:").map(whole).filter(|text| !text.is_empty())
}

/// Only the ids that a line starts with count, since its reason may name others.
fn sightings_in(report: &str) -> impl Iterator<Item = Sighting<'_>> {
    let is_an_id = |word: &&str| word.strip_prefix('F').is_some_and(|number| number.parse::<u64>().is_ok());
    let lists = labelled_lines(report, "GONE:").filter_map(|line| line.split(['(', ';', '.', ':', '-', '—']).next());
    let gone = lists.flat_map(move |list| words(list).filter(|word| *word != "and").take_while(is_an_id));
    findings_in(report).map(Sighting::Found).chain(gone.map(Sighting::Gone))
}

impl TeamRun {
    fn discovery(&self) -> Discovery<'_> {
        Discovery::new(&self.order.team, &self.project.base.files)
    }

    /// The team's findings that need not be found again, each with whether it may have gone. Those come first, then
    /// the latest.
    fn known(&self) -> Result<Vec<(ListedFinding, bool)>> {
        let (all, discovery) = (self.harness.project_dir.findings()?, self.discovery());
        let own = all.into_iter().rev().filter(|finding| finding.team == self.order.team);
        let standing = own.filter(|finding| finding.is_open() || finding.state == FindingStatus::Dismissed);
        let mut known = Vec::from_iter(standing.map(|finding| {
            let is_in_doubt = discovery.should_check(&finding.stored);
            (finding, is_in_doubt)
        }));
        known.sort_by_key(|(_, is_in_doubt)| !is_in_doubt);
        known.truncate(MAX_KNOWN_FINDINGS);
        Ok(known)
    }

    /// The same for a step's prompt, with what the other steps have found so far.
    pub(super) fn known_findings(&self, step: &ModuleId) -> Result<Vec<String>> {
        let line = |(finding, is_in_doubt): (ListedFinding, bool)| match finding.state {
            FindingStatus::Dismissed => format!("{} [{}, dismissed by the user]", finding.text, finding.id),
            _ if is_in_doubt => format!("{} [{}, check]", finding.text, finding.id),
            _ => format!("{} [{}]", finding.text, finding.id),
        };
        let rounds = self.rounds()?;
        let new = rounds.iter().filter(|(id, _)| *id != step).flat_map(|(_, round)| findings_in(&round.report));
        let new = new.take(MAX_KNOWN_FINDINGS).map(|text| format!("{} [by a colleague, just now]", one_line(text)));
        Ok(self.known()?.into_iter().map(line).chain(new).collect())
    }

    pub(super) async fn queue_findings(&self) -> Result<()> {
        let (manifest, rounds) = (&self.flow.manifest, self.rounds()?);
        let scores = team_commands::scores_before(&self.project).await?;
        self.project.journal.record(None, Event::Scored { of: String::new(), scores: scores.clone() })?;
        let done = rounds.iter().filter(|(id, _)| self.project.state(id).is_done());
        let sightings =
            Vec::from_iter(done.flat_map(|(id, round)| sightings_in(&round.report).map(|seen| (id.as_str(), seen))));
        // A step that did not finish may have been the one to check a finding.
        let is_whole = self.project.journal.view(|state| state.all_done());
        let checked = self.known()?.into_iter().filter(|(_, is_in_doubt)| is_whole && *is_in_doubt);
        let checked = Vec::from_iter(checked.map(|(finding, _)| finding.id));
        let left_out = self.harness.project_dir.update(|records| {
            Ok(self.discovery().record(records, &scores, &sightings, &checked, manifest.max_findings))
        })?;
        if left_out == 0 {
            Ok(())
        } else {
            self.risk(format!("{left_out} more findings are over the limit, and only in the report"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_goes_on_over_indented_lines() {
        let report = "- FINDING: a.py:\r\n  no title\n  - FINDING: b.py: short\nThat is all.\nFINDING:\n\n  Nothing.";
        assert_eq!(Vec::from_iter(findings_in(report).map(one_line)), ["a.py: no title", "b.py: short"]);
    }

    #[test]
    fn a_line_closes_only_the_findings_that_it_starts_with() {
        let report = "GONE: F1\n- **GONE:** [F2], F3 and F4 (F5 still holds)\nGONE: none, F6 holds\nGONE: F7. F8 holds";
        let gone = sightings_in(report).filter_map(|seen| if let Sighting::Gone(id) = seen { Some(id) } else { None });
        assert_eq!(Vec::from_iter(gone), ["F1", "F2", "F3", "F4", "F7"]);
    }
}
