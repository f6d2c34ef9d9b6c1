//! Git. The program makes every commit, from files that it has read itself. It runs `git` only in the user's repository.

mod checkout;
mod compare;
mod folder;
mod merged_repository;
mod patch;
mod program;
mod user_repository;
mod worktree;

use crate::util::{CommitId, blocking};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, Once};
use std::time::Duration;

use anyhow::Result;
use git2::{FileMode, Oid, Repository, RepositoryInitOptions, Signature, TreeWalkMode, TreeWalkResult};

pub use checkout::Checkout;
pub use compare::{Merged, changed_paths};
pub use folder::Folder;
pub use merged_repository::{MergedRepository, PlannedCommit};
pub use patch::{PatchedFile, files_of_patch, patch_between};
pub use program::remote_addresses;
pub use user_repository::{Branch, History, Snapshot, UserRepository};
pub use worktree::{Ownership, Settled, Worktree};

/// A file's content in a store, and whether it is executable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blob {
    id: Oid,
    executable: bool,
}

/// A tree, flattened: path → content.
pub type Files = BTreeMap<String, Blob>;

pub fn on_top(under: &Files, over: &Files) -> Files {
    under.iter().chain(over).map(|(path, blob)| (path.clone(), *blob)).collect()
}

/// A repository's objects and branches. Calls take well under a millisecond a file, so they are made in place.
pub struct Store {
    repository: Mutex<Repository>,
}

impl Store {
    pub fn open_bare(path: &Path) -> Result<Self> {
        Self::init(path, true)
    }

    /// Opens the repository, or finishes making it.
    fn init(path: &Path, bare: bool) -> Result<Self> {
        static OPTIONS: Once = Once::new();
        // SAFETY: these are set once, before any repository is opened.
        OPTIONS.call_once(|| unsafe {
            // Every id that goes into a tree was just written, and few objects are read twice.
            git2::opts::strict_object_creation(false);
            git2::opts::enable_caching(false);
        });
        let git_dir = if bare { path.to_owned() } else { path.join(".git") };
        let opened = Repository::open_ext(&git_dir, git2::RepositoryOpenFlags::NO_SEARCH, [] as [&Path; 0]);
        let repository = opened.or_else(|_| {
            ["config.lock", "HEAD.lock"].iter().for_each(|name| clear_stale_lock(&git_dir.join(name)));
            Repository::init_opts(
                path,
                RepositoryInitOptions::new().bare(bare).initial_head("main")?.external_template(false),
            )
        })?;
        Ok(Self { repository: Mutex::new(repository) })
    }

    fn git(&self) -> MutexGuard<'_, Repository> {
        self.repository.lock().expect("no thread panics while it holds the repository")
    }

    pub fn add(&self, content: &[u8]) -> Result<Blob> {
        Ok(Blob { id: self.git().blob(content)?, executable: false })
    }

    pub fn read(&self, blob: Blob) -> Result<Vec<u8>> {
        Ok(self.git().find_blob(blob.id)?.content().to_vec())
    }

    pub fn text(&self, blob: Blob) -> Result<String> {
        Ok(encoding_rs::UTF_8.decode(&self.read(blob)?).0.into_owned())
    }

    /// Empty if there is no such file.
    pub fn text_at(&self, files: &Files, path: &str) -> String {
        files.get(path).and_then(|blob| self.text(*blob).ok()).unwrap_or_default()
    }

    fn holds(&self, blob: Blob) -> Result<bool> {
        Ok(self.git().odb()?.exists(blob.id))
    }

    pub fn files(&self, commit: &CommitId) -> Result<Files> {
        let git = self.git();
        tree_files(&git.find_commit(commit.parse()?)?.tree()?)
    }

    pub fn message(&self, commit: &CommitId) -> Result<String> {
        Ok(String::from_utf8_lossy(self.git().find_commit(commit.parse()?)?.message_bytes()).into_owned())
    }

    /// The commits before `commit`, newest first.
    pub fn history(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        let git = self.git();
        let line = std::iter::successors(Some(git.find_commit(commit.parse()?)?), |commit| commit.parent(0).ok());
        Ok(line.skip(1).map(|commit| commit.id().into()).collect())
    }

    /// Returns a lone parent unchanged when it already holds these files. Moves no branch.
    pub fn commit(&self, files: &Files, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let git = self.git();
        let entries: Vec<(&str, Blob)> = files.iter().map(|(path, blob)| (path.as_str(), *blob)).collect();
        let tree = git.find_tree(write_tree(&git, &entries)?)?;
        let parents = parents.iter().map(|id| git.find_commit(id.parse()?)).collect::<Result<Vec<_>, _>>()?;
        if let [parent] = &parents[..]
            && parent.tree_id() == tree.id()
        {
            return Ok(parent.id().into());
        }
        let author = author()?;
        let message = message.replace('\0', "");
        Ok(git.commit(None, &author, &author, &message, &tree, &parents.iter().collect::<Vec<_>>())?.into())
    }

    pub fn target(&self, reference: &str) -> Option<CommitId> {
        self.git().refname_to_id(reference).ok().map(CommitId::from)
    }

    pub fn point(&self, reference: &str, commit: &CommitId) -> Result<()> {
        let git = self.git();
        clear_stale_lock(&git.path().join(format!("{reference}.lock")));
        git.reference(reference, commit.parse()?, true, "autoknit")?;
        Ok(())
    }

    pub fn export(&self, files: &Files, folder: &Folder) -> Result<()> {
        blocking(|| files.iter().try_for_each(|(path, blob)| folder.write(path, &self.read(*blob)?, blob.executable)))
    }
}

fn author() -> Result<Signature<'static>> {
    Ok(Signature::now("autoknit", "autoknit@localhost")?)
}

/// Merges two commits in memory. The inner error is the paths that conflict.
fn join(git: &Repository, ours: Oid, theirs: Oid, message: &str) -> Result<Result<Oid, Vec<String>>> {
    match git.merge_base(ours, theirs).ok() {
        Some(common) if common == theirs => return Ok(Ok(ours)),
        Some(common) if common == ours => return Ok(Ok(theirs)),
        _ => {}
    }
    let (ours, theirs) = (git.find_commit(ours)?, git.find_commit(theirs)?);
    let mut index = git.merge_commits(&ours, &theirs, None)?;
    if index.has_conflicts() {
        let sides = index.conflicts()?.flatten().filter_map(|conflict| conflict.our.or(conflict.their));
        return Ok(Err(sides.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect()));
    }
    let (tree, author) = (git.find_tree(index.write_tree_to(git)?)?, author()?);
    Ok(Ok(git.commit(None, &author, &author, message, &tree, &[&ours, &theirs])?))
}

fn tree_files(tree: &git2::Tree) -> Result<Files> {
    let mut files = Files::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        let executable = entry.filemode() == i32::from(FileMode::BlobExecutable);
        if executable || entry.filemode() == i32::from(FileMode::Blob) {
            files.insert(
                format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())),
                Blob { id: entry.id(), executable },
            );
        }
        TreeWalkResult::Ok
    })?;
    Ok(files)
}

/// `entries` are sorted by path, so those of one folder are neighbours.
fn write_tree(git: &Repository, entries: &[(&str, Blob)]) -> Result<Oid> {
    fn folder(path: &str) -> Option<&str> {
        path.split_once('/').map(|(folder, _)| folder)
    }
    let mut tree = git.treebuilder(None)?;
    for group in entries.chunk_by(|a, b| folder(a.0).is_some() && folder(a.0) == folder(b.0)) {
        let (path, blob) = group[0];
        match folder(path) {
            Some(name) => {
                let inside: Vec<_> = group.iter().map(|(path, blob)| (&path[name.len() + 1..], *blob)).collect();
                tree.insert(name, write_tree(git, &inside)?, FileMode::Tree.into())?
            }
            None => tree.insert(path, blob.id, blob.mode().into())?,
        };
    }
    Ok(tree.write()?)
}

impl Blob {
    fn of(content: &[u8], executable: bool) -> Result<Self> {
        Ok(Self { id: Oid::hash_object(git2::ObjectType::Blob, content)?, executable })
    }

    pub fn key(self) -> String {
        self.id.to_string()
    }

    pub fn with_content(self, content: Self) -> Self {
        Self { id: content.id, ..self }
    }

    fn mode(self) -> FileMode {
        if self.executable { FileMode::BlobExecutable } else { FileMode::Blob }
    }
}

/// A git lock that outlasts a second was left by a killed process.
fn clear_stale_lock(lock: &Path) {
    if lock.exists() {
        blocking(|| std::thread::sleep(Duration::from_secs(1)));
        let _ = std::fs::remove_file(lock);
    }
}

impl From<Oid> for CommitId {
    fn from(id: Oid) -> Self {
        id.to_string().into()
    }
}
