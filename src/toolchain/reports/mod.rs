//! Reads the results of a project's own test command, whichever runners it starts.
//!
//! The command is not rewritten. Python's and Node's runners are made to report by the hooks beside this file, which are
//! loaded into every process. The others are read from what they print.

mod go;
mod jest;
pub mod junit;
mod libtest;
mod tap;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;

use super::context::json_lines;
use super::test_report::{ReportedTest, attribute};
use super::{CommandContext, Outcome, Purpose, TestRequest, TestResult, node, python};
use crate::sandbox::Command;
use crate::util::text::quoted;

const NODE_HOOKS: [(&str, &str); 3] = [
    ("node_hooks.cjs", include_str!("node_hooks.cjs")),
    ("mocha_reporter.cjs", include_str!("mocha_reporter.cjs")),
    ("node_reporter.mjs", include_str!("../node/reporter.mjs")),
];

/// A folder in which the hooks leave a file for each run of a runner.
pub struct ResultsFolder(String);

impl ResultsFolder {
    /// Also tells the hooks of it. `scripts` is all that may say how node:test is started.
    pub fn new(context: &CommandContext, request: &TestRequest, scripts: &str, command: &mut Command) -> Result<Self> {
        let folder = context.new_name("results");
        for (name, text) in NODE_HOOKS {
            context.scratch.write(&format!("{folder}/{name}"), text.as_bytes(), false)?;
        }
        if request.is_partial {
            let paths: Vec<_> = request.files.iter().map(|file| context.tree.path().join(file)).collect();
            context.scratch.write(&format!("{folder}/selected.json"), &serde_json::to_vec(&paths)?, false)?;
        }
        if let Purpose::Rerun { tests, .. } = request.purpose {
            let names: Vec<&String> = tests.iter().map(|test| &test.name).collect();
            context.scratch.write(&format!("{folder}/names.json"), &serde_json::to_vec(&names)?, false)?;
        }
        let path = context.scratch_path(&folder);
        let option = |name: &str, file: &str| format!("{name}={:?}", path.join(file).to_string_lossy());
        // Node wants a destination for each reporter, or none if there is only one.
        let has_bare_reporter = scripts.contains("--test-reporter") && !scripts.contains("--test-reporter-destination");
        let destinations = " --test-reporter-destination=stdout".repeat(1 + usize::from(has_bare_reporter));
        let options =
            [option("--require", "node_hooks.cjs"), option("--test-reporter", "node_reporter.mjs") + &destinations];
        command
            .env
            .extend([("AUTOKNIT_RESULTS".into(), path.into()), ("NODE_OPTIONS".into(), options.join(" ").into())]);
        if request.may_hang() {
            command.env.push(("AUTOKNIT_TEST_SECONDS".into(), request.limit_per_test.as_secs_f64().to_string().into()));
        }
        Ok(Self(folder))
    }

    /// The results in the folder, and in all that the command has printed.
    pub fn read(&self, context: &CommandContext, request: &TestRequest, printed: &str) -> Vec<TestResult> {
        let (mut exact, mut by_title) = (Vec::new(), node_lines(printed));
        let mut names = context.scratch.names_in(&self.0);
        names.sort();
        for name in names {
            let text = || context.relative(&context.read_scratch(&format!("{}/{name}", self.0)));
            match name.rsplit('.').next() {
                Some("pytest") => exact.extend(python_lines(&text(), python::test_runner::explanation)),
                Some("unittest") => exact.extend(python_lines(&text(), str::to_owned)),
                Some("jest") => by_title.extend(jest::read(&text())),
                Some("mocha") => by_title.extend(node_lines(&text())),
                _ => {}
            }
        }
        by_title.extend(tap::read(printed));
        for test in &mut by_title {
            test.detail = node::test_runner::explanation(&console::strip_ansi_codes(&test.detail));
        }
        exact.extend(attribute(by_title, request));
        exact.extend(libtest::read(printed, context, request));
        exact.extend(go::read(printed, request));
        exact
    }
}

/// What gives every test a result of its own.
pub fn with_full_report(script: &str) -> String {
    let with = |script: String, start: &str, option: &str| {
        if script.contains(option) { script } else { script.replace(start, &format!("{start} {option}")) }
    };
    // A script's own options are joined to ours, and do not take their place.
    let script = script.replace("NODE_OPTIONS=", "NODE_OPTIONS=\"$NODE_OPTIONS \"");
    let script = script.split(' ').map(|word| if word == "go" { "\0go" } else { word }).collect::<Vec<_>>().join(" ");
    with(with(script, "\0go test", "-json").replace('\0', ""), "cargo test", "--no-fail-fast")
}

/// For the many runs of the same tests, `cargo test` leaves out the doc-tests and keeps to the order that is asked for.
/// The other runners need only the request's variables.
pub fn for_its_purpose(context: &CommandContext, request: &TestRequest, script: &str) -> Result<String> {
    if !request.is_one_of_many() || !script.contains("cargo test") {
        return Ok(script.to_owned());
    }
    let names_targets = ["--doc", "--tests", "--all-targets"].iter().any(|option| script.contains(option));
    let script = if names_targets { script.to_owned() } else { script.replace("cargo test", "cargo test --tests") };
    context.scratch.write("shuffle_libtest.sh", include_bytes!("shuffle_libtest.sh"), true)?;
    let setting = format!("[target.'cfg(all())']\nrunner = [{:?}]\n", context.scratch_path("shuffle_libtest.sh"));
    context.scratch.write("shuffle.toml", setting.as_bytes(), false)?;
    Ok(script.replace("cargo test", &format!("cargo test --config {}", quoted(&context.scratch_path("shuffle.toml")))))
}

/// Without the lines that are only results.
pub fn readable(printed: &str) -> String {
    let unwrapped = |line: &str| match json_lines(line).next() {
        Some(event) if event["Action"].is_string() => event["Output"].as_str().map(|text| text.trim_end().to_owned()),
        Some(event) if event["outcome"].is_string() => None,
        _ => Some(line.to_owned()),
    };
    printed.lines().filter_map(unwrapped).collect::<Vec<_>>().join("\n")
}

fn node_lines(text: &str) -> Vec<ReportedTest> {
    let results = text.lines().filter(|line| line.contains("\"outcome\":")).flat_map(json_lines);
    results.filter_map(|line| serde_json::from_value(line).ok()).collect()
}

/// A test is reported as failed when it starts, and again when it ends.
fn python_lines(text: &str, explain: fn(&str) -> String) -> Vec<TestResult> {
    #[derive(Deserialize)]
    struct Line {
        file: String,
        name: String,
        variant: String,
        outcome: Outcome,
        detail: String,
        seconds: f64,
    }
    let mut results = IndexMap::new();
    for Line { file, name, variant, outcome, detail, seconds } in text.lines().flat_map(serde_json::from_str) {
        let key = (file.clone(), name.clone(), variant.clone());
        results.insert(key, TestResult { file, name, variant, outcome, detail: explain(&detail), seconds });
    }
    results.into_values().collect()
}
