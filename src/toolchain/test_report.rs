//! What test runners report, and which written test each result belongs to.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::{FailedCommand, TestRequest, files_named_in};
use crate::journal::TestCounts;
use crate::syntax::{ANY, Languages, Source, Suite, TestCase, claims};
use crate::util::failure_text::without_noise;
use crate::util::text::{file_name, folder, words};

/// All that a test runner has reported.
#[derive(Debug, Default)]
pub struct TestRun {
    pub results: Vec<TestResult>,
    /// Why the code does not build. Some tests may not have run.
    pub errors: Vec<String>,
    pub failed_commands: Vec<FailedCommand>,
    /// Why the results cannot be believed.
    pub fault: Option<String>,
}

impl TestRun {
    pub fn extend(&mut self, other: Self) {
        self.results.extend(other.results);
        self.errors.extend(other.errors);
        self.failed_commands.extend(other.failed_commands);
        self.fault = self.fault.take().or(other.fault);
    }

    pub fn counts(&self) -> TestCounts {
        let count = |outcome| self.results.iter().filter(|result| result.outcome == outcome).count();
        TestCounts { passed: count(Outcome::Passed), failed: count(Outcome::Failed), skipped: count(Outcome::Skipped) }
    }

    /// Something has failed that may have kept tests from running.
    pub fn is_incomplete(&self) -> bool {
        !self.errors.is_empty() || self.fault.is_some() || self.failed_commands.iter().any(|command| !command.is_lint)
    }

    /// In a tree that lacks other modules, a command may fail for want of them. It counts only if it names one of `own`
    /// files, or may have kept one of the requested tests from running.
    pub fn excuse_what_is_unwritten(&mut self, own: &[String], request: &TestRequest) {
        let ran: HashSet<&str> = self.results.iter().map(|result| result.file.as_str()).collect();
        let have_all_run = request.cases().all(|case| ran.contains(case.file.as_str()));
        let names_own = |line: &String| !files_named_in(line, own).is_empty();
        self.failed_commands
            .retain(|command| command.diagnostics.iter().any(names_own) || !command.is_lint && !have_all_run);
    }

    pub(super) fn broken_off(how: &str) -> Self {
        Self { fault: Some(format!("the test run did not reach its end: {how}")), ..Self::default() }
    }

    /// Adds the tests that only a run can tell of, since their files have no parser.
    pub fn add_unparsed_tests(&mut self, suite: &mut Suite, languages: &Languages, files: &[Source]) {
        let unparsed: Vec<&Source> =
            files.iter().filter(|(path, _)| !languages.is_code(path) && languages.is_test(path)).collect();
        for result in self.results.iter_mut().filter(|_| !unparsed.is_empty()) {
            let is_known = suite.cases.iter().any(|case| case.file == result.file && case.name == result.name);
            let title = result.name.rsplit("::").next().unwrap_or_default();
            let name = title.split(['(', '[']).next().unwrap_or_default().trim();
            let Some((file, _)) =
                unparsed.iter().find(|(path, text)| !is_known && (text.contains(name) || path.contains(name)))
            else {
                continue;
            };
            result.file.clone_from(file);
            if suite.cases.iter().all(|case| case.file != *file || case.name != result.name) {
                let items = result.name.split("::").flat_map(|part| claims(part).0).collect();
                let (file, name) = (file.clone(), result.name.clone());
                suite.cases.push(TestCase { file, name, items, asserts_something: true, ..TestCase::default() });
            }
        }
    }
}

/// How one run of a written test went.
#[derive(Clone, Debug)]
pub struct TestResult {
    pub file: String,
    /// The name of its `TestCase`. Empty when the file itself could not be loaded.
    pub name: String,
    /// What tells it from other runs of the same case.
    pub variant: String,
    pub outcome: Outcome,
    pub detail: String,
    pub seconds: f64,
}

impl TestResult {
    /// As `TestCase::id`.
    pub fn id(&self) -> String {
        format!("{}::{}", self.file, self.name)
    }
}

/// How a test ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Outcome {
    Passed,
    #[default]
    Failed,
    Skipped,
}

impl Outcome {
    /// Given a runner's words for passed, failed and skipped.
    pub(super) fn named(name: &str, names: [&str; 3]) -> Option<Self> {
        Some([Self::Passed, Self::Failed, Self::Skipped][names.iter().position(|own| *own == name)?])
    }
}

/// A test as its runner names it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReportedTest {
    pub file: String,
    pub class: String,
    pub name: String,
    pub outcome: Outcome,
    pub detail: String,
    pub seconds: f64,
}

/// Gives each reported case to the written test that it is a run of. One that fits none keeps its own name.
pub(super) fn attribute(reported: Vec<ReportedTest>, request: &TestRequest) -> Vec<TestResult> {
    let mut by_file: HashMap<&str, Vec<&TestCase>> = HashMap::new();
    request.suite.cases.iter().for_each(|case| by_file.entry(&case.file).or_default().push(case));
    let all: Vec<&TestCase> = request.suite.cases.iter().collect();
    let by_name: HashMap<_, _> = all.iter().map(|case| ((case.file.as_str(), case.name.as_str()), *case)).collect();
    let result = |case: ReportedTest| {
        let title = case.name.replace(" > ", "::");
        let candidates = by_file.get(case.file.as_str()).unwrap_or(&all);
        let place = format!("{} {}", case.file, case.class);
        let is_in_its_file = |test: &TestCase| {
            let stem = file_name(&test.file).split('.').next().unwrap_or_default();
            words(&place).any(|word| word == stem)
                || words(folder(&test.file)).last().is_some_and(|last| place.ends_with(last))
        };
        let is_exact = |test: &TestCase| test.name.replace(" > ", "::") == title;
        let full_title = format!("{} {title}", case.class);
        let fitting = candidates.iter().filter(|test| is_exact(test) || fits(&test.name, &full_title));
        let best =
            || fitting.max_by_key(|test| (is_in_its_file(test), is_exact(test), test.name.replace(ANY, "").len()));
        let test = by_name.get(&(case.file.as_str(), title.as_str())).copied().or_else(|| best().copied());
        let test = if title.is_empty() { None } else { test };
        TestResult {
            file: test.map_or(case.file.clone(), |test| test.file.clone()),
            variant: test.filter(|test| !is_exact(test)).map(|_| format!(" ({title})")).unwrap_or_default(),
            name: test.map_or(title.clone(), |test| test.name.clone()),
            outcome: case.outcome,
            detail: without_noise(&case.detail),
            seconds: case.seconds,
        }
    };
    reported.into_iter().map(result).collect()
}

/// Whether the words of a written name occur in a reported one, with anything in place of `ANY`.
fn fits(written: &str, reported: &str) -> bool {
    let spaced = |text: &str| words(text).collect::<Vec<_>>().join(" ");
    let (written, reported) = (written.split(ANY).map(spaced).collect::<Vec<_>>(), format!(" {} ", spaced(reported)));
    let mut rest = reported.as_str();
    written.iter().enumerate().all(|(index, piece)| {
        let edge = |is_outer: bool| if is_outer { " " } else { "" };
        let piece = format!("{}{piece}{}", edge(index == 0), edge(index + 1 == written.len()));
        rest.split_once(&piece).map(|(_, after)| rest = after).is_some()
    })
}
