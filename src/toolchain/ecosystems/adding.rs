//! The commands that add packages to a project, with its own package manager.

use anyhow::Result;
use indexmap::IndexMap;

use super::roots::{enclosing, roots_of, with_manifests};
use super::{ProjectFolder, ProjectRoot, in_folder, is_manifest, of_language};
use crate::git::{Files, Folder};
use crate::journal::NewPackage;
use crate::syntax::Source;
use crate::util::text::joined;

/// For each package that its manifest lacks. The error says why there is none.
pub(super) fn add_commands(
    top: ProjectFolder,
    roots: &[ProjectRoot],
    packages: &[NewPackage],
) -> Vec<Result<String, String>> {
    let mut commands = IndexMap::new();
    for package in packages {
        let refuse = |why: String| format!("{} cannot be added: {why}. Add it yourself, and commit that", package.name);
        let Some(ecosystem) = of_language(&package.language) else {
            return vec![Err(refuse(format!("no package manager is known for {}", package.language)))];
        };
        let roots: Vec<&str> = roots_of(roots, ecosystem).collect();
        let root = enclosing(&roots, &package.near).or(roots.first().copied()).unwrap_or_default();
        let members = with_manifests(top, ecosystem);
        let member = enclosing(&members, &package.near).and_then(|member| member.strip_prefix(root));
        let member = member.unwrap_or_default().trim_start_matches('/');
        // The plan and several executors may ask for one package. The last version that is named counts.
        let name = without_version(&package.name);
        let key = (ecosystem.languages(), joined(root, member), name, package.is_dev);
        let is_repeated = commands.contains_key(&key) && name == package.name;
        if !is_repeated && !ecosystem.lists(top.at(root), member, package) {
            let command = ecosystem.add_command(top.at(root), member, package);
            commands.insert(key, command.map(|command| in_folder(root, &command)).map_err(refuse));
        }
    }
    commands.into_values().collect()
}

/// Whether any manifest of the package's language names it, in whatever version.
pub fn is_listed(top: ProjectFolder, package: &NewPackage) -> bool {
    let name = without_version(&package.name).split(['[', '+']).next().unwrap_or_default();
    let (package, Some(ecosystem)) =
        (NewPackage { name: name.into(), ..package.clone() }, of_language(&package.language))
    else {
        return false;
    };
    with_manifests(top, ecosystem).into_iter().any(|folder| ecosystem.lists(top.at(folder), "", &package))
}

/// The `@` of a scope is part of the name.
pub fn without_version(package: &str) -> &str {
    let end = package.char_indices().skip(1).find(|(_, c)| "<>=!~@ ".contains(*c));
    end.map_or(package, |(end, _)| &package[..end])
}

/// A lock that the repository does not keep is not forced on it, but Go cannot do without its sums.
pub(super) fn changed_manifests(tree: &Folder, before: &Files) -> Result<Vec<Source>> {
    let sums = before.keys().filter_map(|path| Some(format!("{}go.sum", path.strip_suffix("go.mod")?)));
    let mut paths: Vec<String> = before.keys().filter(|path| is_manifest(path)).cloned().chain(sums).collect();
    paths.retain(|path| tree.has(path) && tree.blob(path) != before.get(path).copied());
    paths.into_iter().map(|path| Ok((path.clone(), String::from_utf8(tree.read(&path)?)?))).collect()
}
