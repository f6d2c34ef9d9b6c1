//! task.yaml as the planner of a change is shown it: whole only for the modules that the change seems to touch.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use crate::project::Spec;
use crate::spec::Module;
use crate::util::text::terms;

/// A shorter plan costs less than the request in which the planner would read the rest.
const MAX_WHOLE_BYTES: usize = 8000;
const MAX_TOUCHED: usize = 3;
const LONG_KEYS: [&str; 2] = ["acceptance:", "contract:"];

/// The modules whose entries and sections share the rarest words with `topic`. All of them in a short plan.
pub fn touched<'a>(spec: &'a Spec, topic: &str) -> Vec<&'a Module> {
    let (modules, asked) = (&spec.plan.modules, HashSet::<String>::from_iter(terms(topic)));
    if spec.plan.text.len() <= MAX_WHOLE_BYTES {
        return modules.iter().collect();
    }
    let shared = |module: &Module| -> HashSet<String> {
        let text =
            json!([module.name, module.objective, module.acceptance, module.contract, spec.prd.quote(&module.covers)]);
        terms(&text.to_string().replace("\\n", " ")).filter(|term| asked.contains(term)).collect()
    };
    let (shared, mut spread) = (Vec::from_iter(modules.iter().map(shared)), HashMap::<&String, u64>::new());
    shared.iter().flatten().for_each(|term| *spread.entry(term).or_default() += 1);
    let likeness = |terms: &HashSet<String>| terms.iter().map(|term| 1_000_000 / spread[term].pow(2)).sum::<u64>();
    let mut ranked = Vec::from_iter(shared.iter().map(likeness).zip(modules));
    ranked.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
    let best = ranked.first().map_or(0, |(likeness, _)| *likeness);
    ranked
        .into_iter()
        .take_while(|(likeness, _)| 2 * likeness > best)
        .take(MAX_TOUCHED)
        .map(|(_, module)| module)
        .collect()
}

/// Other modules' items and contracts give way to a comment that says where to read them.
pub fn text(plan: &str, whole: &[&Module]) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut lines, mut shown, mut is_whole) = ((1..).zip(plan.lines()).peekable(), String::new(), true);
    while let Some((number, line)) = lines.next() {
        if let Some(id) = line.trim_start().strip_prefix("- id:") {
            is_whole = whole.iter().any(|module| id.trim_matches([' ', '"', '\'']) == module.id.as_str());
        }
        shown += line;
        if !is_whole && LONG_KEYS.contains(&line.trim()) {
            let is_inside = |(_, next): &(usize, &str)| {
                next.trim().is_empty()
                    || indent(next) > indent(line)
                    || indent(next) == indent(line) && next.trim_start().starts_with('-')
            };
            let count = std::iter::from_fn(|| lines.next_if(is_inside)).count();
            shown += &format!("  # not shown: read task.yaml with offset {}, limit {count}", number + 1);
        }
        shown += "\n";
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replay::Recording;
    use crate::spec::{Plan, Prd};
    use crate::util::task_dir::TaskDir;

    #[test]
    fn only_what_a_request_touches_is_shown_and_the_rest_can_be_read() {
        let (example, folder) = (Recording::example().unwrap(), tempfile::tempdir().unwrap());
        let dir = TaskDir::open(folder.path()).unwrap();
        let spec = Spec::unchecked(&dir, Plan::parse(&example.plan).unwrap(), Prd::parse(example.prd));
        let whole = touched(&spec, "let an import's rules skip rows of the bank statement");
        assert_eq!(whole[0].name, "importer");
        let shown = text(&example.plan, &whole);
        assert!(shown.len() < example.plan.len() / 2 && shown.contains(&whole[0].acceptance[0].text));

        let lines = Vec::from_iter(example.plan.lines());
        let restored =
            shown.lines().flat_map(|line| match line.split_once("  # not shown: read task.yaml with offset ") {
                Some((key, place)) => {
                    let [offset, limit] =
                        [0, 1].map(|n| place.split(", limit ").nth(n).unwrap().parse::<usize>().unwrap());
                    [&[key], &lines[offset - 1..offset - 1 + limit]].concat()
                }
                None => vec![line],
            });
        assert_eq!(Vec::from_iter(restored), lines);
    }
}
