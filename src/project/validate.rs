//! Whether a plan can be built. Each problem is one line, for the planner or a person to act on.

use std::collections::HashSet;

use rayon::prelude::*;

use super::skeleton;
use crate::spec::{Graph, Module, Pattern, Plan, Prd, overlaps};
use crate::toolchain::ecosystems::is_setting;
use crate::toolchain::{self, Manifests, Packages};
use crate::util::text::clip;

const MAX_MODULES: usize = 2000;
const MAX_ITEMS: usize = 200;
const MAX_PATHS: usize = 500;
const MAX_LINES: u64 = 1_000_000;
const MAX_PROBLEMS: usize = 40;

pub fn plan(plan: &Plan, prd: &Prd, packages: &Packages) -> Vec<String> {
    if !(1..=MAX_MODULES).contains(&plan.modules.len()) {
        return vec![format!("a plan has 1 to {MAX_MODULES} modules, not {}", plan.modules.len())];
    }
    let mut problems = Vec::new();
    if plan.task.name.trim().is_empty() {
        problems.push("task.name is empty".into());
    }
    let mut ids = HashSet::new();
    for Module { id, .. } in &plan.modules {
        // Ids name folders and branches. The children of a split add letters to theirs.
        let is_plain = id.starts_with(|c: char| c.is_ascii_alphabetic())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !is_plain || id.len() > 40 || id.eq_ignore_ascii_case("head") {
            problems.push(format!("`{id}` is not an id such as m01"));
        } else if !ids.insert(id.to_lowercase()) {
            problems.push(format!("two modules have the id {id}"));
        }
    }
    let mut has_unknown_section = false;
    for module in &plan.modules {
        let unknown =
            module.covers.iter().filter(|title| !prd.has_section(title)).inspect(|_| has_unknown_section = true);
        problems.extend(
            unknown
                .map(|title| format!("{}: `covers` names \"{title}\", which is not a heading of the PRD", module.id)),
        );
    }
    problems.extend(modules(&plan.modules.iter().collect::<Vec<_>>(), 0, packages));
    let commands = &plan.task.commands;
    problems.extend(
        commands
            .report
            .iter()
            .filter_map(|path| Some(format!("task.commands.report {}", Pattern::from(path.as_str()).fault()?))),
    );
    match packages.manifests {
        Manifests::Template if commands.build.is_given() && commands.test.is_empty() => {
            problems.push("task.commands has `build` only beside `test`, or where a module owns the manifests".into());
        }
        Manifests::Skeleton if problems.is_empty() => problems.extend(skeleton::problems(plan, &packages.languages)),
        _ => {}
    }
    if problems.len() > MAX_PROBLEMS {
        let more = format!("and {} more", problems.len() - MAX_PROBLEMS);
        problems.splice(MAX_PROBLEMS.., [more]);
    }
    if has_unknown_section {
        let titles: Vec<_> = prd.titles().map(|title| format!("\"{title}\"")).collect();
        problems.push(match titles.is_empty() {
            true => "the PRD has no Markdown headings, so leave `covers` out".into(),
            false => format!("the PRD's headings are {}", clip(&titles.join(", "), 8000)),
        });
    }
    problems
}

/// Checks the modules from `first_new` on, alone and against all the others.
pub fn modules(all: &[&Module], first_new: usize, packages: &Packages) -> Vec<String> {
    let ids: HashSet<&str> = all.iter().map(|module| module.id.as_str()).collect();
    let of_module = |module: &&Module| -> Vec<String> {
        let unknown = module.dependencies.iter().filter(|id| !ids.contains(id.as_str()));
        let own = unknown.map(|id| format!("depends on `{id}`, which is not a module's id"));
        let own = own.chain(entry(module, packages)).chain(for_its_language(module, packages));
        own.map(|problem| format!("{}: {problem}", module.id)).collect()
    };
    let mut problems: Vec<String> = all[first_new..].par_iter().flat_map_iter(of_module).collect();
    for cycle in Graph::new(all.iter().map(|module| (&module.id, module.dependencies.as_slice()))).cycles() {
        let ids: Vec<&str> = cycle.into_iter().map(|index| all[index].id.as_str()).collect();
        problems.push(format!("dependency cycle: {}", ids.join(" → ")));
    }
    let owned = all.iter().flat_map(|module| module.owns.iter().take(MAX_PATHS).map(|path| (module.id.as_str(), path)));
    for [(a, a_path), (b, b_path)] in overlaps(owned.filter(|(_, path)| path.fault().is_none())) {
        problems.push(format!("{a} owns `{}` and {b} owns `{}`, which overlap", a_path.as_str(), b_path.as_str()));
    }
    problems
}

fn entry(module: &Module, packages: &Packages) -> Vec<String> {
    let basics = [
        (module.objective.trim().is_empty(), "`objective` is empty".to_owned()),
        (!(1..=MAX_ITEMS).contains(&module.acceptance.len()), format!("`acceptance` needs 1 to {MAX_ITEMS} items")),
        (module.acceptance.iter().any(|item| item.text.trim().is_empty()), "an acceptance item is empty".to_owned()),
        (module.owns.len() > MAX_PATHS, format!("`owns` has more than {MAX_PATHS} entries; name folders instead")),
        (module.lines() > MAX_LINES, format!("the estimate is over {MAX_LINES} lines")),
    ];
    let mut problems: Vec<String> =
        basics.into_iter().filter_map(|(is_wrong, problem)| is_wrong.then_some(problem)).collect();
    for path in &module.owns {
        let is_reserved =
            packages.is_reserved(path.as_str()) || packages.is_build_output(path.as_str().trim_end_matches('/'));
        let fault = path.fault().or(is_reserved.then_some("is reserved for the program; remove it"));
        problems.extend(fault.map(|fault| format!("`{}` in `owns` {fault}", path.as_str())));
    }
    for (file, contract) in &module.contract {
        if !module.owns_path(file) || Pattern::from(file.as_str()).fault().is_some() {
            problems.push(format!("the contract's file {file} is not in `owns`"));
        } else if packages.manifests == Manifests::Skeleton && is_setting(file) {
            continue;
        } else if let Some(error) =
            packages.languages.of_file(file).and_then(|language| language.contract_error(file, contract))
        {
            problems.push(format!("the contract for {file} does not parse: {error}"));
        }
    }
    problems
}

fn for_its_language(module: &Module, packages: &Packages) -> Vec<String> {
    let (languages, dependencies) = (&packages.languages, Vec::from_iter(module.environment.all_packages()));
    let needs_tests = module.automatic_items().any(|item| !item.is_unchanged());
    let Some(toolchain) = toolchain::named(&module.language) else {
        let (name, known) = (&module.language, toolchain::names().join(", "));
        let has_runner = packages.has_test_command
            || !needs_tests && packages.manifests == Manifests::Skeleton
            || languages.has_own_layout && toolchain::ecosystems::is_known_language(name);
        let problems = [
            (!has_runner, format!("the language `{name}` needs task.commands.test, since it is not one of {known}")),
            (!dependencies.is_empty(), format!("autoknit cannot install packages for `{name}`")),
        ];
        return problems.into_iter().filter_map(|(is_wrong, problem)| is_wrong.then_some(problem)).collect();
    };
    let wrong = dependencies.iter().filter(|name| !toolchain.installer.is_dependency(name));
    let mut problems: Vec<_> =
        wrong.map(|name| format!("`{name}` is not a package name with an optional version")).collect();
    let test_paths: Vec<Pattern> = toolchain.layout.test_paths().iter().copied().map(Pattern::from).collect();
    let holds_tests = |owned: &Pattern| match owned.as_str() {
        file if toolchain.language.is_code(file) && !file.contains('*') => languages.is_test(file),
        _ => test_paths.iter().any(|test| owned.meets(test)),
    };
    if needs_tests && !module.owns.iter().any(holds_tests) && !packages.test_runner.finds_its_own_tests() {
        problems.push(format!("`owns` has no place for its tests, such as {}", test_paths[0].as_str()));
    }
    let is_foreign =
        |file: &&String| !languages.is_code(file) && toolchain::ALL.iter().any(|other| other.language.is_code(file));
    let mut files = module.contract.keys();
    if !module.contract.is_empty() && files.clone().all(|file| is_foreign(&file)) {
        problems.extend(files.next().map(|file| format!("{file} is not {}; set `language`", module.language)));
    }
    problems
}
