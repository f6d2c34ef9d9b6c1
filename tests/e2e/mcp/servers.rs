//! The user's own MCP servers, as tools of some roles.

use crate::fixture::*;

const CONFIG: &str = "../home/.autoknit/config.yml";

/// The settings of server.py, for a task with a home of its own.
pub fn docs(task: &Task, roles: &[&str]) -> Value {
    task.write("../server.py", include_str!("server.py"));
    let python = Outcome::of(bare("python3").args(["-c", "import sys; print(sys.executable)"]).spawn().unwrap()).stdout;
    json!({"command": [python.trim(), task.outside.path().join("server.py")], "roles": roles, "tools": ["look-up"]})
}

pub fn configure(task: &Task, servers: &Value) {
    let usual = std::fs::read_to_string(shared_home().join("config.yml")).unwrap();
    task.write(CONFIG, format!("{usual}mcp_servers: {servers}\n"));
}

pub fn look_up(topics: &[&str]) -> Reply {
    let calls = topics.iter().map(|topic| ("docs_look_up".to_owned(), json!({"topic": topic})));
    Reply { calls: calls.collect(), ..Reply::default() }
}

#[test]
fn a_role_gets_its_servers_tools_in_a_shared_briefing_and_no_fault_of_one_loses_the_run() {
    let mut recording = project([part("core")]);
    recording.prd += &"\nMany more words, which every session would otherwise be sent.\n".repeat(100);
    let place = std::sync::Arc::new(std::sync::OnceLock::<String>::new());
    let (outside, files) = (place.clone(), part("core").files);
    let task = Task::scripted(recording, move |request| {
        let [notes, prd, settings] =
            ["notes.txt", "task/PRD.md", "home/.autoknit/config.yml"].map(|name| format!("{}/{name}", outside.wait()));
        Some(match (request.role.as_str(), request.turns) {
            ("executor", 0) => look_up(&["signs", "variables", KEY, &notes, &prd, &settings]),
            ("executor", 1) => look_up(&["crash", "again"]),
            ("executor", 2) => look_up(&["hang", "crash", "crash", "more"]),
            ("executor", 3) => Reply::write(files.clone()),
            ("auditor", 0) => look_up(&["verdicts"]),
            _ => return None,
        })
    });
    let task = task.own_home().env("DOCS_TOKEN", "docs-secret-12345");
    place.set(task.outside.path().display().to_string()).unwrap();
    task.write("../notes.txt", "My notes.");
    let mut docs = docs(&task, &["executor"]);
    (docs["pass_env"], docs["env"]) = (json!(["DOCS_TOKEN"]), json!({"DOCS_MODE": "brief"}));
    (docs["paths"], docs["timeout_s"]) = (json!([task.outside.path().join("notes.txt")]), json!(4));
    let broken = json!({"command": ["sh", "-c", "echo no licence >&2"], "roles": ["auditor"]});
    let unused = json!({"command": ["nowhere"], "roles": ["splitter"]});
    configure(&task, &json!({"docs": docs, "broken": broken, "unused": unused}));

    let run =
        task.run("run").exits(0).says("no licence").says("out of cheese").says("no answer in 4 s").says("given up");
    lacks(&run.text, "unused");
    let results = task.tool_results();
    for words in [
        "All about signs",
        "DOCS_TOKEN=[redacted]",
        "DOCS_MODE=brief",
        "in 10 letters",
        "[My notes.]\n[]\n[]",
        "All about again",
        "docs_look_up is out of order",
        "docs_look_up is not for the auditor",
    ] {
        has(&results, words);
    }
    ["API_KEY", "All about more", "All about verdicts"].iter().for_each(|words| lacks(&results, words));

    let briefing = task.prompts("briefing", "").remove(0);
    ["Finds a {{topic}}.", "minLength"].iter().for_each(|words| has(&briefing.prompt, words));
    lacks(&briefing.prompt, "unwanted");
    assert!(task.model.requests().iter().all(|request| request.prompt.starts_with(&briefing.prompt)));
    assert!(task.prompts("auditor", "core")[0].usage.input < 400);
}

#[test]
fn only_the_users_own_file_names_a_server_and_none_gets_the_models_key() {
    let task = Task::new(pair()).own_home().env("ALIAS", KEY);
    let (docs, plan) = (docs(&task, &["planner"]), task.read("task.yaml"));
    let named = format!("mcp_servers: {}", json!({"docs": docs}));
    task.write("task.yaml", format!("{plan}{named}"));
    task.run("run").exits(1).says("mcp_servers");
    task.write("task.yaml", plan);
    task.write("dflow.yaml", &named);
    for command in ["run", "run --config dflow.yaml"] {
        task.run(command).exits(1).says("`mcp_servers` belongs in config.yml");
    }
    task.write("dflow.yaml", "");

    for (key, value, words) in [
        ("pass_env", json!(["DEEPSEEK_API_KEY"]), "a model's key"),
        ("pass_env", json!(["ALIAS"]), "a model's key"),
        ("env", json!({"HEADER": format!("Bearer {KEY}")}), "a model's key"),
        ("command", json!(["./server"]), "absolute path"),
        ("roles", json!([]), "needs `roles`"),
        ("paths", json!(["docs"]), "must start with"),
    ] {
        let mut wrong = docs.clone();
        wrong[key] = value;
        configure(&task, &json!({"docs": wrong}));
        lacks(&task.run("run").exits(1).says(words).text, KEY);
    }
    assert!(task.model.requests().is_empty());

    configure(&task, &json!({"docs": docs, "gone": {"command": ["nowhere"], "roles": ["planner"]}}));
    task.run("doctor").exits(0).says("docs: docs_look_up").says("nowhere was not found");
}

#[test]
fn a_service_that_refuses_a_servers_tools_is_asked_without_them() {
    let task = Task::scripted(pair(), |request| (request.tools == ["docs_look_up"]).then(|| Reply::error(400)));
    let task = task.unplanned().own_home();
    configure(&task, &json!({"docs": docs(&task, &["planner"])}));
    task.run("plan-only").exits(0);
    assert_eq!(Vec::from_iter(task.model.requests().iter().map(|request| request.tools.len())), [1, 1, 0]);
}
