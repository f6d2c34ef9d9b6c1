//! Who has judged a module's present commit, and what they said of each item. Every report asks here.

use serde::Serialize;

use super::{Event, Job, ModuleState, Score};
use crate::config::Role;

/// Who had the last word in an audit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    /// No model was asked: a gate refused first, nothing was new, or the step has no reviewer.
    #[default]
    Program,
    /// A team's sprint contract refused it.
    Contract,
    /// The auditor, or a step's reviewers.
    Auditor,
}

impl Judge {
    /// `job` is the one that was under way.
    pub(super) fn follow(&mut self, job: Option<Job>, event: &Event) {
        match event {
            Event::JobStarted { job: Job::Audit } => *self = Self::Program,
            _ if job != Some(Job::Audit) => {}
            Event::SessionOpened { role: Role::Auditor, .. } => *self = Self::Auditor,
            // The scorer has the auditor's role, and is asked before it.
            Event::Scored { scores, .. } if scores.iter().any(Score::refuses) => *self = Self::Contract,
            Event::Scored { .. } => *self = Self::Program,
            _ => {}
        }
    }
}

/// What the auditor has said of one item of the present commit.
#[derive(Debug, PartialEq)]
pub enum ItemVerdict<'a> {
    NotAsked,
    Passed,
    Refused(&'a str),
}

impl ModuleState {
    pub fn verdict_on(&self, item: &str) -> ItemVerdict<'_> {
        let Some(refusals) = &self.review.verdict else { return ItemVerdict::NotAsked };
        match refusals.iter().find(|refusal| refusal.item.as_deref() == Some(item)) {
            Some(refusal) => ItemVerdict::Refused(refusal.reason.get(item.len() + ": ".len()..).unwrap_or_default()),
            None if refusals.is_empty() || self.review.judge == Judge::Auditor => ItemVerdict::Passed,
            None => ItemVerdict::NotAsked,
        }
    }

    /// A person has found this manual item met by the present commit.
    pub fn is_ticked(&self, item: &str) -> bool {
        self.review.ticks.get(item) == Some(&self.commit)
    }

    /// It was ticked, and the module has been rewritten since.
    pub fn has_lapsed_tick(&self, item: &str) -> bool {
        self.review.ticks.contains_key(item) && !self.is_ticked(item)
    }
}
