//! The dashboard on a long journal, with its page open in Chromium.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use autoknit::journal::now_ms;

use crate::fixture::*;
use crate::footprint;
use crate::served::Served;
use crate::stories::{Story, many};

const SAMPLES: usize = 50;
const IDLE: Duration = Duration::from_secs(20);

pub fn all() {
    for modules in [100, 1000] {
        let task = Task::new(pair()).own_home().unplanned();
        let story = long_story(&task, modules);
        let megabytes = task.path(".autoknit/dispatch.jsonl").metadata().unwrap().len() as f64 / 1e6;

        let start = Instant::now();
        let served = Served::start(&task, "");
        let (events, opened) = (served.of_run("/tree")["seq"].clone(), start.elapsed().as_millis());
        let process = served.child.id() as i32;
        let mut browser = served.browser(&task, "benches/benchmark/dashboard.mjs");
        let mut browser = browser.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let (mut orders, mut answers) =
            (browser.stdin.take().unwrap(), BufReader::new(browser.stdout.take().unwrap()).lines());
        let mut ask = |order: &str| -> f64 {
            writeln!(orders, "{order}").unwrap();
            answers.next().unwrap().unwrap().parse().unwrap()
        };
        println!("{modules} modules, {events} events, {megabytes:.0} MB");
        println!("  from start to the first answer {opened} ms, and then {} ms to draw the page", ask("open"));

        let read_before = bytes_read(process);
        let sample = |index: usize| {
            std::thread::sleep(Duration::from_millis(100 + index as u64));
            ask(&format!("expect m{index}"));
            let written = now_ms() as f64;
            story.start(&format!("m{index}"), "write");
            ask("painted") - written
        };
        let mut delays: Vec<f64> = (0..SAMPLES).map(sample).collect();
        delays.sort_by(f64::total_cmp);
        println!("  an event is drawn after {} ms (median), {} ms at worst", delays[SAMPLES / 2], delays[SAMPLES - 1]);
        println!("  read for each event: {:.1} KB", (bytes_read(process) - read_before) / 1e3 / SAMPLES as f64);

        let mut idle = |when: &str| {
            std::thread::sleep(Duration::from_secs(2));
            let (server, page) = (footprint(process).unwrap().1, ask("busy"));
            std::thread::sleep(IDLE);
            let share = |seconds: f64| 100.0 * seconds / IDLE.as_secs_f64();
            let (server, page) = (share(footprint(process).unwrap().1 - server), share(ask("busy") - page));
            println!("  CPU {when}: the server {server:.2}%, the page {page:.2}%");
        };
        (8..SAMPLES).for_each(|index| story.tell(&format!("m{index}"), json!({"event": "job.halted"})));
        idle("with eight agents thinking");
        drop(story);
        idle("with no run live");
        println!("  the server's memory: {:.0} MB", footprint(process).unwrap().0);
        drop(orders);
        Outcome::of(browser).exits(0);
    }
}

/// A thousand events a module: ten refused rounds, each of 95 requests.
fn long_story(task: &Task, modules: usize) -> Story {
    let story = Story::begin(&task.root, "long", many(modules));
    for module in (0..10 * modules).map(|round| format!("m{}", round % modules)) {
        story.start(&module, "write");
        (0..95).for_each(|_| story.spend(&module, "executor"));
        story.check(&module, &["tests/test_it.py::test_a1 failed"]);
        story.tell(&module, json!({"event": "module.escalated", "rung": "repair"}));
    }
    story
}

/// From files, by the kernel's count. Linux only.
fn bytes_read(process: i32) -> f64 {
    std::fs::read_to_string(format!("/proc/{process}/io")).unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
}
