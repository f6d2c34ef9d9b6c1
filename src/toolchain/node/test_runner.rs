//! Tests a Node package.

use anyhow::Result;
use async_trait::async_trait;

use super::{tool, vitest_config};
use crate::syntax::TestCase;
use crate::syntax::typescript::{LOADING, as_javascript};
use crate::toolchain::reports::junit;
use crate::toolchain::test_report::attribute;
use crate::toolchain::{
    CommandContext, InstalledTools, Outcome, Purpose, TestRequest, TestResult, TestRun, TestRunner,
};

/// tsc, and then vitest where it is installed, or else node:test.
pub struct NodeTestRunner<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl TestRunner for NodeTestRunner<'_> {
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun> {
        let (mut run, is_compiled) = (TestRun::default(), context.tree.has("tsconfig.json"));
        if is_compiled && !request.skips_build {
            // Types are of interest only in a check. Even with errors tsc writes its output, so tests can run.
            let options = match request.purpose {
                Purpose::Check => "",
                Purpose::Hollow | Purpose::Rerun { .. } => "--noCheck --declaration false --lib es5",
                // Reading the packages' types takes most of the time. The rare file that needs them only gets no faults.
                Purpose::Fault => "--noCheck --declaration false --lib es5 --noResolve",
            };
            let tsc = tool(context, self.tools, "tsc").args(["--pretty", "false"]).args(options.split_whitespace());
            let output = context.sandbox.run(&tsc).await?;
            if !output.succeeded() {
                let said = if output.text.trim().is_empty() { output.summary() } else { output.text.trim().to_owned() };
                run.errors = said
                    .replace("\n ", "\0")
                    .lines()
                    .map(|error| context.relative(&error.replace('\0', "\n")))
                    .collect();
            }
        }
        if request.files.is_empty() {
            return Ok(run);
        }
        let is_vitest = self.tools.home.join("node_modules/vitest").exists();
        let report = context.new_name("xml");
        let runner = if is_vitest { "vitest" } else { "node:test" };
        let script = format!(
            "import {{ beforeEach }} from '{runner}';\n{LOADING} = true;\nbeforeEach(() => {{ {LOADING} = false; }});\n"
        );
        let setup = Vec::from_iter(request.is_hollow().then(|| format!("./{}", context.new_name("mjs"))));
        setup.iter().try_for_each(|path| context.tree.write(path, script.as_bytes(), false))?;
        let built = |path: &&str| {
            if is_compiled && !is_vitest { format!("dist/{}", as_javascript(path)) } else { (*path).to_owned() }
        };
        let command = if is_vitest {
            context.tree.write("vitest.config.js", vitest_config(&setup).as_bytes(), false)?;
            let output_file = format!("--outputFile={}", context.scratch_path(&report).display());
            context.command()?.args([self.tools.home.join("node_modules/.bin/vitest")]).args([
                "run",
                "--no-cache",
                "--reporter=junit",
                &output_file,
            ])
        } else {
            context.scratch.write("reporter.mjs", include_bytes!("reporter.mjs"), false)?;
            (context.command()?.args(["node", "--enable-source-maps", "--test"]))
                .args([format!("--test-timeout={}", request.limit_for_many(context.timeout * 4 / 5).as_millis())])
                .args(["--test-reporter".into(), context.scratch_path("reporter.mjs")])
                .args(request.may_hang().then_some("--test-force-exit"))
                .args(setup.iter().flat_map(|path| ["--import", path]))
        };
        let (lines, output) =
            context.capture(command.args(request.files.iter().map(|file| format!("./{}", built(file))))).await?;
        let mut cases = junit::read(&context.relative(&context.read_scratch(&report)));
        if !is_vitest {
            cases.extend(context.relative(&lines).lines().filter_map(|line| serde_json::from_str(line).ok()));
        }
        for case in &mut cases {
            let place = if is_vitest { std::mem::take(&mut case.class) } else { case.file.clone() };
            case.file = request.files.iter().find(|file| built(file) == place).map_or(place, |file| (*file).to_owned());
            case.name = if case.name == case.file { String::new() } else { std::mem::take(&mut case.name) };
            case.detail = explanation(&case.detail);
        }
        run.results = attribute(cases, request);
        name_the_tests_that_hang(&mut run.results, request);
        if !output.succeeded() && run.results.iter().all(|result| result.outcome != Outcome::Failed) {
            run.extend(TestRun::broken_off(&context.summary(&output)));
        }
        Ok(run)
    }
}

/// Some releases of Node time only whole files. The first test without a result is then the one that was running.
fn name_the_tests_that_hang(results: &mut [TestResult], request: &TestRequest) {
    for index in 0..results.len() {
        let TestResult { file, name, detail, .. } = &results[index];
        if !name.is_empty() || !detail.contains("timed out") {
            continue;
        }
        let has_no_result =
            |case: &&TestCase| case.file == *file && results.iter().all(|other| other.name != case.name);
        if let Some(case) = request.cases().find(has_no_result) {
            results[index].name = case.name.clone();
        }
    }
}

/// The message, and the frames that are in the repository.
pub fn explanation(stack: &str) -> String {
    let is_frame = |line: &str| line.starts_with("at ") || line.starts_with('❯');
    let is_foreign =
        |line: &str| line.contains("node:") || line.contains("node_modules") || line.contains("<anonymous>)");
    let lines = stack
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) || line.starts_with(['+', '-']));
    let kept = lines.filter(|line| {
        !(is_frame(line) && is_foreign(line) || line.starts_with("node:") || line.starts_with("Node.js v"))
    });
    kept.collect::<Vec<_>>().join("\n")
}
