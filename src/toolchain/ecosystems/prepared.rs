//! Runs a repository's set-up once, in a cached copy of it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::adding::{add_commands, changed_manifests};
use super::roots::roots_of;
use super::tools::{ProjectTools, TREE};
use super::{ProjectFolder, ProjectRoot, is_manifest};
use crate::git::{Files, Folder, History, Store};
use crate::journal::NewPackage;
use crate::sandbox::{Command, Environment, Installation, Sandbox};
use crate::spec::Commands;
use crate::syntax::Source;
use crate::toolchain::installer::Variables;
use crate::util::blocking;
use crate::util::text::{clip, file_name, fingerprint};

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

impl<'a> SetupRequest<'a> {
    fn top(&self) -> ProjectFolder<'a> {
        ProjectFolder::top(self.store, self.files)
    }

    fn additions(&self) -> Vec<Result<String, String>> {
        add_commands(self.top(), self.roots, self.packages)
    }
}

/// A repository with its packages installed.
pub struct PreparedRepository {
    pub home: PathBuf,
    /// What the set-up said, if it failed. Whatever it did install can still be used.
    pub fault: Option<String>,
    pub(super) tools: ProjectTools,
    pub(super) installed: Installed,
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
        let additions = request.additions();
        let scripts = [request.commands.lines(), additions.iter().flatten().cloned().collect()].concat().join("\n");
        // The tools' versions are part of the folder's name, and their paths depend on that name.
        let versions = Self::empty(request, "/".into(), &scripts).await?.tools;
        let home = Environment::folder().join(key(request, &versions, &additions));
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
            let steps = prepared.tools.all().flat_map(|tools| &tools.warm_up);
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
        let _ = prepared.install(request, installation, request.additions()).await?;
        // A model reads all that it prints, so it has none of the user's logins.
        prepared.tools.with_caches(installation.command(&[], &[], &CERTIFICATE_SETTINGS))
    }

    async fn empty(request: &SetupRequest<'_>, home: PathBuf, scripts: &str) -> Result<Self> {
        let mut tools = ProjectTools::find(request.sandbox, request.top(), request.roots, &home, scripts).await?;
        tools.history = request.history.map(|history| history.objects.clone());
        Ok(Self { home, fault: None, tools, installed: Installed::default() })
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
        if let Err(said) = run(&self.tools.first_steps()).await? {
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

    fn shell(&self, request: &SetupRequest, installation: &Installation) -> Result<Command> {
        Ok(self.tools.online(installation)?.variables(request.variables.clone()))
    }

    /// Notes what the set-up has left in its copy.
    fn finish(&mut self, request: &SetupRequest) -> Result<()> {
        let (home, tree) = (Folder::create(&self.home)?, Folder::create(&self.home.join(TREE))?);
        for (ecosystem, _) in &self.tools.ecosystems {
            let roots: Vec<&str> = roots_of(request.roots, *ecosystem).collect();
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
fn key(request: &SetupRequest, tools: &ProjectTools, additions: &[Result<String, String>]) -> String {
    let setup = request.commands.setup.join("\n");
    let is_input = |path: &&String| {
        is_manifest(path)
            || setup.contains(path.as_str())
            || [".patch", ".tgz", ".whl"].iter().any(|ending| path.ends_with(ending))
    };
    let inputs: Vec<_> = request.files.iter().filter(|(path, _)| is_input(path)).collect();
    let identity = if is_shared(request) { None } else { Some((request.identity, request.history.is_some())) };
    let tools: Vec<_> = tools.all().map(|tools| (&tools.version, &tools.before, &tools.warm_up)).collect();
    fingerprint(&format!("{identity:?} {setup} {additions:?} {inputs:?} {tools:?}"))
}
