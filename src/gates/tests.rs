//! The tests pass: a module's own, each item's, and the whole suite.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::baseline::SetApart;
use super::reach::Reach;
use super::test_copy::{Scope, TestCopy, test_code};
use super::{Baseline, Evidence, Finding, Gate, Gates, Level, ModuleWork, WholeRepository, unchecked};
use crate::git::{Files, on_top};
use crate::journal::{FindingKind, TestCounts};
use crate::syntax::{Source, Suite, TestCase};
use crate::toolchain::{Outcome, TestResult, TestRun};
use crate::util::ModuleId;
use crate::util::text::words;

/// A suite that takes longer is run whole only at the end.
const QUICK_SUITE: Duration = Duration::from_secs(10);

/// How a run of the whole suite went.
#[derive(Clone, Debug, Default)]
pub struct SuiteResult {
    pub counts: TestCounts,
    pub findings: Vec<Finding>,
    pub excused: SetApart,
}

/// A run of tests, held against the baseline.
struct Tested {
    /// Only the new tests, and only what was not wrong before.
    suite: Suite,
    run: TestRun,
    result: SuiteResult,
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
        let (baseline, copy) = (work.gates.baseline().await?, work.copy().await?);
        let mut scope = Scope { extra_time: baseline.duration * 3, own: work.own_code_paths(), ..Scope::default() };
        if baseline.duration > QUICK_SUITE {
            let reach = Reach::of_changes(project, &copy.files)?;
            let affected = tests.iter().map(|(path, _)| path).filter(|path| reach.imports_a_change(path));
            scope.only = reach.is_traceable().then(|| affected.chain(&reach.changed).cloned().collect());
        }
        let Tested { mut suite, run, result } = work.gates.test(baseline, copy, [&tests, &helpers], &scope).await?;
        // With one module, this was the run that the merge needs.
        if let (true, None, Ok(mut last)) =
            (project.spec.is_a_change() && result.findings.is_empty(), &scope.only, work.gates.last_suite.try_lock())
        {
            *last = Some((copy.files.clone(), result.clone()));
        }
        if baseline.has_tests() {
            suite.helpers.retain(|helper| is_called(helper, &suite.cases));
        }
        let mut findings = result.findings;

        suite.cases.retain(|case| work.own.contains_key(&case.file));
        for case in suite.cases.iter().filter(|case| !case.asserts_something) {
            let complaint = "asserts nothing that could fail";
            findings.push(Finding::of_test(FindingKind::TestAssertsNothing, &case.file, &case.name, complaint));
        }
        // A command that failed may not have reported its tests.
        let are_all_known = !run.is_incomplete() || !project.spec.packages.test_runner.finds_its_own_tests();
        let (passed, needing_tests) = (passed(&run), work.items_that_need_tests());
        for (item, level) in &mut evidence.levels {
            let tests: Vec<&TestCase> = suite.cases.iter().filter(|case| case.items.contains(item)).collect();
            let shows_it = |case: &&TestCase| case.asserts_something && passed.contains(&(&*case.file, &*case.name));
            let reads_text = |case: &&TestCase| {
                unchecked::is_read_by(case, &project.store.text_at(&work.own, &case.file), &work.own)
            };
            if tests.is_empty() && !needing_tests.contains(item) {
                *level = Level::Unchecked;
            } else if tests.is_empty() && are_all_known {
                let text = format!("{item} has no test named for it");
                findings.push(Finding { item: item.clone(), ..Finding::new(FindingKind::ItemWithoutTest, text) });
            } else if !tests.is_empty() && tests.iter().all(shows_it) {
                *level = if tests.iter().all(reads_text) { Level::Unchecked } else { Level::Tested };
            }
        }
        (evidence.tests_passed, evidence.suite, evidence.run) = (result.counts.passed, suite, run);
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
        let together = project.complete(on_top(&project.files_beside(&work.module.id, companions)?, &work.own)).await?;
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
        (evidence.tests_passed, evidence.counts) = (result.counts.passed, result.counts);
        evidence.removed_tests = result.excused.removed;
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
        let extra_time = (project.test_time_limit() * (modules.max(1) as u32 - 1)).max(baseline.duration * 3);
        let (copy, tests) = (TestCopy::new(project, files)?, test_code(project, files)?);
        let mut result =
            self.test(baseline, &copy, [&tests, &[]], &Scope { extra_time, ..Scope::default() }).await?.result;
        let mut items = project.spec.plan.modules.iter().flat_map(|module| module.automatic_items());
        let needs_tests = items.any(|item| !item.is_unchanged());
        if needs_tests && result.counts == TestCounts::default() && result.findings.is_empty() {
            result.findings.push(Finding::new(FindingKind::NoTestRan, "no test was run"));
        }
        super::require_fair_trial(project, &result.findings)?;
        Ok(result)
    }

    /// An earlier test that fails gets a second run, in the same company, before anyone is blamed.
    async fn test(
        &self,
        baseline: &Baseline,
        copy: &TestCopy<'_>,
        [tests, helpers]: [&[Source]; 2],
        scope: &Scope,
    ) -> Result<Tested> {
        let project = &*self.project;
        let (mut suite, mut run) = copy.run_all(tests, helpers, scope).await?;
        let is_suspect = |result: &TestResult| result.outcome == Outcome::Failed && baseline.has_passed(result);
        if run.results.iter().any(is_suspect) {
            let (_, again) = TestCopy::new(project, &copy.files)?.run_all(tests, helpers, scope).await?;
            let passed_again = passed(&again);
            for result in
                run.results.iter_mut().filter(|result| is_suspect(result) && passed_again.contains(&case(result)))
            {
                project.warn(format!("{} failed and then passed on the same code, so it is flaky", result.id()))?;
                result.outcome = Outcome::Passed;
            }
            // The failed test may have hidden another reason for its command's exit code.
            run.failed_commands = again.failed_commands;
        }
        let (counts, mut excused) = (run.counts(), baseline.set_apart(project, scope, &mut suite, &mut run));
        let unsteady = self.flips.review(project, &copy.files, &suite.cases, &run)?;
        let findings = [faults(&suite, &run), unsteady, std::mem::take(&mut excused.harm)].concat();
        Ok(Tested { suite, run, result: SuiteResult { counts, findings, excused } })
    }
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

fn is_called(helper: &str, tests: &[TestCase]) -> bool {
    helper.split(':').next().is_some_and(|name| tests.iter().any(|test| words(&test.source).any(|word| word == name)))
}

/// All that is wrong with a run of these tests.
fn faults(suite: &Suite, run: &TestRun) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        run.errors.iter().map(|error| Finding::new(FindingKind::BuildError, error)).collect();
    for command in &run.failed_commands {
        findings.push(Finding::new(
            if command.is_lint { FindingKind::Lint } else { FindingKind::BuildError },
            command.to_string(),
        ));
    }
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
        } else if !ran.contains(&(file.as_str(), name.as_str())) && !run.is_incomplete() {
            findings.push(Finding::of_test(FindingKind::TestNeverRan, file, name, "was never run"));
        }
    }
    findings
}
