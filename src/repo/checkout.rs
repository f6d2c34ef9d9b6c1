//! A project's files as they are on disk, uncommitted edits included. What git ignores is never read or written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use git2::Repository;

use super::folder::MAX_FILE_BYTES;
use super::{Blob, Files, Folder, Store};
use crate::base::error::Exit;

pub struct Checkout {
    pub folder: Folder,
    /// The enclosing repository, and the way from its top to the project.
    git: Option<(Mutex<Repository>, PathBuf)>,
    /// With their folders.
    tracked: HashSet<PathBuf>,
    is_litter: Box<dyn Fn(&str) -> bool + Send + Sync>,
}

impl Checkout {
    pub fn open(root: &Path, is_litter: impl Fn(&str) -> bool + Send + Sync + 'static) -> Result<Self> {
        let git = Repository::discover(root).ok().and_then(|git| {
            let way = root.strip_prefix(git.workdir()?.canonicalize().ok()?).ok()?.to_owned();
            // A folder that a repository ignores is no part of it.
            (way.as_os_str().is_empty() || !git.is_path_ignored(&way).ok()?).then_some((git, way))
        });
        let mut tracked = HashSet::new();
        if let Some((git, way)) = &git {
            for entry in git.index()?.iter() {
                let path = PathBuf::from(String::from_utf8_lossy(&entry.path).into_owned());
                tracked.extend(path.strip_prefix(way).into_iter().flat_map(Path::ancestors).map(Path::to_owned));
            }
        }
        let git = git.map(|(git, way)| (Mutex::new(git), way));
        Ok(Self { folder: Folder::create(root)?, git, tracked, is_litter: Box::new(is_litter) })
    }

    pub fn ignores(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        let by_git = |(git, way): &(Mutex<Repository>, PathBuf)| {
            git.lock().is_ok_and(|git| git.is_path_ignored(way.join(path)).unwrap_or(true))
        };
        let may_be_secret = name == ".env" || name.starts_with(".env.") && name != ".env.example";
        [".autoknit", "dflow.yaml", "dflow.yml"].contains(&name.as_str())
            || !self.tracked.contains(Path::new(path))
                && (may_be_secret || (self.is_litter)(path) || self.git.as_ref().is_some_and(by_git))
    }

    pub fn files(&self, store: &Store) -> Result<Files> {
        self.files_in(&self.folder, store).map_err(|error| {
            let cause = format!("{} cannot be read: {error:#}", self.folder.path().display());
            Exit::BadInput.because(cause, "Give the project's own folder, and have git ignore what is generated.")
        })
    }

    /// Those of a copy of the project. Links and very large files are left out.
    pub fn files_in(&self, copy: &Folder, store: &Store) -> Result<Files> {
        let entries = copy.walk(&|path| self.ignores(path))?;
        let plain = entries.iter().filter(|(_, metadata)| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES);
        plain
            .filter_map(|(path, _)| path.to_str())
            .map(|path| {
                Ok((path.to_owned(), Blob { executable: copy.is_executable(path), ..store.add(&copy.read(path)?)? }))
            })
            .collect()
    }
}

impl Store {
    /// Turns a folder that holds `from` into one that holds `to`, and touches no other file.
    pub fn update(&self, folder: &Folder, from: &Files, to: &Files) -> Result<()> {
        from.keys().filter(|path| !to.contains_key(*path)).try_for_each(|path| folder.remove(path))?;
        let differing = to.iter().filter(|(path, blob)| from.get(*path) != Some(blob));
        self.export(&differing.map(|(path, blob)| (path.clone(), *blob)).collect(), folder)
    }
}
