//! Runs a repository's set-up once, in a cached copy of it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::roots::{enclosing, with_manifests};
use super::{ALL, Ecosystem, ProjectFolder, ProjectRoot, SetupTools, ToolRequest, in_folder, is_manifest};
use crate::config;
use crate::git::{Files, Folder, History, Store};
use crate::journal::NewPackage;
use crate::sandbox::{Command, Environment, Installation, Sandbox};
use crate::spec::Commands;
use crate::syntax::Source;
use crate::toolchain::installer::Variables;
use crate::util::blocking;
use crate::util::text::{clip, file_name, fingerprint, joined};

/// The copy's place in the cached folder.
pub(super) const TREE: &str = "repository";
const RECORD: &str = "installed.json";
const CERTIFICATE_SETTINGS: [&str; 5] =
    ["PIP_CERT", "REQUESTS_CA", "UV_NATIVE_TLS", "NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO"];
/// What tools leave behind that no later command needs.
const CACHES: [&str; 5] = ["__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".gradle"];

/// What is to be set up.
pub struct SetupRequest<'a> {
    pub sandbox: &'a Sandbox,
    pub store: &'a Store,
    pub files: &'a Files,
    pub links: &'a BTreeMap<String, String>,
    pub history: Option<&'a History>,
    /// Tells one repository from another with the same manifests.
    pub identity: &'a Path,
    /// Nothing but the repository's own files has said what to install.
    pub may_be_shared: bool,
    pub roots: &'a [ProjectRoot],
    pub commands: &'a Commands,
    pub packages: &'a [NewPackage],
    /// Those of the user's that the settings hand over.
    pub variables: &'a Variables,
    pub time_limit: Duration,
}

/// A repository with its packages installed.
pub struct PreparedRepository {
    pub home: PathBuf,
    /// What the set-up said, if it failed. Whatever it did install can still be used.
    pub fault: Option<String>,
    pub(super) roots: Vec<ProjectRoot>,
    pub(super) tools: Vec<(&'static dyn Ecosystem, SetupTools)>,
    pub(super) installed: Installed,
    history: Option<PathBuf>,
}

/// What the set-up has done to its copy.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Installed {
    /// The manifests and locks that adding packages has changed.
    pub manifests: Vec<Source>,
    /// The files that it has made, and its folders of packages.
    pub files: Vec<String>,
    pub folders: Vec<String>,
    pub import_folders: Vec<String>,
}

impl PreparedRepository {
    /// Finds it cached, or runs the set-up.
    pub async fn get(request: &SetupRequest<'_>) -> Result<Self> {
        let additions = add_commands(request);
        let scripts = [request.commands.lines(), additions.iter().flatten().cloned().collect()].concat().join("\n");
        // The tools' versions are part of the folder's name, and their paths depend on that name.
        let versions = tools(request, Path::new("/"), &scripts).await?;
        let home = config::home().join("envs").join(key(request, &versions, &additions));
        let mut prepared = Self::empty(request, home, &scripts).await?;

        let environment = Environment { root: prepared.home.clone(), time_limit: request.time_limit };
        let installation = environment.lock().await?;
        let cached =
            Folder::create(&prepared.home)?.read(RECORD).ok().and_then(|json| serde_json::from_slice(&json).ok());
        if let Some(installed) = cached.filter(|_| Environment::is_ready(&prepared.home)) {
            return Ok(Self { installed, ..prepared });
        }
        prepared.fault = prepared.install(request, &installation, additions).await?.err();
        prepared.finish(request)?;
        if prepared.fault.is_none() {
            let shell = prepared.shell(request, &installation)?;
            let steps = prepared.tools.iter().flat_map(|(_, tools)| &tools.warm_up);
            installation.warm_up(request.sandbox, steps.map(|script| shell.clone().shell(script)).collect()).await?;
            Folder::create(&prepared.home)?.write(RECORD, &serde_json::to_vec(&prepared.installed)?, false)?;
            installation.mark_ready()?;
        }
        Ok(prepared)
    }

    /// A shell with the network, in a copy where the set-up has been run. The caller removes the environment.
    pub async fn trial_shell(
        request: SetupRequest<'_>,
        installation: &Installation<'_>,
        home: &Path,
    ) -> Result<Command> {
        let request = &SetupRequest { may_be_shared: false, ..request };
        let scripts = format!("pip uv pnpm yarn {}", request.commands.lines().join("\n"));
        let mut prepared = Self::empty(request, home.to_owned(), &scripts).await?;
        let _ = prepared.install(request, installation, add_commands(request)).await?;
        // A model reads all that it prints, so it has none of the user's logins.
        prepared.equipped(installation.command(&[], &[], &CERTIFICATE_SETTINGS))
    }

    async fn empty(request: &SetupRequest<'_>, home: PathBuf, scripts: &str) -> Result<Self> {
        let (tools, roots) = (tools(request, &home, scripts).await?, request.roots.to_vec());
        let history = request.history.map(|history| history.objects.clone());
        Ok(Self { home, fault: None, roots, tools, installed: Installed::default(), history })
    }

    async fn install(
        &mut self,
        request: &SetupRequest<'_>,
        installation: &Installation<'_>,
        additions: Vec<Result<String, String>>,
    ) -> Result<Result<(), String>> {
        installation.clear()?;
        std::fs::create_dir(self.home.join("bin"))?;
        let tree = Folder::create(&self.home.join(TREE))?;
        if !is_shared(request) {
            request.store.export(request.files, &tree)?;
            request.links.iter().try_for_each(|(path, target)| tree.link(path, target))?;
            request.history.map(|history| history.lend(&tree)).transpose()?;
        }

        let shell = self.shell(request, installation)?;
        let run = async |scripts: &[String]| {
            for script in scripts {
                if let Err(said) = installation.run(request.sandbox, vec![shell.clone().shell(script)]).await? {
                    return anyhow::Ok(Err(format!("`{}` failed, with {said}", clip(script, 300))));
                }
            }
            Ok(Ok(()))
        };
        let before: Vec<String> = self.tools.iter().flat_map(|(_, tools)| tools.before.clone()).collect();
        if let Err(said) = run(&before).await? {
            return Ok(Err(said));
        }
        let additions = match additions.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(additions) => additions,
            Err(why) => return Ok(Err(why)),
        };
        if let Err(said) = run(&additions).await? {
            return Ok(Err(said));
        }
        if !additions.is_empty() {
            self.installed.manifests = changed_manifests(&tree, request.files)?;
        }
        run(&request.commands.setup).await
    }

    /// With the network, and the registries' settings.
    fn shell(&self, request: &SetupRequest, installation: &Installation) -> Result<Command> {
        let all = || self.tools.iter().map(|(_, tools)| tools);
        let registries: Vec<_> = all().filter_map(|tools| tools.registry).collect();
        let settings: Vec<&str> = all().flat_map(|tools| tools.settings).copied().collect();
        Ok(self.equipped(installation.command(&registries, &[], &settings))?.variables(request.variables.clone()))
    }

    fn equipped(&self, mut command: Command) -> Result<Command> {
        let all = || self.tools.iter().map(|(_, tools)| tools);
        command.cwd = self.home.join(TREE);
        self.equip_with_tools(&mut command, &self.home.join(TREE))?;
        let folders = [("XDG_CACHE_HOME", Environment::cache()), ("XDG_STATE_HOME", self.home.join("state"))];
        Ok(command.variables(folders).variables(all().flat_map(|tools| tools.online.clone())))
    }

    /// What the set-up and all later commands share.
    pub(super) fn equip_with_tools(&self, command: &mut Command, tree: &Path) -> Result<()> {
        let all = || self.tools.iter().map(|(_, tools)| tools);
        let is_node = |root: &&ProjectRoot| root.ecosystem.is_code("index.js");
        let of_projects =
            self.roots.iter().filter(is_node).map(|root| tree.join(joined(&root.path, "node_modules/.bin")));
        // As in a package script, the programs of the folder that a command has changed to come first.
        let mut path: Vec<PathBuf> = ["node_modules/.bin".into()].into_iter().chain(of_projects).collect();
        path.push(self.home.join("bin"));
        let mut of_tools: Vec<PathBuf> = all().flat_map(|tools| tools.path.clone()).collect();
        // The system's own folder may hold the tools of several languages, and must not hide an environment's.
        of_tools.sort_by_key(|folder| !folder.starts_with(&self.home));
        path.extend(of_tools);
        path.extend(command.variable("PATH").into_iter().flat_map(std::env::split_paths));
        command.env.extend([("PATH".into(), std::env::join_paths(path)?), (OsString::from("CI"), "true".into())]);
        command.env.extend(all().flat_map(|tools| tools.variables.clone()));
        command.installations.extend(all().flat_map(|tools| tools.installations.clone()));
        command.readable.extend(
            all().flat_map(|tools| tools.readable.clone()).chain([self.home.clone()]).chain(self.history.clone()),
        );
        Ok(())
    }

    /// Notes what the set-up has left in its copy.
    fn finish(&mut self, request: &SetupRequest) -> Result<()> {
        let (home, tree) = (Folder::create(&self.home)?, Folder::create(&self.home.join(TREE))?);
        for (ecosystem, _) in &self.tools {
            let roots: Vec<&str> = roots_of(request, *ecosystem).collect();
            self.installed.import_folders.extend(ecosystem.finish(&home, &roots)?);
        }
        let folders = RefCell::new(Vec::new());
        let is_skipped = |path: &str| {
            let holds_packages = file_name(path) == "node_modules" || tree.has(&format!("{path}/pyvenv.cfg"));
            folders.borrow_mut().extend(holds_packages.then(|| path.to_owned()));
            holds_packages || CACHES.contains(&file_name(path))
        };
        let paths = blocking(|| tree.walk(&is_skipped))?
            .into_iter()
            .filter_map(|(path, _)| path.into_os_string().into_string().ok());
        let is_new = |path: &String| !request.files.contains_key(path) && !request.links.contains_key(path);
        self.installed.files = paths.filter(is_new).collect();
        self.installed.folders = folders.into_inner();
        Ok(())
    }

    /// The manifests and locks that name the added packages.
    pub fn manifests(&self) -> &[Source] {
        &self.installed.manifests
    }

    /// Whether the set-up has compiled some of the repository's code to a library.
    pub fn has_compiled_code(&self) -> bool {
        self.installed.files.iter().any(|path| [".so", ".node", ".dylib"].iter().any(|ending| path.ends_with(ending)))
    }

    /// The package that an import needs, if the manifests in `top` lack it.
    pub fn undeclared(&self, top: ProjectFolder, file: &str, import: &str) -> Option<String> {
        let (ecosystem, _) = self.tools.iter().find(|(ecosystem, _)| ecosystem.is_code(file))?;
        ecosystem.undeclared(top, &Folder::create(&self.home).ok()?, file, import)
    }
}

fn roots_of<'a>(request: &'a SetupRequest, ecosystem: &dyn Ecosystem) -> impl Iterator<Item = &'a str> + use<'a> {
    let languages = ecosystem.languages();
    request.roots.iter().filter(move |root| root.ecosystem.languages() == languages).map(|root| root.path.as_str())
}

async fn tools(
    request: &SetupRequest<'_>,
    home: &Path,
    scripts: &str,
) -> Result<Vec<(&'static dyn Ecosystem, SetupTools)>> {
    let (top, mut all) = (ProjectFolder::top(request.store, request.files), Vec::new());
    for ecosystem in ALL {
        let projects: Vec<ProjectFolder> = roots_of(request, ecosystem).map(|root| top.at(root)).collect();
        if !projects.is_empty() {
            all.push((
                ecosystem,
                ecosystem.tools(&ToolRequest { projects, home, scripts, sandbox: request.sandbox }).await?,
            ));
        }
    }
    Ok(all)
}

/// A repository with no manifest needs only our tools. All such share one installation, which holds none of their files.
fn is_shared(request: &SetupRequest) -> bool {
    let is_tools = |step: &String| {
        step.strip_prefix("uv pip install ")
            .is_some_and(|names| names.chars().all(|c| c.is_ascii_lowercase() || c == ' '))
    };
    request.may_be_shared
        && request.commands.setup.iter().all(is_tools)
        && !request.files.keys().any(|path| is_manifest(path))
}

/// Another commit with the same manifests has the same installation.
fn key(request: &SetupRequest, tools: &[(&dyn Ecosystem, SetupTools)], additions: &[Result<String, String>]) -> String {
    let setup = request.commands.setup.join("\n");
    let is_input = |path: &&String| {
        is_manifest(path)
            || setup.contains(path.as_str())
            || [".patch", ".tgz", ".whl"].iter().any(|ending| path.ends_with(ending))
    };
    let inputs: Vec<_> = request.files.iter().filter(|(path, _)| is_input(path)).collect();
    let identity = if is_shared(request) { None } else { Some((request.identity, request.history.is_some())) };
    let tools: Vec<_> = tools.iter().map(|(_, tools)| (&tools.version, &tools.before, &tools.warm_up)).collect();
    fingerprint(&format!("{identity:?} {setup} {additions:?} {inputs:?} {tools:?}"))
}

/// For each package that its manifest lacks. The error says why there is none.
fn add_commands(request: &SetupRequest) -> Vec<Result<String, String>> {
    let top = ProjectFolder::top(request.store, request.files);
    let mut commands = IndexMap::new();
    for package in request.packages {
        let refuse = |why: String| format!("{} cannot be added: {why}. Add it yourself, and commit that", package.name);
        let ecosystem = ALL.into_iter().find(|ecosystem| ecosystem.languages().contains(&package.language.as_str()));
        let Some(ecosystem) = ecosystem else {
            return vec![Err(refuse(format!("no package manager is known for {}", package.language)))];
        };
        let roots: Vec<&str> = roots_of(request, ecosystem).collect();
        let root = enclosing(&roots, &package.near).or(roots.first().copied()).unwrap_or_default();
        let members = with_manifests(top, ecosystem);
        let member = enclosing(&members, &package.near).and_then(|member| member.strip_prefix(root));
        let member = member.unwrap_or_default().trim_start_matches('/');
        // The plan and several executors may ask for one package. The last version that is named counts.
        let name = without_version(&package.name);
        let key = (ecosystem.languages(), joined(root, member), name, package.is_dev);
        let is_repeated = commands.contains_key(&key) && name == package.name;
        if !is_repeated && !ecosystem.lists(top.at(root), member, package) {
            let command = ecosystem.add_command(top.at(root), member, package);
            commands.insert(key, command.map(|command| in_folder(root, &command)).map_err(refuse));
        }
    }
    commands.into_values().collect()
}

/// The `@` of a scope is part of the name.
fn without_version(package: &str) -> &str {
    let end = package.char_indices().skip(1).find(|(_, c)| "<>=!~@ ".contains(*c));
    end.map_or(package, |(end, _)| &package[..end])
}

/// A lock that the repository does not keep is not forced on it, but Go cannot do without its sums.
fn changed_manifests(tree: &Folder, before: &Files) -> Result<Vec<Source>> {
    let sums = before.keys().filter_map(|path| Some(format!("{}go.sum", path.strip_suffix("go.mod")?)));
    let mut paths: Vec<String> = before.keys().filter(|path| is_manifest(path)).cloned().chain(sums).collect();
    paths.retain(|path| tree.has(path) && tree.blob(path) != before.get(path).copied());
    paths.into_iter().map(|path| Ok((path.clone(), String::from_utf8(tree.read(&path)?)?))).collect()
}
