//! Lays out a Rust crate.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::cargo_toml;
use crate::syntax::rust::{RustSyntax, module_file};
use crate::syntax::{FileNaming, FileTree, ImportRules, Source};
use crate::toolchain::{InstalledTools, Layout};
use crate::util::text::{file_name, folder, joined, words};

const STANDARD: [&str; 5] = ["std", "core", "alloc", "proc_macro", "test"];
const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for if impl in let loop macro match mod move mut override priv pub ref return self static struct super \
    trait true try type typeof unsafe unsized use virtual where while yield build deps examples incremental";

/// A Cargo.toml, and the `mod` lines that join the files of `src/`.
pub struct RustLayout;

impl Layout for RustLayout {
    fn is_reserved(&self, path: &str) -> bool {
        let settings = ["cargo.toml", "cargo.lock", "build.rs", "rust-toolchain", "rust-toolchain.toml", "clippy.toml"];
        settings.contains(&path.trim_start_matches('.'))
            || file_name(path) == "cargo.toml"
            || path.starts_with(".cargo/")
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &["/target/", "/Cargo.lock"]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["tests/*.rs", "tests/*/main.rs", "src/**/*.rs"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("src/{name}.rs"), format!("src/{name}/"), format!("tests/{name}.rs")]
    }

    fn package_name(&self, slug: &str) -> String {
        let is_taken = KEYWORDS.split_whitespace().chain(STANDARD).any(|name| name == slug);
        format!("{slug}{}", if is_taken { "_app" } else { "" })
    }

    fn joining_lines(&self, tree: &FileTree) -> Vec<Source> {
        let mut files = Vec::new();
        for root in tree.under("").filter(|path| file_name(path) == "Cargo.toml").map(folder) {
            let manifest: Value = toml::from_str(&(tree.read)(&joined(root, "Cargo.toml"))).unwrap_or_default();
            let package = manifest["package"]["name"].as_str().unwrap_or_default().replace('-', "_");
            let paths = tree.under(root).map(|path| path[root.len()..].trim_start_matches('/')).collect();
            let read = |path: &str| (tree.read)(&joined(root, path));
            let (dependencies, dev_dependencies) = Default::default();
            let own =
                FileTree { paths: &paths, read: &read, package: &package, dependencies, dev_dependencies, ..*tree };
            files.extend(mod_lines(&own, false).into_iter().map(|(path, text)| (joined(root, &path), text)));
        }
        files
    }

    fn scaffold(&self, tree: &FileTree, description: &str, tools: Option<&InstalledTools>) -> Vec<Source> {
        let installed = tools.map(|tools| tools.read("Cargo.toml")).unwrap_or_default();
        let all = installed.split_once("[dependencies]").map_or("", |(_, table)| table.trim());
        let is_dev = |line: &&str| {
            tree.dev_dependencies.iter().any(|name| name.split(['@', '+']).next() == line.split(' ').next())
        };
        let (for_tests, others): (Vec<&str>, Vec<&str>) = all.lines().partition(is_dev);
        let values = json!({"name": tree.package, "goal": description, "dependencies": others.join("\n"), "dev_dependencies": for_tests.join("\n")});
        [cargo_toml(values)].into_iter().chain(mod_lines(tree, true)).collect()
    }
}

/// Each file gets the `mod` line that its parent lacks, and a folder without a file of its own gets one.
fn mod_lines(tree: &FileTree, is_a_library: bool) -> Vec<Source> {
    let mut parents: BTreeMap<&str, BTreeSet<&str>> = [("src", BTreeSet::new())].into();
    for path in tree.under("src").filter(|path| RustSyntax.is_code(path) && !path.starts_with("src/bin/")) {
        let modules = std::iter::successors(Some(RustSyntax.namespace(path)), |module| Some(folder(module)));
        for module in modules.take_while(|module| !["src", "src/lib", "src/main"].contains(module)) {
            parents.entry(folder(module)).or_default().insert(file_name(module));
        }
    }
    let with_mod_lines = |(parent, children): (&str, BTreeSet<&str>)| {
        let path = if parent == "src" {
            "src/lib.rs".to_owned()
        } else {
            module_file(tree, parent).map_or(format!("{parent}/mod.rs"), String::from)
        };
        let own = (tree.read)(&path);
        let above = module_file(tree, folder(parent)).unwrap_or("src/lib.rs");
        // A module that is written inline names its own files.
        if !tree.paths.contains(path.as_str()) && (tree.read)(above).contains(&format!("mod {} {{", file_name(parent)))
        {
            return None;
        }
        let main = if parent == "src" { (tree.read)("src/main.rs") } else { String::new() };
        // A module of the command's own is not the library's, unless a test looks for it there.
        let is_tested = |name: &str| {
            tree.under("tests").any(|test| (tree.read)(test).contains(&format!("{}::{name}", tree.package)))
        };
        let is_lacking = |name: &&str| {
            words(name).eq([*name]) && !declares(&own, name) && (!declares(&main, name) || is_tested(name))
        };
        let line = |name: &str| match name {
            "tests" => "#[cfg(test)]\nmod tests;\n".to_owned(),
            _ => format!(
                "pub mod {}{name};\n",
                if KEYWORDS.split_whitespace().any(|word| word == name) { "r#" } else { "" }
            ),
        };
        let lines: String = children.into_iter().filter(is_lacking).map(line).collect();
        let gap = if own.is_empty() || lines.is_empty() { "" } else { "\n" };
        let is_missing = !tree.paths.contains(path.as_str()) && (is_a_library || parent != "src");
        (!lines.is_empty() || is_missing).then(|| (path, format!("{own}{gap}{lines}")))
    };
    parents.into_iter().filter_map(with_mod_lines).collect()
}

fn declares(source: &str, module: &str) -> bool {
    let forms = [format!("mod {module};"), format!("mod r#{module};"), format!("mod {module} {{")];
    source.lines().any(|line| !line.trim_start().starts_with("//") && forms.iter().any(|form| line.contains(form)))
}
