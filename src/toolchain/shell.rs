//! A task's own test and lint commands.

use anyhow::Result;
use async_trait::async_trait;

use super::test_report::attribute;
use super::{CommandContext, Lint, Linter, Outcome, TestRequest, TestRun, TestRunner, junit};
use crate::spec::Pattern;

/// `task.commands.test`, which reports in JUnit's format.
pub struct ShellTestRunner {
    pub script: String,
    /// Where it leaves its reports, if not at `$AUTOKNIT_REPORT`.
    pub report: Option<Pattern>,
}

#[async_trait]
impl TestRunner for ShellTestRunner {
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun> {
        if request.files.is_empty() {
            return Ok(TestRun::default());
        }
        let own_report = context.new_name("xml");
        let pattern = self.report.as_ref();
        let reports = || pattern.map_or(Ok(Vec::new()), |pattern| context.tree.find(&|path| pattern.matches(path)));
        // A report that was delivered with the code is no evidence.
        reports()?.iter().try_for_each(|path| context.tree.remove(path))?;
        let mut command = context.command().args(["/bin/sh", "-c", &self.script]);
        command.env.push(("AUTOKNIT_REPORT".into(), context.scratch_path(&own_report).into()));
        let output = context.sandbox.run(&command).await?;

        let mut texts = vec![context.read_scratch(&own_report)];
        for path in reports()? {
            texts.push(String::from_utf8_lossy(&context.tree.read(&path)?).into_owned());
        }
        let cases = texts.iter().flat_map(|xml| junit::read(&context.relative(xml)));
        let results = attribute(cases.collect(), request);
        let ending = context.summary(&output);
        let errors = match (results.is_empty(), results.iter().any(|result| result.outcome == Outcome::Failed)) {
            (true, _) => vec![format!(
                "the test command wrote no JUnit report with a test in it, to $AUTOKNIT_REPORT or `commands.report`: {ending}"
            )],
            (false, false) if !output.succeeded() => {
                vec![format!("the test command failed, though no test did: {ending}")]
            }
            _ => Vec::new(),
        };
        Ok(TestRun { results, errors, fault: None })
    }

    fn finds_its_own_tests(&self) -> bool {
        true
    }
}

/// `task.commands.lint`, which refuses by its exit code.
pub struct ShellLinter {
    pub script: String,
}

#[async_trait]
impl Linter for ShellLinter {
    async fn lint(&self, context: &CommandContext, _: &[&str]) -> Result<Vec<Lint>> {
        let output = context.sandbox.run(&context.command().args(["/bin/sh", "-c", &self.script])).await?;
        let text =
            format!("the lint command failed, with {}:\n{}", output.ending, context.relative(output.text.trim()));
        Ok(if output.succeeded() { Vec::new() } else { vec![Lint { text, refuses: true }] })
    }
}
