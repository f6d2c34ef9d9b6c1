//! Finding tasks, and cleaning the machine.

use std::time::{Duration, SystemTime};

use crate::fixture::*;

fn age(task: &Task, path: &str, days: u64) {
    let time = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
    std::fs::File::open(task.path(path)).unwrap().set_modified(time).unwrap();
}

/// With nothing installed, so that anything may be removed.
fn in_an_empty_home() -> Task {
    let task = Task::new(pair());
    let home = task.path("../home");
    task.env("AUTOKNIT_HOME", home)
}

#[test]
fn a_bare_command_means_the_latest_task_of_the_repository_that_it_is_in() {
    let task = in_an_empty_home();
    for folder in ["shop/.git", "shop/api/src", "shop/web", "shop/vendor/lib/.git", "other/.git"] {
        std::fs::create_dir_all(task.path(&format!("../{folder}"))).unwrap();
    }
    let place = |name: &str, project: &str, days: u64| {
        let dir = format!("../home/tasks/{name}");
        task.write(&format!("{dir}/task.yaml"), pair().plan.replace("doubler", name));
        task.write(&format!("{dir}/.autoknit/repository"), task.path(project).to_str().unwrap());
        age(&task, &format!("{dir}/task.yaml"), days);
    };
    [("old", "../shop", 9), ("api", "../shop/api", 5), ("web", "../shop/web", 3), ("elsewhere", "../other", 1)]
        .into_iter()
        .for_each(|(name, project, days)| place(name, project, days));
    let run_in = |folder: &str, arguments: &[&str]| {
        Outcome::of(task.command(BINARY).current_dir(task.path(folder)).args(arguments).spawn().unwrap())
    };
    let found_from = |folder: &str, arguments: &[&str]| {
        let status: Value = serde_json::from_str(&run_in(folder, arguments).exits(0).stdout).unwrap();
        status["task_dir"].as_str().unwrap().rsplit('/').next().unwrap().to_owned()
    };
    let latest =
        ["../shop", "../shop/api/src", "../other", "."].map(|folder| found_from(folder, &["status", "--json"]));
    assert_eq!(latest, ["web", "api", "elsewhere", "task"]);
    run_in("../shop/vendor/lib", &["token"]).exits(1).says("no task has been started").says("--repo .");
    run_in("../shop", &["decide"]).exits(0).says("(web)");

    task.write("../home/tasks/old/.autoknit/dispatch.jsonl", "damaged\nlines\n");
    let listed = task.json("list");
    let column = |key: &str| Value::from_iter(listed.as_array().unwrap().iter().map(|row| row[key].clone()));
    assert_eq!(column("task"), json!(["old", "elsewhere", "web", "api"]));
    assert_eq!(column("status"), json!([null, "not_started", "not_started", "not_started"]));
    lacks(&run_in("../shop/web", &["list", "--here"]).says("unreadable").says("web").text, "api");

    let id = listed[3]["id"].as_str().unwrap();
    assert_eq!(found_from("../other", &["status", id, "--json"]), "api");
    run_in("../other", &["status", id]).says(&format!("`autoknit run {id}`"));
    let other = listed[1]["id"].as_str().unwrap();
    task.write("../other/Design.md", "# Notes");
    for line in [&["run"][..], &["change", "add x"]] {
        run_in("../other", line).exits(1).says(&format!("add its id to the command: {other}"));
    }
    task.write("../shop/vendor/lib/History.md", "# 1.0");
    run_in("../shop/vendor/lib", &["run"]).exits(1).says("there is no PRD.md");
    assert!(task.model.requests().is_empty() && !task.has("../other/.autoknit"));
    run_in("../shop/vendor/lib", &["status"]).exits(1).says("no task has been started");
    task.run("status 0123abc").exits(1).says("no task's id");
}

#[test]
fn clean_frees_stale_environments_and_the_downloads_only_with_the_last() {
    let task = in_an_empty_home();
    let has = |path: &str| task.has(&format!("../home/{path}"));
    for (folder, days) in [("envs/old", 15), ("envs/playwright/old", 15), ("envs/recent", 13), ("cache/go", 99)] {
        task.write(&format!("../home/{folder}/file"), Vec::from_iter((0..100_000).map(|_| fastrand::u8(..))));
        task.write(&format!("../home/{folder}.lock"), "");
        age(&task, &format!("../home/{folder}.lock"), days);
    }
    let forecast = task.json("clean --dry-run")["freed_bytes"].as_u64().unwrap();
    assert!((200_000..300_000).contains(&forecast) && has("envs/old/file"), "{forecast}");
    assert_eq!(task.json("clean")["freed_bytes"], forecast);
    assert_eq!(["envs/old", "envs/playwright/old", "envs/recent", "cache"].map(has), [false, false, true, true]);
    task.run("clean").exits(0).says("nothing to free").says("1 environment used in the last 14 days");

    task.run("clean --older-than 0 --dry-run").says("downloaded packages").says("Nothing was removed");
    task.run("clean --older-than 0").exits(0).says("Freed");
    assert_eq!(["envs/recent", "cache"].map(has), [false, false]);
}

#[test]
fn clean_leaves_alone_what_a_live_run_uses_and_an_unfinished_task_its_work() {
    let task = Task::scripted(project([part("core")]), |request| (request.role == "auditor").then(never)).own_home();
    let mut run = task.start("run");
    wait_until(|| !task.prompts("auditor", "core").is_empty());
    task.write(".autoknit/scratch/left/file", "x");
    // Its environments are those of all the tests.
    task.run("clean --older-than 0 --dry-run").says("a run is using it");
    task.run("clean .").exits(0).says("a run is at work there");
    assert!(task.has(".autoknit/scratch/left/file"));

    run.kill().and_then(|()| run.wait()).unwrap();
    task.run("clean .").exits(0).says("scratch space").says("the task is not finished");
    assert!(!task.has(".autoknit/scratch") && task.has("modules/core/src/core.py"));
}
