//! Imports, and the tree in which they are looked up.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::tree;
use crate::util::text::folder;

/// One name, or one whole file or package.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub line: usize,
    /// Where from, as written.
    pub source: String,
    pub name: Option<String>,
    /// What the importing file calls it, if not `name`.
    pub alias: Option<String>,
    /// The code may do without it, or may mean something else.
    pub is_optional: bool,
}

impl Import {
    pub(super) fn new(node: Node, source: &str, name: Option<&str>) -> Self {
        Self { line: tree::line(node), source: source.into(), name: name.map(String::from), ..Self::default() }
    }

    pub(super) fn called(self, alias: &str) -> Self {
        Self { alias: (!alias.is_empty()).then(|| alias.to_owned()), ..self }
    }

    pub fn local_name(&self) -> Option<&str> {
        self.alias.as_deref().or(self.name.as_deref())
    }
}

/// What an import refers to.
#[derive(Debug, PartialEq)]
pub enum ImportTarget<'a> {
    /// The files that it means, and the name that one of them must offer.
    Files(Vec<&'a str>, Option<String>),
    /// The standard library or a declared package, as far as can be told.
    Outside,
    /// The path, without its ending, that it would have here. None for a package that is not declared.
    Missing(Option<String>),
}

/// Looks up an import, given the importing file's path.
pub type Resolver<'a> = Box<dyn Fn(&str, &Import) -> ImportTarget<'a> + Sync + 'a>;

/// A repository's files, as one language sees them.
pub struct FileTree<'a> {
    pub paths: &'a BTreeSet<&'a str>,
    /// Empty for a file that is not written.
    pub read: &'a (dyn Fn(&str) -> String + Sync),
    /// Its own manifests say what is installed.
    pub has_own_layout: bool,
    /// The name of the package that they make up.
    pub package: &'a str,
    /// The packages that the plan and the executors have asked for, and those of them that only tests need.
    pub dependencies: Vec<String>,
    pub dev_dependencies: Vec<String>,
}

impl<'a> FileTree<'a> {
    pub fn first_of(&self, candidates: impl IntoIterator<Item = String>) -> Option<&'a str> {
        candidates.into_iter().find_map(|path| self.paths.get(path.as_str()).copied())
    }

    /// Everything in a folder, at any depth.
    pub fn under(&self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from = (std::ops::Bound::Included(start.as_str()), std::ops::Bound::Unbounded);
        self.paths.range::<str, _>(from).copied().take_while(move |path| path.starts_with(&start))
    }

    pub(super) fn directly_in(&self, parent: &str) -> impl Iterator<Item = &'a str> {
        self.under(parent).filter(move |path| folder(path) == parent)
    }
}
