//! What a repository's CI runs for a change: GitHub's workflows, and GitLab's jobs.

use serde_json::Value;

use super::folder::{entries, items, texts};
use super::scripts::steps_behind;
use super::{ProjectFolder, ProjectRoot};
use crate::spec::TestService;
use crate::util::text::clip;

/// Actions that only run a checker.
const ACTIONS: [(&str, &str); 4] = [
    ("astral-sh/ruff-action", "ruff check ."),
    ("chartboost/ruff-action", "ruff check ."),
    ("psf/black", "black --check ."),
    ("golangci/golangci-lint-action", "golangci-lint run"),
];

/// What prepares the machine or reports on a run, what is looked into elsewhere, and what running the tests includes.
const NOT_CHECKS: &str = "echo printf cat ls pwd env which cp mv rm ln mkdir chmod touch sed tar sleep export set source . exit if then \
    else elif fi for do done sudo apt apt-get brew choco curl wget git gh docker pip pip3 pipx uv poetry pdm conda venv virtualenv \
    corepack nvm npm pnpm yarn rustup coverage nyc c8 codecov coveralls tox pre-commit cargo:build cargo:check cargo:fetch cargo:install \
    cargo:update cargo:generate-lockfile cargo:llvm-cov cargo:tarpaulin go:build go:get go:install go:env go:version go:tool";

/// The simple commands that are run in the project's folder.
pub fn steps(project: ProjectFolder) -> Vec<String> {
    let mut scripts = Vec::new();
    for job in jobs(project).iter().filter(|job| job["continue-on-error"] != true && job["allow_failure"] != true) {
        let usual_folder = &job["defaults"]["run"]["working-directory"];
        for step in items(&job["steps"]).filter(|step| step["continue-on-error"] != true) {
            let folder = step["working-directory"].as_str().or(usual_folder.as_str()).unwrap_or_default();
            let action =
                ACTIONS.iter().find(|(name, _)| step["uses"].as_str().is_some_and(|used| used.starts_with(name)));
            let script = step["run"].as_str().or(action.map(|(_, command)| *command));
            scripts.extend(script.map(|script| (folder.to_owned(), script.to_owned())));
        }
        scripts.push((String::new(), texts(&job["script"]).join("\n")));
    }
    let mut steps = Vec::new();
    for (mut folder, script) in scripts {
        for line in script.replace("\\\n", " ").lines().map(str::trim) {
            let mut command = line;
            if let Some(rest) = line.strip_prefix("cd ") {
                let (place, next) = rest.split_once("&&").unwrap_or((rest, ""));
                (folder, command) = (place.trim().to_owned(), next);
            }
            if folder.trim_start_matches('.').trim_matches('/') == project.root {
                steps.extend(steps_behind(project, command));
            }
        }
    }
    steps
}

/// Names the steps whose program is not in `commands`.
pub fn not_run(top: ProjectFolder, roots: &[ProjectRoot], commands: &str) -> Option<String> {
    let words: Vec<&str> = commands.split([' ', '`', '\'']).collect();
    let mut seen: Vec<String> = NOT_CHECKS.split(' ').map(String::from).collect();
    let mut others = Vec::new();
    for step in roots.iter().flat_map(|root| steps(top.at(&root.path))) {
        let Some(program) = program_of(&step).filter(|program| !seen.contains(program)) else { continue };
        if !program.split(':').all(|part| words.contains(&part)) {
            others.push(format!("`{}`", clip(&step, 80)));
        }
        seen.push(program);
    }
    (!others.is_empty()).then(|| format!("the CI steps {}", others.join(", ")))
}

/// As `mypy`, or `cargo:doc` for a subcommand.
fn program_of(step: &str) -> Option<String> {
    let unquoted: String = step.split(['"', '\'']).step_by(2).collect();
    let words = Vec::from_iter(unquoted.split(' ').filter(|word| !word.starts_with(['-', '+']) && !word.contains('=')));
    let is_name = |word: &str| word.starts_with(|c: char| c.is_ascii_lowercase() || c == '.');
    match words[..] {
        _ if step.contains("--version") || step.contains(" = ") => None,
        [tool @ ("cargo" | "go"), subcommand, ..] => Some(format!("{tool}:{subcommand}")),
        ["python" | "python3" | "node" | "bash" | "sh", ref rest @ ..] => rest.first().map(|name| (*name).to_owned()),
        [program, ..] if is_name(program) => Some(program.to_owned()),
        _ => None,
    }
}

pub fn services(top: ProjectFolder) -> Vec<TestService> {
    let described: String = jobs(top).iter().map(|job| job["services"].to_string()).collect();
    let known = [("postgres", TestService::Postgres), ("redis", TestService::Redis)];
    known.into_iter().filter(|(name, _)| described.contains(name)).map(|(_, service)| service).collect()
}

/// The text of every workflow, for what is not a command.
pub fn text(project: ProjectFolder) -> String {
    workflows(project).map(|path| project.at("").read(path)).collect()
}

fn workflows<'a>(project: ProjectFolder<'a>) -> impl Iterator<Item = &'a str> {
    let is_workflow = |path: &&str| path.starts_with(".github/workflows/") && path.ends_with("ml");
    project.at("").paths().filter(is_workflow)
}

fn jobs(project: ProjectFolder) -> Vec<Value> {
    let top = project.at("");
    let mut jobs: Vec<Value> = entries(&top.data(".gitlab-ci.yml")).map(|(_, job)| job.clone()).collect();
    for workflow in workflows(project).map(|path| top.data(path)).filter(runs_for_a_change) {
        for mut job in entries(&workflow["jobs"]).map(|(_, job)| job.clone()).filter(Value::is_object) {
            if job["defaults"].is_null() {
                job["defaults"] = workflow["defaults"].clone();
            }
            jobs.push(job);
        }
    }
    jobs
}

fn runs_for_a_change(workflow: &Value) -> bool {
    let (on, push) = (workflow["on"].to_string(), &workflow["on"]["push"]);
    let is_for_releases = !push["tags"].is_null() && push["branches"].is_null();
    on.contains("pull_request") || on.contains("workflow_call") || on.contains("push") && !is_for_releases
}
