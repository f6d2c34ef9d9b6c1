//! Planted faults, reruns, and tests that were seen to fail.

use std::io::Write;

use crate::shared::dialects::*;
use crate::*;

const ONLY_FAULTS: &str = "runtime: {executor_max_rounds: 1, planted_faults: 12}";
const BOTH: &str = "runtime: {executor_max_rounds: 1, planted_faults: 3, test_reruns: 2}";
const WEAK: &str = "the tests would pass on wrong code";

fn score(task: &Task, id: &str) -> Value {
    serde_json::from_str::<Value>(&task.read(&format!(".autoknit/modules/{id}/evidence.json"))).unwrap()["planted_faults"]
        .take()
}

fn refusal(task: &Task, id: &str) -> String {
    assert!(task.prompts("auditor", id).is_empty());
    task.module(id)["problem"]["reason"].as_str().unwrap().to_owned()
}

fn typed(name: &str) -> Part {
    part(name).tests(|tests| tests.replace("== 4", ".__class__ is int").replace("== -6", ".__class__ is int"))
}

/// Its second test needs the first to have run.
fn ordered(name: &str) -> Part {
    let with_state =
        |tests: String| tests.replace("== 4", "== 4\n    SEEN.append(1)").replace("== -6", "== -6 and SEEN");
    part(name).tests(|tests| format!("SEEN = []\n{}", with_state(tests)))
}

fn in_a_repository(task: Task) -> Task {
    task.write("../repo/src/old.py", "ONE = 1\n");
    task.write("../repo/tests/test_old.py", "from old import ONE\n\n\ndef test_one():\n    assert ONE == 1\n");
    ["init -q -b main", "add -A", "commit -qm first"].iter().for_each(|command| _ = task.git("../repo", command));
    task.edit("task.yaml", "task:\n", "task:\n  repo: ../repo\n");
    task
}

#[test]
fn tests_that_notice_no_fault_are_refused_and_the_others_are_scored() {
    // With `+=` it loops for ever, and with `>=` it divides by zero. Neither says anything of the assertions.
    let crashing = "left = 1\n    while left > 0:\n        left -= left // left\n    return n * 2";
    let partly = "if n > 99:\n        return 7\n    return n * 2";
    let parts =
        [typed("typed").body(crashing), part("partly").body(partly), part("plain").source_with("n * 2", "n << 1")];
    let task = recorded(project(parts)).settings(ONLY_FAULTS);
    task.build().exits(3);
    has(&refusal(&task, "typed"), WEAK);
    has(&refusal(&task, "typed"), "src/typed.py:6: `n * 2` became `n + 2`");
    let survivors = [
        "src/partly.py:3: `n > 99` became `n > 100`",
        "src/partly.py:3: `n > 99` became `n >= 99`",
        "src/partly.py:4: `return 7` became `return 8` (no test runs this line)",
    ];
    let mut partly = score(&task, "partly");
    partly["survivors"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
    assert_eq!(partly, json!({"planted": 7, "noticed": 4, "survivors": survivors}));
    assert_eq!(task.states()[1..], ["done", "done"]);
}

#[test]
fn a_repository_s_own_command_finds_weak_and_unsteady_tests_only_when_asked_to() {
    let weak_and_unsteady = || in_a_repository(recorded(project([typed("typed"), ordered("ordered")])));
    weak_and_unsteady().build().exits(0);
    let task = weak_and_unsteady().settings(BOTH);
    task.build().exits(3);
    has(&refusal(&task, "typed"), WEAK);
    has(&refusal(&task, "ordered"), "negative is unsteady: it passed, and then failed on the same code");
}

/// A module with a test that asks a server whether to pass, and is told no once: in its run with this number.
fn failing_once(run: usize) -> Part {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let asking =
        format!("== 4 and socket.create_connection(('127.0.0.1', {})).recv(1)", server.local_addr().unwrap().port());
    std::thread::spawn(move || {
        let passing = (1..).zip(server.incoming().flatten()).filter(|(number, _)| *number != run);
        passing.for_each(|(_, mut test)| _ = test.write(b"y"));
    });
    part("lucky").tests(|tests| format!("import socket\n{}", tests.replace("== 4", &asking)))
}

#[test]
fn a_test_that_has_failed_does_not_land_by_passing_later() {
    let in_the_whole_suite = failing_once(1)
        .test_with("import socket", "import socket, sys")
        .test_with("and socket", "and ('test_other' not in str(list(sys.modules)) or socket")
        .test_with("recv(1)", "recv(1))");
    for parts in [vec![failing_once(1)], vec![in_the_whole_suite, part("other")]] {
        let task =
            recorded(project(parts)).settings("runtime: {executor_max_rounds: 2, test_reruns: 1, test_network: true}");
        task.build().exits(3);
        let reason = task.module("lucky")["problem"]["reason"].to_string();
        has(&reason, "test_a1_positive is unsteady: it failed, and has now passed on the very same code");
    }
}

#[test]
fn a_test_may_pass_once_the_settings_are_mended() {
    // A build runs it in the module's check, once again, and in the whole suite.
    let settings = "runtime: {executor_max_rounds: 1, test_reruns: 1, test_network: true";
    let task = recorded(project([failing_once(4)])).settings(&format!("{settings}}}"));
    task.build().exits(0);
    task.run("verify").exits(3);
    task.settings(&format!("{settings}, test_timeout_s: 99}}")).run("verify").exits(0);
}

#[test]
fn a_sample_is_no_larger_than_the_setting_and_is_tried_once() {
    let task = recorded(project([part("core")])).settings("runtime: {planted_faults: 1}");
    task.build().exits(0);
    assert_eq!(score(&task, "core"), json!({"planted": 1, "noticed": 1, "survivors": []}));
    task.run("verify").exits(0);
    task.write("merged/tests/test_core.py", &typed("core").files[1].1);
    task.run("verify").exits(3).says(WEAK);
}

/// `typed` checks only that there is a result.
fn faults_are_planted(right: Part, typed: Part) {
    let task = recorded(project([right, typed])).settings("runtime: {executor_max_rounds: 1, planted_faults: 1}");
    task.build().exits(3);
    assert_eq!(score(&task, "right"), json!({"planted": 1, "noticed": 1, "survivors": []}));
    has(&refusal(&task, "typed"), WEAK);
}

#[test]
#[ignore = "needs Node"]
fn in_javascript() {
    let typed = JAVASCRIPT.right("typed").test_with("equal(typed", "equal(typeof typed");
    faults_are_planted(JAVASCRIPT.right("right"), typed.test_with("4)", "'number')").test_with("-6)", "'number')"));
    let ordered =
        JAVASCRIPT.right("ordered").test_with("test('A1 positive', () => {", "let n;\ntest('A1', () => { n = -3;");
    let task = recorded(project([ordered.test_with("(-3)", "(n)")])).settings(BOTH);
    task.build().exits(3);
    has(&refusal(&task, "ordered"), "A2 negative is unsteady");
}

#[test]
#[ignore = "needs Go"]
fn in_go() {
    faults_are_planted(GO.right("right"), GO.right("typed").test_with("!= 4", "== 0").test_with("!= -6", "== 0"));
}

#[test]
#[ignore = "slow"]
fn in_rust() {
    let typed = RUST.right("typed").test_with("assert_eq", "assert_ne").test_with("4)", "0)").test_with("-6)", "0)");
    faults_are_planted(RUST.right("right"), typed);
}
