//! Looks up what a call of make, just, poe or a shell script runs.

use std::collections::HashMap;

use serde_json::Value;

use super::ProjectFolder;
use super::folder::items;

/// The lines behind a command, if it is such a call.
pub fn script_behind(project: ProjectFolder, words: &[&str]) -> Option<String> {
    match words {
        [runner @ ("make" | "just"), targets @ ..] => {
            let names = if *runner == "make" { ["Makefile", "makefile"] } else { ["justfile", "Justfile"] };
            let recipes = with_variables(&names.map(|name| project.read(name)).concat());
            Some(targets.iter().map(|target| recipe(&recipes, runner, target)).collect())
        }
        ["poe", task] => Some(poe_task(&project.data("pyproject.toml")["tool"]["poe"]["tasks"][task])),
        ["sh" | "bash", path] | [path] => {
            let text = project.read(path.trim_start_matches("./"));
            text.lines()
                .next()
                .is_some_and(|first| first.starts_with("#!") && first.contains("sh"))
                .then(|| with_variables(&text))
        }
        _ => None,
    }
}

/// A target's prerequisites, and then its own lines.
fn recipe(recipes: &str, runner: &str, target: &str) -> String {
    let is_its_heading = |line: &str| {
        line.split_once(':')
            .is_some_and(|(name, rest)| name.split(' ').next() == Some(target) && !rest.starts_with('='))
    };
    let mut lines = recipes.lines().skip_while(|line| !is_its_heading(line));
    let Some((_, prerequisites)) = lines.next().and_then(|line| line.split('#').next()?.split_once(':')) else {
        return String::new();
    };
    let own =
        lines.take_while(|line| line.starts_with(['\t', ' '])).map(str::trim).filter(|line| !line.starts_with('-'));
    format!("{runner} {}\n", prerequisites.replace("&&", ""))
        + &own.flat_map(|line| [line.trim_start_matches('@'), "\n"]).collect::<String>()
}

/// In a list, a plain text names another task.
fn poe_task(task: &Value) -> String {
    let step = |step: &Value| {
        step.as_str().or(step["ref"].as_str()).map_or_else(|| poe_task(step), |name| format!("poe {name}"))
    };
    let own = [task, &task["cmd"], &task["shell"]].into_iter().filter_map(Value::as_str).map(String::from);
    own.chain(items(task).chain(items(&task["sequence"])).map(step)).collect::<Vec<_>>().join("\n")
}

/// With each variable replaced by the last plain value that the file gives it.
fn with_variables(text: &str) -> String {
    let (mut text, mut values) = (text.replace("\\\n", " "), HashMap::new());
    for (name, value) in text.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('=')) {
        let (name, value) = (name.trim_end_matches([' ', '\t', ':', '?']), value.trim().trim_matches(['"', '\'']));
        // A path into someone's own environment means nothing here.
        let value = if value.contains("venv") { value.rsplit('/').next().unwrap_or_default() } else { value };
        if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.is_empty() && !value.contains('$') {
            values.insert(name.to_owned(), value.to_owned());
        }
    }
    let mut values = Vec::from_iter(values);
    values.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    for (name, value) in values {
        for form in [format!("$({name})"), format!("${{{name}}}"), format!("${name}")] {
            text = text.replace(&form, &value);
        }
    }
    text
}
