//! Runs the tests of a compiled test program. One that crashes or hangs takes the program down, so the rest run again.

use std::collections::HashSet;

use anyhow::Result;

use super::{CommandContext, Outcome, TestResult, TestRun};
use crate::sandbox::Command;

/// Each restart follows a failure, and this many are enough to act on.
const MAX_STARTS: usize = 60;

/// A test that the program is to run.
pub struct SelectedTest {
    /// As the program knows it.
    pub id: String,
    pub file: String,
    pub name: String,
}

/// A test or subtest that has started.
#[derive(Default)]
pub struct StartedTest {
    pub id: String,
    pub variant: String,
    /// None if it never ended.
    pub outcome: Option<Outcome>,
    pub detail: String,
    pub seconds: f64,
}

/// How to start a compiled test program, and to read what it prints.
pub struct TestProgram<'a> {
    /// The command that runs the tests with these ids.
    pub command: &'a (dyn Fn(&[&str]) -> Command + Sync),
    /// From its standard output.
    pub started: fn(&str) -> Vec<StartedTest>,
    /// The build errors in all its output.
    pub errors: fn(&str) -> Vec<String>,
}

impl TestProgram<'_> {
    pub async fn run(&self, context: &CommandContext<'_>, mut wanted: Vec<SelectedTest>) -> Result<TestRun> {
        let mut run = TestRun::default();
        for _ in 0..MAX_STARTS {
            if wanted.is_empty() {
                break;
            }
            let ids: Vec<&str> = wanted.iter().map(|test| test.id.as_str()).collect();
            let (stdout, output) = context.capture((self.command)(&ids)).await?;
            let started = (self.started)(&stdout);
            let failed = |test: &StartedTest| test.outcome.is_none_or(|outcome| outcome == Outcome::Failed);
            if !output.succeeded() && !started.iter().any(failed) {
                run.errors = (self.errors)(&format!("{stdout}\n{}", output.text));
                if run.errors.is_empty() {
                    run.extend(TestRun::broken_off(&context.summary(&output)));
                }
                break;
            }
            // Tests that a reported failure has taken down with it get another go.
            let has_culprit = started.iter().any(|test| test.outcome == Some(Outcome::Failed));
            let mut ended = HashSet::new();
            for test in started.into_iter().filter(|test| test.outcome.is_some() || !has_culprit) {
                let Some(SelectedTest { file, name, .. }) = wanted.iter().find(|wanted| wanted.id == test.id) else {
                    continue;
                };
                let ending = test.outcome.is_none().then(|| format!("it ended the test run: {}\n", output.summary()));
                if test.variant.is_empty() {
                    ended.insert(test.id);
                }
                run.results.push(TestResult {
                    file: file.clone(),
                    name: name.clone(),
                    variant: test.variant,
                    outcome: test.outcome.unwrap_or(Outcome::Failed),
                    detail: in_repository(&context.relative(&(ending.unwrap_or_default() + &test.detail))),
                    seconds: test.seconds,
                });
            }
            if wanted.extract_if(.., |test| ended.contains(&test.id)).count() == 0 {
                break;
            }
        }
        Ok(run)
    }
}

/// Without the frames of a stack that are elsewhere.
pub fn in_repository(detail: &str) -> String {
    let is_elsewhere = |line: &&str| line.starts_with('/') && !line.contains(' ');
    detail.lines().filter(|line| !is_elsewhere(line)).collect::<Vec<_>>().join("\n")
}
