//! Cargo projects, with their workspaces and features.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use super::checkers::{Checks, RUST};
use super::folder::{entries, items, texts};
use super::roots::{is_among, with_manifests};
use super::scripts::steps_behind;
use super::usage::{Distribution, InstalledProgram};
use super::{Ecosystem, FoundCommands, ProjectFolder, SetupTools, ToolRequest, Usage, ci, in_folder, shell_word};
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::{Environment, Registry, cargo_home};
use crate::syntax::Source;
use crate::toolchain::installer::{Variables, env_vars};
use crate::toolchain::rust::installer::{self, REGISTRY_VARIABLES};
use crate::util::text::{file_name, folder, joined};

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

    fn usage(&self, project: ProjectFolder) -> Usage {
        let (mut installs, mut programs) = (Vec::new(), Vec::new());
        for member in with_manifests(project, self) {
            let own = programs_of(project, member);
            let place = shell_word(if member.is_empty() { "." } else { member });
            let options = r#"--quiet --debug --locked --target-dir target --root "$AUTOKNIT_INSTALL""#;
            installs.extend((!own.is_empty()).then(|| format!("cargo install {options} --path {place}")));
            programs.extend(own);
        }
        let lint = self.commands(project).lint;
        let [setup, format, build, test] =
            ["fetch", "fmt --all", "build --workspace", "test --workspace"].map(|step| vec![format!("cargo {step}")]);
        // The template's code is left as it was written.
        let is_formatted = ["rustfmt.toml", ".rustfmt.toml"].iter().any(|name| project.has(name));
        Usage {
            commands: FoundCommands {
                setup,
                format: if is_formatted { format } else { Vec::new() },
                build,
                lint,
                test,
                ..FoundCommands::default()
            },
            lock: vec!["cargo fetch".into()],
            distribution: (!programs.is_empty()).then(|| Distribution {
                install: installs.join(" && "),
                programs,
                ..Distribution::default()
            }),
            ..Usage::default()
        }
    }

    /// Cargo refuses a workspace unless every member has its manifest and targets.
    fn stand_ins(&self, project: ProjectFolder, planned: &[&str]) -> Vec<Source> {
        let workspace = project.data("Cargo.toml");
        let listed = texts(&workspace["workspace"]["members"]).into_iter().filter(|member| !member.contains('*'));
        let to_come = planned.iter().filter(|path| file_name(path) == "Cargo.toml").map(|path| folder(path));
        let mut files = Vec::new();
        for member in with_manifests(project, self).into_iter().chain(listed).chain(to_come) {
            let (path, place) = (joined(member, "Cargo.toml"), |name: &str| joined(member, name));
            let manifest = project.data(&path);
            if project.has(&path) && manifest["package"].is_null() {
                continue;
            }
            files.push((path, format!("[package]\nname = \"{}\"\nedition = \"2021\"\n", file_name(member))));
            let programs = items(&manifest["bin"]).map(|program| program["path"].as_str().unwrap_or("src/main.rs"));
            files.extend(programs.map(|file| (place(file), "fn main() {}\n".into())));
            if manifest["lib"].is_object() || manifest["bin"].is_null() && programs_of(project, member).is_empty() {
                files.push((place(manifest["lib"]["path"].as_str().unwrap_or("src/lib.rs")), String::new()));
            }
        }
        files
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
            ..SetupTools::default()
        })
    }

    fn activate(&self, home: &Path, scratch: &Folder) -> Result<Variables> {
        installer::lend_build_cache(home, scratch)
    }
}

/// The commands of the crate in the folder `member`.
fn programs_of(project: ProjectFolder, member: &str) -> Vec<InstalledProgram> {
    let (manifest, main) = (project.data(&joined(member, "Cargo.toml")), joined(member, "src/main.rs"));
    let file_of = |program: &Value| program["path"].as_str().map_or(main.clone(), |path| joined(member, path));
    let mut all: Vec<(&str, String)> =
        items(&manifest["bin"]).filter_map(|program| Some((program["name"].as_str()?, file_of(program)))).collect();
    if project.has(&main) && all.iter().all(|(_, file)| *file != main) {
        all.extend(manifest["package"]["name"].as_str().map(|name| (name, main.clone())));
    }
    let in_bin = project
        .paths()
        .filter(|path| folder(path) == joined(member, "src/bin") && !all.iter().any(|(_, file)| file == path));
    all.extend(Vec::from_iter(in_bin.filter_map(|path| Some((file_name(path).strip_suffix(".rs")?, path.to_owned())))));
    let typed = |name| format!("cargo run --quiet --bin {} --", shell_word(name));
    all.into_iter().map(|(name, file)| InstalledProgram::compiled(name, file, typed(name))).collect()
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
