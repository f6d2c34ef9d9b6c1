//! Pushes a task's branch, and opens or updates its pull request. Nothing else in autoknit sends work anywhere.

use anyhow::Result;
use serde::Serialize;

use super::Task;
use super::catch_up::already_merged;
use super::forge::{self, Found, Stage};
use crate::git::{Store, UserRepository};
use crate::journal::{Event, PullRequest, PullRequestEnds, State, Status};
use crate::merge::description::{self, Description};
use crate::merge::inert::closing_nothing;
use crate::project::Base;
use crate::util::CommitId;
use crate::util::error::Exit;
use crate::util::text::count;

/// What the user may choose of a pull request.
#[derive(Default)]
pub struct PullRequestOptions {
    pub remote: Option<String>,
    /// A branch, alone or after its remote.
    pub base: Option<String>,
    pub title: Option<String>,
    /// The numbers of the issues that merging it is to close.
    pub closes: Vec<u64>,
    pub is_draft: bool,
    /// Only make the text.
    pub is_dry_run: bool,
}

/// What was done about a pull request.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestAction {
    Opened,
    Updated,
    Unchanged,
    Previewed,
}

/// A pull request and its text.
#[derive(Serialize)]
pub struct PullRequestOutcome {
    pub action: PullRequestAction,
    /// None in a dry run.
    #[serde(flatten)]
    pub sent: Option<PullRequest>,
    /// An update leaves the title alone, unless one was given.
    pub title: String,
    pub body: String,
}

/// A task's branch as it is in the user's repository.
struct Offer {
    repository: UserRepository,
    name: String,
    tip: CommitId,
    base: CommitId,
    planned_on: Option<String>,
}

impl Task {
    pub async fn pull_request(mut self, options: &PullRequestOptions) -> Result<PullRequestOutcome> {
        if options.title.as_ref().is_some_and(|title| !(1..=255).contains(&title.trim().chars().count())) {
            return Err(Exit::BadInput.because("a title has 1 to 255 characters", "Give another, or leave it out."));
        }
        let (spec, _) = self.as_built()?;
        let journal = self.journal()?;
        let state = journal.state();
        let Some(repository) = spec.repository()? else {
            let cause = "this task is a new project, so there is no repository to open a pull request in";
            return Err(Exit::BadInput.because(cause, "Its result, merged/, is a git repository: push that yourself."));
        };
        let offer = Offer::of(repository, &Store::open_bare(&self.dir.store())?, &state)?;
        if state.status != Status::Complete && !options.is_draft && !options.is_dry_run {
            let next_step = "See why with `autoknit status`. To send it as it is, add --draft.";
            return Err(Exit::NeedsPerson.because("the task is not complete", next_step));
        }
        let title = options.title.clone().unwrap_or_else(|| description::title(&spec));
        let text = |earlier: &str, head: &CommitId| {
            let checked = state.merge.iter().map(|merge| &merge.commit).collect::<Vec<_>>();
            let later_commits = offer.repository.messages_since(&checked, head).map_or(0, |messages| messages.len());
            Description::of(&spec, &state, later_commits).put_into(earlier, &options.closes)
        };
        if options.is_dry_run {
            let body = text("", &offer.tip)?;
            return Ok(PullRequestOutcome { action: PullRequestAction::Previewed, sent: None, title, body });
        }

        // All that can be refused is asked before anything is pushed.
        let known = state.pull_request.as_ref();
        let mut ends = known.map_or_else(|| offer.choose_ends(options), |sent| Ok(sent.ends.clone()))?;
        let forge = forge::between(&self.engine, &offer.repository, &ends, known.map(|sent| sent.url.as_str()));
        let found = match known {
            Some(sent) => Some(forge.view(&sent.url).await?),
            None => forge.find().await?,
        };
        if let Some(found) = &found {
            require_open(found)?;
            ends.base.clone_from(&found.base);
            require_same_ends(found, &ends, options)?;
        }
        let pushed = offer.repository.fetch(&ends.remote, &ends.branch)?;
        let head = offer.head_after_push(&ends, pushed.as_ref())?;
        let body = text(found.as_ref().map_or("", |found| &found.body), &head)?;
        let is_news = pushed.as_ref() != Some(&head);
        if is_news {
            offer.caveats(&ends, pushed.as_ref())?.iter().for_each(|text| self.caveat(text));
            offer.repository.push(&ends.remote, &head, &ends.branch)?;
        }
        let (action, url) = match found {
            None => (PullRequestAction::Opened, forge.create(&title, &body, options.is_draft).await?),
            Some(found) if description::is_same(&found.body, &body) && options.title.is_none() => {
                (if is_news { PullRequestAction::Updated } else { PullRequestAction::Unchanged }, found.url)
            }
            Some(found) => {
                forge.edit(&found.url, options.title.as_deref(), &body).await?;
                (PullRequestAction::Updated, found.url)
            }
        };
        let sent = PullRequest { url, ends, commit: offer.tip.clone() };
        if known != Some(&sent) {
            journal.record(None, Event::PullRequestSent(sent.clone()))?;
        }
        Ok(PullRequestOutcome { action, sent: Some(sent), title, body })
    }
}

impl Offer {
    fn of(repository: UserRepository, store: &Store, state: &State) -> Result<Self> {
        let name = state.merge.as_ref().and_then(|merge| merge.branch.clone());
        let Some((tip, name)) = name.and_then(|name| Some((repository.tip(&name)?, name))) else {
            return Err(Exit::NeedsPerson.because("the task has no branch now", "Write it with `autoknit merge`."));
        };
        let (base, planned_on) = (Base::pin(&repository, store)?.commit, Base::planned_on(store));
        Ok(Self { repository, name, tip, base, planned_on })
    }

    /// As git itself would: to the user's push remote, for what the branch that the task was planned on follows.
    fn choose_ends(&self, options: &PullRequestOptions) -> Result<PullRequestEnds> {
        let (repository, remotes) = (&self.repository, self.repository.remotes());
        let followed = self.planned_on.as_ref().and_then(|branch| repository.upstream_of(branch));
        let usual = remotes.iter().find(|name| *name == "origin" || remotes.len() == 1);
        let remote = (options
            .remote
            .clone()
            .or_else(|| repository.push_remote_of(self.planned_on.as_ref().unwrap_or(&self.name))))
        .or(usual.or(followed.as_ref().map(|(remote, _)| remote)).cloned());
        let Some(remote) = remote.filter(|remote| remotes.contains(remote)) else {
            let place = repository.root.display();
            return Err(match remotes.is_empty() {
                true => Exit::BadInput.because(format!("{place} has no remote"), "Add one with `git remote add`."),
                false => Exit::BadInput.because(
                    format!("the remotes of {place} are {}", remotes.join(", ")),
                    "Name the one to push to with --remote.",
                ),
            });
        };

        let base_remote = followed.as_ref().map_or(&remote, |(remote, _)| remote).clone();
        let (base_remote, wanted) = match (options.base.as_deref(), &followed) {
            (Some(given), _) => match given.split_once('/').filter(|(first, _)| remotes.iter().any(|it| it == first)) {
                Some((remote, branch)) => (remote.to_owned(), Some(branch.to_owned())),
                None => (base_remote, Some(given.to_owned())),
            },
            (None, Some((_, branch))) => (base_remote, Some(branch.clone())),
            (None, None) => (base_remote, self.planned_on.clone()),
        };
        let with_tip = |branch: Option<String>| match branch {
            Some(branch) => anyhow::Ok(repository.fetch(&base_remote, &branch)?.map(|tip| (branch, tip))),
            None => Ok(None),
        };
        let found = match with_tip(wanted.clone())? {
            None if options.base.is_none() => with_tip(repository.default_branch_of(&base_remote)?)?,
            found => found,
        };
        let Some((base, base_tip)) = found else {
            let cause =
                format!("the remote {base_remote} has no branch {}", wanted.as_deref().unwrap_or("to merge into"));
            return Err(Exit::BadInput.because(cause, "Push that branch first, or name another with --base."));
        };
        if repository.contains(&base_tip, &self.tip) {
            return Err(already_merged(&format!("{base_remote}/{base}")));
        }
        Ok(PullRequestEnds { branch: self.name_on(&remote, &base_tip)?, remote, base_remote, base })
    }

    /// Its own name, unless a branch with none of the task's commits has that.
    fn name_on(&self, remote: &str, base_tip: &CommitId) -> Result<String> {
        let (repository, mut name) = (&self.repository, self.name.clone());
        let is_the_tasks =
            |commit: CommitId| [&self.base, base_tip].iter().all(|base| !repository.contains(base, &commit));
        for number in 2.. {
            match repository.fetch(remote, &name)? {
                Some(tip) if !repository.common_ancestor(&tip, &self.tip).is_some_and(is_the_tasks) => {
                    name = format!("{}-{number}", self.name);
                }
                _ => break,
            }
        }
        Ok(name)
    }

    /// Fails if the remote's branch, now at `pushed`, could take the task's only by force.
    fn head_after_push(&self, ends: &PullRequestEnds, pushed: Option<&CommitId>) -> Result<CommitId> {
        let (PullRequestEnds { remote, branch, .. }, name) = (ends, &self.name);
        match pushed {
            Some(pushed) if self.repository.contains(pushed, &self.tip) => Ok(pushed.clone()),
            Some(pushed) if !self.repository.contains(&self.tip, pushed) => Err(Exit::NeedsPerson.because(
                format!("{remote}/{branch} has commits that {name} lacks, and autoknit never forces a push"),
                format!(
                    "On {name}, run `git merge {pushed}`, then `autoknit merge` to test the result. If you have \
                     rewritten the branch, push it yourself. Nothing was pushed."
                ),
            )),
            _ => Ok(self.tip.clone()),
        }
    }

    /// What the commits about to be pushed do that the user may not expect.
    fn caveats(&self, ends: &PullRequestEnds, pushed: Option<&CommitId>) -> Result<Vec<String>> {
        let base_tip = self.repository.fetch(&ends.base_remote, &ends.base)?;
        let known = Vec::from_iter(base_tip.iter().chain(pushed));
        let earlier = self.repository.messages_since(&known, &self.base)?.len();
        let (commits, base) = (count(earlier, "earlier commit"), format!("{}/{}", ends.base_remote, ends.base));
        let carried = (earlier > 0).then(|| format!("the branch also carries {commits} of yours that {base} lacks"));
        let messages = self.repository.messages_since(&known, &self.tip)?;
        let closing = messages.iter().filter(|message| closing_nothing(message) != **message).map(|message| {
            let subject = message.lines().next().unwrap_or_default();
            format!("the message of the commit \"{subject}\" closes an issue once it is merged")
        });
        Ok(carried.into_iter().chain(closing).collect())
    }
}

pub(super) fn require_open(found: &Found) -> Result<()> {
    match found.stage {
        Stage::Open => Ok(()),
        Stage::Merged => Err(already_merged(&found.base)),
        Stage::Closed => {
            Err(Exit::NeedsPerson.because(format!("{} is closed", found.url), "Reopen it, then run the command again."))
        }
    }
}

fn require_same_ends(found: &Found, ends: &PullRequestEnds, options: &PullRequestOptions) -> Result<()> {
    let PullRequestEnds { remote, branch, base_remote, base } = ends;
    let whole_base = format!("{base_remote}/{base}");
    let is_same = options.remote.as_ref().is_none_or(|given| given == remote)
        && options.base.as_ref().is_none_or(|given| given == base || *given == whole_base);
    if is_same {
        return Ok(());
    }
    let cause = format!("{} is open already, from {remote}/{branch} into {whole_base}", found.url);
    Err(Exit::BadInput.because(cause, "Leave out --remote and --base. Another base can be chosen on its page."))
}
