//! Merges a task's branch into one of the user's, without losing anything that is not committed.

use std::path::Path;

use anyhow::Result;

use super::UserRepository;
use crate::util::CommitId;
use crate::util::error::Exit;

/// Git leaves one of these in its folder until the work is finished.
const UNDER_WAY: [&str; 5] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
const PATHS_PER_COMMAND: usize = 500;

impl UserRepository {
    /// The tip of `into`, and the commit that it would have with the branch `from` merged into it. Moves nothing.
    pub fn merged(&self, from: &str, commit: &CommitId, into: &str) -> Result<(CommitId, CommitId)> {
        let tip = self.tip(into).ok_or_else(|| {
            let cause = format!("{} has no branch {into}", self.root.display());
            Exit::BadInput.because(cause, "Name one of its local branches.")
        })?;
        let target = self.join(&tip, commit, &format!("Merge branch '{from}'\n"))?.map_err(|paths| {
            let cure = format!("Run `git merge {from}` on it, and resolve them");
            self.refuse(&format!("{into} has changes that conflict"), &paths, &cure)
        })?;
        Ok((tip, target))
    }

    /// The commit that the branch `name`, now at `ours`, would have with `from` merged into it. Moves nothing.
    pub fn brought_in(&self, (name, ours): (&str, &CommitId), (from, theirs): (&str, &CommitId)) -> Result<CommitId> {
        self.join(ours, theirs, &format!("Merge {from} into {name}\n"))?.map_err(|paths| {
            let cure = format!("On {name}, run `git merge {theirs}` and resolve them");
            self.refuse(&format!("{from} conflicts with {name}"), &paths, &cure)
        })
    }

    pub fn is_checked_out(&self, branch: &str) -> bool {
        self.checkout_of(branch).is_some()
    }

    /// Merges without a working tree. The inner error is the paths that conflict.
    pub(super) fn join(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        message: &str,
    ) -> Result<Result<CommitId, Vec<String>>> {
        match self.git.ask(&["merge-base", ours, theirs]) {
            Some(common) if common == **theirs => return Ok(Ok(ours.clone())),
            Some(common) if common == **ours => return Ok(Ok(theirs.clone())),
            _ => {}
        }
        let arguments = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
        let output = self.git.output(&arguments, b"")?;
        let said = String::from_utf8_lossy(&output.stdout);
        let mut fields = said.split('\0').filter(|field| !field.is_empty());
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => self.commit(tree, &[ours, theirs], message).map(Ok),
            (Some(1), Some(_)) => Ok(Err(fields.map(String::from).collect())),
            _ => {
                let why = String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned();
                let cure = format!("Use git 2.38 or later, or run `git merge {theirs}` yourself");
                Err(self.refuse("git cannot merge the two branches", &[why], &cure))
            }
        }
    }

    /// Moves a branch, and its checkout with it, unless that would overwrite anything that is not committed.
    pub fn advance(&self, branch: &str, from: &CommitId, to: &CommitId) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let Some(checkout) = self.checkout_of(branch) else { return self.move_branch(branch, from, to) };
        if UNDER_WAY.iter().any(|name| checkout.git_dir.join(name).exists()) {
            return Err(self.refuse("a merge or rebase is under way", &[branch], "Finish it"));
        }
        let touched = self.git.run(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to])?;
        let touched: Vec<&str> = touched.split_terminator('\0').collect();
        let mut at_risk = Vec::new();
        for paths in touched.chunks(PATHS_PER_COMMAND) {
            let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored", "--"];
            let listing = checkout.git.run(&[&status[..], paths].concat())?;
            at_risk.extend(listing.split_terminator('\0').filter_map(|line| line.get(3..)).map(String::from));
        }
        if !at_risk.is_empty() {
            let cause = "files that are not committed would be overwritten";
            return Err(self.refuse(cause, &at_risk, "Commit, stash or move them"));
        }
        let safely = ["--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", "--no-squash"];
        checkout.git.run(&[&["merge", "--quiet"], &safely[..], &[to]].concat()).map(drop)
    }

    /// The working tree, main or linked, that has this branch checked out.
    pub(super) fn checkout_of(&self, branch: &str) -> Option<Self> {
        let (listing, wanted) = (self.git.ask(&["worktree", "list", "--porcelain"])?, format!("refs/heads/{branch}"));
        let has_it = |checkout: &Self| {
            // During a rebase HEAD is detached, and the branch is named here.
            let rebased = ["rebase-merge", "rebase-apply"]
                .map(|folder| std::fs::read_to_string(checkout.git_dir.join(folder).join("head-name")));
            rebased.iter().flatten().any(|name| name.trim() == wanted)
                || checkout.git.ask(&["symbolic-ref", "--quiet", "HEAD"]).as_ref() == Some(&wanted)
        };
        let folders = listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(Path::new);
        // A submodule's own checkout is listed by its git folder.
        let checkouts = folders.chain([self.root.as_path()]).filter(|folder| folder.join(".git").exists());
        checkouts.filter_map(|folder| Self::open(folder).ok()).find(has_it)
    }
}
