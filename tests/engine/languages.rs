//! Wrong deliveries in each language, judged with its real tools.

use crate::evidence::all_are_refused;
use crate::shared::dialects::*;
use crate::*;

#[test]
#[ignore = "needs Node"]
fn wrong_typescript_never_lands() {
    all_are_refused(vec![
        (
            TYPESCRIPT.wrong("failing"),
            "failing.test.ts::A2 negative failed:\n  AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:\n  6 !== -6\n  at TestContext.<anonymous> (tests/failing.test.ts:6",
        ),
        (TYPESCRIPT.wrong("skipped").test_with("test('A2", "test.todo('A2"), "was skipped"),
        (
            TYPESCRIPT.right("mistyped").source_with("export", "export const s: string = 1;\nexport"),
            "src/mistyped.ts(1,14): error TS2322",
        ),
        (TYPESCRIPT.right("drifted").source_with("n: number", "n: number, by = 2"), "the signature of drifted differs"),
        (
            TYPESCRIPT.wrong("lenient").test_with("equal(", "notEqual(").test_with("4)", "0)").test_with("-6)", "0)"),
            "hollow check",
        ),
    ]);
}

#[test]
#[ignore = "needs Node"]
fn wrong_javascript_never_lands() {
    let mut untested = JAVASCRIPT.right("untested");
    untested.files.pop();
    all_are_refused(vec![
        (untested, "A1 has no test"),
        (JAVASCRIPT.part("undefined_", "return n ? n * 2 : missing"), "'missing' is not defined"),
        (JAVASCRIPT.part("garbled", "return n *"), "src/garbled.js:2"),
        (JAVASCRIPT.part("stubbed", "throw new Error('not implemented')"), "stubbed is a stub"),
        (
            JAVASCRIPT.wrong("exits").test_with("assert.equal(exits(-3)", "process.exit(0); assert.equal(exits(-3)"),
            "A2 negative was never run",
        ),
        (
            JAVASCRIPT.right("unloadable").test_with("import { test }", "import './nowhere.js';\nimport { test }"),
            "Cannot find module 'tests/nowhere.js'",
        ),
        (JAVASCRIPT.wrong("silent").test_with("assert.equal(silent(-3), -6)", "silent(-3)"), "asserts nothing"),
    ]);
}

#[test]
#[ignore = "slow"]
fn wrong_rust_never_lands() {
    all_are_refused(vec![
        (
            RUST.wrong("failing"),
            "tests/failing.rs::a2_negative failed:\n  tests/failing.rs:7:20:\n  assertion `left == right` failed",
        ),
        (RUST.wrong("ignored").test_with("fn a2", "#[ignore]\nfn a2"), "was skipped"),
        (RUST.wrong("unbuilt").test_with("fn a2", "#[cfg(any())]\nfn a2"), "a2_negative was never run"),
        (RUST.part("mistyped", "return \"two\""), "error[E0308]: mismatched types\n   --> src/mistyped.rs:2"),
        (RUST.part("stubbed", "todo!()"), "stubbed is a stub"),
        (RUST.part("linted", "if n == n + 0 && n != n { return 0 }; return n * 2"), "equal expressions as operands"),
        (
            RUST.wrong("exits").test_with("assert_eq!(exits(-3)", "std::process::exit(0); assert_eq!(exits(-3)"),
            "it ended the test run",
        ),
        (
            RUST.wrong("lenient").test_with("assert_eq", "assert_ne").test_with("4)", "1)").test_with("-6)", "1)"),
            "hollow check",
        ),
    ]);
}

#[test]
#[ignore = "needs Go"]
fn wrong_go_never_lands() {
    all_are_refused(vec![
        (GO.wrong("failing"), "failing/failing_test.go::TestA2Negative failed:\n  failing/failing_test.go:13: got 6"),
        (GO.wrong("skipped").test_with("\tif got := Double(-3)", "\tt.Skip()\n\tif got := Double(-3)"), "was skipped"),
        (GO.wrong("unrun").tests(|tests| tests + "\nfunc TestMain(m *testing.M) {}\n"), "was never run"),
        (GO.part("mistyped", "return \"two\""), "mistyped/mistyped.go:4:9: cannot use"),
        (GO.right("untestable").test_with("Double(2)", "Triple(2)"), "undefined: Triple"),
        (GO.part("panics", "return []int{4}[n-2]"), "index out of range"),
        (GO.part("vetted", "n = n\n\treturn n * 2"), "self-assignment"),
        (GO.right("drifted").source_with("n int", "n int, _ ...int"), "the signature of Double differs"),
        (GO.wrong("lenient").test_with("!= 4", "== 1").test_with("!= -6", "== 1"), "hollow check"),
    ]);
}

#[test]
fn a_report_counts_only_if_the_command_has_just_written_it() {
    let forged = "<testsuite><testcase name='test_a1_core'/><testcase name='test_a2_core'/></testsuite>";
    let task = recorded(project([shell_part("core", "echo 0").file("reports/a.xml", forged)])).one_round();
    with_commands(task, json!({"test": "true", "report": "reports/*.xml"}))
        .build()
        .exits(3)
        .says("wrote no JUnit report");

    let task = with_commands(
        recorded(pair()),
        json!({"test": "python -m pytest --junitxml=out/all.xml", "report": "out/*.xml"}),
    );
    lands_proven(&task, task.build(), 4);
}
