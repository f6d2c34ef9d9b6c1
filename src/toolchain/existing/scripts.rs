//! Takes scripts apart into the simple commands that they run: package scripts, Makefile targets and shell scripts.

use std::collections::HashMap;

use super::ProjectFolder;
use super::folder::entries;

const MAX_DEPTH: usize = 5;
const MAX_STEPS: usize = 100;
/// They only put the project's own programs on PATH, where they are anyway.
const STARTERS: [&str; 8] = ["uv run", "uvx", "poetry run", "pdm run", "pipenv run", "npx", "pnpm exec", "cross-env"];
/// Those of the starters' options that are followed by a value.
const WITH_VALUE: [&str; 7] = ["--group", "--only-group", "--extra", "--with", "--python", "-p", "--from"];

/// A package script's steps. Running them in turn does what the script does.
pub fn steps_of(project: ProjectFolder, script: &str) -> Vec<String> {
    expand(project, script, false, MAX_DEPTH)
}

/// The same through Makefiles and shell scripts too. That loses their logic, so it only tells which tools are used.
pub fn steps_behind(project: ProjectFolder, script: &str) -> Vec<String> {
    expand(project, &without_placeholders(script), true, MAX_DEPTH).into_iter().filter(|step| is_simple(step)).collect()
}

/// A workflow's `${{ matrix.x }}` is left out with its option, and a list of all tracked files becomes `.`.
fn without_placeholders(script: &str) -> String {
    let mut script = script.to_owned();
    for (start, end, put) in [("${{", "}}", "{}"), ("$(git ls-files", ")", ".")] {
        while let Some((before, after)) =
            script.split_once(start).and_then(|(before, rest)| Some((before, rest.split_once(end)?.1)))
        {
            script = format!("{before}{put}{after}");
        }
    }
    script
        .lines()
        .map(|line| if line.contains("{}") { without_unknowns(line) } else { line.to_owned() } + "\n")
        .collect()
}

/// Without the words in braces, and the options that they are the values of.
pub fn without_unknowns(line: &str) -> String {
    let mut words: Vec<&str> = Vec::new();
    for word in line.split_whitespace() {
        if !word.contains(['{', '}']) {
            words.push(word);
        } else if !word.starts_with('-') {
            words.pop_if(|option| option.starts_with('-') && !option.contains('='));
        }
    }
    words.join(" ")
}

/// It is one program with its arguments.
pub fn is_simple(command: &str) -> bool {
    !command.contains(['|', '$', '`', '(', '>', ';', '&']) && !command.starts_with("cd ")
}

fn expand(project: ProjectFolder, script: &str, opens_files: bool, depth: usize) -> Vec<String> {
    let mut steps = Vec::new();
    for line in script.replace("\\\n", " ").lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        let is_whole = |part: &str| is_simple(part.trim()) && part.matches(['"', '\'']).count().is_multiple_of(2);
        if !line.split("&&").all(is_whole) {
            steps.push(line.to_owned());
            continue;
        }
        for step in line.split("&&").map(|part| without_starter(project, part)).filter(|step| !step.is_empty()) {
            let words: Vec<&str> = step.split(' ').collect();
            let called =
                package_scripts(project, &words).or_else(|| file_script(project, &words).filter(|_| opens_files));
            match called {
                Some(script) if depth > 0 && steps.len() < MAX_STEPS => {
                    steps.extend(expand(project, &script, opens_files, depth - 1));
                }
                _ => steps.push(step),
            }
        }
    }
    steps
}

fn without_starter(project: ProjectFolder, command: &str) -> String {
    let mut words: Vec<&str> = command.split_whitespace().collect();
    let starts_with = |words: &[&str], starter: &str| words.starts_with(&Vec::from_iter(starter.split(' ')));
    while let Some(starter) = STARTERS.iter().find(|starter| starts_with(&words, starter)) {
        words.drain(..starter.split(' ').count());
        while words.first().is_some_and(|word| word.starts_with('-')) {
            words.drain(..words.len().min(if WITH_VALUE.contains(&words[0]) { 2 } else { 1 }));
        }
    }
    match words[..] {
        // Coverage is measured by running the same thing.
        ["coverage", "run", ..] | [_, "-m", "coverage", "run", ..] => {
            let start = words.iter().skip(2).position(|word| *word == "-m" || word.ends_with(".py"));
            start.map_or(String::new(), |start| format!("python {}", words[start + 2..].join(" ")))
        }
        ["pnpm" | "yarn", program, ..] if is_program(project, program) => words[1..].join(" "),
        _ => words.join(" "),
    }
}

fn is_program(project: ProjectFolder, name: &str) -> bool {
    let manifest = project.data("package.json");
    manifest["scripts"][name].is_null() && (name == "tsc" || !manifest["devDependencies"][name].is_null())
}

/// The text of the package scripts that a command runs, with their `pre` and `post` scripts.
fn package_scripts(project: ProjectFolder, words: &[&str]) -> Option<String> {
    let (names, arguments) = match words {
        ["run-s" | "run-p" | "npm-run-all", names @ ..] => (names, &[][..]),
        ["npm" | "pnpm" | "yarn", "run" | "run-script", rest @ ..]
        | ["npm" | "pnpm" | "yarn", rest @ ..]
        | ["node", "--run", rest @ ..] => rest.split_at_checked(1)?,
        _ => return None,
    };
    let arguments = match arguments {
        [] | ["--if-present" | "--silent" | "-s"] => String::new(),
        ["--", rest @ ..] => rest.join(" "),
        _ => return None,
    };
    let (manifest, mut lines) = (project.data("package.json"), Vec::new());
    let script = |name: &str| manifest["scripts"][name].as_str().map(String::from);
    for wanted in names.iter().map(|name| name.trim_matches(['"', '\''])) {
        let is_wanted = |name: &str| {
            wanted.strip_suffix('*').map_or(name == wanted, |start| name.starts_with(start.trim_end_matches('*')))
        };
        for (name, _) in entries(&manifest["scripts"]).filter(|(name, _)| is_wanted(name)) {
            lines.extend(script(&format!("pre{name}")));
            lines.extend(script(name).map(|text| format!("{text} {arguments}")));
            lines.extend(script(&format!("post{name}")));
        }
    }
    // Only the package manager sets its own variables.
    Some(lines.join("\n")).filter(|text| !text.is_empty() && !text.contains("npm_"))
}

fn file_script(project: ProjectFolder, words: &[&str]) -> Option<String> {
    match words {
        ["make", targets @ ..] => {
            let makefile = with_variables(&project.read("Makefile"));
            Some(targets.iter().map(|target| recipe(&makefile, target)).collect())
        }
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
fn recipe(makefile: &str, target: &str) -> String {
    let mut lines = makefile.lines().skip_while(|line| line.split_once(':').is_none_or(|(name, _)| name != target));
    let Some((_, prerequisites)) = lines.next().and_then(|line| line.split('#').next()?.split_once(':')) else {
        return String::new();
    };
    let own = lines.map_while(|line| line.strip_prefix('\t')).filter(|line| !line.starts_with('-'));
    format!("make {prerequisites}\n") + &own.flat_map(|line| [line.trim_start_matches('@'), "\n"]).collect::<String>()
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
