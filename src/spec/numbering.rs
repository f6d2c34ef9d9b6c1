//! task.ids.yaml, which keeps the ids of the PRD's statements and the plan's items the same through edits.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Module;
use crate::util::ModuleId;
use crate::util::fs::{MEGABYTE, read_text, write_atomic};
use crate::util::secret::redact;
use crate::util::task_dir::TaskDir;
use crate::util::text::{clip, one_line, words};
use crate::util::yaml;

const VERSION: u32 = 1;
const HEADER: &str =
    "# Written by autoknit: what the ids in task.yaml and in tests' names stand for. Keep it with task.yaml.\n";
const MAX_TEXT_BYTES: usize = 300;
/// How many texts that an edit has left without a match are compared with each new one.
const MAX_COMPARED: usize = 200;

/// The ids that have been given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Numbering {
    v: u32,
    pub statements: NumberedTexts,
    /// Only once a run has begun, since before that no test bears an item's id.
    pub items: BTreeMap<ModuleId, NumberedTexts>,
}

/// A list of texts by their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NumberedTexts {
    /// No number is given twice.
    highest: usize,
    pub texts: IndexMap<String, String>,
}

impl Numbering {
    pub fn load(dir: &TaskDir) -> Result<Self, String> {
        if !dir.ids().exists() {
            return Ok(Self::default());
        }
        let text = read_text(&dir.ids(), 64 * MEGABYTE).map_err(|error| error.to_string())?;
        yaml::parse::<Self>(&text).ok().filter(|numbering| numbering.v <= VERSION).ok_or_else(|| {
            "task.ids.yaml is damaged, or a newer autoknit wrote it. Restore it, or delete it to number by position"
                .into()
        })
    }

    pub fn save(&self, dir: &TaskDir) -> Result<()> {
        write_atomic(&dir.ids(), HEADER.to_owned() + &yaml::render(&Self { v: VERSION, ..self.clone() })?)
    }

    pub fn number_items(&mut self, module: &mut Module) {
        let texts = Vec::from_iter(module.acceptance.iter().map(|item| item.text.as_str()));
        let ids = self.items.entry(module.id.clone()).or_default().renumber('A', &texts, &HashSet::new());
        module.acceptance.iter_mut().zip(ids).for_each(|(item, id)| item.id = id);
    }
}

impl NumberedTexts {
    /// Takes `texts` as the new list, and returns their ids. A text keeps the id of the same text, else of one much like
    /// it, else of the one whose place it has taken.
    pub fn renumber(&mut self, prefix: char, texts: &[&str], taken: &HashSet<String>) -> Vec<String> {
        let texts = Vec::from_iter(texts.iter().map(|text| clip(&one_line(&redact(text)), MAX_TEXT_BYTES)));
        self.texts.retain(|id, _| !taken.contains(id));
        let origins = origins(&Vec::from_iter(self.texts.values()), &texts);
        let mut unused = (self.highest + 1..).map(|number| (number, format!("{prefix}{number}")));
        let mut ids = Vec::new();
        for origin in origins {
            let kept = origin.and_then(|index| self.texts.get_index(index)).map(|(id, _)| id.clone());
            ids.extend(kept.or_else(|| {
                let (number, id) = unused.find(|(_, id)| !taken.contains(id) && !self.texts.contains_key(id))?;
                self.highest = number;
                Some(id)
            }));
        }
        self.texts = ids.iter().cloned().zip(texts).collect();
        ids
    }
}

/// For each new text, the position of the old one that it stands for.
fn origins(old: &[&String], new: &[String]) -> Vec<Option<usize>> {
    let mut places: HashMap<&String, Vec<usize>> = HashMap::new();
    old.iter().enumerate().rev().for_each(|(index, text)| places.entry(text).or_default().push(index));
    let mut origins = Vec::from_iter(new.iter().map(|text| places.get_mut(text)?.pop()));
    let mut free: BTreeMap<usize, HashSet<&str>> =
        places.into_values().flatten().map(|index| (index, words(old[index]).collect())).collect();

    let mut alike = Vec::new();
    for (index, text) in new.iter().enumerate().filter(|(index, _)| origins[*index].is_none()) {
        let own: HashSet<&str> = words(text).collect();
        for (origin, theirs) in free.iter().take(MAX_COMPARED) {
            let percent = 200 * own.intersection(theirs).count() / (own.len() + theirs.len()).max(1);
            alike.extend((percent >= 60).then_some((100 - percent, index, *origin)));
        }
    }
    alike.sort_unstable();
    for (_, index, origin) in alike {
        if origins[index].is_none() && free.remove(&origin).is_some() {
            origins[index] = Some(origin);
        }
    }

    let mut next = 0;
    for origin in &mut origins {
        *origin = origin.or_else(|| free.remove(&next).map(|_| next));
        next = origin.map_or(next, |index| index + 1);
    }
    origins
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_outlasts_rewording_and_moving_and_is_never_given_again() {
        let mut list = NumberedTexts::default();
        let mut ids = |texts: &[&str]| list.renumber('A', texts, &HashSet::new()).join(" ");
        assert_eq!(ids(&["VAT is 20 per cent.", "Notes are kept.", "It exports."]), "A1 A2 A3");
        assert_eq!(ids(&["It exports.", "It is new.", "VAT is 25 per cent.", "Nothing is stored."]), "A3 A4 A1 A2");
        assert_eq!(ids(&["It exports.", "Nothing is stored."]), "A3 A2");
        assert_eq!(ids(&["It exports.", "It is new.", "Nothing is stored."]), "A3 A5 A2");
    }

    #[test]
    fn whatever_the_edit_unchanged_texts_keep_their_ids_and_no_two_share_one() {
        let (mut random, mut list) = (fastrand::Rng::with_seed(18), NumberedTexts::default());
        for _ in 0..300 {
            let mut texts = Vec::from_iter((0..12).filter(|_| random.bool()).map(|n| format!("the text number {n}")));
            random.shuffle(&mut texts);
            let before = list.texts.clone();
            list.renumber('R', &Vec::from_iter(texts.iter().map(String::as_str)), &HashSet::new());
            assert_eq!(Vec::from_iter(list.texts.values()), Vec::from_iter(&texts));
            assert!(before.iter().all(|(id, text)| !texts.contains(text) || list.texts[id] == *text));
        }
    }
}
