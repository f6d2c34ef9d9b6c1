//! Python projects: uv, Poetry or pip, all into one virtual environment outside the tree.

mod commands;
mod installing;
mod site_packages;
mod usage;

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::roots::is_among;
use super::{Ecosystem, FoundCommands, ProjectFolder, SetupTools, ToolRequest, Usage, is_setting, shell_word};
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::{Environment, Registry, venv};
use crate::syntax::Source;
use crate::syntax::python::PythonSyntax;
use crate::toolchain::installer::env_vars;
use crate::util::error::Exit;
use crate::util::text::{fingerprint, folder, joined, words};

const MANAGER_TIME_LIMIT: Duration = Duration::from_secs(600);

pub struct Python;

#[async_trait]
impl Ecosystem for Python {
    fn languages(&self) -> &'static [&'static str] {
        &["python"]
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".py")
    }

    fn program(&self, _: ProjectFolder) -> &'static str {
        "python3"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["pyproject.toml", "setup.py", "setup.cfg", "manage.py", "requirements.txt"]
    }

    fn locks(&self) -> &'static [&'static str] {
        &["uv.lock", "poetry.lock", ".python-version"]
    }

    fn has_member(&self, project: ProjectFolder, folder: &str) -> bool {
        let workspace = &project.data("pyproject.toml")["tool"]["uv"]["workspace"];
        // Such as docs/, with a requirements.txt for building them.
        let has_tests = project
            .paths()
            .any(|path| path.starts_with(&format!("{folder}/")) && path.contains("test") && path.ends_with(".py"));
        let is_project = has_tests
            || ["pyproject.toml", "setup.py", "manage.py"].iter().any(|name| project.has(&joined(folder, name)));
        !is_project || is_among(folder, &workspace["members"]) && !is_among(folder, &workspace["exclude"])
    }

    fn commands(&self, project: ProjectFolder) -> FoundCommands {
        commands::find(project).0
    }

    fn usage(&self, project: ProjectFolder) -> Usage {
        usage::of(project)
    }

    /// A build wants the README and the packages that its manifest names. And without a later module's `__init__.py`,
    /// tools take its package's files for top-level modules.
    fn stand_ins(&self, project: ProjectFolder, planned: &[&str]) -> Vec<Source> {
        if project.paths().any(|path| self.is_code(path) && !is_setting(path)) {
            let unwritten =
                planned.iter().filter(|path| self.is_code(path) && !path.contains('*') && !project.has(path));
            let (packages, others): (Vec<&str>, Vec<&str>) = unwritten.partition(|path| path.ends_with("/__init__.py"));
            // A tree that lacks nothing else is judged as it is.
            return packages
                .iter()
                .filter(|_| !others.is_empty())
                .map(|path| (path.to_string(), String::new()))
                .collect();
        }
        let stand_in = |path: &&str| {
            let fixed = path.split('*').next()?;
            let package =
                if fixed.contains('.') { fixed.strip_suffix(".py").map(folder)? } else { fixed.trim_end_matches('/') };
            package.contains(char::is_lowercase).then(|| joined(package, "__init__.py"))
        };
        let packages = planned.iter().filter(|path| !path.starts_with(char::is_uppercase)).filter_map(stand_in);
        packages.chain(["README.md".into()]).map(|path| (path, String::new())).collect()
    }

    /// A version that is asked for may be another than the one that is listed.
    fn lists(&self, project: ProjectFolder, member: &str, package: &NewPackage) -> bool {
        let name = installing::normalised(&package.name);
        let listed_in = |path: &str| {
            installing::normalised(&project.read(path)).split(['"', '\n']).any(|line| words(line).next() == Some(&name))
        };
        let place = joined(&joined(project.root, member), "pyproject.toml");
        installing::runtime_requirements(project.at(""), &place).contains(&name)
            || package.is_dev
                && project.paths().filter(|path| super::is_manifest(path) && !path.ends_with(".lock")).any(listed_in)
    }

    fn add_command(&self, project: ProjectFolder, member: &str, package: &NewPackage) -> Result<String, String> {
        installing::add_command(project, member, package)
    }

    async fn tools(&self, request: &ToolRequest) -> Result<SetupTools> {
        let (python, venv, cache) = (venv::Python::find().await?, request.home.join("venv"), Environment::cache());
        let names = |program: &str| words(request.scripts).any(|word| word == program);
        let needs_pip = words(&request.scripts.replace("uv pip", "")).any(|word| word == "pip");
        let mut tools = SetupTools {
            version: format!("{python:?} {}", site_packages::version()),
            path: vec![venv.join("bin")],
            installations: vec![python.prefix().to_owned()],
            registry: Some(Registry::Python),
            settings: &["PIP_", "UV_", "POETRY_", "REQUESTS_CA"],
            variables: vec![
                ("VIRTUAL_ENV".into(), venv.clone().into()),
                ("UV_PROJECT_ENVIRONMENT".into(), venv.clone().into()),
            ],
            // Tests cannot write there, and would compile every module each time.
            online: env_vars([
                ("UV_COMPILE_BYTECODE", "1"),
                ("UV_LINK_MODE", "copy"),
                ("POETRY_KEYRING_ENABLED", "false"),
            ]),
            offline: env_vars([("UV_NO_SYNC", "1"), ("UV_OFFLINE", "1"), ("RUFF_OUTPUT_FORMAT", "concise")]),
            before: vec![format!(
                "{} -I -m venv {} {}",
                shell_word(&python.executable.to_string_lossy()),
                if needs_pip { "" } else { "--without-pip" },
                shell_word(&venv.to_string_lossy())
            )],
            ..SetupTools::default()
        };
        let folders = [
            ("PIP_CACHE_DIR", cache.join("pip")),
            ("UV_CACHE_DIR", cache.join("uv")),
            ("POETRY_CACHE_DIR", cache.join("poetry")),
            ("UV_PYTHON_INSTALL_DIR", request.home.join("pythons")),
        ];
        tools.online.extend(folders.map(|(name, folder)| (name.into(), folder.into())));
        for manager in ["uv", "poetry"].into_iter().filter(|name| names(name) && which::which(name).is_err()) {
            let root = Environment::folder().join(fingerprint(&format!("{python:?} {manager}")));
            let environment = Environment { root, time_limit: MANAGER_TIME_LIMIT };
            python
                .install(&environment, request.sandbox, &[manager.into()], &format!("import {manager}"))
                .await?
                .map_err(|said| {
                    let cure = format!("Install {manager}, or check that its package registry can be reached.");
                    Exit::NotReady.because(format!("{manager} could not be installed: {said}"), cure)
                })?;
            // Its environment also has a python and a pip, which are not the project's.
            let (program, link) = (environment.root.join("bin").join(manager), request.home.join("bin"));
            tools.before.push(format!(
                "ln -s {} {}",
                shell_word(&program.to_string_lossy()),
                shell_word(&link.to_string_lossy())
            ));
            tools.readable.push(environment.root);
        }
        Ok(tools)
    }

    fn finish(&self, home: &Folder, roots: &[&str]) -> Result<Vec<String>> {
        site_packages::detach(home, roots)
    }

    fn undeclared(&self, top: ProjectFolder, homes: &[Folder], file: &str, import: &str) -> Option<String> {
        let module = import.split('.').next().filter(|name| !name.is_empty())?;
        let (providers, declared) = (
            Vec::from_iter(homes.iter().flat_map(|home| site_packages::providers(home, module))),
            installing::runtime_requirements(top, file),
        );
        let is_declared = |name: &str| declared.contains(&installing::normalised(name));
        if providers.is_empty() {
            // An import inside a function may be one that no test reaches.
            let is_own = |path: &str| path.split(['/', '.']).any(|name| name == module);
            let is_known = PythonSyntax::is_standard(module) || module.starts_with('_') || is_declared(module);
            return (!is_known && !top.paths().any(is_own)).then(|| module.to_owned());
        }
        if providers.iter().any(|name| is_declared(name)) { None } else { providers.into_iter().next() }
    }
}
