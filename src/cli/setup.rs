//! What a command needs before it can work: agents, a sandbox, and the task as it was built.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::options::ConfigFile;
use crate::agent::{Agent, Roster};
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::config::{Settings, private_folder};
use crate::harness::Harness;
use crate::journal::{Journal, State};
use crate::process::Sandbox;
use crate::project::{Project, Spec};

/// The home and the temporary folder, which all work needs.
pub fn require_folders() -> Result<()> {
    private_folder()?;
    tempfile::tempdir().map(drop).map_err(|error| {
        let cause = format!("cannot make a temporary folder: {error}");
        Exit::NotReady.because(cause, "Set TMPDIR to a folder that you can write to.")
    })
}

pub fn agent(settings: &Settings, dir: &TaskDir) -> Result<Arc<dyn Agent>> {
    let roster = Roster::for_task(settings, dir, std::env::current_exe()?)?;
    settings.models.routes().iter().try_for_each(|(_, route)| roster.require(route))?;
    Ok(Arc::new(roster))
}

pub async fn sandbox(settings: &Settings) -> Result<Sandbox> {
    Sandbox::detect(settings, std::env::current_exe()?).await
}

/// The task as it was last built, for the commands that use no model.
pub fn as_built(dir: &TaskDir, file: &ConfigFile) -> Result<(Spec, Settings, State)> {
    let spec = Spec::load(dir)?;
    let settings = Settings::load(dir.root(), spec.plan.settings.clone(), &file.with(Value::Null))?;
    let state = Journal::read(dir)?;
    if state.modules.is_empty() {
        return Err(crate::merge::nothing_to_merge());
    }
    spec.require_as_built(&state, &settings)?;
    Ok((spec, settings, state))
}

pub async fn project(dir: &TaskDir, file: &ConfigFile) -> Result<Project> {
    let (spec, settings, _) = as_built(dir, file)?;
    let sandbox = sandbox(&settings).await?;
    let team = Harness::active(dir, Some(&spec.plan))?.map(|harness| harness.team(&settings)).transpose()?;
    let mut project = Project::open(spec, settings, Arc::new(Journal::open(dir)?), sandbox)?;
    project.team = team;
    Ok(project)
}
