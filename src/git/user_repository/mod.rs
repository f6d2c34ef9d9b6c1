//! A repository of the user's. autoknit adds objects and one branch, and touches nothing else until it is asked to.

mod branch;
mod history;
mod import;
mod merging;
mod remote;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use branch::Branch;
pub use history::History;
pub use import::Snapshot;

use super::program::Git;
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::text::bullets;

/// An existing repository that a task changes.
pub struct UserRepository {
    git: Git,
    git_dir: PathBuf,
    /// The top of its working tree, or the bare repository itself.
    pub root: PathBuf,
    /// The folder that the user named: the top, or one project of a monorepo.
    pub folder: PathBuf,
}

impl UserRepository {
    pub fn open(path: &Path) -> Result<Self> {
        let refuse =
            |cause: &str, next_step: &str| Exit::BadInput.because(format!("{} {cause}", path.display()), next_step);
        let not_one =
            |why: &str| refuse(&format!("is not a git repository: {why}"), "Give the folder that holds .git.");
        let here = Git::at(path);
        let found = here.output(&["rev-parse", "--absolute-git-dir"], b"")?;
        if !found.status.success() {
            return Err(not_one(String::from_utf8_lossy(&found.stderr).trim().trim_start_matches("fatal: ")));
        }
        let git_dir = PathBuf::from(String::from_utf8_lossy(&found.stdout).trim_end_matches('\n'));
        let root = here.ask(&["rev-parse", "--show-toplevel"]).map_or(git_dir.clone(), PathBuf::from).canonicalize()?;
        let folder = path.canonicalize()?;
        if folder != root && here.ask(&["ls-tree", "HEAD"]).is_none_or(|entries| entries.is_empty()) {
            return Err(not_one(&format!("{} has nothing committed in it", root.display())));
        }
        let repository = Self { git: Git::at(&root), git_dir, root, folder };
        match repository.resolve("HEAD") {
            Some(_) => Ok(repository),
            None => Err(refuse("has no commit", "Commit its files first.")),
        }
    }

    /// The way from `root` to `folder`.
    pub fn place(&self) -> String {
        self.folder.strip_prefix(&self.root).unwrap_or(Path::new("")).to_string_lossy().into_owned()
    }

    fn resolve(&self, name: &str) -> Option<CommitId> {
        self.git.ask(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).map(CommitId::from)
    }

    pub fn head(&self) -> Result<CommitId> {
        Ok(self.git.run(&["rev-parse", "--verify", "HEAD^{commit}"])?.into())
    }

    pub fn has_commit(&self, commit: &CommitId) -> bool {
        commit.chars().all(|digit| digit.is_ascii_hexdigit()) && self.resolve(commit).is_some()
    }

    /// Whether HEAD has this path of `folder`.
    pub fn is_committed(&self, path: &str) -> bool {
        self.git.ask(&["cat-file", "-e", &format!("HEAD:{}", crate::util::text::joined(&self.place(), path))]).is_some()
    }

    pub fn tip(&self, branch: &str) -> Option<CommitId> {
        self.git.ask(&["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")]).map(CommitId::from)
    }

    /// None if HEAD is detached.
    pub fn current_branch(&self) -> Option<String> {
        Some(self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])?.strip_prefix("refs/heads/")?.to_owned())
    }

    /// Whether `earlier` is `commit` or one of its ancestors.
    pub fn contains(&self, commit: &CommitId, earlier: &CommitId) -> bool {
        self.git.ask(&["merge-base", "--is-ancestor", earlier, commit]).is_some()
    }

    pub fn common_ancestor(&self, one: &CommitId, other: &CommitId) -> Option<CommitId> {
        self.git.ask(&["merge-base", one, other]).map(CommitId::from)
    }

    /// The messages of `commit` and its ancestors, but for merges and those that one of `known` contains.
    pub fn messages_since(&self, known: &[&CommitId], commit: &CommitId) -> Result<Vec<String>> {
        let mut arguments = vec!["log", "-z", "--no-merges", "--no-show-signature", "--format=%B", commit, "--not"];
        arguments.extend(known.iter().map(|commit| commit.as_str()).chain(["--"]));
        Ok(self.git.run(&arguments)?.split_terminator('\0').map(String::from).collect())
    }

    /// Each path that differs, with the line of `update-index --index-info` that makes it as it is in `to`.
    pub fn differences(&self, from: &CommitId, to: &CommitId) -> Result<Vec<(String, String)>> {
        let listing = self.git.run(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to])?;
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        let difference = |pair: &[&str]| {
            let [_, mode, _, id, _] = pair[0].split(' ').collect::<Vec<_>>()[..] else { return None };
            Some((pair[1].to_owned(), format!("{mode} {id}\t{}", pair[1])))
        };
        Ok(fields.chunks_exact(2).filter_map(difference).collect())
    }

    /// The first lines of the latest commit messages, which show the repository's style.
    pub fn subjects(&self, commit: &CommitId) -> Vec<String> {
        let log = self.git.ask(&["log", "--no-merges", "--no-show-signature", "-n30", "--format=%s", commit, "--"]);
        log.unwrap_or_default().lines().map(String::from).collect()
    }

    /// How many tracked files have changes that are not committed.
    pub fn uncommitted(&self) -> usize {
        let status = self.git.ask(&["status", "--porcelain", "--untracked-files=no", "--ignore-submodules"]);
        status.unwrap_or_default().lines().count()
    }

    fn refuse(&self, cause: &str, details: &[impl AsRef<str>], cure: &str) -> anyhow::Error {
        let cause = format!("in {}, {cause}:\n{}", self.root.display(), bullets(details));
        Exit::NeedsPerson.because(cause, format!("{cure}, then run the command again. Nothing was changed."))
    }
}

/// One line of `git ls-tree`.
struct TreeEntry {
    mode: String,
    id: String,
    path: String,
}

impl UserRepository {
    fn entries(&self, tree: &str) -> Result<Vec<TreeEntry>> {
        let listing = self.git.run(&["ls-tree", "-r", "-z", "--full-tree", tree])?;
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let (mode, id) = (facts.split(' ').next()?, facts.rsplit(' ').next()?);
            Some(TreeEntry { mode: mode.into(), id: id.into(), path: path.into() })
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }
}
