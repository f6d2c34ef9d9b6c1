//! Reads a commit as a checkout would hold it: with its line ends, LFS content, links and submodules.

use std::collections::BTreeMap;

use anyhow::Result;

use super::UserRepository;
use crate::git::program::Git;
use crate::git::{Blob, Files, Folder, Store};
use crate::util::error::Exit;
use crate::util::text::joined;
use crate::util::{CommitId, blocking};

const MAX_FILES: usize = 40_000;

/// What a checkout of one commit holds. Files over 20 MB are left out.
#[derive(Default)]
pub struct Snapshot {
    pub files: Files,
    /// Each symbolic link's path, and what it says.
    pub links: BTreeMap<String, String>,
}

impl UserRepository {
    /// Copies the commit's files into `store`.
    pub fn import(&self, commit: &CommitId, store: &Store) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        blocking(|| self.import_at("", commit, store, &mut snapshot))?;
        Ok(snapshot)
    }

    fn import_at(&self, place: &str, commit: &CommitId, store: &Store, snapshot: &mut Snapshot) -> Result<()> {
        let entries = self.entries(commit)?;
        if snapshot.files.len() + entries.len() > MAX_FILES {
            let cause = format!("{} has more than {MAX_FILES} files", self.root.display());
            return Err(Exit::BadInput.because(cause, "Work in a repository that holds only the part concerned."));
        }
        let scratch = tempfile::tempdir()?;
        let copy = Folder::create(&scratch.path().join("tree"))?;
        let git = self.without_decrypting(Git::at(copy.path())).with_index(&scratch.path().join("index"));
        let git = git.variable("GIT_DIR", &self.git_dir).variable("GIT_WORK_TREE", copy.path());
        git.run(&["read-tree", commit])?;
        let output =
            git.variable("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "1").output(&["checkout-index", "--all", "--force"], b"")?;
        // A sparse checkout of a partial clone does without some files, and so can its tests.
        let said = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() && !said.lines().all(|line| line.contains("unable to read sha1 file")) {
            return Err(self.refuse(&format!("git cannot check out {commit}"), &[said.trim()], "Repair the clone"));
        }

        for entry in entries {
            let path = joined(place, &entry.path);
            match entry.mode.as_str() {
                "120000" => snapshot.links.extend(copy.link_target(&entry.path).map(|target| (path, target))),
                "160000" => {
                    // One that the user has not checked out is empty in their checkout too.
                    let (folder, commit) = (self.root.join(&entry.path), CommitId::from(entry.id));
                    let submodule = Self::open(&folder).ok().filter(|inner| inner.root != self.root);
                    if let Some(submodule) = submodule.filter(|inner| inner.has_commit(&commit)) {
                        submodule.import_at(&path, &commit, store, snapshot)?;
                    }
                }
                mode => {
                    if let Ok(content) = copy.read(&entry.path) {
                        snapshot.files.insert(path, Blob { executable: mode == "100755", ..store.add(&content)? });
                    }
                }
            }
        }
        Ok(())
    }

    /// Models read what is imported, and a filter other than LFS may decrypt secrets, as git-crypt's does.
    fn without_decrypting(&self, git: Git) -> Git {
        let keys = self.git.ask(&["config", "--name-only", "--get-regexp", r"^filter\..*\.(smudge|process)$"]);
        let keys = keys.unwrap_or_default();
        let filters = keys.lines().filter_map(|key| key.rsplit_once('.')).filter(|(name, _)| *name != "filter.lfs");
        filters.fold(git, |git, (name, step)| {
            git.setting(&format!("{name}.{step}=")).setting(&format!("{name}.required=false"))
        })
    }
}
