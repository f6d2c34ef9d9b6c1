//! Node projects: npm, pnpm or yarn, with their workspaces and package scripts.

mod usage;

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexSet;

use super::checkers::{Checks, NODE, checker_in};
use super::folder::entries;
use super::roots::{folders_around, is_among, with_manifests};
use super::scripts::steps_of;
use super::tools::TREE;
use super::{Ecosystem, FoundCommands, ProjectFolder, SetupTools, ToolRequest, Usage, ci, in_folder, shell_word};
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::{Environment, Registry};
use crate::syntax::FileNaming;
use crate::syntax::typescript::{TypeScriptSyntax, is_typescript, package_of};
use crate::toolchain::Installer;
use crate::toolchain::installer::env_vars;
use crate::toolchain::node::installer::Npm;
use crate::util::text::{joined, words};

const LINT_SCRIPTS: [&str; 9] = [
    "lint",
    "typecheck",
    "type-check",
    "check-types",
    "types",
    "test:types",
    "format:check",
    "fmt:check",
    "check-format",
];
/// For a project that has one of these and no test script.
const RUNNERS: [(&str, &str); 4] = [("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("ava", "ava")];

pub struct Node;

/// A package manager, and the npm package that holds the release that the project uses.
struct Manager {
    name: &'static str,
    package: String,
}

fn manager(project: ProjectFolder) -> Manager {
    let manifest = project.data("package.json");
    let pinned = manifest["packageManager"].as_str().and_then(|text| text.split('+').next()?.split_once('@'));
    let (name, version) = match pinned {
        Some(("pnpm", version)) => ("pnpm", version),
        Some(("yarn", version)) => ("yarn", version),
        _ if project.has("pnpm-lock.yaml") || project.has("pnpm-workspace.yaml") => {
            let lock = project.read("pnpm-lock.yaml");
            let format = lock.chars().find(char::is_ascii_digit);
            (
                "pnpm",
                if format == Some('5') {
                    "7"
                } else if format == Some('6') {
                    "8"
                } else {
                    "10"
                },
            )
        }
        _ if project.has("yarn.lock") => {
            ("yarn", if project.read("yarn.lock").contains("__metadata:") { "4" } else { "1" })
        }
        _ => ("npm", ""),
    };
    let is_berry = name == "yarn" && version.split('.').next() != Some("1");
    Manager { name, package: format!("{}@{version}", if is_berry { "@yarnpkg/cli-dist" } else { name }) }
}

impl Manager {
    fn is_berry(&self) -> bool {
        self.package.starts_with("@yarnpkg")
    }

    fn install(&self, project: ProjectFolder) -> &'static str {
        match self.name {
            "pnpm" if project.has("pnpm-lock.yaml") => "pnpm install --frozen-lockfile",
            "pnpm" => "pnpm install --no-frozen-lockfile",
            "yarn" if self.is_berry() => "yarn install",
            "yarn" => "yarn install --frozen-lockfile",
            _ if has_npm_lock(project) => "npm ci",
            _ => "npm install --no-package-lock",
        }
    }

    /// What runs a script of the project's, or else of its workspace's members. None if nobody has it.
    fn script(&self, project: ProjectFolder, name: &str) -> Option<String> {
        if has_script(project, name) {
            let run = if ["test", "start"].contains(&name) { "" } else { "run " };
            return Some(format!("{} {run}{name}", self.name));
        }
        let has_it = |folder: &str| {
            !folder.is_empty()
                && Node.has_member(project, folder)
                && project.data(&joined(folder, "package.json"))["scripts"][name].is_string()
        };
        with_manifests(project, &Node).into_iter().any(has_it).then(|| self.in_members(name))
    }

    /// Runs a script in each member of the workspace that has it.
    fn in_members(&self, script: &str) -> String {
        match self.name {
            "pnpm" => format!("pnpm --recursive run {script}"),
            "yarn" if self.is_berry() => format!("yarn workspaces foreach --all --topological run {script}"),
            _ => format!("npm run {script} --workspaces --if-present"),
        }
    }
}

fn has_script(project: ProjectFolder, name: &str) -> bool {
    project.data("package.json")["scripts"][name].as_str().is_some_and(|text| !text.contains("no test specified"))
}

fn has_npm_lock(project: ProjectFolder) -> bool {
    project.has("package-lock.json") || project.has("npm-shrinkwrap.json")
}

#[async_trait]
impl Ecosystem for Node {
    fn languages(&self) -> &'static [&'static str] {
        TypeScriptSyntax.names()
    }

    fn is_code(&self, path: &str) -> bool {
        TypeScriptSyntax.is_code(path)
    }

    fn program(&self, _: ProjectFolder) -> &'static str {
        "node"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["package.json"]
    }

    fn locks(&self) -> &'static [&'static str] {
        &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "pnpm-workspace.yaml",
            "yarn.lock",
            ".npmrc",
            ".yarnrc.yml",
            ".yarnrc",
            ".pnpmfile.cjs",
        ]
    }

    fn has_member(&self, project: ProjectFolder, folder: &str) -> bool {
        let listed = &project.data("package.json")["workspaces"];
        [listed, &listed["packages"], &project.data("pnpm-workspace.yaml")["packages"]]
            .iter()
            .any(|globs| is_among(folder, globs))
    }

    fn commands(&self, project: ProjectFolder) -> FoundCommands {
        let (manifest, manager) = (project.data("package.json"), manager(project));
        let script = |name: &str| match manager.script(project, name) {
            Some(_) if has_script(project, name) => steps_of(project, &format!("npm run {name}")),
            in_members => Vec::from_iter(in_members),
        };
        let has_package =
            |name: &str| !manifest["devDependencies"][name].is_null() || !manifest["dependencies"][name].is_null();
        let is_check = |step: &String| checker_in(NODE, step).is_some();

        let (mut test, linting, mut build) = (script("test"), LINT_SCRIPTS.map(script).concat(), script("build"));
        if build.is_empty() && has_script(project, "prepare") {
            // What the installation has built is from the code before the change.
            build
                .extend(script("prepare").into_iter().filter(|step| !step.contains("husky") && !step.contains("hook")));
        }
        let mut checks = Checks::default();
        checks.add(NODE, &[test.clone(), linting.clone(), ci::steps(project)].concat());
        checks.add(NODE, &["check", "format", "fmt"].map(script).concat());
        if has_package("prettier") && project.paths().any(|path| path.contains("prettier") && !path.contains('/')) {
            checks.add(NODE, &["prettier .".into()]);
        }
        checks.lint.extend(linting.into_iter().filter(|step| !is_check(step) && !build.contains(step)));
        test.retain(|step| !is_check(step) && !checks.lint.contains(step) && !build.contains(step));
        if test.is_empty() {
            let runner =
                RUNNERS.iter().find(|(name, _)| has_package(name)).map_or("node --test", |(_, command)| command);
            test.push(runner.into());
        }
        // Plug'n'Play keeps no node_modules, so only yarn finds the programs.
        let is_pnp = manager.is_berry() && !project.read(".yarnrc.yml").contains("node-modules");
        let started = |steps: IndexSet<String>| -> Vec<String> {
            steps
                .into_iter()
                .map(|step| if is_pnp { format!("yarn exec {}", shell_word(&step)) } else { step })
                .collect()
        };
        FoundCommands {
            setup: Vec::from_iter(project.has("package.json").then(|| manager.install(project).into())),
            format: started(checks.format),
            build: started(build.into_iter().collect()),
            lint: started(checks.lint),
            test: started(test.into_iter().collect()),
            ..FoundCommands::default()
        }
    }

    fn usage(&self, project: ProjectFolder) -> Usage {
        usage::of(project)
    }

    fn lists(&self, project: ProjectFolder, member: &str, package: &NewPackage) -> bool {
        let manifest = project.data(&joined(member, "package.json"));
        !manifest["dependencies"][&package.name].is_null()
            || package.is_dev && !manifest["devDependencies"][&package.name].is_null()
    }

    fn add_command(&self, project: ProjectFolder, member: &str, package: &NewPackage) -> Result<String, String> {
        if !project.has("package.json") {
            return Err("the project has no package.json".into());
        }
        let manager = manager(project);
        let add = match manager.name {
            "pnpm" => "pnpm add --ignore-workspace-root-check",
            "yarn" if manager.is_berry() => "yarn add",
            "yarn" => "yarn add --ignore-workspace-root-check",
            _ if has_npm_lock(project) => "npm install",
            _ => "npm install --no-package-lock",
        };
        // Unless told, npm leaves a development package where it is.
        let list = if package.is_dev {
            " -D"
        } else if manager.name == "yarn" {
            ""
        } else {
            " -P"
        };
        Ok(in_folder(member, &format!("{add}{list} {}", shell_word(&package.name))))
    }

    async fn tools(&self, request: &ToolRequest) -> Result<SetupTools> {
        let node = PathBuf::from(Npm.program().ask(&["-p", "process.execPath"]).await?);
        let (folder, cache) = (node.parent().unwrap_or(&node).to_owned(), Environment::cache());
        let managers = request.home.join("managers");
        let mut tools = SetupTools {
            version: format!("{} {node:?}", Npm.version().await?),
            installations: vec![node.clone(), folder.parent().unwrap_or(&folder).to_owned()],
            path: vec![managers.join("node_modules/.bin"), folder],
            path_in_tree: request.projects.iter().map(|project| joined(project.root, "node_modules/.bin")).collect(),
            registry: Some(Registry::Npm),
            settings: &["NPM_CONFIG_", "YARN_"],
            variables: env_vars([("npm_config_update_notifier", "false"), ("YARN_ENABLE_GLOBAL_CACHE", "0")]),
            online: env_vars([
                ("npm_config_audit", "false"),
                ("npm_config_fund", "false"),
                ("npm_config_include", "dev"),
            ]),
            // In a workspace, one package's failure would hide the others' results.
            offline: env_vars([
                ("npm_config_offline", "true"),
                ("pnpm_config_bail", "false"),
                ("npm_config_bail", "false"),
            ]),
            ..SetupTools::default()
        };
        let folders = [
            ("npm_config_cache", cache.join("npm")),
            ("npm_config_devdir", cache.join("node-gyp")),
            ("PNPM_HOME", cache.join("pnpm")),
            ("YARN_GLOBAL_FOLDER", cache.join("yarn")),
        ];
        tools.online.extend(folders.map(|(name, folder)| (name.into(), folder.into())));
        tools.online.extend(Environment::certificates_for_node(&cache)?.map(|(name, path)| (name.into(), path.into())));
        // Corepack and the user's own copy would both download the pinned release later, when there is no network.
        for name in ["pnpm", "yarn"].into_iter().filter(|name| words(request.scripts).any(|word| word == *name)) {
            let used = request.projects.iter().map(|project| manager(*project)).find(|manager| manager.name == name);
            let (package, place) = (used.map_or(name.into(), |manager| manager.package), managers.to_string_lossy());
            tools.before.push(format!("cd / && npm install --prefix {} {}", shell_word(&place), shell_word(&package)));
        }
        Ok(tools)
    }

    /// vitest's type check writes a cache among its own files, which tests may only read.
    fn finish(&self, home: &Folder, roots: &[&str]) -> Result<Vec<String>> {
        let folders = roots.iter().map(|root| joined(&joined(TREE, root), "node_modules/vitest/dist"));
        folders
            .filter(|folder| home.is_folder(folder))
            .try_for_each(|folder| home.link(&format!("{folder}/tsconfig.tmp.tsbuildinfo"), "/dev/null"))?;
        Ok(Vec::new())
    }

    fn undeclared(&self, top: ProjectFolder, homes: &[Folder], file: &str, import: &str) -> Option<String> {
        let name = package_of(import);
        let folders: Vec<&str> = folders_around(file).collect();
        // A build may bundle a development package, and types are gone at run time.
        let is_built = is_typescript(file) || folders.iter().any(|folder| has_script(top.at(folder), "build"));
        let counts = |key: &str| key.to_lowercase().ends_with("dependencies") && (is_built || key != "devDependencies");
        let lists_it = |folder: &&str| {
            let manifest = top.at(folder).data("package.json");
            let mut lists = entries(&manifest).filter(|(key, _)| counts(key));
            manifest["name"] == name
                || lists.any(|(_, list)| !list[name].is_null() || !list[format!("@types/{name}")].is_null())
        };
        // Another package has brought it along. What is not installed at all fails the checks anyway, or is an alias.
        let is_installed = |folder: &&str| {
            homes.iter().any(|home| home.has(&joined(&joined(TREE, folder), &format!("node_modules/{name}"))))
        };
        let is_package = !import.starts_with('.') && !TypeScriptSyntax::is_standard(name);
        (is_package && folders.iter().any(is_installed) && !folders.iter().any(lists_it)).then(|| name.to_owned())
    }
}
