//! Installs a Python package.

use anyhow::Result;
use async_trait::async_trait;

use crate::git::Folder;
use crate::sandbox::venv;
use crate::toolchain::installer::{Variables, is_archive, is_plain_package};
use crate::toolchain::program::Program;
use crate::toolchain::{ExistingRepository, InstallRequest, InstalledTools, Installer};
use crate::util::error::Exit;

const TOOLS: [&str; 2] = ["pytest>=8,<10", "ruff>=0.6"];

/// A virtual environment, filled by uv or pip.
pub struct Pip;

#[async_trait]
impl Installer for Pip {
    fn program(&self) -> Program {
        Program { name: "python3", cure: "Install Python 3.11." }
    }

    async fn version(&self) -> Result<String> {
        let python = venv::Python::find().await?;
        let has_pip = self.program().ask(&["-I", "-c", "import ensurepip"]).await.is_ok();
        let installer = which::which("uv").map(|_| "uv").ok().or(has_pip.then_some("pip")).ok_or_else(|| {
            Exit::NotReady.because("this Python cannot make environments", "Install uv, or on Debian python3-venv.")
        })?;
        Ok(format!("Python {}, with {installer}", python.version))
    }

    fn is_dependency(&self, text: &str) -> bool {
        let name = text.split(['[', '<', '>', '=', '!', '~', ' ']).next().unwrap_or_default();
        is_plain_package(text, "._-[],<>=!~* ") && !is_archive(name)
    }

    async fn install(&self, request: &InstallRequest) -> Result<Result<InstalledTools, String>> {
        let python = venv::Python::find().await?;
        let environment = request.environment(&format!("{python:?} {TOOLS:?}"));
        let mut packages = [&TOOLS.map(String::from)[..], request.dependencies].concat();
        if let Some(existing) = request.existing {
            // The repository may pin a pytest of its own.
            packages[0] = "pytest>=7".into();
            packages.extend(requirements(existing));
        }
        let trial = "import pytest, ruff.__main__ as ruff; ruff.find_ruff_bin()";
        let source = request.existing.map(|existing| existing.folder.path());
        let outcome = python.install(&environment, request.sandbox, &packages, trial, source).await?;
        let (home, roots) = (environment.root, vec![python.prefix().to_owned()]);
        Ok(outcome.map(|()| InstalledTools { path: vec![home.join("bin")], home, roots, ..InstalledTools::default() }))
    }

    fn activate(&self, tools: &InstalledTools, tree: &Folder, _: &Folder) -> Result<Variables> {
        // An existing repository is installed too, for its metadata. The tree must come before that copy.
        let roots = ["src", "lib", ""].into_iter().take(if tools.is_for_existing { 3 } else { 1 });
        Ok(vec![
            ("PYTHONPATH".into(), std::env::join_paths(roots.map(|root| tree.path().join(root))).unwrap_or_default()),
            ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
        ])
    }
}

/// What an existing repository says that it and its tests need.
fn requirements(existing: ExistingRepository) -> Vec<String> {
    let project: toml::Table = existing.read("pyproject.toml").and_then(|text| text.parse().ok()).unwrap_or_default();
    let group = |name: &str| project.get("dependency-groups")?.get(name)?.as_array().cloned();
    let group = ["test", "tests", "testing", "dev"].into_iter().find_map(group).unwrap_or_default();
    let files = [
        "requirements.txt",
        "requirements-test.txt",
        "test-requirements.txt",
        "requirements/tests.txt",
        "tests/requirements.txt",
    ];
    let listed: Vec<String> = files.into_iter().filter_map(|file| existing.read(file)).collect();
    let lines = listed.iter().flat_map(|text| text.lines()).chain(group.iter().filter_map(|entry| entry.as_str()));
    let named = lines
        .filter_map(|line| line.split([';', '#', '\\']).next())
        .map(str::trim)
        .filter(|line| Pip.is_dependency(line));
    let is_package =
        project.contains_key("project") || project.contains_key("build-system") || existing.folder.has("setup.py");
    named
        .map(String::from)
        .chain(is_package.then(|| format!("{}[test,tests,testing]", existing.folder.path().display())))
        .collect()
}
