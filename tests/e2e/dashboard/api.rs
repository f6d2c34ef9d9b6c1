use std::io::Write;

use super::served::Served;
use super::stories::{self, Story, node};
use crate::fixture::*;

const JOURNAL: &str = ".autoknit/dispatch.jsonl";

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|entry| &entry[field]).collect()
}

#[test]
#[ignore = "slow"]
fn a_script_follows_a_run_and_answers_it() {
    let recording = project([part("core").body(HALF_RIGHT), part("free"), part("user").after("core")]);
    let task = Task::scripted(recording, |request| {
        (asks(request, "core") && request.latest.contains("mind the sign")).then(|| rewrite("core", "return n * 2"))
    });
    let task = task.one_round().own_home().unplanned();
    task.run("run").exits(3);
    let listed = Outcome::of(task.command(BINARY).args(["dashboard", "--json"]).current_dir("/").spawn().unwrap());
    let listed: Value = serde_json::from_str(&listed.exits(0).stdout).unwrap();
    let served = Served::start(&task, "");
    assert_eq!(served.get("/api/runs"), listed);
    let run = &listed[0];
    assert_eq!([&run["task"], &run["status"], &run["cause"]], ["doubler", "needs_human", "delivery"]);
    assert_eq!(run["needs_human_modules"], json!(["core"]));
    assert_eq!(run["next"]["command"], format!("autoknit run {}", task.root.canonicalize().unwrap().display()));

    let by_run_id = format!("/api/runs/{}", run["run_id"].as_str().unwrap());
    let tree = served.get(&format!("{by_run_id}/tree"));
    assert_eq!(each(&tree["modules"], "status"), ["needs_human", "done", "waiting"]);
    assert_eq!(each(&tree["modules"], "last_verdict")[..2], ["refused", "pass"]);
    assert_eq!(tree["critical_path"], json!({"by": "estimate", "modules": ["core", "user"]}));
    let (usage, tokens) = (served.of_run("/usage"), task.json("token"));
    assert_eq!(usage["run"]["billable"], tokens["billable_tokens"]);
    assert_eq!(usage["planner"]["output"], tokens["by_role"]["planner"]["output_tokens"]);
    assert_eq!(usage["per_module"]["core"]["cache_read"], tokens["by_module"]["core"]["cache_read_tokens"]);
    assert_eq!(usage["max_tokens"], 1_000_000);
    let journal: Vec<Value> = task.read(JOURNAL).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(served.of_run("/timeline"), json!(journal));
    assert_eq!(served.of_run("/timeline?since=3&limit=2"), json!(journal[3..5]));

    // The module is shown as it was built, whatever has become of task.yaml.
    let plan = task.read("task.yaml");
    task.write("task.yaml", "task: [");
    assert_eq!(each(&served.of_run("/modules/core")["items"], "verdict"), ["not_judged", "failing"]);
    has(&served.send(&format!("GET {}/plan", served.run_path()), &served.headers(), "").body, "not a valid plan");
    task.write("task.yaml", plan);

    for (wrong, why) in [
        (json!({"command": "D"}), "needs an instruction"),
        (json!({"command": "E"}), "choose A abandon"),
        (json!({"command": "A", "module_id": "free"}), "not waiting"),
        (json!({"command": "A", "module_id": "ghost"}), "no module ghost"),
        (json!({"command": "tick", "module_id": "core", "item": "A1"}), "no manual item"),
        (json!({"instruction": "x"}), "missing field `command`"),
    ] {
        let refusal = served.reply(wrong);
        assert_eq!((refusal.status, &refusal.json()["success"]), (400, &json!(false)));
        has(refusal.json()["detail"].as_str().unwrap(), why);
    }
    assert!(task.events("module.decided").is_empty());
    let answer = served.reply(json!({"command": "retry", "module_id": "core", "instruction": "mind the sign"})).json();
    has(answer["detail"].as_str().unwrap(), "Carry on with `autoknit run ");
    assert_eq!(task.events("module.decided")[0]["choice"], "change_approach");

    let entries = served.stream(&format!("{}/events", served.run_path()), "Last-Event-ID: 5\r\n");
    task.run("run").exits(0);
    let whole = served.get(&format!("{by_run_id}/timeline?since=5"));
    assert_eq!(json!(entries.take(whole.as_array().unwrap().len()).collect::<Vec<_>>()), whole);
    assert_eq!(served.of_run("/tree")["critical_path"]["by"], "time");
    has(served.of_run("/modules/core/diff")["diff"].as_str().unwrap(), "+    return n * 2\n");
    let health = served.of_run("/health");
    assert_eq!(json!({"plan": health["plan"], "delivery": health["delivery"]}), task.json("health"));
    let spans = served.of_run("/spans");
    let roles = each(&spans["spans"], "role");
    assert_eq!([roles[0], roles[roles.len() - 1]], ["planner", "merge"]);
}

#[test]
#[ignore = "slow"]
fn the_stream_tells_of_new_crashed_damaged_replaced_and_deleted_runs() {
    let task = Task::scripted(project([part("core")]), |_| Some(never())).own_home();
    let served = Served::start(&task, "");
    let mut news = served.stream("/api/events", "");
    let mut until = |is_it: &dyn Fn(&Value) -> bool| {
        news.by_ref()
            .find_map(|news| news["changed"].as_array().unwrap().iter().find(|run| is_it(run)).cloned())
            .unwrap()
    };
    assert_eq!(until(&|run| run["status"] == "not_started")["modules"], json!({"pending": 1}));
    assert_eq!(served.reply(json!({"command": "A", "module_id": "core"})).status, 400);
    let plan = task.read("task.yaml");
    task.write("task.yaml", "task: [");
    has(until(&|run| run["error"].is_object())["error"]["message"].as_str().unwrap(), "not a valid plan");

    task.write("task.yaml", plan);
    let mut run = task.start("run");
    wait_until(|| !task.model.requests().is_empty());
    assert_eq!(until(&|run| run["modules"]["drafting"] == 1)["live"], true);
    run.kill().and_then(|()| run.wait()).unwrap();
    let crashed = until(&|run| run["status"] == "interrupted");
    assert_eq!(crashed["modules"], json!({"interrupted": 1}));
    assert_eq!(each(&served.of_run("/spans")["spans"], "outcome"), ["halted"]);

    let (mut file, seq) =
        (std::fs::File::options().append(true).open(task.path(JOURNAL)).unwrap(), crashed["seq"].as_u64().unwrap());
    write!(file, r#"{{"v":2,"seq":{},"ts":1,"module":"core","event":"job.ha"#, seq + 1).unwrap();
    assert_eq!(served.of_run(""), crashed);
    file.write_all(b"lted\"}\nnonsense\n{}\n").unwrap();
    let damaged = until(&|run| run["error"].is_object());
    has(damaged["error"]["message"].as_str().unwrap(), &format!("line {}", seq + 2));
    assert_eq!(damaged["modules"], json!({"pending": 1}));
    has(&served.reply(json!({"command": "A"})).body, "is damaged");

    let mut entries = served.stream(&format!("{}/events?since={seq}", served.run_path()), "");
    assert_eq!(entries.next().unwrap()["event"], "job.halted");
    // The killed run's agent may still be writing there.
    wait_until(|| std::fs::remove_dir_all(task.path(".autoknit")).is_ok());
    let story = Story::begin(&task.root, "second", stories::many(30));
    until(&|run| run["task"] == "second" && run["error"].is_null());
    assert_eq!(entries.next(), None);
    story.start("m1", "write");
    until(&|run| run["modules"] == json!({"drafting": 1, "pending": 29}));
    drop(story);

    stories::harness(&task.path("../team"));
    task.run("dashboard ../team --json").exits(0);
    let team = until(&|run| run["task"] == "design");
    std::fs::remove_dir_all(task.path("../team")).unwrap();
    assert!(news.any(|news| news["removed"] == json!([team["id"]])));
}

#[test]
fn an_answer_that_comes_during_the_merge_is_kept() {
    let task = Task::new(pair()).own_home();
    let manual =
        autoknit::journal::Node { manual_items: vec![("A1".into(), "It feels quick.".into())], ..node("a", &[]) };
    let story = Story::begin(&task.root, "late", vec![manual]);
    story.land("a");
    let served = Served::start(&task, "");
    assert_eq!(served.of_run("")["stage"], "merging");
    assert_eq!(served.reply(json!({"command": "tick", "item": "a1"})).json()["recorded"], false);
    drop(story);
    assert_eq!(served.of_run("/tree")["manual_items"], json!([]));
}

#[test]
fn a_journal_of_version_1_opens_and_a_list_that_cannot_be_written_fails_no_command() {
    let task = Task::new(pair()).own_home();
    let modules = json!([node("a", &[])]);
    let lines = [
        json!({"v": 1, "seq": 1, "ts": 1000, "event": "plan.adopted", "task": "old", "modules": modules}),
        json!({"v": 1, "seq": 2, "ts": 2000, "event": "run.start", "run_id": "r", "sandbox": ""}),
        json!({"v": 1, "seq": 3, "ts": 5000, "event": "module.blocked", "module": "a", "cause": "stall", "reason": "x"}),
    ];
    task.write(JOURNAL, lines.map(|line| format!("{line}\n")).concat());
    task.write("../home/.autoknit/runs", "in the way");
    task.run("decide --choice C").exits(0);
    std::fs::remove_file(task.path("../home/.autoknit/runs")).unwrap();
    let usage = Served::start(&task, "").of_run("/usage");
    assert_eq!([&usage["max_tokens"], &usage["run"]["duration_ms"]], [&Value::Null, &json!(3000)]);
}

#[test]
#[ignore = "slow"]
fn work_in_an_existing_repository_shows_its_own_diff_and_each_next_step() {
    let old = "def old():\n    return 1\n\n\n";
    let task =
        Task::scripted(project([part("core").source(&(old.to_owned() + &code("core", "return n * 2")))]), |request| {
            let is_refused = request.role == "auditor" && !request.prompt.contains("let it pass");
            is_refused.then(|| refuse_a2("Only one number is tried.", "delivery"))
        });
    let task = task.settings("runtime: {executor_max_rounds: 1, end_gate: always}").own_home();
    task.write("../repo/src/core.py", old);
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git("../repo", command));
    let served = Served::start(&task, "");
    let follow = |flags: &str, code: i32| {
        let command = served.of_run("")["next"]["command"].as_str().unwrap().to_owned();
        has(&command, flags);
        task.run(&command.replace("autoknit ", "").replace("BRANCH", "main")).exits(code);
    };
    task.run("run --repo ../repo --max-tokens 10").exits(3);
    follow("--max-tokens 20", 3);
    task.run("run --max-tokens 100000").exits(3);
    let core = served.of_run("/modules/core");
    assert_eq!(each(&core["items"], "verdict"), ["passed", "refused"]);
    assert_eq!(core["items"][1]["reason"], "Only one number is tried.");
    let diff = served.of_run("/modules/core/diff")["diff"].as_str().unwrap().to_owned();
    has(&diff, "     return 1\n \n \n+def core(");
    lacks(&diff, "+def old");

    assert_eq!(served.reply(json!({"command": "D", "instruction": "let it pass"})).status, 200);
    follow("autoknit run", 3);
    follow("--approve", 0);
    follow("--into BRANCH", 0);
    has(&task.read("../repo/src/core.py"), "def core(");
}
