//! What the owner of a new Python project types.

use serde_json::Value;

use super::commands::{self, REAL_ERRORS_ONLY};
use super::installing::{self, FOR_DEVELOPERS, Manager, requirements_files};
use crate::sandbox::pip_has_own_index;
use crate::syntax::Languages;
use crate::toolchain::ecosystems::folder::{entries, texts};
use crate::toolchain::ecosystems::roots::folders_around;
use crate::toolchain::ecosystems::usage::{Distribution, InstalledProgram, Usage};
use crate::toolchain::ecosystems::{FoundCommands, ProjectFolder, is_shipped, shell_word};
use crate::util::text::{file_name, folder, joined, words};

const NO_COMMAND: &str = "is installed as no command. It needs `def main()` with no required argument, called under \
                          `if __name__ == \"__main__\":`, and pyproject.toml's `[project.scripts]` must name it";

pub fn of(project: ProjectFolder) -> Usage {
    let ((found, needs), manifest) = (commands::find(project), project.data("pyproject.toml"));
    let has_own_linter = found.lint != [REAL_ERRORS_ONLY];
    let tools: Vec<String> = needs.tools.into_iter().filter(|tool| has_own_linter || tool != "ruff").collect();
    let extras =
        entries(&manifest["project"]["optional-dependencies"]).filter(|(name, _)| FOR_DEVELOPERS.contains(name));
    let groups =
        entries(&manifest["dependency-groups"]).filter(|(name, _)| *name != "dev" && FOR_DEVELOPERS.contains(name));
    let options =
        extras.map(|(name, _)| format!(" --extra {name}")).chain(groups.map(|(name, _)| format!(" --group {name}")));
    let (starter, setup) = match installing::manager(project) {
        Manager::Uv => ("uv run ", vec![format!("uv sync{}", options.collect::<String>())]),
        Manager::Poetry => ("poetry run ", vec!["poetry install --all-extras".into()]),
        Manager::Pip => (".venv/bin/", with_pip(project, &manifest, &tools)),
    };
    let started = |steps: &[String]| steps.iter().map(|step| format!("{starter}{step}")).collect::<Vec<_>>();
    // pytest fails where it finds no test.
    let languages = Languages::of_any_repository();
    let has_tests = project.paths().any(|path| path.ends_with(".py") && languages.is_test(path));
    let django = ["migrate", "runserver"].map(|step| format!("python manage.py {step}"));
    // Without its code the project may not build, and its packages are installed all the same.
    let without_itself = |step: &String| match step.split(' ').take(2).collect::<Vec<_>>()[..] {
        ["uv", "sync"] => format!("{{ {step} || {step} --no-install-workspace; }}"),
        ["poetry", "install"] => format!("{{ {step} || {step} --no-root; }}"),
        _ => step.clone(),
    };
    Usage {
        commands: FoundCommands {
            setup,
            format: started(if has_own_linter { &found.format } else { &[] }),
            lint: started(if has_own_linter { &found.lint } else { &[] }),
            test: started(if has_tests { &found.test } else { &[] }),
            start: started(if project.has("manage.py") { &django } else { &[] }),
            ..FoundCommands::default()
        },
        lock: Vec::from_iter(lock(project, &manifest)),
        tools: if manifest["project"].is_object() || manifest["tool"]["poetry"].is_object() {
            tools
        } else {
            Vec::new()
        },
        partial_setup: Some(found.setup.iter().map(without_itself).collect()),
        distribution: Some(distribution(project, &manifest, starter)),
    }
}

/// uv does not read pip's settings, so it is not used where those name an index.
fn lock(project: ProjectFolder, manifest: &Value) -> Option<String> {
    let files: Vec<String> = requirements_files(project).map(shell_word).collect();
    let lists_packages =
        manifest["project"].is_object() && (files.is_empty() || manifest["project"]["dependencies"].is_array());
    match installing::manager(project) {
        Manager::Poetry => Some("poetry lock".into()),
        _ if pip_has_own_index() => None,
        _ if lists_packages => Some("uv lock".into()),
        _ if files.is_empty() => None,
        _ => Some(format!("uv pip compile --quiet --universal --no-header {} -o constraints.txt", files.join(" "))),
    }
}

fn is_package(project: ProjectFolder, manifest: &Value) -> bool {
    let signs = [&manifest["build-system"], &manifest["tool"]["setuptools"], &manifest["project"]["scripts"]];
    let is_declined = manifest["tool"]["uv"]["package"] == false || manifest["tool"]["poetry"]["package-mode"] == false;
    (project.has("setup.py") || signs.iter().any(|sign| sign.is_object())) && !is_declined
}

/// pip's arguments for what the project needs at run time.
fn for_run_time(project: ProjectFolder, manifest: &Value) -> Vec<String> {
    let is_for_users = |path: &&str| words(&path.replace('_', "-")).all(|word| !FOR_DEVELOPERS.contains(&word));
    let files = requirements_files(project).filter(is_for_users).map(|path| installing::requiring(project, path));
    files.chain(texts(&manifest["project"]["dependencies"]).into_iter().map(shell_word)).collect()
}

fn with_pip(project: ProjectFolder, manifest: &Value, tools: &[String]) -> Vec<String> {
    let mut arguments = Vec::from_iter(requirements_files(project).map(|path| format!("-r {}", shell_word(path))));
    arguments.extend(project.has("constraints.txt").then(|| "-c constraints.txt".into()));
    let listed: String = requirements_files(project).map(|path| project.read(path).to_lowercase()).collect();
    match is_package(project, manifest) {
        true => arguments.push("-e .".into()),
        false => arguments.extend(texts(&manifest["project"]["dependencies"]).into_iter().map(shell_word)),
    }
    let lists = entries(&manifest["project"]["optional-dependencies"]).chain(entries(&manifest["dependency-groups"]));
    let for_developers: Vec<&str> =
        lists.filter(|(name, _)| FOR_DEVELOPERS.contains(name)).flat_map(|(_, list)| texts(list)).collect();
    let is_unlisted =
        |tool: &&str| !listed.contains(tool) && for_developers.iter().all(|known| !known.starts_with(tool));
    arguments
        .extend(tools.iter().map(String::as_str).filter(is_unlisted).chain(for_developers.clone()).map(shell_word));
    let install = (!arguments.is_empty()).then(|| format!(".venv/bin/pip install {}", arguments.join(" ")));
    ["python3 -m venv .venv".into()].into_iter().chain(install).collect()
}

fn distribution(project: ProjectFolder, manifest: &Value, starter: &str) -> Distribution {
    let (is_package, languages) = (is_package(project, manifest), Languages::of_any_repository());
    let has_src = project.paths().any(|path| path.starts_with("src/") && path.ends_with(".py"));
    let is_code = |path: &&str| {
        let is_migration = path.split('/').any(|name| ["migrations", "alembic"].contains(&name));
        let is_inside = if has_src {
            path.starts_with("src/")
        } else {
            !is_package || project.has(&format!("{}/__init__.py", folder(path)))
        };
        path.ends_with(".py") && languages.is_source(path) && is_shipped(path) && is_inside && !is_migration
    };
    let (mains, files): (Vec<&str>, Vec<&str>) =
        project.paths().filter(is_code).partition(|path| file_name(path) == "__main__.py");
    let module = |path: &&str| {
        // A package starts at its outermost `__init__.py`.
        let outermost =
            folders_around(path).find(|place| !place.is_empty() && project.has(&joined(place, "__init__.py")));
        let above = if has_src { "src" } else { outermost.filter(|_| is_package).map_or("", folder) };
        path[above.len()..]
            .trim_start_matches('/')
            .trim_end_matches(".py")
            .trim_end_matches("/__init__")
            .replace('/', ".")
    };
    let modules: Vec<String> =
        files.iter().map(module).filter(|name| name.split('.').all(|part| words(part).eq([part]))).collect();

    let program = |(name, target): (&str, &Value)| {
        let (target, typed) = (target.as_str()?.split(':').next()?, format!("{starter}{}", shell_word(name)));
        let from_source = target
            .strip_suffix(".__main__")
            .map_or(shell_word(name), |package| format!("python -m {}", shell_word(package)));
        Some(InstalledProgram {
            name: name.into(),
            file: format!("{}.py", target.replace('.', "/")),
            from_source,
            typed,
        })
    };
    let scripts = entries(&manifest["project"]["scripts"]).chain(entries(&manifest["tool"]["poetry"]["scripts"]));
    let programs: Vec<InstalledProgram> = scripts.filter_map(program).filter(|_| is_package).collect();
    let is_lost = |path: &&&str| {
        is_package && programs.is_empty() && !project.has("setup.py") && module(path).matches('.').count() == 1
    };

    let wanted = if is_package { vec![".".into()] } else { for_run_time(project, manifest) };
    let (mut install, pip) = match pip_has_own_index() {
        true => (r#"python3 -m venv "$AUTOKNIT_INSTALL""#.to_owned(), r#""$AUTOKNIT_INSTALL/bin/pip" install"#),
        false => {
            (r#"uv venv --quiet "$AUTOKNIT_INSTALL""#.to_owned(), r#"uv pip install --python "$AUTOKNIT_INSTALL""#)
        }
    };
    if !wanted.is_empty() {
        install += &format!(" && {pip} --quiet {}", wanted.join(" "));
    }
    let (script, path) =
        (shell_word(include_str!("load_modules.py")), if is_package { "" } else { "PYTHONPATH=.:src " });
    Distribution {
        install,
        load: Some(format!(r#"{path}"$AUTOKNIT_INSTALL/bin/python" -B -c {script} {}"#, modules.join(" "))),
        runs_in_place: !is_package,
        lost_programs: mains.iter().filter(is_lost).map(|path| ((*path).to_owned(), NO_COMMAND)).collect(),
        programs,
        ..Distribution::default()
    }
}
