//! Which files of a module's worktree are its work, and which are only by-products of its commands.

use std::path::PathBuf;

use anyhow::Result;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Base, Spec};
use crate::git::{Files, Folder, Ownership, Store, Worktree};
use crate::spec::Module;
use crate::util::blocking;
use crate::util::text::{file_name, folder, joined};

/// A tree's .gitignore files, innermost first, each after its folder.
#[derive(Default)]
pub struct IgnoreRules(Vec<(String, Gitignore)>);

impl IgnoreRules {
    pub fn of(store: &Store, files: &Files) -> Self {
        Self::read(files.keys().filter(|path| file_name(path) == ".gitignore"), |path| store.text_at(files, path))
    }

    fn read(paths: impl Iterator<Item = impl AsRef<str>>, text: impl Fn(&str) -> String) -> Self {
        let rules = |path: &str| {
            let mut builder = GitignoreBuilder::new(".");
            text(path).lines().for_each(|line| _ = builder.add_line(None, line));
            Some((folder(path).to_owned(), builder.build().ok()?))
        };
        let mut all: Vec<_> = paths.filter_map(|path| rules(path.as_ref())).collect();
        all.sort_by_key(|(place, _)| std::cmp::Reverse(place.len()));
        Self(all)
    }

    /// Any path is taken for a folder's.
    pub fn matches(&self, path: &str) -> bool {
        let verdict = |(place, rules): &(String, Gitignore)| {
            let inside = if place.is_empty() { path } else { path.strip_prefix(place)?.strip_prefix('/')? };
            match rules.matched_path_or_any_parents(inside, true) {
                Match::None => None,
                found => Some(found.is_ignore()),
            }
        };
        !path.starts_with('/') && self.0.iter().find_map(verdict).unwrap_or(false)
    }
}

impl Base {
    /// Whether git ignores what is at this path, and tracks nothing there.
    pub fn ignores(&self, path: &str) -> bool {
        let inside = format!("{path}/");
        let is_tracked = self.files.contains_key(path)
            || self.files.range(inside.clone()..).next().is_some_and(|(next, _)| next.starts_with(&inside));
        !is_tracked && self.ignore_rules.matches(path)
    }

    pub fn with_ownership<T>(
        &self,
        spec: &Spec,
        module: &Module,
        worktree: &Folder,
        work: impl FnOnce(&Ownership) -> T,
    ) -> T {
        // A skeleton's .gitignore is in no base. It may be careless, so it never takes a file from among a module's code.
        let roots: Vec<&str> = spec.packages.iter().flat_map(|package| &package.roots).map(String::as_str).collect();
        let paths = roots.iter().chain(roots.first().map(|_| &"")).map(|root| joined(root, ".gitignore"));
        let skeletons = IgnoreRules::read(paths, |path| {
            String::from_utf8_lossy(&worktree.read(path).unwrap_or_default()).into_owned()
        });
        let is_beside_the_code = |path: &str| roots.contains(&folder(path)) || !module.owns_path(path);
        // The plan may name a file that git would ignore.
        let is_named = |path: &str| {
            module
                .owns
                .iter()
                .any(|own| own.as_str().strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        };
        work(&Ownership {
            owns: &|path| spec.may_deliver(module, path),
            is_build_output: &|path| {
                spec.packages.is_build_output(path)
                    || self.links.contains_key(path)
                    || (self.ignores(path) || skeletons.matches(path) && is_beside_the_code(path)) && !is_named(path)
            },
        })
    }

    /// The module's files in its worktree, if a person has changed them. An emptied worktree is no edit.
    pub fn hand_edits(&self, spec: &Spec, store: &Store, module: &Module, committed: &Files) -> Result<Option<Files>> {
        let path = spec.dir.worktree(&module.id);
        if !path.is_dir() {
            return Ok(None);
        }
        let worktree = Worktree { store, module: &module.id, folder: Folder::create(&path)?, dropped: PathBuf::new() };
        let own = self.with_ownership(spec, module, &worktree.folder, |ownership| {
            blocking(|| worktree.peek(committed, ownership))
        })?;
        Ok(Some(own).filter(|own| own != committed && !own.is_empty()))
    }
}
