//! A run that nobody watches waits for the service, and is not misled by what happens meanwhile.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use autoknit::replay::BreakOff;

use crate::budget::spent;
use crate::fixture::*;
use crate::replies::on_every_wire;

fn delays(task: &Task) -> Vec<u64> {
    task.events("agent.backoff").iter().map(|event| event["delay_ms"].as_u64().unwrap()).collect()
}

#[test]
#[ignore = "slow"]
fn every_role_waits_as_long_as_it_is_told_and_uses_no_round() {
    on_every_wire(|wire| {
        let mut failed = std::collections::HashMap::new();
        let task = Task::scripted(project([part("core")]), move |request| {
            let faults =
                || vec![Reply::error(529), Reply::error(500), Reply { retry_after_s: Some(1), ..Reply::error(429) }];
            failed.entry(request.role.clone()).or_insert_with(faults).pop()
        });
        let task = wire(task).unplanned().settings("runtime: {executor_max_rounds: 1, retry_delay_ms: 20}");
        task.run("run").exits(0).says("waiting for the model service; trying again in 1 second, at ");
        assert_eq!(delays(&task), [1000, 40, 80].repeat(3));
        let requests = task.model.requests();
        assert!(requests[1].at - requests[0].at >= Duration::from_millis(950));
        assert_eq!(requests[0].prompt, requests[3].prompt);
        assert_eq!(task.json("token")["estimated_tokens"], 0);
    });
}

#[test]
#[ignore = "slow"]
fn a_long_wait_is_shown_holds_back_other_modules_and_can_be_interrupted() {
    let mut limit = Some(Reply { retry_after_s: Some(3 * 3600), ..Reply::error(429) });
    let task = Task::scripted(project([part("a"), part("b")]), move |_| limit.take());
    let run = task.start("run --max-parallel 1");
    wait_until(|| !delays(&task).is_empty());
    task.run("status").exits(0).says("Waiting until").says("HTTP 429");
    assert_eq!(task.json("status")["waiting"]["until"], task.events("agent.backoff")[0]["until"]);
    wait_until(|| task.json("status")["held_up"][0]["reason"].as_str().is_some_and(|why| why.contains("HTTP 429")));
    task.run("status").says("held up");
    kill(Pid::from_raw(run.id() as i32), Signal::SIGINT).unwrap();
    Outcome::of(run).exits(130).says("in 3 hours");
    assert_eq!((task.model.requests().len(), &task.json("status")["waiting"]), (1, &Value::Null));
    task.run("run").exits(0);
}

#[test]
#[ignore = "slow"]
fn a_service_that_outlasts_max_wait_s_stops_the_module_until_the_next_run() {
    let mut faults = vec![Reply { retry_after_s: Some(60), ..Reply::error(429) }];
    faults.extend(vec![Reply::error(503); 4]);
    let task = Task::scripted(pair(), move |request| asks(request, "core").then(|| faults.pop()).flatten());
    let task = task.settings("runtime: {retry_delay_ms: 200, max_wait_s: 1}");
    task.run("run").exits(2).says("Root cause: environment").says("HTTP 503").says("max_wait_s");
    assert_eq!(delays(&task), [200, 400, 400]);
    task.run("run").exits(2).says("It says to wait until");
    task.run("run").exits(0);
    assert_eq!((task.module("core")["rounds"].as_u64(), task.prompts("executor", "user").len()), (Some(1), 1));
}

#[test]
#[ignore = "slow"]
fn replies_that_keep_breaking_off_are_counted_and_not_paid_for_without_end() {
    let broken = Reply { reasoning: 40_000, break_off: Some(BreakOff::Closed), ..Reply::text("So") };
    let task = Task::scripted(project([part("core")]), move |_| Some(broken.clone()));
    let task = task.settings("runtime: {retry_delay_ms: 10}");
    task.run("run --max-tokens 100000").exits(3).says("budget is used up");
    let billed: u64 = task.model.requests().iter().map(|request| request.usage.input + request.usage.output).sum();
    assert!((billed..billed + 3000).contains(&spent(&task)) && billed <= 100_000, "{billed}, {}", spent(&task));
    task.run("run --max-tokens 1000000").exits(2).says("keep breaking off");
    assert!(spent(&task) < 300_000);
}

#[test]
#[ignore = "slow"]
fn a_suspension_takes_nothing_from_a_turns_time() {
    let mut slow = Some(bash("sleep 1; echo awake"));
    let task = Task::scripted(project([part("core")]), move |request| slow.take_if(|_| request.answers_tools));
    let task = task.settings("runtime: {turn_timeout_s: 20, test_timeout_s: 20}");
    let run = task.start("run");
    let id = Pid::from_raw(run.id() as i32);
    wait_until(|| task.model.requests().len() == 2);
    kill(id, Signal::SIGSTOP).unwrap();
    std::thread::sleep(Duration::from_secs(21));
    kill(id, Signal::SIGCONT).unwrap();
    Outcome::of(run).exits(0);
    has(&task.tool_results(), "awake\n[exit code 0]");
    assert!(task.events("agent.cut").is_empty());
}

/// While `role` first works, the file has `old` replaced by `new`.
fn edited_under(role: &'static str, file: &'static str, [old, new]: [&'static str; 2]) -> Task {
    let root = Arc::new(OnceLock::<std::path::PathBuf>::new());
    let (known, mut is_due) = (Arc::clone(&root), true);
    let task = Task::scripted(project([part("core")]), move |request| {
        if request.role == role && std::mem::take(&mut is_due) {
            let path = known.get().unwrap().join(file);
            std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
        }
        None
    });
    root.set(task.root.clone()).unwrap();
    task
}

#[test]
#[ignore = "slow"]
fn an_edit_during_a_run_is_never_called_complete() {
    for (file, edit) in [("task.yaml", ["are doubled", "are made twice"]), ("PRD.md", ["Core words", "made twice"])] {
        let task = edited_under("auditor", file, edit);
        task.run("run").exits(3).says("edited during the run");
        assert_eq!((&task.json("status")["stop"]["cause"], task.has("merged")), (&json!("edit"), true));
        task.run("run").exits(0);
        has(&task.prompts("executor", "core")[1].latest, "made twice");
    }
}

#[test]
fn saving_the_same_plan_is_no_edit() {
    let task = edited_under("executor", "task.yaml", ["modules:", "# mine\r\nmodules:"]);
    task.run("run").exits(0);
    task.write("PRD.md", task.read("PRD.md"));
    lacks(&task.run("status").text, "edited");
    let saved = task.path("task.yaml").metadata().unwrap().modified().unwrap();
    task.edit("task.yaml", "are doubled", "are made twice");
    std::fs::File::open(task.path("task.yaml")).unwrap().set_modified(saved).unwrap();
    task.run("status").says("has been edited since");
}

#[test]
#[ignore = "slow"]
fn an_edit_while_the_planner_works_is_neither_missed_nor_overwritten() {
    let task = edited_under("planner", "PRD.md", ["Core words", "Newer words"]).unplanned();
    task.run("run").exits(0);
    has(&task.prompts("planner", "")[1].latest, "+Newer words");

    let task = edited_under("planner", "task.yaml", ["are doubled", "are made twice"]);
    task.write(".autoknit/planned-prd.md", "# An older PRD\n");
    task.run("run").exits(3).says("your edit is kept");
    has(&task.read("task.yaml"), "are made twice");
}

#[test]
fn an_error_in_place_of_a_stream_costs_no_tokens() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let answer = ([("content-type", "text/event-stream")], format!("event: error\ndata: {error}\n\n"));
    let service = axum::Router::new().fallback(move |_request: String| std::future::ready(answer.clone()));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, service).into_future());

    let task = Task::new(pair()).unplanned().env("DEEPSEEK_BASE_URL", url);
    let task = task.settings("runtime: {retry_delay_ms: 400, max_wait_s: 1}");
    task.run("plan-only").exits(2).says("Overloaded");
    assert!(!delays(&task).is_empty());
    assert_eq!((spent(&task), task.events("agent.usage").len()), (0, 0));
}
