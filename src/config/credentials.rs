//! Finds the API key, and lists the files that confined code must not read.

mod gateways;

use std::collections::HashMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::Result;
use nix::unistd::{AccessFlags, access};
use serde::Deserialize;

use super::layers::{home, user_home, variable};
use super::{Preset, Route, Settings};
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text};
use crate::util::{secret, yaml};

const VARIABLE: &str = "DEEPSEEK_API_KEY";

/// A model service's key, and where it was found.
pub struct ApiKey {
    pub value: String,
    pub source: String,
}

impl ApiKey {
    /// `None` where the agent has a login of its own, or the server needs no key.
    /// Fails where the key or login could reach a server that it is not for.
    pub fn of(route: &Route, settings: &Settings) -> Result<Option<Self>> {
        let usual = Preset::ALL.iter().flat_map(|preset| preset.key_variables()).copied();
        usual.chain(route.api_key_env.as_deref()).filter_map(variable).for_each(|value| secret::protect(&value));

        let Some(name) = route.key_variable() else { return require_login(route, settings).map(|()| None) };
        let key = match variable(&name) {
            Some(value) => Self { value, source: name.clone() },
            None if route.api_key_env.is_none() => Self::find(settings)?,
            None => {
                let cause = format!("there is no API key for {}", route.label());
                return Err(Exit::NotReady.because(cause, format!("Set {name}.")));
            }
        };
        let store = stores(settings).into_iter().find(|store| store.as_os_str() == key.source.as_str());
        gateways::require_for_key(route, &name, store.as_deref(), settings)?;
        Ok(Some(key))
    }

    pub fn find(settings: &Settings) -> Result<Self> {
        let key = |value: Option<String>, source: &str| Some(Self { value: value?, source: source.to_owned() });
        let found = key(variable(VARIABLE), VARIABLE)
            .or_else(|| key(settings.dsh.api_key.clone(), "the setting dsh.api_key"))
            .or_else(|| stores(settings).iter().find_map(|path| key(stored_key(path), &path.to_string_lossy())))
            .ok_or_else(|| {
                let next_step = "Set DEEPSEEK_API_KEY, or store a key in dsh. `autoknit demo` needs none.";
                Exit::NotReady.because("there is no API key for the model service", next_step)
            })?;
        secret::protect(&found.value);
        Ok(found)
    }
}

/// For a route without a key: refuses a login that is unsafe to use, or cannot work.
fn require_login(route: &Route, settings: &Settings) -> Result<()> {
    let Some(preset) = route.preset() else { return Ok(()) };
    let own = settings.agents.get(&route.agent).cloned().unwrap_or_default();
    let refuse = |cause: &str| Err(Exit::NotReady.because(cause, preset.login_cure()));
    if preset == Preset::Claude {
        // CLAUDE_CODE_USE_BEDROCK and its like choose a cloud, which has credentials of its own.
        if preset.key_variables().iter().chain(&["CLAUDE_CODE_USE_"]).any(|name| own.gives(name)) {
            return Ok(());
        }
        if let Some(url) = &route.base_url {
            return Err(Exit::NotReady.because(
                format!("claude has no key for {url}, and your Claude login and its token go to no other server"),
                "Set ANTHROPIC_AUTH_TOKEN or ANTHROPIC_API_KEY to that server's key, or name one in `api_key_env`.",
            ));
        }
        return refuse(
            "claude has no key, and its stored login is never used, since renewing it here could log you out",
        );
    }
    if route.base_url.is_some() {
        return Ok(());
    }
    let Some((login, _)) = preset.logins().into_iter().next() else {
        return Ok(());
    };
    let has_project = ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID"].iter().any(|name| variable(name).is_some());
    if preset == Preset::Gemini && !has_project && !own.gives("GOOGLE_CLOUD_PROJECT") && !own.gives("GEMINI_API_KEY") {
        return refuse("gemini has no key, and its stored login needs a Google Cloud project");
    }
    gateways::require_for_login(route, preset, &login)
}

fn stores(settings: &Settings) -> Vec<PathBuf> {
    let homes = settings.dsh.home.iter().cloned().chain([".dsh", ".fw-dsh"].map(|name| user_home().join(name)));
    homes.map(|home| home.join(".credentials.yaml")).collect()
}

fn stored_key(path: &std::path::Path) -> Option<String> {
    #[derive(Deserialize)]
    struct StoredKeys {
        refs: HashMap<String, String>,
    }
    yaml::parse::<StoredKeys>(&read_text(path, MEGABYTE).ok()?).ok()?.refs.remove(VARIABLE)
}

/// Where autoknit keeps secrets of its own.
pub fn private_folder() -> Result<PathBuf> {
    let refuse = |cause: String| Exit::NotReady.because(cause, "Set AUTOKNIT_HOME to a folder that you can write to.");
    if variable("AUTOKNIT_HOME").is_none() && !user_home().is_absolute() {
        return Err(refuse("autoknit has no home, since HOME names none".into()));
    }
    let path = home().join("private");
    std::fs::create_dir_all(home())
        .and_then(|()| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path))
        .and_then(|()| Ok(access(&path, AccessFlags::W_OK)?))
        .map_err(|error| refuse(format!("cannot make or write to autoknit's home, {}: {error}", home().display())))?;
    Ok(path)
}

/// The user's credentials, which stay hidden inside a folder that a sandbox shows, unless they are named themselves.
pub fn credential_paths() -> Vec<PathBuf> {
    let secrets = [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh"];
    let tokens = [".git-credentials", ".netrc", ".npmrc", ".pypirc", ".cargo/credentials.toml"];
    existing(secrets.iter().chain(&tokens).map(|name| user_home().join(name)))
}

/// What no setting shows a sandbox: the models' keys and logins, and the dashboard's token, which browsers keep too.
pub fn private_paths(settings: &Settings) -> Vec<PathBuf> {
    let linux =
        [".mozilla", ".config/mozilla", ".config/chromium", ".config/google-chrome", "snap/chromium", "snap/firefox"];
    let macos = ["Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"];
    let browsers = linux.iter().chain(&macos).map(|name| user_home().join(name));
    let logins = Preset::ALL.into_iter().flat_map(Preset::logins).map(|(path, _)| path);
    let copied = settings.agents.values().flat_map(|agent| &agent.files).map(|name| user_home().join(name));
    // Only what exists can be masked, so the private folder is made now.
    let own = private_folder().into_iter().chain(settings.sources.clone()).chain([home().join("config.yml")]);
    existing(browsers.chain(logins).chain(copied).chain(stores(settings)).chain(own))
}

fn existing(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.filter_map(|path| path.canonicalize().ok()).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
