//! Python: a `src/` layout, pytest and ruff.

mod hollow;
mod pytest;
mod scaffold;
mod suite;
mod symbols;
mod syntax;
mod tampering;
mod toolchain;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::{Bench, Language, Lint, Source, Suite, Symbol, SyntaxError, TestRun, Toolchain};
use crate::plan::{Module, Pattern, Plan};
use crate::process::Sandbox;

pub struct Python;

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn in_test_folder(path: &str) -> bool {
    path.starts_with("tests/") || path.starts_with("test/")
}

#[async_trait]
impl Language for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn planning_rules(&self) -> &'static str {
        include_str!("planning_rules.md")
    }

    fn coding_rules(&self) -> &'static str {
        include_str!("coding_rules.md")
    }

    fn is_code(&self, path: &str) -> bool {
        // Samples for tests to read may be broken on purpose.
        let in_data_folder = path.split('/').any(|name| ["fixtures", "data", "testdata", "samples"].contains(&name));
        path.ends_with(".py")
            && !(in_data_folder && in_test_folder(path) && !self.is_test(path) && file_name(path) != "conftest.py")
    }

    fn is_test(&self, path: &str) -> bool {
        let has_test_name = file_name(path).starts_with("test_") || path.ends_with("_test.py");
        path.ends_with(".py") && has_test_name && !path.starts_with("src/")
    }

    fn is_for_tests(&self, path: &str) -> bool {
        self.is_test(path) || in_test_folder(path) || file_name(path) == "conftest.py"
    }

    fn is_reserved(&self, path: &str) -> bool {
        let (path, settings) =
            (path.to_lowercase(), ["pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "pyproject.toml"]);
        let name = file_name(&path);
        ["conftest.py", ".gitignore", "setup.py"].contains(&path.as_str())
            || settings.contains(&path.trim_start_matches('.'))
            || settings.contains(&name.trim_start_matches('.')) && path.matches('/').count() == 1
            || ["sitecustomize.py", "usercustomize.py", "pytest.py"].contains(&name) && path.matches('/').count() <= 1
    }

    fn is_litter(&self, name: &str) -> bool {
        ["__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".hypothesis", ".venv", ".coverage", ".ds_store"]
            .contains(&name)
            || [".pyc", ".egg-info", ".dist-info"].iter().any(|ending| name.ends_with(ending))
    }

    fn default_paths(&self, name: &str) -> Vec<Pattern> {
        [format!("src/{name}/"), format!("tests/{name}/"), format!("tests/test_{name}.py")].map(Pattern::from).into()
    }

    fn plan_problems(&self, module: &Module) -> Vec<String> {
        let test_paths = ["**/test_*.py", "**/*_test.py"].map(Pattern::from);
        let outside_src = module.owns.iter().filter(|owned| !owned.as_str().starts_with("src/"));
        let can_hold_tests = outside_src.into_iter().any(|owned| test_paths.iter().any(|test| owned.meets(test)));
        let no_tests = (!can_hold_tests && module.automatic_items().next().is_some())
            .then(|| "`owns` has no place for its tests, such as tests/test_<name>.py".to_owned());
        let packages = module.environment.python_packages.iter().filter(|name| !toolchain::is_requirement(name));
        packages
            .map(|name| format!("`{name}` is not a package name with an optional version"))
            .chain(no_tests)
            .collect()
    }

    fn symbols(&self, source: &str) -> Result<Vec<Symbol>, SyntaxError> {
        symbols::extract(source)
    }

    fn contract_symbols(&self, contract: &str) -> Result<Vec<Symbol>, SyntaxError> {
        symbols::extract(contract).or_else(|error| symbols::extract(&syntax::with_colons(contract)).map_err(|_| error))
    }

    fn imports(&self, source: &str) -> Vec<(String, String)> {
        symbols::imports(source)
    }

    fn import_line(&self, path: &str, names: &[&str]) -> String {
        let module = path.strip_prefix("src/").unwrap_or(path).trim_end_matches(".py").trim_end_matches("/__init__");
        format!("from {} import {}", module.replace('/', "."), names.join(", "))
    }

    fn hollow(&self, source: &str) -> Option<String> {
        hollow::hollow(source)
    }

    fn read_tests(&self, files: &[Source]) -> Suite {
        suite::read(files)
    }

    fn tampering(&self, file: &Source) -> Vec<String> {
        tampering::tampering(file)
    }

    fn scaffold(&self, plan: &Plan, paths: &[&str]) -> Vec<Source> {
        scaffold::files(plan, paths)
    }

    fn test_command(&self) -> &'static str {
        "python -m pytest"
    }

    async fn check_tools(&self) -> Result<String> {
        toolchain::check().await
    }

    async fn prepare(&self, packages: &[String], sandbox: &Sandbox, time_limit: Duration) -> Result<Toolchain> {
        toolchain::prepare(packages, sandbox, time_limit).await
    }

    fn shell_variables(&self, root: &Path) -> Vec<(OsString, OsString)> {
        vec![("PYTHONPATH".into(), root.join("src").into()), ("PYTHONDONTWRITEBYTECODE".into(), "1".into())]
    }

    async fn run_tests(&self, bench: &Bench, files: &[&str], limit_per_test: Duration) -> Result<TestRun> {
        pytest::run(bench, files, limit_per_test).await
    }

    async fn lint(&self, bench: &Bench, files: &[&str]) -> Result<Vec<Lint>> {
        toolchain::lint(bench, files).await
    }
}
