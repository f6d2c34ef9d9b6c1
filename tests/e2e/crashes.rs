use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::fixture::*;
use crate::splitting::{dividing, divisible};

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

fn kill_and_see_nothing_left(task: &Task, mut run: Child) {
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until(|| task.processes().is_empty());
}

#[test]
#[ignore = "slow"]
fn killed_again_and_again_a_run_repeats_no_finished_work() {
    let recording = divisible(3000, "return n * 2");
    let task = Task::scripted(recording.clone(), dividing(&recording, 2500));
    let journal_lines =
        || std::fs::read_to_string(task.path(".autoknit/dispatch.jsonl")).unwrap_or_default().lines().count();
    let mut random = fastrand::Rng::with_seed(3);
    let mut kills = 0;
    while task.events("module.done").len() < 6 {
        // Longer lives as it goes, so that it gets through the longest job.
        let (mut run, until) = (task.start("run"), journal_lines() + random.usize(2..10) + kills);
        let mut seen = 0;
        wait_until(|| {
            let lines = journal_lines();
            // Parsing the journal at every look would take a whole core.
            let has_grown = std::mem::replace(&mut seen, lines) != lines;
            lines >= until || has_grown && task.events("module.done").len() == 6 || run.try_wait().unwrap().is_some()
        });
        kill_and_see_nothing_left(&task, run);
        kills += 1;
    }
    task.run("run").exits(0).says("5 tests passed");
    assert!(kills >= 5 && task.events("module.escalated").iter().all(|event| event["rung"] == "split"));
    assert_eq!(["module.split", "executor.round", "auditor.round"].map(|kind| task.events(kind).len()), [2, 4, 4]);
    assert!(recording.files.iter().all(|(path, text)| task.read(&format!("merged/{path}")) == *text));
    assert_eq!(task.git("merged", "status --porcelain") + &task.git("merged", "rev-list --count HEAD"), "5\n");
}

#[test]
#[ignore = "slow"]
fn a_merge_that_is_killed_is_finished_by_the_next() {
    let task = Task::new(project([
        (0..300).fold(part("core"), |part, index| part.file(&format!("data/{index}.txt"), &index.to_string()))
    ]));
    task.run("run").exits(0);
    for sign in ["merged/.git", "merged/.git/refs/autoknit/built", "merged/data/0.txt", "merged/.git/index"] {
        std::fs::remove_dir_all(task.path("merged")).unwrap();
        let merge = task.start("merge");
        while !task.has(sign) {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        kill_and_see_nothing_left(&task, merge);
        task.run("merge").exits(0);
        assert_eq!(task.git("merged", "status --porcelain") + &task.read("merged/data/299.txt"), "299");
    }
}

#[test]
#[ignore = "slow"]
fn nothing_outlives_a_kill_and_the_session_carries_on_with_its_files() {
    for sandbox in ["auto", "landlock", "off"] {
        let task = Task::scripted(project([part("core")]), |request| match (request.role.as_str(), request.turns) {
            ("executor", 1) => Some(bash("setsid nohup sleep 600 >/dev/null 2>&1 & touch began.pyc; sleep 600")),
            ("executor", 2) => Some(Reply::text("Done.")),
            _ => None,
        });
        let task = task.env("AUTOKNIT_SANDBOX", sandbox);
        let run = task.start("run");
        wait_until(|| task.has("modules/core/began.pyc"));
        task.run("run").exits(1).says("already running");
        kill_and_see_nothing_left(&task, run);
        assert_eq!((task.json("status")["status"].as_str(), task.model.requests().len()), (Some("interrupted"), 2));

        task.run("run").exits(0);
        has(&task.model.requests()[2].latest, "interrupted");
    }
}

#[test]
#[ignore = "slow"]
fn a_torn_journal_line_and_a_lost_snapshot_cost_nothing() {
    let task = Task::new(pair());
    task.run("run --resume").exits(1).says("no run to resume");
    task.run("run").exits(0);
    let (journal, status) = (task.read(".autoknit/dispatch.jsonl"), task.json("status"));
    task.write(".autoknit/snapshot.json", "{");
    assert_eq!(task.json("status"), status);

    let landing = journal.rfind("\"module.done\"").unwrap();
    task.write(".autoknit/dispatch.jsonl", &journal[..landing]);
    assert_eq!(task.states(), ["done", "waiting"]);
    task.run("run --resume").exits(0);
    assert_eq!((task.model.requests().len(), task.events("module.done").len()), (6, 2));

    task.write(".autoknit/dispatch.jsonl", journal.replacen("job.start", "job.st", 1));
    task.run("run").exits(1).says("line 3 of");
    task.write(".autoknit/dispatch.jsonl", journal + "{\"v\":99}\n");
    task.run("status").exits(1).says("newer autoknit");
}

#[test]
#[ignore = "slow"]
fn a_task_directory_can_be_moved_between_runs() {
    let mut task = Task::scripted(pair(), |request| {
        (asks(request, "core") && !request.prompt.contains("again")).then(|| rewrite("core", HALF_RIGHT))
    })
    .one_round();
    task.run("run").exits(3);
    let moved = task.outside.path().join("a b's \"任务\"");
    std::fs::rename(&task.root, &moved).unwrap();
    task.root = moved;
    task.run("decide --choice D --text again").exits(0);
    task.run("run").exits(0);
}

#[test]
#[ignore = "slow"]
fn ctrl_c_stops_in_order_and_a_second_at_once() {
    let mut hangs = 0..2;
    let task = Task::scripted(project([part("core")]), move |request| {
        (request.role == "auditor").then(|| hangs.next().map(|_| never())).flatten()
    });
    for presses in [1, 2] {
        let run = task.start("run");
        wait_until(|| task.prompts("auditor", "core").len() == presses);
        signal(&run, Signal::SIGINT);
        if presses == 2 {
            wait_until(|| task.events("run.stop").len() == 2);
            signal(&run, Signal::SIGINT);
        }
        Outcome::of(run).exits(130);
        wait_until(|| task.processes().is_empty());
        assert_eq!((task.events("run.end").len(), task.json("status")["status"].as_str()), (1, Some("interrupted")));
    }
    task.run("run").exits(0);
    assert_eq!(task.prompts("executor", "core").len(), 1);
}

#[test]
#[ignore = "slow"]
fn when_dsh_dies_its_sessions_go_on_in_a_new_one() {
    let mut hang = Some(never());
    let task =
        Task::scripted(project([part("core")]), move |request| request.answers_tools.then(|| hang.take()).flatten())
            .one_round();
    let real = shared_home().join("dsh/0.2.1rc2/bin/dsh");
    let wrapper = task.script("../dsh", &format!("echo $$ >> \"${{0%/*}}/pids\"; exec {} \"$@\"", real.display()));
    let task = task.env("DSH_BIN", wrapper);
    let run = task.start("run");
    wait_until(|| task.model.requests().len() == 2);
    kill(Pid::from_raw(task.read("../pids").lines().next().unwrap().parse().unwrap()), Signal::SIGKILL).unwrap();
    Outcome::of(run).exits(0).says("exited in the middle of a turn");
    assert_eq!(task.events("agent.session").len(), 2);
}

/// The task is copied to a small tmpfs, which an agent fills in the first run.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces"]
fn a_full_disk_stops_the_run_and_costs_no_round() {
    let mut fill = Some(bash("head -c 100M /dev/zero > filler.pyc"));
    let task = Task::scripted(pair(), move |request| {
        (request.module == "user" && request.answers_tools).then(|| fill.take()).flatten()
    })
    .one_round();
    let script = format!(
        "mkdir ../small && mount -t tmpfs -o size=8m tmpfs ../small && cp -r . ../small && cd ../small || exit 9
         {BINARY} run --mode cost_first; echo first: $?; rm modules/user/filler.pyc; {BINARY} run; echo second: $?"
    );
    let outcome = Outcome::of(task.command("unshare").args(["-rm", "sh", "-c", &script]).spawn().unwrap());
    outcome.exits(0).says("first: 2").says("space").says("4 tests passed").says("second: 0");
    assert_eq!([task.prompts("executor", "core").len(), task.prompts("auditor", "core").len()], [1, 1]);
}
