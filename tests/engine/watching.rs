//! Reading the logs, and the `notify` command.

use std::io::Write;
use std::sync::Mutex;

use autoknit::config::{LastingFlags, Role};
use autoknit::engine::{Listener, LogQuery, LogReader, Progress, logs};
use autoknit::journal::{Event, Journal, LogKind, Speaker};

use crate::*;

#[test]
fn a_follower_gets_each_entry_once_and_in_order_whenever_it_looks() {
    let task = recorded(pair());
    let mut reader = LogReader::open(&task.dir(), LogQuery::default()).unwrap();
    let (mut random, mut written, mut read) = (fastrand::Rng::with_seed(20), Vec::new(), Vec::new());
    for run in 0..5 {
        let journal = Journal::open(&task.dir()).unwrap();
        for step in 0..60 {
            let text = format!("{run}.{step}");
            written.push(format!("assumed: {text}"));
            match random.bool() {
                true => journal.record(None, Event::Assumed { text }).unwrap(),
                false => journal.transcribe(&Speaker::default(), LogKind::Reply, written.last().unwrap(), "汉字"),
            }
            if random.u8(..4) == 0 {
                read.extend(reader.read_on().unwrap().entries);
            }
        }
        // As a kill leaves it.
        let mut file = std::fs::File::options().append(true).open(task.path(".autoknit/transcript.jsonl")).unwrap();
        file.write_all(b"{\"v\":1,\"after\":\xe6").unwrap();
        read.extend(reader.read_on().unwrap().entries);
    }
    for entries in [read, logs(&task.dir(), LogQuery::default()).unwrap().entries] {
        assert_eq!(Vec::from_iter(entries.into_iter().map(|entry| entry.title)), written);
    }
    task.write(".autoknit/transcript.jsonl", "{\"v\":2}\n");
    task.run("logs").exits(1).says("a newer autoknit wrote");
}

#[test]
fn logs_can_be_narrowed_and_shown_whole() {
    let task = recorded(pair());
    task.run("logs").exits(0).says("Nothing is logged yet");
    task.run("logs ..").exits(1);
    task.run("logs --module ghost").exits(1).says("no module ghost").says("core, user");

    let journal = Journal::open(&task.dir()).unwrap();
    let lines = Vec::from_iter((1..=100).map(|number| format!("line {number}"))).join("\n");
    for (module, role) in [("core", Role::Executor), ("user", Role::Executor), ("core", Role::Auditor)] {
        let speaker = Speaker { role: Some(role), ..Speaker::program(Some(&module.into())) };
        journal.transcribe(&speaker, LogKind::Result, role.name(), &lines);
    }
    journal.transcribe(&Speaker::default(), LogKind::Gate, "the lint gate passed", "");
    drop(journal);
    let titles = |flags: &str| {
        let logs = task.json(&format!("logs {flags}"));
        Vec::from_iter(logs["entries"].as_array().unwrap().iter().map(|entry| entry["title"].as_str().unwrap()))
            .join(" ")
    };
    assert_eq!(titles("--module core"), "executor auditor");
    assert_eq!(titles("--role executor"), "executor executor");
    assert_eq!([titles("--tail 1"), titles("--tail 1 --full")], ["auditor", "the lint gate passed"]);
    assert_eq!(task.json("logs --tail 1")["left_out"], 2);
    lacks(&task.run("logs --follow").exits(0).says("line 4\n    [… 88 lines …]\n    line 93").text, "line 50");
    task.run("logs --full").says("line 50");
}

#[derive(Default)]
struct Complaints(Mutex<String>);

impl Listener for Complaints {
    fn hear(&self, progress: &Progress) {
        if let Progress::NotifyFailed(why) = progress {
            *self.0.lock().unwrap() += why;
        }
    }
}

#[test]
fn a_run_that_fails_while_planning_is_told_of_and_a_failed_command_changes_nothing() {
    let (task, complaints) = (recorded(pair()).unplanned(), Arc::new(Complaints::default()));
    let engine = task.engine().with_listener(complaints.clone());
    let build = |engine: &Engine, max_tokens| {
        let flags = Flags { lasting: LastingFlags { max_tokens, ..Default::default() }, ..Flags::default() };
        let mut opened = engine.open(task.dir(), flags).unwrap();
        let command =
            r#"echo "$AUTOKNIT_STATUS $AUTOKNIT_EXIT_CODE" >> "$AUTOKNIT_DIR/told"; echo no network >&2; exit 7"#;
        opened.settings.notify = Some(command.into());
        task.after(opened.build())
    };
    build(&engine, Some(1)).exits(3);
    assert_eq!(*complaints.0.lock().unwrap(), "exit status: 7. no network");

    engine.interrupt.cancel();
    build(&engine, Some(100_000)).exits(130);
    std::fs::remove_file(task.path("PRD.md")).unwrap();
    build(&task.engine(), None).exits(1);
    assert_eq!(task.read("told"), "error 3\n");
}
