//! `cargo bench -- [tokens] [makespan] [repairs] [scale] [merge] [commands] [changes] [dashboard] [team] [corpus] [live]`. docs/benchmark.md has the method and the figures.

#[path = "benchmark/changing.rs"]
mod changing;
#[path = "benchmark/dashboard.rs"]
mod dashboard;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/e2e/fixture.rs"]
mod fixture;
#[path = "benchmark/merging.rs"]
mod merging;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/e2e/dashboard/served.rs"]
mod served;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/e2e/dashboard/stories.rs"]
mod stories;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fixture::*;

const TOKENS_A_SECOND: f64 = 100.0;
/// The tests' shared settings switch these off.
const EVERY_GATE: &str = "runtime: {fresh_clone: true, last_audit: true, planted_faults: 12, test_reruns: 8}";

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let sections: [(&str, fn()); 11] = [
        ("tokens", tokens),
        ("makespan", makespan),
        ("repairs", repairs),
        ("scale", scale),
        ("merge", merging::speed),
        ("commands", commands),
        ("changes", changing::all),
        ("dashboard", dashboard::all),
        ("team", team),
        ("corpus", merging::corpus),
        ("live", live),
    ];
    shared_home();
    // `live` costs money and `corpus` needs one, so they run only when they are named.
    for (name, section) in sections
        .into_iter()
        .filter(|(name, _)| wanted.iter().any(|w| w == name) || wanted.is_empty() && !["live", "corpus"].contains(name))
    {
        println!("\n## {name}");
        section();
    }
}

fn timed(task: &Task, arguments: &str) -> f64 {
    let start = Instant::now();
    task.run(arguments).exits(0);
    start.elapsed().as_secs_f64()
}

fn billed(account: &Value) -> u64 {
    account["billable_tokens"].as_u64().unwrap_or(0)
}

fn plan_and_build(task: &Task) {
    let (plan_s, build_s) = (timed(task, "plan-only"), timed(task, "run"));
    print!("{}", task.run("token").stdout.split("\n\n").next().unwrap());
    let (tokens, estimate) = (task.json("token"), task.json("summary")["estimated_tokens"].as_u64().unwrap());
    let built = billed(&tokens) - billed(&tokens["by_role"]["planner"]);
    println!("\nplan {plan_s:.1} s, build {build_s:.1} s, {} extra rounds", task.events("module.escalated").len());
    println!("the build took {built} tokens against an estimate of {estimate} ({:.2})", estimate as f64 / built as f64);
}

fn tokens() {
    let example = Recording::example().unwrap();
    println!(
        "the example's files are {} tokens",
        example.files.values().map(|text| text.len().div_ceil(4)).sum::<usize>()
    );
    plan_and_build(&Task::paced(example, Some(TOKENS_A_SECOND), |_| None).unplanned().settings(EVERY_GATE));
}

/// A pipeline of three writers, one of them isolated, answered at once, in projects of several sizes.
fn team() {
    let member = |(role, isolation)| json!({"role": role, "primitive": "sub-agent", "isolation": isolation, "effort": "low", "model": "inherit"});
    let specialists = [("a", "none"), ("b", "worktree"), ("c", "none")].map(member);
    let manifest = json!({"name": "t", "domain": "d", "patterns": ["Pipeline"], "specialists": specialists, "sprint_contract": {"dimensions": ["q"]}});
    let scores =
        json!({"scores": [{"dimension": "q", "score": 1}, {"dimension": "task-done", "score": 1}]}).to_string();
    for files in [200, 2_000, 20_000] {
        let scores = scores.clone();
        let script = move |request: &Request| match request.role.as_str() {
            "scorer" => Some(Reply::text(&scores)),
            _ if request.answers_tools => Some(Reply::text("Done.")),
            _ => Some(Reply::write([(&request.module, "x")])),
        };
        let task = Task::scripted(pair(), script).unplanned().own_home();
        task.write(".moai/harness/manifest.json", manifest.to_string());
        (0..files).for_each(|number| {
            task.write(&format!("d{}/{number}.md", number / 50), format!("line {number}\n").repeat(400))
        });
        ["init", "add ."].iter().for_each(|command| _ = task.git(".", command));
        println!(
            "{files} files: run {:.1} s, status {:.3} s",
            timed(&task, "harness run t go"),
            timed(&task, "harness status")
        );
    }
}

/// The example's PRD against the service that the environment names.
fn live() {
    let key = std::env::var("DEEPSEEK_API_KEY").expect("`live` needs DEEPSEEK_API_KEY");
    let task = Task::new(Recording::example().unwrap()).unplanned().settings(EVERY_GATE).env("DEEPSEEK_API_KEY", key);
    plan_and_build(&task.env("DEEPSEEK_BASE_URL", std::env::var("DEEPSEEK_BASE_URL").unwrap_or_default()));
}

fn graph(upstream: impl IntoIterator<Item = Option<usize>>) -> Vec<Part> {
    let module = |(index, upstream): (usize, Option<usize>)| match upstream {
        Some(upstream) => part(&format!("m{index}")).after(&format!("m{upstream}")),
        None => part(&format!("m{index}")),
    };
    upstream.into_iter().enumerate().map(module).collect()
}

fn makespan() {
    // Each module's upstream, and its seconds of model time.
    type Shape = Vec<(Option<usize>, u64)>;
    let shapes: [(&str, Shape); 3] = [
        ("deep", (0..8usize).map(|index| (index.checked_sub(1), 15)).collect()),
        ("wide", (0..16).map(|index| ((index > 0).then_some(0), 15)).collect()),
        (
            "uneven",
            [(None, 3); 9].into_iter().chain([(None, 30), (Some(9), 5), (Some(10), 20), (Some(0), 10)]).collect(),
        ),
    ];
    println!("shape    modules  critical path  makespan  ratio");
    for (name, modules) in shapes {
        let path = |end: usize| {
            std::iter::successors(Some(end), |&index| modules[index].0).map(|index| modules[index].1).sum::<u64>()
        };
        let critical = (0..modules.len()).map(path).max().unwrap();
        let sized = graph(modules.iter().map(|module| module.0)).into_iter().zip(&modules);
        let recording = project(sized.map(|(part, module)| part.with("estimate_lines", json!(module.1 * 10))));
        let (replies, count) = (recording.clone(), modules.len());
        let task = Task::scripted(recording, move |request| {
            let seconds = if asks(request, &request.module) {
                modules[request.module[1..].parse::<usize>().unwrap()].1 as f64
            } else {
                0.5
            };
            Some(Reply { pause: Duration::from_secs_f64(seconds), ..replies.reply(request) })
        });
        let seconds = timed(&task, "run");
        println!("{name:<8} {count:>7} {critical:>12} s {seconds:>7.1} s  {:.2}", seconds / critical as f64);
    }
}

/// Two of the example's six modules start with a one-word bug, and mend it when told.
fn repairs() {
    let bugs = [
        ("m03", "src/ledger/query.py", "operator.ge,", "operator.gt ,"),
        ("m04", "src/ledger/reports.py", "\"OVER\"", "\"OVR\""),
    ];
    let mut example = Recording::example().unwrap();
    for (_, path, right, wrong) in bugs {
        has(&example.files[path], right);
        example.files.insert(path.into(), example.files[path].replacen(right, wrong, 1));
    }
    let task = Task::paced(example, Some(TOKENS_A_SECOND), move |request| {
        let (_, path, right, wrong) = bugs.into_iter().find(|bug| asks(request, bug.0) && request.turns > 0)?;
        Some(Reply::call("edit", json!({"file_path": path, "old_string": wrong, "new_string": right})))
    });
    let task = task.unplanned();
    plan_and_build(&task);
    for (module, ..) in bugs {
        let failures_in = |prompt: &Request| prompt.latest.matches(" failed:\n  ").count();
        let repair = task.prompts("executor", module).into_iter().find(|prompt| failures_in(prompt) > 0).unwrap();
        let failures = failures_in(&repair);
        println!("{module}: the repair prompt, for {failures} failing, took {} uncached tokens", repair.usage.input);
    }
}

fn median_ms(mut command: Command, runs: usize) -> f64 {
    let mut times: Vec<f64> = (0..runs)
        .map(|_| {
            let start = Instant::now();
            assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
            start.elapsed().as_secs_f64() * 1000.0
        })
        .collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Those that call no model and run no test, on a task that has been merged.
fn commands() {
    let sizes = [3_000, 100_000, 1_000_000].map(merging::copies_of_the_example);
    sizes.iter().for_each(|(task, _)| merging::remember_outlines(task));
    println!("{:<40}{}", "lines", String::from_iter(sizes.iter().map(|(_, lines)| format!("{lines:>12}"))));
    for line in ["status", "token", "summary", "health", "health --impact src/ledger0/model.py", "merge --dry-run"] {
        let time = |(task, _): &(Task, usize)| {
            let mut command = task.command(BINARY);
            command.args(line.split(' '));
            format!("{:>9.0} ms", median_ms(command, 5))
        };
        println!("{line:<40}{}", String::from_iter(sizes.iter().map(time)));
    }
}

/// The peak memory in MB and the processor seconds of a live process, without its children's. Linux only.
fn footprint(process: i32) -> Option<(f64, f64)> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{process}/{name}")).ok();
    let kilobytes: f64 = read("status")?.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    let ticks: f64 = read("stat")?
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .skip(11)
        .take(2)
        .filter_map(|field| field.parse::<f64>().ok())
        .sum();
    Some((kilobytes / 1024.0, ticks / 100.0))
}

/// Chains of five modules, answered at once. Reruns, planted faults and the last two gates are off: they only add runs of tests.
fn scale() {
    println!("modules  wall/module  autoknit's cpu/module  autoknit's memory  largest dsh");
    for count in [10, 100, 1000] {
        let task = Task::new(project(graph((0..count).map(|index| (index % 5 > 0).then(|| index - 1)))));
        let (start, mut own, mut dsh_memory) = (Instant::now(), (0.0, 0.0), 0f64);
        let mut run = task.command(BINARY).arg("run").stdout(Stdio::null()).spawn().unwrap();
        while run.try_wait().unwrap().is_none() {
            own = footprint(run.id() as i32).unwrap_or(own);
            let is_dsh = |process: &i32| std::fs::read_link(format!("/proc/{process}/cwd/sessions")).is_ok();
            dsh_memory = task
                .processes()
                .into_iter()
                .filter(is_dsh)
                .filter_map(footprint)
                .fold(dsh_memory, |most, (memory, _)| most.max(memory));
            std::thread::sleep(Duration::from_millis(100));
        }
        Outcome::of(run).exits(0);
        let each = |seconds: f64| seconds * 1000.0 / count as f64;
        println!(
            "{count:>7} {:>9.0} ms {:>19.0} ms {:>15.0} MB {dsh_memory:>9.0} MB",
            each(start.elapsed().as_secs_f64()),
            each(own.1),
            own.0
        );
        if count == 100 {
            let command = |program: &str, argument: &str, folder: &str| {
                let mut command = task.command(program);
                command.arg(argument).current_dir(task.path(folder));
                median_ms(command, 101)
            };
            let git = command("git", "status", "merged");
            for name in ["status", "summary", "token"] {
                let ours = command(BINARY, name, ".");
                println!("         {name}: {ours:.1} ms, {:.1} times git status ({git:.1} ms)", ours / git);
            }
        }
    }
}
