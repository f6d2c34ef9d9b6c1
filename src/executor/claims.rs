//! An executor in an existing repository may take a file that no module owns.

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};

use crate::journal::Event;
use crate::project::Project;
use crate::spec::Pattern;
use crate::toolchain::ecosystems::{ProjectFolder, is_setting};
use crate::util::ModuleId;
use crate::util::text::file_name;

pub fn claim(project: &Project, id: &ModuleId, path: &str) -> Result<()> {
    static CLAIMING: Mutex<()> = Mutex::new(());
    let _alone = CLAIMING.lock().unwrap_or_else(PoisonError::into_inner);
    let leaves = project.journal.view(|state| state.leaves());
    match leaves.iter().find(|leaf| project.module(leaf).owns_path(path)) {
        Some(owner) if owner != id => bail!("{path} belongs to module {owner}"),
        Some(_) if project.spec.may_deliver(&project.module(id), path) => return Ok(()),
        _ => {}
    }
    let is_one_file =
        !path.contains(['*', '?']) && Pattern::from(path).fault().is_none() && file_name(path).contains('.');
    ensure!(is_one_file, "name one file, by its path from the top of the repository");
    let is_reserved =
        is_setting(path) || project.spec.packages.is_reserved(path) || crate::config::steers_autoknit(path);
    ensure!(!is_reserved, "{path} is one of the project's manifests or settings, which cannot be claimed");
    ensure!(!project.base.links.contains_key(path), "{path} is a link; claim the file that it leads to");
    if let Some(submodule) = project.base.submodule_of(&project.store, path) {
        bail!("{path} is in the submodule {submodule}, which is another repository");
    }
    let (top, language) = (ProjectFolder::top(&project.store, &project.base.files), &project.module(id).language);
    let is_checked = project.existing.as_ref().is_some_and(|existing| existing.covers(top, language, path));
    ensure!(is_checked, "{path} is in another of the repository's projects, which this task does not test");
    project.journal.record(Some(id), Event::Claimed { path: path.to_owned() })
}
