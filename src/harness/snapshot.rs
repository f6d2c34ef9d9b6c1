//! Changes a team's files all or not at all, and keeps their old bytes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::ProjectDir;
use super::records::{Records, read_stored};
use crate::git::Folder;
use crate::util::error::Exit;
use crate::util::fs::{write_atomic, write_json};
use crate::util::text::{bullets, fingerprint};

/// Version 1 did not say which team was active.
const VERSION: u32 = 2;
/// A file that names the snapshot of a change under way.
const UNFINISHED: &str = "unfinished";

/// By path. None removes the file.
pub type Edits = BTreeMap<String, Option<Vec<u8>>>;

#[derive(Serialize, Deserialize)]
struct FileSnapshot {
    v: u32,
    files: BTreeMap<String, Kept>,
    /// The team that was active before the change.
    active: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    existed: bool,
    /// A fingerprint of what the change left there.
    after: Option<String>,
}

struct Reversal {
    edits: Edits,
    /// The paths that are not as the change left them.
    edited: Vec<String>,
    copies: Folder,
}

fn mark(content: Option<&[u8]>) -> Option<String> {
    content.map(|bytes| fingerprint(&String::from_utf8_lossy(bytes)))
}

impl ProjectDir {
    pub fn snapshots(&self) -> Vec<String> {
        let names = self.entries(&self.internal("snapshots").to_string_lossy()).into_iter();
        names.filter(|name| self.internal(&format!("snapshots/{name}/snapshot.json")).exists()).collect()
    }

    /// Returns the name of the snapshot. Call it inside `update`.
    pub fn change(&self, edits: &Edits) -> Result<String> {
        self.change_with(edits, None)
    }

    /// Brings a snapshot's bytes back, and returns the snapshot of what they replace. Unless `force`d, it refuses to
    /// undo later edits with them. Call it inside `update`.
    pub fn restore(&self, name: &str, force: bool) -> Result<String> {
        let Reversal { edits, edited, copies } = self.reversal(name)?;
        if !force && !edited.is_empty() {
            let cause = format!("these files have changed since {name}:\n{}", bullets(&edited));
            let next_step = "Roll back later changes first, or give --force, which keeps a snapshot of them.";
            return Err(Exit::BadInput.because(cause, next_step));
        }
        self.change_with(&edits, Some(&copies))
    }

    /// `restore`, and the team that was active then is so again, if the change removed it or wrote its successor. A
    /// team that the user has chosen since stays active.
    pub fn undo(&self, records: &mut Records, name: &str, force: bool) -> Result<String> {
        let (former, is_there) = (self.snapshot(name)?.active, |team: &String| self.manifest_path(team).is_some());
        let was_removed = former.as_ref().is_some_and(|team| !is_there(team));
        let snapshot = self.restore(name, force)?;
        let has_lost_the_active = records.active.take_if(|team| !is_there(team)).is_some();
        if records.active.is_none() && (was_removed || has_lost_the_active) {
            records.active = former.filter(is_there);
        }
        Ok(snapshot)
    }

    fn snapshot(&self, name: &str) -> Result<FileSnapshot> {
        read_stored(&self.internal("snapshots").join(name).join("snapshot.json"), VERSION)
    }

    fn change_with(&self, edits: &Edits, modes: Option<&Folder>) -> Result<String> {
        let project = Folder::create(&self.root)?;
        let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.3fZ").to_string();
        let (place, mut files) = (self.internal("snapshots").join(&time), BTreeMap::new());
        let copies = Folder::create(&place.join("files"))?;
        for (path, content) in edits {
            let existed = project.has(path);
            if existed {
                let bytes = project.read(path).map_err(|error| unwritable(&error.context(path.clone())))?;
                copies.write(path, &bytes, project.is_executable(path))?;
            }
            files.insert(path.clone(), Kept { existed, after: mark(content.as_deref()) });
        }
        write_json(&place.join("snapshot.json"), &FileSnapshot { v: VERSION, files, active: self.records()?.active })?;
        write_atomic(&self.internal(UNFINISHED), &time)?;
        if let Err(error) = self.write(edits, modes.unwrap_or(&copies)) {
            return self.undo_unfinished().and(Err(unwritable(&error)));
        }
        std::fs::remove_file(self.internal(UNFINISHED))?;
        Ok(time)
    }

    fn reversal(&self, name: &str) -> Result<Reversal> {
        let place = self.internal("snapshots").join(name);
        let FileSnapshot { files, .. } = self.snapshot(name)?;
        let (project, copies) = (Folder::create(&self.root)?, Folder::create(&place.join("files"))?);
        let edited = files.iter().filter(|(path, kept)| mark(project.read(path).ok().as_deref()) != kept.after);
        let edits =
            files.iter().map(|(path, kept)| Ok((path.clone(), kept.existed.then(|| copies.read(path)).transpose()?)));
        Ok(Reversal {
            edited: edited.map(|(path, _)| path.clone()).collect(),
            edits: edits.collect::<Result<_>>()?,
            copies,
        })
    }

    pub(super) fn has_unfinished(&self) -> bool {
        self.internal(UNFINISHED).exists()
    }

    pub(super) fn undo_unfinished(&self) -> Result<()> {
        let Ok(name) = std::fs::read_to_string(self.internal(UNFINISHED)) else { return Ok(()) };
        if self.snapshots().contains(&name) {
            // The others were never reached, or a person has mended them since.
            let Reversal { mut edits, edited, copies } = self.reversal(&name)?;
            edits.retain(|path, _| !edited.contains(path));
            self.write(&edits, &copies)?;
        }
        Ok(std::fs::remove_file(self.internal(UNFINISHED))?)
    }

    /// A file is executable if it is so in `modes`.
    fn write(&self, edits: &Edits, modes: &Folder) -> Result<()> {
        let project = Folder::create(&self.root)?;
        for (path, content) in edits {
            ensure!(path.starts_with(".claude/") || path.starts_with(".moai/"), "{path} is not a team's file");
            match content {
                Some(bytes) if project.read(path).is_ok_and(|present| present == *bytes) => {}
                Some(bytes) => project.write(path, bytes, modes.is_executable(path))?,
                None if project.has(path) => project.remove(path)?,
                None => {}
            }
        }
        Ok(())
    }
}

fn unwritable(error: &anyhow::Error) -> anyhow::Error {
    let next_step = "Nothing was changed. Check that .claude is a folder of the project that you can write to.";
    Exit::BadInput.because(format!("{error:#}"), next_step)
}
