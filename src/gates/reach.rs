//! Which of an existing repository's tests a change can reach.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use crate::git::{Files, changed_paths};
use crate::project::{Index, Project};
use crate::syntax::{Source, Symbol};
use crate::util::text::{file_name, folder, terms};

const PROSE: [&str; 4] = [".md", ".rst", ".adoc", ".mdx"];
/// A test that has one of these may run code that it does not import.
const INDIRECT: [&str; 12] = [
    "subprocess",
    "spawn",
    "exec",
    "execa",
    "runpy",
    "importlib",
    "client",
    "request",
    "requests",
    "fetch",
    "urlopen",
    "django",
];

/// The files that import some changed ones, however indirectly.
pub struct Reach<'a> {
    project: &'a Project,
    pub changed: BTreeSet<String>,
    importers: HashSet<String>,
    /// Those that are known to import any of the repository's own code.
    linked: HashSet<String>,
    /// The new source files that no file imports, where imports tell.
    unimported: Vec<String>,
}

impl<'a> Reach<'a> {
    /// Of all that differs from the base.
    pub fn of_changes(project: &'a Project, files: &Files) -> Result<Self> {
        Self::new(project, files, changed_paths(&project.base.files, files))
    }

    /// Of the changes that can alter what the code did before. A new declaration does not, since nothing old uses it.
    pub fn of_altered_code(project: &'a Project, files: &Files) -> Result<Self> {
        let mut changed = changed_paths(&project.base.files, files);
        changed.retain(|path| !PROSE.iter().any(|ending| path.ends_with(ending)) && !only_adds(project, files, path));
        let unimported = Self::new(project, files, BTreeSet::new())?.unimported;
        // A new file that nothing imports is found by its place, as a migration is.
        changed.extend(unimported);
        Self::new(project, files, changed)
    }

    fn new(project: &'a Project, files: &Files, changed: BTreeSet<String>) -> Result<Self> {
        let index = Index::new(&project.spec.dir, &project.spec.packages, &project.store, files, true)?;
        let (direct, mut importers) = (index.importers(), HashSet::new());
        let mut open: Vec<&str> = changed.iter().map(String::as_str).collect();
        while let Some(path) = open.pop() {
            if importers.insert(path.to_owned()) {
                open.extend(direct.get(path).into_iter().flatten());
            }
        }
        let linked =
            index.links.iter().filter(|link| index.languages.is_source(link.origin)).map(|link| link.file.to_owned());
        let is_new = |path: &&String| {
            !project.base.files.contains_key(*path) && index.languages.is_source(path) && is_imported(project, path)
        };
        let unimported =
            files.keys().filter(is_new).filter(|path| !direct.contains_key(path.as_str())).cloned().collect();
        Ok(Self { project, importers, linked: linked.collect(), unimported, changed })
    }

    /// Whether imports tell all. They do not for data, nor in languages whose files share a package or crate.
    pub fn is_traceable(&self) -> bool {
        self.changed
            .iter()
            .all(|path| is_imported(self.project, path) || PROSE.iter().any(|ending| path.ends_with(ending)))
    }

    /// By its imports, or those of a conftest.py above it.
    pub fn imports_a_change(&self, test_file: &str) -> bool {
        let is_its_conftest = |path: &String| file_name(path) == "conftest.py" && test_file.starts_with(folder(path));
        self.importers.contains(test_file) || self.importers.iter().any(is_its_conftest)
    }

    /// When in doubt, it could.
    pub fn could_reach(&self, test_file: &str) -> bool {
        let is_indirect = || {
            terms(&self.project.base.text(&self.project.store, test_file)).any(|term| INDIRECT.contains(&term.as_str()))
        };
        !self.changed.is_empty()
            && (!self.is_traceable()
                || self.imports_a_change(test_file)
                || !self.linked.contains(test_file)
                || is_indirect())
    }
}

/// Whether other files can use this one only by importing it.
fn is_imported(project: &Project, path: &str) -> bool {
    project.spec.languages.of_file(path).is_some_and(|language| !language.is_named("rust") && !language.is_named("go"))
}

fn is_import(line: &str) -> bool {
    ["import ", "from ", "use ", "pub use ", "pub mod ", "mod "].iter().any(|start| line.starts_with(start))
}

/// A file's new declarations and import lines.
pub fn additions(project: &Project, old: &Files, file: &Source) -> (Vec<Symbol>, Vec<String>) {
    let (languages, before) = (&project.spec.languages, (file.0.clone(), project.store.text_at(old, &file.0)));
    let (old, mut new) = (languages.outline(&before).symbols, languages.outline(file).symbols);
    new.retain(|symbol| old.iter().all(|known| known.name != symbol.name));
    (new, file.1.lines().filter(|line| is_import(line) && !before.1.contains(line)).map(String::from).collect())
}

/// Whether a file of code is new, or has only gained whole declarations and imports.
fn only_adds(project: &Project, files: &Files, path: &str) -> bool {
    let (languages, before) = (&project.spec.languages, project.base.text(&project.store, path));
    if !languages.is_code(path) || !files.contains_key(path) {
        return false;
    }
    let mut now = (path.to_owned(), project.store.text_at(files, path));
    if languages.is_test(path) && languages.is_for_tests(path) || !project.base.files.contains_key(path) {
        let mut lines = now.1.lines();
        return file_name(path) != "conftest.py"
            && before.lines().all(|old| lines.any(|line| line == old || is_import(old) && is_import(line)));
    }
    let (symbols, imports) = additions(project, &project.base.files, &now);
    for symbol in symbols.iter().filter(|symbol| !symbol.is_member()) {
        now.1 = now.1.replacen(&symbol.source, "", 1);
    }
    let is_written = |line: &&str| !line.trim().is_empty();
    now.1
        .lines()
        .filter(is_written)
        .filter(|line| !imports.iter().any(|import| import == line))
        .eq(before.lines().filter(is_written))
}
