//! A file that someone else may have written cannot choose what runs, where a key goes, or how code is confined.

use std::ffi::OsStr;
use std::num::NonZeroU64;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{IndexEntry, Repository, Tree};
use serde_json::Value;

use super::{Runtime, home};
use crate::util::error::Exit;

/// `layer` is the normalised settings of the file at `path`, which autoknit found by itself.
pub(super) fn require_for_settings(path: &Path, layer: &Value, trusted_folders: &[PathBuf]) -> Result<()> {
    let keys = powers(layer).join(", ");
    if keys.is_empty() {
        return Ok(());
    }
    let danger = format!("sets {keys}, which can run a program, send your key elsewhere or hide a cost");
    require(path, &danger, trusted_folders, |top| is_shared(top, path).unwrap_or(true))
}

/// Every task has records, so a repository that cannot be read is no reason to refuse them.
pub(super) fn require_for_records(task_root: &Path, trusted_folders: &[PathBuf]) -> Result<()> {
    let records = task_root.join(".autoknit");
    if !records.exists() || home().canonicalize().ok() == records.canonicalize().ok() {
        return Ok(());
    }
    let danger = "its records decide what is written and what counts as done";
    require(&records, danger, trusted_folders, |top| is_shared(top, &records).unwrap_or(false))
}

fn require(path: &Path, danger: &str, trusted_folders: &[PathBuf], came_with: impl Fn(&Path) -> bool) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let origin = match () {
        () if trusted_folders.iter().flat_map(|top| top.canonicalize()).any(|top| path.starts_with(top)) => {
            return Ok(());
        }
        () if is_another_users(path) => "belongs to another user",
        () if folder.ancestors().any(|top| top.join(".git").exists() && came_with(top)) => {
            "may have come with a git clone"
        }
        () => return Ok(()),
    };
    let (folder, settings) = (Value::from(folder.to_string_lossy()), home().join("config.yml"));
    Err(Exit::BadInput.because(
        format!("{} {origin}, and {danger}", path.display()),
        format!("If you trust it, add `trusted_folders: [{folder}]` to {}.", settings.display()),
    ))
}

fn powers(layer: &Value) -> Vec<String> {
    let entries = |table: &str| layer[table].as_object().into_iter().flatten();
    let programs = ["agents", "dsh", "prices"]
        .into_iter()
        .flat_map(|table| entries(table).map(move |(key, _)| format!("{table}.{key}")));
    let routes = entries("models").flat_map(|(role, choice)| {
        let keys = ["agent", "provider", "base_url", "api_key_env"].into_iter();
        keys.filter(|key| !choice[key].is_null()).map(move |key| format!("models.{role}.{key}"))
    });
    let usual = Runtime::default();
    let is_above = |value: &Value, limit: NonZeroU64| value.as_u64().is_some_and(|value| value > limit.get());
    let loosened = entries("runtime").filter(|(key, value)| match key.as_str() {
        "sandbox" => !["auto", "bubblewrap"].iter().any(|strict| *value == strict),
        "test_network" => **value != false,
        "sandbox_paths" | "installer_paths" | "test_env" | "test_files" => {
            value.as_array().is_none_or(|paths| !paths.is_empty())
        }
        "max_memory_mb" => is_above(value, usual.max_memory_mb),
        "max_processes" => is_above(value, usual.max_processes),
        "max_tmp_mb" => is_above(value, usual.max_tmp_mb),
        _ => false,
    });
    programs.chain(routes).chain(loosened.map(|(key, _)| format!("runtime.{key}"))).collect()
}

fn is_another_users(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| ![0, nix::unistd::geteuid().as_raw()].contains(&file.uid()))
}

/// Whether the repository at `top` has a remote, and has `path` committed or staged.
fn is_shared(top: &Path, path: &Path) -> Result<bool> {
    // The second also opens a repository of another user's.
    let repository = Repository::open(top).or_else(|_| Repository::open_bare(top.join(".git")))?;
    let inside = path.strip_prefix(top)?;
    let is_committed = |name| {
        let tree = repository.revparse_single(name).and_then(|commit| commit.peel_to_tree());
        tree.is_ok_and(|tree| holds(&repository, tree, inside))
    };
    // libgit2 cannot read a split index.
    let is_staged = || {
        let inside = inside.as_os_str().to_ascii_lowercase();
        let is_in_it =
            |entry: IndexEntry| Path::new(OsStr::from_bytes(&entry.path.to_ascii_lowercase())).starts_with(&inside);
        repository.index().is_ok_and(|index| index.iter().any(is_in_it))
    };
    Ok(!repository.remotes()?.is_empty() && (["HEAD", "MERGE_HEAD"].into_iter().any(is_committed) || is_staged()))
}

/// In any letter case, as the file system may not tell them apart.
fn holds(repository: &Repository, tree: Tree, path: &Path) -> bool {
    let mut names = path.iter();
    let Some(name) = names.next() else { return true };
    tree.iter().filter(|entry| entry.name_bytes().eq_ignore_ascii_case(name.as_encoded_bytes())).any(|entry| {
        let is_last = names.clone().next().is_none();
        is_last || repository.find_tree(entry.id()).is_ok_and(|inner| holds(repository, inner, names.as_path()))
    })
}
