//! Patches as `git apply` reads them.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::program::Git;
use crate::util::CommitId;

/// One file of a patch. A binary one has no counts of lines.
#[derive(Debug, PartialEq, Serialize)]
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
    let git = Git::at(folder);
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
