//! The files that modules share.

use std::collections::BTreeSet;

use crate::base::text::{one_line, slug};
use crate::language::Source;
use crate::plan::Plan;

const CONFTEST: &str = r#""""Lets the programs that tests start import from src/ too."""

import os
from pathlib import Path

os.environ["PYTHONPATH"] = str(Path(__file__).parent / "src")
"#;

pub fn files(plan: &Plan, paths: &[&str]) -> Vec<Source> {
    let sources = paths.iter().filter(|path| path.starts_with("src/") && path.ends_with(".py"));
    let packages: BTreeSet<&str> =
        sources.flat_map(|path| path.match_indices('/').skip(1).map(|(end, _)| &path[..end])).collect();
    let shared = [
        ("pyproject.toml", pyproject(plan)),
        ("conftest.py", CONFTEST.to_owned()),
        (".gitignore", "__pycache__/\n*.egg-info/\n.pytest_cache/\n.ruff_cache/\n.venv/\n/build/\n".to_owned()),
    ];
    let inits = packages.into_iter().map(|package| (format!("{package}/__init__.py"), String::new()));
    shared.into_iter().map(|(path, text)| (path.to_owned(), text)).chain(inits).collect()
}

/// JSON strings and lists of them are TOML too.
fn pyproject(plan: &Plan) -> String {
    let name = Some(slug(&plan.task.name).replace('_', "-"))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "project".into());
    let description = serde_json::json!(one_line(&plan.task.goal.replace(char::is_control, " ")));
    let dependencies = serde_json::json!(plan.packages());
    format!(
        r#"[project]
name = "{name}"
version = "0.1.0"
description = {description}
dependencies = {dependencies}

[build-system]
requires = ["setuptools>=64"]
build-backend = "setuptools.build_meta"

[tool.setuptools.package-data]
"*" = ["**/*"]

[tool.pytest.ini_options]
pythonpath = ["src", ".", "tests"]
addopts = "--import-mode=importlib --ignore=src"
"#
    )
}
