//! What scripts and other agents rely on.

use std::collections::BTreeSet;

use crate::fixture::*;

/// A line for each value, such as `status .modules[].id string`. Lines may be added, but none may go.
const PROMISED: &str = include_str!("json_keys.txt");

fn shape(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Object(entries) => entries.iter().for_each(|(key, inner)| shape(&format!("{path}.{key}"), inner, lines)),
        Value::Array(items) => items.iter().for_each(|item| shape(&format!("{path}[]"), item, lines)),
        Value::Null => _ = lines.insert(path.to_owned()),
        Value::Bool(_) => _ = lines.insert(format!("{path} boolean")),
        Value::Number(_) => _ = lines.insert(format!("{path} number")),
        Value::String(_) => _ = lines.insert(format!("{path} string")),
    }
}

/// Stuck until a person says "double it".
fn stuck_at_first() -> Task {
    let manual = json!(["Positive numbers are doubled.", "Negative numbers are doubled.", {"text": "It reads well.", "check": "manual"}]);
    let recording = project([part("core").body(HALF_RIGHT).with("acceptance", manual), part("user").after("core")]);
    let script = |request: &Request| match request.role.as_str() {
        "planner" if request.prompt.contains("tidy core") => Some(Reply::text("files: [src/core.py]")),
        _ => (asks(request, "core") && request.latest.contains("double it")).then(|| rewrite("core", "return n * 2")),
    };
    Task::scripted(recording, script).unplanned().one_round()
}

#[test]
#[ignore = "slow"]
fn every_command_prints_one_json_value_and_keeps_its_keys() {
    let (task, mut lines) = (stuck_at_first().own_home(), BTreeSet::new());
    task.write(
        ".moai/harness/manifest.json",
        autoknit::util::text::fenced_block(include_str!("../../docs/manifest.md"), "specialists"),
    );
    let steps: [(&str, &[&str], i32); 37] = [
        ("error", &["summary"], 1),
        ("error", &["run", "--no-such-flag"], 1),
        ("error", &[], 1),
        ("error", &["dashboard", "--open"], 1),
        ("doctor", &["doctor"], 0),
        ("summary", &["new", "PRD.md", "--out", ".."], 0),
        ("summary", &["plan-only"], 0),
        ("summary", &["summary"], 0),
        ("summary", &["revise", "tidy core"], 0),
        ("status", &["run"], 3),
        ("decide", &["decide"], 0),
        ("decide-answer", &["decide", "--choice", "D", "--text", "double it"], 0),
        ("status", &["run"], 0),
        ("decide", &["decide"], 0),
        ("status", &["status"], 0),
        ("logs", &["logs"], 0),
        ("token", &["token"], 0),
        ("list", &["list"], 0),
        ("diff", &["diff"], 0),
        ("clean", &["clean", "."], 0),
        ("merge", &["merge"], 0),
        ("verify", &["verify"], 0),
        ("health", &["health"], 0),
        ("health-impact", &["health", "--impact", "src/core.py"], 0),
        ("dashboard", &["dashboard", "."], 0),
        ("change", &["change", "tidy core", "--plan-only"], 0),
        ("dashboard", &["dashboard", "."], 0),
        ("panel-install", &["panel", "install"], 0),
        ("panel-remove", &["panel", "remove"], 0),
        ("harness-list", &["harness", "list"], 0),
        ("harness-doctor", &["harness", "doctor"], 1),
        ("harness-edit", &["harness", "edit", "backend"], 0),
        ("harness-dry-run", &["harness", "run", "backend", "--dry-run", "--discover"], 0),
        ("harness-status", &["harness", "status"], 0),
        ("harness-run", &["harness", "run", "backend", "x", "--max-tokens", "1"], 3),
        ("skill", &["skill"], 0),
        ("completions", &["completions", "zsh"], 0),
    ];
    for (kind, arguments, code) in steps {
        let outcome = Outcome::of(task.command(BINARY).args(arguments).arg("--json").spawn().unwrap()).exits(code);
        let value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|error| panic!("{arguments:?}: {error}"));
        shape(&format!("{kind} "), &value, &mut lines);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        let all: BTreeSet<&str> = PROMISED.lines().chain(lines.iter().map(String::as_str)).collect();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/json_keys.txt");
        return std::fs::write(path, all.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let lost: Vec<&str> = PROMISED.lines().filter(|line| !lines.contains(*line)).collect();
    assert!(!PROMISED.is_empty() && lost.is_empty(), "{lost:#?}");
}

#[test]
#[ignore = "slow"]
fn events_stream_the_journal_then_the_result_then_the_exit_code() {
    let read = |text: &str| text.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let task = stuck_at_first();
    let mut streamed = Vec::new();
    let mut follow = |arguments: &[&str], code: i32| {
        let mut events = read(
            &Outcome::of(task.command(BINARY).args(arguments).arg("--events").spawn().unwrap()).exits(code).stdout,
        );
        assert_eq!(events.pop().unwrap(), json!({"event": "exit", "exit_code": code}));
        let ending = events.pop().unwrap();
        streamed.extend(events);
        ending
    };
    assert_eq!(follow(&["run"], 3)["result"]["status"], "needs_human");
    assert_eq!(follow(&["decide", "--choice", "D", "--text", "double it"], 0)["result"]["recorded"], 1);
    assert_eq!(follow(&["change", "tidy core"], 0)["result"]["status"], "complete");
    for wrong in [["run", "nowhere"], ["run", "--no-such-flag"]] {
        let error = follow(&wrong, 1);
        assert!(error["event"] == "error" && error["next_step"].is_string());
    }
    let mut journal = read(&task.read(".autoknit/dispatch.jsonl"));
    journal.retain(|entry| entry["event"] != "module.decided");
    assert_eq!(streamed, journal);
}

#[test]
fn events_come_while_the_run_goes_on() {
    let task = Task::scripted(pair(), |_| Some(never()));
    let mut run = task.start("run --events");
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(run.stdout.take().unwrap())).map(Result::unwrap);
    assert!(lines.any(|line| line.contains("\"agent.session\"")));
    Outcome::of(bare("kill").arg(run.id().to_string()).spawn().unwrap()).exits(0);
    assert_eq!(lines.last().unwrap(), r#"{"event":"exit","exit_code":130}"#);
    run.wait().unwrap();
}

#[test]
#[ignore = "slow"]
fn the_schemas_agree_with_the_program() {
    let (task, checker) = (Task::new(pair()), installed("check-jsonschema", "check-jsonschema"));
    let older = "task: {name: n, owner: me}\nintegration: {a: 1}\nruntime: {checkpoint_every: 1, models: {executor: m}}\nmodules:\n\
                 - {id: a, name: a, objective: o, acceptance: [x, {text: y, check: manual}], environment: {python_packages: [six]}}\n";
    let plans = [
        (Recording::example().unwrap().plan, true),
        (older.to_owned(), true),
        (older.replace("objective", "objectiv"), false),
        (older.replace("manual", "later"), false),
    ];
    let settings = [
        (
            "models: {all: {agent: a, reasoning_effort: medium}, split: m}\nagents: {a: {command: [a]}}\nharness: {cooldown_hours: 1}",
            true,
        ),
        ("models: {all: {modle: m}}", false),
        ("runtime: {max_parallel: 0}", false),
        ("runtime: {sandbox: none}", false),
    ];
    let plans = plans.map(|(text, is_valid)| ("task", autoknit::spec::Plan::parse(&text).is_ok(), text, is_valid));
    let loads = |text| autoknit::util::yaml::parse::<autoknit::config::Settings>(text).is_ok();
    let settings = settings.map(|(text, is_valid)| ("settings", loads(text), text.to_owned(), is_valid));
    for (format, is_accepted, text, is_valid) in plans.into_iter().chain(settings) {
        task.write("schema.json", task.run(&format!("schema {format}")).exits(0).stdout);
        task.write("file.yaml", &text);
        let check =
            Outcome::of(task.command(&checker).args(["--schemafile", "schema.json", "file.yaml"]).spawn().unwrap());
        assert_eq!((is_accepted, check.code == Some(0)), (is_valid, is_valid), "{text}\n{}", check.text);
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let task = Task::new(pair());
    task.write("completions", task.run("completions bash").exits(0).stdout);
    let complete =
        r#". ./completions; COMP_WORDS=(autoknit "$@"); COMP_CWORD=$#; _autoknit autoknit "${!#}" ""; echo $COMPREPLY"#;
    for (typed, completed) in [("doc", "doctor\n"), ("doctor --li", "--live\n")] {
        let shell = task.command("bash").args(["-c", complete, "bash"]).args(typed.split(' ')).spawn();
        assert_eq!(Outcome::of(shell.unwrap()).exits(0).stdout, completed);
    }
}

#[test]
fn the_skill_names_only_commands_and_flags_that_exist() {
    let task = Task::new(pair());
    let skill = task.run("skill").exits(0).stdout;
    let commands: Vec<&str> =
        skill.split('`').skip(1).step_by(2).filter_map(|code| code.strip_prefix("autoknit ")).collect();
    assert!(commands.len() > 8);
    for command in commands {
        let help = task.run(&format!("{} --help", command.split(' ').next().unwrap())).exits(0).stdout;
        command.split(' ').filter(|word| word.starts_with("--")).for_each(|flag| has(&help, flag));
    }
}
