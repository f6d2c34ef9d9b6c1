//! An acceptance item cites statements of the PRD by their ids in brackets, as in `[R3, FR-2, R7-R9]`.

use std::collections::BTreeSet;

use super::statements::{PREFIX, Statement, Statements};
use super::{Item, Plan};
use crate::util::text::{clip, one_line};

/// Of one statement in an item. Its executor and auditor have all of it, in the PRD.
const MAX_QUOTED_BYTES: usize = 400;
const MAX_QUOTED: usize = 8;

/// What stands in each pair of brackets, at its commas. `rows[R2]` is code.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let opened = text.match_indices('[').filter(|(at, _)| !text[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()));
    let inside = opened.filter_map(|(at, _)| Some(text[at + 1..].split_once(']')?.0));
    inside.flat_map(|list| list.split([',', ';'])).map(str::trim)
}

fn number(id: &str) -> Option<usize> {
    id.strip_prefix(PREFIX)?.parse().ok()
}

impl Statements {
    /// The positions of those that one id or range names.
    fn named(&self, name: &str) -> Vec<usize> {
        let range = || {
            let mut cuts = name.match_indices(['-', '–']).map(|(at, dash)| (&name[..at], &name[at + dash.len()..]));
            cuts.find_map(|(first, last)| {
                let (first, last) = (first.trim(), last.trim());
                let stem = first.trim_end_matches(|c: char| c.is_ascii_digit());
                let [from, to] = [first, last].map(|id| id.strip_prefix(stem).unwrap_or(id).parse::<usize>().ok());
                let (width, numbers) = (first.len() - stem.len(), (from?..=to?).take(10_000));
                let ids = numbers.filter_map(|number| self.by_id.get(&format!("{stem}{number:0width$}")));
                Some(ids.flatten().copied().collect())
            })
        };
        self.by_id.get(name).cloned().or_else(range).unwrap_or_default()
    }

    pub fn among<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<&Statement> {
        let positions: BTreeSet<usize> = names.into_iter().flat_map(|name| self.named(name)).collect();
        positions.into_iter().map(|index| &self.all[index]).collect()
    }

    pub fn cited_by(&self, item: &Item) -> Vec<&Statement> {
        self.among(names_in(item.as_written()))
    }

    /// An item that only cites gets the words of what it cites, for all who read it.
    pub fn spell_out(&self, item: &mut Item) {
        let cited = self.cited_by(item);
        if item.only_cites() && !cited.is_empty() {
            let quote = |it: &&Statement| clip(&one_line(&it.text), MAX_QUOTED_BYTES);
            let quotes = cited.iter().take(MAX_QUOTED).map(quote).chain((cited.len() > MAX_QUOTED).then(|| "…".into()));
            let text = format!("{} {}", Vec::from_iter(quotes).join(" "), item.as_written().trim());
            item.cites = Some(std::mem::replace(&mut item.text, text));
        }
    }

    /// The ids that the plan uses as those of statements, and that no statement has.
    pub fn unknown_in(&self, plan: &Plan) -> Vec<String> {
        let cited = plan.modules.iter().flat_map(|module| {
            let is_an_id = |name: &str| name.split(['-', '–']).next().and_then(number).is_some();
            let names = module.acceptance.iter().flat_map(move |item| {
                names_in(item.as_written()).filter(move |name| item.only_cites() || is_an_id(name))
            });
            names.map(|name| (module.id.as_str(), name))
        });
        let marked = plan.marks().into_iter().flat_map(|(key, names)| names.iter().map(move |name| (key, &**name)));
        let unknown = cited.chain(marked).filter(|(_, name)| self.named(name).is_empty());
        unknown.map(|(place, name)| format!("{place}: the PRD has no statement {name}; take it out")).collect()
    }

    /// Those that no item cites and that are not marked. None if the plan cites nothing at all.
    pub fn unplanned(&self, plan: &Plan) -> Option<Vec<&Statement>> {
        let items = plan.modules.iter().flat_map(|module| &module.acceptance);
        let mut planned: BTreeSet<usize> =
            items.flat_map(|item| names_in(item.as_written())).flat_map(|name| self.named(name)).collect();
        planned.first()?;
        planned.extend(plan.background.iter().chain(&plan.out_of_scope).flat_map(|name| self.named(name)));
        Some(self.all.iter().enumerate().filter(|(index, _)| !planned.contains(index)).map(|(_, it)| it).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Prd;

    #[test]
    fn ids_ranges_and_headings_are_cited_and_code_is_not() {
        let text = "One.\n\nTwo.\n\nThree.\n\nFR-01: a\nFR-02: b\n## US-7: Login\nFour.\n### More\nFive.\n";
        let statements = Statements::of(&Prd::parse(text.into()), &mut Default::default());
        let cited =
            |text| Vec::from_iter(statements.among(names_in(text)).into_iter().map(|it| it.id.as_str())).join(" ");
        assert_eq!(cited("[R3, R1] and rows[R2]"), "R1 R3");
        assert_eq!([cited("[R2-R3]"), cited("[R2–3]"), cited("[FR-01-FR-02]")], ["R2 R3", "R2 R3", "FR-01 FR-02"]);
        assert_eq!([cited("it logs in [US-7]"), cited("[R9] [1-2] [")], ["R4 R5", ""]);

        let mut item = Item::automatic("A1".into(), "[R1-R2]".into());
        statements.spell_out(&mut item);
        assert_eq!(item.text, "One. Two. [R1-R2]");
    }
}
