//! Installs a Node package.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;

use crate::git::Folder;
use crate::sandbox::{Environment, Recipe, Registry};
use crate::syntax::typescript::package_of;
use crate::toolchain::installer::{Variables, env_vars, is_archive, is_plain_package};
use crate::toolchain::program::Program;
use crate::toolchain::{InstallRequest, InstalledTools, Installer};

const OLDEST: [u32; 2] = [20, 19];

/// npm, into a node_modules that each tree borrows.
pub struct Npm;

#[async_trait]
impl Installer for Npm {
    fn program(&self) -> Program {
        Program { name: "node", cure: "Install Node.js 20.19 or later, with npm." }
    }

    async fn version(&self) -> Result<String> {
        Program { name: "npm", ..self.program() }.require()?;
        Ok(format!("Node.js {}", self.program().version(&["--version"], OLDEST).await?))
    }

    fn is_dependency(&self, text: &str) -> bool {
        let name = package_of(text);
        let version = text[name.len()..].strip_prefix('@').unwrap_or(if name == text { "1" } else { "" });
        let is_name = |part: &str| is_plain_package(part, "._-") && !is_archive(part);
        name.trim_start_matches('@').split('/').all(is_name)
            && name.starts_with('@') == name.contains('/')
            && is_plain_package(version.trim_start_matches(['^', '~', '>', '=']), ".-")
            && !is_archive(version)
    }

    async fn install(&self, request: &InstallRequest) -> Result<Result<InstalledTools, String>> {
        let (version, node) =
            (self.version().await?, PathBuf::from(self.program().ask(&["-p", "process.execPath"]).await?));
        let tools = tool_packages(&version);
        let environment = request.environment(&format!("{version} {node:?} {tools:?}"));
        let (installation, home) = (environment.lock().await?, environment.root.clone());
        let folder = node.parent().unwrap_or(&node).to_owned();
        let roots = vec![node.clone(), folder.parent().unwrap_or(&folder).to_owned()];
        let step = installation.command(&[Registry::Npm], &roots, &["NPM_CONFIG_"]).variables(path_past_shims(&folder));
        let certificates = Environment::certificates_for_node(&step.scratch)?;
        let step = step.variables(certificates).variables([("npm_config_cache", Environment::cache().join("npm"))]);
        let is_lacking =
            |tool: &&String| request.dependencies.iter().all(|package| package_of(package) != package_of(tool));
        let npm =
            step.clone().args("npm install --no-audit --no-fund --save --include=optional --include=dev --".split(' '));
        let recipe = Recipe {
            ways: vec![vec![npm.args(tools.iter().filter(is_lacking)).args(request.dependencies)]],
            trial: step.args([&node]).args(["node_modules/oxlint/bin/oxlint", "--version"]),
            files: vec![("package.json", "{}".into())],
            ..Recipe::default()
        };
        let outcome = installation.ensure(request.sandbox, recipe).await?;
        let path = vec![folder, home.join("node_modules/.bin")];
        let variables = env_vars([("NO_COLOR", "1")]);
        Ok(outcome.map(|()| InstalledTools { home, path, roots, variables, ..InstalledTools::default() }))
    }

    fn activate(&self, tools: &InstalledTools, tree: &Folder, _: &Folder) -> Result<Variables> {
        tree.remove_all("node_modules");
        tree.mirror("node_modules", &tools.home.join("node_modules"), 1).map(|()| Vec::new())
    }
}

/// The types are those of the Node in use, as vitest demands. Not every release of Node has its own.
fn tool_packages(version: &str) -> [String; 3] {
    let major = version.split(|c: char| !c.is_ascii_digit()).find(|number| !number.is_empty()).unwrap_or_default();
    ["typescript@5".into(), format!("@types/node@<={major}"), "oxlint@1".into()]
}

/// A version manager's shim would look for its settings in the user's home, which an installer does not see.
fn path_past_shims(node_folder: &Path) -> Option<(&'static str, OsString)> {
    which::which("npm").ok().filter(|npm| npm.ends_with("shims/npm"))?;
    let users = std::env::var_os("PATH")?;
    let path = std::env::join_paths([node_folder.to_owned()].into_iter().chain(std::env::split_paths(&users)));
    Some(("PATH", path.ok()?))
}
