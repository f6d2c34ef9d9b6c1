//! Removes folders whole or not at all, and measures what that frees.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io::{ErrorKind, Result};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Beside what is removed, since a rename cannot leave its file system.
const TRASH: &str = ".trash";

/// Removal takes two steps. The first is a rename, so a lock is held only briefly, and a kill leaves no half a folder.
#[derive(Default)]
pub struct Sweeper {
    is_dry_run: bool,
    /// For each file with several names, how many of those are left. Its space is free when the last goes.
    names_left: HashMap<(u64, u64), u64>,
}

/// A folder that nothing can find any more.
#[must_use]
pub struct Discarded(PathBuf);

impl Sweeper {
    /// In a dry run it only measures.
    pub fn new(is_dry_run: bool) -> Self {
        Self { is_dry_run, ..Self::default() }
    }

    pub fn discard(&self, folder: &Path) -> Result<Discarded> {
        if self.is_dry_run {
            return Ok(Discarded(folder.to_owned()));
        }
        let trash = folder.with_file_name(format!("{TRASH}-{:016x}", fastrand::u64(..)));
        fs::rename(folder, &trash).map(|()| Discarded(trash))
    }

    /// What a sweeper that was killed has left in this folder.
    pub fn leftovers(parent: &Path) -> Vec<Discarded> {
        let entries = parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        entries.filter(|path| Self::is_trash(path)).map(Discarded).collect()
    }

    pub fn is_trash(path: &Path) -> bool {
        let digits = path.file_name().and_then(|name| name.to_str()?.strip_prefix(TRASH)?.strip_prefix('-'));
        digits.is_some_and(|digits| digits.len() == 16 && digits.chars().all(|digit| digit.is_ascii_hexdigit()))
    }

    /// Returns the bytes that are freed. No link is followed.
    pub fn remove(&mut self, Discarded(folder): Discarded) -> Result<u64> {
        let (mut bytes, mut open) = (0, vec![folder.clone()]);
        while let Some(path) = open.pop() {
            let Ok(file) = path.symlink_metadata() else { continue };
            if file.is_dir() {
                // Go makes its folders read-only.
                if !self.is_dry_run && file.mode() & 0o700 != 0o700 {
                    let _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
                }
                open.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            bytes += if file.is_dir() || self.is_its_last_name(&file) { file.blocks() * 512 } else { 0 };
        }
        match if self.is_dry_run { Ok(()) } else { fs::remove_dir_all(&folder) } {
            // Another sweeper may be at it too.
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(bytes),
        }
    }

    fn is_its_last_name(&mut self, file: &fs::Metadata) -> bool {
        let key = (file.dev(), file.ino());
        let left = self.names_left.remove(&key).unwrap_or(file.nlink()).saturating_sub(1);
        self.names_left.extend((left > 0).then_some((key, left)));
        left == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_no_link_and_counts_a_shared_file_only_when_its_last_name_goes() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        let megabyte: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 20).collect();
        for name in ["a/locked/file", "precious/file", "b/empty"] {
            crate::util::fs::write_atomic(&path(name), if name == "b/empty" { &[][..] } else { &megabyte }).unwrap();
        }
        fs::hard_link(path("a/locked/file"), path("b/file")).unwrap();
        std::os::unix::fs::symlink(path("precious"), path("a/link")).unwrap();
        fs::set_permissions(path("a/locked"), Permissions::from_mode(0o555)).unwrap();

        for is_dry_run in [true, false] {
            let mut sweeper = Sweeper::new(is_dry_run);
            let freed = ["a", "b"].map(|name| sweeper.remove(sweeper.discard(&path(name)).unwrap()).unwrap() >> 20);
            assert_eq!((freed, path("a").exists()), ([0, 1], is_dry_run));
        }
        assert!(path("precious/file").exists() && root.path().read_dir().unwrap().count() == 1);
    }
}
