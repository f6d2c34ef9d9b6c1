//! A project's files as they are on disk, uncommitted edits included. What git ignores is never read or written.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use cap_std::fs::MetadataExt;
use git2::Repository;
use tempfile::TempDir;

use super::folder::MAX_FILE_BYTES;
use super::{Blob, Files, Folder, Snapshot, Store};
use crate::util::error::Exit;
use crate::util::text::file_name;

/// The user's working tree, read and written without touching its index.
pub struct Checkout {
    pub folder: Folder,
    /// The enclosing repository. Without one, an empty one lends its reading of .gitignore.
    git: Mutex<Repository>,
    _lender: Option<TempDir>,
    /// From the repository's top to the project.
    pub way: PathBuf,
    /// With their folders.
    tracked: HashSet<PathBuf>,
    is_build_output: Box<dyn Fn(&str) -> bool + Send + Sync>,
    /// These stay ignored whatever becomes of .gitignore.
    pub hidden: HashSet<String>,
    /// By device, inode and change time, so that a file is read once. All its users share one store.
    known: Mutex<HashMap<(u64, u64, i64, i64), Blob>>,
}

impl Checkout {
    pub fn open(root: &Path, is_build_output: impl Fn(&str) -> bool + Send + Sync + 'static) -> Result<Self> {
        let enclosing = Repository::discover(root).ok().and_then(|git| {
            let way = root.strip_prefix(git.workdir()?.canonicalize().ok()?).ok()?.to_owned();
            // A folder that a repository ignores is no part of it.
            (way.as_os_str().is_empty() || !git.is_path_ignored(&way).ok()?).then_some((git, way))
        });
        let (git, way, lender) = match enclosing {
            Some((git, way)) => (git, way, None),
            None => {
                let lender = tempfile::tempdir()?;
                let mut git = Repository::init_bare(&lender)?;
                git.set_workdir(root, false)?;
                (git, PathBuf::new(), Some(lender))
            }
        };
        let mut tracked = HashSet::new();
        for entry in git.index()?.iter() {
            let path = PathBuf::from(String::from_utf8_lossy(&entry.path).into_owned());
            tracked.extend(path.strip_prefix(&way).into_iter().flat_map(Path::ancestors).map(Path::to_owned));
        }
        let (folder, git, is_build_output) = (Folder::create(root)?, Mutex::new(git), Box::new(is_build_output));
        Ok(Self {
            folder,
            git,
            _lender: lender,
            way,
            tracked,
            is_build_output,
            hidden: HashSet::new(),
            known: Mutex::default(),
        })
    }

    pub fn ignores(&self, path: &str) -> bool {
        let name = file_name(path).to_lowercase();
        let by_git = || self.git.lock().is_ok_and(|git| git.is_path_ignored(self.way.join(path)).unwrap_or(true));
        let may_be_secret = name == ".env" || name.starts_with(".env.") && name != ".env.example";
        name == ".autoknit"
            || crate::config::is_settings_file(&name)
            || self.hidden.contains(path)
            || !self.tracked.contains(Path::new(path)) && (may_be_secret || (self.is_build_output)(path) || by_git())
    }

    /// The files and folders that are there and ignored.
    pub fn ignored(&self) -> Result<HashSet<String>> {
        let ignored = RefCell::new(HashSet::new());
        self.folder.walk(&|path| self.ignores(path) && ignored.borrow_mut().insert(path.to_owned()))?;
        Ok(ignored.into_inner())
    }

    pub fn files(&self, store: &Store) -> Result<Files> {
        self.files_in(&self.folder, store).map_err(|error| {
            let cause = format!("{} cannot be read: {error:#}", self.folder.path().display());
            Exit::BadInput.because(cause, "Give the project's own folder, and have git ignore what is generated.")
        })
    }

    /// Its files, and its symbolic links.
    pub fn snapshot(&self, store: &Store) -> Result<Snapshot> {
        let (files, entries) = (self.files(store)?, self.folder.walk(&|path| self.ignores(path))?);
        let links = entries.iter().filter(|(_, metadata)| metadata.is_symlink()).filter_map(|(path, _)| path.to_str());
        let links = links.filter_map(|path| Some((path.to_owned(), self.folder.link_target(path)?))).collect();
        Ok(Snapshot { files, links })
    }

    /// Those of a copy of the project. Links and very large files are left out.
    pub fn files_in(&self, copy: &Folder, store: &Store) -> Result<Files> {
        let entries = copy.walk(&|path| self.ignores(path))?;
        let plain = entries.iter().filter(|(_, metadata)| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES);
        let (mut known, now) =
            (self.known.lock().expect("no thread panics while it reads"), jiff::Timestamp::now().as_second());
        let mut files = Files::new();
        for (path, metadata) in plain.filter_map(|(path, metadata)| Some((path.to_str()?, metadata))) {
            let stamp = (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
            let blob = match known.get(&stamp) {
                Some(blob) => *blob,
                None => Blob { executable: copy.is_executable(path), ..store.add(&copy.read(path)?)? },
            };
            // A file that changes again within the clock's tick would keep its stamp.
            if metadata.ctime() + 2 < now {
                known.insert(stamp, blob);
            }
            files.insert(path.to_owned(), blob);
        }
        Ok(files)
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
