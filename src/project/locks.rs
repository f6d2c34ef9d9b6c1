//! A new project's lock files. They are kept in the task's store, so that its versions stay as they were tested.

use std::collections::HashMap;

use anyhow::Result;
use tokio::sync::Mutex;

use super::Project;
use crate::git::Files;
use crate::toolchain::ecosystems::{self, Locked, ProjectFolder, is_listed, is_lock, is_manifest, is_setting};
use crate::util::text::{clip, fingerprint, folder};

/// Under this is a commit of lock files for each set of manifests. Its message says which packages were asked for.
const LOCKS: &str = "refs/autoknit/locks";
const LATEST: &str = "refs/autoknit/latest-locks";

/// What package managers have said of the manifests that they refused. Locked while one is at work.
#[derive(Default)]
pub struct LockFaults(Mutex<HashMap<String, String>>);

/// The files that decide what is locked.
fn inputs(tree: &Files) -> Files {
    let is_input = |path: &str| is_setting(path) && !is_lock(path) && !path.ends_with(".gitignore");
    tree.iter().filter(|(path, _)| is_input(path)).map(|(path, blob)| (path.clone(), *blob)).collect()
}

fn reference(tree: &Files) -> String {
    format!("{LOCKS}/{}", fingerprint(&format!("{:?}", inputs(tree))))
}

impl Project {
    /// The lock files that have been made for a tree, and its manifests if packages were added to them.
    pub(super) fn locks(&self, tree: &Files) -> Result<Files> {
        self.store.target(&reference(tree)).map_or(Ok(Files::new()), |commit| self.store.files(&commit))
    }

    /// Why a tree has none.
    pub async fn lock_fault(&self, tree: &Files) -> Option<String> {
        self.lock_faults.0.lock().await.get(&reference(tree)).cloned()
    }

    /// Makes them, unless that has been tried. Returns what was said of each package that could not be added.
    pub(super) async fn lock(&self, tree: &Files) -> Result<Vec<(String, String)>> {
        // The template's manifests name every package already.
        let mut packages = if self.spec.has_a_skeleton() { self.spec.packages.wanted() } else { Vec::new() };
        let (name, asked, store) = (reference(tree), fingerprint(&format!("{packages:?}")), &self.store);
        let (mut faults, mut files) = (self.lock_faults.0.lock().await, inputs(tree));
        let is_done = store
            .target(&name)
            .is_some_and(|commit| store.message(&commit).is_ok_and(|message| message.trim() == asked));
        let roots = ecosystems::all_roots(ProjectFolder::top(store, &files));
        if is_done || faults.contains_key(&name) || roots.is_empty() {
            return Ok(Vec::new());
        }
        // The manifests' author has seen the plan's packages, and its choice of version and place stands.
        let by_executors = self.journal.view(|state| state.packages.clone());
        packages
            .retain(|package| by_executors.contains(package) || !is_listed(ProjectFolder::top(store, &files), package));
        packages.retain(|package| roots.iter().any(|root| root.is_for(&package.language)));
        // Whatever an earlier lock has chosen stays, unless the manifests rule it out.
        let earlier = store.target(LATEST).map_or(Ok(Files::new()), |commit| store.files(&commit))?;
        let is_of_use = |path: &String| is_lock(path) && roots.iter().any(|root| root.path == folder(path));
        files.extend(earlier.clone().into_iter().filter(|(path, _)| is_of_use(path)));
        let (files, time_limit) = (self.with_stand_ins(files)?, self.install_time_limit());
        let outcome =
            ecosystems::lock(&self.sandbox, (store, &files), &packages, (self.spec.dir.scratch()?, time_limit)).await?;
        let Locked { files: mut locked, refused } = match outcome {
            Ok(locked) => locked,
            Err(said) => {
                faults.insert(name, said);
                return Ok(Vec::new());
            }
        };
        locked.retain(|path, _| {
            if tree.contains_key(path) { self.spec.has_a_skeleton() && is_manifest(path) } else { is_lock(path) }
        });
        let commit = store.commit(&locked, &[], &asked)?;
        let mut as_locked = tree.clone();
        as_locked.extend(locked.clone());
        [name, reference(&as_locked)].iter().try_for_each(|name| store.point(name, &commit))?;
        // This tree may lack some of the repository's projects.
        store.point(LATEST, &store.commit(&earlier.into_iter().chain(locked).collect(), &[], "The latest of each")?)?;
        for (package, said) in &refused {
            self.warn(format!("the package {package} is left out: {}", clip(said, 600)))?;
        }
        Ok(refused)
    }

    /// With empty files in the place of those that are planned, and that the tree's tools cannot do without.
    pub fn with_stand_ins(&self, mut tree: Files) -> Result<Files> {
        let planned = Vec::from_iter(self.spec.plan.owned_paths());
        for (path, text) in ecosystems::stand_ins(ProjectFolder::top(&self.store, &tree), &planned) {
            tree.insert(path, self.store.add(text.as_bytes())?);
        }
        Ok(tree)
    }
}
