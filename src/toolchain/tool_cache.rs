//! Installs a project's packages once.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::{ExistingRepository, InstallRequest, InstalledTools, Package, Packages};
use crate::git::{Files, Folder, Store};
use crate::sandbox::Sandbox;
use crate::util::error::Exit;
use crate::util::text::fingerprint;

const PACKAGE_CURE: &str = "Correct `environment.packages` in task.yaml, or supply what the installer lacks. If it is \
                            only slow, raise runtime.install_timeout_s. Then run the command again to carry on.";

/// A package, with what was installed for it.
pub type InstalledPackage = (Package, InstalledTools);

/// The installed tools of a project's packages. Whoever needs them first installs them.
#[derive(Default)]
pub struct ToolCache(OnceCell<Vec<InstalledPackage>>);

impl ToolCache {
    /// Empty until they are installed.
    pub fn get(&self) -> &[InstalledPackage] {
        self.0.get().map_or(&[], Vec::as_slice)
    }

    /// `existing` has the files of a repository with manifests of its own. `warn` is told what a run must do without.
    pub async fn get_or_install(
        &self,
        packages: &Packages,
        existing: Option<(&Store, &Files)>,
        sandbox: &Sandbox,
        time_limit: Duration,
        warn: impl Fn(String) -> Result<()>,
    ) -> Result<&[InstalledPackage]> {
        let install = || async {
            let installed = install(packages, existing, sandbox, time_limit).await?;
            risks(packages, &installed, existing.is_some()).into_iter().try_for_each(warn)?;
            anyhow::Ok(installed)
        };
        Ok(self.0.get_or_try_init(install).await?)
    }
}

async fn install(
    packages: &Packages,
    existing: Option<(&Store, &Files)>,
    sandbox: &Sandbox,
    time_limit: Duration,
) -> Result<Vec<InstalledPackage>> {
    // Only installers need it, and they see the machine's own temporary folder.
    let (copy, mut key, mut installed) = (tempfile::tempdir()?, None, Vec::new());
    if let Some((store, files)) = existing {
        store.export(files, &Folder::create(copy.path())?)?;
        let manifests = files.iter().filter(|(path, _)| packages.is_reserved(path) || path.contains("requirements"));
        key = Some(fingerprint(&format!("{:?}", manifests.collect::<Vec<_>>())));
    }
    for package in packages.iter() {
        let (folder, dependencies) = (package.folder(copy.path())?, package.dependencies.as_slice());
        let existing = key.as_deref().map(|key| ExistingRepository { folder: &folder, key });
        let tools = package.toolchain.install(InstallRequest { sandbox, dependencies, existing, time_limit }).await?;
        // No repair could make up for a dependency that is not there.
        if tools.dependencies != dependencies {
            return Err(Exit::NotReady.because(tools.risks.join("\n"), PACKAGE_CURE));
        }
        installed.push((package.clone(), tools));
    }
    Ok(installed)
}

fn risks(packages: &Packages, installed: &[InstalledPackage], is_existing: bool) -> Vec<String> {
    let all = || installed.iter().map(|(_, tools)| tools);
    let mut risks: Vec<String> = all().flat_map(|tools| tools.risks.clone()).collect();
    for program in &packages.system_tools {
        if which::which(program).is_err() && !all().flat_map(|tools| &tools.path).any(|bin| bin.join(program).exists())
        {
            risks.push(format!("the program `{program}` is not on PATH"));
        }
    }
    if is_existing && !packages.declared.is_empty() {
        risks.push(format!(
            "installed for the tests, but not added to the repository's manifests: {}",
            packages.declared
        ));
    }
    risks
}
