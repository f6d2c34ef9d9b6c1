//! Tests a Rust crate.

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::Value;

use super::{cargo, diagnostics};
use crate::git::Folder;
use crate::sandbox::Command;
use crate::toolchain::context::{json_lines, text};
use crate::toolchain::test_program::{SelectedTest, StartedTest, TestProgram};
use crate::toolchain::{CommandContext, InstalledTools, Outcome, TestRequest, TestRun, TestRunner};
use crate::util::text::{folder, joined};

/// The test programs that `cargo test` builds.
pub struct CargoTest<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl TestRunner for CargoTest<'_> {
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun> {
        let integration = request.files.iter().filter_map(|file| file.strip_prefix("tests/"));
        let targets = integration.filter_map(|path| {
            path.strip_suffix("/main.rs").or(path.strip_suffix(".rs")).filter(|name| !name.contains('/'))
        });
        let build = cargo(self.tools, context.command_without_services());
        let build = match request.files {
            [] => build.args(["build"]),
            _ => build
                .args(["test", "--no-run", "--lib", "--bins", "--examples"])
                .args(targets.map(|name| format!("--test={name}"))),
        };
        let (messages, output) = context.capture(build.args(["--message-format=json"])).await?;
        let mut run = TestRun::default();
        if !output.succeeded() {
            run.errors = diagnostics(&messages).into_iter().filter(|lint| lint.refuses).map(|lint| lint.text).collect();
            if run.errors.is_empty() {
                run.errors.push(context.summary(&output));
            }
            return Ok(run);
        }
        let programs: Vec<Value> = json_lines(&messages).filter(|message| message["executable"].is_string()).collect();
        let (tests, commands): (Vec<_>, Vec<_>) =
            programs.iter().partition(|program| program["profile"]["test"] == true);
        let commands = commands.iter().map(|program| {
            (format!("CARGO_BIN_EXE_{}", text(&program["target"]["name"])), text(&program["executable"]))
        });
        // The flag lets a stable toolchain's test programs report in JSON.
        let shell = context.command()?.variables(commands).variables([("RUSTC_BOOTSTRAP", "1")]);
        for program in tests {
            let package = std::path::Path::new(text(&program["manifest_path"])).parent().unwrap_or(context.tree.path());
            let start =
                Command { cwd: package.to_owned(), ..shell.clone() }.variables([("CARGO_MANIFEST_DIR", package)]);
            let (start, root) =
                (start.args([text(&program["executable"])]), context.relative(text(&program["target"]["src_path"])));
            let (list, _) = context.capture(start.clone().args(["--list", "--format=terse"])).await?;
            let all =
                list.lines().filter_map(|line| line.strip_suffix(": test")).map(|id| locate(&context.tree, &root, id));
            let command = |ids: &[&str]| Command {
                timeout: request.limit_for_many(context.timeout),
                // One at a time, a hang has one suspect. A real run is parallel, as the user's will be.
                ..start
                    .clone()
                    .args(["-Zunstable-options", "--format=json", "--report-time", "--exact"])
                    .args(request.is_hollow().then_some("--test-threads=1"))
                    .args(ids)
            };
            let wanted = all.filter(|test| request.files.contains(&test.file.as_str())).collect();
            run.extend(TestProgram { command: &command, started, errors: |_| Vec::new() }.run(context, wanted).await?);
        }
        Ok(run)
    }
}

/// The file of the test `a::b::t` is that of its innermost module that has one.
pub fn locate(tree: &Folder, root: &str, id: &str) -> SelectedTest {
    let in_file = |(end, _): (usize, &str)| {
        let module = joined(folder(root), &id[..end].replace("::", "/").replace("r#", ""));
        let file = [format!("{module}.rs"), format!("{module}/mod.rs")]
            .into_iter()
            .find(|file| tree.has(file) && file != root)?;
        Some((file, &id[end + 2..]))
    };
    let (file, name) = id.rmatch_indices("::").find_map(in_file).unwrap_or((root.to_owned(), id));
    SelectedTest { id: id.to_owned(), file, name: name.to_owned() }
}

fn started(events: &str) -> Vec<StartedTest> {
    let mut tests: IndexMap<String, StartedTest> = IndexMap::new();
    for event in json_lines(events).filter(|event| event["type"] == "test") {
        let test = StartedTest {
            id: text(&event["name"]).to_owned(),
            outcome: Outcome::named(text(&event["event"]), ["ok", "failed", "ignored"]),
            detail: explanation(&format!("{}\n{}", text(&event["stdout"]), text(&event["message"]))),
            seconds: event["exec_time"].as_f64().unwrap_or_default(),
            variant: String::new(),
        };
        tests.insert(test.id.clone(), test);
    }
    tests.into_values().collect()
}

pub fn explanation(output: &str) -> String {
    let lines = output.lines().filter(|line| !line.trim().is_empty() && !line.contains("RUST_BACKTRACE"));
    lines.map(|line| line.split_once(" panicked at ").map_or(line, |(_, place)| place)).collect::<Vec<_>>().join("\n")
}
