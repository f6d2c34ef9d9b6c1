//! Brings the events of older journals up to the present format, as they are read. The file is never rewritten.

use serde_json::{Value, json};

use super::{Entry, Event, FindingKind};
use crate::config::{Price, python_autoknit};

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

/// One line of a journal of any version. None if it is damaged.
pub fn read(line: &[u8]) -> Option<Entry> {
    let mut entry: Entry = serde_json::from_slice(line).ok().or_else(|| without_inert_keys(line))?;
    if entry.v < 3 {
        add_kinds(&mut entry);
    }
    // Where the key is there and null, the price was looked for and not found.
    if let Event::Used { model, usage, cost_usd: cost @ None, .. } = &mut entry.event
        && !String::from_utf8_lossy(line).contains("\"cost_usd\":")
    {
        *cost = Price::at_deepseek(model).map(|price| usage.cost_at(price));
    }
    Some(entry)
}

/// Before version 3, the parts of a split were written with every key that a plan could have.
fn without_inert_keys(line: &[u8]) -> Option<Entry> {
    let mut entry: Value = serde_json::from_slice(line).ok()?;
    for child in entry.get_mut("children")?.as_array_mut()? {
        let definition = child.get_mut("definition")?;
        let mut plan = json!({"modules": definition.take()});
        python_autoknit::remove_inert_keys(&mut plan);
        *definition = plan["modules"].take();
    }
    serde_json::from_value(entry).ok()
}

fn add_kinds(entry: &mut Entry) {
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
