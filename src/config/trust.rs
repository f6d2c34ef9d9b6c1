//! A file that someone else may have written cannot choose what runs, where a key goes, or how code is confined.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::Repository;
use serde_json::Value;

use super::home;
use crate::base::error::Exit;

/// `layer` is the normalised settings of the file at `path`, which autoknit found by itself.
pub(super) fn require(path: &Path, layer: &Value, trusted_folders: &[PathBuf]) -> Result<()> {
    let (powers, folder) = (powers(layer), path.parent().unwrap_or(path));
    if powers.is_empty() || trusted_folders.iter().flat_map(|top| top.canonicalize()).any(|top| path.starts_with(top)) {
        return Ok(());
    }
    let origin = match () {
        () if is_another_users(path) => "belongs to another user",
        () if folder.ancestors().any(|top| came_with_clone(top, path)) => "may have come with a git clone",
        () => return Ok(()),
    };
    Err(Exit::BadInput.because(
        format!(
            "{} {origin}, and sets {}, which can run a program or send your key elsewhere",
            path.display(),
            powers.join(", ")
        ),
        format!(
            "Read it. If you trust it, add `trusted_folders: [{}]` to {}.",
            Value::from(folder.to_string_lossy()),
            home().join("config.yml").display()
        ),
    ))
}

fn powers(layer: &Value) -> Vec<String> {
    let entries = |table: &str| layer[table].as_object().into_iter().flatten();
    let programs =
        ["agents", "dsh"].into_iter().flat_map(|table| entries(table).map(move |(key, _)| format!("{table}.{key}")));
    let routes = entries("models").flat_map(|(role, choice)| {
        let keys = ["agent", "base_url", "api_key_env"].into_iter();
        keys.filter(|key| !choice[key].is_null()).map(move |key| format!("models.{role}.{key}"))
    });
    let loosened = entries("runtime").filter(|(key, value)| match key.as_str() {
        "sandbox" => !["auto", "bubblewrap"].iter().any(|strict| *value == strict),
        "test_network" => **value != false,
        _ => false,
    });
    programs.chain(routes).chain(loosened.map(|(key, _)| format!("runtime.{key}"))).collect()
}

fn is_another_users(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| ![0, nix::unistd::geteuid().as_raw()].contains(&file.uid()))
}

/// A repository that cannot be read may well track it.
fn came_with_clone(top: &Path, path: &Path) -> bool {
    let is_tracked = || {
        let (repository, inside) = (Repository::open(top)?, path.strip_prefix(top)?);
        let index = repository.index()?;
        // During a conflict it is at another stage than 0.
        anyhow::Ok(!repository.remotes()?.is_empty() && (0..=3).any(|stage| index.get_path(inside, stage).is_some()))
    };
    top.join(".git").exists() && is_tracked().unwrap_or(true)
}
