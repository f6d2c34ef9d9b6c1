//! A project's own build, lint and test commands.

use std::collections::HashMap;

use anyhow::Result;
use async_trait::async_trait;

use super::reports::{self, ResultsFolder, junit};
use super::test_report::attribute;
use super::{CommandContext, FailedCommand, Lint, Linter, Outcome, TestRequest, TestResult, TestRun, TestRunner};
use crate::sandbox::{Command, Ending};
use crate::spec::Pattern;

/// pytest's exit code when it has found no test.
const NOTHING_COLLECTED: Ending = Ending::Exited(5);

/// How go and vitest say that more is wrong than the tests that failed.
const OTHER_FAULTS: [&str; 3] = ["[build failed]", "[setup failed]", "Unhandled Errors"];

/// Runs the commands of its context.
pub struct ShellTestRunner {
    /// A new project's commands may need another module's files, until this one has tests.
    pub waits_for_tests: bool,
}

#[async_trait]
impl TestRunner for ShellTestRunner {
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun> {
        let mut run = TestRun { errors: Vec::from_iter(context.setup_fault.clone()), ..TestRun::default() };
        if run.is_incomplete() || request.files.is_empty() && self.waits_for_tests {
            return Ok(run);
        }
        // The linters read the files before any build or test can touch them. One that fails may need what is built.
        let mut lints = Vec::new();
        for script in context.commands.lint.iter().filter(|_| request.is_linted) {
            lints.extend(failure_of(context, request, context.command_for_a_linter(), script).await?);
        }
        for script in context.commands.build.iter().filter(|_| !request.skips_build) {
            run.failed_commands.extend(failure_of(context, request, context.command_without_services(), script).await?);
        }
        for mut failed in lints {
            if !context.commands.build.is_empty() {
                let Some(again) = failure_of(context, request, context.command_for_a_linter(), &failed.script).await?
                else {
                    continue;
                };
                failed = std::cmp::min_by_key(failed, again, |one| (one.diagnostics.is_empty(), one.diagnostics.len()));
            }
            run.failed_commands.push(FailedCommand { is_lint: true, ..failed });
        }
        for script in context.commands.test.iter() {
            let (results, printed, ending) = run_tests(context, request, script).await?;
            let has_culprit = results.iter().any(|result| result.outcome == Outcome::Failed);
            let is_explained = match ending {
                Ending::Exited(0) => true,
                Ending::Exited(_) if OTHER_FAULTS.iter().any(|words| printed.contains(words)) => false,
                // A part of the suite cannot meet a demand for coverage.
                Ending::Exited(_) => {
                    has_culprit || request.is_partial && !results.is_empty() || ending == NOTHING_COLLECTED
                }
                Ending::TimedOut(_) | Ending::Flooded => false,
            };
            if !is_explained {
                let mut failed = FailedCommand::new(script, &ending, &reports::readable(&printed), request.tree);
                // A runner also names files in its progress and its table of coverage.
                failed
                    .diagnostics
                    .retain(|line| line.split(':').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit())));
                run.failed_commands.push(failed);
            } else if results.is_empty()
                && script.contains("AUTOKNIT_REPORT") | !context.commands.report.is_empty()
                && !request.files.is_empty()
            {
                run.errors.push(format!(
                    "`{script}` wrote no JUnit report with a test in it, to $AUTOKNIT_REPORT or `commands.report`"
                ));
            }
            add_results(&mut run.results, results);
        }
        Ok(run)
    }

    fn finds_its_own_tests(&self) -> bool {
        true
    }
}

async fn failure_of(
    context: &CommandContext<'_>,
    request: &TestRequest<'_>,
    command: Command,
    script: &str,
) -> Result<Option<FailedCommand>> {
    let (printed, ending) = context.capture_all(command.shell(script)).await?;
    Ok((ending != Ending::Exited(0)).then(|| FailedCommand::new(script, &ending, &printed, request.tree)))
}

/// Also returns what the command printed, and how it ended.
async fn run_tests(
    context: &CommandContext<'_>,
    request: &TestRequest<'_>,
    script: &str,
) -> Result<(Vec<TestResult>, String, Ending)> {
    let patterns: Vec<Pattern> = context.commands.report.iter().map(|text| Pattern::from(text.as_str())).collect();
    let is_report = |path: &str| patterns.iter().any(|pattern| pattern.matches(path));
    let reports = || if patterns.is_empty() { Ok(Vec::new()) } else { context.tree.find(&is_report) };
    // A report that was delivered with the code is no evidence.
    reports()?.iter().try_for_each(|path| context.tree.remove(path))?;
    let own_report = context.new_name("xml");
    let mut command: Command = context.command()?.variables([("AUTOKNIT_REPORT", context.scratch_path(&own_report))]);
    let mut hooks = None;
    if script.contains("AUTOKNIT_REPORT") {
        command = command.shell(script);
    } else {
        let manifests =
            request.tree.iter().filter(|path| path.ends_with("package.json")).flat_map(|path| context.tree.read(path));
        let scripts = String::from_utf8_lossy(&manifests.flatten().collect::<Vec<u8>>()).into_owned();
        let scripts = if script.contains("--test") { script } else { &scripts };
        hooks = Some(ResultsFolder::new(context, request, scripts, &mut command)?);
        command = command.shell(&reports::with_full_report(&reports::for_its_purpose(context, request, script)?));
    }
    let (printed, ending) = context.capture_all(command).await?;

    let mut texts = vec![context.read_scratch(&own_report)];
    for path in reports()? {
        texts.push(String::from_utf8_lossy(&context.tree.read(&path)?).into_owned());
    }
    let cases: Vec<_> = texts.iter().flat_map(|xml| junit::read(&context.relative(xml))).collect();
    let results = match hooks {
        Some(hooks) if cases.is_empty() => hooks.read(context, request, &printed),
        _ => attribute(cases, request),
    };
    Ok((results, printed, ending))
}

/// A test that several commands run counts once. It has failed if it failed in any, and else passed if it passed in any.
fn add_results(all: &mut Vec<TestResult>, more: Vec<TestResult>) {
    let key = |result: &TestResult| (result.file.clone(), result.name.clone(), result.variant.clone());
    let known: HashMap<_, usize> = all.iter().map(key).zip(0..).collect();
    let weight = |result: &TestResult| {
        [Outcome::Skipped, Outcome::Passed, Outcome::Failed].iter().position(|one| *one == result.outcome)
    };
    for result in more {
        match known.get(&key(&result)) {
            Some(&index) if weight(&result) > weight(&all[index]) => all[index] = result,
            Some(_) => {}
            None => all.push(result),
        }
    }
}

/// A new project's `task.commands.lint`, which refuses by its exit code.
pub struct ShellLinter {
    pub scripts: Vec<String>,
}

#[async_trait]
impl Linter for ShellLinter {
    async fn lint(&self, context: &CommandContext, _: &[&str]) -> Result<Vec<Lint>> {
        let mut lints = Vec::new();
        for script in &self.scripts {
            let (printed, ending) = context.capture_all(context.command_without_services().shell(script)).await?;
            let text = format!("the lint command failed, with {ending}:\n{}", printed.trim());
            lints.extend((ending != Ending::Exited(0)).then_some(Lint { text, refuses: true }));
        }
        Ok(lints)
    }
}
