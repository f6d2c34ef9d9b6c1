//! Finds the commits that a task has yet to build on: people's on its branch, and those on its pull request's base.

use anyhow::Result;

use super::{Progress, Task};
use crate::git::{Store, UserRepository};
use crate::journal::{ModuleState, PullRequest};
use crate::project::catch_up::BuiltBranch;
use crate::project::{Base, Spec};
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::text::one_line;

/// The tips of a pull request's two branches, where they hold something new, each after its name.
#[derive(Default)]
struct RemoteNews {
    branch: Option<(String, CommitId)>,
    base: Option<(String, CommitId)>,
}

impl Task {
    /// Only a task with a pull request asks its remotes.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        let pull_request = self.journal()?.view(|state| state.pull_request.clone());
        self.catch_up_with(pull_request.as_ref())
    }

    pub(super) fn catch_up_locally(&mut self) -> Result<()> {
        self.catch_up_with(None)
    }

    fn catch_up_with(&mut self, pull_request: Option<&PullRequest>) -> Result<()> {
        let journal = self.journal()?;
        let state = journal.state();
        let delivered = state.merge.as_ref().and_then(|merge| Some((merge.branch.as_ref()?, &merge.commit)));
        let (Some((name, delivered)), Some(source)) = (delivered, &state.source) else { return Ok(()) };
        let store = Store::open_bare(&self.dir.store())?;
        // task.yaml may have been edited since, and the files belong to their owners in the plan that was built.
        let spec = Spec::kept(&self.dir, &store, source)?;
        let Some(path) = self.plan()?.task.repository(&self.dir) else { return Ok(()) };
        let repository = UserRepository::open(&path)?;
        let base = Base::pin(&repository, &store)?;
        let Some(built) = base.branch(&spec).last_built().filter(|commit| repository.has_commit(commit)) else {
            return Ok(());
        };

        let mut joined = repository.tip(name).unwrap_or(built.clone());
        // A build that has reached the branch and is not in it now was rebased or amended, and must not come back.
        if !repository.contains(delivered, &built) {
            joined = repository.brought_in((name, &joined), ("the last build", &built))?;
        }
        let news = pull_request.map(|sent| self.remote_news(&repository, sent, &base.commit)).unwrap_or_default();
        if let (Some(sent), Some((from, tip))) = (pull_request, &news.base)
            && repository.contains(tip, &sent.commit)
        {
            return Err(already_merged(from));
        }
        for (from, tip) in news.branch.iter().chain(&news.base) {
            joined = repository.brought_in((name, &joined), (from, tip))?;
        }
        if let Some((from, tip)) = &news.base
            && repository.differences(tip, &joined)?.is_empty()
        {
            return Err(already_merged(from));
        }
        let new_base = news.base.map_or(base.commit.clone(), |(_, tip)| tip);
        if joined == built && new_base == base.commit {
            return Ok(());
        }
        if repository.is_checked_out(name) {
            self.caveat(&format!("{name} is checked out, and cannot move until you switch to another branch"));
        }
        let is_ready = |module: &ModuleState| !module.children.is_empty() || module.is_as_landed();
        if !state.modules.values().all(is_ready) || !state.has_merged_all() {
            self.caveat("the agents do not see the newest commits, since earlier work of this task is not finished");
            return Ok(());
        }
        let branch =
            BuiltBranch { spec: &spec, store: &store, repository: &repository, base: &base, name, built: &built };
        self.engine.publish(Progress::CaughtUp(&branch.catch_up(&journal, &new_base, &joined)?));
        Ok(())
    }

    /// A remote that cannot be reached does not keep a change from being made.
    fn remote_news(&self, repository: &UserRepository, sent: &PullRequest, base: &CommitId) -> RemoteNews {
        let beyond = |known: &CommitId, remote: &str, branch: &str| match repository.fetch(remote, branch) {
            Ok(tip) => Some((format!("{remote}/{branch}"), tip.filter(|tip| !repository.contains(known, tip))?)),
            Err(error) => {
                self.caveat(&format!("going on without {remote}/{branch}, as {}", one_line(&error.to_string())));
                None
            }
        };
        let ends = &sent.ends;
        RemoteNews {
            branch: beyond(&sent.commit, &ends.remote, &ends.branch),
            base: beyond(base, &ends.base_remote, &ends.base),
        }
    }

    pub(super) fn caveat(&self, text: &str) {
        self.engine.publish(Progress::Caveat(text));
    }
}

pub(super) fn already_merged(into: &str) -> anyhow::Error {
    Exit::BadInput.because(
        format!("this task's work is merged into {into} already"),
        "Update your checkout, and start a new task there with `autoknit change \"…\" --repo .`.",
    )
}
