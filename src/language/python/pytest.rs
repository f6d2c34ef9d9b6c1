//! Runs pytest with the program's own settings, and decides whether its report can be believed.

use std::time::Duration;

use anyhow::Result;

use crate::language::{Bench, Outcome, TestResult, TestRun, junit};
use crate::process::Ending;
use crate::repo::Folder;

pub async fn run(bench: &Bench<'_>, files: &[&str], limit_per_test: Duration) -> Result<TestRun> {
    // The canary runs last and must fail. If not, the run ended early or something rewrote the outcomes.
    let canary = format!("test_{:016x}.py", fastrand::u64(..));
    let (tree, scratch) = (Folder::create(bench.tree)?, Folder::create(bench.scratch)?);
    tree.write(&canary, b"def test_last():\n    assert not __name__\n", false)?;
    scratch.write("run_tests.py", include_bytes!("run_tests.py"), false)?;
    let report = format!("{:016x}.xml", fastrand::u64(..));

    // -I keeps the tree off the import path until pytest itself is loaded.
    let command = (bench.command().args([bench.toolchain.bin.join("python")]).args(["-I", "-B"]))
        .args([bench.scratch.join("run_tests.py")])
        .args([
            limit_per_test.as_secs_f64().to_string(),
            format!("--junitxml={}", bench.scratch.join(&report).display()),
        ])
        .args([
            "-c",
            "pyproject.toml",
            "-q",
            "--tb=short",
            "--disable-warnings",
            "--no-summary",
            "-p",
            "no:cacheprovider",
        ])
        .args(["--continue-on-collection-errors", "-o", "junit_family=xunit1", "-o", "xfail_strict=true"])
        .args(files.iter().chain([&canary.as_str()]).map(|file| format!("./{file}")));
    let output = bench.sandbox.run(&command).await?;

    let local = |text: &str| text.replace(&format!("{}/", bench.tree.display()), "");
    let xml = scratch.read(&report).map(|xml| String::from_utf8_lossy(&xml).into_owned()).unwrap_or_default();
    let cases = junit::read(&local(&xml)).unwrap_or_default();
    let (canaries, cases): (Vec<_>, Vec<_>) = cases.into_iter().partition(|case| case.file == canary);
    let fault = match (&canaries[..], &output.ending) {
        ([canary], Ending::Exited(1)) if canary.outcome == Outcome::Failed => None,
        ([_, ..], Ending::Exited(_)) => {
            Some("something changes pytest's outcomes: a test that must fail did not".into())
        }
        _ => Some(format!("the test run did not reach its end: {}", local(&output.summary()))),
    };
    Ok(TestRun { results: cases.into_iter().map(|case| result(case, files)).collect(), fault })
}

/// pytest reports `tests/a.py::C::t[1]` as class `tests.a.C` and name `t[1]`, and a file that did not load as a bare name.
fn result(case: junit::Case, files: &[&str]) -> TestResult {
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
fn explanation(traceback: &str) -> String {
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
