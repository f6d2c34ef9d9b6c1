//! A repository's code, read: each file's declarations, and where each import leads.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::outlines;
use crate::git::{Files, Store};
use crate::syntax::{Import, ImportTarget, Languages, Outline, Symbol};
use crate::toolchain::Packages;
use crate::util::task_dir::TaskDir;
use crate::util::text::words;

/// A tree's declarations, and where each of its imports leads.
pub struct Index<'a> {
    pub languages: &'a Languages,
    pub files: &'a Files,
    pub outlines: BTreeMap<&'a str, Outline>,
    pub links: Vec<Link<'a>>,
    pub dead_ends: Vec<DeadEnd<'a>>,
    store: &'a Store,
}

/// An import that leads to a file of the same tree.
pub struct Link<'a> {
    pub file: &'a str,
    pub line: usize,
    pub origin: &'a str,
    /// None when the file or package is imported whole.
    pub name: Option<String>,
}

/// An import that leads nowhere.
pub struct DeadEnd<'a> {
    pub file: &'a str,
    pub import: Import,
    pub lack: Lack<'a>,
}

/// What a dead-end import asks for in vain.
pub enum Lack<'a> {
    Package,
    /// Without its ending.
    File(String),
    Name(Vec<&'a str>, String),
}

impl<'a> Index<'a> {
    /// With `keep`, what was parsed is cached in the task directory for the next time.
    pub fn new(dir: &TaskDir, packages: &'a Packages, store: &'a Store, files: &'a Files, keep: bool) -> Result<Self> {
        let languages = &packages.languages;
        let outlines = outlines::read(dir, languages, store, files, keep)?;
        let mut index = Self { languages, files, outlines, links: Vec::new(), dead_ends: Vec::new(), store };
        (index.links, index.dead_ends) = index.follow_imports(packages);
        Ok(index)
    }

    pub fn text(&self, path: &str) -> String {
        self.store.text_at(self.files, path)
    }

    /// The declarations of everything but tests.
    pub fn symbols(&self) -> impl Iterator<Item = (&'a str, &Symbol)> {
        let sources = self.outlines.iter().filter(|(path, _)| !self.languages.is_for_tests(path));
        sources.flat_map(|(path, outline)| outline.symbols.iter().map(move |symbol| (*path, symbol)))
    }

    /// For each file, those that import from it.
    pub fn importers(&self) -> HashMap<&'a str, BTreeSet<&'a str>> {
        let mut importers: HashMap<_, BTreeSet<_>> = HashMap::new();
        for link in self.links.iter().filter(|link| link.origin != link.file) {
            importers.entry(link.origin).or_default().insert(link.file);
        }
        importers
    }

    fn follow_imports(&self, packages: &Packages) -> (Vec<Link<'a>>, Vec<DeadEnd<'a>>) {
        let (paths, text) = (self.files.keys().map(String::as_str).collect(), |path: &str| self.text(path));
        let (mut links, mut dead_ends, mut offers) = (Vec::new(), Vec::new(), Offers::default());
        for package in packages.iter() {
            let (language, tree) = (package.toolchain.language, packages.tree(package, &paths, &text));
            let resolve = language.resolver(&tree);
            let own = self.outlines.iter().filter(|(path, _)| language.is_code(path));
            for (file, import) in
                own.flat_map(|(file, outline)| outline.imports.iter().map(move |import| (*file, import)))
            {
                let lack = match resolve(file, import) {
                    ImportTarget::Outside => continue,
                    ImportTarget::Missing(path) => path.map_or(Lack::Package, Lack::File),
                    ImportTarget::Files(files, name) => {
                        let files: Vec<&str> =
                            files.iter().filter_map(|path| Some(self.files.get_key_value(*path)?.0.as_str())).collect();
                        match name.as_ref().map_or(files.first().copied(), |name| offers.origin(self, &files, name)) {
                            Some(origin) => {
                                links.push(Link { file, line: import.line, origin, name });
                                continue;
                            }
                            None => Lack::Name(files, name.unwrap_or_default()),
                        }
                    }
                };
                if !import.is_optional {
                    dead_ends.push(DeadEnd { file, import: import.clone(), lack });
                }
            }
        }
        (links, dead_ends)
    }
}

/// The names that files offer, worked out when they are first asked for.
#[derive(Default)]
struct Offers<'i> {
    declared: HashMap<&'i str, HashSet<&'i str>>,
    mentioned: HashMap<&'i str, HashSet<String>>,
}

impl<'i> Offers<'i> {
    /// A name that a file so much as mentions may be bound in a way that is not read here.
    fn origin<'a: 'i>(&mut self, index: &'i Index<'a>, files: &[&'a str], name: &str) -> Option<&'a str> {
        let outlines = || files.iter().filter_map(|path| Some((*path, index.outlines.get(path)?)));
        let offered = |outline: &'i Outline| {
            let imported = outline.imports.iter().filter_map(Import::local_name);
            outline.symbols.iter().map(|symbol| symbol.name.as_str()).chain(imported).collect()
        };
        let declaring = outlines()
            .find(|(path, outline)| self.declared.entry(path).or_insert_with(|| offered(outline)).contains(name));
        let may_offer = |(path, outline): &(&'a str, &Outline)| {
            let is_unknowable =
                outline.is_open || outline.error.is_some() || !words(name).eq([name]) || name.starts_with("__");
            is_unknowable
                || self
                    .mentioned
                    .entry(path)
                    .or_insert_with(|| words(&index.text(path)).map(String::from).collect())
                    .contains(name)
        };
        declaring.or_else(|| outlines().find(may_offer)).map(|(path, _)| path)
    }
}
