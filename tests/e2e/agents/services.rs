use super::{billed, with_a_repair};
use crate::fixture::*;

fn at(task: Task, route: &str, path: &str) -> Task {
    let settings = format!("models: {{all: {{{route}, base_url: '{}{path}'}}}}", task.model.url);
    task.settings(&settings).env("OTHER_KEY", "sk-other-55555555")
}

#[test]
#[ignore = "slow"]
fn each_service_gets_its_protocol_and_never_deepseeks_key() {
    for (route, given, path, key, most) in [
        (
            "provider: openai-compatible, model: m, api_key_env: OTHER_KEY",
            "/api/v2/",
            "/api/v2/chat/completions",
            "sk-other-55555555",
            32_000,
        ),
        (
            "provider: anthropic-compatible, model: m, api_key_env: OTHER_KEY, max_output_tokens: 900",
            "/v1",
            "/v1/messages",
            "sk-other-55555555",
            900,
        ),
        ("provider: llama.cpp, context_tokens: 16000", "", "/v1/chat/completions", "none", 4000),
        ("provider: ollama, model: 'm:7b'", "/v1", "/v1/chat/completions", "none", 8192),
    ] {
        let task = at(with_a_repair(|_| None), route, given);
        task.run("run").exits(0).says("repairing");
        let requests = task.model.requests();
        assert!(
            requests.iter().all(|request| request.path == path && request.key == key),
            "{route}: {}",
            requests[0].path
        );
        assert_eq!(requests.iter().map(|request| request.max_tokens).max(), Some(most), "{route}");
        assert_eq!(task.json("token")["billable_tokens"], billed(requests));
    }
}

#[test]
#[ignore = "slow"]
fn a_server_that_counts_nothing_is_bounded_by_steps_and_turns() {
    let task = with_a_repair(|_| Some(Reply { hides_usage: true, ..Reply::call("read", json!({"file_path": "x"})) }));
    let task = at(task, "provider: llama.cpp", "");
    task.write(
        "dflow.yaml",
        task.read("dflow.yaml") + "\nruntime: {max_steps_per_turn: 2}\nbudget: {max_unmetered_turns: 3}",
    );
    task.run("run").exits(3).says("max_unmetered_turns").says("unknown tokens used");
    task.write(
        "dflow.yaml",
        task.read("dflow.yaml").replace("turns: 3", "turns: 9") + "\nprices: {llama.cpp: {input: 1, output: 1}}",
    );
    task.run("run --max-cost 5").exits(3).says("does not report its tokens").says("(cost unknown)");
    assert_eq!(task.model.requests().len(), 6);
}

#[test]
#[ignore = "slow"]
fn doctor_calls_a_model_only_when_asked_and_only_once() {
    let task =
        with_a_repair(|request| Some(if request.model == "down" { Reply::error(500) } else { Reply::text("OK") }));
    let task = at(task, "provider: ollama, model: small", "").without("DEEPSEEK_API_KEY");
    task.run("doctor").exits(0).says("auditor: small, at http://127.0.0.1").says("no key for small");
    assert!(task.model.requests().is_empty());
    task.run("doctor --live").exits(0).says("small: said \"OK\"");
    let requests = task.model.requests();
    assert!(requests.len() == 1 && requests[0].max_tokens == 8192 && requests[0].body_bytes < 1000);

    let task = task.env("AUTOKNIT_AUDITOR_MODEL", "down");
    task.run("doctor --live").exits(2).says("small: said").says("down: FAILED").says("scripted 500");
    assert_eq!(task.model.requests().len(), 3);
    task.env("AUTOKNIT_AUDITOR_API_KEY_ENV", "UNSET_KEY").run("doctor").exits(2).says("Set UNSET_KEY");
}

#[test]
fn a_route_that_cannot_work_is_refused_before_anything_starts() {
    let task = Task::new(pair());
    for (settings, cause) in [
        ("models: {all: {agent: cluade}}", "there are dsh, dsh-acp, opencode"),
        (
            "models: {auditor: {provider: openai-compatible, model: m}}",
            "models.auditor: openai-compatible needs a `base_url`",
        ),
        ("models: {executor: {provider: ollama}}", "ollama needs a `model`"),
        ("models: {executor: {agent: opencode}}", "opencode needs a `model`"),
        ("models: {executor: {agent: codex, provider: ollama}}", "is for the agent dsh"),
        ("models: {executor: {agent: gemini, model: '{file:x}'}}", "cannot be a model's name"),
        ("models: {executor: {base_url: 'localhost:1'}}", "must start with http"),
        ("models: {executor: {api_key_env: sk-private-1234}}", "and not the key"),
        ("agents: {mine: {env: {A: b}}}", "agents.mine: it needs a `command`"),
        ("agents: {mine: {command: [./x]}}", "or an absolute path"),
        ("agents: {mine: {command: [x], files: [../x]}}", "paths from your home"),
    ] {
        task.write("dflow.yaml", settings);
        lacks(&task.run("run").exits(1).says(cause).text, "sk-private");
    }
    assert!(task.model.requests().is_empty());
}

#[test]
#[ignore = "slow"]
fn what_was_said_of_one_service_is_not_carried_to_another() {
    let task = Task::new(pair()).own_home().env("OTHER_KEY", "sk-other-55555555");
    let far = Task::new(pair());
    let other =
        format!("provider: openai-compatible, model: far, base_url: '{}', api_key_env: OTHER_KEY", far.model.url);
    task.write("../home/.autoknit/config.yml", format!("models: {{all: {{{other}}}}}"));
    let task = task.settings("models: {executor: {provider: deepseek-official}}");
    task.run("run").exits(0);
    let seen = |task: &Task, role: &str, model: &str, key: &str| {
        let requests = task.model.requests();
        !requests.is_empty()
            && requests.iter().all(|request| (&*request.role, &*request.model, &*request.key) == (role, model, key))
    };
    assert!(seen(&task, "executor", "deepseek-flash", KEY) && seen(&far, "auditor", "far", "sk-other-55555555"));
}
