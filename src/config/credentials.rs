//! Finds the API key, and lists the files that confined code must not read.

use std::collections::HashMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::layers::{home, user_home, variable};
use super::{Preset, Route, Settings};
use crate::base::error::Exit;
use crate::base::fs::{MEGABYTE, read_text};
use crate::base::{secret, yaml};

const VARIABLE: &str = "DEEPSEEK_API_KEY";

pub struct ApiKey {
    pub value: String,
    pub source: String,
}

impl ApiKey {
    /// `None` where the agent has a login of its own, or the server needs no key. DeepSeek's goes to no other provider.
    pub fn of(route: &Route, settings: &Settings) -> Result<Option<Self>> {
        let from = |name: &str| {
            let value = variable(name).inspect(|value| secret::protect(value))?;
            Some(Self { value, source: name.to_owned() })
        };
        match &route.api_key_env {
            Some(name) => from(name).map(Some).ok_or_else(|| {
                Exit::NotReady.because(format!("there is no API key for {}", route.label()), format!("Set {name}."))
            }),
            None if route.is_deepseek() => Self::find(settings).map(Some),
            None => Ok(Preset::named(&route.agent).and_then(Preset::key_variable).and_then(from)),
        }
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

fn stores(settings: &Settings) -> Vec<PathBuf> {
    let homes = settings.dsh.home.iter().cloned().chain([".dsh", ".fw-dsh"].map(|name| user_home().join(name)));
    homes.map(|home| home.join(".credentials.yaml")).collect()
}

fn stored_key(path: &std::path::Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Store {
        refs: HashMap<String, String>,
    }
    yaml::parse::<Store>(&read_text(path, MEGABYTE).ok()?).ok()?.refs.remove(VARIABLE)
}

/// Where autoknit keeps secrets of its own.
pub fn private_folder() -> Result<PathBuf> {
    let path = home().join("private");
    std::fs::create_dir_all(home())
        .and_then(|()| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path))
        .with_context(|| format!("cannot create {}", path.display()))?;
    Ok(path)
}

/// The user's credentials, which installers may need for private registries.
pub fn credential_paths() -> Vec<PathBuf> {
    let secrets = [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh"];
    let tokens = [".git-credentials", ".netrc", ".npmrc", ".pypirc", ".cargo/credentials.toml"];
    existing(secrets.iter().chain(&tokens).map(|name| user_home().join(name)))
}

/// What nothing in a sandbox needs: the models' keys and logins, and the dashboard's token, which browsers keep too.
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
