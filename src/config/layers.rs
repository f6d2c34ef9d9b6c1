//! Lays the sources of settings over each other: config.yml < task.yaml < dflow.yaml < environment < flags.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::route::DEEPSEEK;
use super::{DSH, Flags, Role, Settings, python_autoknit, trust};
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text};
use crate::util::text::file_name;
use crate::util::yaml;

const SESSIONS_AT_DEEPSEEK: NonZeroUsize = NonZeroUsize::new(32).expect("it is positive");
const TASK_FILES: [&str; 2] = ["dflow.yaml", "dflow.yml"];

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn home() -> PathBuf {
    let home = variable("AUTOKNIT_HOME").map_or_else(|| user_home().join(".autoknit"), PathBuf::from);
    std::path::absolute(&home).unwrap_or(home)
}

/// The home and the temporary folder, which all work needs.
pub fn require_folders() -> Result<()> {
    super::private_folder()?;
    tempfile::tempdir().map(drop).map_err(|error| {
        let cause = format!("cannot make a temporary folder: {error}");
        Exit::NotReady.because(cause, "Set TMPDIR to a folder that you can write to.")
    })
}

pub fn user_home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// Whether autoknit, run in a repository, would take settings from this file of it. No agent may deliver one.
pub fn steers_autoknit(path: &str) -> bool {
    let is = |name: &str, wanted: &str| name.eq_ignore_ascii_case(wanted);
    let (first, last) = (path.split('/').next().unwrap_or(path), file_name(path));
    is(path, "task.yaml") || is(first, ".autoknit") || is_settings_file(last)
}

pub fn is_settings_file(name: &str) -> bool {
    TASK_FILES.iter().any(|own| own.eq_ignore_ascii_case(name))
}

impl Settings {
    /// For a folder that is no task directory, such as a team's project.
    pub fn at(folder: &Path, flags: &Flags) -> Result<Self> {
        Self::load(folder, Value::Null, flags)
    }

    /// `from_plan` is the `runtime` and `budget` of the task.yaml in `task_root`.
    pub fn load(task_root: &Path, from_plan: Value, flags: &Flags) -> Result<Self> {
        let first_file =
            |folder: &Path, names: [&str; 2]| names.map(|n| folder.join(n)).into_iter().find(|p| p.is_file());
        let user_file = first_file(&home(), ["config.yml", "config.yaml"]);
        let task_file = (flags.lasting.config.clone())
            .or_else(|| task_root.ancestors().find_map(|folder| first_file(folder, TASK_FILES)));

        let mut files = [read_layer(user_file.as_deref())?, from_plan, read_layer(task_file.as_deref())?];
        let inert_keys = files.iter_mut().flat_map(python_autoknit::remove_inert_keys).collect();
        let planned = Self::deserialize(&files[1]).unwrap_or_default().runtime.models;
        files.iter().try_for_each(require_keys)?;
        let files = files.map(normalised);
        if let Some(path) = task_file.as_ref().filter(|_| !files[2]["mcp_servers"].is_null()) {
            return Err(invalid(path.display(), "`mcp_servers` belongs in config.yml"));
        }
        let variables = Vec::from_iter(environment()?.into_iter().map(normalised));
        let merged = merge(files.iter().chain(&variables).chain([&normalised(flags.layer())]));
        let has_max_parallel = !merged["runtime"]["max_parallel"].is_null();
        let mut settings: Self = Deserialize::deserialize(&merged).map_err(|error| invalid("the settings", error))?;
        let executor = settings.models.route(Role::Executor);
        // Another agent has a process for each session, and another service may have a low limit.
        if !has_max_parallel && executor.agent == DSH && executor.is_deepseek() {
            settings.runtime.max_parallel = SESSIONS_AT_DEEPSEEK;
        }
        let from_home = |path: PathBuf| path.strip_prefix("~").map_or(path.clone(), |rest| user_home().join(rest));
        settings.dsh.home = settings.dsh.home.take().map(from_home);
        settings.trusted_folders = settings.trusted_folders.into_iter().map(from_home).collect();
        for paths in [&mut settings.runtime.sandbox_paths, &mut settings.runtime.installer_paths] {
            *paths = paths.drain(..).map(from_home).collect();
        }
        settings.task_root = task_root.to_owned();
        settings.sources = user_file.into_iter().chain(task_file.clone()).collect();
        settings.inert_keys = inert_keys;
        settings.check(&planned)?;

        let [from_user, from_plan, from_task_file] = files;
        for key in ["trusted_folders", "notify"] {
            if !from_plan[key].is_null() || !from_task_file[key].is_null() {
                return Err(invalid(key, "it belongs in config.yml"));
            }
        }
        if variable(trust::FOR_AN_AGENT).is_some() {
            trust::require_for_an_agent(&settings, &merged, &merge([&from_user].into_iter().chain(&variables)))?;
        }
        trust::require_for_records(task_root, &settings.trusted_folders)?;
        trust::require_for_settings(&task_root.join("task.yaml"), &from_plan, &settings.trusted_folders)?;
        // A file that is only remembered may have been named by someone else.
        let is_named_now = flags.lasting.config.is_some() && flags.remembered.config.is_none();
        if let (Some(found), false) = (task_file, is_named_now) {
            trust::require_for_settings(&found, &from_task_file, &settings.trusted_folders)?;
        }
        Ok(settings)
    }
}

fn merge<'a>(layers: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut merged = json!({"models": {}});
    for layer in layers {
        forget_rerouted(&mut merged["models"], &layer["models"]);
        overlay(&mut merged, layer.clone());
    }
    merged
}

pub(super) fn invalid(source: impl std::fmt::Display, error: impl std::fmt::Display) -> anyhow::Error {
    Exit::BadInput.because(format!("{source}: {error}"), "Correct it. docs/settings.md lists every setting.")
}

/// serde would also fill a table from a list, by position, where nothing that looks for a key would see it.
fn require_keys(layer: &Value) -> Result<()> {
    let tables = ["", "/models", "/runtime", "/runtime/models", "/budget", "/dsh", "/harness"];
    match tables.into_iter().find(|table| layer.pointer(table).is_some_and(Value::is_array)) {
        Some(table) => Err(invalid(format!("settings{}", table.replace('/', ".")), "it takes keys, and not a list")),
        None => Ok(()),
    }
}

fn read_layer(path: Option<&Path>) -> Result<Value> {
    let Some(path) = path else { return Ok(Value::Null) };
    let text = read_text(path, MEGABYTE)?;
    // The typed pass finds unknown keys and wrong values while their lines are still known.
    python_autoknit::parse::<Option<Settings>>(&text).and_then(|_| yaml::parse(&text)).map_err(|error| {
        let shown = error.lines().filter(|line| !line.contains("api_key:")).collect::<Vec<_>>();
        invalid(path.display(), shown.join("\n"))
    })
}

/// One layer for each variable that is set, checked alone so that an error can name it.
fn environment() -> Result<Vec<Value>> {
    let mut variables = vec![
        ("DSH_BIN".to_owned(), vec!["dsh", "bin"]),
        ("FW_DSH_HOME".to_owned(), vec!["dsh", "home"]),
        ("DSH_HOME".to_owned(), vec!["dsh", "home"]),
        ("AUTOKNIT_SANDBOX".to_owned(), vec!["runtime", "sandbox"]),
        ("AUTOKNIT_MAX_PARALLEL".to_owned(), vec!["runtime", "max_parallel"]),
        ("AUTOKNIT_MAX_TOKENS".to_owned(), vec!["budget", "max_tokens"]),
        ("AUTOKNIT_MAX_COST".to_owned(), vec!["budget", "max_cost"]),
    ];
    // Another agent or provider clears what was said before it, so these two come first.
    let keys = [
        ("AGENT", "agent"),
        ("PROVIDER", "provider"),
        ("MODEL", "model"),
        ("BASE_URL", "base_url"),
        ("API_KEY_ENV", "api_key_env"),
        ("REASONING", "reasoning_effort"),
    ];
    for prefix in ["FW", "AUTOKNIT"] {
        for role in ["all", "planner", "executor", "auditor", "split", "stronger"] {
            let name = |suffix| format!("{prefix}_{}_{suffix}", role.to_uppercase());
            variables.extend(keys.map(|(suffix, key)| (name(suffix), vec!["models", role, key])));
        }
    }
    let set = variables.into_iter().filter_map(|(name, path)| Some((variable(&name)?, name, path)));
    set.map(|(text, name, path)| {
        let value = text.parse::<u64>().map_or_else(|_| json!(text), Value::from);
        let layer = path.iter().rev().fold(value, |inner, key| json!({ *key: inner }));
        serde_json::from_value::<Settings>(layer.clone()).map(|_| layer).map_err(|error| invalid(name, error))
    })
    .collect()
}

/// Gives `models` one place and one shape, so that a name in one layer keeps the effort set in another.
fn normalised(mut layer: Value) -> Value {
    let mut models = json!({});
    for place in ["/runtime/models", "/models"] {
        let Some(Value::Object(choices)) = layer.pointer_mut(place).map(Value::take) else { continue };
        for (role, choice) in choices {
            overlay(&mut models, json!({ role: if choice.is_string() { json!({ "model": choice }) } else { choice } }));
        }
    }
    if let Some(all) = models.as_object_mut().and_then(|models| models.remove("all")) {
        let mut shared = json!({"planner": all, "executor": all, "auditor": all});
        forget_rerouted(&mut shared, &models);
        overlay(&mut shared, models);
        models = shared;
    }
    overlay(&mut layer, json!({ "models": models }));
    layer
}

/// A model, server or key that was named for one agent or provider means nothing to another.
fn forget_rerouted(under: &mut Value, over: &Value) {
    let before = under.clone();
    for (role, earlier) in under.as_object_mut().into_iter().flatten() {
        let parent = match role.as_str() {
            "planner" | "split" => "planner",
            "auditor" => "auditor",
            _ => "executor",
        };
        let differs = |key: &str, usual: &str| {
            let [old, old_parent, new, new_parent] =
                [&before[role], &before[parent], &over[role], &over[parent]].map(|choice| choice[key].as_str());
            old.or(old_parent).unwrap_or(usual) != new.or(old).or(new_parent).or(old_parent).unwrap_or(usual)
        };
        let (is_other_agent, is_other_provider) = (differs("agent", DSH), differs("provider", DEEPSEEK));
        let servers = [&before[role], &over[role]].map(|choice| choice["base_url"].as_str());
        if let Some(earlier) = earlier.as_object_mut() {
            if matches!(servers, [Some(old), Some(new)] if old != new) {
                earlier.remove("api_key_env");
            }
            earlier.retain(|key, _| {
                !is_other_agent && (!is_other_provider || key == "agent") || key == "reasoning_effort"
            });
        }
    }
}

fn overlay(under: &mut Value, over: Value) {
    match over {
        Value::Null => {}
        Value::Object(entries) => {
            if !under.is_object() {
                *under = json!({});
            }
            for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_null()) {
                overlay(&mut under[&key], value);
            }
        }
        value => *under = value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_does_not_follow_a_role_to_another_server() {
        let all =
            json!({"provider": "openai-compatible", "base_url": "http://a", "model": "m", "api_key_env": "A_KEY"});
        let elsewhere = json!({"base_url": "http://b"});
        let flags = json!({"models": {"all": all, "auditor": elsewhere, "opus": elsewhere}});
        let models = Settings::deserialize(normalised(flags)).unwrap().models;
        let keyless: Vec<_> = models
            .routes()
            .into_iter()
            .filter(|(_, route)| route.api_key_env.is_none())
            .map(|(role, _)| role)
            .collect();
        assert_eq!(keyless, ["auditor", "opus"]);
    }

    #[test]
    fn a_role_forgets_its_server_when_the_agent_that_it_inherits_changes() {
        let own = json!({"base_url": "http://mine", "reasoning_effort": "max"});
        let earlier = json!({"executor": {"agent": "codex"}, "stronger": own, "split": own});
        let after = |later: Value| {
            let mut models = earlier.clone();
            forget_rerouted(&mut models, &later);
            models
        };
        assert_eq!(after(json!({"executor": {"model": "m"}, "stronger": {"agent": "codex"}})), earlier);
        let expected = json!({"executor": {}, "stronger": {"reasoning_effort": "max"}, "split": own});
        assert_eq!(after(json!({"executor": {"agent": "claude"}})), expected);
    }
}
