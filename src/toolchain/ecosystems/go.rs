//! Go modules and workspaces.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;

use super::checkers::{Checks, GO};
use super::scripts::steps_behind;
use super::usage::{Distribution, InstalledProgram};
use super::{Ecosystem, FoundCommands, ProjectFolder, SetupTools, ToolRequest, Usage, ci, in_folder, shell_word};
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::Registry;
use crate::toolchain::go::installer::{self, REGISTRY_VARIABLES};
use crate::toolchain::installer::{Variables, env_vars};
use crate::util::text::{file_name, folder};

pub struct Go;

#[async_trait]
impl Ecosystem for Go {
    fn languages(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".go")
    }

    fn program(&self, _: ProjectFolder) -> &'static str {
        "go"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["go.mod"]
    }

    fn locks(&self) -> &'static [&'static str] {
        &["go.sum", "go.work", "go.work.sum"]
    }

    /// Even under a go.work, `./...` stops at the next module.
    fn has_member(&self, _: ProjectFolder, _: &str) -> bool {
        false
    }

    fn commands(&self, project: ProjectFolder) -> FoundCommands {
        let mut checks = Checks::default();
        [ci::steps(project), steps_behind(project, "make lint")].iter().for_each(|steps| checks.add(GO, steps));
        let is_installed = |command: &String| command.split(' ').next().is_some_and(|name| which::which(name).is_ok());
        let (lint, absent): (Vec<_>, Vec<_>) = checks.lint.into_iter().partition(is_installed);
        FoundCommands {
            setup: vec!["go mod download".into()],
            format: vec!["gofmt -w .".into()],
            lint: ["go vet ./...".to_owned()].into_iter().chain(lint).collect(),
            test: vec!["go test ./...".into()],
            not_run: absent.iter().map(|command| format!("`{command}`, which is not installed")).collect(),
            ..FoundCommands::default()
        }
    }

    fn usage(&self, project: ProjectFolder) -> Usage {
        let manifest = project.read("go.mod");
        let words: Vec<&str> = manifest.split_whitespace().collect();
        let module = words.iter().skip_while(|word| **word != "module").nth(1).copied().unwrap_or_default();
        // `go mod tidy` would drop whatever the unwritten code is going to import.
        let required =
            words.windows(2).filter(|pair| pair[0].contains('.') && pair[1].starts_with('v') && pair[1].contains('.'));
        let required: Vec<String> = required.map(|pair| shell_word(&format!("{}/...@{}", pair[0], pair[1]))).collect();
        let is_main = |path: &&str| {
            self.is_code(path) && !path.ends_with("_test.go") && project.read(path).contains("\nfunc main() {")
        };
        let program = |path: &str| {
            let name = file_name(if folder(path).is_empty() { module } else { folder(path) });
            InstalledProgram::compiled(
                name,
                path.into(),
                format!("go run {}", shell_word(&format!("./{}", folder(path)))),
            )
        };
        let programs: Vec<InstalledProgram> = project.paths().filter(is_main).map(program).collect();
        let install = r#"GOBIN="$AUTOKNIT_INSTALL/bin" go install ./..."#.into();
        Usage {
            // The template's code is left as it was written. `go vet` builds all, and leaves no program behind.
            commands: FoundCommands { format: Vec::new(), ..self.commands(project) },
            lock: Vec::from_iter((!required.is_empty()).then(|| format!("go get {}", required.join(" ")))),
            distribution: (!programs.is_empty()).then(|| Distribution { install, programs, ..Distribution::default() }),
            ..Usage::default()
        }
    }

    fn lists(&self, project: ProjectFolder, _: &str, package: &NewPackage) -> bool {
        project.read("go.mod").split_whitespace().any(|word| word == package.name)
    }

    fn add_command(&self, project: ProjectFolder, _: &str, package: &NewPackage) -> Result<String, String> {
        if project.has("vendor/modules.txt") {
            return Err("the project keeps its packages in vendor/".into());
        }
        // No code imports it yet, so Go takes it for another package's dependency.
        let path = shell_word(package.name.split('@').next().unwrap_or_default());
        let direct = r#"index(path, $1 == "require" ? $2 : $1) == 1 { sub(/ \/\/ indirect/, "") } 1"#;
        Ok(format!(
            "go get {} && awk -v path={path} '{direct}' go.mod >go.new && mv go.new go.mod",
            shell_word(&package.name)
        ))
    }

    async fn tools(&self, request: &ToolRequest) -> Result<SetupTools> {
        let (version, tools) = installer::toolchain(request.home).await?;
        let warm_up = |project: &ProjectFolder| in_folder(project.root, "{ go vet ./...; go test -exec true ./...; }");
        Ok(SetupTools {
            version,
            path: tools.path,
            installations: tools.roots,
            readable: tools.caches,
            registry: Some(Registry::Go),
            settings: &REGISTRY_VARIABLES,
            variables: tools.variables,
            online: installer::cache_folders(request.home),
            offline: env_vars([("GOPROXY", "off")]),
            warm_up: request.projects.iter().map(warm_up).collect(),
            ..SetupTools::default()
        })
    }

    fn activate(&self, _: &Path, scratch: &Folder) -> Result<Variables> {
        installer::lend_build_cache(scratch)
    }
}
