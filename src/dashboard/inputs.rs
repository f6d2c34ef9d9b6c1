//! A task's plan and PRD, followed. They are read again only when one of their files has been touched.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Settings;
use crate::engine::unbuilt_edit;
use crate::journal::{Edit, Event, State};
use crate::project::Spec;
use crate::spec::{Plan, Prd};
use crate::util::CommitId;
use crate::util::task_dir::TaskDir;

/// What task.yaml and the PRD say now, beside what the journal has.
#[derive(Default)]
pub struct Inputs {
    pub edit: Option<Edit>,
    /// Until a run adopts a plan: the state as it would then be.
    pub preview: Option<State>,
    /// When one of them was last saved, in milliseconds since 1970.
    pub saved_at: Option<u64>,
    files: Vec<(PathBuf, Option<Stamp>)>,
    /// Whether a run had adopted a plan when they were read, and which.
    adopted: Option<(bool, Option<CommitId>)>,
}

/// It differs after any write, even one that keeps the file's date.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
    saved_at: u64,
}

impl Inputs {
    pub fn refresh(&mut self, dir: &TaskDir, state: &State) {
        let has_begun = !state.modules.is_empty();
        let adopted = Some((has_begun, state.source.clone()));
        if self.adopted == adopted && self.files.iter().all(|(path, known)| stamp(path) == *known) {
            return;
        }
        // Each is stamped before it is judged, so that no edit falls between the two.
        let stamped = |path: PathBuf| (path.clone(), stamp(&path));
        let mut files = vec![stamped(dir.plan())];
        files.extend(files_of_the_prd(dir).into_iter().map(stamped));
        let saved_at = files.iter().filter_map(|(_, stamp)| Some(stamp.as_ref()?.saved_at)).max();
        files.push(stamped(dir.internal("changes.json")));
        let preview = (!has_begun).then(|| preview(dir).ok()).flatten();
        *self = Self { edit: unbuilt_edit(dir, has_begun), preview, saved_at, files, adopted };
    }
}

fn files_of_the_prd(dir: &TaskDir) -> Vec<PathBuf> {
    let task = Plan::read(dir).map(|plan| plan.task).unwrap_or_default();
    let sources = Prd::of_task(dir, &task).unwrap_or_default().sources;
    [&[Prd::path(dir, &task)], sources.originals(), &sources.paths].concat()
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    let saved_at = file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    Some(Stamp { inode: file.ino(), bytes: file.len(), changed: (file.ctime(), file.ctime_nsec()), saved_at })
}

fn preview(dir: &TaskDir) -> Result<State> {
    let (spec, mut state) = (Spec::load(dir)?, State::default());
    let (task, modules) = (spec.plan.task.name.clone(), spec.nodes(&Settings::default()));
    state.apply(None, &Event::PlanAdopted { task, modules, source: None });
    Ok(state)
}
