//! Takes a discovery's results into the list: what is new, what is back and what has gone.

use std::collections::BTreeSet;

use super::{FindingStatus, QueuedFinding, SeenIn};
use crate::git::Files;
use crate::harness::records::Records;
use crate::journal::{Score, now_ms};
use crate::util::text::{clip, fingerprint, one_line};

const MAX_OPEN: usize = 2000;
const MAX_CLOSED: usize = 2000;
const MAX_TEXT_BYTES: usize = 1000;

/// One run of a team that only looks.
pub struct Discovery<'a> {
    team: &'a str,
    files: &'a Files,
    /// A fingerprint of those.
    project: String,
}

/// What a step's report says.
pub enum Sighting<'a> {
    Found(&'a str),
    /// The finding with this id no longer holds.
    Gone(&'a str),
}

impl<'a> Discovery<'a> {
    pub fn new(team: &'a str, files: &'a Files) -> Self {
        let listing: String = files.iter().map(|(path, blob)| format!("{path} {}\n", blob.key())).collect();
        Self { team, files, project: fingerprint(&listing) }
    }

    /// Whether a specialist's finding may have been mended: its file has changed, or any file if it names none.
    pub fn should_check(&self, finding: &QueuedFinding) -> bool {
        let now = self.seen_in(&finding.text);
        let is_same = |then: &SeenIn| if then.path.is_some() { then.file == now.file } else { *then == now };
        finding.output.is_none() && finding.closed.is_none() && !finding.seen_in.as_ref().is_some_and(is_same)
    }

    /// `scores` are those of all the contract's commands, and `checked` the ids that the specialists were asked to
    /// check. Opens at most `room` findings, and returns how many more there were.
    pub fn record(
        &self,
        records: &mut Records,
        scores: &[Score],
        sightings: &[(&str, Sighting)],
        checked: &[String],
        room: usize,
    ) -> usize {
        for known in records.findings.iter_mut().filter(|known| known.team == self.team && known.closed.is_none()) {
            match self.why_gone(known, scores, sightings) {
                Some(reason) => known.close(FindingStatus::Gone, reason),
                None if checked.contains(&known.id) => known.seen_in = Some(self.seen_in(&known.text)),
                None => {}
            }
        }
        let open = records.findings.iter().filter(|finding| finding.closed.is_none()).count();
        let (mut room, mut left_out) = (room.min(MAX_OPEN.saturating_sub(open)), BTreeSet::new());
        for found in self.found(scores, sightings) {
            let sought = identity(&found);
            let is_it = |known: &QueuedFinding| {
                known.team == self.team && (identity(known) == sought || is_cited(&known.id, &found.text))
            };
            match records.findings.iter().position(is_it).map(|index| &mut records.findings[index]) {
                Some(known) if known.is_dismissed() => {}
                Some(known) if known.closed.is_none() => self.see_again(known, found),
                _ if room == 0 => _ = left_out.insert(sought),
                Some(known) => {
                    known.reopen();
                    self.see_again(known, found);
                    room -= 1;
                }
                None => {
                    let id = records.next_finding_id();
                    records.findings.push(QueuedFinding { id, ..found });
                    room -= 1;
                }
            }
        }
        forget_the_oldest_closed(&mut records.findings);
        left_out.len()
    }

    /// The contract's commands cost nothing, so what they fail comes first.
    fn found(&self, scores: &[Score], sightings: &[(&str, Sighting)]) -> Vec<QueuedFinding> {
        let finding = |found_by: &str, text: &str| QueuedFinding {
            team: self.team.to_owned(),
            found_by: found_by.to_owned(),
            at: now_ms(),
            text: clip(&one_line(text), MAX_TEXT_BYTES),
            ..QueuedFinding::default()
        };
        let by_command = scores.iter().filter(|score| score.falls_short()).map(|score| {
            let words = score.to_string();
            let (headline, output) = words.split_once('\n').unwrap_or((&words, ""));
            let start = output.lines().next().map(|line| format!(": {}", clip(line, 200))).unwrap_or_default();
            QueuedFinding {
                output: Some(output.to_owned()),
                ..finding(&score.dimension, &format!("{headline}{start}"))
            }
        });
        let by_specialist = sightings.iter().filter_map(|(step, sighting)| match sighting {
            Sighting::Found(text) => Some(QueuedFinding { seen_in: Some(self.seen_in(text)), ..finding(step, text) }),
            Sighting::Gone(_) => None,
        });
        by_command.chain(by_specialist).collect()
    }

    fn why_gone(&self, finding: &QueuedFinding, scores: &[Score], sightings: &[(&str, Sighting)]) -> Option<String> {
        if finding.output.is_some() {
            return match scores.iter().find(|score| score.dimension == finding.found_by) {
                Some(score) => score.is_met().then(|| "its command passes".into()),
                None => Some("the sprint contract no longer has its command".into()),
            };
        }
        // Nothing can have been mended in a project that has not changed, whatever a model says.
        let has_changed = finding.seen_in.as_ref().is_none_or(|then| then.project != self.project);
        let says_so = |sighting: &Sighting| matches!(sighting, Sighting::Gone(id) if *id == finding.id);
        let (step, _) = sightings.iter().find(|(_, sighting)| has_changed && says_so(sighting))?;
        Some(format!("{step} found that it no longer holds"))
    }

    /// A finding starts with its path, perhaps in quotes or with a line number.
    fn seen_in(&self, text: &str) -> SeenIn {
        let first = text.split(':').next().unwrap_or_default();
        let named = [first].into_iter().chain(first.split_whitespace().next());
        let mut paths = named.map(|path| path.trim_matches(['`', '*', '"', ',', ' ']).trim_start_matches("./"));
        let (path, file) = paths.find_map(|path| Some((path.to_owned(), self.files.get(path)?.key()))).unzip();
        SeenIn { project: self.project.clone(), path, file }
    }

    /// A specialist's finding keeps its first words. A command's has its latest score and output.
    fn see_again(&self, known: &mut QueuedFinding, again: QueuedFinding) {
        if again.output.is_some() {
            (known.text, known.output) = (again.text, again.output);
        } else if known.output.is_none() && identity(known) == identity(&again) {
            known.seen_in = Some(self.seen_in(&known.text));
        }
    }
}

/// What makes two findings of a team the same: the command's dimension, or else the words.
fn identity(finding: &QueuedFinding) -> String {
    match finding.output {
        Some(_) => format!("command {}", finding.found_by),
        None => finding.text.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase(),
    }
}

/// A model may repeat a known finding as it was shown it, with the id in brackets.
fn is_cited(id: &str, text: &str) -> bool {
    let mark = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
    mark.is_some_and(|(_, mark)| mark.split(',').next() == Some(id))
}

/// A dismissal is the user's word, so it goes last.
fn forget_the_oldest_closed(findings: &mut Vec<QueuedFinding>) {
    let closed = findings.iter().filter_map(|own| Some((own.is_dismissed(), own.closed.as_ref()?.at, own.id.clone())));
    let surplus: BTreeSet<String> =
        BTreeSet::from_iter(closed).into_iter().rev().skip(MAX_CLOSED).map(|(.., id)| id).collect();
    findings.retain(|finding| !surplus.contains(&finding.id));
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::git::Store;

    #[test]
    fn whatever_is_reported_an_id_keeps_its_meaning_and_a_dismissal_stands() {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut random) = (Store::open_bare(folder.path()).unwrap(), fastrand::Rng::with_seed(21));
        let texts = Vec::from_iter((0..12).map(|number| format!("a.py: fault {number}")));
        let ids = Vec::from_iter((1..=12).map(|number| format!("F{number}")));
        let (mut records, mut meanings, mut dismissed) = (Records::default(), HashMap::new(), BTreeSet::new());
        for _ in 0..300 {
            let files = Files::from([("a.py".into(), store.add(&[random.u8(..3)]).unwrap())]);
            let sighting = |_| match random.bool() {
                true => ("a", Sighting::Found(&texts[random.usize(..12)])),
                false => ("a", Sighting::Gone(&ids[random.usize(..12)])),
            };
            let (sightings, before) = (Vec::from_iter((0..4).map(sighting)), records.findings.clone());
            let discovery = Discovery::new("crew", &files);
            discovery.record(&mut records, &[], &sightings, &[], 2);
            assert!(records.findings.len() <= before.len() + 2);
            for (old, new) in before.iter().zip(&records.findings) {
                let is_unchanged = old.seen_in.as_ref().unwrap().project == discovery.project;
                assert!(!(old.closed.is_none() && is_unchanged && new.closed.is_some()), "{new:?}");
            }
            for finding in &mut records.findings {
                assert_eq!(*meanings.entry(finding.text.clone()).or_insert(finding.id.clone()), finding.id);
                assert_eq!(finding.is_dismissed(), dismissed.contains(&finding.id));
                if random.usize(..400) == 0 {
                    finding.close(FindingStatus::Dismissed, "");
                    dismissed.insert(finding.id.clone());
                }
            }
        }
        assert!(records.findings.len() == 12 && !dismissed.is_empty());
    }

    #[test]
    fn closed_findings_take_no_room_from_new_ones_and_dismissals_are_forgotten_last() {
        let (files, mut records) = (Files::new(), Records::default());
        for number in 0..=MAX_CLOSED {
            let mut old = QueuedFinding { id: records.next_finding_id(), ..QueuedFinding::default() };
            old.close(if number == 0 { FindingStatus::Dismissed } else { FindingStatus::Gone }, "");
            records.findings.push(old);
        }
        let left_out = Discovery::new("crew", &files).record(&mut records, &[], &[("a", Sighting::Found("x"))], &[], 5);
        assert_eq!((left_out, records.findings.len()), (0, MAX_CLOSED + 1));
        assert_eq!([&records.findings[0].id, &records.findings[MAX_CLOSED].id], ["F1", "F2002"]);
    }
}
