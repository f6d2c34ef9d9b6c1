//! Reads tox's environments, from tox.ini or pyproject.toml.

use serde_json::{Map, Value};

use super::ProjectFolder;
use super::folder::{entries, items, texts};
use super::scripts::{steps_behind, without_unknowns};

/// What one environment installs and runs.
pub struct ToxEnvironment {
    /// It is the one that all Python versions share.
    pub is_main: bool,
    pub packages: Vec<String>,
    /// The names of extras and dependency groups.
    pub groups: Vec<String>,
    pub steps: Vec<String>,
    /// As `NAME=value`.
    pub variables: Vec<String>,
}

pub fn environments(project: ProjectFolder) -> Vec<ToxEnvironment> {
    let (manifest, ini) = (project.data("pyproject.toml"), sections(&project.read("tox.ini")));
    let tox = &manifest["tool"]["tox"];
    let from_toml = [("testenv", &tox["env_run_base"])].into_iter().chain(entries(&tox["env"]));
    let from_ini = entries(&ini).filter(|(name, _)| name.starts_with("testenv"));
    let environment = |(name, settings): (&str, &Value)| {
        // A line such as `py39: x` is for other versions.
        let plain = |key: &str| {
            texts(&settings[key]).into_iter().filter(|line| !line.contains(": ")).map(without_substitutions)
        };
        let lines = items(&settings["commands"]).filter(|command| command.is_array()).map(|command| {
            let words =
                items(command).flat_map(|word| if word.is_object() { texts(&word["default"]) } else { texts(word) });
            without_substitutions(&words.collect::<Vec<_>>().join(" "))
        });
        ToxEnvironment {
            is_main: name == "testenv",
            packages: plain("deps").filter(|line| !line.is_empty()).collect(),
            groups: plain("extras").chain(plain("dependency_groups")).collect(),
            steps: plain("commands").chain(lines).flat_map(|line| steps_behind(project, &line)).collect(),
            variables: variables(settings),
        }
    };
    from_toml.chain(from_ini).map(environment).collect()
}

/// Those with a plain value. Search paths and pytest's own settings are autoknit's to give.
fn variables(settings: &Value) -> Vec<String> {
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let mut pairs = Vec::new();
    for given in [&settings["setenv"], &settings["set_env"]] {
        pairs.extend(entries(given).filter_map(|(name, value)| Some((name, value.as_str()?))));
        pairs.extend(items(given).filter_map(|line| line.as_str()?.split_once('=')));
    }
    pairs
        .into_iter()
        .map(|(name, value)| (name.trim(), value.trim()))
        .filter(|(name, value)| is_plain(name) && is_plain(value))
        .filter(|(name, _)| !name.ends_with("PATH") && !name.starts_with("PYTEST_"))
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

/// Each section's keys, each with its lines.
pub fn sections(ini: &str) -> Value {
    let (mut sections, mut section, mut key) = (Value::Object(Map::new()), "", "");
    let ini = ini.replace("\\\n", " ");
    for line in ini.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line.split(" #").next().unwrap_or_default().trim();
        if let Some(name) = line.strip_prefix('[') {
            (section, key, value) = (name.trim_end().trim_end_matches(']'), "", "");
        } else if let Some((name, first)) = value.split_once(['=', ':']).filter(|_| !line.starts_with([' ', '\t'])) {
            (key, value) = (name.trim(), first.trim());
        }
        if !value.is_empty() {
            match &mut sections[section][key] {
                Value::Array(lines) => lines.push(value.into()),
                none => *none = Value::from([value]),
            }
        }
    }
    sections
}

/// A word that tox would fill in is left out, with the option that it is the value of.
fn without_substitutions(line: &str) -> String {
    let known =
        [("{toxinidir}", "."), ("{tox_root}", "."), ("{envpython}", "python"), ("{envbindir}/", ""), ("{posargs}", "")];
    let mut line = known.iter().fold(line.to_owned(), |line, (name, value)| line.replace(name, value));
    if let Some((before, rest)) = line.split_once("{posargs:") {
        line = before.to_owned() + &rest.replacen('}', "", 1);
    }
    without_unknowns(&line)
}
