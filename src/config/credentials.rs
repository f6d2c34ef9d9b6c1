//! Finds the API key, and lists the files that confined code must not read.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::Settings;
use super::layers::{home, user_home, variable};
use crate::base::error::Exit;
use crate::base::fs::{MEGABYTE, read_text};
use crate::base::{secret, yaml};

const VARIABLE: &str = "DEEPSEEK_API_KEY";

pub struct ApiKey {
    pub value: String,
    pub source: String,
}

impl ApiKey {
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

pub fn private_paths(settings: &Settings) -> Vec<PathBuf> {
    let secrets = [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh"];
    let tokens = [".git-credentials", ".netrc", ".npmrc", ".pypirc", ".cargo/credentials.toml"];
    let personal = secrets.iter().chain(&tokens).map(|name| user_home().join(name));
    let paths = personal.chain(stores(settings)).chain(settings.sources.clone()).chain([home().join("config.yml")]);
    let mut existing: Vec<PathBuf> = paths.filter_map(|path| path.canonicalize().ok()).collect();
    existing.sort();
    existing.dedup();
    existing
}
