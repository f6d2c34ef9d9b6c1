//! Which projects of a repository a task concerns.

use super::{ALL, Ecosystem, ProjectFolder};
use crate::syntax::Languages;
use crate::util::text::{file_name, folder};

/// Manifests in these are samples, and no projects.
const NOT_PROJECTS: [&str; 7] = ["fixtures", "testdata", "node_modules", "vendor", "test", "tests", "__tests__"];
/// Where nothing says which projects are meant.
const MAX_GUESSED: usize = 4;

/// A folder with a manifest, whose commands are run there.
#[derive(Clone)]
pub struct ProjectRoot {
    pub path: String,
    pub(super) ecosystem: &'static dyn Ecosystem,
}

impl std::fmt::Display for ProjectRoot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} in ./{}", self.ecosystem.languages()[0], self.path)
    }
}

/// The projects that hold these paths of these languages, those that depend on them, and those at the top that have tests.
/// Also says which of the last are left out, for want of their program.
pub fn find_roots(top: ProjectFolder, work: &[(&str, &str)]) -> (Vec<ProjectRoot>, Vec<String>) {
    let (mut roots, mut absent, languages) = (Vec::new(), Vec::new(), Languages::of_any_repository());
    for ecosystem in ALL {
        let projects = projects(top, ecosystem);
        let is_own = |(language, path): &&(&str, &str)| {
            ecosystem.is_code(path)
                || ecosystem.languages().contains(language) && !ALL.iter().any(|other| other.is_code(path))
        };
        let own: Vec<_> = work.iter().filter(is_own).collect();
        let mut chosen: Vec<&str> = own.iter().filter_map(|(_, path)| enclosing(&projects, path)).collect();
        if chosen.is_empty() && own.iter().any(|(language, _)| ecosystem.languages().contains(language)) {
            let is_elsewhere = own.iter().any(|(_, path)| ecosystem.is_code(path)) || projects.is_empty();
            chosen = if is_elsewhere { vec![""] } else { projects.iter().copied().take(MAX_GUESSED).collect() };
        }
        let has_tests =
            |path: &str| ecosystem.is_code(path) && languages.is_test(path) && enclosing(&projects, path) == Some("");
        if !chosen.contains(&"") && top.paths().any(has_tests) {
            match which::which(ecosystem.program(top)) {
                Ok(_) => chosen.push(""),
                Err(_) => {
                    absent.push(format!("the tests that need `{}`, which is not installed", ecosystem.program(top)))
                }
            }
        }
        let ways: Vec<String> =
            chosen.iter().filter(|root| !root.is_empty()).map(|root| format!("../{}", file_name(root))).collect();
        let is_dependant = |root: &&str| {
            let mut manifests = ecosystem.manifests().iter().map(|name| top.at(root).read(name));
            manifests.any(|text| ways.iter().any(|way| text.contains(way)))
        };
        chosen.extend(projects.iter().copied().filter(is_dependant));
        chosen.sort_unstable();
        chosen.dedup();
        roots.extend(chosen.into_iter().map(|path| ProjectRoot { path: path.to_owned(), ecosystem }));
    }
    (roots, absent)
}

/// Every folder with one of the ecosystem's manifests, outermost first.
pub(super) fn with_manifests<'a>(top: ProjectFolder<'a>, ecosystem: &dyn Ecosystem) -> Vec<&'a str> {
    let is_manifest = |path: &&str| {
        ecosystem.manifests().contains(&file_name(path)) && !path.split('/').any(|name| NOT_PROJECTS.contains(&name))
    };
    let mut folders: Vec<&str> = top.paths().filter(is_manifest).map(folder).collect();
    folders.sort_by_key(|folder| (folder.len(), *folder));
    folders.dedup();
    folders
}

/// Those that are no member of a workspace.
fn projects<'a>(top: ProjectFolder<'a>, ecosystem: &dyn Ecosystem) -> Vec<&'a str> {
    let (mut projects, mut workspaces) = (Vec::new(), Vec::new());
    for root in with_manifests(top, ecosystem) {
        if enclosing(&workspaces, root).is_none() {
            projects.push(root);
            workspaces.extend(ecosystem.is_workspace(top.at(root)).then_some(root));
        }
    }
    projects
}

/// The innermost of the folders that holds the path.
pub(super) fn enclosing<'a>(folders: &[&'a str], path: &str) -> Option<&'a str> {
    let holds = |folder: &&str| {
        folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    folders.iter().copied().filter(holds).max_by_key(|folder| folder.len())
}
