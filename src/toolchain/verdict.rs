//! What a run of the tests says of a fault that was planted.

use serde::Deserialize;

use super::{Outcome, TestResult, TestRun};

/// How runners say that a test did not end.
const UNENDED: [&str; 5] =
    ["still running after", "timed out", "it ended the test run", "the test run ended during", "Exceeded timeout"];
/// How Go and Rust say that the code broke down. Whatever else fails there is a test's own complaint.
const PANICS: [&str; 10] = [
    "panic: ",
    "fatal error: ",
    "called `Result::unwrap()`",
    "called `Option::unwrap()`",
    "\nattempt to ",
    "index out of bounds",
    "out of range for slice",
    "is out of bounds of",
    "entered unreachable code",
    "capacity overflow",
];
/// How the libraries of Python and JavaScript say that an assertion failed. Whatever else fails there is a crash.
const COMPLAINTS: [&str; 9] = [
    "AssertionError",
    "\nassert ",
    "\nFailed: ",
    "ERR_ASSERTION",
    "expect(",
    "Error: expected ",
    "Error: Expected ",
    "assertion: ",
    "operator: ",
];

/// From the least that it says for the tests to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Verdict {
    Unreached,
    Missed,
    /// The code did not build, load or end, or it broke down. Tests without assertions would have failed too.
    Crashed,
    /// An assertion failed.
    Noticed,
}

impl Verdict {
    /// `sound` is a run of the same tests without the fault.
    pub fn of(run: &TestRun, sound: &TestRun) -> Self {
        let failed_before = |result: &TestResult| {
            sound.results.iter().any(|before| before.outcome == Outcome::Failed && before.id() == result.id())
        };
        let failed: Vec<_> =
            run.results.iter().filter(|it| it.outcome == Outcome::Failed && !failed_before(it)).collect();
        let is_cut_short = !run.errors.is_empty()
            || run.fault.is_some()
            || run.failed_commands.len() > sound.failed_commands.len()
            || run.results.is_empty();
        if failed.iter().any(|result| is_a_complaint(result, &failed)) {
            Self::Noticed
        } else if is_cut_short || !failed.is_empty() {
            Self::Crashed
        } else {
            Self::Missed
        }
    }
}

fn is_a_complaint(result: &TestResult, failed: &[&TestResult]) -> bool {
    let says = |result: &TestResult, phrases: &[&str]| {
        let detail = format!("\n{}", result.detail);
        phrases.iter().any(|phrase| detail.contains(phrase))
    };
    let is_compiled = [".go", ".rs"].iter().any(|ending| result.file.ends_with(ending));
    // Go tells of a subtest's panic under its parent.
    let has_panicked = || failed.iter().any(|other| other.id() == result.id() && says(other, &PANICS));
    !result.name.is_empty()
        && !says(result, &UNENDED)
        && if is_compiled { !has_panicked() } else { says(result, &COMPLAINTS) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(file: &str, outcome: Outcome, detail: &str) -> TestRun {
        let (file, name, variant, detail) = (file.into(), "t".into(), String::new(), detail.into());
        TestRun {
            results: vec![TestResult { file, name, variant, outcome, detail, seconds: 0.0 }],
            ..TestRun::default()
        }
    }

    #[test]
    fn only_a_failed_assertion_notices_a_fault() {
        for (file, detail, wanted) in [
            ("t.py", "t.py:3: assert f(1) == 2\nassert 3 == 2", Verdict::Noticed),
            ("t.py", "t.py:3: with raises(E):\nFailed: DID NOT RAISE", Verdict::Noticed),
            ("t.py", "t.py:3: assert f(1) == 2\nZeroDivisionError: division by zero", Verdict::Crashed),
            ("t.py", "Failed: still running after 3 s", Verdict::Crashed),
            ("t.js", "AssertionError [ERR_ASSERTION]: 3 !== 2", Verdict::Noticed),
            ("t.ts", "Error: expect(received).toBe(expected)", Verdict::Noticed),
            ("t.ts", "TypeError: Cannot read properties of undefined", Verdict::Crashed),
            ("t.go", "t.go:9: got 3", Verdict::Noticed),
            ("t.go", "panic: runtime error: index out of range", Verdict::Crashed),
            ("t.rs", "t.rs:4:5:\nassertion `left == right` failed", Verdict::Noticed),
            ("t.rs", "a.rs:2:5:\nattempt to subtract with overflow", Verdict::Crashed),
        ] {
            let (failed, sound) = (run(file, Outcome::Failed, detail), run(file, Outcome::Passed, ""));
            assert_eq!(Verdict::of(&failed, &sound), wanted, "{detail}");
            assert_eq!(Verdict::of(&failed, &failed), Verdict::Missed);
        }
    }
}
