//! What the result rests on: the trace from each requirement, and the pictures of its pages.

use anyhow::Result;

use super::module::spec;
use crate::dashboard::run::WatchedRun;
use crate::git::Folder;
use crate::merge::trace::Trace;
use crate::project::Spec;
use crate::util::error::Exit;
use crate::util::text::file_name;

/// For the plan that the run follows. None where there is no task.yaml.
pub fn requirements(run: &WatchedRun) -> Result<Option<Trace>> {
    let Some(spec) = spec(run)? else { return Ok(None) };
    let state = run.state();
    // The oldest journals name no copy of their plan.
    let has = |spec: &Spec| state.planned().all(|node| spec.planned(&node.id).is_some());
    if !has(&spec) {
        return Err(
            Exit::BadInput.because("task.yaml has lost modules since the last run", "Run it, or undo the edit.")
        );
    }
    Ok(Some(Trace::of(&spec, state)))
}

/// The names of those that the last merge took, and that are still there.
pub fn screenshots(run: &WatchedRun) -> Vec<String> {
    paths(run).filter(|path| run.dir.root().join(path).is_file()).map(|path| file_name(path).into()).collect()
}

/// The name only chooses among them, and no link leads out of the run.
pub fn screenshot(run: &WatchedRun, name: &str) -> Option<Vec<u8>> {
    let path = paths(run).find(|path| file_name(path) == name)?;
    let bytes = Folder::create(Some(run.dir.root()).filter(|root| root.is_dir())?).ok()?.read(path).ok()?;
    bytes.starts_with(b"\x89PNG").then_some(bytes)
}

fn paths(run: &WatchedRun) -> impl Iterator<Item = &String> {
    run.state().merge.iter().flat_map(|merge| &merge.trial.screenshots)
}
