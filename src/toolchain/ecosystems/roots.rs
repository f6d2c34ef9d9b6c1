//! Which projects of a repository a task concerns.

use serde_json::Value;

use super::folder::texts;
use super::{ALL, Ecosystem, ProjectFolder};
use crate::spec::Pattern;
use crate::syntax::Languages;
use crate::util::text::{folder, joined, resolved};

/// Manifests in these are samples, and no projects.
pub(super) const NOT_PROJECTS: [&str; 7] =
    ["fixtures", "testdata", "node_modules", "vendor", "test", "tests", "__tests__"];
/// Where nothing says which projects are meant.
const MAX_GUESSED: usize = 4;

/// A folder with a manifest, whose commands are run there.
#[derive(Clone)]
pub struct ProjectRoot {
    pub path: String,
    pub(super) ecosystem: &'static dyn Ecosystem,
}

impl ProjectRoot {
    pub fn is_for(&self, language: &str) -> bool {
        self.ecosystem.languages().contains(&language)
    }

    /// Whether the file is its manifest.
    pub fn is_made_by(&self, path: &str) -> bool {
        self.ecosystem.makes_a_project(path) && folder(path) == self.path
    }

    /// Whether the file is in its folder, and in its language.
    pub fn holds(&self, path: &str) -> bool {
        self.ecosystem.is_code(path) && enclosing(&[&self.path], path).is_some()
    }
}

impl PartialEq for ProjectRoot {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.ecosystem.is(other.ecosystem)
    }
}

impl std::fmt::Display for ProjectRoot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} in ./{}", self.ecosystem.name(), self.path)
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
        while let Some(dependant) =
            projects.iter().find(|root| !chosen.contains(root) && uses_any(top.at(root), ecosystem, &chosen))
        {
            chosen.push(dependant);
        }
        chosen.sort_unstable();
        chosen.dedup();
        roots.extend(chosen.into_iter().map(|path| ProjectRoot { path: path.to_owned(), ecosystem }));
    }
    (roots, absent)
}

/// Every project of a repository.
pub fn all_roots(top: ProjectFolder) -> Vec<ProjectRoot> {
    let of_ecosystem =
        |ecosystem| projects(top, ecosystem).into_iter().map(move |path| ProjectRoot { path: path.into(), ecosystem });
    ALL.into_iter().flat_map(of_ecosystem).collect()
}

pub(super) fn roots_of<'a>(
    roots: &'a [ProjectRoot],
    ecosystem: &'static dyn Ecosystem,
) -> impl Iterator<Item = &'a str> {
    roots.iter().filter(move |root| root.ecosystem.is(ecosystem)).map(|root| root.path.as_str())
}

/// The folders around a file, from the top of the repository.
pub(super) fn folders_around(file: &str) -> impl Iterator<Item = &str> + Clone {
    file.match_indices('/').map(|(end, _)| &file[..end]).chain([""])
}

/// Every folder with one of the ecosystem's manifests, outermost first.
pub(super) fn with_manifests<'a>(top: ProjectFolder<'a>, ecosystem: &dyn Ecosystem) -> Vec<&'a str> {
    let mut folders: Vec<&str> = top.paths().filter(|path| ecosystem.makes_a_project(path)).map(folder).collect();
    folders.sort_by_key(|folder| (folder.len(), *folder));
    folders.dedup();
    folders
}

/// Those that are no member of a workspace.
fn projects<'a>(top: ProjectFolder<'a>, ecosystem: &dyn Ecosystem) -> Vec<&'a str> {
    let mut projects = Vec::new();
    for root in with_manifests(top, ecosystem) {
        let outer = enclosing(&projects, root);
        if !outer.is_some_and(|outer| ecosystem.has_member(top.at(outer), root[outer.len()..].trim_start_matches('/')))
        {
            projects.push(root);
        }
    }
    projects
}

/// Whether a workspace's list of globs takes in a folder.
pub(super) fn is_among(folder: &str, globs: &Value) -> bool {
    let matches = |glob: &str| Pattern::from(joined(glob.trim_end_matches('/'), "a.b")).matches(&joined(folder, "a.b"));
    let (left_out, taken): (Vec<&str>, Vec<&str>) = texts(globs).into_iter().partition(|glob| glob.starts_with('!'));
    taken.into_iter().any(matches) && !left_out.into_iter().any(|glob| matches(&glob[1..]))
}

/// Whether a project's manifests lead to one of `others` by a relative path, or a go.work joins them.
fn uses_any(project: ProjectFolder, ecosystem: &dyn Ecosystem, others: &[&str]) -> bool {
    let manifests: String = ecosystem.manifests().iter().map(|name| project.read(name)).collect();
    let mut ways = manifests.split(['"', '\'', ':', ' ', '\n', '[']).filter(|word| word.starts_with(".."));
    let is_joined =
        !others.is_empty() && project.has("go.mod") && ecosystem.is_code("a.go") && project.at("").has("go.work");
    // One inside the project that it uses is a sample or a fuzzer, with no tests to protect.
    let is_used = |place: String| {
        others.contains(&place.as_str()) && (project.has("go.mod") || enclosing(&[&place], project.root).is_none())
    };
    is_joined || ways.any(|way| resolved(project.root, way).is_some_and(is_used))
}

/// The innermost of the folders that holds the path.
pub fn enclosing<'a>(folders: &[&'a str], path: &str) -> Option<&'a str> {
    let holds = |folder: &&str| {
        folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    folders.iter().copied().filter(holds).max_by_key(|folder| folder.len())
}
