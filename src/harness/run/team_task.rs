//! What a team was asked to do, and the task directory that holds that run.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harness::records::read_stored;
use crate::harness::{Harness, ProjectDir};
use crate::journal::{Journal, Node, State, Status};
use crate::util::fs::write_json;
use crate::util::secret::redact;
use crate::util::task_dir::TaskDir;

const VERSION: u32 = 1;
/// A schedule must not fill the disk.
const KEPT_DISCOVERIES: usize = 10;

/// What a team was asked to do, stored so that its run can be resumed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TeamTask {
    v: u32,
    pub project: PathBuf,
    pub team: String,
    pub task: String,
    /// It only looks, and queues what it finds.
    pub discovery: bool,
}

impl TeamTask {
    pub const FILE: &str = "harness.json";

    pub fn new(harness: &Harness, task: &str, discovery: bool) -> Self {
        let (project, team) = (harness.project_dir.root.clone(), harness.name.clone());
        Self { v: VERSION, project, team, task: redact(task).into_owned(), discovery }
    }

    /// None for the directory of a plan.
    pub fn of(dir: &TaskDir) -> Result<Option<Self>> {
        dir.internal(Self::FILE).exists().then(|| read_stored(&dir.internal(Self::FILE), VERSION)).transpose()
    }

    /// The latest run of the same order, if it is unfinished and has these steps.
    pub fn unfinished(&self, nodes: &[Node]) -> Result<Option<TaskDir>> {
        if self.discovery {
            return Ok(None);
        }
        let latest = self.earlier(|task| task == self)?.pop();
        Ok(latest.filter(|dir| {
            Journal::read(dir).is_ok_and(|state| state.status != Status::Complete && has_steps(&state, nodes))
        }))
    }

    pub fn begin(&self, path: &Path) -> Result<TaskDir> {
        let discoveries = self.earlier(|order| self.discovery && order.discovery && order.team == self.team)?;
        for old in discoveries.iter().rev().skip(KEPT_DISCOVERIES - 1).filter(|old| !Journal::is_in_use(old)) {
            std::fs::remove_dir_all(old.root())?;
        }
        std::fs::create_dir_all(path)?;
        let dir = TaskDir::open(path)?;
        write_json(&dir.internal(Self::FILE), self).map(|()| dir)
    }

    /// In this project, oldest first.
    fn earlier(&self, is_wanted: impl Fn(&Self) -> bool) -> Result<Vec<TaskDir>> {
        let runs = ProjectDir { root: self.project.clone() }.records()?.runs;
        let is_ours = |order: Self| order.project == self.project && is_wanted(&order);
        let dirs = runs.iter().filter_map(|path| TaskDir::open(path).ok());
        Ok(dirs.filter(|dir| Self::of(dir).ok().flatten().is_some_and(is_ours)).collect())
    }
}

/// Whether a run can go on with these steps. Settings and isolation may have changed.
pub fn has_steps(state: &State, nodes: &[Node]) -> bool {
    let shape = |node: &Node| (node.id.clone(), node.dependencies.clone(), node.fingerprint.clone());
    state.planned().map(shape).eq(nodes.iter().map(shape))
}
