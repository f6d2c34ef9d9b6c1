//! Lays out a Go module.

use crate::syntax::{FileTree, Source};
use crate::toolchain::{InstalledTools, Layout};
use crate::util::text::file_name;

/// A go.mod, and a folder for each package.
pub struct GoLayout;

impl Layout for GoLayout {
    fn is_reserved(&self, path: &str) -> bool {
        ["go.mod", "go.sum", "go.work", "go.work.sum"].contains(&file_name(path)) || path.starts_with("vendor/")
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &["*.test"]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["**/*_test.go"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("{name}/")]
    }

    fn package_name(&self, slug: &str) -> String {
        // A module may not take the name of a standard package.
        let is_taken = include_str!("standard.txt").split_whitespace().any(|name| name == slug);
        slug.replace('_', "-") + if is_taken { "-app" } else { "" }
    }

    fn scaffold(&self, tree: &FileTree, _: &str, tools: Option<&InstalledTools>) -> Vec<Source> {
        let [installed, sums] =
            ["go.mod", "go.sum"].map(|name| tools.map(|tools| tools.read(name)).unwrap_or_default());
        let is_declared = |line: &str| {
            let module = line.trim().trim_start_matches("require ").split(' ').next().unwrap_or_default();
            tree.dependencies.iter().any(|package| package.starts_with(module))
        };
        let lines = installed
            .lines()
            .skip(1)
            .map(|line| if is_declared(line) { line.trim_end_matches(" // indirect") } else { line });
        let rest = if installed.is_empty() { "\ngo 1.22".to_owned() } else { lines.collect::<Vec<_>>().join("\n") };
        let mut files = vec![("go.mod".into(), format!("module {}\n{rest}\n", tree.package))];
        if !sums.is_empty() {
            files.push(("go.sum".into(), sums));
        }
        files
    }
}
