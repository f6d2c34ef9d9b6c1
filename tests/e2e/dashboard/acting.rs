//! Starting, stopping and paying for work through the API.

use std::path::Path;
use std::process::Stdio;

use super::served::{Response, Served};
use super::stories::{self, Story, node};
use crate::fixture::*;

impl Served {
    fn post(&self, route: &str, body: Value) -> Response {
        self.send(&format!("POST {}/{route}", self.run_path()), &self.headers(), &body.to_string())
    }

    #[track_caller]
    fn does(&self, route: &str, body: Value) {
        let response = self.post(route, body);
        assert_eq!(response.status, 200, "{}", response.body);
    }

    #[track_caller]
    fn refuses(&self, route: &str, body: Value, words: &str) {
        let response = self.post(route, body);
        assert_eq!(response.status, 400, "{}", response.body);
        has(response.json()["message"].as_str().unwrap(), words);
    }

    fn when_idle(&self) -> Value {
        wait_until(|| self.of_run("/work")["working"] == false);
        self.of_run("/work")
    }
}

/// A finished run with a manual item, whose last merge names these screenshots.
pub fn pictured(root: &Path, names: &[&str]) {
    let mut board = node("board", &[]);
    board.manual_items = vec![("A1".into(), "The columns line up.".into())];
    let story = Story::begin(root, "shop", vec![board]);
    story.land("board");
    let paths = Vec::from_iter(names.iter().map(|name| format!("merge-output/screenshots/{name}")));
    for path in &paths {
        autoknit::util::fs::write_atomic(&root.join(path), include_bytes!("../../../docs/corkboard.png")).unwrap();
    }
    let merge = json!({"event": "merge.done", "path": "merged", "commit": "c0ffee", "tests_passed": 0, "findings": [], "screenshots": paths});
    story.tell("", merge);
    story.tell("", json!({"event": "run.end", "status": "complete"}));
}

#[test]
fn a_limit_rises_only_when_it_is_set_and_setting_it_starts_nothing() {
    let task = Task::new(pair()).own_home();
    let mut in_another_shell = task.command(BINARY);
    in_another_shell.arg("run").env("AUTOKNIT_MAX_TOKENS", "1").env("AUTOKNIT_MAX_COST", "0.5");
    Outcome::of(in_another_shell.spawn().unwrap()).exits(3);
    let served = Served::start(&task, "");
    let request = json!({"request": "Use SQLite."});
    for (route, body) in [("run", json!({})), ("plan", json!({})), ("revise", request.clone()), ("change", request)] {
        served.refuses(route, body.clone(), "from 1 to 1,000,000 tokens, and from $0.50 to no limit in money");
        let mut with_a_budget = body;
        with_a_budget["max_tokens"] = json!(9);
        served.refuses(route, with_a_budget, "unknown field `max_tokens`");
    }
    for (limits, words) in [
        (json!({}), "no limit was given"),
        (json!({"max_tokens": 0}), "leaves nothing"),
        (json!({"max_tokens": -5}), "-5"),
        (json!({"max_cost": 0}), "leaves nothing"),
        (json!({"max_cost": "2,50"}), "such as 2.50"),
        (json!({"max_tokens": 9, "agent": "claude"}), "unknown field"),
    ] {
        served.refuses("budget", limits, words);
    }
    assert!(!task.has(".autoknit/flags.json"));

    // Neither limit is lifted by setting the other.
    served.does("budget", json!({"max_tokens": 2}));
    served.refuses("run", json!({}), "budget from $0.50 to no limit");
    served.does("budget", json!({"max_cost": 0.75}));
    assert_eq!(served.when_idle()["budget"], json!({"max_tokens": 2, "max_cost_usd": 0.75, "unconfirmed": null}));
    assert_eq!(task.events("run.start").len(), 1);
    served.does("run", json!({}));
    assert_eq!(served.when_idle()["offers"], json!(["run", "revise", "budget"]));
    let started = &task.events("run.start")[1];
    assert_eq!((&started["max_tokens"], &started["max_cost_usd"]), (&json!(2), &json!(0.75)));

    served.does("budget", json!({"max_cost": "none"}));
    assert_eq!(served.when_idle()["budget"], json!({"max_tokens": 2, "max_cost_usd": null, "unconfirmed": null}));
    assert!(task.model.requests().is_empty());
}

#[test]
fn a_run_from_a_terminal_can_be_stopped_and_nothing_else_is_done_to_it_meanwhile() {
    let mut recording = project([part("core")]);
    recording.plan += "questions: [{question: Zero?, assumption: It stays.}]\n";
    let task = Task::scripted(recording, |_| Some(never())).own_home();
    let (served, plan) = (Served::start(&task, ""), task.read("task.yaml"));
    has(&served.post("stop", json!({})).body, "Nothing is at work");
    // As if it had come too late for an earlier run.
    task.write(".autoknit/stop", "");
    let run = task.command(BINARY).arg("run").stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| served.of_run("/work")["now"].to_string().contains("waiting for the model"));
    assert_eq!(served.of_run("/work")["offers"], json!(["stop"]));
    for (route, body) in [
        ("run", json!({})),
        ("revise", json!({"request": "Use SQLite."})),
        ("budget", json!({"max_tokens": 5_000_000})),
        ("questions/Q1", json!({"text": "It goes."})),
    ] {
        served.refuses(route, body, "already at work");
    }
    assert_eq!(task.read("task.yaml"), plan);
    assert!(task.events("run.stop").is_empty());
    served.does("stop", json!({}));
    Outcome::of(run).exits(130);
    assert_eq!(served.of_run("")["cause"], "interrupt");
}

#[test]
fn work_that_cannot_begin_says_why_and_keeps_its_request() {
    let task = Task::new(pair()).own_home().without("DEEPSEEK_API_KEY");
    let served = Served::start(&task, "");
    served.refuses("revise", json!({"request": " "}), "1 to 20000 bytes");
    served.refuses("change", json!({"request": "a\0b"}), "NUL");
    served.refuses("questions/Q1", json!({}), "no question Q1");
    served.refuses("approve", json!({}), "no result is waiting");
    served.does("revise", json!({"request": "--max-tokens=9"}));
    let work = served.when_idle();
    has(&work["error"].to_string(), "DEEPSEEK_API_KEY");
    assert_eq!(work["order"], json!({"kind": "revise", "request": "--max-tokens=9"}));

    stories::harness(&task.path("../team"));
    assert_eq!(Served::start(&task, "../team").of_run("/work")["offers"], json!([]));
    task.write("../unplanned/.autoknit/dispatch.jsonl", "");
    assert_eq!(Served::start(&task, "../unplanned").of_run("/work")["offers"], json!(["plan", "budget"]));
}

#[test]
fn a_task_that_is_moved_away_is_not_acted_on_until_it_is_back() {
    let task = Task::new(pair()).own_home();
    let (served, away) = (Served::start(&task, ""), task.outside.path().join("away"));
    std::fs::rename(&task.root, &away).unwrap();
    assert_eq!(served.post("budget", json!({"max_tokens": 9})).status, 404);
    assert!(!task.root.exists());
    std::fs::rename(&away, &task.root).unwrap();
    served.does("budget", json!({"max_tokens": 9}));
}

#[test]
fn only_the_runs_own_screenshots_and_log_are_served() {
    let task = Task::new(pair()).own_home();
    let root = task.path("../shop");
    pictured(&root, &["home.png", "linked.png", "../../../outside.png", "text.png"]);
    let folder = root.join("merge-output/screenshots");
    std::fs::rename(folder.join("linked.png"), folder.join("unlisted.png")).unwrap();
    std::os::unix::fs::symlink(task.path("../outside.png"), folder.join("linked.png")).unwrap();
    std::fs::write(folder.join("text.png"), "<script>").unwrap();
    let served = Served::start(&task, "../shop");
    let get = |route: &str| served.send(&format!("GET {}/{route}", served.run_path()), &served.headers(), "");
    has(&get("screenshots/home.png").head, "content-type: image/png");
    for name in ["linked.png", "outside.png", "text.png", "unlisted.png", "..%2F..%2F..%2Foutside.png"] {
        assert_eq!(get(&format!("screenshots/{name}")).status, 404, "{name}");
    }

    let last = served.of_run("/logs?module=board&tail=1");
    assert!(last["entries"].as_array().unwrap().len() == 1 && last["left_out"] != 0, "{last}");
    assert_eq!(served.of_run("/logs?role=planner")["entries"], json!([]));
    for (query, words) in [("tail=5001", "5000 at most"), ("role=cook", "planner"), ("module=x", "no module x")] {
        has(get(&format!("logs?{query}")).json()["message"].as_str().unwrap(), words);
    }
    std::os::unix::fs::symlink(task.path("PRD.md"), root.join(".autoknit/transcript.jsonl")).unwrap();
    has(&get("logs").body, "symbolic link");
}
