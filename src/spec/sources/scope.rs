//! The files that a specification may draw on: those of its git repository, or else of its own folder.
//!
//! Hidden and ignored files are out of reach. That is judged from where their path parts from the specification's, so
//! one that lives in `.kiro/` can still reach its neighbours.

use std::path::{Component, Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::kind::{lower_name, may_hold_a_key};
use crate::config::steers_autoknit;

pub const NOT_FOUND: &str = "not found";
const OUTSIDE: &str = "outside the specification's repository or folder";
const HIDDEN: &str = "hidden, ignored, a key, or autoknit's own";

/// Where one given file or folder may reach.
#[derive(Clone)]
pub struct Scope {
    /// The specification's own folder.
    pub folder: PathBuf,
    pub root: PathBuf,
    is_repository: bool,
}

impl Scope {
    /// `folder` is canonical. One that its repository ignores is no part of that repository.
    pub fn of(folder: &Path) -> Self {
        let alone = Self { folder: folder.to_owned(), root: folder.to_owned(), is_repository: false };
        let Some(root) = folder.ancestors().find(|above| above.join(".git").exists()) else { return alone };
        let (whole, wanted) = (Self { root: root.to_owned(), is_repository: true, ..alone.clone() }, folder.to_owned());
        let mut way = whole.walker(root);
        way.hidden(false).filter_entry(move |entry| wanted.starts_with(entry.path()));
        if way.build().flatten().any(|entry| entry.path() == folder) { whole } else { alone }
    }

    /// The real path of a file or folder, whatever the letter case that it was named in, or why it may not be read.
    pub fn find(&self, path: &Path) -> Result<PathBuf, &'static str> {
        let found = self.visible(&without_dots(path))?;
        match found.canonicalize().map_err(|_| NOT_FOUND)? {
            real if real == found => Ok(real),
            real => self.visible(&real),
        }
    }

    /// In the order of their names. It stops after `most`.
    pub fn files_in(
        &self,
        folder: &Path,
        most: usize,
        keeps: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> Vec<PathBuf> {
        let is_a_task = |path: &Path| path.join(".autoknit").exists();
        let mut walker = self.walker(folder);
        walker.sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
            let path = entry.path();
            keeps(path)
                && !is_hidden(entry)
                && !is_a_task(path)
                && !is_private(path)
                && lower_name(path) != "node_modules"
        });
        let files = walker.build().flatten().filter(|entry| entry.path().is_file());
        let real =
            files.filter_map(
                |file| if file.path_is_symlink() { self.find(file.path()).ok() } else { Some(file.into_path()) },
            );
        real.take(most).collect()
    }

    fn visible(&self, path: &Path) -> Result<PathBuf, &'static str> {
        let start = self.folder.ancestors().find(|above| path.starts_with(above));
        let start = start.filter(|start| start.starts_with(&self.root)).ok_or(OUTSIDE)?;
        let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        let (mut way, wanted) = (self.walker(start), lower(path));
        way.filter_entry(move |entry| {
            wanted.starts_with(lower(entry.path())) && !is_hidden(entry) && !is_private(entry.path())
        });
        let namesakes =
            way.build().flatten().map(|entry| entry.into_path()).filter(|found| lower(found) == lower(path));
        let is_usable = |found: &PathBuf| found.is_file() || found.is_dir();
        namesakes.filter(is_usable).max_by_key(|found| found == path).ok_or_else(|| match path.canonicalize() {
            Ok(real) if real != path && !real.starts_with(&self.root) => OUTSIDE,
            Ok(_) => HIDDEN,
            Err(_) => NOT_FOUND,
        })
    }

    fn walker(&self, from: &Path) -> WalkBuilder {
        let mut walker = WalkBuilder::new(from);
        walker.parents(self.is_repository).require_git(self.is_repository);
        walker
    }
}

/// The walker would let a `!` rule of a .gitignore bring one back.
fn is_hidden(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// Settings, keys, and what a task has made: to read those would make a task depend on its own result.
fn is_private(path: &Path) -> bool {
    let name = lower_name(path);
    let is_in_a_task =
        |path: &Path| path.with_file_name(".autoknit").exists() || path.with_file_name("task.yaml").exists();
    let is_a_view = || {
        path.parent().is_some_and(|folder| folder.ends_with("contracts") && is_in_a_task(folder))
            && std::fs::read(path).is_ok_and(|text| text.starts_with(b"# Written by autoknit"))
    };
    steers_autoknit(&name)
        || may_hold_a_key(path)
        || ["modules", "merged", "merge-output", "task.ids.yaml"].contains(&name.as_str()) && is_in_a_task(path)
        || is_a_view()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
        plain
    })
}
