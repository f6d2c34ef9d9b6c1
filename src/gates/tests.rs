//! The tests pass: a module's own, each item's, and the whole suite.

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;

use super::subjects::on_top;
use super::test_copy::{TestCopy, test_code};
use super::{Baseline, Evidence, Finding, Gate, Gates, Level, ModuleWork, WholeRepository};
use crate::git::Files;
use crate::journal::FindingKind;
use crate::syntax::{Suite, TestCase};
use crate::toolchain::{Outcome, TestResult, TestRun};
use crate::util::ModuleId;
use crate::util::text::words;

/// How a run of the whole suite went.
#[derive(Clone, Debug, Default)]
pub struct SuiteResult {
    pub passed: usize,
    pub findings: Vec<Finding>,
}

/// The module's tests, and those that the repository had before, since any of them may be harmed.
pub struct TestsPass;

#[async_trait]
impl Gate<ModuleWork<'_>> for TestsPass {
    fn name(&self) -> &'static str {
        "tests"
    }

    async fn check(&self, work: &ModuleWork, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, languages) = (work.project(), &work.project().spec.languages);
        let (earlier, upstream): (Files, Files) =
            work.upstream.clone().into_iter().partition(|(path, _)| project.base.files.contains_key(path));
        // Upstream's helpers may do the asserting.
        let is_helper =
            |path: &str| languages.is_code(path) && languages.is_for_tests(path) && languages.may_help(path);
        let (tests, helpers) =
            (test_code(project, &on_top(&earlier, &work.own))?, project.sources(&upstream, is_helper)?);
        let (mut suite, mut run) = work.copy().await?.run_all(&tests, &helpers, 1).await?;
        let baseline = work.gates.baseline().await?;
        let mut findings = baseline.set_apart(project, &mut suite, &mut run);
        if baseline.has_tests() {
            suite.helpers.retain(|helper| is_called(helper, &suite.cases));
        }
        findings.extend(faults(&suite, &run));

        suite.cases.retain(|case| work.own.contains_key(&case.file));
        for case in suite.cases.iter().filter(|case| !case.asserts_something) {
            let complaint = "asserts nothing that could fail";
            findings.push(Finding::of_test(FindingKind::TestAssertsNothing, &case.file, &case.name, complaint));
        }
        // A command that failed may not have reported its tests.
        let are_all_known = run.errors.is_empty() || !project.spec.packages.test_runner.finds_its_own_tests();
        let passed = passed(&run);
        for (item, level) in &mut evidence.levels {
            let tests: Vec<&TestCase> = suite.cases.iter().filter(|case| case.items.contains(item)).collect();
            let shows_it = |case: &&TestCase| case.asserts_something && passed.contains(&(&*case.file, &*case.name));
            if tests.is_empty() && are_all_known {
                let text = format!("{item} has no test named for it");
                findings.push(Finding { item: item.clone(), ..Finding::new(FindingKind::ItemWithoutTest, text) });
            } else if !tests.is_empty() && tests.iter().all(shows_it) {
                *level = Level::Tested;
            }
        }
        (evidence.tests_passed, evidence.suite, evidence.run) = (passes(&run), suite, run);
        Ok(findings)
    }
}

/// A module that was sent back also passes together with the modules beside which it failed.
pub struct PassesBeside<'a>(pub &'a [ModuleId]);

#[async_trait]
impl Gate<ModuleWork<'_>> for PassesBeside<'_> {
    fn name(&self) -> &'static str {
        "suite"
    }

    fn needs_a_clean_slate(&self) -> bool {
        true
    }

    async fn check(&self, work: &ModuleWork, _: &mut Evidence) -> Result<Vec<Finding>> {
        let (Self(companions), project) = (self, work.project());
        if companions.is_empty() {
            return Ok(Vec::new());
        }
        let together = project.complete(on_top(&project.files_beside(&work.module.id, companions)?, &work.own))?;
        Ok(work.gates.suite(&together, companions.len()).await?.findings)
    }
}

/// Every test of the whole repository.
pub struct SuitePasses;

impl SuitePasses {
    pub const NAME: &'static str = "suite";
}

#[async_trait]
impl Gate<WholeRepository<'_>> for SuitePasses {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    async fn check(&self, delivery: &WholeRepository, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let result = delivery.gates.suite(delivery.files, delivery.modules).await?;
        evidence.tests_passed = result.passed;
        Ok(result.findings)
    }
}

impl Gates {
    /// Runs every test among `files`, which include the generated ones. A pass is remembered, and a failure is not.
    pub async fn suite(&self, files: &Files, modules: usize) -> Result<SuiteResult> {
        let mut last = self.last_suite.lock().await;
        if let Some((_, result)) = last.as_ref().filter(|(tested, _)| tested == files) {
            return Ok(result.clone());
        }
        let result = self.suite_against(self.baseline().await?, files, modules).await?;
        if result.findings.iter().all(Finding::is_about_an_earlier_test) {
            *last = Some((files.clone(), result.clone()));
        }
        Ok(result)
    }

    /// An empty baseline excuses nothing.
    pub async fn suite_against(&self, baseline: &Baseline, files: &Files, modules: usize) -> Result<SuiteResult> {
        let project = &*self.project;
        let (mut suite, mut run) =
            TestCopy::new(project, files)?.run_all(&test_code(project, files)?, &[], modules).await?;
        let harm = baseline.set_apart(project, &mut suite, &mut run);
        let mut findings = faults(&suite, &run);
        let needs_tests = project.spec.plan.modules.iter().any(|module| module.automatic_items().next().is_some());
        if needs_tests && run.results.is_empty() && findings.is_empty() {
            findings.push(Finding::new(FindingKind::NoTestRan, "no test was run"));
        }
        super::require_fair_trial(project, &findings)?;
        Ok(SuiteResult { passed: passes(&run), findings: [findings, harm].concat() })
    }
}

fn passes(run: &TestRun) -> usize {
    run.results.iter().filter(|result| result.outcome == Outcome::Passed).count()
}

/// The file and name of each test case that passed in all its variants.
fn passed(run: &TestRun) -> HashSet<(&str, &str)> {
    let cases = |passed: bool| -> HashSet<_> {
        run.results.iter().filter(|result| (result.outcome == Outcome::Passed) == passed).map(case).collect()
    };
    if run.fault.is_some() { HashSet::new() } else { &cases(true) - &cases(false) }
}

pub fn case(result: &TestResult) -> (&str, &str) {
    (&result.file, &result.name)
}

fn is_called(helper: &str, tests: &[TestCase]) -> bool {
    helper.split(':').next().is_some_and(|name| tests.iter().any(|test| words(&test.source).any(|word| word == name)))
}

/// All that is wrong with a run of these tests.
fn faults(suite: &Suite, run: &TestRun) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        run.errors.iter().map(|error| Finding::new(FindingKind::BuildError, error)).collect();
    if let Some(fault) = &run.fault {
        findings.push(Finding::new(FindingKind::BrokenRun, fault));
        return findings;
    }
    for result in run.results.iter().filter(|result| result.outcome != Outcome::Passed) {
        let kind = match result.outcome {
            Outcome::Skipped => FindingKind::TestSkipped,
            _ if result.name.is_empty() => FindingKind::FileDoesNotLoad,
            _ => FindingKind::TestFailed,
        };
        let written = suite.cases.iter().find(|test| case(result) == (&test.file, &test.name));
        let TestResult { file, name: test, variant, detail, .. } = result.clone();
        findings.push(Finding {
            file,
            line: written.map_or(1, |test| test.line),
            test,
            variant,
            ..Finding::new(kind, detail)
        });
    }
    let ran: HashSet<_> = run.results.iter().map(case).collect();
    let mut seen = HashSet::new();
    for TestCase { file, name, .. } in suite.cases.iter().filter(|test| !ran.contains(&(test.file.as_str(), ""))) {
        if !seen.insert((file, name)) {
            findings.push(Finding::of_test(
                FindingKind::TestDefinedTwice,
                file,
                name,
                "is defined twice, so only one runs",
            ));
        } else if !ran.contains(&(file.as_str(), name.as_str())) && run.errors.is_empty() {
            findings.push(Finding::of_test(FindingKind::TestNeverRan, file, name, "was never run"));
        }
    }
    findings
}
