//! Seeing the work from another process and on a terminal, and being told of it.

use std::time::Duration;

use autoknit::engine;
use autoknit::replay::BreakOff;
use autoknit::util::task_dir::TaskDir;

use crate::decisions::on_a_terminal;
use crate::fixture::*;

const NOTIFY: &str = r#"notify: echo "$AUTOKNIT_EVENT|$AUTOKNIT_STATUS|$AUTOKNIT_EXIT_CODE|$AUTOKNIT_MODULE|$AUTOKNIT_MESSAGE" >> "$AUTOKNIT_DIR/told""#;

fn wait_for_activity(task: &Task, words: &str) {
    let dir = TaskDir::open(&task.root).unwrap();
    wait_until(|| {
        std::thread::sleep(Duration::from_millis(30));
        engine::activity(&dir).iter().any(|now| now.text.contains(words))
    });
}

/// `core` is stuck at once. `free` meets an outage, and then runs a command that lasts until it is let go.
#[test]
fn a_run_can_be_watched_and_tells_of_what_needs_a_person() {
    let command = "while [ ! -e go ]; do sleep 0.05; done; printf '\\033[31mlet go\\033[0m'";
    let mut replies =
        vec![Reply { reasoning: 20, ..bash(command) }, Reply { retry_after_s: Some(2), ..Reply::error(503) }];
    let mut recording = project([part("core").body(HALF_RIGHT), part("free")]);
    recording.plan = recording.plan.replace("name: doubler", "name: $(touch hit) doubler");
    let task = Task::scripted(recording, move |request| match (request.role.as_str(), request.module.as_str()) {
        ("executor", "free") => replies.pop().or_else(|| Some(Reply::write(part("free").files))),
        ("auditor", _) => Some(Reply::text(format!("Fine.\x1b[2J The key is {KEY}.\n{}", pass_all(request).text))),
        _ => None,
    });
    let task = task.own_home().one_round();
    task.write("../home/.autoknit/config.yml", task.read("../home/.autoknit/config.yml") + NOTIFY);

    let (screen, follower) = std::thread::scope(|scope| {
        let run = scope.spawn(|| on_a_terminal(&task, "run", ""));
        wait_for_activity(&task, "scripted 503 (HTTP 503)");
        let follower = task.start("logs --follow --json --module free");
        wait_for_activity(&task, "running while [ ! -e go ]");
        let [status, logs] = [task.run("status"), task.run("logs --json --module free")];
        wait_until(|| task.has("told"));
        task.write("modules/free/go", "");
        status.says("Now:").says("free executor: running while");
        let logs: Value = serde_json::from_str(&logs.stdout).unwrap();
        assert_eq!((&logs["is_live"], &logs["now"][0]["doing"]), (&json!(true), &json!("running")));
        (run.join().unwrap(), Outcome::of(follower).exits(0))
    });

    let screen = screen.exits(3).says("executor: running while").says("waiting for the model service, next try in");
    assert_eq!(screen.text.matches('\x07').count(), 2);
    let shown = console::strip_ansi_codes(&screen.text).replace('\x07', "");
    // The live rows are padded to the screen's edge, and have no line ends.
    let mut printed = shown.split(['\r', '\n']).filter(|line| !line.ends_with(' '));
    assert_eq!(printed.find(|line| line.chars().count() > 80), None);

    let message =
        "autoknit: $(touch hit) doubler needs you, as core is stuck: still refused after 1 round: assert 6 == -6";
    assert_eq!(task.read("told"), format!("stuck|running||core|{message}\nended|needs_human|3||{message}\n"));
    assert!(!task.has("hit") && !task.has("../home/.autoknit/hit"));

    let followed: Vec<Value> = follower.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let logs = task.json("logs --module free");
    assert_eq!((&logs["entries"], &logs["now"]), (&json!(followed), &json!([])));
    let said =
        followed.iter().filter(|entry| entry["agent"] == "executor").map(|entry| entry["kind"].as_str().unwrap());
    assert_eq!(Vec::from_iter(said)[..5], ["prompt", "reasoning", "call", "result", "call"]);
    let logs = task.run("logs").says("Fine. The key is [redacted].").says("result of bash\n    let go[exit code 0]");
    logs.says("core: the tests gate has 1 finding").says("assert 6 == -6").says("free auditor: says");
    [KEY, "\\u001b"].iter().for_each(|words| lacks(&task.read(".autoknit/transcript.jsonl"), words));
}

#[test]
fn a_service_that_hangs_is_said_to_and_a_kill_leaves_no_activity() {
    let hanging = Reply { reasoning: 2, break_off: Some(BreakOff::Hanging), ..rewrite("core", "return 0") };
    let task = Task::scripted(project([part("core")]), move |request| asks(request, "core").then(|| hanging.clone()));
    let task = task.settings("runtime: {turn_timeout_s: 6}");
    let mut run = task.start("run");
    wait_for_activity(&task, "writing src/core.py");
    wait_until(|| !task.events("agent.silent").is_empty());
    task.run("logs").says("reasons\n    hmm hmm").says("core: waiting for the model service, which has sent nothing");
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(task.has(".autoknit/activity.json"));
    assert_eq!(task.json("logs")["now"], json!([]));
}

#[test]
fn only_the_users_own_settings_can_name_a_notify_command() {
    let task = Task::new(pair()).settings(NOTIFY);
    for command in ["run", "run --config dflow.yaml"] {
        task.run(command).exits(1).says("notify: it belongs in config.yml");
    }
    task.write("dflow.yaml", "");
    let plan = task.read("task.yaml");
    for addition in [NOTIFY.to_owned(), format!("runtime:\n  {NOTIFY}")] {
        task.write("task.yaml", format!("{plan}\n{addition}\n"));
        task.run("run").exits(1).says("notify");
    }
    assert!(!task.has("told"));
}
