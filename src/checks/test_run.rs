//! Runs tests on a throwaway copy of a tree, and says what is wrong with the result.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use tempfile::TempDir;

use crate::base::fs::require_free_space;
use crate::base::text::clip;
use crate::language::{Bench, Outcome, Suite, TestResult, TestRun};
use crate::project::{Project, SuiteResult};
use crate::repo::{Files, Folder};

const EXPLAINED_FAILURES: usize = 6;
const NAMED_TESTS: usize = 8;

pub struct Trial<'a> {
    project: &'a Project,
    tree: PathBuf,
    scratch: PathBuf,
    _root: TempDir,
}

impl<'a> Trial<'a> {
    /// The shared files are the program's own, whatever `files` holds.
    pub fn new(project: &'a Project, files: &Files) -> Result<Self> {
        let root = project.spec.dir.scratch()?;
        let (tree, scratch) = (Folder::create(&root.path().join("repo"))?, Folder::create(&root.path().join("tmp"))?);
        project.store.export(files, &tree)?;
        project.store.export(&project.scaffold(files, &[])?, &tree)?;
        Ok(Self { project, tree: tree.path().to_owned(), scratch: scratch.path().to_owned(), _root: root })
    }

    pub async fn bench(&self) -> Result<Bench<'_>> {
        self.project.bench(&self.tree, &self.scratch).await
    }

    /// One test may take a fifth of the time limit. With a limit of its own, each of that many tests may use it up.
    pub async fn run(&self, files: &[&str], limit_and_tests: Option<(Duration, u32)>) -> Result<TestRun> {
        if files.is_empty() {
            return Ok(TestRun::default());
        }
        let mut bench = self.bench().await?;
        let limit_per_test = limit_and_tests.map_or(bench.timeout / 5, |(limit, _)| limit);
        bench.timeout += limit_and_tests.map_or(Duration::ZERO, |(limit, tests)| limit * tests);
        self.project.spec.language.run_tests(&bench, files, limit_per_test).await
    }
}

/// Every test of every module, together. The same files are tested once.
pub async fn whole_suite(project: &Project, files: &Files, modules: usize) -> Result<SuiteResult> {
    let mut last = project.last_suite.lock().await;
    if let Some((_, result)) = last.as_ref().filter(|(tested, _)| tested == files) {
        return Ok(result.clone());
    }
    let language = project.spec.language;
    let test_code = project.sources(files, |path| language.is_code(path) && language.is_for_tests(path))?;
    let test_files: Vec<&str> =
        test_code.iter().map(|(path, _)| path.as_str()).filter(|path| language.is_test(path)).collect();
    // Each module's tests may take as long as they were allowed alone.
    let limit = Duration::from_secs(project.settings.runtime.test_timeout_s.get());
    let run = Trial::new(project, files)?.run(&test_files, Some((limit / 5, 5 * (modules.max(1) as u32 - 1)))).await?;
    let mut findings = findings(&language.read_tests(&test_code), &run);
    let needs_tests = project.spec.plan.modules.iter().any(|module| module.automatic_items().next().is_some());
    findings.extend((needs_tests && run.results.is_empty()).then(|| "no test was run".to_owned()));
    if !findings.is_empty() {
        require_free_space(project.spec.dir.root())?;
    }
    Ok(last.insert((files.clone(), (passes(&run), super::shortened(findings)))).1.clone())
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
        return vec![fault.clone()];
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
    let mut findings: Vec<String> =
        groups.values().enumerate().map(|(index, group)| describe(group, index < EXPLAINED_FAILURES)).collect();

    let ran: HashSet<_> = run.results.iter().map(case).collect();
    let mut seen = HashSet::new();
    for test in suite.cases.iter().filter(|test| !ran.contains(&(test.file.as_str(), ""))) {
        let key = (test.file.as_str(), test.name.as_str());
        if !seen.insert(key) {
            findings.push(format!("{}::{} is defined twice, so only one runs", test.file, test.name));
        } else if !ran.contains(&key) {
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
