//! Compares a module's tests with those of its earlier rounds.

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexSet;

use super::baseline::is_named;
use super::{Evidence, Finding, Gate, ModuleWork};
use crate::git::Files;
use crate::journal::{FindingKind, ModuleState};
use crate::project::Project;
use crate::spec::Item;
use crate::syntax::{Suite, TestCase};
use crate::util::CommitId;
use crate::util::text::{clip, one_line, words};

/// How the message of a commit ends that puts earlier work back.
pub const RESTORING: &str = "restore earlier work";

/// During a change, earlier tests stay as they are unless it names them.
pub struct PinnedTestsKept<'a>(pub &'a ModuleState);

#[async_trait]
impl Gate<ModuleWork<'_>> for PinnedTestsKept<'_> {
    fn name(&self) -> &'static str {
        "earlier tests"
    }

    async fn check(&self, work: &ModuleWork, _: &mut Evidence) -> Result<Vec<Finding>> {
        let (Some(pinned), project) = (&self.0.pinned, work.project()) else { return Ok(Vec::new()) };
        let (now, may_break) = (suite_of(project, &work.own)?, project.tests_that_may_break());
        let mut findings = Vec::new();
        for old in suite_of(project, &project.store.files(pinned)?)?.cases {
            let namesakes: Vec<_> = now.cases.iter().filter(|new| new.name == old.name).collect();
            let is_free =
                !work.module.owns_path(&old.file) || is_named(&format!("{}::{}", old.file, old.name), &may_break);
            if !is_free && !namesakes.iter().any(|new| is_same(new, &old)) {
                let kind = if namesakes.is_empty() {
                    FindingKind::EarlierTestRemoved
                } else {
                    FindingKind::EarlierTestChanged
                };
                findings.push(Finding::of_earlier_test(kind, &old.file, &old.name));
            }
        }
        Ok(findings)
    }
}

/// For the auditor: how the tests have changed, and which items it has passed before with the same tests.
pub fn compare_with_earlier_rounds(
    project: &Project,
    state: &ModuleState,
    commit: &CommitId,
    evidence: &mut Evidence,
) -> Result<()> {
    let has_lost_support;
    (evidence.test_changes, has_lost_support) = test_changes(project, state, commit)?;
    // A test's fixtures and data are part of it.
    if has_lost_support { Ok(()) } else { settle(project, state, evidence) }
}

/// Also says whether fixtures or data have lost a line.
fn test_changes(project: &Project, state: &ModuleState, commit: &CommitId) -> Result<(Vec<String>, bool)> {
    let suite_at = |commit: &CommitId| suite_of(project, &project.store.files(commit)?);
    // What came before its last landing has been weighed.
    let (mut own_rounds, landed) = (rounds_before(project, commit)?, &state.landed);
    let since_landing = own_rounds.iter().position(|round| Some(round) == landed.as_ref()).map(|index| index + 1);
    own_rounds.truncate(if landed.as_deref() == Some(commit) { 0 } else { since_landing.unwrap_or(usize::MAX) });
    // A part also answers for the tests that its items had before the split.
    let (module, now) = (project.module(&state.node.id), suite_at(commit)?);
    let (mut changes, mut has_lost_support) = (IndexSet::new(), false);
    for earlier in own_rounds.iter().chain(&state.lineage.origins) {
        let (before, is_own) = (suite_at(earlier)?, own_rounds.contains(earlier));
        for old in before
            .cases
            .iter()
            .filter(|old| is_own || module.acceptance.iter().any(|item| old.items.contains(&item.id)))
        {
            let same_test = now
                .cases
                .iter()
                .filter(|new| new.name == old.name)
                .max_by_key(|new| (new.file == old.file, is_same(new, old)));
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
                || project.spec.packages.test_runner.finds_its_own_tests() && !before.support.is_empty())
        {
            let lines = difference(&before.support, &now.support);
            changes.extend(lines.map(|lines| format!("imports, fixtures or data changed:\n{lines}")));
            has_lost_support |= only_in(&before.support, &now.support).iter().any(|line| !is_import(line));
        }
    }
    Ok((changes.into_iter().collect(), has_lost_support))
}

/// Newest first, without those that the program has undone: no author removed their tests.
fn rounds_before(project: &Project, commit: &CommitId) -> Result<Vec<CommitId>> {
    let (store, mut kept) = (&project.store, Vec::new());
    let all = [vec![commit.clone()], store.history(commit)?].concat();
    let mut rest = &all[..];
    while let [round, older @ ..] = rest {
        kept.push(round.clone());
        rest = older;
        if store.message(round)?.trim_end().ends_with(RESTORING) {
            let files = store.files(round)?;
            let restored = older.iter().position(|earlier| store.files(earlier).is_ok_and(|it| it == files));
            rest = &older[restored.unwrap_or(0)..];
        }
    }
    Ok(kept.split_off(1))
}

fn is_same(a: &TestCase, b: &TestCase) -> bool {
    a.name == b.name && one_line(&a.source) == one_line(&b.source)
}

/// Marks what the auditor has passed before.
fn settle(project: &Project, state: &ModuleState, evidence: &mut Evidence) -> Result<()> {
    let (Some(landed), id) = (&state.landed, &state.node.id) else { return Ok(()) };
    let (module, before) = (project.module(id), suite_of(project, &project.store.files(landed)?)?.cases);
    let earlier = project.earlier_spec(state.landed_from.as_ref())?;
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
pub(super) fn suite_of(project: &Project, files: &Files) -> Result<Suite> {
    let languages = &project.spec.languages;
    let files = project.sources(files, |path| languages.is_for_tests(path) || languages.is_test(path))?;
    let (code, data): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| languages.is_code(path));
    let mut suite = project.spec.read_tests(&code);
    suite
        .support
        .extend(data.iter().flat_map(|(path, text)| text.lines().map(move |line| format!("\n{path}: {line}"))));
    Ok(suite)
}

/// Added lines count too, since an early `return` or a patch weakens a test as well as a deletion does.
fn difference(old: &str, new: &str) -> Option<String> {
    let marked =
        |mark: char, lines: Vec<&str>| lines.into_iter().map(|line| format!("{mark} {line}")).collect::<Vec<_>>();
    let lines = [marked('-', only_in(old, new)), marked('+', only_in(new, old))].concat();
    (!lines.is_empty()).then(|| clip(&lines.join("\n"), 3000))
}

fn only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let known: HashSet<&str> = other.lines().map(str::trim_end).collect();
    text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !known.contains(line)).map(str::trim).collect()
}
