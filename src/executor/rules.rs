//! What an executor is told of the project's tools, manifests and commands.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::git::Files;
use crate::project::Project;
use crate::project::skeleton::{describes_the_project, manifests_of};
use crate::spec::{Commands, Module};
use crate::toolchain::ecosystems::{is_lock, is_setting};
use crate::toolchain::{Manifests, Toolchain};
use crate::util::template;
use crate::util::text::clip;

const MAX_SETTINGS_BYTES: usize = 4000;

/// Two parts of a task book.
#[derive(Serialize)]
pub struct Rules {
    /// For its start, which modules of one language share.
    pub shared: String,
    /// For a module that writes the manifests, or tells people how to run the project.
    own: String,
}

/// The versions of the machine's programs, for a module that chooses the packages which must run on them.
pub async fn machine(project: &Project, module: &Module) -> Result<Vec<String>> {
    let mut versions = Vec::new();
    if project.spec.has_a_skeleton() && manifests_of(module).next().is_some() {
        for package in project.spec.packages.iter() {
            versions.push(package.toolchain.installer.version().await?);
        }
    }
    Ok(versions)
}

/// `tree` is its upstream's work with the program's files.
pub fn for_module(project: &Project, module: &Module, tree: &Files, machine: &[String]) -> Result<Rules> {
    Ok(Rules { shared: shared(project, module)?, own: own(project, module, tree, machine)? })
}

/// Those of the module's language, and how its tests can run the upstream that is in another.
pub fn shared(project: &Project, module: &Module) -> Result<String> {
    let (all, is_own) = (&project.spec.packages, |toolchain: &Toolchain| toolchain.language.is_named(&module.language));
    let own = all.iter().find(|package| is_own(package.toolchain));
    let (packages, for_tests) =
        own.filter(|_| !project.spec.is_a_change()).map(|own| all.dependencies(own)).unwrap_or_default();
    let values = json!({"name": module.language, "packages": packages, "package": own.map(|own| &own.name)});
    let templates = own.filter(|own| own.roots.is_empty() && all.manifests != Manifests::Repository);
    let upstream: Vec<_> =
        project.journal.view(|state| state.upstream(&module.id).map(|up| project.spec.module(up)).collect());
    let is_foreign = |other: &&Toolchain| {
        !is_own(other)
            && !project.spec.has_a_skeleton()
            && upstream.iter().any(|up| other.language.is_named(&up.language))
    };
    let foreign = all
        .iter()
        .map(|package| package.toolchain)
        .filter(is_foreign)
        .map(|other| [other.name(), other.prompts.how_to_run]);
    let values = json!({
        "name": module.language,
        "template": templates.map(|own| template::render(own.toolchain.prompts.coding, values)).transpose()?,
        "test_name": own.map(|own| own.toolchain.prompts.test_name),
        "is_a_change": project.spec.is_a_change(),
        "has_a_skeleton": project.spec.has_a_skeleton(),
        "commands": as_lists(&project.commands()),
        "services": project.services(),
        "packages": Vec::from_iter(packages.iter().filter(|name| !for_tests.contains(name))),
        "for_tests": for_tests,
        "foreign": foreign.collect::<Vec<_>>(),
    });
    template::render(include_str!("rules.md"), values)
}

fn own(project: &Project, module: &Module, tree: &Files, machine: &[String]) -> Result<String> {
    let (spec, writes_manifests) = (&project.spec, !machine.is_empty());
    if spec.is_a_change() || !writes_manifests && !describes_the_project(module) {
        return Ok(String::new());
    }
    let outline = |other: &Module| {
        let declared = other.contract.iter().flat_map(|(file, text)| spec.languages.contract(file, text).symbols);
        let names: Vec<String> = declared.filter(|symbol| !symbol.is_member()).map(|symbol| symbol.name).collect();
        json!({"name": other.name, "objective": other.objective, "owns": other.owns, "names": names})
    };
    let rules = spec.packages.iter().filter(|package| writes_manifests && !package.roots.is_empty()).map(|package| {
        let (all, for_tests) = spec.packages.dependencies(package);
        let packages = Vec::from_iter(all.iter().filter(|name| !for_tests.contains(name)));
        json!({"text": package.toolchain.prompts.manifest.trim(), "packages": packages, "for_tests": for_tests})
    });
    let is_shown =
        |path: &str| is_setting(path) && !is_lock(path) && !module.owns_path(path) && !path.ends_with(".gitignore");
    let settings =
        project.sources(tree, is_shown)?.into_iter().map(|(path, text)| (path, clip(&text, MAX_SETTINGS_BYTES)));
    let values = json!({
        "modules": Vec::from_iter(spec.plan.modules.iter().filter(|other| other.id != module.id).map(outline)),
        "machine": machine,
        "rules": Vec::from_iter(rules),
        "settings": Vec::from_iter(settings),
        "locks": Vec::from_iter(tree.keys().filter(|path| is_lock(path))),
        "commands": if writes_manifests { project.commands() } else { project.owners_commands(&with_planned_tests(project, tree)?) }.lines(),
        "writes_gitignore": module.owns_path(".gitignore"),
        "writes_readme": module.owns_path("README.md"),
    });
    template::render(include_str!("whole_project.md"), values)
}

/// A project has a test command only if it has tests, and those may be unwritten.
fn with_planned_tests(project: &Project, tree: &Files) -> Result<Files> {
    let (empty, mut files) = (project.store.add(b"")?, tree.clone());
    for path in project.spec.plan.owned_paths() {
        let path = if path.ends_with('/') { format!("{path}test_a.py") } else { path.to_owned() };
        if project.spec.languages.is_test(&path) {
            files.entry(path).or_insert(empty);
        }
    }
    Ok(files)
}

fn as_lists(commands: &Commands) -> Value {
    commands.named().into_iter().map(|(key, list)| (key, json!(**list))).collect()
}
