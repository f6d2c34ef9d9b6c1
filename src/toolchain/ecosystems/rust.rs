//! Cargo projects, with their workspaces and features.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;

use super::checkers::{Checks, RUST};
use super::folder::entries;
use super::roots::{is_among, with_manifests};
use super::scripts::steps_behind;
use super::{Ecosystem, FoundCommands, ProjectFolder, SetupTools, ToolRequest, ci, in_folder, shell_word};
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::{Environment, Registry, cargo_home};
use crate::toolchain::installer::{Variables, env_vars};
use crate::toolchain::rust::installer::{self, REGISTRY_VARIABLES};
use crate::util::text::joined;

/// Only the dependencies stay compiled. The repository's own crates are built afresh in each check.
const FORGET_OWN_CRATES: &str =
    r#"cargo clean $(cargo tree --workspace --depth 0 --prefix none | awk 'NF { print "-p", $1 }')"#;

pub struct Cargo;

#[async_trait]
impl Ecosystem for Cargo {
    fn languages(&self) -> &'static [&'static str] {
        &["rust"]
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".rs")
    }

    fn program(&self, _: ProjectFolder) -> &'static str {
        "cargo"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["Cargo.toml"]
    }

    fn locks(&self) -> &'static [&'static str] {
        &["Cargo.lock"]
    }

    /// A crate that the project depends on by its path is a member too.
    fn has_member(&self, project: ProjectFolder, folder: &str) -> bool {
        let (workspace, inner) =
            (&project.data("Cargo.toml")["workspace"], project.data(&joined(folder, "Cargo.toml")));
        workspace.is_object() && inner["workspace"].is_null() && !is_among(folder, &workspace["exclude"])
    }

    fn commands(&self, project: ProjectFolder) -> FoundCommands {
        let mut checks = Checks::default();
        for steps in [
            ci::steps(project),
            steps_behind(project, "make lint check fmt\njust lint clippy check"),
            vec!["cargo fmt --all".into()],
        ] {
            checks.add(RUST, &steps.iter().map(|step| step.replace(" +stable", "")).collect::<Vec<_>>());
        }
        let workflows = ci::text(project);
        let denies_warnings = workflows.lines().any(|line| line.contains("RUSTFLAGS") && line.contains("warnings"));
        let as_in_ci = |command: String| match command.strip_prefix("cargo clippy") {
            Some(rest) if denies_warnings && !rest.contains("warnings") => {
                format!(
                    "cargo clippy --message-format=short{rest}{} -Dwarnings",
                    if rest.contains(" -- ") { "" } else { " --" }
                )
            }
            Some(rest) if !rest.contains("--message-format") => format!("cargo clippy --message-format=short{rest}"),
            _ => command,
        };
        FoundCommands {
            setup: vec!["cargo fetch".into()],
            format: checks.format.into_iter().collect(),
            lint: checks.lint.into_iter().map(as_in_ci).collect(),
            test: tests(project),
            ..FoundCommands::default()
        }
    }

    fn lists(&self, project: ProjectFolder, member: &str, package: &NewPackage) -> bool {
        let manifest = project.data(&joined(member, "Cargo.toml"));
        !manifest["dependencies"][&package.name].is_null()
            || package.is_dev && !manifest["dev-dependencies"][&package.name].is_null()
    }

    fn add_command(&self, _: ProjectFolder, member: &str, package: &NewPackage) -> Result<String, String> {
        let (name, features) = package.name.split_once('+').unwrap_or((&package.name, ""));
        let mut command = format!("cargo add {}{}", shell_word(name), if package.is_dev { " --dev" } else { "" });
        if !features.is_empty() {
            command += &format!(" --features {}", shell_word(&features.replace('+', ",")));
        }
        Ok(in_folder(member, &format!("{command} && cargo fetch")))
    }

    async fn tools(&self, request: &ToolRequest) -> Result<SetupTools> {
        let (version, mut tools) = installer::toolchain().await?;
        // A set-up runs the repository's code, so it may not write to the user's own cargo home.
        let downloads = Environment::cache().join("cargo");
        tools.variables.push(("CARGO_HOME".into(), downloads.clone().into()));
        let settings =
            ["config.toml", "credentials.toml"].map(|name| shell_word(&cargo_home().join(name).to_string_lossy()));
        let mut warm_up = Vec::new();
        for project in &request.projects {
            let builds = tests(*project).into_iter().map(|test| format!("{test} --no-run"));
            let lints = self.commands(*project).lint.into_iter().filter(|lint| lint.starts_with("cargo clippy"));
            let steps = builds.chain(lints).chain([FORGET_OWN_CRATES.into()]);
            warm_up
                .extend(steps.map(|step| format!("export CARGO_NET_OFFLINE=true; {}", in_folder(project.root, &step))));
        }
        Ok(SetupTools {
            version,
            path: tools.path,
            installations: tools.roots,
            readable: vec![downloads.clone()],
            before: vec![format!(
                "mkdir -p {0} && ln -sf {1} {0}",
                shell_word(&downloads.to_string_lossy()),
                settings.join(" ")
            )],
            registry: Some(Registry::Cargo),
            settings: &REGISTRY_VARIABLES,
            variables: tools.variables,
            online: vec![("CARGO_TARGET_DIR".into(), request.home.join("target").into())],
            offline: env_vars([("CARGO_NET_OFFLINE", "true")]),
            warm_up,
        })
    }

    fn activate(&self, home: &Path, scratch: &Folder) -> Result<Variables> {
        installer::lend_build_cache(home, scratch)
    }
}

/// Code behind a feature is tested only by the second.
fn tests(project: ProjectFolder) -> Vec<String> {
    let has_features = |root: &&str| {
        let manifest = project.data(&joined(root, "Cargo.toml"));
        entries(&manifest["features"]).any(|(name, _)| {
            name != "default" && !manifest["features"]["default"].to_string().contains(&format!("\"{name}\""))
        }) || entries(&manifest["dependencies"]).any(|(_, dependency)| dependency["optional"] == true)
    };
    let mut tests = vec!["cargo test --workspace --no-fail-fast".to_owned()];
    if with_manifests(project, &Cargo).iter().any(has_features) {
        tests.push(format!("{} --all-features", tests[0]));
    }
    tests
}
