//! Compares a module's tests with those of its earlier rounds.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexSet;

use super::Evidence;
use super::baseline::is_named;
use crate::base::text::{clip, one_line, words};
use crate::language::{Suite, TestCase};
use crate::plan::Item;
use crate::project::{Harm, Project};

const SUPPORT: &str = "imports, fixtures or data changed";

pub fn test_changes(project: &Project, id: &str, commit: &str) -> Result<Vec<String>> {
    // What came before its last landing has been weighed.
    let (mut own_rounds, landed) = (project.store.history(commit)?, project.state(id).landed);
    let since_landing = own_rounds.iter().position(|round| Some(round) == landed.as_ref()).map(|index| index + 1);
    own_rounds.truncate(if landed.as_deref() == Some(commit) { 0 } else { since_landing.unwrap_or(usize::MAX) });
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
                    clip(&old.listing.join("\n"), 1500)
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
            changes.extend(difference(&before.support, &now.support).map(|lines| format!("{SUPPORT}:\n{lines}")));
        }
    }
    Ok(changes.into_iter().collect())
}

/// During a change, earlier tests stay as they are unless it names them.
pub fn harm_to_pinned_tests(project: &Project, id: &str, commit: &str) -> Result<Vec<String>> {
    let Some(pinned) = project.state(id).pinned else { return Ok(Vec::new()) };
    let (module, now, may_break) = (project.module(id), suite_at(project, commit)?, project.tests_that_may_break());
    let harm =
        suite_at(project, &pinned)?.cases.into_iter().filter(|old| module.owns_path(&old.file)).filter_map(|old| {
            let test = format!("{}::{}", old.file, old.name);
            let mut namesakes = now.cases.iter().filter(|new| new.name == old.name).peekable();
            let harm = Harm { test: test.clone(), is_removed: namesakes.peek().is_none() }.to_string();
            (!is_named(&test, &may_break) && !namesakes.any(|new| is_same(new, &old))).then_some(harm)
        });
    Ok(harm.take(20).collect())
}

fn is_same(a: &TestCase, b: &TestCase) -> bool {
    a.name == b.name && one_line(&a.source) == one_line(&b.source)
}

/// Marks what the auditor has passed before. A test's fixtures and data are part of it, so none may have lost a line.
pub fn settle(project: &Project, id: &str, evidence: &mut Evidence) -> Result<()> {
    let (module, state) = (project.module(id), project.state(id));
    let lost_support = |change: &String| {
        change.starts_with(SUPPORT) && change.lines().any(|line| line.starts_with("- ") && !is_import(line))
    };
    let Some(landed) = state.landed.filter(|_| !evidence.test_changes.iter().any(lost_support)) else { return Ok(()) };
    let (before, earlier) = (suite_at(project, &landed)?.cases, project.earlier_spec(state.landed_from.as_ref())?);
    evidence.suite.cases.iter_mut().for_each(|new| new.was_audited = before.iter().any(|old| is_same(new, old)));
    let planned = earlier.as_ref().and_then(|spec| spec.planned(id)).unwrap_or(&module);
    let is_settled = |item: &&Item| {
        let now: Vec<_> = evidence.suite.cases.iter().filter(|case| case.items.contains(&item.id)).collect();
        let has_same_tests = now.iter().all(|case| case.was_audited)
            && now.len() == before.iter().filter(|case| case.items.contains(&item.id)).count();
        has_same_tests && planned.acceptance.contains(item)
    };
    evidence.settled = module.automatic_items().filter(is_settled).map(|item| item.id.clone()).collect();
    Ok(())
}

/// A line that brings in one more name is a changed line, but takes nothing away.
fn is_import(line: &str) -> bool {
    words(line).next().is_some_and(|first| ["import", "from", "use"].contains(&first))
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
