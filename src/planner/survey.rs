//! What the planner is told of an existing repository.

use anyhow::Result;
use serde_json::{Value, json};

use super::map;
use crate::config::Settings;
use crate::git::{Files, Store, UserRepository};
use crate::project::{Base, Index, Project};
use crate::toolchain::{self, Packages};
use crate::util::task_dir::TaskDir;
use crate::util::template;
use crate::util::text::{clip, folder};

const MAX_MANIFEST_BYTES: usize = 3000;
const SHOWN_SUBJECTS: usize = 8;

/// `place` is the folder of the repository that the request is about.
pub fn describe(
    dir: &TaskDir,
    store: &Store,
    files: &Files,
    place: &str,
    request: &str,
    settings: &Settings,
) -> Result<Value> {
    let packages = Packages::of_any_repository();
    let index = Index::new(dir, &packages, store, files, true)?;
    let is_manifest = |path: &&String| {
        let name = path[folder(path).len()..].trim_start_matches('/');
        folder(path) == place && packages.is_reserved(name) && !path.contains("lock") && !path.ends_with(".sum")
    };
    let manifests =
        files.keys().filter(is_manifest).map(|path| [path.clone(), clip(&index.text(path), MAX_MANIFEST_BYTES)]);
    Ok(json!({
        "map": map::draw(&index, &format!("{place} {request}"), settings.runtime.map_tokens),
        "manifests": manifests.take(5).collect::<Vec<_>>(),
    }))
}

/// An existing repository, as a plan is made or amended for it.
pub(super) struct RepositoryFacts<'a> {
    pub user: &'a UserRepository,
    pub base: &'a Base,
    pub store: &'a Store,
    /// With the work so far.
    pub files: &'a Files,
    /// Set if the planner can run code.
    pub project: Option<&'a Project>,
}

impl RepositoryFacts<'_> {
    pub fn prompt(&self, dir: &TaskDir, request: &str, settings: &Settings) -> Result<String> {
        let place = self.user.place();
        let mut values = describe(dir, self.store, self.files, &place, request, settings)?;
        values["instructions"] = json!(self.base.instructions(self.store, &[&format!("{place}/")]));
        values["subjects"] = self.user.subjects(&self.base.commit).into_iter().take(SHOWN_SUBJECTS).collect();
        let commands = self.project.map(Project::commands).unwrap_or_default();
        (values["test"], values["lint"]) = (json!(*commands.test), json!(*commands.lint));
        (values["names"], values["folder"], values["can_run"]) =
            (json!(toolchain::names()), json!(place), json!(self.project.is_some()));
        template::render(include_str!("repository.md"), values)
    }
}
