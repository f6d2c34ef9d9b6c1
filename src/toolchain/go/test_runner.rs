//! Tests a Go module.

use std::collections::BTreeSet;

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;

use super::errors;
use crate::toolchain::context::{json_lines, text};
use crate::toolchain::test_program::{SelectedTest, StartedTest, TestProgram};
use crate::toolchain::{CommandContext, InstalledTools, Outcome, TestRequest, TestRun, TestRunner};
use crate::util::text::folder;

/// `go build`, and then `go test` for each folder.
pub struct GoTest<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl TestRunner for GoTest<'_> {
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun> {
        let go = context.command()?.args([self.tools.program("go")]);
        let mut run = TestRun::default();
        if !request.is_one_of_many() {
            let build = context.sandbox.run(&go.clone().args(["build", "-o", "/dev/null", "./..."])).await?;
            if !build.succeeded() {
                run.errors = Some(errors(&build.text))
                    .filter(|errors| !errors.is_empty())
                    .unwrap_or_else(|| vec![build.summary()]);
                return Ok(run);
            }
        }
        let timeout = format!("-timeout={}ms", request.limit_for_many(context.timeout * 4 / 5).as_millis());
        for package in request.files.iter().map(|file| folder(file)).collect::<BTreeSet<_>>() {
            let tests = request.cases().filter(|case| folder(&case.file) == package);
            let wanted = tests.map(|case| SelectedTest {
                id: case.name.clone(),
                file: case.file.clone(),
                name: case.name.clone(),
            });
            let command = |ids: &[&str]| {
                let selection = format!("-run=^({})$", ids.join("|"));
                let test = go.clone().args(["test", "-json", "-count=1", "-fullpath", &timeout, &selection]);
                test.args([format!("./{package}")])
            };
            run.extend(TestProgram { command: &command, started, errors }.run(context, wanted.collect()).await?);
        }
        Ok(run)
    }
}

/// From the events that `go doc test2json` describes.
pub fn started(events: &str) -> Vec<StartedTest> {
    let mut tests: IndexMap<String, StartedTest> = IndexMap::new();
    for event in json_lines(events).filter(|event| event["Test"].is_string()) {
        let name = text(&event["Test"]);
        let (id, variant) = name.split_at(name.find('/').unwrap_or(name.len()));
        let new = || StartedTest { id: id.into(), variant: variant.into(), ..StartedTest::default() };
        let test = tests.entry(name.to_owned()).or_insert_with(new);
        test.outcome = Outcome::named(text(&event["Action"]), ["pass", "fail", "skip"]).or(test.outcome);
        test.seconds = event["Elapsed"].as_f64().unwrap_or(test.seconds);
        test.detail += text(&event["Output"]);
    }
    let mut tests: Vec<StartedTest> = tests.into_values().collect();
    for test in &mut tests {
        // Of a stack, only the places are kept. `TestProgram` drops those outside the repository.
        let (message, stack) = test.detail.split_once("\ngoroutine ").unwrap_or((&test.detail, ""));
        let places =
            stack.lines().filter(|line| line.starts_with('\t')).map(|line| line.split(" +0x").next().unwrap_or(line));
        let lines = message
            .lines()
            .chain(places)
            .map(str::trim)
            .filter(|line| !["=== ", "--- ", "[signal"].iter().any(|start| line.starts_with(start)));
        test.detail = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    }
    // A failed subtest says more than the test that it fails.
    tests.sort_by_key(|test| test.detail.is_empty());
    tests
}
