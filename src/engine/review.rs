//! A change whose request is the review of the task's pull request.

use std::collections::BTreeSet;

use anyhow::Result;

use super::forge::{self, Comment, Thread};
use super::issue::visible;
use super::pull_request::require_open;
use super::{BuildOutcome, Progress, Task, command_for};
use crate::git::UserRepository;
use crate::journal::{Change, Event, Journal};
use crate::merge::description::HOW_TO_READ_A_REVIEW;
use crate::spec::Origin;
use crate::util::error::Exit;
use crate::util::text::{count, fenced, one_line};

/// It becomes the subject of the commits.
const OPENING: &str = "Address the review comments.";
/// A comment is on the last lines of its diff.
const DIFF_LINES: usize = 6;

impl Task {
    /// Plans a change from the comments that no change has been planned from, and leaves it for the next build.
    pub async fn plan_change_for_review(&mut self) -> Result<Change> {
        let (path, state) = (self.plan()?.task.repository(&self.dir), Journal::read(&self.dir)?);
        let (Some(path), Some(sent)) = (path, &state.pull_request) else {
            return Err(Exit::BadInput.because("this task has no pull request", "Open one with `autoknit pr`."));
        };
        let threads = {
            let repository = UserRepository::open(&path)?;
            let forge = forge::between(&self.engine, &repository, &sent.ends, Some(&sent.url));
            require_open(&forge.view(&sent.url).await?)?;
            forge.threads(&sent.url).await?
        };
        let Request { text, comments, by_outsiders } = Request::of(&threads, &state.comments_taken);
        if by_outsiders > 0 {
            self.caveat(&format!("leaving out {} from outside the repository", count(by_outsiders, "comment")));
        }
        if comments.is_empty() {
            let cause = format!("{} has no new comment that is not resolved", sent.url);
            let change = command_for("change \"…\"", self.dir.root());
            return Err(Exit::BadInput.because(cause, format!("Say what to change in a sentence, with `{change}`.")));
        }
        self.engine.publish(Progress::ReviewRead(comments.len()));
        let change = self.plan_change(Origin::Issue(text)).await?;
        self.journal()?.record(None, Event::ReviewTaken { comments }).map(|()| change)
    }

    /// Plans that change and builds it.
    pub async fn change_for_review(mut self) -> Result<BuildOutcome> {
        let change = self.plan_change_for_review().await?;
        self.engine.publish(Progress::Forecast(&change));
        self.build().await
    }
}

/// What a review asks for.
struct Request {
    text: String,
    /// The ids of the new comments in it.
    comments: Vec<String>,
    /// How many were left out, since a passer-by cannot add to the request.
    by_outsiders: usize,
}

impl Request {
    /// A thread with a new comment is given whole, as a reply means little alone.
    fn of(threads: &[Thread], taken: &BTreeSet<String>) -> Self {
        let mut request =
            Self { text: format!("{OPENING}{HOW_TO_READ_A_REVIEW}"), comments: Vec::new(), by_outsiders: 0 };
        for Thread { file, lines, diff, comments } in threads {
            let (trusted, others): (Vec<&Comment>, Vec<_>) =
                comments.iter().filter(|it| !visible(&it.text).is_empty()).partition(|it| it.is_trusted);
            request.by_outsiders += others.len();
            let new = Vec::from_iter(trusted.iter().map(|it| it.id.clone()).filter(|id| !taken.contains(id)));
            if new.is_empty() {
                continue;
            }
            request.comments.extend(new);
            let mut parts = vec![match (file.as_deref().map(one_line), lines) {
                (Some(file), Some([first, last])) if first < last => format!("## On {file}, lines {first} to {last}"),
                (Some(file), Some([_, line])) => format!("## On {file}, line {line}"),
                (Some(file), None) => format!("## On {file}"),
                (None, _) => "## On the whole".into(),
            }];
            let shown = DIFF_LINES + lines.map_or(0, |[first, last]| last.saturating_sub(first) as usize);
            let diff = Vec::from_iter(diff.lines().filter(|line| !line.starts_with("@@")));
            parts.extend((!diff.is_empty()).then(|| fenced(&diff[diff.len().saturating_sub(shown)..].join("\n"))));
            parts.extend(trusted.iter().enumerate().map(|(index, comment)| {
                let lead = match (taken.contains(&comment.id), index) {
                    (true, _) => "Dealt with earlier:\n",
                    (false, 0) => "",
                    (false, _) => "A reply:\n",
                };
                format!("{lead}{}", visible(&comment.text))
            }));
            request.text += &format!("\n\n{}", parts.join("\n\n"));
        }
        request
    }
}
