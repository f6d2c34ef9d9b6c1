//! Reads .pre-commit-config.yaml. Its hooks are run as plain commands, since the program would clone each one.

use super::ProjectFolder;
use super::checkers::{PYTHON, checker_in};
use super::folder::{items, texts};
use super::scripts::steps_behind;
use crate::toolchain::context::text;

/// A hook's id, its package, and the command that it amounts to.
const KNOWN: [(&str, &str, &str); 9] = [
    ("ruff", "ruff", "ruff check"),
    ("ruff-check", "ruff", "ruff check"),
    ("ruff-format", "ruff", "ruff format --check"),
    ("black", "black", "black --check"),
    ("black-jupyter", "black", "black --check"),
    ("isort", "isort", "isort --check"),
    ("flake8", "flake8", "flake8"),
    ("codespell", "codespell", "codespell"),
    ("mypy", "mypy", "mypy --ignore-missing-imports"),
];

#[derive(Default)]
pub struct Hooks {
    pub steps: Vec<String>,
    /// For each checker, the packages that its hook would install.
    pub packages: Vec<(&'static str, Vec<String>)>,
    /// Each hook's id, with its checker if that is known.
    ids: Vec<(String, Option<&'static str>)>,
}

pub fn hooks(project: ProjectFolder) -> Hooks {
    let (settings, mut hooks) = (project.at("").data(".pre-commit-config.yaml"), Hooks::default());
    for source in items(&settings["repos"]) {
        let version = text(&source["rev"]).trim_start_matches('v');
        let pin = if version.contains('.') { format!("=={version}") } else { String::new() };
        for hook in items(&source["hooks"]).filter(|hook| texts(&hook["stages"]) != ["manual"]) {
            let (id, entry) = (text(&hook["id"]), hook["entry"].as_str());
            let known = KNOWN.iter().find(|(known, ..)| *known == id && entry.is_none());
            let command = entry.or(known.map(|(.., command)| *command)).unwrap_or_default();
            let arguments: Vec<String> = texts(&hook["args"]).into_iter().map(shell_argument).collect();
            let files = if hook["pass_filenames"] == false { "" } else { "." };
            let steps = steps_behind(project, &format!("{command} {} {files}", arguments.join(" ")));
            let checker = steps.iter().find_map(|step| checker_in(PYTHON, step)).map(|(checker, _)| checker);
            hooks.ids.push((id.to_owned(), checker));
            let Some(checker) = checker else { continue };
            let more = texts(&hook["additional_dependencies"]).into_iter().map(String::from);
            hooks
                .packages
                .extend(known.map(|(_, package, _)| (checker, more.chain([format!("{package}{pin}")]).collect())));
            hooks.steps.extend(steps);
        }
    }
    hooks
}

/// Names the hooks that none of the `lint` commands stands for.
pub fn not_run(top: ProjectFolder, lint: &[String]) -> Option<String> {
    let is_run = |name: &str| lint.iter().any(|command| command.contains(name));
    let ids = hooks(top).ids.into_iter().filter(|(id, checker)| !is_run(checker.unwrap_or(id))).map(|(id, _)| id);
    Some(ids.collect::<Vec<_>>().join(", "))
        .filter(|ids| !ids.is_empty())
        .map(|ids| format!("the pre-commit hooks {ids}"))
}

fn shell_argument(word: &str) -> String {
    if word.contains([' ', '*', '\'', '"']) { super::shell_word(word) } else { word.to_owned() }
}
