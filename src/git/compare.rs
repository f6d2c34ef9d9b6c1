//! Differences between trees, and merging them.

use std::collections::BTreeSet;

use anyhow::Result;
use git2::{DiffFormat, DiffOptions, MergeFileInput};

use super::{Blob, Files, Store, write_tree};

/// The files after a three-way merge, and those that conflict.
pub struct Merged {
    pub files: Files,
    /// These keep the version that was merged into.
    pub conflicts: Vec<String>,
}

pub fn changed_paths(old: &Files, new: &Files) -> BTreeSet<String> {
    old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).cloned().collect()
}

impl Store {
    /// Makes in `target` the changes that lead from `before` to `after`.
    pub fn merge(&self, before: &Files, after: &Files, target: &Files) -> Result<Merged> {
        let mut merged = Merged { files: target.clone(), conflicts: Vec::new() };
        let (removed, written): (Vec<_>, Vec<_>) =
            changed_paths(before, after).into_iter().partition(|path| !after.contains_key(path));
        for path in removed.into_iter().chain(written) {
            let outcome = match [before, after, target].map(|files| files.get(&path).copied()) {
                [_, new, present] if new == present => continue,
                [old, new, present] if old == present => Some(new),
                [Some(old), Some(new), Some(present)] => self.merge_lines([old, new, present])?.map(Some),
                _ => None,
            };
            match outcome {
                Some(None) => _ = merged.files.remove(&path),
                Some(Some(blob)) if has_room(&merged.files, &path) => _ = merged.files.insert(path, blob),
                _ => merged.conflicts.push(path),
            }
        }
        Ok(merged)
    }

    fn merge_lines(&self, versions: [Blob; 3]) -> Result<Option<Blob>> {
        let contents = versions.iter().map(|blob| self.read(*blob)).collect::<Result<Vec<_>>>()?;
        let [old, new, present] = [0, 1, 2].map(|index| {
            let mut input = MergeFileInput::new();
            input.content(&contents[index]);
            input
        });
        let result = git2::merge_file(&old, &new, &present, None)?;
        let executable = versions[if versions[0].executable == versions[1].executable { 2 } else { 1 }].executable;
        result.is_automergeable().then(|| Ok(Blob { executable, ..self.add(result.content())? })).transpose()
    }

    /// As `git apply` reads it, if it is `whole`. Otherwise binary files are only named.
    pub fn patch(&self, old: &Files, new: &Files, paths: &BTreeSet<String>, whole: bool) -> Result<Vec<u8>> {
        let git = self.git();
        let tree = |files: &Files| {
            let entries: Vec<_> = paths.iter().filter_map(|path| Some((path.as_str(), *files.get(path)?))).collect();
            anyhow::Ok(git.find_tree(write_tree(&git, &entries)?)?)
        };
        let mut options = DiffOptions::new();
        let diff = git.diff_tree_to_tree(Some(&tree(old)?), Some(&tree(new)?), Some(options.show_binary(whole)))?;
        let mut patch = Vec::new();
        diff.print(DiffFormat::Patch, |_, _, line| {
            if matches!(line.origin(), ' ' | '+' | '-') {
                patch.push(line.origin() as u8);
            }
            patch.extend(line.content());
            true
        })?;
        Ok(patch)
    }
}

/// No file is where its folders must be, and no folder where it must be.
fn has_room(files: &Files, path: &str) -> bool {
    let inside = format!("{path}/");
    path.match_indices('/').all(|(end, _)| !files.contains_key(&path[..end]))
        && files.range(inside.clone()..).next().is_none_or(|(other, _)| !other.starts_with(&inside))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_keeps_both_sides_or_names_the_conflict_and_can_be_repeated() {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut random) = (Store::open_bare(folder.path()).unwrap(), fastrand::Rng::with_seed(7));
        let texts = ["1\n2\n3\n4\n5\n", "x\n2\n3\n4\n5\n", "1\n2\n3\n4\ny\n", "z\n2\n3\n4\n5\n", "\0"];
        let blobs = texts.map(|text| store.add(text.as_bytes()).unwrap());
        for _ in 0..300 {
            let [before, after, target] = [(); 3].map(|()| {
                let paths = ["a", random.choice(["b", "b/c", "d"]).unwrap()];
                Files::from(paths.map(|path| (path.to_owned(), random.choice(blobs).unwrap())))
            });
            let Merged { files, conflicts } = store.merge(&before, &after, &target).unwrap();
            let (ours, theirs) = (changed_paths(&before, &after), changed_paths(&before, &target));
            assert!(changed_paths(&target, &files).iter().all(|path| ours.contains(path) && !conflicts.contains(path)));
            let alone = ours.difference(&theirs).filter(|path| !conflicts.contains(path));
            alone.for_each(|path| assert_eq!(files.get(path), after.get(path)));
            assert!(files.keys().all(|path| has_room(&files, path)));
            assert_eq!(store.merge(&before, &after, &files).unwrap().files, files);
        }
    }
}
