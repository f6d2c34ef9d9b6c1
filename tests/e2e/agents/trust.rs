//! Nothing that a model writes may choose a command, a server or a key.

use crate::fixture::*;

#[test]
fn a_plan_cannot_choose_an_agent_a_service_or_a_key() {
    let task = Task::new(pair()).env("OTHER_KEY", "sk-other-55555555");
    let with = |more: &str| task.write("task.yaml", format!("{}{more}\n", pair().plan));
    for choice in ["agent: codex", "provider: ollama", "api_key_env: OTHER_KEY"] {
        with(&format!("runtime: {{models: {{all: {{{choice}}}}}}}"));
        task.run("run").exits(1).says("a plan cannot choose");
    }
    with("agents: {mine: {command: [sh]}}");
    task.run("run").exits(1).says("agents");
    with(&format!("runtime: {{models: {{executor: {{base_url: '{}/plan'}}}}}}", task.model.url));
    task.write("dflow.yaml", "models: {executor: {api_key_env: OTHER_KEY}}");
    task.run("run").exits(1).says("belongs in dflow.yaml");
    assert!(task.model.requests().is_empty());
}

#[test]
fn a_planner_cannot_name_a_model_or_hand_out_the_settings() {
    let plans = [
        format!("{}runtime: {{models: {{executor: elsewhere/free}}}}\n", pair().plan),
        project([part("core").file("conf/dflow.yaml", "")]).plan,
    ];
    let task = Task::scripted(pair(), move |request| plans.get(request.turns).map(Reply::text)).unplanned();
    task.run("plan-only").exits(0);
    let prompts = task.prompts("planner", "");
    has(&prompts[1].latest, "`runtime` is for the user");
    has(&prompts[2].latest, "no module may own conf/dflow.yaml");
}

#[test]
fn an_executor_cannot_deliver_settings() {
    let core = part("core").with("owns", json!(["src/core.py", "tests/test_core.py", "*.yaml", "conf/"]));
    let written = ["dflow.yaml", "task.yaml", "conf/DFlow.yml", "other.yaml"];
    let files = [core.files.clone(), written.map(|path| (path.to_owned(), "agents: {}".to_owned())).into()].concat();
    let task =
        Task::scripted(project([core]), move |request| asks(request, "core").then(|| Reply::write(files.clone())));
    task.run("run").exits(0).says("dropped");
    assert_eq!(written.map(|path| task.has(&format!("merged/{path}"))), [false, false, false, true]);
}
