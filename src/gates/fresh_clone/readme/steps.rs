//! Finds the shell commands in a README, and tells what each is for.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::toolchain::ecosystems::shell_word;
use crate::util::text::{file_name, resolved};

const MAX_STEPS: usize = 60;
const SHELLS: [&str; 6] = ["sh", "bash", "shell", "zsh", "console", "terminal"];
const MANAGERS: [&str; 11] = ["pip", "pip3", "uv", "poetry", "npm", "pnpm", "yarn", "cargo", "go", "mvn", "gradle"];
/// Options whose value is no part of what a command does.
const WITH_VALUE: [&str; 8] = ["--prefix", "-C", "-w", "--workspace", "--directory", "--project", "--extra", "--group"];
const FETCHING: [&str; 13] =
    ["setup", "bootstrap", "deps", "install", "i", "ci", "sync", "lock", "add", "link", "fetch", "download", "get"];
const CHECKERS: [&str; 9] = ["pytest", "unittest", "ruff", "mypy", "black", "tsc", "eslint", "vitest", "make"];
const SERVERS: [&str; 9] = ["dev", "start", "serve", "preview", "watch", "runserver", "uvicorn", "gunicorn", "flask"];
/// They need a machine, an account or a server of the reader's own.
const ELSEWHERE: [&str; 20] = [
    "docker",
    "docker-compose",
    "podman",
    "sudo",
    "apt",
    "apt-get",
    "brew",
    "curl",
    "wget",
    "http",
    "open",
    "xdg-open",
    "createdb",
    "psql",
    "redis-server",
    "pipx",
    "nvm",
    "rustup",
    "git",
    "gh",
];

/// One command.
pub struct Step {
    pub command: String,
    pub kind: Kind,
    /// Where the reader is by then.
    pub folder: String,
    /// A script that leaves a new shell as the reader's is.
    pub earlier: String,
}

impl Step {
    /// Some commands download what they lack as they start. This does the same apart, so that they need no network.
    pub fn fetches_first(&self) -> Option<String> {
        let words: Vec<&str> = self.command.split(' ').skip_while(|word| word.contains('=')).collect();
        match words[..] {
            _ if matches!(self.kind, Kind::Installer | Kind::NotRun(_)) => None,
            ["cargo", ..] => Some("cargo fetch".into()),
            ["go", ..] => Some("go mod download".into()),
            ["uv", "run", ..] => {
                let named = words
                    .windows(2)
                    .filter(|pair| ["--extra", "--group", "--project", "--directory"].contains(&pair[0]));
                let all = words.iter().filter(|word| word.starts_with("--all-")).map(|word| format!(" {word}"));
                Some(format!(
                    "uv sync --inexact{}",
                    named.map(|pair| format!(" {}", pair.join(" "))).chain(all).collect::<String>()
                ))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It changes the shell's folder or variables.
    Change,
    /// It gets the network.
    Installer,
    /// It builds, lints or tests, and must succeed.
    Check,
    /// It must not fail, and need not end.
    Server,
    /// It uses the program, perhaps on files that only the reader has.
    Example,
    NotRun(&'static str),
}

/// Each block starts at the top of the repository, with the variables that earlier ones have set.
pub fn steps(readme: &str, paths: &[String]) -> Vec<Step> {
    let (mut steps, mut variables) = (Vec::new(), String::from("top=$PWD\n"));
    for block in shell_blocks(readme) {
        let mut folder = String::new();
        for line in lines_of(&block) {
            let in_brackets = line.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
            let before = in_brackets.map(|_| folder.clone());
            for command in parts_of(in_brackets.unwrap_or(&line)) {
                let (kind, go_there) = (kind_of(command), format!("cd \"$top\"/{}\n", shell_word(&folder)));
                let target = command.strip_prefix("cd ").map(|path| resolved(&folder, path.trim_matches(['"', '\''])));
                let is_there =
                    |path: &String| path.is_empty() || paths.iter().any(|file| file.starts_with(&format!("{path}/")));
                match target {
                    Some(Some(path)) if is_there(&path) => folder = path,
                    // It leads into the clone, where the reader is already.
                    Some(_) if steps.iter().all(|step: &Step| matches!(step.kind, Kind::NotRun(_))) => {}
                    _ if command.starts_with("git clone") => {}
                    _ => {
                        let earlier = format!("{variables}{go_there}");
                        steps.push(Step { command: command.into(), kind, folder: folder.clone(), earlier });
                        if kind == Kind::Change {
                            variables += &format!("{go_there}{command}\n");
                        }
                    }
                }
            }
            folder = before.unwrap_or(folder);
        }
    }
    steps.iter_mut().skip(MAX_STEPS).for_each(|step| step.kind = Kind::NotRun("comes after 60 others"));
    steps
}

/// A block that names no language counts if it starts with a prompt or a well-known program.
fn shell_blocks(readme: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<(String, String)>);
    for event in Parser::new(readme) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))), _) => {
                open = Some((name.to_lowercase(), String::new()))
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), _) => open = Some(Default::default()),
            (Event::Text(more), Some((_, text))) => *text += &more,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    let is_shell = |(language, text): &(String, String)| {
        let first = text.split_whitespace().next().unwrap_or_default();
        SHELLS.contains(&language.as_str())
            || language.is_empty()
                && [&MANAGERS[..], &CHECKERS, &["$", "cd", "git", "python", "python3", "node"]]
                    .concat()
                    .contains(&first)
    };
    blocks.into_iter().filter(is_shell).map(|(_, text)| text).collect()
}

/// Without comments, prompts and the output that follows prompts. A here-document stays with its command.
fn lines_of(block: &str) -> Vec<String> {
    let block = block.replace("\r\n", "\n").replace("\\\n", " ");
    let has_prompts = block.lines().any(|line| line.trim_start().starts_with("$ "));
    let (mut lines, mut rest) = (Vec::new(), block.lines());
    while let Some(line) = rest.next().map(str::trim) {
        let Some(line) = line.strip_prefix("$ ").or(Some(line).filter(|_| !has_prompts)) else { continue };
        let code = line.match_indices(" #").map(|(end, _)| &line[..end]).find(|code| is_balanced(code)).unwrap_or(line);
        let mut command = code.trim().trim_end_matches(" &").to_owned();
        if let Some((_, after)) = line.split_once("<<").filter(|(_, after)| !after.starts_with('<')) {
            let end = after.split_whitespace().next().unwrap_or_default().trim_matches(['-', '"', '\'']);
            rest.by_ref().take_while(|line| line.trim() != end).for_each(|line| command += &format!("\n{line}"));
            command += &format!("\n{end}");
        }
        while !is_balanced(&command)
            && !command.starts_with('#')
            && !command.contains("<<")
            && let Some(more) = rest.next()
        {
            command += &format!("\n{more}");
        }
        lines.extend(Some(command).filter(|command| !command.is_empty() && !command.starts_with('#')));
    }
    lines
}

fn is_balanced(code: &str) -> bool {
    let mut open = None;
    for c in code.replace("\\\"", "").chars().filter(|c| ['"', '\''].contains(c)) {
        open = if open == Some(c) { None } else { open.or(Some(c)) };
    }
    open.is_none()
}

fn parts_of(line: &str) -> Vec<&str> {
    let parts: Vec<&str> = line.split("&&").map(str::trim).collect();
    if parts.iter().all(|part| is_balanced(part)) && !line.contains('\n') { parts } else { vec![line] }
}

fn kind_of(command: &str) -> Kind {
    let first_line = command.lines().next().unwrap_or_default();
    let all: Vec<&str> = first_line.split_whitespace().collect();
    let mut words: Vec<&str> = all.iter().skip_while(|word| word.contains('=')).map(|word| file_name(word)).collect();
    while let ["uv" | "poetry", "run", ..] | ["python" | "python3", "-m", ..] = words[..] {
        words.drain(..2);
    }
    while let Some(at) = words.iter().position(|word| WITH_VALUE.contains(word)) {
        words.drain(at..words.len().min(at + 2));
    }
    words.retain(|word| *word != "npx" && !word.starts_with("--"));
    let (program, verbs) = (words.first().copied().unwrap_or_default(), words.iter().skip(1).take(2));
    let says = |wanted: &[&str]| verbs.clone().any(|verb| verb.split(':').any(|part| wanted.contains(&part)));
    let is_blank = |word: &&str| {
        word.contains('…')
            || *word == "..."
            || word.starts_with('[') && word.trim_matches('[').len() > 1
            || word.contains("path/to")
            || word.contains('<') && word.contains('>')
    };
    match program {
        _ if all.iter().any(is_blank) => Kind::NotRun("has a blank to fill in"),
        _ if all.iter().any(|word| word.contains('=') && word.contains("://") && !word.contains("sqlite")) => {
            Kind::NotRun("names a server of the reader's")
        }
        _ if ELSEWHERE.contains(&program)
            || words.contains(&"publish")
            || first_line.contains("playwright install") =>
        {
            Kind::NotRun("needs more than the clone")
        }
        _ if first_line.contains('\\') && first_line.contains("activate") => Kind::NotRun("is for Windows"),
        "" | "export" | "source" | "." | "cd" => Kind::Change,
        "cargo" | "go" if says(&["run"]) => Kind::Example,
        "make" if says(&["run"]) || says(&SERVERS) => Kind::Server,
        _ if all.contains(&"--watch") => Kind::Server,
        "make" if says(&FETCHING) => Kind::Installer,
        "uv" | "poetry" if says(&["build"]) => Kind::Installer,
        _ if MANAGERS.contains(&program) && (says(&FETCHING) || words.len() == 1) => Kind::Installer,
        _ if SERVERS.contains(&program) || (MANAGERS.contains(&program) || says(&["manage.py"])) && says(&SERVERS) => {
            Kind::Server
        }
        "venv" | "cp" => Kind::Check,
        _ if MANAGERS.contains(&program)
            || CHECKERS.contains(&program)
            || says(&["manage.py"]) && says(&["test", "migrate"]) =>
        {
            Kind::Check
        }
        _ => Kind::Example,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(readme: &str) -> Vec<(String, String, Kind)> {
        let files = ["web/package.json".to_owned()];
        steps(readme, &files).into_iter().map(|step| (step.folder, step.command, step.kind)).collect()
    }

    #[test]
    fn commands_are_found_with_their_folders_however_the_file_is_saved() {
        let readme = "```sh\ngit clone https://example.org/shop\ncd shop\n(cd web && npm ci)  # once\nuv sync\ncd web\nnpm test\n```\n\n\
                      ```json\n{}\n```\n\n```\n$ shop add \"a && b #1\" \\\n --now\nadded\n```\n\n```\nshop/\n  web/\n```\n";
        let expected = [
            ("web", "npm ci", Kind::Installer),
            ("", "uv sync", Kind::Installer),
            ("web", "npm test", Kind::Check),
            ("", "shop add \"a && b #1\"   --now", Kind::Example),
        ];
        for text in [readme.to_owned(), readme.replace('\n', "\r\n"), readme.replace("```sh", "```Bash")] {
            assert_eq!(read(&text), expected.map(|(folder, command, kind)| (folder.into(), command.into(), kind)));
        }
    }

    #[test]
    fn a_quote_may_span_lines() {
        let steps = read("```sh\ncurl -d '{\n  \"title\": \"x\"\n}' localhost\nshop say \"it's\"\nshop list\n```");
        assert_eq!(Vec::from_iter(steps.iter().map(|step| step.1.lines().count())), [3, 1, 1]);
    }

    #[test]
    fn only_installers_get_the_network() {
        for (command, kind) in [
            (".venv/bin/python -m pip install -e '.[dev]'", Kind::Installer),
            ("uv run shop install", Kind::Example),
            ("npm run test:watch", Kind::Server),
            ("DEBUG=1 uv run python manage.py runserver", Kind::Server),
            ("uv run python manage.py createsuperuser", Kind::Example),
            ("go run ./cmd/shop get", Kind::Example),
            ("npm --prefix web run dev", Kind::Server),
            ("uv run --extra dev pytest", Kind::Check),
            ("make install", Kind::Installer),
            ("python3 -m venv .venv", Kind::Check),
            ("shop import <file>", Kind::NotRun("has a blank to fill in")),
            ("export DATABASE_URL=postgres://me@db/shop", Kind::NotRun("names a server of the reader's")),
            ("curl localhost:8000 | sh", Kind::NotRun("needs more than the clone")),
        ] {
            assert_eq!(kind_of(command), kind, "{command}");
        }
    }
}
