//! Installs a Go module.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

use crate::git::Folder;
use crate::sandbox::{Environment, Recipe, Registry};
use crate::toolchain::installer::{Variables, env_vars, is_plain_package};
use crate::toolchain::program::Program;
use crate::toolchain::{InstallRequest, InstalledTools, Installer};

const OLDEST: [u32; 2] = [1, 22];
pub const REGISTRY_VARIABLES: [&str; 6] = ["GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOINSECURE"];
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
        let environment = request.environment(&toolchain(Path::new("/")).await?.0);
        let (installation, (_, mut tools)) = (environment.lock().await?, toolchain(&environment.root).await?);
        tools.variables.extend(env_vars([("GOWORK", "off")]));
        let go = installation
            .command(&[Registry::Go], &tools.roots, &REGISTRY_VARIABLES)
            .variables(tools.variables.clone())
            .variables(cache_folders(&tools.home))
            .args([tools.program("go")]);

        let imports: String = USUAL_IMPORTS.split_whitespace().map(|path| format!("import _ \"{path}\"\n")).collect();
        let paths = request.dependencies.iter().map(|package| package.split('@').next().unwrap_or_default());
        let with_subpackages = |package: &String| {
            package.split_once('@').map_or(format!("{package}/..."), |(path, version)| format!("{path}/...@{version}"))
        };
        let mut steps = vec![go.clone().args(["mod", "init", "packages"])];
        if !request.dependencies.is_empty() {
            steps.push(go.clone().args(["get"]).args(request.dependencies.iter().map(with_subpackages)));
        }
        let recipe = Recipe {
            files: vec![("usual_test.go", format!("package packages\n{imports}"))],
            ways: vec![steps],
            warm_up: vec![go.clone().args(["test", "."]), go.clone().args(["vet", "."]).args(paths)],
            trial: go.args(["list", "-m", "-mod=mod"]),
        };
        let outcome = installation.ensure(request.sandbox, recipe).await?;
        tools.variables.extend(env_vars([("GOPROXY", "off")]));
        Ok(outcome.map(|()| tools))
    }

    fn activate(&self, _: &InstalledTools, _: &Folder, scratch: &Folder) -> Result<Variables> {
        lend_build_cache(scratch)
    }
}

/// The user's toolchain with its modules in `home`, and what tells it from others.
pub async fn toolchain(home: &Path) -> Result<(String, InstalledTools)> {
    let go = GoModules.program();
    let (version, root) = (GoModules.version().await?, PathBuf::from(go.ask(&["env", "GOROOT"]).await?));
    let mut variables = env_vars([("GOTOOLCHAIN", "local"), ("GOFLAGS", "-modcacherw -buildvcs=false")]);
    variables.extend([("GOMODCACHE".into(), home.join("modules").into()), ("GOROOT".into(), root.clone().into())]);
    // Whether C can be linked is part of what the build cache is keyed by.
    variables.push(("CGO_ENABLED".into(), go.ask(&["env", "CGO_ENABLED"]).await?.into()));
    let (home, path, roots) = (home.to_owned(), vec![root.join("bin")], vec![root.clone()]);
    Ok((
        format!("{version} {root:?}"),
        InstalledTools { home, path, roots, variables, caches: vec![build_cache()], ..InstalledTools::default() },
    ))
}

pub fn cache_folders(home: &Path) -> Variables {
    vec![("GOCACHE".into(), build_cache().into()), ("GOPATH".into(), home.join("path").into())]
}

/// All environments share it, so the standard library is compiled once.
fn build_cache() -> PathBuf {
    Environment::cache().join("go")
}

pub fn lend_build_cache(scratch: &Folder) -> Result<Variables> {
    scratch.mirror("go-cache", &build_cache(), usize::MAX)?;
    // Go would drop the links to entries that are a few days old.
    scratch.write("go-cache/trim.txt", (crate::journal::now_ms() / 1000).to_string().as_bytes(), false)?;
    Ok(vec![("GOCACHE".into(), scratch.path().join("go-cache").into())])
}
