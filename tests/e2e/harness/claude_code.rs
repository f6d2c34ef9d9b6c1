//! A team in the real Claude Code: as its own command there, and with it as autoknit's agent.

use super::*;
use crate::agents::presets::{CLAUDE, watched};

#[test]
#[ignore = "needs Node"]
fn claude_code_loads_the_command_and_hands_work_to_a_specialist_with_its_skills() {
    let delegation =
        json!({"subagent_type": "hns-crew-kernel-specialist", "description": "Core", "prompt": "Assignment: delegate"});
    let task = planned(move |request| match request.role.as_str() {
        "" if request.turns == 0 => Some(Reply::call("Agent", delegation.clone())),
        "" | "delegate" => Some(Reply::text("Done.")),
        _ => None,
    });
    task.run("harness new doubling --yes").exits(0);
    let (task, proxy) = watched(task, &[]);
    let packages = npm_installed(CLAUDE).join("../@anthropic-ai").read_dir().unwrap();
    let program = packages.map(|entry| entry.unwrap().path().join("claude")).find(|path| path.is_file()).unwrap();
    let mut claude = task.command(program);
    let usual = task.command("env");
    let proxies = usual.get_envs().filter_map(|(name, value)| Some((name, value?)));
    claude.env_clear().env("PATH", std::env::var("PATH").unwrap()).envs(proxies);
    claude.env("ANTHROPIC_API_KEY", KEY).env("ANTHROPIC_BASE_URL", &task.model.url);
    claude.envs(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY"].map(|name| (name, "1")));
    Outcome::of(claude.args(["--print", "/harness:crew treble it"]).spawn().unwrap()).exits(0);

    has(&first_prompt(&task, "", ""), "Have the crew team do this task: treble it");
    let specialist = task.prompts("delegate", "").remove(0);
    ["Prompt of kernel.", "Be plain.", "Old wisdom."].iter().for_each(|words| has(&specialist.prompt, words));
    has(&specialist.model, "opus");
    assert_eq!(specialist.effort, "max");
    assert!(specialist.tools.contains(&"Edit".into()) && !task.has("x"));
    assert!(proxy.accept().is_err(), "the agent called out");
}

#[test]
#[ignore = "slow"]
fn a_team_runs_on_another_agent_with_a_model_for_each_tier() {
    let members = [with(member("a"), json!({"model": "haiku"})), with(member("b"), json!({"isolation": "worktree"}))];
    let (task, proxy) =
        watched(notes(manifest(&["Pipeline"], &members), |_| None).without("DEEPSEEK_API_KEY"), &[CLAUDE]);
    let route = format!("agent: claude, model: usual, base_url: '{}', api_key_env: AGENT_KEY", task.model.url);
    let task = task.settings(&format!("models: {{all: {{{route}}}, haiku: small}}"));
    assert_eq!(tidy(&task, 0)["changed"], json!(["a.txt", "b.txt"]));
    assert_eq!(["a", "b"].map(|step| task.prompts("specialist", step).remove(0).model), ["small", "usual"]);
    has(&first_prompt(&task, "specialist", "b"), "Report of a.");
    assert!(proxy.accept().is_err(), "the agent called out");
}
