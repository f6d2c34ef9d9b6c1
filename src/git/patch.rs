//! Patches as `git apply` reads them.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::program::Git;
use crate::util::CommitId;

/// One file of a patch. A binary one has no counts of lines.
#[derive(Serialize)]
pub struct PatchedFile {
    pub path: String,
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

/// From one commit of the repository at `folder`, or from nothing, to another. None if it lacks either.
pub fn patch_between(folder: &Path, from: Option<&CommitId>, to: &CommitId) -> Result<Option<Vec<u8>>> {
    // They come from a journal, and must not be taken for options.
    let is_an_id = |commit: &CommitId| !commit.is_empty() && commit.chars().all(|digit| digit.is_ascii_hexdigit());
    if !folder.is_dir() || !from.into_iter().chain([to]).all(is_an_id) {
        return Ok(None);
    }
    let git = Git::at(folder).setting("core.quotePath=false");
    let empty_tree = || git.ask(&["hash-object", "-t", "tree", "--stdin"]);
    let Some(from) = from.map(ToString::to_string).or_else(empty_tree) else { return Ok(None) };
    // Unlike `git diff`, it ignores the settings that make a patch for reading alone.
    let output = git.output(&["diff-tree", "-r", "--binary", "-M", &from, to, "--"], b"")?;
    Ok(output.status.success().then_some(output.stdout))
}

pub fn files_of_patch(patch: &[u8]) -> Result<Vec<PatchedFile>> {
    if patch.is_empty() {
        return Ok(Vec::new());
    }
    // In a folder of a repository, git would leave out the files of other folders.
    let listing = Git::at(Path::new("/")).feed(&["apply", "--numstat", "-z", "--whitespace=nowarn"], patch)?;
    let file = |line: &str| {
        let mut fields = line.splitn(3, '\t');
        let (added, removed) = (fields.next()?.parse().ok(), fields.next()?.parse().ok());
        Some(PatchedFile { path: fields.next()?.to_owned(), added, removed })
    };
    Ok(listing.split('\0').filter_map(file).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::{Files, Store};

    #[test]
    fn renamed_binary_and_oddly_named_files_are_counted_and_no_commit_is_an_option() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_bare(folder.path()).unwrap();
        let commit = |files: &[(&str, &[u8])]| {
            let files: Files = files.iter().map(|(path, bytes)| ((*path).into(), store.add(bytes).unwrap())).collect();
            store.commit(&files, &[], "Write").unwrap()
        };
        let old = commit(&[("gone", b"1\n2\n"), ("old name", b"the same\n")]);
        let new = commit(&[("a\tcafé", b"caf\xe9 \r\n"), ("new name", b"the same\n"), ("picture", b"\0\x01")]);
        let files = files_of_patch(&patch_between(folder.path(), Some(&old), &new).unwrap().unwrap()).unwrap();
        let counts = Vec::from_iter(files.iter().map(|file| (file.path.as_str(), file.added.zip(file.removed))));
        let expected =
            [("a\tcafé", Some((1, 0))), ("gone", Some((0, 2))), ("new name", Some((0, 0))), ("picture", None)];
        assert_eq!(counts, expected);
        for absent in ["--output=x", "0123456789012345678901234567890123456789"] {
            assert_eq!(patch_between(folder.path(), None, &absent.into()).unwrap(), None);
        }
    }
}
