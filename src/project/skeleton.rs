//! What follows for a new project's plan from who owns its manifests and tests.

use crate::spec::{Check, Module, Pattern, Plan};
use crate::syntax::Languages;
use crate::toolchain::Manifests;
use crate::toolchain::ecosystems::{enclosing, is_setting, language_of_manifest};
use crate::util::ModuleId;
use crate::util::text::{file_name, folder};

/// A path without a dot is a folder, except for these and for names in capitals, such as CHANGES.
const BARE_FILES: [&str; 6] = ["dockerfile", "containerfile", "makefile", "procfile", "license", "justfile"];

/// Fills in what a plan for a new project leaves unsaid.
pub fn complete(plan: &mut Plan) {
    let manifests = Manifests::of(plan);
    if manifests == Manifests::Repository {
        return;
    }
    let languages = Languages::of(plan, manifests == Manifests::Skeleton);
    for module in &mut plan.modules {
        // Nothing holds already in a new project, but settings and docs have no tests.
        let check = if has_no_tests(module, &languages) { Check::Unchanged } else { Check::Auto };
        module.acceptance.iter_mut().filter(|item| !item.is_manual()).for_each(|item| item.check = check);
    }
    if manifests == Manifests::Skeleton {
        depend_on_manifests(plan, &languages);
        let is_owned = plan.modules.iter().any(|module| module.owns_path(".gitignore"));
        let first = plan.modules.iter_mut().find(|module| !is_owned && manifests_of(module).next().is_some());
        first.into_iter().for_each(|module| module.owns.push(".gitignore".into()));
    }
}

pub fn manifests_of(module: &Module) -> impl Iterator<Item = &str> {
    // Django's marks a project's folder, but lists nothing.
    let is_manifest = |path: &&str| language_of_manifest(path).is_some() && file_name(path) != "manage.py";
    module.owns.iter().map(Pattern::as_str).filter(is_manifest)
}

/// The other modules that own a manifest around one of this module's paths. One that tells people how to run the project
/// needs all manifests.
pub fn owners_around<'a>(plan: &'a Plan, module: &Module) -> Vec<&'a ModuleId> {
    let is_around = |manifest: &str| {
        let is_inside =
            |path: &Pattern| enclosing(&[folder(manifest)], path.as_str()).is_some() && !is_setting(path.as_str());
        module.owns.iter().any(is_inside) || describes_the_project(module)
    };
    let others = plan.modules.iter().filter(|other| other.id != module.id);
    others.filter(|other| manifests_of(other).any(is_around)).map(|other| &other.id).collect()
}

/// Whether it writes the README, a Dockerfile or the settings of CI.
pub fn describes_the_project(module: &Module) -> bool {
    let describes = |path: &Pattern| {
        let path = path.as_str().to_lowercase();
        path.starts_with("readme")
            || path.starts_with(".git") && path.contains(['/', '-'])
            || path.contains("dockerfile")
    };
    module.owns.iter().any(describes)
}

/// A module without code needs nothing from those that it is said to depend on, so they can build on it instead.
fn depend_on_manifests(plan: &mut Plan, languages: &Languages) {
    for module in &mut plan.modules {
        if manifests_of(module).next().is_some() && module.owns.iter().all(|path| !may_be_code(path, languages)) {
            module.dependencies.clear();
        }
    }
    for index in 0..plan.modules.len() {
        for owner in Vec::from_iter(owners_around(plan, &plan.modules[index]).into_iter().cloned()) {
            let at = plan.modules.iter().position(|module| module.id == owner && !module.dependencies.is_empty());
            let is_downstream = at.is_some_and(|at| plan.graph().upstream(at).contains(&index));
            if !is_downstream && !plan.modules[index].dependencies.contains(&owner) {
                plan.modules[index].dependencies.insert(0, owner);
            }
        }
    }
}

/// Problems for the planner: code that would be checked without the manifest that installs its packages.
pub fn problems(plan: &Plan, languages: &Languages) -> Vec<String> {
    let mut problems = Vec::new();
    for module in &plan.modules {
        let has_code = module.owns.iter().any(|path| may_be_code(path, languages));
        if has_code && manifests_of(module).next().is_none() {
            let missing = owners_around(plan, module).into_iter().filter(|owner| !module.dependencies.contains(owner));
            problems.extend(missing.map(|owner| {
                format!("{} is built with {owner}'s manifests, so {owner} cannot depend on it; give those to a module that depends on nothing", module.id)
            }));
        }
        let needs_tests = module.automatic_items().any(|item| !item.is_unchanged());
        if needs_tests && !module.owns.iter().any(|path| may_be_a_test(path, languages)) {
            problems.push(format!("{}: `owns` has no place for its tests", module.id));
        }
    }
    problems
}

fn has_no_tests(module: &Module, languages: &Languages) -> bool {
    let is_prose = |pattern: &Pattern| {
        let path = pattern.as_str().to_lowercase();
        is_setting(&path)
            || path.starts_with("docs/")
            || is_a_bare_file(pattern)
            || [".md", ".rst", ".txt", ".yml", ".yaml"].iter().any(|ending| path.ends_with(ending))
    };
    let is_a_skeleton = languages.has_own_layout && manifests_of(module).next().is_some();
    module.owns.iter().all(is_prose) && !module.owns.iter().any(|path| languages.is_test(path.as_str()))
        || is_a_skeleton && !module.owns.iter().any(|path| may_be_a_test(path, languages))
}

/// It is a folder or a pattern that could hold code.
fn is_open(path: &Pattern) -> bool {
    let text = path.as_str();
    let is_for_others = is_setting(text)
        || text.starts_with("docs/")
        || ["public", "static"].contains(&file_name(text.trim_end_matches(['/', '*'])));
    (text.contains('*') || !file_name(text).contains('.')) && !is_a_bare_file(path) && !is_for_others
}

fn is_a_bare_file(path: &Pattern) -> bool {
    let name = file_name(path.as_str());
    let is_in_capitals =
        name.len() > 3 && name.chars().all(|letter| letter.is_ascii_uppercase() || "-_".contains(letter));
    is_in_capitals || BARE_FILES.contains(&name.to_lowercase().as_str())
}

fn may_be_code(path: &Pattern, languages: &Languages) -> bool {
    is_open(path) || languages.is_code(path.as_str()) && !is_setting(path.as_str())
}

fn may_be_a_test(path: &Pattern, languages: &Languages) -> bool {
    is_open(path) || languages.is_test(path.as_str()) && !is_setting(path.as_str())
}
