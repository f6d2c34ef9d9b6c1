//! Runs tests on a throwaway copy of a tree, and says what is wrong with the result.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use tempfile::TempDir;

use super::Baseline;
use crate::base::text::clip;
use crate::language::{Bench, Order, Outcome, Source, Suite, TestResult, TestRun};
use crate::project::{FailedTest, Project, SuiteResult};
use crate::repo::{Files, Folder};

pub const NO_TEST: &str = "no test was run";
const EXPLAINED_FAILURES: usize = 6;
const NAMED_TESTS: usize = 8;

pub struct Trial<'a> {
    project: &'a Project,
    paths: Vec<String>,
    tree: PathBuf,
    scratch: PathBuf,
    _root: TempDir,
}

impl<'a> Trial<'a> {
    /// `files` includes the shared ones.
    pub fn new(project: &'a Project, files: &Files) -> Result<Self> {
        let root = project.spec.dir.scratch()?;
        let (tree, scratch) = (Folder::create(&root.path().join("repo"))?, Folder::create(&root.path().join("tmp"))?);
        project.store.export(files, &tree)?;
        let (tree, scratch) = (tree.path().to_owned(), scratch.path().to_owned());
        Ok(Self { project, paths: files.keys().cloned().collect(), tree, scratch, _root: root })
    }

    pub async fn bench(&self) -> Result<Bench<'_>> {
        self.project.bench(&self.tree, &self.scratch).await
    }

    pub async fn run(&self, order: &Order<'_>, extra_time: Duration) -> Result<TestRun> {
        let mut bench = self.bench().await?;
        bench.extend_time_limit(extra_time);
        let paths: Vec<&str> = self.paths.iter().map(String::as_str).collect();
        self.project.spec.languages.run_tests(&bench, &paths, order).await
    }

    /// Runs the tests among `files` as they are written. One test may take a fifth of a module's time.
    pub async fn run_all(&self, files: &[Source], helpers: &[Source], modules: usize) -> Result<(Suite, TestRun)> {
        let languages = &self.project.spec.languages;
        let mut suite = languages.read_tests(&[files, helpers].concat());
        let paths: Vec<&str> =
            files.iter().map(|(path, _)| path.as_str()).filter(|path| languages.is_test(path)).collect();
        let own: HashSet<&str> = paths.iter().copied().collect();
        suite.cases.retain(|case| own.contains(case.file.as_str()));
        let limit = Duration::from_secs(self.project.settings.runtime.test_timeout_s.get());
        let order = Order { files: &paths, suite: &suite, limit_per_test: limit / 5, is_hollow: false };
        let mut run = self.run(&order, limit * (modules.max(1) as u32 - 1)).await?;
        languages.add_reported_tests(&mut suite, &mut run, files);
        Ok((suite, run))
    }
}

pub fn test_code(project: &Project, files: &Files) -> Result<Vec<Source>> {
    let languages = &project.spec.languages;
    project.sources(files, |path| languages.is_test(path) || languages.is_code(path) && languages.is_for_tests(path))
}

/// Every test among `files`, which include the shared ones. Harm to earlier tests is among the findings.
pub async fn whole_suite(project: &Project, files: &Files, modules: usize) -> Result<SuiteResult> {
    let result = run_suite(project, files, modules).await?;
    let findings = result.findings.iter().cloned().chain(result.harm.iter().map(ToString::to_string));
    Ok(SuiteResult { findings: super::shortened(findings.collect()), ..result })
}

/// A pass is remembered, and a failure is tried afresh.
pub async fn run_suite(project: &Project, files: &Files, modules: usize) -> Result<SuiteResult> {
    let mut last = project.last_suite.lock().await;
    if let Some((_, result)) = last.as_ref().filter(|(tested, _)| tested == files) {
        return Ok(result.clone());
    }
    let (mut suite, mut run) = Trial::new(project, files)?.run_all(&test_code(project, files)?, &[], modules).await?;
    let harm = if project.base.exists() {
        Baseline::of(project).await?.set_apart(project, &mut suite, &mut run)
    } else {
        Vec::new()
    };
    let mut findings = findings(&suite, &run);
    let needs_tests = project.spec.plan.modules.iter().any(|module| module.automatic_items().next().is_some());
    findings.extend((needs_tests && run.results.is_empty() && findings.is_empty()).then(|| NO_TEST.to_owned()));
    if !findings.is_empty() {
        super::require_fair_trial(project, &findings)?;
    }
    let failures = run.results.iter().filter(|result| result.outcome != Outcome::Passed);
    let failed = failures.map(|result| {
        let case = suite.cases.iter().find(|test| case(result) == (&test.file, &test.name));
        FailedTest {
            file: result.file.clone(),
            line: case.map_or(1, |case| case.line),
            name: result.name.clone() + &result.variant,
        }
    });
    let result =
        SuiteResult { passed: passes(&run), findings: super::shortened(findings), failed: failed.collect(), harm };
    if result.findings.is_empty() {
        *last = Some((files.clone(), result.clone()));
    }
    Ok(result)
}

/// For a repository whose tests did not run before the task, so that nothing can be set apart.
pub async fn run_without_baseline(project: &Project, files: &Files) -> Result<SuiteResult> {
    let (suite, run) = Trial::new(project, files)?.run_all(&test_code(project, files)?, &[], 1).await?;
    Ok(SuiteResult {
        passed: passes(&run),
        findings: super::shortened(findings(&suite, &run)),
        ..SuiteResult::default()
    })
}

pub fn passes(run: &TestRun) -> usize {
    run.results.iter().filter(|result| result.outcome == Outcome::Passed).count()
}

/// The file and name of each test case that passed in all its variants.
pub fn passed(run: &TestRun) -> HashSet<(&str, &str)> {
    let cases = |passed: bool| -> HashSet<_> {
        run.results.iter().filter(|result| (result.outcome == Outcome::Passed) == passed).map(case).collect()
    };
    if run.fault.is_some() { HashSet::new() } else { &cases(true) - &cases(false) }
}

pub fn case(result: &TestResult) -> (&str, &str) {
    (&result.file, &result.name)
}

pub fn findings(suite: &Suite, run: &TestRun) -> Vec<String> {
    if let Some(fault) = &run.fault {
        return run.errors.iter().chain([fault]).cloned().collect();
    }
    // Tests that fail alike, or in several variants, share one explanation.
    let mut groups: IndexMap<(&str, bool), Vec<&TestResult>> = IndexMap::new();
    let mut explained = HashSet::new();
    for result in run.results.iter().filter(|result| result.outcome != Outcome::Passed) {
        if explained.insert(case(result)) {
            let error = result.detail.lines().last().filter(|last| last.contains("Error") && !last.contains("assert"));
            groups
                .entry((error.unwrap_or(&result.detail), result.outcome == Outcome::Skipped))
                .or_default()
                .push(result);
        }
    }
    let failures = groups.values().enumerate().map(|(index, group)| describe(group, index < EXPLAINED_FAILURES));
    let mut findings: Vec<String> = run.errors.iter().cloned().chain(failures).collect();

    let ran: HashSet<_> = run.results.iter().map(case).collect();
    let mut seen = HashSet::new();
    for test in suite.cases.iter().filter(|test| !ran.contains(&(test.file.as_str(), ""))) {
        let key = (test.file.as_str(), test.name.as_str());
        if !seen.insert(key) {
            findings.push(format!("{}::{} is defined twice, so only one runs", test.file, test.name));
        } else if !ran.contains(&key) && run.errors.is_empty() {
            findings.push(format!("{}::{} was never run", test.file, test.name));
        }
    }
    findings
}

fn describe(group: &[&TestResult], in_full: bool) -> String {
    let first = group[0];
    let others: Vec<&str> = group[1..]
        .iter()
        .map(|result| if result.name.is_empty() { &result.file } else { &result.name }.as_str())
        .collect();
    let likewise = match others.len() {
        0 => String::new(),
        1..=NAMED_TESTS => format!("\nlikewise {}", others.join(", ")),
        many => format!("\nlikewise {many} more tests"),
    };
    let test = format!("{}::{}{}", first.file, first.name, clip(&first.variant, 100));
    let lines: Vec<String> = first.detail.lines().map(|line| clip(line, 300)).collect();
    let detail = if in_full { clip(&lines.join("\n"), 800) } else { lines.last().cloned().unwrap_or_default() };
    match first.outcome {
        Outcome::Skipped => format!("{test} was skipped or expected to fail, which is not a pass{likewise}"),
        _ if first.name.is_empty() => format!("{} does not load:\n{detail}{likewise}", first.file),
        _ => format!("{test} failed:\n{detail}{likewise}"),
    }
}
