//! The real agents. Each gets a fresh home, a dummy key, and a proxy that shows it called nothing but the scripted model.

use std::net::TcpListener;

use autoknit::config::Preset;

use super::{agents_have_gone, billed, with_a_repair};
use crate::fixture::*;
use crate::mcp::servers::{configure, docs, look_up};

pub const OPENCODE: &str = Preset::Opencode.package().unwrap().1;
pub const GEMINI: &str = Preset::Gemini.package().unwrap().1;
pub const CLAUDE: &str = Preset::Claude.package().unwrap().1;
pub const CODEX: &str = Preset::Codex.package().unwrap().1;
const AGENT_KEY: &str = "sk-dummy-8e2b61d0";

pub fn watched(task: Task, packages: &[&str]) -> (Task, TcpListener) {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let folders: Vec<String> = packages.iter().map(|package| npm_installed(package).display().to_string()).collect();
    let path = folders.into_iter().chain(std::env::var("PATH")).collect::<Vec<_>>().join(":");
    let task =
        ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].iter().fold(task, |task, name| task.env(name, &url));
    (
        task.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1").env("PATH", path).env("AGENT_KEY", AGENT_KEY),
        proxy,
    )
}

/// Plans, drafts, repairs and audits through one agent. `own_shell` is what it calls the shell that it normally has.
fn builds_with_a_repair(agent: &str, packages: &[&str], own_shell: &'static str, is_metered: bool) {
    let task = with_a_repair(move |request| match (request.role.as_str(), request.turns) {
        ("executor", 0) => {
            let mut draft = Reply::write(part("core").body(HALF_RIGHT).files);
            draft
                .calls
                .extend(bash("echo in $(basename $PWD); env; grep -rs sk-dummy ../../../home/.autoknit/private").calls);
            draft.calls.extend(look_up(&["signs"]).calls);
            draft.calls.push((
                own_shell.into(),
                json!({"command": "echo own-$((6*7))", "cmd": "echo own-$((6*7))", "description": "x"}),
            ));
            Some(draft)
        }
        ("auditor", 0) => {
            let mut look = Reply::call("read", json!({"file_path": "src/core.py"}));
            look.calls.extend(rewrite("core", "return 0").calls);
            Some(look)
        }
        _ => None,
    });
    let (task, proxy) = watched(task.unplanned().without("DEEPSEEK_API_KEY"), packages);
    let route = format!("agent: {agent}, model: scripted, base_url: '{}', api_key_env: AGENT_KEY", task.model.url);
    let task = task.settings(&format!("models: {{all: {{{route}}}, stronger: scripted}}"));
    configure(&task, &json!({"docs": docs(&task, &["executor"])}));
    task.write("../note.txt", "Not for the model.");
    let note = task.outside.path().join("note.txt");
    task.write("PRD.md", task.read("PRD.md") + &format!("\nThe key is {AGENT_KEY}. See @{} too.\n", note.display()));
    let run = task.run("run").exits(0).says("repairing");

    has(&task.read("merged/src/core.py"), "return n * 2");
    let requests: Vec<Request> = task.model.requests().into_iter().filter(|request| !request.role.is_empty()).collect();
    let repair = requests.iter().find(|request| asks(request, "core") && request.turns > 0).unwrap();
    has(&repair.latest, "test_a2_negative");
    assert_eq!(task.json("token")["by_role"]["executor"]["sessions"], 1);
    for request in &requests {
        assert_eq!((request.key.as_str(), request.model.as_str()), (AGENT_KEY, "scripted"));
        let ours: &[&str] = match request.role.as_str() {
            "executor" => &["add_package", "bash", "docs_look_up", "edit", "read", "write"],
            "auditor" => &["read"],
            _ => &[],
        };
        // Codex cannot be rid of a few that reach neither files nor a shell.
        let is_inert =
            |name: &&String| agent == "codex" && (name.contains("mcp_resource") || name.contains("user_input"));
        let mut offered: Vec<&String> = request.offered.iter().filter(|name| !is_inert(name)).collect();
        offered.sort();
        assert!(
            offered.len() == ours.len()
                && offered.iter().zip(ours).all(|(name, tool)| name.contains("autoknit") && name.ends_with(tool)),
            "{offered:?}"
        );
        [AGENT_KEY, "Not for the model"].iter().for_each(|words| lacks(&request.prompt, words));
    }
    has(&repair.prompt, "You write one module of a larger program");
    let results = task.tool_results();
    ["in core", "def core(n: int)", "All about signs"].iter().for_each(|words| has(&results, words));
    ["[redacted]", "own-42"].iter().for_each(|words| lacks(&results, words));

    let logs = task.run("logs --full").says("planner: says").says("core executor: write src/core.py").says("in core");
    lacks(&logs.says("core auditor: read src/core.py").text, AGENT_KEY);

    let tokens = task.json("token");
    if is_metered {
        assert_eq!((&tokens["billable_tokens"], &tokens["unmetered_turns"]), (&json!(billed(requests)), &json!(0)));
    } else {
        assert_eq!((&tokens["billable_tokens"], &tokens["unmetered_turns"]), (&Value::Null, &json!(4)));
        lacks(&run.says("done, unknown tokens").says("unknown tokens used").text, " 0 tokens");
    }
    wait_until(|| agents_have_gone(&task));
    assert!(proxy.accept().is_err(), "the agent called out");
}

#[test]
#[ignore = "slow"]
fn dsh_builds_over_acp() {
    builds_with_a_repair("dsh-acp", &[], "Bash", false);
}

#[test]
#[ignore = "needs Node"]
fn opencode_builds() {
    builds_with_a_repair("opencode", &[OPENCODE], "Bash", false);
}

#[test]
#[ignore = "needs Node"]
fn gemini_builds() {
    builds_with_a_repair("gemini", &[GEMINI], "run_shell_command", true);
}

#[test]
#[ignore = "needs Node"]
fn claude_code_builds() {
    builds_with_a_repair("claude", &[CLAUDE], "Bash", true);
}

#[test]
#[ignore = "Codex's adapter needs Node 22"]
fn codex_builds() {
    builds_with_a_repair("codex", &[CODEX], "exec_command", true);

    // It ends a failed turn like any other, which must not cost the module a round.
    let (task, _proxy) = watched(with_a_repair(|_| Some(Reply::error(400))), &[CODEX]);
    let route = format!("agent: codex, base_url: '{}', api_key_env: AGENT_KEY", task.model.url);
    let task = task.settings(&format!("models: {{all: {{{route}}}}}"));
    task.run("run").exits(2).says("scripted 400");
    assert!(task.events("executor.round").is_empty());
}

#[test]
#[ignore = "needs Node"]
fn each_role_has_its_own_agent_and_key() {
    let (task, proxy) = watched(with_a_repair(|_| None).unplanned(), &[GEMINI, CLAUDE]);
    let url = task.model.url.clone();
    let task = task.env("GEMINI_API_KEY", "sk-gemini-11111").env("ANTHROPIC_API_KEY", "sk-claude-22222").settings(&format!(
        "models:\n  executor: {{agent: gemini, model: g, base_url: '{url}'}}\n  auditor: {{agent: claude, model: c, base_url: '{url}'}}\n\
         runtime: {{sandbox: landlock}}"
    ));
    task.run("doctor").exits(0).says("executor: g through gemini").says("a key from ANTHROPIC_API_KEY");
    assert!(task.model.requests().is_empty());
    task.run("run").exits(0);
    let mut seen: Vec<String> = task
        .model
        .requests()
        .iter()
        .map(|request| format!("{} {} {}", request.role, request.model, request.key))
        .collect();
    seen.dedup();
    assert_eq!(
        seen,
        [&format!("planner deepseek-flash {KEY}"), "executor g sk-gemini-11111", "auditor c sk-claude-22222"]
    );
    assert_eq!(task.json("token")["billable_tokens"], billed(task.model.requests()));
    wait_until(|| agents_have_gone(&task));
    assert!(proxy.accept().is_err(), "an agent called out");
}

#[test]
fn the_hints_and_the_manual_name_the_versions_that_are_tested() {
    let task = Task::new(pair()).env("PATH", "/nowhere");
    for (agent, package) in [("opencode", OPENCODE), ("gemini", GEMINI), ("claude", CLAUDE), ("codex", CODEX)] {
        task.write("dflow.yaml", format!("models: {{all: {{agent: {agent}, model: a/b}}}}"));
        task.run("run").exits(2).says(&format!("`npm install -g {package}`"));
        has(include_str!("../../../docs/agents.md"), &format!("| `{agent}` | `{package}` |"));
    }
}
