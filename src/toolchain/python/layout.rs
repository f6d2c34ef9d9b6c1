//! Lays out a Python package.

use std::collections::BTreeSet;

use serde_json::json;

use crate::syntax::python::PythonSyntax;
use crate::syntax::{FileNaming, FileTree, Source};
use crate::toolchain::ecosystems::without_version;
use crate::toolchain::layout::manifest;
use crate::toolchain::{InstalledTools, Layout};
use crate::util::text::{file_name, folder, words};

/// `src/`, `tests/` and a pyproject.toml.
pub struct PythonLayout;

impl Layout for PythonLayout {
    fn is_reserved(&self, path: &str) -> bool {
        let (name, is_near_the_top) = (file_name(path), path.matches('/').count() <= 1);
        let settings = ["pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "pyproject.toml"];
        ["conftest.py", "setup.py"].contains(&path)
            || is_near_the_top && settings.contains(&name.trim_start_matches('.'))
            || is_near_the_top && ["sitecustomize.py", "usercustomize.py", "pytest.py"].contains(&name)
    }

    fn ignore_patterns(&self) -> &'static [&'static str] {
        &[
            "__pycache__/",
            "*.pyc",
            "*.egg-info/",
            "*.dist-info/",
            ".pytest_cache/",
            ".ruff_cache/",
            ".mypy_cache/",
            ".hypothesis/",
            ".venv/",
            "/build/",
            ".coverage",
        ]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["tests/test_*.py", "test_*.py", "t*/**/test_*.py", "t*/**/*_test.py", "e2e/**/test_*.py"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("src/{name}/"), format!("tests/{name}/"), format!("tests/test_{name}.py")]
    }

    fn scaffold(&self, tree: &FileTree, description: &str, _: Option<&InstalledTools>) -> Vec<Source> {
        let sources = tree.under("src").filter(|path| PythonSyntax.is_code(path));
        let packages: BTreeSet<&str> =
            sources.flat_map(|path| path.match_indices('/').skip(1).map(|(end, _)| &path[..end])).collect();
        // Importing it must not run it, and `main` must need no argument.
        let has_main = |package: &&&str| {
            let source = (tree.read)(&format!("{package}/__main__.py"));
            let binds = |line: &str| {
                line.starts_with("def main(") || line.starts_with("from ") && words(line).last() == Some("main")
            };
            source.lines().any(binds) && source.contains("__name__") && source.contains("main()")
        };
        let commands = packages
            .iter()
            .filter(|package| folder(package) == "src")
            .filter(has_main)
            .map(|package| file_name(package));
        let mut for_tests = tree.dev_dependencies.clone();
        if tree.dependencies.iter().all(|name| without_version(name) != "pytest") {
            for_tests.insert(0, "pytest>=8".into());
        }
        let packages_at_run_time = Vec::from_iter(tree.dependencies.iter().filter(|name| !for_tests.contains(name)));
        let values = json!({"name": tree.package, "goal": description, "packages": packages_at_run_time, "for_tests": for_tests, "commands": commands.collect::<Vec<_>>()});
        let inits = packages
            .iter()
            .map(|package| format!("{package}/__init__.py"))
            .filter(|path| !tree.paths.contains(path.as_str()));
        let shared = [
            manifest("pyproject.toml", include_str!("pyproject.toml.jinja"), values),
            ("conftest.py".into(), include_str!("conftest.py").into()),
        ];
        shared.into_iter().chain(inits.map(|path| (path, String::new()))).collect()
    }
}
