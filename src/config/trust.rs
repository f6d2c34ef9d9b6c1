//! A file that someone else may have written cannot choose what runs, where a key goes, or how code is confined.

use std::ffi::OsStr;
use std::num::NonZeroU64;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{IndexEntry, Repository, Tree};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Budget, EndGate, Runtime, SandboxChoice, Settings, home};
use crate::util::error::Exit;

/// The variable that is set for a command which an agent has asked for, and no person.
pub const FOR_AN_AGENT: &str = "AUTOKNIT_FOR_AN_AGENT";

/// `layer` is the normalised settings of the file at `path`, which autoknit found by itself.
pub(super) fn require_for_settings(path: &Path, layer: &Value, trusted_folders: &[PathBuf]) -> Result<()> {
    let keys = powers(layer, &Runtime::default()).join(", ");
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

/// The agent may have written any of the task's files, so they can tighten the user's own settings and never loosen
/// them. `merged` is all the layers of `settings`, and `own` only config.yml and the environment.
pub(super) fn require_for_an_agent(settings: &Settings, merged: &Value, own: &Value) -> Result<()> {
    let (users, file) = (Settings::deserialize(own)?, home().join("config.yml"));
    let refuse = |deed: &str, keys: &[String], cure: String| {
        Err(Exit::BadInput.because(
            format!(
                "this task's task.yaml, dflow.yaml or remembered flags {deed} {}, which only the user's own settings \
                 may do when an agent starts the work",
                keys.join(", ")
            ),
            format!(
                "Take that out, or ask the user. They can run the command themselves, or {cure} {}.",
                file.display()
            ),
        ))
    };
    let raised = raised_limits(&settings.budget, &users.budget);
    if !raised.is_empty() {
        return refuse("raise", &raised, "raise it in".into());
    }
    let is_the_tasks = |key: &String| value_of(key, merged) != value_of(key, own);
    let mut loosened = Vec::from_iter(powers(merged, &users.runtime).into_iter().filter(is_the_tasks));
    if users.runtime.end_gate == EndGate::Always && settings.runtime.end_gate != EndGate::Always {
        loosened.push("runtime.end_gate".into());
    }
    if loosened.is_empty() || is_trusted(&settings.task_root, &settings.trusted_folders) {
        return Ok(());
    }
    refuse("set", &loosened, "set it, or list the folder under `trusted_folders`, in".into())
}

/// `key` is one that `powers` gives. An entry's own name may hold a dot.
fn value_of<'a>(key: &str, layer: &'a Value) -> &'a Value {
    key.splitn(if key.starts_with("models.") { 3 } else { 2 }, '.').fold(layer, |table, name| &table[name])
}

/// Every key of the budget but the warning's is a limit, and one that is not set is none.
fn raised_limits(budget: &Budget, usual: &Budget) -> Vec<String> {
    let (budget, usual) = (json!(budget), json!(usual));
    let limit = |value: &Value| value.as_f64().unwrap_or(f64::INFINITY);
    let limits = budget.as_object().into_iter().flatten().filter(|(key, _)| *key != "warn_at");
    limits.filter(|(key, value)| limit(value) > limit(&usual[key])).map(|(key, _)| format!("budget.{key}")).collect()
}

fn is_trusted(path: &Path, trusted_folders: &[PathBuf]) -> bool {
    trusted_folders.iter().flat_map(|top| top.canonicalize()).any(|top| path.starts_with(top))
}

fn require(path: &Path, danger: &str, trusted_folders: &[PathBuf], came_with: impl Fn(&Path) -> bool) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let origin = match () {
        () if is_trusted(path, trusted_folders) => return Ok(()),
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

/// The keys of `layer` that choose a program, server or key, or confine less than `usual` does.
fn powers(layer: &Value, usual: &Runtime) -> Vec<String> {
    let entries = |table: &str| layer[table].as_object().into_iter().flatten();
    let programs = ["agents", "dsh", "prices"]
        .into_iter()
        .flat_map(|table| entries(table).map(move |(key, _)| format!("{table}.{key}")));
    let routes = entries("models").flat_map(|(role, choice)| {
        let keys = ["agent", "provider", "base_url", "api_key_env"].into_iter();
        keys.filter(|key| !choice[key].is_null()).map(move |key| format!("models.{role}.{key}"))
    });
    let is_above = |value: &Value, limit: NonZeroU64| value.as_u64().is_some_and(|value| value > limit.get());
    let loosened = entries("runtime").filter(|(key, value)| match key.as_str() {
        "sandbox" => **value != "bubblewrap" && (**value != "auto" || usual.sandbox == SandboxChoice::Bubblewrap),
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Each key's values, from the strictest.
    fn ladders() -> Vec<(&'static str, &'static str, Vec<Value>)> {
        vec![
            ("budget", "max_tokens", vec![json!(5), json!(1_000_000), json!(u64::MAX)]),
            ("budget", "max_cost", vec![json!(0.5), json!(2), json!("none")]),
            ("budget", "stop_at", vec![json!(0.5), json!(1.0)]),
            ("budget", "per_module_max_tokens", vec![json!(5), json!(9)]),
            ("budget", "max_unmetered_turns", vec![json!(0), json!(200), json!(201)]),
            ("budget", "max_unmetered_s", vec![json!(0), json!(99_999)]),
            ("runtime", "sandbox", vec![json!("bubblewrap"), json!("auto"), json!("off")]),
            ("runtime", "test_network", vec![json!(false), json!(true)]),
            ("runtime", "test_env", vec![json!([]), json!(["A"])]),
            ("runtime", "test_files", vec![json!([]), json!([".env"])]),
            ("runtime", "sandbox_paths", vec![json!([]), json!(["/a"])]),
            ("runtime", "installer_paths", vec![json!([]), json!(["/a"])]),
            ("runtime", "max_memory_mb", vec![json!(10), json!(20), json!(1 << 30)]),
            ("runtime", "max_processes", vec![json!(10), json!(20), json!(1 << 30)]),
            ("runtime", "max_tmp_mb", vec![json!(10), json!(20), json!(1 << 30)]),
            ("runtime", "end_gate", vec![json!("always"), json!("auto")]),
        ]
    }

    fn refusal(merged: &Value, own: &Value) -> String {
        let settings = Settings { task_root: "/".into(), ..Settings::deserialize(merged).unwrap() };
        require_for_an_agent(&settings, merged, own).err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[test]
    fn for_an_agent_a_task_is_refused_exactly_when_it_is_looser_than_the_user() {
        let (mut random, mut refused) = (fastrand::Rng::with_seed(20), 0);
        for _ in 0..2000 {
            let (mut own, mut merged, mut looser) = (json!({}), json!({}), Vec::new());
            for (table, key, values) in ladders() {
                let users = random.usize(..values.len());
                let tasks = if random.u8(..6) == 0 { random.usize(..values.len()) } else { users };
                (own[table][key], merged[table][key]) = (values[users].clone(), values[tasks].clone());
                looser.extend((tasks > users).then(|| format!("{table}.{key}")));
            }
            let said = refusal(&merged, &own);
            assert_eq!(said.is_empty(), looser.is_empty(), "{own}\n{merged}\n{said}");
            assert!(looser.first().is_none_or(|key| said.contains(key)), "{looser:?}: {said}");
            refused += usize::from(!said.is_empty());
        }
        assert!((200..1800).contains(&refused));
    }

    #[test]
    fn a_trusted_folder_may_choose_a_server_for_an_agents_run_but_never_raise_its_budget() {
        let own = json!({"models": {"planner": {"base_url": "http://mine"}}, "agents": {"v1.2": {"command": ["a"]}}});
        assert_eq!(refusal(&own, &own), "");
        let mut merged = json!({"models": {"planner": {"base_url": "http://other"}}});
        assert!(refusal(&merged, &own).contains("models.planner.base_url"));
        merged["trusted_folders"] = json!(["/"]);
        assert_eq!(refusal(&merged, &own), "");
        merged["budget"] = json!({"max_tokens": 1_000_001});
        assert!(refusal(&merged, &own).contains("budget.max_tokens"));
    }
}
