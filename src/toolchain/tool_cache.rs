//! Installs the template's packages once, and again when an executor has asked for another.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::Mutex;

use super::{InstallRequest, InstalledTools, Package, Packages};
use crate::sandbox::Sandbox;
use crate::util::error::Exit;

const PACKAGE_CURE: &str = "Correct `environment.packages` in task.yaml, or supply what the installer lacks. If it is \
                            only slow, raise runtime.install_timeout_s. Then run the command again to carry on.";

/// A package, with what was installed for it.
pub type InstalledPackage = (Package, InstalledTools);

/// The installed tools of the template's packages. Whoever needs them first installs them.
#[derive(Default)]
pub struct ToolCache {
    latest: RwLock<Arc<[InstalledPackage]>>,
    installing: Mutex<()>,
}

impl ToolCache {
    /// Empty until they are installed.
    pub fn get(&self) -> Arc<[InstalledPackage]> {
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub async fn get_or_install(
        &self,
        packages: &Packages,
        sandbox: &Sandbox,
        time_limit: Duration,
    ) -> Result<Arc<[InstalledPackage]>> {
        let _alone = self.installing.lock().await;
        let wanted: Vec<Vec<String>> = packages.iter().map(|package| packages.dependencies(package).0).collect();
        if !self.get().iter().map(|(_, tools)| &tools.dependencies).eq(&wanted) {
            let mut installed = Vec::new();
            for (package, dependencies) in packages.iter().zip(&wanted) {
                let tools = package.toolchain.install(InstallRequest { sandbox, dependencies, time_limit }).await?;
                // No repair could make up for a dependency that is not there.
                installed.push((package.clone(), tools.map_err(|said| Exit::NotReady.because(said, PACKAGE_CURE))?));
            }
            *self.latest.write().unwrap_or_else(PoisonError::into_inner) = installed.into();
        }
        Ok(self.get())
    }
}
