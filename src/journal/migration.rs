//! Brings the events of older journals up to the present format, as they are read. The file is never rewritten.

use super::{Entry, Event, FindingKind};

/// Before version 3, a finding was only these words.
const WORDS: [(&str, FindingKind); 11] = [
    ("meanwhile others changed", FindingKind::EditConflict),
    ("dropped, as not yours", FindingKind::Dropped),
    ("has no test named for it", FindingKind::ItemWithoutTest),
    ("asserts nothing", FindingKind::TestAssertsNothing),
    ("hollow check", FindingKind::Hollow),
    ("passed before and", FindingKind::EarlierTestChanged),
    ("was skipped or expected to fail", FindingKind::TestSkipped),
    ("does not load", FindingKind::FileDoesNotLoad),
    ("is a stub", FindingKind::Stub),
    ("contract", FindingKind::ContractBreach),
    (" failed:", FindingKind::TestFailed),
];

pub fn upgrade(entry: &mut Entry) {
    if entry.v >= 3 {
        return;
    }
    let kind = |text: &String| {
        let first_line = text.lines().next().unwrap_or_default();
        WORDS.iter().find(|(words, _)| first_line.contains(words)).map(|(_, kind)| *kind).unwrap_or_default()
    };
    match &mut entry.event {
        Event::Checked { findings, kinds, .. } => *kinds = findings.iter().map(kind).collect(),
        Event::SentBack { reasons, kinds, .. } if reasons.iter().all(|reason| reason.starts_with("project-tests")) => {
            *kinds = reasons.iter().map(kind).collect();
        }
        Event::Audited { refusals } => {
            for refusal in refusals {
                let is_item =
                    |label: &&str| label.strip_prefix('A').is_some_and(|number| number.parse::<u32>().is_ok());
                refusal.item = refusal.reason.split(": ").next().filter(is_item).map(String::from);
                refusal.kind = Some(kind(&refusal.reason)).filter(|kind| *kind == FindingKind::EditConflict);
            }
        }
        _ => {}
    }
}
