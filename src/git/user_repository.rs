//! A repository of the user's. autoknit adds objects and one branch, and touches nothing else until it is asked to.

use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::build::{CheckoutBuilder, TreeUpdateBuilder};
use git2::{Oid, Repository, RepositoryState, StatusOptions};

use super::folder::MAX_FILE_BYTES;
use super::{Files, PlannedCommit, Store, author, join, tree_files};
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::text::bullets;

const MAX_FILES: usize = 40_000;

/// An existing repository that a task changes.
pub struct UserRepository {
    git: Repository,
    pub root: PathBuf,
}

/// The branch that a task delivers to.
pub struct Branch {
    pub name: String,
    /// The user's commit that the task builds on.
    pub base: CommitId,
    /// A file that holds the last commit that autoknit built.
    pub record: PathBuf,
}

impl UserRepository {
    pub fn open(path: &Path) -> Result<Self> {
        let refuse =
            |cause: &str, next_step: &str| Exit::BadInput.because(format!("{} {cause}", path.display()), next_step);
        let git = Repository::open(path).map_err(|error| {
            refuse(
                &format!("is not the top of a git repository: {}", error.message()),
                "Give the folder that holds .git.",
            )
        })?;
        if git.head().and_then(|head| head.peel_to_commit()).is_err() {
            return Err(refuse("has no commit", "Commit its files first."));
        }
        Ok(Self { root: git.workdir().unwrap_or(git.path()).canonicalize()?, git })
    }

    pub fn head(&self) -> Result<CommitId> {
        Ok(self.git.head()?.peel_to_commit()?.id().into())
    }

    pub fn has_commit(&self, commit: &CommitId) -> bool {
        commit.parse().is_ok_and(|id| self.git.find_commit(id).is_ok())
    }

    /// Copies a commit's files into `store`. Links, submodules and very large files are left out.
    pub fn import(&self, commit: &CommitId, store: &Store) -> Result<Files> {
        let mut files = tree_files(&self.git.find_commit(commit.parse()?)?.tree()?)?;
        if files.len() > MAX_FILES {
            let cause = format!("{} has more than {MAX_FILES} files", self.root.display());
            return Err(Exit::BadInput.because(cause, "Work in a repository that holds only the part concerned."));
        }
        let objects = self.git.odb()?;
        files.retain(|_, blob| objects.read_header(blob.id).is_ok_and(|(size, _)| size as u64 <= MAX_FILE_BYTES));
        for blob in files.values() {
            if !store.holds(*blob)? {
                store.add(self.git.find_blob(blob.id)?.content())?;
            }
        }
        Ok(files)
    }

    /// Tracked files with changes that are not committed.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        self.changed(StatusOptions::new().exclude_submodules(true))
    }

    fn changed(&self, options: &mut StatusOptions) -> Result<Vec<String>> {
        if self.git.is_bare() {
            return Ok(Vec::new());
        }
        Ok(self
            .git
            .statuses(Some(options))?
            .iter()
            .map(|entry| String::from_utf8_lossy(entry.path_bytes()).into_owned())
            .collect())
    }

    pub fn tip(&self, branch: &str) -> Option<Oid> {
        self.git.refname_to_id(&format!("refs/heads/{branch}")).ok()
    }

    /// Fails if the branch could not be written, so that this is known before anything is paid for.
    pub fn claim(&self, branch: &Branch) -> Result<()> {
        let (name, root) = (&branch.name, self.root.display());
        let in_the_way = [name.as_str(), "autoknit"].into_iter().find(|name| self.tip(name).is_some());
        match in_the_way {
            Some(taken) if !branch.record.exists() => Err(Exit::BadInput.because(
                format!("{root} already has a branch {taken}, which this task did not make"),
                "Rename that branch, or change task.name in task.yaml.",
            )),
            _ => Ok(()),
        }
    }

    /// Commits each change that is new, on top of what was built before, and returns the branch's commit.
    /// A path that the changes no longer touch goes back to how it is in the base.
    pub fn publish(&self, source: &Store, branch: &Branch, changes: &[PlannedCommit]) -> Result<CommitId> {
        self.claim(branch)?;
        let base = self.git.find_commit(branch.base.parse()?)?;
        let recorded = std::fs::read_to_string(&branch.record)
            .ok()
            .and_then(|id| self.git.find_commit(id.trim().parse().ok()?).ok());
        let mut built = recorded.unwrap_or_else(|| base.clone());
        let mut wanted = tree_files(&base.tree()?)?;
        let mut files = tree_files(&built.tree()?)?;
        for change in changes {
            for tree in [&mut files, &mut wanted] {
                tree.retain(|path, _| !change.removed.contains(path));
                tree.extend(change.files.clone());
            }
            built = self.commit(source, built, &files, &change.message)?;
        }
        let built = self.commit(source, built, &wanted, "Undo what no module changes any longer\n")?.id();
        write_atomic(&branch.record, format!("{built}\n"))?;

        let (name, tip) = (&branch.name, self.tip(&branch.name));
        let joined = tip.map_or(Ok(Ok(built)), |tip| join(&self.git, tip, built, "Merge what autoknit built"))?;
        let target = joined.map_err(|paths| {
            self.refuse(
                &format!("your commits on {name} conflict with the new build"),
                &paths,
                &format!("Merge {built} into it yourself"),
            )
        })?;
        if tip != Some(target) {
            if let Some(checkout) = self.checkout_of(name)? {
                let place = checkout.workdir().unwrap_or(checkout.path()).display().to_string();
                return Err(self.refuse(
                    &format!("{name} is checked out, and has to move"),
                    &[place],
                    "Switch to another branch there",
                ));
            }
            self.git.reference(&format!("refs/heads/{name}"), target, true, "autoknit")?;
        }
        Ok(target.into())
    }

    /// Updating the parent's tree keeps its links and submodules.
    fn commit<'r>(
        &'r self,
        source: &Store,
        parent: git2::Commit<'r>,
        files: &Files,
        message: &str,
    ) -> Result<git2::Commit<'r>> {
        let before = tree_files(&parent.tree()?)?;
        if before == *files {
            return Ok(parent);
        }
        // Removals go first, since a file may give way to a folder.
        let (mut removals, mut updates) = (TreeUpdateBuilder::new(), TreeUpdateBuilder::new());
        before
            .keys()
            .filter(|path| !files.contains_key(*path))
            .try_for_each(|path| removals.remove(path.as_str()).map(drop))?;
        for (path, blob) in files.iter().filter(|(path, blob)| before.get(*path) != Some(blob)) {
            updates.upsert(path.as_str(), self.git.blob(&source.read(*blob)?)?, blob.mode())?;
        }
        let tree = self.git.find_tree(removals.create_updated(&self.git, &parent.tree()?)?)?;
        let (tree, author) = (self.git.find_tree(updates.create_updated(&self.git, &tree)?)?, author()?);
        Ok(self.git.find_commit(self.git.commit(
            None,
            &author,
            &author,
            &message.replace('\0', ""),
            &tree,
            &[&parent],
        )?)?)
    }

    /// The commit that `into` would have with `from` merged into it. Moves nothing.
    pub fn merged(&self, from: &CommitId, into: &str) -> Result<(CommitId, CommitId)> {
        let tip = self.tip(into).ok_or_else(|| {
            Exit::BadInput
                .because(format!("{} has no branch {into}", self.root.display()), "Name one of its local branches.")
        })?;
        let joined = join(&self.git, tip, from.parse()?, "Merge what autoknit built\n")?;
        let target = joined.map_err(|paths| {
            self.refuse(
                &format!("{into} has changes that conflict"),
                &paths,
                &format!("Run `git merge {from}` on it, and resolve them"),
            )
        })?;
        Ok((tip.into(), target.into()))
    }

    /// Moves a branch, and its checkout with it, unless that would overwrite anything that is not committed.
    pub fn advance(&self, branch: &str, from: &CommitId, to: &CommitId) -> Result<()> {
        if from == to {
            return Ok(());
        }
        if let Some(git) = self.checkout_of(branch)? {
            let checkout = Self { git, root: self.root.clone() };
            if checkout.git.state() != RepositoryState::Clean {
                return Err(self.refuse("a merge or rebase is under way", &[branch], "Finish it"));
            }
            let [old, new] = [from, to].map(|commit| tree_files(&self.git.find_commit(commit.parse()?)?.tree()?));
            let (old, new) = (old?, new?);
            let touched: Vec<&String> =
                old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
            let mut options = StatusOptions::new();
            options
                .include_untracked(true)
                .recurse_untracked_dirs(true)
                .include_ignored(true)
                .recurse_ignored_dirs(true)
                .disable_pathspec_match(true);
            touched.iter().try_for_each(|path| options.pathspec(path.as_str()).map(drop))?;
            let at_risk = if touched.is_empty() { Vec::new() } else { checkout.changed(&mut options)? };
            if !at_risk.is_empty() {
                return Err(self.refuse(
                    "files that are not committed would be overwritten",
                    &at_risk,
                    "Commit, stash or move them",
                ));
            }
            let commit = checkout.git.find_commit(to.parse()?)?;
            let outcome = checkout
                .git
                .checkout_tree(commit.as_object(), Some(CheckoutBuilder::new().safe().overwrite_ignored(false)));
            outcome.map_err(|error| {
                self.refuse("the checkout cannot be updated", &[error.message()], "See `git status`")
            })?;
        }
        self.git.reference_matching(
            &format!("refs/heads/{branch}"),
            to.parse()?,
            true,
            from.parse()?,
            "autoknit: merge",
        )?;
        Ok(())
    }

    /// The working tree, main or linked, that has this branch checked out.
    fn checkout_of(&self, branch: &str) -> Result<Option<Repository>> {
        let common = self.git.commondir();
        let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let wanted = format!("refs/heads/{branch}");
        let has_it = |git: &Repository| {
            // During a rebase HEAD is detached, and the branch is named here.
            let rebased = ["rebase-merge", "rebase-apply"]
                .map(|folder| std::fs::read_to_string(git.path().join(folder).join("head-name")).unwrap_or_default());
            rebased.iter().any(|name| name.trim() == wanted)
                || !git.is_bare()
                    && git
                        .find_reference("HEAD")
                        .is_ok_and(|head| head.symbolic_target_bytes() == Some(wanted.as_bytes()))
        };
        Ok([common.to_owned()].into_iter().chain(linked).filter_map(|path| Repository::open(path).ok()).find(has_it))
    }

    fn refuse(&self, cause: &str, details: &[impl AsRef<str>], cure: &str) -> anyhow::Error {
        let cause = format!("in {}, {cause}:\n{}", self.root.display(), bullets(details));
        Exit::NeedsPerson.because(cause, format!("{cure}, then run the command again. Nothing was changed."))
    }
}
