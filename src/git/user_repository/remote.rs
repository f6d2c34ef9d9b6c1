//! Reads and pushes branches of the user's remotes, with their own logins. No push is forced.

use anyhow::Result;

use super::UserRepository;
use crate::util::CommitId;
use crate::util::error::Exit;

impl UserRepository {
    pub fn remotes(&self) -> Vec<String> {
        self.git.ask(&["remote"]).unwrap_or_default().lines().map(String::from).collect()
    }

    /// A remote's address as git uses it, and as it is written. They differ under `insteadOf`.
    pub fn addresses_of(&self, remote: &str) -> Vec<String> {
        let written = self.setting(&format!("remote.{remote}.url"));
        self.git.ask(&["remote", "get-url", "--", remote]).into_iter().chain(written).collect()
    }

    /// The remote and the branch there that a local branch follows.
    pub fn upstream_of(&self, branch: &str) -> Option<(String, String)> {
        let remote = self.setting(&format!("branch.{branch}.remote")).filter(|name| self.remotes().contains(name))?;
        Some((remote, self.setting(&format!("branch.{branch}.merge"))?.strip_prefix("refs/heads/")?.to_owned()))
    }

    /// The remote that the user has chosen for pushing this branch, or all branches.
    pub fn push_remote_of(&self, branch: &str) -> Option<String> {
        self.setting(&format!("branch.{branch}.pushRemote")).or_else(|| self.setting("remote.pushDefault"))
    }

    pub fn default_branch_of(&self, remote: &str) -> Result<Option<String>> {
        let listing = self.reach(remote, &["ls-remote", "--symref", "--", remote, "HEAD"])?;
        let named = listing.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        Ok(named.map(String::from))
    }

    /// The tip of a remote's branch, if it has that branch. It brings the commits, and moves no reference.
    pub fn fetch(&self, remote: &str, branch: &str) -> Result<Option<CommitId>> {
        let reference = format!("refs/heads/{branch}");
        let listing = self.reach(remote, &["ls-remote", "--", remote, &reference])?;
        let tip = listing.lines().find_map(|line| line.strip_suffix(&reference)?.strip_suffix('\t'));
        let Some(tip) = tip.map(CommitId::from) else { return Ok(None) };
        if !self.has_commit(&tip) {
            let only_objects = ["--no-tags", "--refmap=", "--no-write-fetch-head", "--no-recurse-submodules"];
            self.reach(remote, &[&["fetch", "--quiet"], &only_objects[..], &["--", remote, &reference]].concat())?;
        }
        Ok(Some(tip))
    }

    /// Git refuses unless `commit` contains all that the remote's branch has.
    pub fn push(&self, remote: &str, commit: &CommitId, branch: &str) -> Result<()> {
        // LFS uploads from the pre-push hook, and no hook is run.
        if self.uses_lfs(commit) {
            self.reach(remote, &["lfs", "push", remote, commit])?;
        }
        let (only_this, refspec) =
            (["--no-follow-tags", "--recurse-submodules=no"], format!("{commit}:refs/heads/{branch}"));
        self.reach(remote, &[&["push", "--quiet"], &only_this[..], &["--", remote, &refspec]].concat()).map(drop)
    }

    fn uses_lfs(&self, commit: &CommitId) -> bool {
        let git = self.git.clone().variable("GIT_LITERAL_PATHSPECS", "0");
        git.ask(&["grep", "--quiet", "filter=lfs", commit, "--", "*.gitattributes"]).is_some()
    }

    fn setting(&self, key: &str) -> Option<String> {
        self.git.ask(&["config", "--get", key])
    }

    fn reach(&self, remote: &str, arguments: &[&str]) -> Result<String> {
        self.git.run(arguments).map_err(|error| {
            let next_step =
                format!("Check the network and your access to the remote {remote}, then run the command again.");
            Exit::NotReady.because(error.to_string(), next_step)
        })
    }
}
