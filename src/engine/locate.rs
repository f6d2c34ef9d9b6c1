//! Finds or makes the task directory for a job, and keeps it out of an existing repository's checkout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Engine, Progress};
use crate::config::{self, Flags};
use crate::git::UserRepository;
use crate::journal::Journal;
use crate::planner::{PlanRequest, Summary};
use crate::spec::{Origin, Plan, Prd};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::text::{command_with_path, fingerprint, slug};

impl Engine {
    /// Makes a task directory at `path`, and plans the specification there.
    pub async fn create_task(
        &self,
        path: &Path,
        origin: &Origin,
        [name, owner]: [Option<String>; 2],
        flags: Flags,
    ) -> Result<Summary> {
        let prd = origin.read(None)?;
        // What an earlier, failed attempt left is no obstacle.
        let is_ours = |entry: std::fs::DirEntry| {
            entry.file_name() == ".autoknit"
                || entry.file_name() == "PRD.md" && Prd::read(&entry.path()).is_ok_and(|old| old.text == prd.text)
        };
        if path.exists() && !path.read_dir().is_ok_and(|entries| entries.flatten().all(is_ours)) {
            let cause = format!("{} already exists", path.display());
            return Err(Exit::BadInput.because(cause, "Choose another --name or --out."));
        }
        std::fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))?;
        let dir = TaskDir::open(path)?;
        let request = PlanRequest { name, owner, ..PlanRequest::new(prd.for_a_new_task(&dir, origin)) };
        let planned = async { self.open(dir, flags)?.make_plan(request).await }.await;
        // Succeeds only if nothing was written.
        let _ = std::fs::remove_dir(path);
        planned
    }

    /// Ties the task at `path` to a repository. A PRD at the top of the checkout gets a task directory under the home.
    pub fn task_in_repository(&self, path: &Path, repository: &Path, prd: Option<&Origin>) -> Result<TaskDir> {
        let (dir, repository) = (TaskDir::open(path)?, UserRepository::open(repository)?);
        if ![&repository.root, &repository.folder].iter().any(|top| dir.root() == *top) || dir.plan().exists() {
            return self.link(dir, &repository);
        }
        let found = || Prd::find(&dir).map(|path| Origin::Paths(vec![path])).ok_or_else(|| Prd::missing(&dir));
        let origin = prd.cloned().map_or_else(found, Ok)?.seen_from(&dir);
        let source = match &origin {
            Origin::Paths(paths) => paths.iter().map(|path| path.display().to_string()).collect(),
            _ => origin.label(),
        };
        // Once the checkout has moved on, the PRD there is another job.
        let path = under_the_home(&repository.root, &format!("{source}{}", repository.head()?), "prd");
        origin.read(Some(&repository.folder))?;
        std::fs::create_dir_all(&path)?;
        let task = self.link(TaskDir::open(&path)?, &repository)?;
        Prd::follow(&task, &origin).map(|()| task)
    }

    /// Without a plan at `path`, a change to a repository is a task of its own.
    pub fn task_for_change(&self, path: &Path, repository: &Path, origin: &Origin) -> Result<TaskDir> {
        let (repository, request) = (UserRepository::open(repository)?, &origin.label());
        // No folder is made for a specification that cannot be read.
        origin.read(Some(&repository.folder))?;
        // The current folder is only the default, and not one that the user has named.
        let is_empty = path != Path::new(".") && path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let is_free = !path.exists() || is_empty;
        let mut path = path.to_owned();
        if !(is_free && !std::path::absolute(&path)?.starts_with(&repository.root) || path.join("task.yaml").exists()) {
            let name = origin.name().unwrap_or(request.clone());
            path = under_the_home(&repository.root, &format!("{request}{}", repository.head()?), &name);
            if path.join("task.yaml").exists() {
                let next_step = format!("Carry on with `{}`.", command_with_path("run", &path));
                return Err(Exit::BadInput.because("that change is already planned", next_step));
            }
        }
        std::fs::create_dir_all(&path)?;
        self.link(TaskDir::open(&path)?, &repository)
    }

    fn link(&self, dir: TaskDir, repository: &UserRepository) -> Result<TaskDir> {
        let refuse =
            |cause: String| Err(Exit::BadInput.because(cause, "Leave out --repo, or use a new task directory."));
        let planned = dir.plan().exists().then(|| Plan::read(&dir)).transpose()?.and_then(|plan| plan.task.repo);
        match planned.map(|path| dir.root().join(path)) {
            Some(path) if path.canonicalize().is_ok_and(|path| path == repository.folder) => return Ok(dir),
            Some(path) => return refuse(format!("this task works in {}", path.display())),
            None if !Journal::read(&dir)?.modules.is_empty() => {
                return refuse("this task has been built as a new project".into());
            }
            None => dir.link_repository(&repository.folder)?,
        }
        if config::home().canonicalize().is_ok_and(|home| dir.root().starts_with(home)) {
            self.publish(Progress::TaskPlaced(dir.root()));
        }
        match repository.uncommitted() {
            0 => {}
            files => self.publish(Progress::UncommittedFiles(files)),
        }
        Ok(dir)
    }
}

/// A task directory that leaves the project clean. The same `key` gives the same one.
pub(super) fn under_the_home(project: &Path, key: &str, label: &str) -> PathBuf {
    let name =
        slug(&format!("{} {label}", project.file_name().unwrap_or_default().to_string_lossy())).replace('_', "-");
    let id = fingerprint(&format!("{} {key}", project.display()));
    config::home().join("tasks").join(format!("{}-{}", name[..name.len().min(40)].trim_end_matches('-'), &id[..6]))
}
