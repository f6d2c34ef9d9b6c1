//! Installs a Rust crate.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;

use super::{cargo, cargo_toml, clippy};
use crate::git::Folder;
use crate::sandbox::{Recipe, Registry, cargo_home};
use crate::toolchain::installer::{Variables, env_vars, is_plain_package};
use crate::toolchain::program::Program;
use crate::toolchain::{InstallRequest, InstalledTools, Installer};

const OLDEST: [u32; 2] = [1, 70];
pub const REGISTRY_VARIABLES: [&str; 2] = ["CARGO_HTTP_", "CARGO_NET_"];

/// cargo, which also compiles the dependencies once for all checks.
pub struct Cargo;

#[async_trait]
impl Installer for Cargo {
    fn program(&self) -> Program {
        Program { name: "rustc", cure: "Install Rust with cargo, for instance by rustup." }
    }

    async fn version(&self) -> Result<String> {
        self.program().version(&["--version"], OLDEST).await
    }

    fn is_dependency(&self, text: &str) -> bool {
        let mut parts = text.split('+');
        let first = parts.next().unwrap_or_default();
        let (name, version) = first.split_once('@').unwrap_or((first, "1"));
        is_plain_package(name, "_-")
            && is_plain_package(version.trim_start_matches(['=', '^', '~']), ".-")
            && parts.all(|feature| is_plain_package(feature, "_-"))
    }

    async fn install(&self, request: &InstallRequest) -> Result<Result<InstalledTools, String>> {
        let (version, tools) = toolchain().await?;
        let environment = request.environment(&version);
        let (installation, home) = (environment.lock().await?, environment.root.clone());
        let mut step = installation
            .command(&[Registry::Cargo], &tools.roots, &REGISTRY_VARIABLES)
            .variables(tools.variables.clone())
            .variables([("CARGO_TARGET_DIR", home.join("target"))]);
        let mut tools = InstalledTools { home, ..tools };

        let mut recipe = Recipe {
            ways: vec![Vec::new()],
            trial: cargo(&tools, step.clone()).args(["--version"]),
            ..Recipe::default()
        };
        std::fs::create_dir_all(cargo_home())?;
        step.writable.push(cargo_home());
        if !request.dependencies.is_empty() {
            let cargo = cargo(&tools, step.clone());
            let add = |package: &String| {
                let (name, features) = package.split_once('+').unwrap_or((package, ""));
                cargo.clone().args(["add", "--quiet", name, "--features", &features.replace('+', ",")])
            };
            let values = json!({"name": "autoknit_packages", "goal": "", "dependencies": "", "dev_dependencies": ""});
            recipe = Recipe {
                files: vec![("Cargo.toml", cargo_toml(values).1), ("src/lib.rs", String::new())],
                ways: vec![
                    request.dependencies.iter().map(add).chain([cargo.clone().args(["fetch", "--quiet"])]).collect(),
                ],
                warm_up: vec![
                    cargo.clone().args(["test", "--no-run", "--offline"]),
                    clippy(&tools, step).args(["--offline"]),
                ],
                trial: cargo.args(["fetch", "--offline"]),
            };
        }
        let outcome = installation.ensure(request.sandbox, recipe).await?;
        tools.variables.extend(env_vars([("CARGO_NET_OFFLINE", "true")]));
        Ok(outcome.map(|()| tools))
    }

    fn activate(&self, tools: &InstalledTools, tree: &Folder, scratch: &Folder) -> Result<Variables> {
        // It keeps cargo to the versions that are already compiled.
        let lock = tools.read("Cargo.lock");
        if !lock.is_empty() {
            tree.write("Cargo.lock", lock.as_bytes(), false)?;
        }
        lend_build_cache(&tools.home, scratch)
    }
}

/// The user's toolchain, and what tells it from others. Its cargo home is the user's own, for its registry settings.
pub async fn toolchain() -> Result<(String, InstalledTools)> {
    let (version, root) = (Cargo.version().await?, PathBuf::from(Cargo.program().ask(&["--print", "sysroot"]).await?));
    let mut variables = env_vars([("CARGO_PROFILE_DEV_DEBUG", "0"), ("CARGO_INCREMENTAL", "0"), ("RUSTC_WRAPPER", "")]);
    variables.extend([
        ("CARGO_HOME".into(), cargo_home().into()),
        ("RUSTUP_TOOLCHAIN".into(), root.clone().into()),
        ("RUSTC".into(), root.join("bin/rustc").into()),
    ]);
    let (path, roots) = (vec![root.join("bin")], vec![root.clone(), cargo_home()]);
    Ok((format!("{version} {root:?}"), InstalledTools { path, roots, variables, ..InstalledTools::default() }))
}

pub fn lend_build_cache(home: &Path, scratch: &Folder) -> Result<Variables> {
    scratch.mirror("cargo-target", &home.join("target"), usize::MAX)?;
    Ok(vec![("CARGO_TARGET_DIR".into(), scratch.path().join("cargo-target").into())])
}
