//! Finds tests that were removed or changed since earlier rounds, for the auditor to weigh.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexSet;

use crate::base::text::clip;
use crate::language::Suite;
use crate::project::Project;

pub fn test_changes(project: &Project, id: &str, commit: &str) -> Result<Vec<String>> {
    let own_rounds = project.store.history(commit)?;
    // A part also answers for the tests that its items had before the split.
    let before_split = project.state(id).origins;
    let (module, now) = (project.module(id), suite_at(project, commit)?);
    let mut changes = IndexSet::new();
    for earlier in own_rounds.iter().chain(&before_split) {
        let (before, is_own) = (suite_at(project, earlier)?, own_rounds.contains(earlier));
        for old in before
            .cases
            .iter()
            .filter(|old| is_own || module.acceptance.iter().any(|item| old.items.contains(&item.id)))
        {
            let same_test = now.cases.iter().filter(|new| new.name == old.name).max_by_key(|new| new.file == old.file);
            changes.extend(match same_test {
                None => Some(format!(
                    "{} was removed or renamed; it had:\n{}",
                    old.name,
                    clip(&old.assertions.join("\n"), 1500)
                )),
                Some(new) => {
                    difference(&old.source, &new.source).map(|lines| format!("{} changed:\n{lines}", old.name))
                }
            });
        }
        if is_own
            && (!before.cases.is_empty()
                || project.spec.languages.commands.test.is_some() && !before.support.is_empty())
        {
            changes.extend(
                difference(&before.support, &now.support)
                    .map(|lines| format!("imports, fixtures or data changed:\n{lines}")),
            );
        }
    }
    Ok(changes.into_iter().collect())
}

/// With the tests' data files as part of its `support`.
fn suite_at(project: &Project, commit: &str) -> Result<Suite> {
    let languages = &project.spec.languages;
    let files = project
        .sources(&project.store.files(commit)?, |path| languages.is_for_tests(path) || languages.is_test(path))?;
    let (code, data): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| languages.is_code(path));
    let mut suite = languages.read_tests(&code);
    suite
        .support
        .extend(data.iter().flat_map(|(path, text)| text.lines().map(move |line| format!("\n{path}: {line}"))));
    Ok(suite)
}

/// Added lines count too, since an early `return` or a patch weakens a test as well as a deletion does.
fn difference(old: &str, new: &str) -> Option<String> {
    let only_in = |text: &str, other: &str, mark: char| -> Vec<String> {
        let known: HashSet<&str> = other.lines().map(str::trim_end).collect();
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !known.contains(line));
        lines.map(|line| format!("{mark} {}", line.trim())).collect()
    };
    let lines = [only_in(old, new, '-'), only_in(new, old, '+')].concat();
    (!lines.is_empty()).then(|| clip(&lines.join("\n"), 3000))
}
