//! The difference between two trees, as git prints it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use git2::Patch;

use super::{Files, Store};

impl Store {
    pub fn diff(&self, old: &Files, new: &Files) -> Result<String> {
        let paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
        let of_file = |path: &String| {
            let content = |files: &Files| files.get(path).map_or(Ok(Vec::new()), |blob| self.read(*blob));
            let (before, after, name) = (content(old)?, content(new)?, Some(Path::new(path)));
            let patch = Patch::from_buffers(&before, name, &after, name, None)?.to_buf()?;
            Ok(String::from_utf8_lossy(&patch).into_owned())
        };
        paths.into_iter().filter(|path| old.get(*path) != new.get(*path)).map(of_file).collect()
    }
}
