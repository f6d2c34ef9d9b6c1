//! Installs a Python package.

use anyhow::Result;
use async_trait::async_trait;

use crate::git::Folder;
use crate::sandbox::venv;
use crate::toolchain::installer::{Variables, is_archive, is_plain_package};
use crate::toolchain::program::Program;
use crate::toolchain::{InstallRequest, InstalledTools, Installer};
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
        let packages = [&TOOLS.map(String::from)[..], request.dependencies].concat();
        let trial = "import pytest, ruff.__main__ as ruff; ruff.find_ruff_bin()";
        let outcome = python.install(&environment, request.sandbox, &packages, trial).await?;
        let (home, roots) = (environment.root, vec![python.prefix().to_owned()]);
        Ok(outcome.map(|()| InstalledTools { path: vec![home.join("bin")], home, roots, ..InstalledTools::default() }))
    }

    fn activate(&self, _: &InstalledTools, tree: &Folder, _: &Folder) -> Result<Variables> {
        Ok(vec![("PYTHONPATH".into(), tree.path().join("src").into()), ("PYTHONDONTWRITEBYTECODE".into(), "1".into())])
    }
}
