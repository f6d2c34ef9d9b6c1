//! Chooses the faults to plant. The same code always gets the same ones, so better tests meet those that they missed.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Bench;
use crate::syntax::Fault;
use crate::toolchain::ecosystems::is_setting;
use crate::util::blocking;
use crate::util::text::fingerprint;

/// Every fault that a module's new lines can take, in the order of trying.
pub fn candidates(bench: &Bench) -> Result<Vec<Fault>> {
    let (project, languages) = (bench.project(), &bench.project().spec.languages);
    let landed = project.files_of(project.state(&bench.module.id).landed.as_slice())?;
    let is_new_source = |path: &str| {
        bench.own.get(path).is_some_and(|own| project.base.files.get(path) != Some(own))
            && languages.is_source(path)
            && !is_setting(path)
    };
    let mut all = Vec::new();
    for file in project.sources(&bench.copy.files, is_new_source)? {
        let Some(language) = languages.of_file(&file.0) else { continue };
        let earlier = [project.base.text(&project.store, &file.0), project.store.text_at(&landed, &file.0)];
        all.extend(ranked(blocking(|| language.faults(&file)), &file.1, &earlier));
    }
    all.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(all.into_iter().map(|(_, fault)| fault).collect())
}

/// Lines that have not landed come first. Then no line gets a second fault until each has one. The rest is chance.
type Rank = (bool, usize, String);

fn ranked(mut faults: Vec<Fault>, source: &str, earlier: &[String; 2]) -> Vec<(Rank, Fault)> {
    let lines: Vec<&str> = source.lines().map(str::trim).collect();
    let [on_base, landed] = earlier.each_ref().map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
    let lot = |fault: &Fault| fingerprint(&format!("{} {}", lines[fault.line - 1], fault.change));
    faults.retain(|fault| !on_base.contains(lines[fault.line - 1]));
    faults.sort_by_cached_key(lot);
    let mut taken = HashMap::<usize, usize>::new();
    let rank = |fault: Fault| {
        let turn = *taken.entry(fault.line).and_modify(|turn| *turn += 1).or_default();
        ((landed.contains(lines[fault.line - 1]), turn, lot(&fault)), fault)
    };
    faults.into_iter().map(rank).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Languages;

    #[test]
    fn faults_go_only_in_new_lines_and_first_in_those_that_have_not_landed() {
        let (python, mut random) =
            (Languages::of_any_repository().of_file("a.py").unwrap(), fastrand::Rng::with_seed(18));
        for _ in 0..50 {
            // 0 is on the base, 1 has landed since, and 2 is new.
            let ages: Vec<usize> = (0..random.usize(1..12)).map(|_| random.usize(..3)).collect();
            let text = |newest| -> String {
                let lines = ages.iter().enumerate().filter(|(_, age)| **age <= newest);
                lines.map(|(index, _)| format!("x{index} = a < {index}\n")).collect()
            };
            let mut faults = ranked(python.faults(&("a.py".into(), text(2))), &text(2), &[text(0), text(1)]);
            faults.sort_by(|a, b| a.0.cmp(&b.0));
            let found: Vec<usize> = faults.iter().map(|(_, fault)| ages[fault.line - 1]).collect();
            assert!(found.is_sorted_by(|a, b| a >= b) && !found.contains(&0));
            assert_eq!(found.len(), 3 * ages.iter().filter(|age| **age > 0).count());
            let newest = ages.iter().filter(|age| **age == 2).count();
            assert_eq!(faults[..newest].iter().map(|(_, fault)| fault.line).collect::<HashSet<_>>().len(), newest);
        }
    }
}
