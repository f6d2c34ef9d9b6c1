//! Makes a new project's lock files, and adds to its manifests the packages that they lack.

use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::adding::add_commands;
use super::roots::all_roots;
use super::{FreshClone, ProjectFolder, in_folder, is_manifest};
use crate::git::{Files, Store};
use crate::journal::NewPackage;
use crate::sandbox::Sandbox;
use crate::util::text::{clip, file_name, joined};

const MAX_ERROR_BYTES: usize = 3000;

/// Manifests as the package managers have left them.
pub struct Locked {
    /// Those that they have changed, and the lock files.
    pub files: Files,
    /// Each package that could not be added, and what was said of it.
    pub refused: Vec<(String, String)>,
}

/// The inner error is what a package manager said of the manifests.
pub async fn lock(
    sandbox: &Sandbox,
    (store, files): (&Store, &Files),
    packages: &[NewPackage],
    (place, time_limit): (TempDir, Duration),
) -> Result<Result<Locked, String>> {
    let (top, mut steps, mut packages) = (ProjectFolder::top(store, files), Vec::new(), packages.to_vec());
    let roots = all_roots(top);
    for root in &roots {
        let usage = root.ecosystem.usage(top.at(&root.path));
        steps.extend(usage.lock.iter().map(|step| in_folder(&root.path, step)));
        let (language, near) = (root.ecosystem.name().to_owned(), joined(&root.path, "a"));
        let tool = |name| NewPackage { name, is_dev: true, language: language.clone(), near: near.clone() };
        packages.extend(usage.tools.into_iter().map(tool));
    }
    let scripts = [steps.clone(), add_commands(top, &roots, &packages).into_iter().flatten().collect()].concat();
    let clone = FreshClone::new(sandbox, top, &scripts.join("\n"), place, time_limit).await?;
    // Nothing is installed, and so none of the project's scripts is run.
    let shell =
        clone.online().variables([("npm_config_package_lock_only", "true"), ("npm_config_ignore_scripts", "true")]);
    let run = async |scripts: &[String]| {
        for script in scripts {
            let output = clone.run(shell.clone(), script).await?;
            if !output.succeeded() {
                let said = clip(clone.readable(&output.text).trim(), MAX_ERROR_BYTES);
                return anyhow::Ok(Err(format!("`{}` failed, with {}\n{said}", clip(script, 300), output.ending)));
            }
        }
        Ok(Ok(()))
    };
    let manifests = || -> Result<Files> {
        let is_installed = |path: &str| [".venv", "node_modules", "target"].contains(&file_name(path));
        let paths = clone.tree.walk(&is_installed)?.into_iter().filter_map(|(path, _)| path.to_str().map(String::from));
        let with_content = |path: String| {
            let content = store.add(&clone.tree.read(&path)?)?;
            Ok((path.clone(), files.get(&path).map_or(content, |before| before.with_content(content))))
        };
        paths.filter(|path| is_manifest(path)).map(with_content).collect()
    };
    if let Err(said) = run(&steps).await? {
        return Ok(Err(said));
    }
    let mut refused = Vec::new();
    for package in &packages {
        // How a package is added depends on the lock files, and on what the last one has left.
        let now: Files = files.clone().into_iter().chain(manifests()?).collect();
        let commands = add_commands(ProjectFolder::top(store, &now), &roots, std::slice::from_ref(package));
        let outcome = match commands.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(commands) if commands.is_empty() => continue,
            Ok(commands) => run(&[commands, steps.clone()].concat()).await?,
            Err(why) => Err(why),
        };
        if let Err(said) = outcome {
            store.export(&now, &clone.tree)?;
            refused.push((package.name.clone(), said));
        }
    }
    let mut changed = manifests()?;
    changed.retain(|path, blob| files.get(path) != Some(blob) || super::is_lock(path));
    Ok(Ok(Locked { files: changed, refused }))
}
