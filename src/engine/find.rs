//! Finds the tasks of this machine, and the one that a person means.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use rayon::prelude::*;

use crate::config;
use crate::harness::run::TeamTask;
use crate::journal::{Journal, TaskRegistry};
use crate::spec::{Plan, Prd};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::text::command_with_path;

/// As much of a task's id as is shown, and must be typed.
const ID_LENGTH: usize = 7;

/// A task or team run, with the project that it works in.
pub struct KnownTask {
    pub dir: TaskDir,
    /// A new project has none.
    pub project: Option<PathBuf>,
    pub order: Option<TeamTask>,
    /// When it was last worked on, in milliseconds since 1970.
    pub updated_at: u64,
}

impl KnownTask {
    fn at(dir: TaskDir) -> Self {
        let order = TeamTask::of(&dir).ok().flatten();
        let linked = || dir.linked_repository().map(PathBuf::from);
        let repository = || Plan::read(&dir).map_or_else(|_| linked(), |plan| plan.task.repository(&dir));
        let project = order.as_ref().map(|order| order.project.clone()).or_else(repository);
        let written =
            [Journal::path(&dir), dir.plan()].into_iter().find_map(|file| file.metadata().ok()?.modified().ok());
        let since_1970 = written.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default();
        Self {
            project: project.map(|path| path.canonicalize().unwrap_or(path)),
            updated_at: since_1970.as_millis() as u64,
            order,
            dir,
        }
    }

    /// Whether it is one of the tasks of the repository or project that `folder` is in. Those of a project beside it in
    /// a monorepo are not, nor those of a repository around it or inside it.
    pub(super) fn is_of(&self, folder: &Path) -> bool {
        let (root, top) = (self.dir.root(), checkout_of(folder));
        let place = self.project.as_deref().unwrap_or(root);
        let is_above_or_below = folder.starts_with(place) || top.is_some() && place.starts_with(folder);
        // Where `new` has put it.
        let was_made_here = root.parent().is_some_and(|parent| parent == folder || Some(parent) == top);
        let is_in_its_result = [self.dir.merged(), self.dir.worktree("")].iter().any(|own| folder.starts_with(own));
        is_above_or_below && checkout_of(place) == top || was_made_here || is_in_its_result
    }

    /// The greatest is meant. What a schedule may have started counts only if there is nothing else.
    fn rank(&self) -> (bool, u64) {
        (!self.order.as_ref().is_some_and(|order| order.discovery), self.updated_at)
    }
}

pub fn task_id(dir: &TaskDir) -> String {
    TaskRegistry::id(dir)[..ID_LENGTH].to_owned()
}

/// `autoknit <command>` for a task. One that was put under the home has a long path, and goes by its id.
pub fn command_for(command: &str, dir: &Path) -> String {
    let is_placed = |dir: &TaskDir| dir.root().parent() == config::home().join("tasks").canonicalize().ok().as_deref();
    match TaskDir::open(dir).ok().filter(|found| dir != Path::new(".") && is_placed(found)) {
        Some(found) => format!("autoknit {command} {}", task_id(&found)),
        None => command_with_path(command, dir),
    }
}

/// The latest first.
pub(super) fn known_tasks() -> Vec<KnownTask> {
    let mut tasks: Vec<KnownTask> = task_dirs().into_par_iter().map(KnownTask::at).collect();
    tasks.sort_by_key(|task| std::cmp::Reverse(task.updated_at));
    tasks
}

/// The registry forgets old ones, so those under the home are also looked for there.
pub(super) fn task_dirs() -> Vec<TaskDir> {
    let entries = config::home().join("tasks").read_dir().into_iter().flatten().flatten();
    // A team's draft has a journal too.
    let is_a_task = |dir: &TaskDir| {
        dir.plan().is_file() || dir.internal(TeamTask::FILE).is_file() || dir.linked_repository().is_some()
    };
    let at_home = entries.filter_map(|entry| TaskDir::open(&entry.path()).ok()).filter(is_a_task);
    let registry = TaskRegistry::of_this_machine();
    let all = at_home.filter(TaskRegistry::has_something_to_show).chain(registry.list());
    all.map(|dir| (dir.root().to_owned(), dir)).collect::<BTreeMap<_, _>>().into_values().collect()
}

/// A folder, or else the task with this id.
pub fn open_task(name: &Path) -> Result<TaskDir> {
    let is_an_id = |text: &&str| text.len() >= ID_LENGTH && text.chars().all(|digit| digit.is_ascii_hexdigit());
    let Some(id) = name.to_str().filter(|text| is_an_id(text) && !name.exists()) else { return TaskDir::open(name) };
    let mut found: Vec<TaskDir> = task_dirs().into_iter().filter(|dir| TaskRegistry::id(dir).starts_with(id)).collect();
    match found.len() {
        1 => Ok(found.remove(0)),
        0 => {
            Err(Exit::BadInput
                .because(format!("{id} is no folder, and no task's id"), "`autoknit list` shows the tasks."))
        }
        _ => Err(Exit::BadInput.because(
            format!("several tasks have the id {id}"),
            "Give the task's directory, which `autoknit list --json` shows.",
        )),
    }
}

/// If `folder` is no task but a repository that has some, the latest of those.
pub fn latest_task_in(folder: &TaskDir) -> Option<TaskDir> {
    if TaskRegistry::has_something_to_show(folder) || checkout_of(folder.root()).is_none() {
        return None;
    }
    let is_its = |task: &KnownTask| task.order.is_none() && task.project.as_deref() == Some(folder.root());
    known_tasks().into_iter().find(is_its).map(|task| task.dir)
}

/// For work that never chooses a task itself. It would take a repository that has tasks for a new project.
pub fn open_named_task(name: &Path) -> Result<TaskDir> {
    let dir = open_task(name)?;
    let Some(id) = latest_task_in(&dir).as_ref().map(task_id) else { return Ok(dir) };
    Err(Exit::BadInput.because(
        format!("{} is a repository, and its tasks lie elsewhere", dir.root().display()),
        format!("For the latest, add its id to the command: {id}. For a new one, give `change` or `run` the flag `--repo .`."),
    ))
}

/// The task that `name` is or lies in, or else the latest task or team run of its repository or project.
pub fn find_task(name: &Path) -> Result<TaskDir> {
    let here = open_task(name)?;
    let (folder, top) = (here.root(), checkout_of(here.root()));
    let within_the_checkout = folder.ancestors().take_while(|above| top.is_none_or(|top| above.starts_with(top)));
    let mut enclosing = within_the_checkout.filter_map(|above| TaskDir::open(above).ok());
    if let Some(dir) = enclosing.find(TaskRegistry::has_something_to_show) {
        return Ok(dir);
    }
    let ours = known_tasks().into_iter().filter(|task| task.is_of(folder));
    ours.max_by_key(KnownTask::rank).map(|task| task.dir).ok_or_else(|| no_task(&here, top))
}

fn no_task(here: &TaskDir, top: Option<&Path>) -> anyhow::Error {
    if Prd::find(here).is_some() && top != Some(here.root()) {
        return Plan::missing(here);
    }
    let start = if top.is_some() { "autoknit change \"…\" --repo ." } else { "autoknit new PRD.md" };
    Exit::BadInput.because(
        format!("no task has been started in {}", here.root().display()),
        here.advice(&format!("Start one with `{start}`, or see all with `autoknit list`.")),
    )
}

/// The top of the git checkout that holds it.
fn checkout_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}
