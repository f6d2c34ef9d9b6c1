//! The last auditor uses the product, and the program runs its findings.

use crate::*;

const ON: &str = "runtime: {last_audit: true, executor_max_rounds: 2, last_audit_calls: 2}";
const OF_ZERO: &str = "python -c 'from core import core; print(core(0))'";

fn is_last(request: &Request) -> bool {
    request.role == "auditor" && request.module.is_empty()
}

fn finds(claims: &[(&str, &str, &str)]) -> Reply {
    let claim = |(command, expected, got): &(_, _, _)| json!({"requirement": "R2", "command": command, "expected": expected, "got": got});
    Reply::text(json!({"findings": Vec::from_iter(claims.iter().map(claim))}).to_string())
}

fn wrong_for_zero() -> Recording {
    project([part("core").body("return n * 2 or 1").with("covers", json!(["Core"])), part("other")])
}

#[test]
fn a_finding_that_stands_goes_back_and_becomes_a_test_and_a_false_one_is_dropped() {
    let mended = [
        ("src/core.py", code("core", "return n * 2")),
        ("tests/test_core.py", tests("core") + "\n\ndef test_a1_zero():\n    assert core(0) == 0\n"),
    ];
    let script = move |request: &Request| match () {
        () if request.latest.contains("in use, the installed") && request.role == "executor" => {
            Some(Reply::write(mended.clone()))
        }
        () if !is_last(request) || request.prompt.contains("are settled") => None,
        () if request.turns < 3 => Some(bash("cat src/core.py tests/*")),
        () => Some(finds(&[(OF_ZERO, "0", "1"), ("echo 4", "4", "5")])),
    };
    let task = scripted(wrong_for_zero(), script).settings(ON);
    task.build().exits(0);
    has(&task.prompts("auditor", "")[0].prompt, "[R4] Shell words.");
    assert_eq!(
        [task.tool_results().matches("def core").count(), task.tool_results().matches("def test").count()],
        [2, 0]
    );
    has(&task.tool_results(), "your calls are used up");
    let repair = &task.prompts("executor", "core")[1].latest;
    assert!(repair.contains(OF_ZERO) && repair.contains("add a test") && !repair.contains("echo 4"), "{repair}");
    has(&task.prompts("auditor", "core")[1].prompt, "Faults that were found in use");
    has(&task.read("merge-output/MERGE.md"), "**Mended**, in core");

    let requests = task.model.requests().len();
    task.build().exits(0);
    assert_eq!((task.model.requests().len(), task.prompts("auditor", "").len()), (requests, 2));
}

#[test]
fn a_remark_outlasts_the_try_after_a_repair() {
    let script = |request: &Request| match () {
        () if request.latest.contains("in use, the installed") && request.role == "executor" => {
            Some(rewrite("core", "return n * 2"))
        }
        () if !is_last(request) || request.prompt.contains("are settled") => None,
        () => {
            let mut answer: Value = serde_json::from_str(&finds(&[(OF_ZERO, "0", "1")]).text).unwrap();
            answer["remarks"] = json!(["It is curt."]);
            Some(Reply::text(answer.to_string()))
        }
    };
    let task = scripted(wrong_for_zero(), script).settings(ON);
    task.build().exits(0);
    assert_eq!(task.prompts("auditor", "").len(), 2);
    has(&task.read("merge-output/MERGE.md"), "It is curt.");
}

#[test]
fn a_finding_that_still_stands_ends_in_exit_3_until_a_person_has_it_weighed_again() {
    let script = |request: &Request| match () {
        () if !is_last(request) || request.prompt.contains("zero gives one") => None,
        () if request.prompt.contains("Findings to weigh") => Some(finds(&[(OF_ZERO, "0", "1")])),
        () => Some(finds(&[(OF_ZERO, "zero", "one, which is wrong")])),
    };
    let task = scripted(project([part("core").body("return n * 2 or 1")]), script).settings(ON);
    task.build().exits(3).says("expected: 0");
    task.run("health").says("Faults found in use\n  - R2");
    task.run("merge").exits(3);
    let decide = ["decide", "--module", "core", "--choice", "D", "--text", "zero gives one"];
    Outcome::of(task.command(BINARY).args(decide).spawn().unwrap());
    task.build().exits(0);
    has(&task.read("merge-output/MERGE.md"), "**Withdrawn**");
}

#[test]
fn after_a_change_only_the_reworked_part_is_tried_and_the_rest_can_be_read() {
    let covering = |id: &str, title: &str| part(id).with("covers", json!([title]));
    let script = |request: &Request| (is_last(request) && request.turns == 0).then(|| bash("cat WHOLE-PRD.md"));
    let task = scripted(project([covering("core", "Core"), covering("other", "Shell")]), script).settings(ON);
    task.build().exits(0);
    task.edit("task.yaml", "Provide core.", "Provide the core.");
    task.build().exits(0);
    let [first, second] = [0, 1].map(|index| task.prompts("auditor", "")[index].prompt.clone());
    has(&first, "Shell words.");
    lacks(&second, "Shell words.");
    ["only core can have changed", "## Core"].iter().for_each(|words| has(&second, words));
    assert_eq!(task.tool_results().matches("Shell words.").count(), 1);
}

#[test]
fn without_a_verdict_nothing_is_complete_unless_the_setting_is_off() {
    let task =
        scripted(project([part("core")]), |request| is_last(request).then(|| Reply::text("All is well."))).settings(ON);
    task.build().exits(2).says("the last auditor gave no usable verdict");
    task.run("merge").exits(3).says("the last audit");
    task.settings("runtime: {last_audit: false}").build().exits(0);
}
