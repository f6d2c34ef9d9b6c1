//! Tests that pass without the code prove nothing. This takes the code away and sees which items' tests notice.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::test_copy::{Scope, TestCopy};
use super::tests::case;
use super::{Evidence, Finding, Gate, Level, ModuleWork};
use crate::git::{Files, on_top};
use crate::journal::FindingKind;
use crate::project::Project;
use crate::syntax::Suite;
use crate::toolchain::ecosystems::is_setting;
use crate::toolchain::{Outcome, Purpose, TestRequest, TestRun};
use crate::util::blocking;

/// The hollow check.
pub struct TestsNeedTheCode;

#[async_trait]
impl Gate<ModuleWork<'_>> for TestsNeedTheCode {
    fn name(&self) -> &'static str {
        "hollow"
    }

    fn needs_a_clean_slate(&self) -> bool {
        true
    }

    async fn check(&self, work: &ModuleWork, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let mut items = work.items_that_need_tests();
        items.retain(|item| evidence.levels.get(item) != Some(&Level::Unchecked));
        let proven = items.iter().filter(|item| evidence.levels.get(*item) == Some(&Level::Proven)).count();
        if proven == items.len() {
            return Ok(Vec::new());
        }
        let complaint = match run_emptied(work, &evidence.suite, &evidence.run).await? {
            Emptied::Unknown => return Ok(Vec::new()),
            Emptied::NoticedBy(noticing) if proven > 0 || items.iter().any(|item| noticing.contains(item)) => {
                let proven =
                    evidence.levels.iter_mut().filter(|(item, _)| noticing.contains(*item) && items.contains(*item));
                proven.for_each(|(_, level)| *level = Level::Proven);
                return Ok(Vec::new());
            }
            Emptied::NoticedBy(_) => {
                "every item's tests still pass; call the code in them, and assert on what it does".into()
            }
            Emptied::Fault(fault) => fault,
        };
        let text = format!("hollow check: with the module's function bodies emptied, {complaint}");
        Ok(vec![Finding::new(FindingKind::Hollow, text)])
    }
}

/// How the tests fared without the code.
enum Emptied {
    /// The items whose tests failed.
    NoticedBy(HashSet<String>),
    /// There is nothing to take away, or no telling a failed test from a failed build.
    Unknown,
    /// Why the run cannot be believed.
    Fault(String),
}

async fn run_emptied(work: &ModuleWork<'_>, suite: &Suite, real: &TestRun) -> Result<Emptied> {
    let (project, own, upstream) = (work.project(), &work.own, &work.upstream);
    let languages = &project.spec.languages;
    let delivered = || {
        own.keys().filter(|path| {
            !languages.is_for_tests(path) && !is_setting(path) && project.base.files.get(*path) != own.get(*path)
        })
    };
    let is_unparsed = suite.cases.iter().any(|test| !languages.is_code(&test.file));
    let mut replaced = emptied_functions(project, own)?;
    // A module of data or plain types loses its files instead, and one without code loses its upstream's functions.
    let loses_files = replaced.is_empty();
    if loses_files {
        let is_compiled = |path: &String| languages.of_file(path).is_some_and(|language| language.is_compiled());
        if delivered().any(|path| is_compiled(path) || project.base.files.contains_key(path)) {
            return Ok(Emptied::Unknown);
        }
        let empty = project.store.add(b"")?;
        let lost = delivered().filter(|path| !(is_unparsed && path.ends_with(".md")));
        replaced = lost.map(|path| (path.clone(), own[path].with_content(empty))).collect();
        if !delivered().any(|path| languages.is_code(path)) {
            replaced.extend(emptied_functions(project, upstream)?);
        }
    }
    let has_upstream = upstream.keys().any(|path| !project.spec.packages.is_reserved(path));
    if replaced.is_empty() && (is_unparsed || has_upstream) {
        return Ok(Emptied::Unknown);
    }
    let run = run_item_tests(project, on_top(&on_top(upstream, own), &replaced), suite, real).await?;
    let failed: HashSet<_> = run.results.iter().filter(|result| result.outcome == Outcome::Failed).map(case).collect();
    // A project's own runner may check types, or load files that cannot do without their functions.
    let is_in_doubt =
        failed.iter().any(|(_, name)| name.is_empty()) && !loses_files || run.is_incomplete() && failed.is_empty();
    if is_unparsed && (!failed.is_empty() || run.is_incomplete()) || languages.has_own_layout && is_in_doubt {
        return Ok(Emptied::Unknown);
    }
    let failed_command = run.failed_commands.first().filter(|_| !languages.has_own_layout).map(ToString::to_string);
    let build_error = run.errors.first().cloned().or(failed_command);
    if let Some(fault) = run.fault.clone().or(build_error.map(|error| format!("the code does not build: {error}"))) {
        return Ok(Emptied::Fault(fault));
    }
    let notices =
        |file: &str, name: &str| failed.contains(&(file, name)) || loses_files && failed.contains(&(file, ""));
    let noticed = suite.cases.iter().filter(|test| notices(&test.file, &test.name));
    Ok(Emptied::NoticedBy(noticed.flat_map(|test| test.items.clone()).collect()))
}

/// Runs the tests that are named for items on a tree whose code is not theirs. `real` is their run with their own.
pub(super) async fn run_item_tests(project: &Project, tree: Files, suite: &Suite, real: &TestRun) -> Result<TestRun> {
    let files: BTreeSet<&str> =
        suite.cases.iter().filter(|test| !test.items.is_empty()).map(|test| test.file.as_str()).collect();
    // A test that waits for an emptied function would wait for ever.
    let own = || real.results.iter().filter(|result| files.contains(result.file.as_str()));
    let seconds = own().map(|result| result.seconds.clamp(0.0, 3600.0));
    let limit = 3.0 + 3.0 * seconds.clone().fold(0.0, f64::max) + seconds.sum::<f64>();
    let (limit_per_test, tests) = (Duration::try_from_secs_f64(limit).unwrap_or_default(), own().count().min(1000));
    let (copy, files) = (TestCopy::new(project, &project.complete(tree).await?)?, Vec::from_iter(files));
    let request = TestRequest {
        tree: &copy.paths,
        files: &files,
        suite,
        limit_per_test,
        purpose: Purpose::Hollow,
        is_partial: true,
        is_linted: false,
        skips_build: false,
    };
    copy.run(&request, &Scope { extra_time: limit_per_test * tests as u32, ..Scope::default() }).await
}

fn emptied_functions(project: &Project, files: &Files) -> Result<Files> {
    let languages = &project.spec.languages;
    let sources = project.sources(files, |path| {
        languages.is_source(path) && !is_setting(path) && project.base.files.get(path) != files.get(path)
    })?;
    let emptied = sources.iter().filter_map(|file| {
        Some((&file.0, languages.of_file(&file.0)?.hollow(file, &project.base.text(&project.store, &file.0))?))
    });
    let stored = |(path, text): (&String, String)| {
        Ok((path.clone(), files[path].with_content(project.store.add(text.as_bytes())?)))
    };
    blocking(|| emptied.map(stored).collect())
}
