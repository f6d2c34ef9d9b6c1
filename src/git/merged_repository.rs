//! The merged repository. It belongs to the user: their commits are merged with, and their edits never overwritten.

use std::path::Path;

use anyhow::Result;
use git2::{IndexEntry, IndexTime};

use super::{Blob, Files, Folder, Store, clear_stale_lock};
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::text::bullets;

/// The integration branch: only what autoknit built, without the user's commits.
const BUILT: &str = "refs/autoknit/built";

/// One commit's worth of files.
pub struct PlannedCommit {
    pub message: String,
    pub files: Files,
    /// Of an existing repository.
    pub removed: Vec<String>,
}

/// The repository that a new project is delivered in.
pub struct MergedRepository {
    store: Store,
    folder: Folder,
}

impl MergedRepository {
    pub fn open(path: &Path) -> Result<Self> {
        let foreign = || {
            let cause = format!("{} already holds files that autoknit did not put there", path.display());
            Exit::BadInput.because(cause, "Move them, or merge into another folder with `autoknit merge -o OUT`.")
        };
        let has_files = path.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| entry.file_name() != ".git"));
        if path.is_file() || has_files && !path.join(".git").is_dir() {
            return Err(foreign());
        }
        let store = Store::init(path, false)?;
        if store.target(BUILT).is_none() && (has_files || store.target("HEAD").is_some()) {
            return Err(foreign());
        }
        Ok(Self { store, folder: Folder::create(path)? })
    }

    /// The tracked files as they are on disk, edits included, copied into `store`.
    pub fn working_files(&self, store: &Store) -> Result<Files> {
        let tracked = self.store.target("HEAD").map_or(Ok(Files::new()), |head| self.store.files(&head))?;
        let lost: Vec<&String> = tracked.keys().filter(|path| !self.folder.has(path)).take(20).collect();
        if !lost.is_empty() {
            return Err(Exit::NeedsPerson.because(
                format!("files are missing from {}:\n{}", self.folder.path().display(), bullets(&lost)),
                "Bring them back with `git restore`, or commit their removal. Then run the command again.",
            ));
        }
        let present = tracked.into_keys().filter_map(|path| Some((self.folder.read(&path).ok()?, path)));
        present
            .map(|(content, path)| {
                Ok((path.clone(), Blob { executable: self.folder.is_executable(&path), ..store.add(&content)? }))
            })
            .collect()
    }

    /// Whether there is a file at this path that autoknit has not delivered.
    pub fn has_the_users_own(&self, path: &str) -> bool {
        let built = self.store.target(BUILT).and_then(|commit| self.store.files(&commit).ok());
        self.folder.has(path) && built.is_some_and(|files| !files.contains_key(path))
    }

    /// Commits each change that is new, drops the files that none of them has, and returns the checked-out commit.
    pub fn publish(&self, source: &Store, changes: &[PlannedCommit]) -> Result<CommitId> {
        let mut built = self.store.target(BUILT);
        let mut files = built.as_ref().map_or(Ok(Files::new()), |commit| self.store.files(commit))?;
        let mut wanted = Files::new();
        for change in changes {
            wanted.extend(change.files.clone());
            let mut is_new = false;
            for (path, &blob) in &change.files {
                if files.insert(path.clone(), blob) != Some(blob) {
                    self.store.add(&source.read(blob)?)?;
                    is_new = true;
                }
            }
            if is_new {
                built = Some(self.store.commit(&files, built.as_ref().as_slice(), &change.message)?);
            }
        }
        let built = self.store.commit(&wanted, built.as_ref().as_slice(), "Remove files that no module delivers")?;
        self.store.point(BUILT, &built)?;

        let head = self.store.target("HEAD");
        let target = head.as_ref().map_or(Ok(built.clone()), |head| self.join(head, &built))?;
        if head.as_ref() != Some(&target) {
            self.check_out(head.as_ref(), &target)?;
        }
        Ok(target)
    }

    fn join(&self, head: &CommitId, built: &CommitId) -> Result<CommitId> {
        let joined = super::join(&self.store.git(), head.parse()?, built.parse()?, "Merge what autoknit built")?;
        let cure = format!("Run `git merge {BUILT}` there, resolve and commit");
        joined.map(CommitId::from).map_err(|paths| self.conflict("commits", &paths, &cure))
    }

    /// Touches only the paths that differ. A file that is already as wanted is no obstacle, so a checkout that was
    /// killed half-way can be run again.
    fn check_out(&self, head: Option<&CommitId>, target: &CommitId) -> Result<()> {
        let old = head.map_or(Ok(Files::new()), |head| self.store.files(head))?;
        let new = self.store.files(target)?;
        let gone: Vec<&String> = old.keys().filter(|path| !new.contains_key(*path)).collect();
        let written: Files =
            new.iter().filter(|(path, blob)| old.get(*path) != Some(blob)).map(|(p, b)| (p.clone(), *b)).collect();
        let changed = || gone.iter().copied().chain(written.keys());

        clear_stale_lock(&self.store.git().path().join("index.lock"));
        let mut index = self.store.git().index()?;
        let is_edited = |path: &&String| {
            let expected = [old.get(*path), new.get(*path)].map(|blob| blob.map(|blob| blob.id));
            let on_disk = self.folder.blob(path).map(|blob| blob.id);
            let staged = index.get_path(Path::new(path), 0).map(|entry| entry.id);
            self.folder.has(path) && (on_disk.is_none() || !expected.contains(&on_disk))
                || staged.is_some() && !expected.contains(&staged)
        };
        let edited: Vec<&String> = changed().filter(is_edited).collect();
        if !edited.is_empty() {
            return Err(self.conflict("uncommitted edits", &edited, "Commit or stash them"));
        }
        for path in &gone {
            if self.folder.has(path) {
                self.folder.remove(path)?;
            }
            index.remove_path(Path::new(path))?;
        }
        self.store.export(&written, &self.folder)?;
        written.iter().try_for_each(|(path, blob)| index.add(&index_entry(path, *blob)))?;
        index.write()?;
        let branch = self.store.git().find_reference("HEAD")?.symbolic_target_bytes().map(<[u8]>::to_vec);
        self.store.point(&String::from_utf8_lossy(branch.as_deref().unwrap_or(b"HEAD")), target)
    }

    fn conflict(&self, what: &str, paths: &[impl AsRef<str>], cure: &str) -> anyhow::Error {
        Exit::NeedsPerson.because(
            format!("your {what} in {} conflict with the new build:\n{}", self.folder.path().display(), bullets(paths)),
            format!("{cure}, then run `autoknit merge`. Nothing was overwritten."),
        )
    }
}

/// Git fills in the times and sizes when it next looks at the file.
fn index_entry(path: &str, blob: Blob) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode: blob.mode().into(),
        uid: 0,
        gid: 0,
        file_size: 0,
        id: blob.id,
        flags: 0,
        flags_extended: 0,
        path: path.into(),
    }
}
