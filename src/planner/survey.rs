//! What the planner is told of an existing repository.

use anyhow::Result;
use serde_json::{Value, json};

use super::map;
use crate::config::Settings;
use crate::git::{Files, Store};
use crate::project::{Index, MAX_INSTRUCTION_BYTES};
use crate::toolchain::Packages;
use crate::util::task_dir::TaskDir;
use crate::util::text::clip;

const MAX_MANIFEST_BYTES: usize = 3000;

pub fn describe(dir: &TaskDir, store: &Store, files: &Files, request: &str, settings: &Settings) -> Result<Value> {
    let packages = Packages::of_any_repository();
    let index = Index::new(dir, &packages, store, files, true)?;
    let is_manifest = |path: &&String| {
        !path.contains('/') && packages.is_reserved(path) && !path.contains("lock") && !path.ends_with(".sum")
    };
    let manifests =
        files.keys().filter(is_manifest).map(|path| [path.clone(), clip(&index.text(path), MAX_MANIFEST_BYTES)]);
    Ok(json!({
        "map": map::draw(&index, request, settings.runtime.map_tokens),
        "manifests": manifests.take(5).collect::<Vec<_>>(),
        "instructions": clip(&index.text("AGENTS.md"), MAX_INSTRUCTION_BYTES),
    }))
}
