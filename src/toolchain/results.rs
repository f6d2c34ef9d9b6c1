//! What test runners and linters are asked, and what they report.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;

use super::junit::Case;
use super::suite::ANY;
use super::{Suite, TestCase};
use crate::util::text::{file_name, words};

#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub files: &'a [&'a str],
    /// Their tests, as written.
    pub suite: &'a Suite,
    pub limit_per_test: Duration,
    /// The functions are emptied, so tests may crash or wait for ever.
    pub is_hollow: bool,
}

impl Order<'_> {
    pub(super) fn cases(&self) -> impl Iterator<Item = &TestCase> {
        let files: std::collections::HashSet<&str> = self.files.iter().copied().collect();
        self.suite.cases.iter().filter(move |case| files.contains(case.file.as_str()))
    }

    /// For a runner that can limit only a whole file or program.
    pub(super) fn limit_for_many(&self, usual: Duration) -> Duration {
        if self.is_hollow { self.limit_per_test } else { usual }
    }
}

#[derive(Debug, Default)]
pub struct TestRun {
    pub results: Vec<TestResult>,
    /// Why the code does not build. Some tests may not have run.
    pub errors: Vec<String>,
    /// Why the results cannot be believed.
    pub fault: Option<String>,
}

impl TestRun {
    pub fn extend(&mut self, other: Self) {
        self.results.extend(other.results);
        self.errors.extend(other.errors);
        self.fault = self.fault.take().or(other.fault);
    }

    pub(super) fn broken_off(how: &str) -> Self {
        Self { fault: Some(format!("the test run did not reach its end: {how}")), ..Self::default() }
    }
}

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Outcome {
    Passed,
    #[default]
    Failed,
    Skipped,
}

#[derive(Debug)]
pub struct Lint {
    pub text: String,
    /// A real error, as opposed to a matter of style.
    pub refuses: bool,
}

/// Gives each reported case to the written test that it is a run of. One that fits none keeps its own name.
pub(super) fn attribute(reported: Vec<Case>, order: &Order) -> Vec<TestResult> {
    let mut by_file: HashMap<&str, Vec<&TestCase>> = HashMap::new();
    order.cases().for_each(|case| by_file.entry(&case.file).or_default().push(case));
    let all: Vec<&TestCase> = order.cases().collect();
    let result = |case: Case| {
        let title = case.name.replace(" > ", "::");
        let candidates = by_file.get(case.file.as_str()).unwrap_or(&all);
        let place = format!("{} {}", case.file, case.class);
        let is_in_its_file = |test: &TestCase| {
            let stem = file_name(&test.file).split('.').next().unwrap_or_default();
            words(&place).any(|word| word == stem)
                || words(super::folder(&test.file)).last().is_some_and(|last| place.ends_with(last))
        };
        let is_exact = |test: &TestCase| test.name.replace(" > ", "::") == title;
        let full_title = format!("{} {title}", case.class);
        let fitting = candidates.iter().filter(|test| is_exact(test) || fits(&test.name, &full_title));
        let test = fitting.max_by_key(|test| (is_in_its_file(test), is_exact(test), test.name.replace(ANY, "").len()));
        let test = test.filter(|_| !title.is_empty());
        TestResult {
            file: test.map_or(case.file.clone(), |test| test.file.clone()),
            variant: test.filter(|test| !is_exact(test)).map(|_| format!(" ({title})")).unwrap_or_default(),
            name: test.map_or(title.clone(), |test| test.name.clone()),
            outcome: case.outcome,
            detail: case.detail,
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
