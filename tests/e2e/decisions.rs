use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::fixture::*;
use crate::shared::stuck;

#[test]
#[ignore = "slow"]
fn a_custom_answer_reaches_the_same_session_and_the_auditor() {
    let task = stuck(|_| None);
    task.run("run").exits(3);
    task.run("decide").exits(0).says("Root cause: delivery").says("B change approach");
    assert_eq!(task.json("decide")["decisions"][0]["module"], "core");
    for wrong in
        ["--choice D", "--choice E", "--module free --choice A", "--module ghost --choice A", "--tick A1", "--approve"]
    {
        task.run(&format!("decide {wrong}")).exits(1);
    }
    task.run("decide --choice C").exits(0);
    task.run("run").exits(3).says("paused");
    task.run("decide --choice d --text mind-the-sign").exits(0);
    task.run("run").exits(0);
    assert_eq!(task.prompts("executor", "core")[1].turns, 2);
    has(&task.prompts("auditor", "core")[0].latest, "mind-the-sign");
}

#[test]
fn a_module_that_is_sent_back_during_the_merge_is_reworked_by_that_run() {
    let flags = tempfile::tempdir_in(if cache().starts_with("/tmp") { "/var/tmp".as_ref() } else { cache() }).unwrap();
    let go = flags.path().join("go");
    let wait = format!(
        "import os, time\nwhile os.path.exists('src/free.py') and not os.path.exists({go:?}):\n    time.sleep(0.05)\n"
    );
    let task = Task::new(project([
        part("core")
            .tests(|tests| tests.replace("\n    assert core(2)", &format!("\n    exec({wait:?})\n    assert core(2)"))),
        part("free"),
    ]));
    let task = task.settings(&json!({"runtime": {"sandbox_paths": [flags.path()]}}).to_string());
    let run = task.start("run");
    wait_until(|| task.events("module.done").len() == 2);
    task.run("decide --module free --choice D --text once-more").exits(0).says("Sent.");
    std::fs::write(go, "").unwrap();
    Outcome::of(run).exits(0);
    has(&task.prompts("executor", "free")[1].latest, "once-more");
    assert_eq!(task.json("status")["status"], "complete");
}

#[test]
fn an_answer_reaches_a_live_run() {
    let answered = Arc::new(AtomicBool::new(false));
    let waiting = Arc::clone(&answered);
    let task = stuck(move |request| {
        let is_dawdling = request.module == "free" && request.answers_tools && !waiting.load(Ordering::SeqCst);
        is_dawdling.then(|| Reply { pause: Duration::from_secs(1), ..bash("true") })
    });
    let run = task.start("run");
    wait_until(|| !task.events("module.blocked").is_empty());
    on_a_terminal(&task, "status --once", "").exits(0).says("doubler: running");
    let follower = task.start("status --interval 1");
    task.run("decide --choice B --text mind-the-sign").exits(0).says("live run");
    answered.store(true, Ordering::SeqCst);
    Outcome::of(run).exits(0);
    Outcome::of(follower).exits(0).says("doubler: complete");
    assert_eq!(task.prompts("executor", "core")[1].turns, 0);
}

/// Runs the binary on a pseudo-terminal.
pub fn on_a_terminal(task: &Task, command: &str, typed: &str) -> Outcome {
    let script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let mut child = task
        .command("python3")
        .args(["-c", script, BINARY])
        .args(command.split(' '))
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    keyboard.write_all(typed.as_bytes()).unwrap();
    Outcome::of(child)
}

#[test]
#[ignore = "slow"]
fn a_terminal_shows_live_rows_and_asks() {
    let task = stuck(|_| None);
    on_a_terminal(&task, "run", "").exits(3).says("of 3 done, ").says("\u{1b}[");
    on_a_terminal(&task, "decide", "what\nD: mind-the-sign\n").exits(0).says("core>").says("Recorded");
    lacks(&task.run("run").exits(0).text, "\u{1b}");
}
