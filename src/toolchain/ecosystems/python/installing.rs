//! The commands that install a Python project, and that add a package to it.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use crate::journal::NewPackage;
use crate::sandbox::pip_has_own_index;
use crate::toolchain::ecosystems::folder::{entries, texts};
use crate::toolchain::ecosystems::roots::folders_around;
use crate::toolchain::ecosystems::{ProjectFolder, ci, shell_word};
use crate::util::text::{folder, joined, words};

/// The usual names of the extras, groups and requirements files that tests and linters need.
pub const FOR_DEVELOPERS: [&str; 12] = [
    "test",
    "tests",
    "testing",
    "dev",
    "develop",
    "development",
    "lint",
    "linting",
    "style",
    "typing",
    "types",
    "mypy",
];

/// What the checks need besides what the manifests list.
#[derive(Default)]
pub struct Needs {
    /// As lines of a requirements file.
    pub packages: IndexSet<String>,
    /// The names of extras and dependency groups.
    pub groups: Vec<String>,
    /// Installed last, so that a version which the project asks for stays.
    pub tools: IndexSet<String>,
}

pub enum Manager {
    Uv,
    Poetry,
    Pip,
}

pub fn manager(project: ProjectFolder) -> Manager {
    let poetry = &project.data("pyproject.toml")["tool"]["poetry"];
    if project.has("uv.lock") {
        Manager::Uv
    } else if project.has("poetry.lock") || poetry["dependencies"].is_object() || poetry["group"].is_object() {
        Manager::Poetry
    } else {
        Manager::Pip
    }
}

/// uv's is many times as quick.
fn pip() -> &'static str {
    if pip_has_own_index() { "pip install" } else { "uv pip install" }
}

pub fn setup(project: ProjectFolder, needs: &Needs) -> Vec<String> {
    let (manifest, workflows) = (project.data("pyproject.toml"), ci::text(project));
    let in_brackets =
        workflows.split(".[").skip(1).filter_map(|rest| rest.split(']').next()).flat_map(|list| list.split(','));
    let named: Vec<&str> =
        in_brackets.map(str::trim).chain(needs.groups.iter().map(String::as_str)).chain(FOR_DEVELOPERS).collect();
    let chosen = |table: &Value, option: &str| -> Vec<String> {
        let takes_all = option == "extra" && workflows.contains("--all-extras");
        let is_wanted =
            |name: &&str| takes_all || named.contains(name) || workflows.contains(&format!("--{option} {name}"));
        entries(table).map(|(name, _)| name).filter(is_wanted).map(String::from).collect()
    };
    let mut extras = chosen(&manifest["project"]["optional-dependencies"], "extra");
    extras.extend(chosen(&manifest["tool"]["poetry"]["extras"], "extra"));
    let groups = chosen(&manifest["dependency-groups"], "group");
    let options = |option: &str, names: &[String]| -> String {
        names.iter().map(|name| format!(" {option} {}", shell_word(name))).collect()
    };

    let mut steps = Vec::new();
    match manager(project) {
        Manager::Uv => {
            let members = if manifest["tool"]["uv"]["workspace"].is_object() { " --all-packages" } else { "" };
            steps.push(format!(
                "uv sync --frozen --inexact{members}{}{}",
                options("--extra", &extras),
                options("--group", &groups)
            ));
        }
        Manager::Poetry => steps.push(format!("poetry install --no-interaction{}", options("--extras", &extras))),
        Manager::Pip => {
            steps.extend(requirements_files(project).map(|path| format!("{} {}", pip(), requiring(project, path))));
            if !groups.is_empty() {
                steps.extend(pip_has_own_index().then(|| "pip install --upgrade pip".into()));
                steps.push(format!("{}{}", pip(), options("--group", &groups)));
            }
            let older = project.read("setup.py") + &project.read("setup.cfg");
            if older.contains("extras_require") {
                extras.extend(
                    named.iter().filter(|name| words(&older).any(|word| word == **name)).map(|name| (*name).to_owned()),
                );
            }
            steps.extend(install_itself(project, &manifest, &extras));
        }
    }
    let as_arguments = |line: &String| match line.strip_prefix("-r") {
        Some(path) => format!("-r {}", shell_word(path.trim())),
        None => shell_word(line),
    };
    let packages: Vec<String> = needs.packages.union(&needs.tools).map(as_arguments).collect();
    steps.extend((!packages.is_empty()).then(|| format!("{} {}", pip(), packages.join(" "))));
    steps
}

/// pip's options for a requirements file, with the versions that the project has pinned.
pub fn requiring(project: ProjectFolder, path: &str) -> String {
    format!("-r {}{}", shell_word(path), if project.has("constraints.txt") { " -c constraints.txt" } else { "" })
}

/// A real build, which also makes the generated files and extensions.
fn install_itself(project: ProjectFolder, manifest: &Value, extras: &[String]) -> Option<String> {
    let target = if extras.is_empty() { ".".into() } else { shell_word(&format!(".[{}]", extras.join(","))) };
    let install = format!("{} -e {target}", pip());
    if manifest["build-system"].is_object() || project.has("setup.py") {
        return Some(install);
    }
    // An application may list its dependencies there, and be no package.
    let listed = texts(&manifest["project"]["dependencies"]).into_iter();
    let listed =
        listed.chain(extras.iter().flat_map(|name| texts(&manifest["project"]["optional-dependencies"][name])));
    let listed: Vec<String> = listed.map(shell_word).collect();
    let otherwise = if listed.is_empty() { "true".into() } else { format!("{} {}", pip(), listed.join(" ")) };
    manifest["project"].is_object().then(|| format!("{{ {install} || {otherwise}; }}"))
}

pub fn requirements_files<'a>(project: ProjectFolder<'a>) -> impl Iterator<Item = &'a str> {
    project.paths().filter(|path| {
        let is_general = |word: &str| ["requirements", "txt", "base"].contains(&word) || FOR_DEVELOPERS.contains(&word);
        path.contains("requirements") && path.ends_with(".txt") && path.split(['/', '.', '-', '_']).all(is_general)
    })
}

pub fn build_requirements(project: ProjectFolder) -> Vec<String> {
    texts(&project.data("pyproject.toml")["build-system"]["requires"]).into_iter().map(String::from).collect()
}

pub fn add_command(project: ProjectFolder, member: &str, package: &NewPackage) -> Result<String, String> {
    let (name, manifest) = (shell_word(&package.name), project.data(&joined(member, "pyproject.toml")));
    let is_for_developers = |path: &&str| words(&path.replace('_', "-")).any(|word| FOR_DEVELOPERS.contains(&word));
    let file = requirements_files(project).find(|path| is_for_developers(path) == package.is_dev);
    let extra = FOR_DEVELOPERS.iter().find(|name| manifest["project"]["optional-dependencies"][name].is_array());
    let group = match extra {
        _ if !package.is_dev => String::new(),
        Some(extra) if manifest["dependency-groups"].is_null() => format!(" --optional {extra}"),
        _ => " --dev".into(),
    };
    let is_static =
        manifest["project"].is_object() && !texts(&manifest["project"]["dynamic"]).contains(&"dependencies");
    let lists_them = is_static && (manifest["project"]["dependencies"].is_array() && !package.is_dev || file.is_none());
    let reads_a_file = project.read("setup.py").contains("requirements.txt");
    let place = if member.is_empty() { String::new() } else { format!(" --project {}", shell_word(member)) };
    match (manager(project), file) {
        (Manager::Uv, _) => Ok(format!("uv add --no-sync{place}{group} {name}")),
        (Manager::Poetry, _) => {
            Ok(format!("poetry add --lock{} {name}", if package.is_dev { " --group dev" } else { "" }))
        }
        (Manager::Pip, _) if lists_them => Ok(format!("uv add --frozen{group} {name}")),
        (Manager::Pip, _)
            if !package.is_dev
                && (project.read("setup.py") + &project.read("setup.cfg")).contains("install_requires")
                && !reads_a_file =>
        {
            Ok(format!("python -I -c {} {name}", shell_word(include_str!("add_requirement.py"))))
        }
        (Manager::Pip, Some(file)) => {
            let gap =
                if project.read(file).lines().count() == project.read(file).matches('\n').count() { "" } else { r"\n" };
            Ok(format!(r"printf '{gap}%s\n' {name} >> {}", shell_word(file)))
        }
        // The project keeps no list of what its tests need.
        (Manager::Pip, None) if package.is_dev => Ok(format!("{} {name}", pip())),
        (Manager::Pip, None) => {
            Err("the project has no pyproject.toml or requirements.txt that lists its packages".into())
        }
    }
}

/// Every name that the manifests at or above a file list for run time.
pub fn runtime_requirements(top: ProjectFolder, file: &str) -> HashSet<String> {
    let mut text = String::new();
    for place in folders_around(file) {
        let (project, mut listed) = (top.at(place), Vec::new());
        let manifest = project.data("pyproject.toml");
        let extras =
            entries(&manifest["project"]["optional-dependencies"]).filter(|(name, _)| !FOR_DEVELOPERS.contains(name));
        listed.extend(extras.map(|(_, list)| list.to_string()));
        listed.extend([&manifest["project"]["name"], &manifest["project"]["dependencies"]].map(Value::to_string));
        listed.extend(
            [&manifest["tool"]["poetry"]["name"], &manifest["tool"]["poetry"]["dependencies"]].map(Value::to_string),
        );
        let is_for_run_time = |path: &&str| {
            ["", "requirements"].contains(&folder(path)) && !FOR_DEVELOPERS.iter().any(|name| path.contains(name))
        };
        listed.extend(
            requirements_files(project)
                .filter(is_for_run_time)
                .chain(["setup.py", "setup.cfg"])
                .map(|name| project.read(name)),
        );
        text += &(listed.join(" ") + " ");
    }
    text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).map(normalised).collect()
}

pub fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}
