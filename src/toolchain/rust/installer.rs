//! Installs a Rust crate.

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;

use super::{cargo, cargo_toml, clippy};
use crate::git::Folder;
use crate::sandbox::{Command, Recipe, Registry, cargo_home};
use crate::toolchain::installer::{Variables, env_vars, is_plain_package};
use crate::toolchain::program::Program;
use crate::toolchain::{InstallRequest, InstalledTools, Installer};

const OLDEST: [u32; 2] = [1, 70];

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
        let (version, root) =
            (self.version().await?, PathBuf::from(self.program().ask(&["--print", "sysroot"]).await?));
        let environment = request.environment(&format!("{version} {root:?}"));
        let (installation, home) = (environment.lock().await?, environment.root.clone());
        // The user's own, for its registry settings. Only cargo's downloads may write there.
        let cargo_home = cargo_home();
        let roots = vec![root.clone(), cargo_home.clone()];
        let mut variables =
            env_vars([("CARGO_PROFILE_DEV_DEBUG", "0"), ("CARGO_INCREMENTAL", "0"), ("RUSTC_WRAPPER", "")]);
        variables.extend([
            ("CARGO_HOME".into(), cargo_home.clone().into()),
            ("RUSTUP_TOOLCHAIN".into(), root.clone().into()),
            ("RUSTC".into(), root.join("bin/rustc").into()),
        ]);
        let mut step = installation
            .command(Registry::Cargo, &roots, &["CARGO_HTTP_", "CARGO_NET_"])
            .variables(variables.clone())
            .variables([("CARGO_TARGET_DIR", home.join("target"))]);
        let tools = InstalledTools { home, path: vec![root.join("bin")], roots, ..InstalledTools::default() };

        let mut recipe = Recipe {
            ways: vec![Vec::new()],
            trial: cargo(&tools, step.clone()).args(["--version"]),
            ..Recipe::default()
        };
        std::fs::create_dir_all(&cargo_home)?;
        step.writable.push(cargo_home);
        if let Some(existing) = request.existing {
            step.readable.push(existing.folder.path().to_owned());
            let copy = Command { cwd: tools.home.join("source"), ..step.clone() };
            let cargo = cargo(&tools, copy.clone());
            // The repository's own crates are built afresh in each check.
            let forget = r#""$0" clean --offline $("$0" tree --offline --workspace --depth 0 --prefix none | awk 'NF { print "-p", $1 }')"#;
            recipe = Recipe {
                ways: vec![vec![
                    step.args(["cp", "-R"]).args([existing.folder.path()]).args(["source"]),
                    cargo.clone().args(["fetch", "--quiet"]),
                ]],
                warm_up: vec![
                    cargo.clone().args(["test", "--no-run", "--offline", "--workspace"]),
                    clippy(&tools, copy.clone()).args(["--offline", "--workspace"]),
                    copy.args(["/bin/sh", "-c", forget]).args([tools.program("cargo")]),
                ],
                trial: cargo.args(["fetch", "--offline"]),
                files: Vec::new(),
            };
        } else if !request.dependencies.is_empty() {
            let cargo = cargo(&tools, step.clone());
            let add = |package: &String| {
                let (name, features) = package.split_once('+').unwrap_or((package, ""));
                cargo.clone().args(["add", "--quiet", name, "--features", &features.replace('+', ",")])
            };
            let values = json!({"name": "autoknit_packages", "goal": "", "dependencies": ""});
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
        variables.extend(env_vars([("CARGO_NET_OFFLINE", "true")]));
        Ok(outcome.map(|()| InstalledTools { variables, ..tools }))
    }

    fn activate(&self, tools: &InstalledTools, tree: &Folder, scratch: &Folder) -> Result<Variables> {
        scratch.mirror("cargo-target", &tools.home.join("target"), usize::MAX)?;
        // It keeps cargo to the versions that are already compiled.
        let lock = tools.read(if tools.is_for_existing { "source/Cargo.lock" } else { "Cargo.lock" });
        if !lock.is_empty() && !tree.has("Cargo.lock") {
            tree.write("Cargo.lock", lock.as_bytes(), false)?;
        }
        Ok(vec![("CARGO_TARGET_DIR".into(), scratch.path().join("cargo-target").into())])
    }
}
