//! How the repository's tests fared before the task. What failed then is no module's fault, and what passed
//! must go on passing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::finding::only_new;
use super::test_copy::{TestCopy, test_code};
use super::{Evidence, Finding, Gate, Gates, ModuleWork};
use crate::journal::{Event, FindingKind};
use crate::project::Project;
use crate::syntax::{Suite, TestCase};
use crate::toolchain::{Outcome, TestRun};
use crate::util::error::Exit;
use crate::util::fs::write_json;
use crate::util::text::{bullets, clip, count, fingerprint, one_line};

/// A gate that excuses what it would have found before the task.
pub struct OnlyNew<G>(pub G);

#[async_trait]
impl<'a, G: Gate<ModuleWork<'a>>> Gate<ModuleWork<'a>> for OnlyNew<G> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    async fn check(&self, work: &ModuleWork<'a>, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let findings = self.0.check(work, evidence).await?;
        if findings.is_empty() || work.project().base.is_skeleton() {
            return Ok(findings);
        }
        Ok(only_new(findings, &self.0.check(&work.before(), &mut Evidence::default()).await?))
    }
}

impl Gates {
    /// Taken once, by whoever needs it first.
    pub async fn baseline(&self) -> Result<&Baseline> {
        self.baseline.get_or_try_init(|| Baseline::take(&self.project)).await
    }
}

/// The results of the base's tests. A skeleton's is empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    /// What it was taken with.
    key: String,
    /// By `file::name`: the fingerprint of each test's source, and the variants that passed and that did not.
    written: BTreeMap<String, String>,
    passed: BTreeMap<String, BTreeSet<String>>,
    not_passed: BTreeMap<String, BTreeSet<String>>,
    failed: BTreeSet<String>,
    errors: Vec<String>,
}

fn id(file: &str, name: &str) -> String {
    format!("{file}::{name}")
}

fn source_of(case: &TestCase) -> String {
    fingerprint(&one_line(&case.source))
}

impl Baseline {
    /// Runs the tests the first time, and when the packages or commands have changed.
    async fn take(project: &Project) -> Result<Self> {
        if project.base.is_skeleton() {
            return Ok(Self::default());
        }
        let (path, installed) = (project.spec.dir.internal("baseline.json"), project.installed_tools().await?);
        let homes: Vec<_> = installed.iter().map(|(_, tools)| &tools.home).collect();
        let key = fingerprint(&format!("{} {:?} {homes:?}", project.base.commit, project.spec.plan.task.commands));
        let known = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        if let Some(known) = known.filter(|known| known.key == key) {
            return Ok(known);
        }
        let tests = test_code(project, &project.base.files)?;
        let (suite, run) = TestCopy::new(project, &project.base.files)?.run_all(&tests, &[], 1).await?;
        let passes = run.results.iter().any(|result| result.outcome == Outcome::Passed);
        let failure = || {
            run.errors
                .first()
                .cloned()
                .or(run.results.first().map(|result| format!("{}: {}", result.file, result.detail)))
        };
        let is_testless = suite.cases.is_empty() && run.results.is_empty();
        if let Some(why) = run
            .fault
            .clone()
            .or_else(|| (!passes && !is_testless).then(|| failure().unwrap_or("no test was run".into())))
        {
            project.sandbox.require_not_to_blame(&why)?;
            return Err(Exit::NeedsPerson.because(
                format!("the repository's own tests do not run here, so nothing could be checked:\n{}", clip(&why, 1500)),
                "In task.yaml, list what they need under `environment.packages`, or give their command as `task.commands.test`. If they are slow, raise test_timeout_s.",
            ));
        }
        let written = suite.cases.iter().map(|case| (id(&case.file, &case.name), source_of(case))).collect();
        let mut baseline = Self { key, written, errors: run.errors, ..Self::default() };
        for result in run.results {
            let test = id(&result.file, &result.name);
            if result.outcome == Outcome::Failed {
                baseline.failed.insert(test.trim_end_matches("::").to_owned());
            }
            let variants =
                if result.outcome == Outcome::Passed { &mut baseline.passed } else { &mut baseline.not_passed };
            variants.entry(test).or_default().insert(result.variant);
        }
        write_json(&path, &baseline).map(|()| baseline)
    }

    pub fn has_tests(&self) -> bool {
        !self.written.is_empty()
    }

    /// Tells the user of the tests that failed already.
    pub fn record(&self, project: &Project) -> Result<()> {
        let failed: Vec<&String> = self.failed.iter().chain(&self.errors).collect();
        let text = format!(
            "before this task, {} failed in the repository; they are held against no module, and .autoknit/baseline.json lists all:\n{}",
            count(failed.len(), "test"),
            clip(&bullets(&failed[..failed.len().min(10)]), 1500)
        );
        if failed.is_empty() { Ok(()) } else { project.journal.record(None, Event::Risk { text }) }
    }

    /// Leaves in `suite` only the new tests, and in `run` only what was not wrong before. Returns how old tests were harmed.
    pub fn set_apart(&self, project: &Project, suite: &mut Suite, run: &mut TestRun) -> Vec<Finding> {
        let may_break = project.tests_that_may_break();
        let mut findings = Vec::new();
        suite.cases.retain(|case| {
            let test = id(&case.file, &case.name);
            let Some(before) = self.written.get(&test) else { return true };
            let (is_changed, is_pinned) =
                (*before != source_of(case), self.passed.contains_key(&test) && !is_named(&test, &may_break));
            if is_changed && is_pinned {
                findings.push(Finding::of_earlier_test(FindingKind::EarlierTestChanged, &case.file, &case.name));
            }
            is_changed && !is_pinned
        });
        let new: HashSet<String> = suite.cases.iter().map(|case| id(&case.file, &case.name)).collect();
        let errors =
            |texts: &[String]| texts.iter().map(|text| Finding::new(FindingKind::BuildError, text)).collect::<Vec<_>>();
        run.errors = only_new(errors(&run.errors), &errors(&self.errors)).into_iter().map(|error| error.text).collect();
        let ran: HashSet<String> = run.results.iter().map(|result| id(&result.file, &result.name)).collect();
        let loaded = |test: &str| test.split_once("::").is_none_or(|(file, _)| !ran.contains(&id(file, "")));
        let gone =
            self.passed.keys().filter(|test| !ran.contains(*test) && loaded(test) && !is_named(test, &may_break));
        if run.errors.is_empty() && run.fault.is_none() {
            let gone = gone.filter_map(|test| test.split_once("::"));
            findings
                .extend(gone.map(|(file, name)| Finding::of_earlier_test(FindingKind::EarlierTestRemoved, file, name)));
        }
        run.results.retain(|result| {
            let test = id(&result.file, &result.name);
            let passed_before = self.passed.get(&test).is_some_and(|variants| variants.contains(&result.variant));
            result.outcome == Outcome::Passed
                || passed_before
                || new.contains(&test)
                || !self.not_passed.contains_key(&test)
        });
        findings
    }
}

/// By `file::name`, its file, or any end of its name.
pub fn is_named(test: &str, names: &[String]) -> bool {
    names.iter().any(|name| format!("::{test}::").contains(&format!("::{name}::")))
}
