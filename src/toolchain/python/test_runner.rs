//! Tests a Python package.

use anyhow::Result;
use async_trait::async_trait;

use crate::sandbox::Ending;
use crate::toolchain::reports::junit;
use crate::toolchain::test_report::ReportedTest;
use crate::toolchain::{CommandContext, InstalledTools, Outcome, TestRequest, TestResult, TestRun, TestRunner};

const SCRIPTS: [(&str, &str); 4] = [
    ("run_tests.py", include_str!("run_tests.py")),
    ("autoknit_faults.py", include_str!("../reports/autoknit_faults.py")),
    ("autoknit_hollow.py", include_str!("../reports/autoknit_hollow.py")),
    ("autoknit_order.py", include_str!("../reports/autoknit_order.py")),
];

/// pytest, with a time limit on each test.
pub struct Pytest<'a> {
    pub tools: &'a InstalledTools,
}

#[async_trait]
impl TestRunner for Pytest<'_> {
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun> {
        if request.files.is_empty() {
            return Ok(TestRun::default());
        }
        // The canary runs last and must fail. If not, the run ended early or something rewrote the outcomes.
        let (canary, report) = (format!("test_{}", context.new_name("py")), context.new_name("xml"));
        context.tree.write(&canary, b"def test_last():\n    assert not __name__\n", false)?;
        SCRIPTS.iter().try_for_each(|(name, text)| context.scratch.write(name, text.as_bytes(), false))?;
        // -I keeps the tree off the import path until pytest itself is loaded.
        let command = (context.command()?.args([self.tools.program("python")]).args(["-I"]))
            .args((!request.is_rerun()).then_some("-B"))
            .args([context.scratch_path("run_tests.py")])
            .args([
                request.limit_per_test.as_secs_f64().to_string(),
                format!("--junitxml={}", context.scratch_path(&report).display()),
            ])
            .args(["-c", "pyproject.toml"])
            .args("-q --tb=short --disable-warnings --no-summary".split(' '))
            .args(["-o".into(), format!("cache_dir={}", context.scratch_path("pytest-cache").display())])
            .args("--continue-on-collection-errors -o junit_family=xunit1 -o xfail_strict=true".split(' '))
            .args(request.files.iter().chain([&canary.as_str()]).map(|file| format!("./{file}")));
        let output = context.sandbox.run(&command).await?;
        context.tree.remove_all(&canary);

        let cases = junit::read(&context.relative(&context.read_scratch(&report)));
        let (canaries, cases): (Vec<_>, Vec<_>) = cases.into_iter().partition(|case| case.file == canary);
        let run = match (&canaries[..], &output.ending) {
            ([canary], Ending::Exited(1)) if canary.outcome == Outcome::Failed => TestRun::default(),
            ([_, ..], Ending::Exited(_)) => {
                let fault = Some("something changes pytest's outcomes: a test that must fail did not".into());
                TestRun { fault, ..TestRun::default() }
            }
            _ => TestRun::broken_off(&context.summary(&output)),
        };
        Ok(TestRun { results: cases.into_iter().map(|case| result(case, request.files)).collect(), ..run })
    }
}

/// pytest reports `tests/a.py::C::t[1]` as class `tests.a.C` and name `t[1]`, and a file that did not load as a bare name.
fn result(case: ReportedTest, files: &[&str]) -> TestResult {
    let dotted = |file: &str| file.trim_end_matches(".py").replace('/', ".");
    let place = format!("{}.", if case.class.is_empty() { &case.name } else { &case.class });
    let holds = |file: &&str| place.starts_with(&(dotted(file) + "."));
    // `file` is where the function's code is, which for a decorated or inherited test may be elsewhere.
    let file =
        Some(case.file.as_str()).filter(holds).or_else(|| files.iter().copied().find(holds)).unwrap_or(&case.file);
    let classes = place.strip_prefix(&(dotted(file) + ".")).unwrap_or_default().replace('.', "::");
    let (function, variant) = case.name.split_at(case.name.find('[').unwrap_or(case.name.len()));
    TestResult {
        file: file.to_owned(),
        name: if case.class.is_empty() { String::new() } else { classes + function },
        variant: variant.to_owned(),
        outcome: case.outcome,
        detail: explanation(&case.detail),
        seconds: case.seconds,
    }
}

/// The error, the test's own line and the last frames that are in the repository.
pub fn explanation(traceback: &str) -> String {
    let last_exception = traceback.rsplit("another exception occurred:").next().unwrap_or(traceback);
    let (mut frames, mut error) = (Vec::<String>::new(), Vec::new());
    for line in last_exception.lines().filter(|line| line.contains(char::is_alphanumeric)) {
        match (line.strip_prefix("E  "), frames.last_mut()) {
            (Some(text), _) => error.push(text.trim().to_owned()),
            (None, Some(frame)) if line.starts_with(' ') => *frame += &format!(" {}", line.trim()),
            (None, _) => frames.extend(line.split_once(": in ").map(|(place, _)| format!("{place}:"))),
        }
    }
    frames.retain(|frame| !frame.starts_with(['/', '<']) && !frame.starts_with("../"));
    if frames.len() > 3 {
        frames.drain(1..frames.len() - 2);
    }
    error.retain(|line| !line.is_empty() && !["Use -v", "use '-vv'", "use -vv"].iter().any(|hint| line.contains(hint)));
    if error.is_empty() { traceback.trim().to_owned() } else { [frames, error].concat().join("\n") }
}
