//! The linters, type checkers and formatters that are known by their names.

use indexmap::IndexSet;

/// How each one's command starts.
pub const PYTHON: &[&str] = &[
    "ruff check",
    "ruff format",
    "black",
    "isort",
    "flake8",
    "pycodestyle",
    "pydocstyle",
    "pylint",
    "codespell",
    "mypy",
    "stubtest",
    "pyright",
    "basedpyright",
    "ty check",
    "pyrefly check",
];
pub const NODE: &[&str] = &[
    "prettier",
    "oxfmt",
    "eslint",
    "xo",
    "standard",
    "semistandard",
    "oxlint",
    "biome check",
    "biome ci",
    "biome lint",
    "biome format",
    "tsc",
    "vue-tsc",
    "tsd",
    "tstyche",
    "knip",
];
pub const RUST: &[&str] = &["cargo fmt", "cargo clippy"];
pub const GO: &[&str] = &["golangci-lint run", "staticcheck"];

/// Each formatter, with the option that makes it write.
const FORMATTERS: [(&str, &str); 6] =
    [("ruff format", ""), ("black", ""), ("isort", ""), ("cargo fmt", ""), ("oxfmt", ""), ("prettier", "--write")];
const CHECKING: [&str; 6] = ["--check", "--check-only", "--diff", "--list-different", "-c", "-l"];
const FIXING: [&str; 7] =
    ["--fix", "--unsafe", "--write", "-w", "--unsafe-fixes", "--exit-non-zero-on-fix", "--show-fixes"];
/// Linters that also lay code out, with the command for that.
const ALSO_FORMATTING: [(&str, &str); 7] = [
    ("biome format", "biome format --write ."),
    ("ruff check", "ruff check --quiet --fix-only --fixable I ."),
    ("biome check", "biome format --write ."),
    ("biome ci", "biome format --write ."),
    ("xo", "xo --fix"),
    ("standard", "standard --fix"),
    ("semistandard", "semistandard --fix"),
];

/// Of one checker, such as mypy for each Python.
const MAX_FORMS: usize = 3;

/// The checks that a project runs, and the formatters that go with them.
#[derive(Default)]
pub struct Checks {
    pub format: IndexSet<String>,
    pub lint: IndexSet<String>,
    /// The checkers that are used, and those of them that can refuse.
    pub used: IndexSet<&'static str>,
    refusing: IndexSet<&'static str>,
}

impl Checks {
    /// Takes the steps that run one of `known`, unless an earlier source has said how that one is run.
    pub fn add(&mut self, known: &[&'static str], steps: &[String]) {
        let (used, refusing) = (self.used.clone(), self.refusing.clone());
        for (name, arguments) in steps.iter().filter_map(|step| checker_in(known, step)) {
            let without = |options: &[&str]| -> Vec<&str> {
                arguments.iter().copied().filter(|word| !options.contains(word)).collect()
            };
            let line = |parts: &[&[&str]]| {
                let words = [name].into_iter().chain(parts.concat()).filter(|word| !word.is_empty());
                words.collect::<Vec<_>>().join(" ").trim_end_matches(" --").to_owned()
            };
            let (format, lint) = match FORMATTERS.iter().find(|(formatter, _)| *formatter == name) {
                Some((_, write)) => {
                    // For the others, these letters set the line length or name a file.
                    let checking = if name == "prettier" { &CHECKING[..] } else { &CHECKING[..4] };
                    let is_check = arguments.iter().any(|word| checking.contains(word));
                    if arguments.contains(&"--debug-check") {
                        continue;
                    }
                    let format = line(&[&[write], &without(&[checking, &FIXING].concat())]);
                    (Some(format), is_check.then(|| line(&[&without(&FIXING)])))
                }
                None => {
                    let format = ALSO_FORMATTING.iter().find(|(linter, _)| *linter == name);
                    // The settings may tell ruff to fix what it finds, and it then succeeds.
                    let strictly = if name == "ruff check" { "--no-fix" } else { "" };
                    (format.map(|(_, command)| (*command).to_owned()), Some(line(&[&[strictly], &without(&FIXING)])))
                }
            };
            if !used.contains(name) {
                self.format.extend(format);
            }
            if let Some(lint) = lint.filter(|_| {
                !refusing.contains(name) && self.lint.iter().filter(|known| known.starts_with(name)).count() < MAX_FORMS
            }) {
                self.lint.insert(lint);
                self.refusing.insert(name);
            }
            self.used.insert(name);
        }
    }
}

/// The checker that a step runs, and its arguments.
pub fn checker_in<'a>(known: &[&'static str], step: &'a str) -> Option<(&'static str, Vec<&'a str>)> {
    let mut words: Vec<&str> = step.split(' ').collect();
    if let ["python" | "python3", "-m", ..] = words[..] {
        words.drain(..2);
    }
    let name = known.iter().find(|name| words.starts_with(&Vec::from_iter(name.split(' '))))?;
    let arguments = words.split_off(name.split(' ').count());
    // tsc is a build unless it is told to write nothing.
    let is_idle = arguments.iter().any(|word| ["--version", "--exit-zero", "--watch"].contains(word));
    (!is_idle && (*name != "tsc" || arguments.contains(&"--noEmit"))).then_some((name, arguments))
}
