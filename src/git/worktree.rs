//! A module's worktree: its own files, which are committed, laid over its upstream's, which are not.

use std::path::PathBuf;

use anyhow::Result;

use super::folder::MAX_FILE_BYTES;
use super::{Blob, Files, Folder, Store, clear_stale_lock};
use crate::util::CommitId;
use crate::util::fs::write_atomic;

/// The folder in which one module is written.
pub struct Worktree<'a> {
    pub store: &'a Store,
    pub module: &'a str,
    pub folder: Folder,
    /// Where stray files are put, so that nothing that was written is lost.
    pub dropped: PathBuf,
}

/// Which paths a module may write, and which are only by-products of its tools.
pub struct Ownership<'a> {
    pub owns: &'a (dyn Fn(&str) -> bool + Sync),
    /// Paths of caches and the like, which are neither committed nor stray.
    pub is_build_output: &'a (dyn Fn(&str) -> bool + Sync),
}

/// A module's own files after a turn, and the paths that were dropped as not its own.
pub struct Settled {
    pub own: Files,
    pub dropped: Vec<String>,
}

impl Worktree<'_> {
    /// Reads the module's files and makes the rest of the worktree equal to `base`.
    pub fn settle(&self, base: &Files, ownership: &Ownership) -> Result<Settled> {
        let mut settled = Settled { own: Files::new(), dropped: Vec::new() };
        let (mut missing, mut strays) = (base.clone(), Vec::new());
        for (entry, metadata) in self.folder.walk(ownership.is_build_output)? {
            let is_plain = metadata.is_file() && metadata.len() <= MAX_FILE_BYTES;
            let (Some(path), true) = (entry.to_str(), is_plain) else {
                settled.dropped.push(format!("{} (a link, a special file or over 20 MB)", entry.display()));
                if metadata.is_file() {
                    strays.push(entry)
                } else {
                    self.folder.remove(&entry)?
                }
                continue;
            };
            let (content, executable) = (self.folder.read(path)?, self.folder.is_executable(path));
            let blob = Blob::of(&content, executable)?;
            if (ownership.owns)(path) {
                self.store.add(&content)?;
                settled.own.insert(path.to_owned(), blob);
                missing.remove(path);
            } else if base.get(path) == Some(&blob) {
                missing.remove(path);
            } else if self.store.holds(blob)? {
                // An older version of an upstream file.
                self.folder.remove(path)?;
            } else {
                settled.dropped.push(path.to_owned());
                strays.push(entry);
            }
        }
        self.set_aside(&strays)?;
        missing.retain(|path, _| !(ownership.owns)(path));
        self.store.export(&missing, &self.folder)?;
        Ok(settled)
    }

    /// The module's files as they are on disk. Changes nothing there, and stores only those that `known` lacks.
    pub fn peek(&self, known: &Files, ownership: &Ownership) -> Result<Files> {
        let mut own = Files::new();
        for (entry, metadata) in self.folder.walk(ownership.is_build_output)? {
            let is_plain = metadata.is_file() && metadata.len() <= MAX_FILE_BYTES;
            let Some(path) = entry.to_str().filter(|path| is_plain && (ownership.owns)(path)) else { continue };
            let content = self.folder.read(path)?;
            let blob = Blob::of(&content, self.folder.is_executable(path))?;
            if known.get(path) != Some(&blob) {
                self.store.add(&content)?;
            }
            own.insert(path.to_owned(), blob);
        }
        Ok(own)
    }

    /// Adds to the module's branch.
    pub fn commit(&self, own: &Files, message: &str) -> Result<CommitId> {
        let branch = format!("refs/heads/{}", self.module);
        let parent = self.store.target(&branch);
        let commit = self.store.commit(own, parent.as_ref().as_slice(), message)?;
        self.store.point(&branch, &commit)?;
        self.link(&branch, &commit)?;
        Ok(commit)
    }

    /// Writes git's worktree files (see gitrepository-layout) afresh. That undoes whatever an agent did to `.git`,
    /// and mends them after a crash or when the task directory has moved.
    fn link(&self, branch: &str, commit: &CommitId) -> Result<()> {
        let admin = self.store.git().path().join("worktrees").join(self.module);
        write_atomic(&admin.join("HEAD"), format!("ref: {branch}\n"))?;
        write_atomic(&admin.join("commondir"), "../..\n")?;
        write_atomic(&admin.join("gitdir"), format!("{}\n", self.folder.path().join(".git").display()))?;
        clear_stale_lock(&admin.join("index.lock"));
        let _ = std::fs::remove_file(admin.join("index"));
        let mut index = git2::Index::open(&admin.join("index"))?;
        index.read_tree(&self.store.git().find_commit(commit.parse()?)?.tree()?)?;
        index.write()?;
        self.folder.remove_all(".git");
        self.folder.write(".git", format!("gitdir: {}\n", admin.display()).as_bytes(), false)
    }

    /// Stray files of one pass share a numbered folder under `dropped`.
    fn set_aside(&self, strays: &[PathBuf]) -> Result<()> {
        if strays.is_empty() {
            return Ok(());
        }
        let earlier = self.dropped.read_dir().map_or(0, Iterator::count);
        let aside = Folder::create(&self.dropped.join((earlier + 1).to_string()))?;
        strays.iter().try_for_each(|path| self.folder.move_to(path, &aside))
    }
}
