//! `--repo`: ties a task directory to an existing repository, and keeps it out of that repository's checkout.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::options::Place;
use super::output::Output;
use crate::base::error::Exit;
use crate::base::fs::write_atomic;
use crate::base::task_dir::TaskDir;
use crate::base::text::{count, fingerprint, slug};
use crate::config;
use crate::journal::Journal;
use crate::plan::{Plan, Prd};
use crate::repo::Existing;

#[derive(clap::Args)]
pub struct RepoFlag {
    /// Work in this git repository, from its HEAD. The result is a branch, autoknit/<name>
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

impl RepoFlag {
    /// The task directory, and its path as it is shown. A PRD at the top of the checkout gets one under the home.
    pub fn task(&self, place: &Place, prd: Option<&Path>, output: Output) -> Result<(TaskDir, PathBuf)> {
        let dir = place.open()?;
        let Some(repository) = self.open()? else { return Ok((dir, place.dir.clone())) };
        if dir.root() != repository.root || dir.plan().exists() {
            return link(dir, place.dir.clone(), &repository, output);
        }
        let source = super::plan_only::request(&dir, prd)?;
        // Once the checkout has moved on, the PRD there is another job.
        let path = elsewhere(&repository.root, &format!("{}{}", source.prd_path.display(), repository.head()?), "prd");
        if !Prd::read(&path.join("PRD.md")).is_ok_and(|copy| copy.text == source.prd.text) {
            write_atomic(&path.join("PRD.md"), source.prd.text)?;
        }
        link(TaskDir::open(&path)?, path, &repository, output)
    }

    /// Without a plan in DIR, a change is a task of its own.
    pub fn task_for_change(&self, place: &Place, request: &str, output: Output) -> Result<(TaskDir, PathBuf)> {
        let Some(repository) = self.open()? else { return Ok((place.open()?, place.dir.clone())) };
        let is_free = !place.dir.exists() || place.dir.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let is_usable = is_free && !std::path::absolute(&place.dir)?.starts_with(&repository.root)
            || place.dir.join("task.yaml").exists();
        let path = if is_usable {
            place.dir.clone()
        } else {
            elsewhere(&repository.root, &format!("{request}{}", repository.head()?), request)
        };
        if !is_usable && path.join("task.yaml").exists() {
            let next_step = format!("Carry on with `{}`.", super::options::command_for("run", &path));
            return Err(Exit::BadInput.because("that change is already planned", next_step));
        }
        std::fs::create_dir_all(&path)?;
        link(TaskDir::open(&path)?, path, &repository, output)
    }

    fn open(&self) -> Result<Option<Existing>> {
        self.repo.as_deref().map(Existing::open).transpose()
    }
}

/// A task directory under the home, so that the project stays clean.
pub fn elsewhere(project: &Path, key: &str, label: &str) -> PathBuf {
    let name =
        slug(&format!("{} {label}", project.file_name().unwrap_or_default().to_string_lossy())).replace('_', "-");
    let id = fingerprint(&format!("{} {key}", project.display()));
    config::home().join("tasks").join(format!("{}-{}", name[..name.len().min(40)].trim_end_matches('-'), &id[..6]))
}

fn link(dir: TaskDir, shown: PathBuf, repository: &Existing, output: Output) -> Result<(TaskDir, PathBuf)> {
    let planned = dir.plan().exists().then(|| Plan::read(&dir)).transpose()?.and_then(|plan| plan.task.repo);
    let cause = match planned.map(|path| dir.root().join(path)) {
        Some(path) if path.canonicalize().is_ok_and(|path| path == repository.root) => return Ok((dir, shown)),
        Some(path) => Some(format!("this task works in {}", path.display())),
        None => {
            (!Journal::read(&dir)?.modules.is_empty()).then(|| "this task has been built as a new project".to_owned())
        }
    };
    if let Some(cause) = cause {
        return Err(Exit::BadInput.because(cause, "Leave out --repo, or use a new task directory."));
    }
    dir.link_repository(&repository.root)?;
    if shown.starts_with(config::home()) {
        output.note(&format!("The task directory is {}, so that your checkout stays clean.", shown.display()));
    }
    let uncommitted = repository.uncommitted()?.len();
    if uncommitted > 0 {
        output.note(&format!(
            "note: the work starts from HEAD, without the uncommitted changes in {}",
            count(uncommitted, "file")
        ));
    }
    Ok((dir, shown))
}
