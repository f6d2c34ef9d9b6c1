//! What a confined command sees of the file system: nothing, but for what is listed here.

mod places;
mod registries;
mod system;
mod toolchains;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Command;
use crate::config::{Settings, credential_paths, private_paths};
use crate::util::error::Exit;
use places::Places;
pub use registries::{Registry, cargo_home, pip_has_own_index};
use toolchains::Finder;

/// As in the kernel.
const MAX_LINKS: usize = 40;

/// What a command may do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathAccess {
    Hidden,
    Read,
    Write,
}

/// Real paths, folders before what they hold. The innermost rule for a path counts.
pub type Rules = BTreeMap<PathBuf, PathAccess>;

/// The part of the file system that a command sees.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub rules: Rules,
    /// The symbolic links on the way to those paths, and what each says.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The folders that those ways leave by `..`, as in `~/.local/share/../bin`. They must exist, but may be empty.
    pub passages: BTreeSet<PathBuf>,
}

/// The part of the view that all commands share. It is worked out once.
#[derive(Debug, Default)]
pub struct Machine {
    view: View,
    places: Places,
    private: Vec<PathBuf>,
    for_installers: Vec<PathBuf>,
}

impl Machine {
    pub fn survey(settings: &Settings) -> Result<Self> {
        let runtime = &settings.runtime;
        require_paths("sandbox_paths", &runtime.sandbox_paths)?;
        require_paths("installer_paths", &runtime.installer_paths)?;
        let (mut view, places) = (View::default(), Places::of(settings));
        system::show(&mut view, &places);
        Finder::new(&mut view, &places).search_path(&std::env::var_os("PATH").unwrap_or_default());
        for path in credential_paths() {
            view.set(&path, PathAccess::Hidden);
        }
        for path in &runtime.sandbox_paths {
            view.show(path);
        }
        Ok(Self { view, places, private: private_paths(settings), for_installers: runtime.installer_paths.clone() })
    }

    pub fn task_root(&self) -> &Path {
        &self.places.task
    }

    pub fn view_for(&self, command: &Command) -> View {
        let mut view = self.view.clone();
        let mut finder = Finder::new(&mut view, &self.places);
        for path in &command.installations {
            finder.in_use(path);
        }
        for path in &command.readable {
            view.show(path);
        }
        for registry in &command.registries {
            for path in registry.paths(&command.env, &self.places).iter().chain(&self.for_installers) {
                view.show(path);
            }
        }
        for path in &self.private {
            view.set(path, PathAccess::Hidden);
        }
        for path in command.writable.iter().chain([&command.scratch]) {
            view.set(path, PathAccess::Write);
        }
        view.simplified()
    }
}

fn require_paths(setting: &str, paths: &[PathBuf]) -> Result<()> {
    for path in paths {
        let fault = match path.metadata() {
            _ if path.is_relative() => "starts with neither / nor ~/".to_owned(),
            Err(error) => format!("cannot be found: {error}"),
            // These would cover the sandbox's own.
            Ok(_) if ["/", "/tmp", "/dev"].iter().any(|own| path == Path::new(own)) => {
                "cannot be added whole, but only a path inside it".to_owned()
            }
            Ok(_) => continue,
        };
        let cause = format!("runtime.{setting} names {}, which {fault}", path.display());
        return Err(Exit::BadInput.because(cause, "Correct the path, or take it out of the setting."));
    }
    Ok(())
}

impl View {
    /// Also takes in the links that lead to the path. Returns the real path, if there is one.
    fn set(&mut self, path: &Path, access: PathAccess) -> Option<PathBuf> {
        let mut way = Way::default();
        // The rules travel as JSON.
        let real = resolve(path, &mut way).filter(|real| real.to_str().is_some())?;
        if access != PathAccess::Hidden {
            self.links.extend(way.links);
            self.passages.extend(way.passages);
        }
        self.rules.insert(real.clone(), access);
        Some(real)
    }

    /// Read-only, and without the sockets at its top, which would take connections all the same.
    fn show(&mut self, path: &Path) -> Option<PathBuf> {
        use std::os::unix::fs::FileTypeExt;
        let real = self.set(path, PathAccess::Read)?;
        for entry in entries(&real) {
            if entry.file_type().is_ok_and(|kind| kind.is_socket()) {
                self.set(&entry.path(), PathAccess::Hidden);
            }
        }
        Some(real)
    }

    /// Without the rules and links that change nothing, since each costs a mount.
    fn simplified(self) -> Self {
        let mut rules = Rules::new();
        for (path, access) in self.rules {
            let around = access_to(&rules, &path);
            // What is shown inside a writable folder stays writable.
            let is_implied = access == around || (around, access) == (PathAccess::Write, PathAccess::Read);
            if !is_implied && path.exists() {
                rules.insert(path, access);
            }
        }
        let links = self.links.into_iter().filter(|(link, _)| access_to(&rules, link) == PathAccess::Hidden).collect();
        let passages =
            self.passages.into_iter().filter(|folder| access_to(&rules, folder) == PathAccess::Hidden).collect();
        Self { rules, links, passages }
    }
}

pub fn access_to(rules: &Rules, path: &Path) -> PathAccess {
    path.ancestors().find_map(|folder| rules.get(folder).copied()).unwrap_or(PathAccess::Hidden)
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

#[derive(Default)]
struct Way {
    links: Vec<(PathBuf, PathBuf)>,
    passages: Vec<PathBuf>,
}

/// `canonicalize`, which also notes the way that it takes.
fn resolve(path: &Path, way: &mut Way) -> Option<PathBuf> {
    if path.is_relative() || way.links.len() > MAX_LINKS {
        return None;
    }
    let mut real = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            way.passages.push(real.clone());
            real.pop();
            continue;
        }
        let next = real.join(component);
        if next.symlink_metadata().ok()?.is_symlink() {
            let target = next.read_link().ok()?;
            way.links.push((next, target.clone()));
            real = resolve(&real.join(target), way)?;
        } else {
            real = next;
        }
    }
    Some(real)
}

#[cfg(test)]
mod tests;
