//! Python environments, kept under the autoknit home. They hold the test tools, declared packages and dsh itself.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Environment, Recipe, Registry, Sandbox};
use crate::util::error::Exit;

/// The Python interpreter that projects are run with.
#[derive(Clone, Debug)]
pub struct Python {
    pub executable: PathBuf,
    pub version: String,
}

impl Python {
    /// The real interpreter behind `python3`, which may be a shim or part of another environment.
    pub async fn find() -> Result<Self> {
        let script = "import os, sys; assert sys.version_info >= (3, 10); \
                      print(sys.version.split()[0], os.path.realpath(sys._base_executable))";
        let output = tokio::process::Command::new("python3").args(["-I", "-S", "-c", script]).output().await;
        let answer = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
        let (version, executable) = answer.trim().split_once(' ').ok_or_else(|| {
            Exit::NotReady.because("there is no python3 of version 3.10 or later on PATH", "Install Python 3.11.")
        })?;
        Ok(Self { executable: executable.into(), version: version.to_owned() })
    }

    pub fn prefix(&self) -> &Path {
        self.executable.ancestors().nth(2).unwrap_or(&self.executable)
    }

    /// Makes the environment a virtual one with these packages. `trial` is code that succeeds only if it works.
    pub async fn install(
        &self,
        environment: &Environment,
        sandbox: &Sandbox,
        packages: &[String],
        trial: &str,
    ) -> Result<Result<(), String>> {
        let (installation, root) = (environment.lock().await?, &environment.root);
        let caches = [("PIP_CACHE_DIR", "pip"), ("UV_CACHE_DIR", "uv")]
            .map(|(name, folder)| (name, Environment::cache().join(folder)));
        let (toolchain, settings) = ([self.prefix().to_owned()], ["PIP_", "UV_", "REQUESTS_CA"]);
        let mut base = installation.command(&[Registry::Python], &toolchain, &settings).variables(caches);
        base.cwd.clone_from(&base.scratch);
        let python = root.join("bin/python");
        let mut ways = Vec::new();
        if let Ok(uv) = which::which("uv") {
            let uv = base.clone().args([uv]);
            ways.push(vec![
                uv.clone().args(["venv", "--quiet", "--python"]).args([&self.executable, root]),
                uv.args(["pip", "install", "--quiet", "--compile-bytecode", "--python"]).args([&python]).args(packages),
            ]);
        }
        // pip also serves where uv fails: it reads pip.conf, which may name the only registry in reach.
        let pip = base.clone().args([&python]).args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
        ways.push(vec![
            base.clone().args([&self.executable]).args(["-I", "-m", "venv"]).args([root]),
            pip.args(packages),
        ]);
        let trial = base.args([&python]).args(["-I", "-c", trial]);
        installation.ensure(sandbox, Recipe { ways, trial, ..Recipe::default() }).await
    }
}
