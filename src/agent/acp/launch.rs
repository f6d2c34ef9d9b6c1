//! Turns a route into the command that starts its agent, and furnishes the agent's home.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::presets::{self, Setup};
use crate::agent::Profile;
use crate::agent::dsh::{install, proxy};
use crate::config::{AgentSettings, ApiKey, Preset, Route, Settings, user_home, variable};
use crate::sandbox::{Command, Environment};
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::template;

/// All that an agent gets of the user's environment, unless its settings name more.
pub const PASSED_ON: [&str; 11] = [
    "PATH",
    "USER",
    "TZ",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];
const CERTIFICATES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// How to start another agent's process, and what to expect of it.
pub struct Launch {
    pub command: Command,
    /// The `_meta` of `session/new`.
    pub meta: Value,
    /// Opens the first prompt, where the agent's system prompt cannot be set.
    pub preamble: String,
    pub reports_usage: bool,
    pub fails_in_text: bool,
    /// What to do about an agent that is not logged in.
    pub login_cure: String,
}

pub fn locate(route: &Route, settings: &Settings) -> Result<PathBuf> {
    let agent = &route.agent;
    let named = settings.agents.get(agent).and_then(|own| own.command.first());
    let (program, cure) = match (named, Preset::named(agent).and_then(Preset::package)) {
        (Some(program), _) => (program.as_str(), format!("Correct agents.{agent}.command in the settings.")),
        (None, Some((program, package))) => (program, format!("Install it with `npm install -g {package}`.")),
        (None, None) => return install::locate(settings),
    };
    let found = which::which(program).ok().and_then(|found| std::path::absolute(found).ok());
    found.ok_or_else(|| Exit::NotReady.because(format!("the agent {agent} needs {program}, which was not found"), cure))
}

pub fn prepare(profile: &Profile, settings: &Settings, home: &Path, binary: &Path) -> Result<Launch> {
    let route = &profile.route;
    let (preset, own) = (Preset::named(&route.agent), settings.agents.get(&route.agent).cloned().unwrap_or_default());
    let (program, key) = (locate(route, settings)?, ApiKey::of(route, settings)?);
    // A login is for the agent's own service, and is not shown to another server. An agent with a key might overwrite it.
    let lender = if route.base_url.is_none() && key.is_none() { preset } else { None };
    let mut logins = lender.map(Preset::lendable_logins).unwrap_or_default();
    let instructions = instructions(profile)?;
    let input = presets::SetupInput {
        profile,
        home,
        instructions: &instructions,
        key: key.as_ref(),
        has_login: !logins.is_empty(),
    };
    let setup = preset.map_or_else(Setup::default, |preset| presets::setup(preset, &input));

    logins.retain(|(_, place)| !own.files.contains(place));
    logins.extend(own.linked_files()?);
    furnish(home, &setup, &own, &logins)?;
    let fill = |text: &String| {
        text.replace("{model}", &route.model).replace("{base_url}", route.base_url.as_deref().unwrap_or_default())
    };
    let mut passed: Vec<(String, String)> =
        own.pass_env.iter().filter_map(|name| Some((name.clone(), variable(name)?))).collect();
    passed.extend(key.map(|key| (key_variable(preset, key.source), key.value)));
    // A usual key takes its gateway with it.
    let mut gateways = Vec::new();
    if route.base_url.is_none() {
        gateways.extend(passed.iter().filter_map(|(name, _)| Preset::with_key_variable(name)?.url_from_environment()));
    }
    let certificates = certificates();
    // The user's settings may name a script, or a file with a login.
    let scripts = own.command.iter().skip(1).map(PathBuf::from).filter(|path| path.is_file());
    let values = own.env.values().chain(passed.iter().map(|(_, value)| value));
    let mut readable: Vec<PathBuf> = values.map(PathBuf::from).filter(|path| path.is_file()).collect();
    readable.extend(certificates.iter().map(|(_, path)| path.clone()).chain([binary.to_owned()]));

    let command = Command {
        cwd: home.join("empty"),
        scratch: home.to_owned(),
        // The agent renews its tokens in place.
        writable: logins.into_iter().map(|(path, _)| path).collect(),
        readable,
        installations: scripts.chain([program.clone()]).collect(),
        network: true,
        ..Command::default()
    };
    let command = (command.args([program]).args(own.command.iter().skip(1).map(fill)).args(setup.arguments))
        .variables(PASSED_ON.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .variables(proxy::variables(route)?)
        .variables(certificates)
        .variables(Environment::certificates_for_node(home)?)
        .variables([("DO_NOT_TRACK", "1"), ("NO_BROWSER", "true")])
        // Without it, Node's own `fetch` ignores the proxy.
        .variables(preset.is_none().then_some(("NODE_USE_ENV_PROXY", "1")))
        .variables(gateways)
        .variables(setup.env)
        .variables(passed)
        .variables(own.env.iter().map(|(name, value)| (name, fill(value))));
    Ok(Launch {
        command,
        meta: setup.meta,
        preamble: if setup.takes_instructions { String::new() } else { instructions + "\n\n" },
        reports_usage: own.reports_usage.unwrap_or(setup.reports_usage),
        fails_in_text: setup.fails_in_text,
        login_cure: match preset {
            Some(preset) => preset.login_cure().to_owned(),
            None => format!("Give it its key or login, with `pass_env` or `files` under agents.{}.", route.agent),
        },
    })
}

/// The user's variables that name certificates to trust, with their real paths.
pub fn certificates() -> Vec<(&'static str, PathBuf)> {
    CERTIFICATES.into_iter().filter_map(|name| Some((name, std::fs::canonicalize(variable(name)?).ok()?))).collect()
}

/// The variable in which the agent gets a key from `source`.
fn key_variable(preset: Option<Preset>, source: String) -> String {
    let other_preset = preset.filter(|preset| !preset.key_variables().contains(&source.as_str()));
    other_preset.and_then(Preset::key_variable).map_or(source, String::from)
}

fn instructions(profile: &Profile) -> Result<String> {
    let tools: Vec<&str> = profile.tools.iter().map(|tool| tool.name()).collect();
    let about_tools = match tools.is_empty() {
        true => "Use no tool. Nobody can answer a question.".to_owned(),
        false => template::render(include_str!("tools.md"), json!({"tools": tools}))?,
    };
    Ok(format!("{}\n\n{}", profile.system_prompt.trim(), about_tools.trim()))
}

fn furnish(home: &Path, setup: &Setup, own: &AgentSettings, logins: &[(PathBuf, PathBuf)]) -> Result<()> {
    std::fs::create_dir(home.join("empty"))?;
    for name in own.files.iter().filter(|name| logins.iter().all(|(_, place)| place != *name)) {
        let content = std::fs::read(user_home().join(name)).map_err(|error| {
            let cause = format!("cannot copy ~/{} for the agent: {error}", name.display());
            Exit::NotReady.because(cause, "Correct the agent's `files` in the settings.")
        })?;
        write_atomic(&home.join(name), content)?;
    }
    setup.files.iter().try_for_each(|(name, text)| write_atomic(&home.join(name), text))?;
    for (path, place) in logins {
        let link = home.join(place);
        std::fs::create_dir_all(link.parent().unwrap_or(home))?;
        std::os::unix::fs::symlink(path, link)?;
    }
    Ok(())
}
