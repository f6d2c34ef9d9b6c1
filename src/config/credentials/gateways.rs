//! Keeps a key to one host, so that a gateway's never reaches the vendor, nor the vendor's a gateway.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::config::agents::CLAUDE_TOKEN;
use crate::config::route::host_of;
use crate::config::{Preset, Route, Settings, user_home, variable};
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text};
use crate::util::yaml;

/// A host that a key is for, and what says so.
struct Claim {
    host: String,
    by: String,
}

impl Claim {
    fn new(url: &str, by: impl std::fmt::Display) -> Option<Self> {
        Some(Self { host: host_of(url)?, by: by.to_string() })
    }
}

/// `store` is the file of dsh's that holds the key, if the variable `name` does not.
pub fn require_for_key(route: &Route, name: &str, store: Option<&Path>, settings: &Settings) -> Result<()> {
    let Some(host) = route.host() else { return Ok(()) };
    require_named_server(route, name, settings)?;
    let mut claims = Vec::from_iter(match store {
        Some(store) => dsh_server(store).or_else(|| given_for(name)),
        None => given_for(name),
    });
    for (role, other) in settings.models.routes() {
        if other.key_variable().as_deref() == Some(name) {
            claims.extend(other.host().map(|host| Claim { host, by: format!("models.{role}") }));
        }
    }
    let Some(Claim { host: other, by }) = claims.into_iter().find(|claim| claim.host != host) else { return Ok(()) };
    let source = store.map_or(name.into(), Path::to_string_lossy);
    Err(Exit::NotReady.because(
        format!("the key in {source} is for {other}, by {by}, but {} would send it to {host}", route.label()),
        "Give the roles that use this key the `base_url` that it is for. For another server, put its key in a variable \
         of its own, and name that in the role's `api_key_env`.",
    ))
}

/// A gateway in the environment goes with the usual key. Nothing says whether a key of another name is for it too.
fn require_named_server(route: &Route, name: &str, settings: &Settings) -> Result<()> {
    if route.is_deepseek() {
        return Ok(());
    }
    let Some(preset) = Preset::named(&route.agent) else { return Ok(()) };
    let Some((variable, url)) = preset.url_from_environment() else { return Ok(()) };
    let is_taken_from_there = route.base_url.as_ref() == Some(&url) && !settings.models.names_server(&url);
    if !is_taken_from_there || preset.key_variables().contains(&name) {
        return Ok(());
    }
    Err(Exit::NotReady.because(
        format!("{variable} would send {} to {url}, and the key in {name} may not be for that", route.label()),
        format!("Give the role the `base_url` that its key is for, or unset {variable}."),
    ))
}

/// The agent's own settings are not loaded, so a stored key that they send to a gateway would go to the vendor.
pub fn require_for_login(route: &Route, preset: Preset, login: &Path) -> Result<()> {
    let is_key = preset != Preset::Codex || read_json(login)["OPENAI_API_KEY"].is_string();
    match own_server(preset, route.model.split('/').next().unwrap_or_default()) {
        Some(Claim { host, by }) if is_key && Some(&host) != route.host().as_ref() => Err(Exit::NotReady.because(
            format!("the login in {} is for {host}, by {by}, which autoknit does not load", login.display()),
            "Give the role that server as its `base_url`, and name a variable with the key in its `api_key_env`.",
        )),
        _ => Ok(()),
    }
}

/// The server that the user has set up beside a usual variable.
fn given_for(name: &str) -> Option<Claim> {
    if name == CLAUDE_TOKEN {
        return Claim::new(Preset::Claude.vendor_url()?, "`claude setup-token`");
    }
    let preset = Preset::with_key_variable(name)?;
    match preset.url_from_environment() {
        Some((variable, url)) => Claim::new(&url, variable),
        None => own_server(preset, ""),
    }
}

/// The server in an agent's own settings. opencode has one for each `provider`.
fn own_server(preset: Preset, provider: &str) -> Option<Claim> {
    match preset {
        Preset::Claude => {
            let path = preset.folder()?.join("settings.json");
            Claim::new(read_json(&path)["env"]["ANTHROPIC_BASE_URL"].as_str()?, path.display())
        }
        Preset::Codex => {
            let path = preset.folder()?.join("config.toml");
            let config: Value = toml::from_str(&read(&path)).ok()?;
            let chosen = &config["model_providers"][config["model_provider"].as_str().unwrap_or_default()];
            let takes_usual_key = chosen["env_key"] == "OPENAI_API_KEY" || chosen["requires_openai_auth"] == true;
            let url = if takes_usual_key { &chosen["base_url"] } else { &config["openai_base_url"] };
            Claim::new(url.as_str()?, path.display())
        }
        Preset::Gemini => {
            let path = preset.folder()?.join(".gemini/.env");
            let text = read(&path);
            let url = text.lines().find_map(|line| line.trim().strip_prefix("GOOGLE_GEMINI_BASE_URL="))?;
            Claim::new(url.trim_matches(['"', '\'']), path.display())
        }
        Preset::Opencode => {
            let folder = variable("XDG_CONFIG_HOME").map_or_else(|| user_home().join(".config"), Into::into);
            ["opencode.json", "opencode.jsonc"].into_iter().find_map(|name| {
                let path = folder.join("opencode").join(name);
                Claim::new(read_json(&path)["provider"][provider]["options"]["baseURL"].as_str()?, path.display())
            })
        }
        Preset::DshAcp => None,
    }
}

/// The server beside dsh's stored key. 0.1.5 has one file of settings, and 0.2.1 a patch for each profile.
fn dsh_server(store: &Path) -> Option<Claim> {
    const ROW: &str = "llm-deepseek";
    let profiles = store.with_file_name("profiles").read_dir().into_iter().flatten().flatten();
    let patches = profiles.map(|profile| profile.path().join("cordis.patch.yml"));
    patches.chain(["cordis.patch.yml", "settings.yaml"].map(|name| store.with_file_name(name))).find_map(|path| {
        let settings: Value = yaml::parse(&read(&path)).ok()?;
        let config = match settings.as_array() {
            Some(rows) => &rows.iter().rfind(|row| row["id"] == ROW)?["config"],
            None => &settings[ROW],
        };
        Claim::new(config["baseURL"].as_str()?, path.display())
    })
}

fn read(path: &Path) -> String {
    read_text(path, MEGABYTE).unwrap_or_default()
}

fn read_json(path: &Path) -> Value {
    json5::from_str(&read(path)).unwrap_or_default()
}
