//! One author's turn, in its own session and folder.

use std::collections::BTreeSet;
use std::sync::Mutex;

use anyhow::Result;

use super::authors::Author;
use super::toolbox::{ExecutorTools, WritingTools};
use super::workspace::ModuleWorktree;
use super::{briefing, profile, prompts, rules};
use crate::agent::{AgentPool, Start};
use crate::browser::BrowserTool;
use crate::config::{Role, Route};
use crate::git::{Files, on_top};
use crate::journal::ModuleState;
use crate::project::Project;

/// All that an author works with in one round.
#[derive(Clone, Copy)]
pub(super) struct Desk<'a> {
    pub project: &'a Project,
    pub pool: &'a AgentPool,
    /// As the round began, like `files`, which are the module's.
    pub state: &'a ModuleState,
    pub files: &'a Files,
    pub machine: &'a [String],
    pub author: Author,
    /// Set where the author's files are drafted by several sessions, of which this is one.
    pub share: Option<&'a [String]>,
    pub workspace: &'a ModuleWorktree<'a>,
}

/// What a turn has left, besides its files.
pub(super) struct Turn {
    pub answer: String,
    /// Set if it ended at the output cap.
    pub capped: Option<String>,
    pub dropped: Vec<String>,
    pub foreign_reads: BTreeSet<String>,
}

impl Desk<'_> {
    /// What it is asked to write.
    pub fn paths(&self) -> Vec<String> {
        let all = || self.author.paths(&self.project.spec, &self.project.module(&self.state.node.id));
        self.share.map_or_else(all, <[String]>::to_vec)
    }

    /// Those of the last refusal that are for this author.
    pub fn reasons(&self) -> Vec<&String> {
        let module = self.project.module(&self.state.node.id);
        self.author.reasons(&self.project.spec, &module, self.state, &Vec::from_iter(self.files.keys()))
    }

    /// An author for whom there is nothing new is not paid to say so.
    pub async fn take_turn_if_due(&self) -> Result<Option<Turn>> {
        let state = self.state;
        let is_for_both = state.commit.is_none() || state.plan_changed || !state.guidance.untold().is_empty();
        let is_due =
            is_for_both || !self.reasons().is_empty() || self.author == Author::Code && state.review.refusal.is_none();
        if is_due { self.take_turn(None).await.map(Some) } else { Ok(None) }
    }

    /// `message` is from the other author.
    pub async fn take_turn(&self, message: Option<&str>) -> Result<Turn> {
        let Self { project, state, workspace, author, .. } = *self;
        let (id, folder) = (&state.node.id, &workspace.worktree.folder);
        let module = project.module(id);
        let mut profile = profile(project, state.escalation.upgraded);
        if let Some(specialist) = project.specialist_for(&module).filter(|_| !state.escalation.upgraded) {
            profile.route = specialist.route.clone();
        }
        let (route, dropped) = (profile.route.clone(), Mutex::new(Vec::new()));
        // A second turn of the round goes on in the session of the first.
        let mut latest = if message.is_some() { project.state(id) } else { state.clone() };
        // Its session may hold the whole PRD and plan as they were, which is long and no longer true.
        let is_begun = message.is_some() || state.writer.turn_steps > 0;
        if state.plan_changed && !is_begun && profile.system_prompt == briefing::SYSTEM_PROMPT {
            latest.writer.forget_sessions();
        }
        if let Some(share) = self.share {
            // The budget sets room aside by the lines that a session is to write. Tests are about half of the files.
            latest.node.lines =
                latest.node.lines.min(2 * latest.node.lines * share.len() as u64 / module.owns.len() as u64);
            latest.writer.forget_sessions();
        }
        let mut conversation = self.pool.author(&latest, profile.clone(), author == Author::Tests).await?;
        let opening = match conversation.is_warm() || profile.system_prompt != briefing::SYSTEM_PROMPT {
            true => None,
            false => briefing::for_a_module(project, self.pool, state, Role::Executor, &route).await?,
        };
        let briefing = opening.as_ref().map(|(_, opening)| opening.last_prompt().to_owned());
        match opening {
            Some((_, opening)) => conversation.continue_from(opening),
            None => conversation
                .attach_to_its_task(project.spec.pictures_for(&module), state.plan_changed && message.is_none()),
        }
        let task_book = |start| {
            // A session that is taken over may have written more.
            let mut now = if author == Author::Tests { workspace.settle()? } else { workspace.keep_what_is_there()? };
            dropped.lock().expect("nothing panics with it").extend(now.dropped);
            // The tests' author is shown existing code only as it was before the task.
            now.own.retain(|path, blob| {
                author.may_write(&project.spec, &module, path)
                    || author == Author::Tests && project.base.files.get(path) == Some(blob)
            });
            let rules = rules::for_module(project, &module, &workspace.base, self.machine)?;
            now.own.retain(|path, _| self.share.is_none_or(|share| share.contains(path)));
            let briefing = briefing.as_deref().filter(|_| start == Start::New);
            prompts::task_book(self, (&rules, &now.own), [message, briefing], handover_bytes(&route, start))
        };
        let prompt = |start| {
            std::future::ready(match (start, message) {
                (Start::Warm, Some(message)) => Ok(message.to_owned()),
                (Start::Warm, None) => prompts::follow_up(self),
                _ => task_book(start),
            })
        };
        let scratch = project.spec.dir.scratch()?;
        let files =
            &if project.spec.is_a_change() { project.base.files.clone() } else { on_top(self.files, &workspace.base) };
        let mut tools = ExecutorTools {
            tools: WritingTools { project, folder, scratch: scratch.path(), files },
            id,
            author,
            unwritten: (author != Author::Sole && state.commit.is_none() && !project.spec.is_a_change())
                .then(|| self.paths()),
            upstream: &workspace.upstream,
            foreign_reads: Default::default(),
            browser: BrowserTool::new(folder),
        };
        let answer = conversation.work(prompt, &mut tools).await;
        let answer = tools.browser.close().await.and(answer)?;
        let capped = conversation.explain_cap(&answer);
        Ok(Turn { answer: answer.text, capped, dropped: dropped.into_inner()?, foreign_reads: tools.foreign_reads })
    }
}

/// How much of the files that are already written a task book may quote.
fn handover_bytes(route: &Route, start: Start) -> usize {
    const MOST: u64 = 100_000;
    // At four bytes a token, that is a quarter of the window.
    if start == Start::Bare { 0 } else { route.context_window().unwrap_or(MOST).min(MOST) as usize }
}
