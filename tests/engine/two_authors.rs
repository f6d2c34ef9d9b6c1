//! A module's code and its tests, written apart, and what happens when they disagree.

use crate::*;

const APART: &str = "runtime: {separate_tests_from_lines: 10}";
const TESTS: &str = "tests/test_core.py";

fn writes_tests(request: &Request) -> bool {
    request.role == "executor" && !request.is_to_write("src/core.py")
}

/// What opened each turn of one author.
fn told(task: &Task, is_for_tests: bool) -> Vec<String> {
    let its = task.prompts("executor", "core").into_iter().filter(|request| writes_tests(request) == is_for_tests);
    its.map(|request| request.latest).collect()
}

fn wrong_test() -> Recording {
    project([part("core").tests(|tests| tests.replace("== -6", "== 6"))])
}

#[test]
fn neither_author_sees_or_changes_the_others_work_and_the_auditor_is_spared_the_tests() {
    let script = |request: &Request| match (request.role.as_str(), request.turns, writes_tests(request)) {
        ("executor", 0, true) => {
            Some(bash("sleep 0.5; cat src/core.py; mkdir -p src; echo 'core = abs' > src/core.py"))
        }
        ("executor", 0, false) => Some(Reply::write([(TESTS, "")])),
        ("executor", 1, false) => {
            Some(bash("sleep 0.5; cat tests/*; mkdir -p tests; echo '# mine' > tests/test_core.py"))
        }
        ("executor", 1, true) => Some(Reply::write([(TESTS, tests("core"))])),
        ("executor", 2, false) => Some(rewrite("core", "return n * 2")),
        _ => None,
    };
    let task = scripted(project([part("core")]), script).settings(APART);
    task.build().exits(0);
    assert_eq!(
        [task.read("merged/src/core.py"), task.read("merged/tests/test_core.py")],
        [code("core", "return n * 2"), tests("core")]
    );
    let [code_book, tests_book] = [false, true].map(|is_for_tests| told(&task, is_for_tests).remove(0));
    assert_eq!(code_book.split("## Your part").next(), tests_book.split("## Your part").next());
    has(&code_book, "Write: src/core.py\nAssignment: executor core");
    has(&tests_book, "Write: tests/test_core.py\nAssignment: executor core");
    has(&task.tool_results(), "another agent writes the tests");
    lacks(&task.tool_results(), "def ");
    has(&task.review("core"), "tests/test_core.py (only the tests' author may write it)");
    let audit = &task.prompts("auditor", "core")[0].prompt;
    assert!(audit.contains("return n * 2") && !audit.contains("== 4") && !task.has("modules/core.tests"));
}

#[test]
fn where_the_prd_is_silent_the_test_yields_and_that_is_recorded() {
    let script = |request: &Request| match () {
        () if request.latest.contains("disputes your tests") => Some(Reply::write([(TESTS, tests("core"))])),
        () if writes_tests(request) && request.turns == 3 => Some(Reply::text("ASSUMED: the sign is kept.")),
        () if request.latest.contains("DISPUTE <test>") => {
            Some(Reply::text("DISPUTE test_a2_negative: no sign is given"))
        }
        () => None,
    };
    let task = scripted(wrong_test(), script).settings(APART);
    task.build().exits(0).says("core: the sign is kept.");
    has(&told(&task, true)[1], "test_a2_negative: no sign is given");
    has(&task.prompts("auditor", "core")[0].prompt, "- assert core(-3) == 6");
    has(&task.read("merge-output/MERGE.md"), "the sign is kept");
    assert_eq!((task.events("executor.round").len(), told(&task, false).len()), (2, 2));
}

#[test]
fn a_test_that_quotes_the_prd_stays_and_the_code_yields_in_the_same_round() {
    let script = |request: &Request| match () {
        () if request.latest.contains("keeps these") => Some(rewrite("core", "return n * 2")),
        () if request.latest.contains("has left the code as it is") => {
            Some(Reply::text("KEPT test_a2_negative: Negative numbers"))
        }
        () if asks(request, "core") && request.turns > 0 => Some(Reply::text("Done.")),
        () => None,
    };
    let task = scripted(project([part("core").body(HALF_RIGHT)]), script)
        .settings("runtime: {separate_tests_from_lines: 10, max_parallel: 1}");
    lacks(&task.build().exits(0).text, "Assumed");
    assert_eq!(task.events("executor.round").len(), 2);
}

#[test]
fn weak_tests_go_to_their_author_and_better_ones_are_not_undone_for_failing() {
    let stronger = tests("core") + "\n\ndef test_a1_a2_zero():\n    assert core(0) == 0\n";
    let script = move |request: &Request| match request.role.as_str() {
        "auditor" if request.prompt.contains("or 1") => Some(refuse_a2("try zero", "tests")),
        "executor" if request.latest.contains("try zero") => Some(Reply::write([(TESTS, &stronger)])),
        "executor" if request.latest.contains("test_a1_a2_zero failed") => Some(rewrite("core", "return n * 2")),
        _ => None,
    };
    let task = scripted(project([part("core").body("return n * 2 or 1")]), script).settings(APART);
    task.build().exits(0);
    assert_eq!([false, true].map(|is_for_tests| told(&task, is_for_tests).len()), [2, 2]);
    has(&task.read("merged/tests/test_core.py"), "test_a1_a2_zero");

    // One reworded item is not worth two sessions.
    task.edit("task.yaml", "Positive numbers", "All positive numbers");
    task.build().exits(0);
    has(&told(&task, false)[2], "This time you write the tests as well");
    assert_eq!(told(&task, true).len(), 2);
    has(&task.prompts("auditor", "core").pop().unwrap().prompt, "assert core(2) == 4");
}
