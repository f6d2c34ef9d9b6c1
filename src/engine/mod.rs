//! The use cases: plan, build, change, merge, verify and decide. Each returns a value, and tells any number of
//! listeners how it is going. Nothing here prints, so any front end can call it.

pub mod background;
mod budget;
mod build;
mod catch_up;
mod clean;
mod diff;
mod doctor;
mod edit;
mod event_words;
mod find;
mod fix;
mod forge;
mod issue;
mod list;
mod locate;
mod logs;
mod merge;
mod notify;
mod plan;
mod progress;
mod pull_request;
mod questions;
mod review;
mod status;
mod task;
mod team;
mod waive;
mod wording;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub use budget::Limits;
pub use build::BuildOutcome;
pub use clean::{CleanScope, Cleaning, Kept, Litter, clean};
pub use diff::{TaskDiff, diff};
pub use doctor::{Diagnosis, DoctorOptions};
pub use edit::unbuilt_edit;
pub use event_words::event_in_words;
pub use find::{command_for, find_task, latest_task_in, open_named_task, open_task, task_id};
pub use fix::Fix;
pub use list::{ListedTask, list_tasks};
pub use logs::{LogQuery, LogReader, Logs, PresentActivity, activity, logs};
pub use merge::{MergeOutcome, MergeTarget};
pub use notify::Notice;
pub use plan::{can_be_revised, summary};
pub use progress::{Listener, Progress};
pub use pull_request::{PullRequestAction, PullRequestOptions, PullRequestOutcome};
pub use questions::{Interviewer, answer_question, questions};
pub use status::{decide, status, tokens};
pub use task::Task;
pub use team::{PlannedStep, TeamDraft, TeamOutcome, TeamPreview};
pub use wording::Wording;

use crate::agent::Agent;
use crate::config::Settings;
use crate::sandbox::Sandbox;
use crate::util::error::Exit;

/// What a front end gives to every use case.
#[derive(Clone)]
pub struct Engine {
    /// The autoknit program, which also supervises each command that it starts.
    binary: PathBuf,
    listeners: Vec<Arc<dyn Listener>>,
    pub interrupt: CancellationToken,
    agent: Option<Arc<dyn Agent>>,
    interviewer: Option<Arc<dyn Interviewer>>,
}

impl Engine {
    pub fn new(binary: PathBuf) -> Self {
        Self { binary, listeners: Vec::new(), interrupt: CancellationToken::new(), agent: None, interviewer: None }
    }

    pub fn with_listener(mut self, listener: Arc<dyn Listener>) -> Self {
        self.listeners.push(listener);
        self
    }

    /// Cancelling the token stops the work in good order.
    pub fn with_interrupt(self, interrupt: CancellationToken) -> Self {
        Self { interrupt, ..self }
    }

    /// This agent plays every role, in place of those that the settings name.
    pub fn with_agent(self, agent: Arc<dyn Agent>) -> Self {
        Self { agent: Some(agent), ..self }
    }

    /// A plan's open questions are put to it before anything is built.
    pub fn with_interviewer(self, interviewer: Arc<dyn Interviewer>) -> Self {
        Self { interviewer: Some(interviewer), ..self }
    }

    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let interrupted = || Err(Exit::Interrupted.because("interrupted", "Run the command again to carry on."));
        self.interrupt.run_until_cancelled(work).await.unwrap_or_else(interrupted)
    }

    pub async fn sandbox(&self, settings: &Settings) -> Result<Sandbox> {
        Sandbox::detect(settings, self.binary.clone()).await
    }

    fn publish(&self, progress: Progress) {
        self.listeners.iter().for_each(|listener| listener.hear(&progress));
    }
}
