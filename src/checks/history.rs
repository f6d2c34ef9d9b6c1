//! Finds tests that were removed or changed since earlier rounds, for the auditor to weigh.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexSet;

use crate::base::text::clip;
use crate::language::Suite;
use crate::project::Project;

pub fn test_changes(project: &Project, commit: &str, now: &Suite) -> Result<Vec<String>> {
    let language = project.spec.language;
    let mut changes = IndexSet::new();
    for earlier in project.store.history(commit)? {
        let before =
            language.read_tests(&project.sources(&project.store.files(&earlier)?, |path| language.is_test_code(path))?);
        for old in &before.cases {
            let same_test = now.cases.iter().filter(|new| new.name == old.name).max_by_key(|new| new.file == old.file);
            changes.extend(match same_test {
                None => Some(format!(
                    "{} was removed or renamed; it had:\n{}",
                    old.name,
                    clip(&old.assertions.join("\n"), 1500)
                )),
                Some(new) => {
                    difference(&old.source, &new.source, true).map(|lines| format!("{} changed:\n{lines}", old.name))
                }
            });
        }
        if !before.cases.is_empty() {
            changes.extend(
                difference(&before.support, &now.support, false)
                    .map(|lines| format!("fixtures or data changed:\n{lines}")),
            );
        }
    }
    Ok(changes.into_iter().collect())
}

/// Added lines count too, since an early `return` or a patch weakens a test as well as a deletion does.
fn difference(old: &str, new: &str, in_a_test: bool) -> Option<String> {
    let only_in = |text: &str, other: &str, mark: char| -> Vec<String> {
        let known: HashSet<&str> = other.lines().map(str::trim_end).collect();
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !known.contains(line));
        lines
            .filter(|line| in_a_test || !line.contains("import "))
            .map(|line| format!("{mark} {}", line.trim()))
            .collect()
    };
    let lines = [only_in(old, new, '-'), only_in(new, old, '+')].concat();
    (!lines.is_empty()).then(|| clip(&lines.join("\n"), 3000))
}
