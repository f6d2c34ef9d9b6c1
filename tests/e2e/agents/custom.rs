//! A command of the user's own, which has tools that nothing can switch off and that may misbehave.

use super::agents_have_gone;
use crate::fixture::*;

fn with_agent(mode: &str, core: Part, more: Value) -> Task {
    let files: Value = core.files.iter().cloned().collect();
    let task = Task::new(project([core.file("seen.json", "")])).own_home().env("MINE_KEY", "sk-mine-44444444");
    task.write("../agent.py", include_str!("agent.py"));
    task.write("../home/.mine/login", "logged in");
    let python = Outcome::of(bare("python3").args(["-c", "import sys; print(sys.executable)"]).spawn().unwrap()).stdout;
    let agent = json!({
        "command": [python.trim(), task.outside.path().join("agent.py"), mode, "{model}"],
        "env": {"FILES": files.to_string(), "TASK": task.root, "MINE_MODEL": "model={model}"},
        "pass_env": ["MINE_KEY"],
        "files": [".mine/login"],
        "reports_usage": more["reports_usage"],
    });
    let settings = json!({
        "agents": {"mine": agent},
        "models": {"all": {"agent": "mine", "model": "m1"}},
        "runtime": more["runtime"],
        "budget": more["budget"],
    });
    task.settings(&format!("{settings:#}"))
}

#[test]
#[ignore = "needs bubblewrap"]
fn its_own_tools_are_refused_and_confined() {
    for sandbox in ["bubblewrap", "landlock"] {
        let task = with_agent("observes", part("core"), json!({"runtime": {"sandbox": sandbox}}));
        task.run("run").exits(0);
        let expected = json!({
            "asked": ["reject_once", "allow_once"],
            "wrote": false,
            "read_settings": false,
            "sees": [],
            "login": "logged in",
            "variables": ["MINE_KEY", "MINE_MODEL"],
            "model": ["m1", "model=m1"],
            "instructed": true,
        });
        assert_eq!(serde_json::from_str::<Value>(&task.read("merged/seen.json")).unwrap(), expected);
        task.run("logs")
            .says("core executor: is refused a tool of its own: rm -r src")
            .says("reasons\n    Let me see.");
        assert!(task.model.requests().is_empty());
        let private = task.path("../home/.autoknit/private").metadata().unwrap().permissions();
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&private) & 0o777, 0o700);
    }
}

#[test]
#[ignore = "slow"]
fn a_run_of_unknown_cost_is_bounded_by_turns_and_time() {
    let task = with_agent("writes", part("core").body(HALF_RIGHT), json!({"budget": {"max_unmetered_turns": 2}}));
    task.run("run").exits(3).says("budget.max_unmetered_turns").says("raise that setting");
    task.run("run").exits(3);
    assert_eq!(task.events("agent.unmetered").len(), 2);
    lacks(&task.run("token").says("unknown").says("The tokens of 2 turns are unknown").text, " 0");
    assert_eq!(task.module("core")["billable_tokens"], Value::Null);

    task.edit("dflow.yaml", "\"max_unmetered_turns\": 2", "\"max_unmetered_s\": 0");
    task.run("run").exits(3).says("budget.max_unmetered_s");
    assert_eq!(task.events("agent.unmetered").len(), 2);

    // dsh finishes it, and what it counts is only a part of the bill.
    task.run("decide --module core --choice B --text again");
    task.run("run --agent dsh").says("at least");
}

#[test]
fn the_cost_of_a_change_can_be_unknown() {
    let planner = ScriptedModel::start(None, |_| Reply::text("files: [src/core.py]")).unwrap();
    let task = with_agent("writes", part("core"), json!({}));
    let task = task.env("AUTOKNIT_PLANNER_AGENT", "dsh").env("DEEPSEEK_BASE_URL", &planner.url);
    task.run("run").exits(0);
    let change = task.json("change tidy")["change"].take();
    assert!(change["forecast"]["tokens"].is_u64() && change["actual"].get("tokens") == Some(&Value::Null), "{change}");
}

#[test]
fn reported_usage_is_held_to_the_budget_between_turns() {
    let more = json!({"reports_usage": true, "budget": {"max_tokens": 2100}});
    let task = with_agent("writes", part("core").body(HALF_RIGHT), more);
    task.run("run").exits(3).says("2,000 of 2,100 spent");
    assert_eq!(task.json("token")["cache_read_tokens"], 1000);
}

#[test]
#[ignore = "slow"]
fn waiting_for_room_in_the_budget_is_no_part_of_a_turns_time() {
    // The budget has room for one turn at a time, and the last waits for longer than a turn may take.
    let parts = ["core", "b", "c", "d"].map(part);
    let runtime = json!({"executor_max_rounds": 1, "turn_timeout_s": 8});
    let task = with_agent(
        "dawdles",
        part("core"),
        json!({"runtime": runtime, "reports_usage": true, "budget": {"max_tokens": 16_000}}),
    );
    task.write("task.yaml", project(parts).plan);
    task.run("run").exits(3);
    assert_eq!((task.events("executor.round").len(), task.json("token")["billable_tokens"].take()), (4, json!(4000)));
}

#[test]
fn a_turn_is_cancelled_at_its_limits() {
    let runtime = json!({"executor_max_rounds": 1, "max_steps_per_turn": 3});
    let task = with_agent("loops", part("core"), json!({"runtime": runtime, "reports_usage": true}));
    task.run("run").exits(3);
    assert_eq!(task.events("executor.round")[0]["dropped"].as_array().unwrap().len(), 6);
    task.run("token").says("are estimates");

    let task = with_agent("waits", part("core"), json!({"runtime": {"executor_max_rounds": 1, "turn_timeout_s": 2}}));
    task.run("run").exits(3).says("checks failed");
    wait_until(|| agents_have_gone(&task));
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_outlives_a_kill_and_the_next_run_clears_its_home() {
    for sandbox in ["bubblewrap", "landlock", "off"] {
        let task = with_agent("hangs", part("core"), json!({"runtime": {"sandbox": sandbox}}));
        let mut run = task.start("run");
        wait_until(|| task.has("modules/core/started"));
        run.kill().unwrap();
        run.wait().unwrap();
        wait_until(|| agents_have_gone(&task));
        assert_eq!(task.json("token")["unmetered_turns"], 1);

        let left = task.path("../home/.autoknit/private/agents").read_dir().unwrap().next().unwrap().unwrap().path();
        std::fs::File::open(&left).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        task.edit("dflow.yaml", "\"hangs\"", "\"writes\"");
        task.env("AUTOKNIT_SANDBOX", "auto").run("run").exits(0);
        assert!(!left.exists());
    }
}

#[test]
#[ignore = "slow"]
fn a_used_up_quota_is_waited_out_until_it_resets() {
    let task = with_agent("rationed", part("core").file("asked", ""), json!({"runtime": {"retry_delay_ms": 1}}));
    task.run("run").exits(0);
    let waits = task.events("agent.backoff");
    assert!(waits.len() == 1 && waits[0]["delay_ms"].as_u64() > Some(1000), "{waits:?}");
    assert_eq!(task.module("core")["rounds"], 1);
}

#[test]
fn its_key_is_known_before_it_starts() {
    let task = with_agent("crashes", part("core"), json!({}));
    task.edit("task.yaml", "Double numbers.", "Use sk-mine-44444444.");
    task.run("run");
    has(&task.read(".autoknit/modules/core/TASK_BOOK.md"), "Use [redacted].");
}

#[test]
fn an_agent_that_cannot_work_is_explained() {
    let task = with_agent("crashes", part("core"), json!({}));
    task.run("run").says("out of cheese").says("Root cause: environment");
    task.edit("dflow.yaml", "\"crashes\"", "\"logged-out\"");
    for command in ["run", "doctor"] {
        task.run(command).exits(2).says("mine has no valid login").says("`pass_env` or `files`");
    }
    task.edit("dflow.yaml", "agent.py", "gone.py");
    task.run("doctor").exits(2).says("the agent mine did not start").says("gone.py");
    task.env("PATH", "/nowhere")
        .run("run --agent codex")
        .exits(2)
        .says("npm install -g @agentclientprotocol/codex-acp");
}
