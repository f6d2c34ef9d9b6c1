//! Replies as real models give them: malformed, cut off, endless, or going round in circles.

use autoknit::replay::BreakOff;

use crate::budget::spent;
use crate::fixture::*;

/// DeepSeek through both builds of dsh, and a service that dsh reaches through its other adapter.
pub fn on_every_wire(mut test: impl FnMut(&dyn Fn(Task) -> Task)) {
    test(&|task| task);
    test(&|task| task.env("DSH_BIN", installed("deepseek-harness-runtime-bin==0.1.5rc1", "dsh")));
    test(&|task| {
        let url = task.model.url.clone();
        let task = task.env("AUTOKNIT_ALL_PROVIDER", "openai-compatible").env("AUTOKNIT_ALL_MODEL", "other");
        task.env("AUTOKNIT_ALL_BASE_URL", url)
    });
}

/// The executor of `core` first gives this reply, and then writes only the tests.
fn after_first_reply(first: Reply) -> Task {
    let mut replies = vec![Reply::write([("tests/test_core.py", tests("core"))]), first];
    let script = move |request: &Request| asks(request, "core").then(|| replies.pop()).flatten();
    Task::scripted(project([part("core")]), script).one_round()
}

fn source_and(arguments: &str) -> Reply {
    let mut reply = rewrite("core", "return n * 2");
    reply.calls.push(("write".into(), arguments.into()));
    reply
}

const MADE_AND_LOST: &str = "were made. Do not repeat them:\n- write src/core.py\n\nThese were not made, and changed nothing:\n- write tests/test_core.py";
const HALF_A_CALL: &str = r#"{"file_path":"tests/test_core.py","content":"import pyt"#;

#[test]
#[ignore = "slow"]
fn the_calls_that_arrive_whole_are_kept_and_the_model_is_told_what_was_lost() {
    let bad_json = source_and(r#"{"file_path":"tests/test_core.py","content":"say "hi""}"#);
    let cut = Reply { cut_off: true, ..source_and(HALF_A_CALL) };
    let broken = Reply { break_off: Some(BreakOff::Closed), ..source_and(HALF_A_CALL) };
    on_every_wire(|wire| {
        for (reply, cause) in [(&bad_json, "not valid JSON"), (&cut, "output tokens"), (&broken, "connection broke")] {
            let task = wire(after_first_reply(reply.clone()));
            task.run("run").exits(0);
            let told = &task.model.requests()[1].latest;
            has(told, cause);
            has(told, MADE_AND_LOST);
        }
    });
}

#[test]
fn an_auditors_bad_call_is_asked_for_again_too() {
    let mut bad = Some(Reply::call("read", json!("{file_path: src/core.py")));
    let task = Task::scripted(project([part("core")]), move |request| bad.take_if(|_| request.role == "auditor"));
    task.run("run").exits(0);
    has(&task.prompts("auditor", "core")[1].latest, "not valid JSON");
}

#[test]
#[ignore = "slow"]
fn eight_agents_at_once_each_have_room_to_reason() {
    let recording = project((0..8).map(|index| part(&format!("m{index}"))));
    let answers = recording.clone();
    let task = Task::scripted(recording, move |request| {
        (request.role == "executor" && request.turns == 0)
            .then(|| Reply { reasoning: 70_000, ..answers.reply(request) })
    });
    task.run("run").exits(0);
    assert!(task.events("agent.cut").is_empty() && spent(&task) < 600_000, "{}", spent(&task));
}

#[test]
fn the_cap_is_raised_after_an_answer_that_did_not_fit() {
    let long = part("core").body(&format!("return n * 2  # {}", "words ".repeat(100_000)));
    let task = Task::new(project([long])).one_round();
    task.run("run").exits(0).says("cut off at the output cap of 128,000");
    assert_eq!(task.model.requests()[1].max_tokens, 256_000);
}

#[test]
#[ignore = "slow"]
fn a_planner_that_only_reasons_is_told_to_think_less_and_then_given_up_on() {
    let endless = || Reply { reasoning: 1_000_000, ..Reply::text("never said") };
    let task = Task::scripted(pair(), move |request| (request.effort == "high").then(endless)).unplanned();
    task.run("plan-only").exits(0);

    let task = Task::scripted(pair(), move |_| Some(endless())).unplanned();
    lacks(&task.run("plan-only").exits(3).says("reasoned until the output cap, 128,000").text, "rejected-plan.md");
    let asked: Vec<_> = task.model.requests().into_iter().map(|request| (request.effort, request.max_tokens)).collect();
    assert_eq!(asked, [("high".into(), 128_000), ("low".into(), 128_000), ("off".into(), 32_000)]);
}

#[test]
#[ignore = "slow"]
fn an_executor_that_never_fits_its_cap_uses_no_further_round() {
    let task = Task::new(project([part("core")])).settings("models: {executor: {max_output_tokens: 10}}");
    task.run("run").exits(3).says("output cap, 10 tokens").says("max_output_tokens");
    assert_eq!(task.model.requests().len(), 3);
    task.settings("").one_round().run("run").exits(0);
}

#[test]
#[ignore = "slow"]
fn a_model_that_takes_less_output_is_asked_for_less_and_doctor_notices() {
    let task = Task::scripted(pair(), |request| {
        let refusal = "max_tokens is too large. This model supports at most 16384 completion tokens";
        (request.max_tokens > 16_384).then(|| Reply { error: Some(400), ..Reply::text(refusal) })
    });
    let route = json!({"provider": "openai-compatible", "base_url": task.model.url, "model": "small"});
    let task = task.settings(&json!({"models": {"all": route}, "runtime": {"max_parallel": 1}}).to_string());
    task.run("run").exits(0);
    assert_eq!(task.model.requests().iter().filter(|request| request.max_tokens > 16_384).count(), 1);
    task.run("doctor --live").exits(2).says("up to 32,000 tokens of output").says("max_output_tokens");
}

#[test]
fn a_model_that_repeats_itself_is_told_and_then_stopped() {
    let task = Task::scripted(project([part("core")]), |request| {
        (request.role == "executor" && request.turns > 0).then(|| bash("date +%N"))
    });
    task.run("run").exits(0).says("kept repeating");
    let warned = task.model.requests().into_iter().map(|request| request.latest.contains("calls are repeating"));
    assert_eq!(warned.collect::<Vec<_>>(), [false, false, false, false, true, true, false]);
}

#[test]
#[ignore = "slow"]
fn a_refused_history_goes_on_in_a_new_session_for_every_role() {
    for message in ["Content Exists Risk", "This model's maximum context length is 1000 tokens"] {
        let task = Task::scripted(project([part("core")]), {
            let mut reads = Some(Reply::call("read", json!({"file_path": "src/core.py"})));
            let mut refuses_executor = true;
            move |request| match request.role.as_str() {
                // Or dsh would go on from a summary.
                _ if request.prompt.contains("<compacted-summary>") => {
                    Some(Reply { error: Some(400), ..Reply::text(message) })
                }
                "auditor" if request.turns == 0 => reads.take(),
                "executor" if request.prompt.contains("### src/core.py (3 lines)") => {
                    refuses_executor = false;
                    Some(Reply::text("Done."))
                }
                _ if request.turns > 0 && (refuses_executor || request.role == "auditor") => {
                    Some(Reply { error: Some(400), ..Reply::text(message) })
                }
                _ => None,
            }
        });
        let task = task.one_round();
        task.run("run").exits(0).says("going on in a new session");
        assert_eq!(task.events("agent.refused").len(), 2);
    }
}

#[test]
fn a_request_that_is_always_refused_stops_the_module_with_the_services_words() {
    let task = Task::scripted(pair(), |_| Some(Reply { error: Some(400), ..Reply::text("Model Not Exist") }));
    task.run("run --max-parallel 1").exits(2).says("Model Not Exist");
    assert_eq!((task.model.requests().len(), task.events("module.escalated").len()), (3, 0));
}

#[test]
#[ignore = "slow"]
fn no_fault_is_no_fault_and_a_new_package_frees_a_module_after_a_real_one() {
    let task = Task::scripted(project([part("a"), part("b")]), |request| match request.module.as_str() {
        _ if request.role != "executor" || !request.answers_tools || request.prompt.contains("may use: six") => None,
        "a" => Some(Reply::text("Done.\nFAULT contract: none")),
        _ => Some(Reply::text("FAULT contract: none of this works without the package six")),
    });
    task.run("run").exits(3);
    let requests = task.model.requests().len();
    task.run("run").exits(3);
    assert_eq!((task.states(), task.model.requests().len()), (vec!["done".into(), "needs_human".into()], requests));
    task.edit("task.yaml", "name: b\n", "name: b\n  environment: {packages: [six]}\n");
    task.run("run").exits(0).says("tried again");
}

#[test]
fn calls_to_a_tool_that_does_not_exist_are_repetition_too() {
    let task = Task::scripted(project([part("core")]), |request| {
        (request.role == "executor" && request.turns > 0).then(|| Reply::call("list_dir", json!({"path": "."})))
    });
    task.run("run").exits(0).says("kept repeating");
    assert_eq!(task.json("token")["by_role"]["executor"]["calls"], 6);
}

#[test]
fn bad_calls_between_good_ones_do_not_add_up() {
    let read = |line: usize| Reply::call("read", json!({"file_path": "src/core.py", "offset": line}));
    let mut replies: Vec<_> = (1..4).flat_map(|line| [Reply::call("read", json!("{oops")), read(line)]).collect();
    let task = Task::scripted(project([part("core")]), move |request| replies.pop_if(|_| request.role == "auditor"));
    task.run("run").exits(0);
    assert_eq!(task.events("agent.cut").len(), 3);
}

#[test]
fn an_answer_that_never_ends_is_given_up_on_at_the_highest_cap() {
    let task = Task::new(project([part("core").body(&"words ".repeat(200_000))]));
    task.run("run").exits(3).says("output cap, 256,000 tokens");
    assert_eq!(task.model.requests().len(), 2);
}

#[test]
fn a_full_window_that_is_blamed_on_the_cap_leaves_the_next_session_its_room() {
    let mut first = Some(bash("echo FULL_$((1+1))"));
    let task = Task::scripted(project([part("core")]), move |request| match request.prompt.contains("FULL_2") {
        true => Some(Reply { error: Some(400), ..Reply::text("max_tokens must be at least 1, got -186") }),
        false => first.take(),
    });
    task.run("run").exits(0).says("going on in a new session");
    assert_eq!(task.prompts("executor", "core")[1].max_tokens, 128_000);
}

#[test]
fn odd_endings_under_status_200_are_no_outage() {
    let mut replies = vec![
        Reply::default(),
        Reply::default(),
        Reply::write([("src/core.py", code("core", "return n * 2")), ("tests/test_core.py", tests("core"))]),
        Reply { stop_reason: Some("refusal"), ..Reply::text("I cannot") },
        Reply { error: Some(429), ..Reply::text("You exceeded your current quota of requests per minute") },
    ];
    let task = Task::scripted(project([part("core")]), move |_| replies.pop());
    let task = task.settings("runtime: {executor_max_rounds: 1, retry_delay_ms: 10}");
    task.run("run").exits(0);
    assert_eq!(["agent.refused", "agent.backoff"].map(|kind| task.events(kind).len()), [1, 2]);
}
