//! Real agents as clients of `autoknit mcp`. The scripted model plays their model too, and does what each report says.

use std::process::Command;

use crate::agents::presets::{CLAUDE, GEMINI, watched};
use crate::fixture::*;

/// `client` gives the command, from the task and the server's entry in a client's settings.
fn builds_through(package: &str, client: impl FnOnce(&Task, Value) -> Command) {
    let task = Task::scripted(project([part("core")]), |request| {
        let said = |words: &str| request.latest.contains(words);
        request.role.is_empty().then(|| match () {
            () if request.turns == 0 => Reply::call("plan", json!({"prd": "PRD.md", "dir": "../built"})),
            () if said("goes on in the background") => Reply::call("status", json!({"dir": "../built", "wait": true})),
            () if said("not built yet") => Reply::call("run", json!({"dir": "../built"})),
            () if said("The result is the repository") => Reply::text("It is built."),
            () => Reply::text(&request.latest),
        })
    });
    let (task, proxy) = watched(task.unplanned().own_home(), &[package]);
    let usual = task.command("env");
    let variables =
        Vec::from_iter(usual.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?))));
    let env: Value = variables.iter().copied().collect();
    let mut command = client(&task, json!({"command": BINARY, "args": ["mcp", "--wait", "2"], "env": env}));
    command.env_clear().envs(variables).env("GEMINI_CLI_NO_RELAUNCH", "true").env("ENABLE_TOOL_SEARCH", "false");
    command.envs(["ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|name| (name, KEY)));
    command.envs(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, &task.model.url)));
    command.envs(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY"].map(|name| (name, "1")));
    Outcome::of(command.spawn().unwrap()).exits(0).says("It is built.");

    has(&task.read("../built/merged/src/core.py"), "return n * 2");
    has(&task.prompts("", "")[0].prompt, "Turn a PRD into a plan");
    assert!(proxy.accept().is_err(), "the agent called out");
}

#[test]
#[ignore = "needs Node"]
fn claude_code_drives_a_build() {
    builds_through(CLAUDE, |task, server| {
        let packages = npm_installed(CLAUDE).join("../@anthropic-ai").read_dir().unwrap();
        let program = packages.map(|entry| entry.unwrap().path().join("claude")).find(|path| path.is_file()).unwrap();
        let mut claude = task.command(program);
        claude.args(["--print", "Build PRD.md.", "--allowedTools", "mcp__autoknit", "--mcp-config"]);
        claude.arg(json!({"mcpServers": {"autoknit": server}}).to_string());
        claude
    });
}

#[test]
#[ignore = "needs Node"]
fn gemini_drives_a_build() {
    builds_through(GEMINI, |task, mut server| {
        server["trust"] = true.into();
        let settings = json!({
            "mcpServers": {"autoknit": server},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
        });
        task.write("../home/.gemini/settings.json", settings.to_string());
        let mut gemini = task.command(npm_installed(GEMINI).join("gemini"));
        gemini.args(["--model", "scripted", "--prompt", "Build PRD.md."]);
        gemini
    });
}
