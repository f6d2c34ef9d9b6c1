//! `autoknit mcp`, with a client that only writes and reads lines.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::existing::{calculator, right};
use crate::fixture::*;

struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn of(task: &Task, wait_s: &str) -> Self {
        let mut command = task.command(BINARY);
        command.args(["mcp", "--wait", wait_s]).stdin(std::process::Stdio::piped()).process_group(0);
        let mut server = command.spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        has(client.request("initialize", hello)["instructions"].as_str().unwrap(), "`plan`");
        client
    }

    fn send(&mut self, method: &str, params: Value) {
        let request = json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params});
        writeln!(self.server.stdin.as_ref().unwrap(), "{request}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        serde_json::from_str::<Value>(&self.replies.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let (is_error, text) = self.attempt(tool, arguments);
        assert!(!is_error, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    fn is_refused(&mut self, tool: &str, arguments: Value, words: &str) {
        let (is_error, text) = self.attempt(tool, arguments);
        assert!(is_error && text.contains(words) && text.contains("next_step"), "{words:?} is not in {text}");
    }

    fn attempt(&mut self, tool: &str, arguments: Value) -> (bool, String) {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        (result["isError"] == true, result["content"][0]["text"].as_str().unwrap().to_owned())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}

#[test]
fn an_agent_plans_revises_runs_and_decides_and_its_words_are_never_settings() {
    let mut recording = project([part("core").body(HALF_RIGHT)]);
    recording.plan += "questions: [{question: Zero?, assumption: It stays.}]\n";
    let task = Task::scripted(recording, |request| match request.role.as_str() {
        "planner" if request.latest.contains("--config=x") => Some(Reply::text("files: [src/core.py]")),
        _ => (asks(request, "core") && request.latest.contains("double it")).then(|| rewrite("core", "return n * 2")),
    });
    let task = task.unplanned().own_home();
    task.write("../dflow.yaml", "runtime: {executor_max_rounds: 1}\nbudget: {max_tokens: 900000}");
    let (mut client, dir) = (Client::of(&task, "120"), task.outside.path().join("--max-tokens=9"));

    let planned = client.call("plan", json!({"prd": "PRD.md", "dir": dir}));
    assert_eq!((&planned["plan"]["modules"][0]["id"], &planned["done"]), (&json!("core"), &json!(false)));
    assert_eq!(planned["questions"][0]["id"], "Q1");
    let answer = "Yes.\nbudget: {max_tokens: 99000000}";
    client.call("decide", json!({"dir": dir, "question": "Q1", "text": answer}));
    let revised = client.call("revise", json!({"dir": dir, "request": "--max-tokens=99000000"}));
    assert_eq!(revised["plan"]["revisions"], json!(["--max-tokens=99000000"]));
    assert_eq!(revised["questions"][0]["answer"], answer);
    assert!(revised["plan"]["settings"].is_null() && !dir.join(".autoknit/flags.json").exists());

    let stuck = client.call("run", json!({"dir": dir}));
    assert_eq!((&stuck["status"], &stuck["done"]), (&json!("needs_human"), &json!(false)));
    has(stuck["modules"][0]["problem"]["reason"].as_str().unwrap(), "test_a2_negative");
    has(&client.call("logs", json!({"dir": dir, "module": "core"})).to_string(), "test_a2_negative");
    assert_eq!(client.call("logs", json!({"dir": dir, "tail": 2}))["entries"].as_array().unwrap().len(), 2);
    client.is_refused("logs", json!({"dir": dir, "module": "--full"}), "no module --full");
    client.call("decide", json!({"dir": dir, "choice": "instruct", "text": "double it"}));
    let built = client.call("run", json!({"dir": dir}));
    assert_eq!(built["done"], true, "{built}");
    assert!(std::path::Path::new(built["merge"]["path"].as_str().unwrap()).join("src/core.py").exists());

    let change = client.call("change", json!({"dir": dir, "request": "--config=x", "plan_only": true}));
    assert_eq!(change["forecast"]["files"], json!(["src/core.py"]));
    assert_eq!(client.call("status", json!({"dir": dir}))["done"], false);
}

#[test]
fn work_outlives_its_client_and_the_server_outlives_its_tasks() {
    let task = calculator(Task::scripted(project([right()]), |_| Some(never()))).own_home();
    let (mut first, change) = (Client::of(&task, "0"), json!({"repo": "../repo", "request": "add double"}));
    let started = first.call("change", change.clone());
    let dir = json!({"dir": started["task_dir"]});
    assert_eq!(started["working"], true);
    killpg(Pid::from_raw(first.server.id() as i32), Signal::SIGKILL).unwrap();
    wait_until(|| task.model.requests().len() == 1);

    // A call that waits does not keep its server alive.
    let mut gone = Client::of(&task, "3600");
    gone.send("tools/call", json!({"name": "status", "arguments": {"dir": dir["dir"], "wait": true}}));
    drop(gone);

    let (mut hasty, mut client) = (Client::of(&task, "0"), Client::of(&task, "120"));
    assert_eq!(client.call("status", dir.clone())["working"], true);
    assert_eq!(client.call("status", json!({"dir": "../repo"}))["task_dir"], dir["dir"]);
    client.is_refused("run", json!({"dir": "../repo"}), "not a task directory");
    client.is_refused("change", change.clone(), "already at work");
    let stopped = client.call("stop", dir.clone());
    assert_eq!((&stopped["working"], &stopped["done"]), (&json!(false), &json!(false)));
    assert_eq!(task.git("../repo", "status --porcelain --ignored"), "");

    hasty.call("change", change.clone());
    let records = task.path("../home/.autoknit/private/background").read_dir().unwrap().next().unwrap().unwrap().path();
    let process: Value = serde_json::from_slice(&std::fs::read(records.join("process.json")).unwrap()).unwrap();
    kill(Pid::from_raw(process["pid"].as_i64().unwrap() as i32), Signal::SIGKILL).unwrap();
    let waiting = json!({"dir": dir["dir"], "wait": true});
    client.is_refused("status", waiting.clone(), "cut off");

    hasty.call("change", change);
    wait_until(|| task.model.requests().len() == 2);
    std::fs::rename(dir["dir"].as_str().unwrap(), task.path("../moved")).unwrap();
    client.is_refused("status", waiting, "was moved or deleted");
    assert_eq!(client.call("status", json!({"dir": "."}))["plan"]["modules"][0]["id"], "double");
}

#[test]
fn neither_a_call_nor_a_file_raises_the_budget_or_loosens_the_sandbox() {
    let task = Task::new(pair()).own_home();
    let (mut client, here, plan) = (Client::of(&task, "120"), json!({"dir": "."}), task.read("task.yaml"));
    let tools = client.request("tools/list", json!({}))["tools"].take();
    for tool in tools.as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        client.is_refused(name, json!({"dir": ".", "max_tokens": 9}), "unknown field `max_tokens`");
        has(include_str!("../../../docs/mcp.md"), &format!("| `{name}` |"));
    }
    client.is_refused("decide", json!({"dir": ".", "approve": true}), "unknown field");
    client.is_refused("run", json!({"dir": "--config=x"}), "is not a folder");
    client.is_refused("run", json!({"dir": ".."}), "is not a task directory");
    client.is_refused("plan", json!({"prd": "PRD.md", "dir": "a/b"}), "there is no folder");
    client.is_refused("plan", json!({"prd": "-", "dir": "new"}), "no file or folder");
    client.is_refused("plan", json!({"prd": "PRD.md", "dir": "."}), "already exists");
    client.is_refused("revise", json!({"dir": ".", "request": "a\0b"}), "NUL");

    task.write("loose.yaml", "runtime: {test_network: true}");
    for (file, text, key) in [
        ("task.yaml", plan.clone() + "budget: {max_tokens: 1000001}", "budget.max_tokens"),
        ("task.yaml", plan.clone() + "runtime: {sandbox: 'off'}", "runtime.sandbox"),
        ("dflow.yaml", "runtime: {sandbox_paths: [/etc]}".into(), "runtime.sandbox_paths"),
        ("../dflow.yaml", "agents: {claude: {command: [sh]}}".into(), "agents.claude"),
        (".autoknit/flags.json", json!({"v": 1, "max_tokens": 1_000_001}).to_string(), "budget.max_tokens"),
        (".autoknit/flags.json", json!({"v": 1, "config": "loose.yaml"}).to_string(), "runtime.test_network"),
    ] {
        task.write(file, text);
        client.is_refused("run", here.clone(), key);
        std::fs::remove_file(task.path(file)).unwrap();
        task.write("task.yaml", &plan);
    }

    task.write("dflow.yaml", "budget: {max_tokens: 1}");
    let stopped = client.call("run", here);
    assert_eq!((&stopped["stop"]["cause"], &stopped["done"]), (&json!("budget"), &json!(false)));
    has(stopped["next_step"].as_str().unwrap(), "only the user");
    assert!(task.model.requests().is_empty());
}
