//! Installs a Go module.

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;

use crate::git::Folder;
use crate::sandbox::{Recipe, Registry};
use crate::toolchain::installer::{Variables, env_vars, is_plain_package};
use crate::toolchain::program::Program;
use crate::toolchain::{InstallRequest, InstalledTools, Installer};

const OLDEST: [u32; 2] = [1, 22];
const REGISTRY_VARIABLES: [&str; 6] = ["GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOINSECURE"];
/// With what they import, most of the standard library. It is compiled once, not for each check.
const USUAL_IMPORTS: &str = "archive/zip container/heap database/sql embed encoding/csv encoding/json encoding/xml flag \
    html/template log/slog maps math/rand/v2 net/http/httptest os/exec os/signal slices testing/fstest text/tabwriter";

/// `go get`, into a module cache and a build cache of its own.
pub struct GoModules;

#[async_trait]
impl Installer for GoModules {
    fn program(&self) -> Program {
        Program { name: "go", cure: "Install Go 1.22 or later." }
    }

    async fn version(&self) -> Result<String> {
        self.program().version(&["env", "GOVERSION"], OLDEST).await
    }

    fn is_dependency(&self, text: &str) -> bool {
        let (path, version) = text.split_once('@').unwrap_or((text, "latest"));
        is_plain_package(path, "._-/~")
            && is_plain_package(version, ".-+")
            && path.split('/').next().is_some_and(|host| host.contains('.'))
            && !path.contains("..")
    }

    async fn install(&self, request: &InstallRequest) -> Result<Result<InstalledTools, String>> {
        let (version, root) = (self.version().await?, PathBuf::from(self.program().ask(&["env", "GOROOT"]).await?));
        let environment = request.environment(&format!("{version} {root:?}"));
        let (installation, home) = (environment.lock().await?, environment.root.clone());
        let mut variables =
            env_vars([("GOTOOLCHAIN", "local"), ("GOWORK", "off"), ("GOFLAGS", "-modcacherw -buildvcs=false")]);
        variables.extend([("GOMODCACHE".into(), home.join("modules").into()), ("GOROOT".into(), root.clone().into())]);
        // Whether C can be linked is part of what the build cache is keyed by.
        variables.push(("CGO_ENABLED".into(), self.program().ask(&["env", "CGO_ENABLED"]).await?.into()));
        let folders = [("GOCACHE", home.join("cache")), ("GOPATH", home.join("path"))];
        let go = installation
            .command(Registry::Go, std::slice::from_ref(&root), &REGISTRY_VARIABLES)
            .variables(variables.clone())
            .variables(folders)
            .args([root.join("bin/go")]);

        let imports: String = USUAL_IMPORTS.split_whitespace().map(|path| format!("import _ \"{path}\"\n")).collect();
        let paths = request.dependencies.iter().map(|package| package.split('@').next().unwrap_or_default());
        let with_subpackages = |package: &String| {
            package.split_once('@').map_or(format!("{package}/..."), |(path, version)| format!("{path}/...@{version}"))
        };
        let mut files = request.existing.map(|existing| existing.files(&["go.mod", "go.sum"])).unwrap_or_default();
        let first = if files.is_empty() { "mod init packages" } else { "mod download" };
        let mut steps = vec![go.clone().args(first.split(' '))];
        files.push(("usual_test.go", format!("package packages\n{imports}")));
        if !request.dependencies.is_empty() {
            steps.push(go.clone().args(["get"]).args(request.dependencies.iter().map(with_subpackages)));
        }
        let recipe = Recipe {
            files,
            ways: vec![steps],
            warm_up: vec![go.clone().args(["test", "."]), go.clone().args(["vet", "."]).args(paths)],
            trial: go.args(["list", "-m", "-mod=mod"]),
        };
        let outcome = installation.ensure(request.sandbox, recipe).await?;
        variables.extend(env_vars([("GOPROXY", "off")]));
        let (path, roots) = (vec![root.join("bin")], vec![root]);
        Ok(outcome.map(|()| InstalledTools { home, path, roots, variables, ..InstalledTools::default() }))
    }

    fn activate(&self, tools: &InstalledTools, _: &Folder, scratch: &Folder) -> Result<Variables> {
        scratch.mirror("go-cache", &tools.home.join("cache"), usize::MAX)?;
        // Go would drop the links to entries that are a few days old.
        scratch.write("go-cache/trim.txt", (crate::journal::now_ms() / 1000).to_string().as_bytes(), false)?;
        Ok(vec![("GOCACHE".into(), scratch.path().join("go-cache").into())])
    }
}
