//! Where things go in a package, and the files that the program writes for it.

use serde_json::Value;

use super::InstalledTools;
use crate::syntax::{FileTree, Source};
use crate::util::template;

/// The conventions of a language's packages.
pub trait Layout: Sync {
    /// Written by the program or able to steer the test runner, so never taken from a module.
    fn is_reserved(&self, path: &str) -> bool;
    /// What its tools leave behind, as in .gitignore. Plain files are not ignored there, since people commit them.
    fn ignore_patterns(&self) -> &'static [&'static str];
    /// Where tests may be. The first is an example.
    fn test_paths(&self) -> &'static [&'static str];
    fn default_paths(&self, name: &str) -> Vec<String>;
    /// What the package is called, given the task's name as a slug.
    fn package_name(&self, slug: &str) -> String {
        slug.replace('_', "-")
    }
    /// Where modules write the manifests: the lines without which their files would not be part of the build.
    fn joining_lines(&self, _tree: &FileTree) -> Vec<Source> {
        Vec::new()
    }
    /// The shared files for a tree. They replace any that it has.
    fn scaffold(&self, tree: &FileTree, description: &str, tools: Option<&InstalledTools>) -> Vec<Source>;
}

pub fn manifest(path: &str, template: &str, values: Value) -> Source {
    (path.to_owned(), template::render(template, values).expect("the templates are tested"))
}
