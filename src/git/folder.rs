//! A folder that untrusted code has written to. No path, `..` or symlink leads out of it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, Metadata, OpenOptions, OpenOptionsExt, PermissionsExt};

use super::Blob;
use crate::util::fs::MEGABYTE;

pub const MAX_FILE_BYTES: u64 = 20 * MEGABYTE;
const MAX_ENTRIES: usize = 50_000;
const MAX_DEPTH: usize = 64;
/// A file's name while it is being written.
const UNFINISHED: &str = ".autoknit-unfinished";

/// A folder whose files are reached without following a link out of it.
pub struct Folder {
    path: PathBuf,
    dir: Dir,
}

impl Folder {
    pub fn create(path: &Path) -> Result<Self> {
        crate::util::task_dir::anchor::require_in_place()?;
        let dir =
            std::fs::create_dir_all(path).and_then(|()| Dir::open_ambient_dir(path, cap_std::ambient_authority()));
        Ok(Self { path: path.to_owned(), dir: dir.with_context(|| format!("cannot open {}", path.display()))? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.read_up_to(path, MAX_FILE_BYTES)
    }

    pub fn read_up_to(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        let metadata = self.dir.metadata(path)?;
        ensure!(metadata.is_file(), "not a file");
        ensure!(metadata.len() <= limit, "larger than {} MB", limit / MEGABYTE);
        Ok(self.dir.read(path)?)
    }

    pub fn is_executable(&self, path: &str) -> bool {
        self.dir.metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
    }

    /// Replaces the file whole, or not at all.
    pub fn write(&self, path: &str, content: &[u8], executable: bool) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let unfinished = Path::new(path).with_file_name(UNFINISHED);
            self.make_parents(&unfinished)?;
            let _ = self.dir.remove_file(&unfinished);
            // A private file stays private.
            let old = self.dir.symlink_metadata(path).ok().filter(Metadata::is_file);
            let mode = old.map_or(0o666, |old| old.permissions().mode() & 0o666) | 0o600;
            let mode = if executable { mode | (mode & 0o444) >> 2 } else { mode };
            self.dir
                .open_with(&unfinished, OpenOptions::new().write(true).create_new(true).mode(mode))?
                .write_all(content)?;
            if self.dir.symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir()) {
                self.dir.remove_dir(path)?;
            }
            self.dir.rename(&unfinished, &self.dir, path)
        };
        write().with_context(|| format!("cannot write {path}"))
    }

    pub fn make_old(&self, path: &str) -> Result<()> {
        // The start of 1981: zip files cannot hold an earlier time.
        let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(347_155_200);
        Ok(self.dir.open(path)?.into_std().set_modified(long_ago)?)
    }

    /// Removes a file, and the folders that this leaves empty.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<()> {
        self.dir.remove_file(&path)?;
        self.prune(path.as_ref());
        Ok(())
    }

    pub fn remove_all(&self, path: &str) {
        let _ = self.dir.remove_dir_all(path);
    }

    pub(super) fn move_to(&self, path: &Path, other: &Self) -> Result<()> {
        other.make_parents(path)?;
        self.dir.rename(path, &other.dir, path)?;
        self.prune(path);
        Ok(())
    }

    pub fn blob(&self, path: &str) -> Option<Blob> {
        Blob::of(&self.read(path).ok()?, self.is_executable(path)).ok()
    }

    /// What a symbolic link says.
    pub fn link_target(&self, path: &str) -> Option<String> {
        self.dir.read_link_contents(path).ok()?.into_os_string().into_string().ok()
    }

    /// Makes a symbolic link, unless something is there.
    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> Result<()> {
        if !self.has(path) {
            self.make_parents(Path::new(path)).and_then(|()| self.dir.symlink_contents(target, path))?;
        }
        Ok(())
    }

    /// The names in a folder. None if it is anything else.
    pub fn names_in(&self, path: &str) -> Vec<String> {
        let entries = self.dir.read_dir(Path::new(".").join(path)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.dir.symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir.symlink_metadata(path).is_ok()
    }

    pub fn has_other_than_folder(&self, path: &str) -> bool {
        self.dir.symlink_metadata(path).is_ok_and(|metadata| !metadata.is_dir())
    }

    /// The plain files that are wanted.
    pub fn find(&self, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<String>> {
        let files = self.walk(&|_| false)?.into_iter().filter(|(_, metadata)| metadata.is_file());
        Ok(files
            .filter_map(|(path, _)| path.into_os_string().into_string().ok())
            .filter(|path| is_wanted(path))
            .collect())
    }

    /// Lends a cache, unless `path` is there: folders of its own down to `depth`, and links below. A tool can then add
    /// to the cache but not change it. Tools keep their locks and counters in top-level and hidden files.
    pub fn mirror(&self, path: &str, cache: &Path, depth: usize) -> Result<()> {
        let mut open = Vec::from_iter((!self.has(path)).then(|| (PathBuf::from(path), cache.to_owned(), 1)));
        while let Some((own, lent, level)) = open.pop() {
            self.dir.create_dir(&own)?;
            let folder = self.dir.open_dir(&own)?;
            for entry in lent.read_dir().into_iter().flatten() {
                let entry = entry?;
                let (name, is_folder) = (entry.file_name(), entry.file_type()?.is_dir());
                if is_folder && level < depth {
                    open.push((own.join(&name), entry.path(), level + 1));
                } else if is_folder || level > 1 && !name.as_encoded_bytes().starts_with(b".") {
                    folder.symlink_contents(entry.path(), &name)?;
                }
            }
        }
        Ok(())
    }

    /// Everything but folders, without following links, and without the paths that `skip` names.
    pub fn walk(&self, skip: &dyn Fn(&str) -> bool) -> Result<Vec<(PathBuf, Metadata)>> {
        let (mut found, mut open) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = open.pop() {
            ensure!(folder.components().count() <= MAX_DEPTH, "folders are nested more than {MAX_DEPTH} deep");
            for entry in self.dir.read_dir(Path::new(".").join(&folder))? {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().to_lowercase();
                if is_git_name(&name) || name == UNFINISHED || skip(&folder.join(entry.file_name()).to_string_lossy()) {
                    continue;
                }
                match entry.metadata()? {
                    metadata if metadata.is_dir() => open.push(folder.join(entry.file_name())),
                    metadata => found.push((folder.join(entry.file_name()), metadata)),
                }
                ensure!(found.len() + open.len() <= MAX_ENTRIES, "there are more than {MAX_ENTRIES} files");
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    fn make_parents(&self, path: &Path) -> std::io::Result<()> {
        path.parent().map_or(Ok(()), |parent| self.dir.create_dir_all(parent))
    }

    fn prune(&self, path: &Path) {
        let _ = path.ancestors().skip(1).try_for_each(|folder| self.dir.remove_dir(folder));
    }
}

/// Names that git refuses, since some file system takes them for `.git`.
fn is_git_name(name: &str) -> bool {
    [".git", "git~1"].contains(&name.split([':', '\\']).next().unwrap_or(name).trim_end_matches(['.', ' ']))
}
