//! Installs a new project's packages once.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::{InstallRequest, InstalledTools, Package, Packages};
use crate::sandbox::Sandbox;
use crate::util::error::Exit;

const PACKAGE_CURE: &str = "Correct `environment.packages` in task.yaml, or supply what the installer lacks. If it is \
                            only slow, raise runtime.install_timeout_s. Then run the command again to carry on.";

/// A package, with what was installed for it.
pub type InstalledPackage = (Package, InstalledTools);

/// The installed tools of a new project's packages. Whoever needs them first installs them.
#[derive(Default)]
pub struct ToolCache(OnceCell<Vec<InstalledPackage>>);

impl ToolCache {
    /// Empty until they are installed.
    pub fn get(&self) -> &[InstalledPackage] {
        self.0.get().map_or(&[], Vec::as_slice)
    }

    pub async fn get_or_install(
        &self,
        packages: &Packages,
        sandbox: &Sandbox,
        time_limit: Duration,
    ) -> Result<&[InstalledPackage]> {
        let install = || async {
            let mut installed = Vec::new();
            for package in packages.iter() {
                let request = InstallRequest { sandbox, dependencies: &package.dependencies, time_limit };
                // No repair could make up for a dependency that is not there.
                let tools = package
                    .toolchain
                    .install(request)
                    .await?
                    .map_err(|said| Exit::NotReady.because(said, PACKAGE_CURE))?;
                installed.push((package.clone(), tools));
            }
            anyhow::Ok(installed)
        };
        Ok(self.0.get_or_try_init(install).await?)
    }
}
