//! Which server a key reaches, and which logins are lent. A proxy that answers nothing stands before every other host.

use super::presets::{CLAUDE, GEMINI, watched};
use super::with_a_repair;
use crate::fixture::*;

const GATEWAY: &str = "https://gateway.invalid";
const TOKEN: &str = "sk-ant-oat01-33333333";

/// Without the keys, gateways and folders of the person who runs the tests.
fn without_accounts(mut task: Task) -> Task {
    let starts = ["ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "GEMINI_", "GOOGLE_", "XDG_"];
    for (name, _) in std::env::vars().filter(|(name, _)| starts.iter().any(|start| name.starts_with(start))) {
        task = task.without(&name);
    }
    task
}

#[test]
#[ignore = "needs Node"]
fn claude_codes_stored_login_is_never_used_and_its_token_is() {
    let task = with_a_repair(|request| {
        (request.role == "executor" && request.turns == 0).then(|| {
            let mut draft = Reply::write(part("core").files);
            draft.calls.extend(bash("cat ../../../home/.claude/.credentials.json; env").calls);
            draft
        })
    });
    let login = json!({"claudeAiOauth": {"accessToken": "stored-login-2222", "refreshToken": "stored-login-4444"}});
    task.write("../home/.claude/.credentials.json", login.to_string());
    task.edit("task.yaml", "Double numbers.", &format!("Use {TOKEN}."));
    let (task, proxy) = watched(without_accounts(task), &[CLAUDE]);
    let url = task.model.url.clone();
    let with = |more: &str| {
        let agent = format!("env: {{ANTHROPIC_BASE_URL: '{url}'}}, {more}");
        format!("agents: {{claude: {{{agent}}}}}\nmodels: {{executor: {{agent: claude}}}}")
    };
    let refused = |task: &Task, cause: &str| {
        ["run", "doctor"].iter().for_each(|command| _ = task.run(command).exits(2).says(cause));
        assert!(task.model.requests().is_empty());
    };
    let task = task.settings(&with(""));
    refused(&task, "Run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN");
    let task = task.env("CLAUDE_CODE_OAUTH_TOKEN", TOKEN).settings(&with("files: [.claude/.credentials.json]"));
    refused(&task, "a copy of it could log you out");
    let task = task.settings(&format!("models: {{executor: {{agent: claude, base_url: '{url}'}}}}"));
    refused(&task, "its token go to no other server");

    let task = task.settings(&with(""));
    task.run("run").exits(0);
    let draft = task.prompts("executor", "core").remove(0);
    assert_eq!(draft.key, TOKEN);
    has(&draft.prompt, "Use [redacted].");
    ["stored-login", "CLAUDE_CODE"].iter().for_each(|words| lacks(&task.tool_results(), words));
    assert_eq!(task.read("../home/.claude/.credentials.json"), login.to_string());
    assert!(proxy.accept().is_err(), "the agent called out");
}

#[test]
fn a_login_that_is_renewed_in_place_is_lent_and_not_copied() {
    let task = without_accounts(with_a_repair(|_| None));
    task.write("../home/.codex/auth.json", "old");
    let renews = json!({"command": ["sh", "-c", "printf new > ~/.codex/auth.json"], "files": [".codex/auth.json"]});
    let task = task.settings(&json!({"agents": {"mine": renews}, "models": {"all": {"agent": "mine"}}}).to_string());
    task.run("doctor").exits(2).says("did not start");
    assert_eq!(task.read("../home/.codex/auth.json"), "new");
}

#[test]
#[ignore = "needs Node"]
fn a_gateway_in_the_environment_gets_its_key() {
    for (agent, package, url_variable, key_variable) in [
        ("claude", CLAUDE, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        ("claude", CLAUDE, "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
        ("gemini", GEMINI, "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    ] {
        let (task, proxy) = watched(without_accounts(with_a_repair(|_| Some(Reply::text("OK")))), &[package]);
        let url = task.model.url.clone();
        let task = task.settings(&format!("models: {{all: {{agent: {agent}, model: m}}}}")).env(url_variable, &url);
        let task = task.env(key_variable, "sk-gateway-1111").env("CLAUDE_CODE_OAUTH_TOKEN", TOKEN);
        task.run("doctor --live").exits(0).says(&format!("at {url}"));
        assert_eq!(task.model.requests()[0].key, "sk-gateway-1111");
        assert!(proxy.accept().is_err(), "{agent} called out");
    }
}

#[test]
fn a_key_that_would_reach_a_second_host_stops_the_run() {
    let at = format!("base_url: '{GATEWAY}'");
    let codex_config =
        format!("model_provider = 'g'\n[model_providers.g]\nbase_url = '{GATEWAY}'\nrequires_openai_auth = true\n");
    let opencode_config = json!({"provider": {"openai": {"options": {"baseURL": GATEWAY}}}}).to_string();
    let claude_config = json!({"env": {"ANTHROPIC_BASE_URL": GATEWAY}}).to_string();
    let dsh_config = format!("- {{id: llm-deepseek, config: {{baseURL: '{GATEWAY}'}}}}");
    let (deepseek, openai) = (("DEEPSEEK_API_KEY", KEY), ("OPENAI_API_KEY", KEY));
    // The roles, the variables, the files of the home, and what is blamed.
    type Pairs<'a> = &'a [(&'a str, &'a str)];
    let cases: [(&str, Pairs, Pairs, &str); 10] = [
        (&format!("auditor: {{{at}}}"), &[deepseek], &[], "by models.auditor"),
        (&format!("all: {{{at}}}, stronger: {{agent: dsh-acp}}"), &[deepseek], &[], "by models.stronger"),
        (&format!("all: {{api_key_env: OPENAI_API_KEY}}, auditor: {{{at}}}"), &[openai], &[], "by models.auditor"),
        (
            "all: {base_url: 'https://api.deepseek.com'}",
            &[deepseek, ("DEEPSEEK_BASE_URL", GATEWAY)],
            &[],
            "by DEEPSEEK_BASE_URL",
        ),
        (
            "all: {agent: opencode, model: openai/m, api_key_env: OPENAI_API_KEY}",
            &[openai, ("OPENAI_BASE_URL", GATEWAY)],
            &[],
            "by OPENAI_BASE_URL",
        ),
        ("all: {agent: codex, api_key_env: AGENT_KEY}", &[("OPENAI_BASE_URL", GATEWAY)], &[], "may not be for that"),
        (
            "all: {agent: claude}",
            &[("ANTHROPIC_API_KEY", KEY)],
            &[(".claude/settings.json", &claude_config)],
            "settings.json",
        ),
        (
            "all: {agent: codex}",
            &[],
            &[(".codex/auth.json", r#"{"OPENAI_API_KEY": "k"}"#), (".codex/config.toml", &codex_config)],
            "config.toml",
        ),
        (
            "all: {agent: opencode, model: openai/m}",
            &[],
            &[(".local/share/opencode/auth.json", "{}"), (".config/opencode/opencode.json", &opencode_config)],
            "opencode.json",
        ),
        (
            "all: deepseek-flash",
            &[],
            &[
                (".dsh/.credentials.yaml", "refs: {DEEPSEEK_API_KEY: k}"),
                (".dsh/profiles/web/cordis.patch.yml", &dsh_config),
            ],
            "cordis.patch.yml",
        ),
    ];
    for (roles, variables, files, blamed) in cases {
        let task = without_accounts(with_a_repair(|_| None)).without("DEEPSEEK_BASE_URL").without("DEEPSEEK_API_KEY");
        let (mut task, proxy) = watched(task, &[]);
        for (name, value) in variables {
            task = task.env(name, value);
        }
        files.iter().for_each(|(name, text)| task.write(&format!("../home/{name}"), text));
        let agents = "{claude: {command: ['false']}, codex: {command: ['false']}, opencode: {command: ['false']}}";
        let task = task.settings(&format!("models: {{{roles}}}\nagents: {agents}"));
        task.run("run").exits(2).says("gateway.invalid").says(blamed).says("`base_url`");
        assert!(proxy.accept().is_err(), "{roles} called out");
    }
}

#[test]
fn a_role_that_inherits_leaves_the_key_behind_when_it_names_a_server() {
    let (task, _proxy) = watched(with_a_repair(|_| None).without("DEEPSEEK_BASE_URL").without("DEEPSEEK_API_KEY"), &[]);
    let settings = format!("models: {{all: {{api_key_env: AGENT_KEY}}, stronger: {{base_url: '{GATEWAY}'}}}}");
    task.settings(&settings).run("run").exits(2).says("there is no API key");
}

#[test]
fn geminis_login_needs_a_project_and_is_given_it() {
    let task = without_accounts(with_a_repair(|_| None));
    task.write("../home/.gemini/oauth_creds.json", "{}");
    let program = task.script("../bin/gemini", "echo \"project $GOOGLE_CLOUD_PROJECT\" >&2");
    let task = task.first_on_path(program.parent().unwrap()).settings("models: {all: {agent: gemini}}");
    task.run("run").exits(2).says("personal Google account have ended").says("GOOGLE_CLOUD_PROJECT");
    task.env("GOOGLE_CLOUD_PROJECT", "shop-17").run("doctor").says("project shop-17");
}
