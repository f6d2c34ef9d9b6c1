//! A line for each task of this machine.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::find::{KnownTask, known_tasks, task_id};
use crate::journal::{Account, EditKind, Journal, Status};
use crate::spec::Plan;
use crate::util::error::explain;
use crate::util::task_dir::TaskDir;

/// One task or team run.
#[derive(Serialize)]
pub struct ListedTask {
    pub id: String,
    /// Its name, or what the team was asked to do.
    pub task: String,
    pub task_dir: PathBuf,
    /// None for a new project.
    pub project: Option<PathBuf>,
    pub team: Option<String>,
    pub branch: Option<String>,
    /// None if its records cannot be read, and then `error` says why.
    pub status: Option<Status>,
    pub error: Option<String>,
    /// A process is at work on it.
    pub live: bool,
    pub planning: bool,
    pub edit: Option<EditKind>,
    pub modules: usize,
    pub modules_done: usize,
    pub tokens: Account,
    /// In milliseconds since 1970.
    pub updated_at: u64,
}

/// The latest first. With `folder`, only those of the repository or project that it is in.
pub fn list_tasks(folder: Option<&TaskDir>) -> Vec<ListedTask> {
    let is_wanted = |task: &KnownTask| {
        folder.is_none_or(|folder| task.is_of(folder.root()) || folder.root().starts_with(task.dir.root()))
    };
    known_tasks().into_par_iter().filter(is_wanted).map(ListedTask::of).collect()
}

impl ListedTask {
    fn of(KnownTask { dir, project, order, updated_at }: KnownTask) -> Self {
        let state = super::status(&dir);
        let snapshot = state.as_ref().ok();
        let built = snapshot.map_or(&[][..], |snapshot| &snapshot.modules);
        let plan = built.is_empty().then(|| Plan::read(&dir).ok()).flatten();
        let names = [
            order.as_ref().map(|order| order.task.clone()),
            snapshot.map(|snapshot| snapshot.task.clone()),
            plan.as_ref().map(|plan| plan.task.name.clone()),
            dir.root().file_name().map(|name| name.to_string_lossy().into_owned()),
        ];
        Self {
            id: task_id(&dir),
            task: names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_default(),
            task_dir: dir.root().to_owned(),
            project,
            team: order.map(|order| order.team),
            branch: snapshot.and_then(|snapshot| snapshot.merge.as_ref()?.branch.clone()),
            status: snapshot.map(|snapshot| snapshot.status),
            error: state.as_ref().err().map(|error| explain(error).cause),
            live: Journal::is_in_use(&dir),
            planning: snapshot.is_some_and(|snapshot| snapshot.planning),
            edit: snapshot.and_then(|snapshot| Some(snapshot.edit.as_ref()?.kind)),
            modules: plan.map_or(built.len(), |plan| plan.modules.len()),
            modules_done: built.iter().filter(|module| module.state == "done").count(),
            tokens: snapshot.map(|snapshot| snapshot.tokens.total).unwrap_or_default(),
            updated_at,
        }
    }

    /// Its project, or else its own directory.
    pub fn place(&self) -> &Path {
        self.project.as_deref().unwrap_or(&self.task_dir)
    }
}
