//! A test that passes without the change does not show the change. This runs a module's tests on the code as it was.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use async_trait::async_trait;

use super::history::suite_of;
use super::hollow::run_item_tests;
use super::reach::additions;
use super::tests::{case, passed};
use super::{Evidence, Finding, Gate, Level, ModuleWork};
use crate::git::{Files, on_top};
use crate::journal::FindingKind;
use crate::syntax::{Suite, TestCase};
use crate::toolchain::{Outcome, TestResult, TestRun};
use crate::util::text::words;

/// A test that fails so has only shown that a name is new.
const ONLY_MISSING: [&str; 4] =
    ["ImportError", "ModuleNotFoundError", "Cannot find module", "does not provide an export"];

/// In an existing repository, each item has a test that fails without its change: on the base commit, or for an item
/// that a later change adds, on what the task had delivered by then.
pub struct TestsFailOnBase;

#[async_trait]
impl Gate<ModuleWork<'_>> for TestsFailOnBase {
    fn name(&self) -> &'static str {
        "base"
    }

    fn needs_a_clean_slate(&self) -> bool {
        true
    }

    async fn check(&self, work: &ModuleWork, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, mut items) = (work.project(), work.items_that_need_tests());
        items.retain(|item| evidence.levels.get(item) != Some(&Level::Unchecked));
        if !project.spec.is_a_change() || items.is_empty() {
            return Ok(Vec::new());
        }
        let delivered = project.files_of(&project.journal.view(|state| state.merged_commits.clone()))?;
        let known = HashSet::<_>::from_iter(suite_of(project, &delivered)?.cases.iter().map(TestCase::id));
        let (earlier, new): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| tests_of(&evidence.suite, item).any(|test| known.contains(&test.id())));
        // These were shown when they were new. One that undoes an earlier change rightly passes on the base.
        try_on(&project.base.files, earlier, work, evidence).await?;
        let unshown = try_on(&on_top(&project.base.files, &delivered), new, work, evidence).await?;
        let refuse = |item| {
            let text = format!(
                "{item}: its tests also pass on the code as it was before your change, so they do not show it. Make the change \
                 that {item} asks for, with a test that fails without it"
            );
            Finding { item, ..Finding::new(FindingKind::PassesOnBase, text) }
        };
        Ok(unshown.into_iter().map(refuse).collect())
    }
}

fn tests_of<'a>(suite: &'a Suite, item: &'a String) -> impl Iterator<Item = &'a TestCase> {
    suite.cases.iter().filter(|test| test.items.contains(item))
}

/// Marks the items whose tests notice the `old` code as proven, and returns those whose tests all pass on it.
async fn try_on(
    old: &Files,
    items: Vec<String>,
    work: &ModuleWork<'_>,
    evidence: &mut Evidence,
) -> Result<Vec<String>> {
    if items.is_empty() {
        return Ok(items);
    }
    let (project, suite) = (work.project(), &evidence.suite);
    let mut tree = old_code_with_new_tests(old, work)?;
    let run = run_item_tests(project, tree.clone(), suite, &evidence.run).await?;
    // One test that imports a new name keeps its whole file from loading. The others get a run with that name there.
    let new_names = add_new_declarations(old, work, &mut tree)?;
    let is_untried = |test: &TestCase| {
        run.results.iter().all(|result| case(result) != (&test.file, &test.name))
            && words(&test.source).all(|word| !new_names.contains(word))
    };
    let untried: BTreeSet<&String> = items.iter().filter(|item| tests_of(suite, item).all(is_untried)).collect();
    let second = if untried.is_empty() {
        TestRun::default()
    } else {
        run_item_tests(project, tree, suite, &evidence.run).await?
    };
    let mut unshown = Vec::new();
    for item in &items {
        let run = if untried.contains(item) { &second } else { &run };
        let passed = passed(run);
        let is_noticed = |result: &TestResult| {
            tests_of(suite, item).any(|test| case(result) == (&test.file, &test.name))
                && result.outcome == Outcome::Failed
                && !ONLY_MISSING.iter().any(|words| result.detail.contains(words))
        };
        if tests_of(suite, item).all(|test| passed.contains(&(&*test.file, &*test.name))) {
            unshown.push(item.clone());
        } else if run.results.iter().any(is_noticed) {
            evidence.levels.insert(item.clone(), Level::Proven);
        }
    }
    Ok(unshown)
}

fn old_code_with_new_tests(old: &Files, work: &ModuleWork) -> Result<Files> {
    let (project, now) = (work.project(), on_top(&work.upstream, &work.own));
    let (languages, mut tree) = (&project.spec.languages, old.clone());
    for (path, blob) in now.iter().filter(|(path, blob)| old.get(*path) != Some(blob)) {
        if languages.is_for_tests(path) {
            tree.insert(path.clone(), *blob);
        } else if let Some(language) =
            languages.of_file(path).filter(|_| languages.is_test(path) && tree.contains_key(path))
        {
            let mixed = language
                .with_present_tests(&(path.clone(), project.store.text(*blob)?), &project.store.text_at(old, path));
            tree.insert(path.clone(), blob.with_content(project.store.add(mixed.as_bytes())?));
        }
    }
    Ok(tree)
}

/// Adds to the old code what is only new, and returns its names. What the change has altered stays as it was.
fn add_new_declarations(old: &Files, work: &ModuleWork, tree: &mut Files) -> Result<HashSet<String>> {
    let (project, mut names) = (work.project(), HashSet::new());
    let now = on_top(&work.upstream, &work.own);
    for file in
        project.sources(&now, |path| project.spec.languages.is_source(path) && old.get(path) != now.get(path))?
    {
        let (symbols, imports) = additions(project, old, &file);
        names.extend(symbols.iter().map(|symbol| symbol.own_name().to_owned()));
        let declarations = symbols.into_iter().filter(|symbol| !symbol.is_member()).map(|symbol| symbol.source);
        let text = match tree.contains_key(&file.0) {
            true => [project.store.text_at(tree, &file.0)]
                .into_iter()
                .chain(imports)
                .chain(declarations)
                .collect::<Vec<_>>()
                .join("\n"),
            false => file.1,
        };
        tree.insert(file.0.clone(), now[&file.0].with_content(project.store.add(text.as_bytes())?));
    }
    Ok(names)
}
