//! Writes a task's branch, in commits that are the user's own.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;

use super::UserRepository;
use crate::git::{Files, PlannedCommit, Store};
use crate::util::CommitId;
use crate::util::fs::write_atomic;

/// The branch that a task delivers to.
pub struct Branch {
    /// What it is called, unless another has that name.
    pub wanted_name: String,
    /// The user's commit that the task builds on.
    pub base: CommitId,
    /// A file that holds the last commit that autoknit built, then the name that the branch got, and then a JSON
    /// string for each path that others have changed on the branch.
    pub record: PathBuf,
}

impl Branch {
    /// None until it is first written.
    pub fn name(&self) -> Option<String> {
        let record = std::fs::read_to_string(&self.record).ok()?;
        Some(record.lines().nth(1).unwrap_or(&self.wanted_name).to_owned())
    }

    pub fn last_built(&self) -> Option<CommitId> {
        Some(std::fs::read_to_string(&self.record).ok()?.lines().next()?.into())
    }

    /// Others' changes, which every build keeps, as `UserRepository::differences` gives them.
    fn kept(&self) -> Vec<String> {
        let record = std::fs::read_to_string(&self.record).unwrap_or_default();
        record.lines().skip(2).filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The next build goes on top of `built`.
    pub fn remember(&self, built: &CommitId, name: &str, kept: &[String]) -> Result<()> {
        let kept: String = kept.iter().map(|line| format!("{}\n", serde_json::Value::from(line.as_str()))).collect();
        write_atomic(&self.record, format!("{built}\n{name}\n{kept}"))
    }
}

impl UserRepository {
    /// Commits each change that is new, on top of what was built before, and returns the branch's name and commit.
    /// A path that the changes no longer touch goes back to how it is in the base, whose files are `base`.
    pub fn publish(
        &self,
        source: &Store,
        branch: &Branch,
        base: &Files,
        changes: &[PlannedCommit],
    ) -> Result<(String, CommitId)> {
        let mut built = branch.last_built().filter(|commit| self.has_commit(commit)).unwrap_or(branch.base.clone());
        let kept = branch.kept();
        let start = match &kept[..] {
            [] => branch.base.to_string(),
            lines => self.edited_tree(&branch.base, &(lines.join("\0") + "\0"))?,
        };
        let edits = self.index_edits(source, &start, base, changes)?;
        for (change, edit) in changes.iter().zip(&edits) {
            built = self.commit_if_new(&self.edited_tree(&built, edit)?, built, &change.message)?;
        }
        let wanted = self.edited_tree(&start, &edits.concat())?;
        let built = self.commit_if_new(&wanted, built, "Revert changes that are no longer needed\n")?;
        let name = branch.name().unwrap_or_else(|| self.free_name(&branch.wanted_name));
        branch.remember(&built, &name, &kept)?;

        let tip = self.tip(&name);
        let joined =
            tip.as_ref().map_or(Ok(Ok(built.clone())), |tip| self.join(tip, &built, "Merge the new build\n"))?;
        let target = joined.map_err(|paths| {
            let cause = format!("your commits on {name} conflict with the new build");
            self.refuse(&cause, &paths, &format!("Merge {built} into it yourself"))
        })?;
        if tip.as_ref() != Some(&target) {
            if let Some(checkout) = self.checkout_of(&name) {
                let (cause, place) = (format!("{name} is checked out, and has to move"), checkout.root.display());
                return Err(self.refuse(&cause, &[place.to_string()], "Switch to another branch there"));
            }
            self.move_branch(&name, &tip.unwrap_or_default(), &target)?;
        }
        Ok((name, target))
    }

    /// Git keeps branches as files, so `a` is also in the way of `a/b`.
    fn free_name(&self, wanted: &str) -> String {
        let listing = self.git.ask(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).unwrap_or_default();
        let taken: Vec<String> = listing.lines().map(|name| name.to_lowercase() + "/").collect();
        let is_free = |name: &String| !taken.iter().any(|other| other.starts_with(&format!("{name}/")));
        let is_blocked = wanted.split_once('/').is_some_and(|(first, _)| taken.contains(&format!("{first}/")));
        let stem = if is_blocked { wanted.replace('/', "-") } else { wanted.to_owned() };
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        [stem.clone()].into_iter().chain(numbered).find(is_free).expect("there is no end of names")
    }

    /// Each change as input for `update-index --index-info`. New content goes through the repository's filters.
    fn index_edits(&self, source: &Store, tree: &str, base: &Files, changes: &[PlannedCommit]) -> Result<Vec<String>> {
        // The checkout's own attributes may be another branch's, or outside its sparse paths.
        let (entries, git) = (self.entries(tree)?, self.git.clone().variable("GIT_ATTR_SOURCE", tree));
        let known: HashMap<&str, _> = entries.iter().map(|entry| (entry.path.as_str(), entry)).collect();
        let submodule_of = |path: &str| {
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            folders.find(|folder| known.get(folder).is_some_and(|entry| entry.mode == "160000")).map(String::from)
        };
        let edit = |change: &PlannedCommit| {
            let mut lines: String =
                change.removed.iter().map(|path| format!("0 {}\t{path}\0", "0".repeat(tree.len()))).collect();
            let changed = change.files.iter().filter(|(path, blob)| base.get(*path) != Some(blob));
            for path in changed.map(|(path, _)| path).chain(&change.removed) {
                if let Some(submodule) = submodule_of(path) {
                    let cause = format!("the work changes a file of the submodule {submodule}");
                    return Err(self.refuse(&cause, &[path], "Take it out of `owns` in task.yaml"));
                }
            }
            for (path, blob) in &change.files {
                if base.get(path) != Some(blob) {
                    let id = git.feed(&["hash-object", "-w", "--stdin", "--path", path], &source.read(*blob)?)?;
                    lines += &format!("{:o} {id}\t{path}\0", u32::from(blob.mode()));
                } else if let Some(entry) = known.get(path.as_str()) {
                    lines += &format!("{} {}\t{path}\0", entry.mode, entry.id);
                }
            }
            Ok(lines)
        };
        changes.iter().map(edit).collect()
    }

    fn edited_tree(&self, tree: &str, edit: &str) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let git = self.git.clone().with_index(&scratch.path().join("index"));
        git.run(&["read-tree", tree])?;
        git.feed(&["update-index", "-z", "--index-info"], edit.as_bytes())?;
        git.run(&["write-tree", "--missing-ok"])
    }

    fn commit_if_new(&self, tree: &str, parent: CommitId, message: &str) -> Result<CommitId> {
        let is_same = self.git.run(&["rev-parse", &format!("{parent}^{{tree}}")])? == tree;
        if is_same { Ok(parent) } else { self.commit(tree, &[&parent], message) }
    }

    /// With the user's name and, if they sign, their signature.
    pub(super) fn commit(&self, tree: &str, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let mut git = self.git.clone();
        if git.ask(&["var", "GIT_COMMITTER_IDENT"]).is_none() {
            git = git.setting("user.name=autoknit").setting("user.email=autoknit@localhost");
        }
        let mut arguments = vec!["commit-tree", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        if git.ask(&["config", "--bool", "commit.gpgSign"]).as_deref() == Some("true") {
            arguments.push("-S");
        }
        Ok(git.feed(&arguments, message.replace('\0', "").as_bytes())?.into())
    }

    /// Fails if it has moved meanwhile. An empty `from` means that it must not exist.
    pub(super) fn move_branch(&self, name: &str, from: &CommitId, to: &CommitId) -> Result<()> {
        self.git.run(&["update-ref", "-m", "autoknit", &format!("refs/heads/{name}"), to, from]).map(drop)
    }
}
