//! A task's own test and lint commands.

use anyhow::Result;

use super::results::attribute;
use super::{Bench, Lint, Order, TestRun, junit};
use crate::spec::Commands;

pub async fn run_tests(bench: &Bench<'_>, script: &str, commands: &Commands, order: &Order<'_>) -> Result<TestRun> {
    let own_report = bench.new_name("xml");
    let pattern = commands.report.as_ref();
    let reports = || pattern.map_or(Ok(Vec::new()), |pattern| bench.tree.find(&|path| pattern.matches(path)));
    // A report that was delivered with the code is no evidence.
    reports()?.iter().try_for_each(|path| bench.tree.remove(path))?;
    let mut command = bench.command().args(["/bin/sh", "-c", script]);
    command.env.push(("AUTOKNIT_REPORT".into(), bench.scratch.path().join(&own_report).into()));
    let output = bench.sandbox.run(&command).await?;

    let mut texts = vec![bench.report(&own_report)];
    for path in reports()? {
        texts.push(String::from_utf8_lossy(&bench.tree.read(&path)?).into_owned());
    }
    let cases = texts.iter().flat_map(|xml| junit::read(&bench.local(xml)).unwrap_or_default());
    let results = attribute(cases.collect(), order);
    let ending = bench.local(&output.summary());
    let errors = match (results.is_empty(), results.iter().any(|result| result.outcome == super::Outcome::Failed)) {
        (true, _) => vec![format!(
            "the test command wrote no JUnit report with a test in it, to $AUTOKNIT_REPORT or `commands.report`: {ending}"
        )],
        (false, false) if !output.succeeded() => vec![format!("the test command failed, though no test did: {ending}")],
        _ => Vec::new(),
    };
    Ok(TestRun { results, errors, fault: None })
}

pub async fn lint(bench: &Bench<'_>, script: &str) -> Result<Vec<Lint>> {
    let output = bench.sandbox.run(&bench.command().args(["/bin/sh", "-c", script])).await?;
    let text = format!("the lint command failed, with {}:\n{}", output.ending, bench.local(output.text.trim()));
    Ok(Vec::from_iter((!output.succeeded()).then_some(Lint { text, refuses: true })))
}
