//! Takes scripts apart into the simple commands that they run: package scripts, Makefile targets and shell scripts.

use super::ProjectFolder;
use super::folder::entries;
use super::task_runners::script_behind;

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

/// A workflow's `${{ matrix.x }}` is left out with its option, a list of all tracked files becomes `.`, and no log is kept.
fn without_placeholders(script: &str) -> String {
    let mut script = script.replace(" 2>&1", "");
    for (start, end, put) in [("${{", "}}", "{}"), ("{{", "}}", "{}"), ("$(git ls-files", ")", ".")] {
        while let Some((before, after)) =
            script.split_once(start).and_then(|(before, rest)| Some((before, rest.split_once(end)?.1)))
        {
            script = format!("{before}{put}{after}");
        }
    }
    script
        .lines()
        .map(|line| line.split(" | tee ").next().unwrap_or(line))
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
            let called = package_scripts(project, &words).or_else(|| {
                script_behind(project, &words).map(|script| without_placeholders(&script)).filter(|_| opens_files)
            });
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
    let settings = entries(&manifest["config"])
        .filter_map(|(key, value)| Some((format!("$npm_package_config_{key}"), value.as_str()?)));
    // Only the package manager sets its other variables.
    Some(settings.fold(lines.join("\n"), |text, (name, value)| text.replace(&name, value)))
        .filter(|text| !text.is_empty() && !text.contains("npm_"))
        .map(|text| with_patterns_quoted(&text))
}

/// A package script runs by `sh`, which leaves `src/*.{js,ts}` to the program. `bash` would make two patterns of it.
fn with_patterns_quoted(script: &str) -> String {
    let (mut result, mut quotes) = (String::new(), 0);
    for piece in script.split_inclusive(char::is_whitespace) {
        let (word, space) = piece.split_at(piece.trim_end().len());
        let is_bare = quotes % 2 == 0 && !word.contains(['"', '\'', '$', '\\', ';']);
        let is_pattern = is_bare && word.contains('*') && word.contains('{');
        result += &if is_pattern { format!("'{word}'{space}") } else { piece.to_owned() };
        quotes += word.matches(['"', '\'']).count();
    }
    result
}
