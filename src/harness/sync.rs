//! The skill `verify` and the entry command repeat parts of the manifest. This keeps those parts in step with it.

use std::ops::Range;

use anyhow::Result;

use super::Harness;
use super::design::VERIFY;
use super::generate::{self, VERIFY_DESCRIPTION};
use super::manifest::Manifest;
use super::project_dir::{command_path, skill_path};
use super::snapshot::Edits;

const START: &str = "<!-- From the team's manifest. autoknit rewrites these lines, so edit them there. -->";
const END: &str = "<!-- End of the lines from the manifest. -->";

/// Files that have been brought into line with the manifest.
#[derive(serde::Serialize)]
pub struct Synced {
    pub files: Vec<String>,
    /// It has them as they were.
    pub snapshot: String,
}

impl std::fmt::Display for Synced {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (files, snapshot) = (self.files.join(" and "), &self.snapshot);
        write!(formatter, "updated {files} from the manifest; `autoknit harness rollback {snapshot}` undoes that")
    }
}

/// Where a file repeats the manifest, and what should be there.
struct Copy {
    place: Range<usize>,
    lines: String,
}

pub(super) fn marked(lines: &str) -> String {
    format!("{START}\n{}\n{END}", lines.trim())
}

fn between_marks(text: &str) -> Option<Range<usize>> {
    let start = text.find(START)?;
    Some(start..start + text[start..].rfind(END)? + END.len())
}

/// Before there were marks, the contract's commands stood above the tests.
fn in_an_older_skill(text: &str) -> Option<Range<usize>> {
    let (top, end) = (text.find(VERIFY_DESCRIPTION)?, text.find("\n- Tests: ")?);
    let start = text.get(top..end)?.find("\n- ").map_or(end, |at| top + at + 1);
    Some(start..text[start..end].rfind("` must succeed.").map_or(start, |at| start + at + "` must succeed.".len()))
}

fn in_an_older_command(text: &str) -> Option<Range<usize>> {
    let top = text.find("unless both write in place.")?;
    let start = top + text[top..].find("\n- ")? + 1;
    Some(
        start
            ..start
                + text[start..].find("\n`autoknit harness run ").map(|at| text[start..start + at].trim_end().len())?,
    )
}

impl Harness {
    /// None for a file that autoknit has not written, such as one of MoAI's.
    fn copy_in(&self, path: &str, text: &str) -> Result<Option<Copy>> {
        let manifest = || Manifest { name: self.name.clone(), ..self.manifest.clone() };
        let (older, lines) = match () {
            () if path == self.verify_path() => (in_an_older_skill(text), generate::recipe(&manifest())?),
            () if path == command_path(&self.name) => (in_an_older_command(text), generate::steps(&manifest())?),
            () => return Ok(None),
        };
        Ok(between_marks(text).or(older).map(|place| Copy { place, lines }))
    }

    fn verify_path(&self) -> String {
        skill_path(&format!("hns-{}-{VERIFY}", self.name))
    }

    /// A file's text for a prompt, which never has a stale copy, whatever is on disk.
    pub(super) fn as_the_manifest_has_it(&self, path: &str, mut text: String) -> Result<String> {
        if let Some(Copy { place, lines }) = self.copy_in(path, &text)? {
            text.replace_range(place, lines.trim());
        }
        Ok(text)
    }

    /// The files whose copy differs from the manifest, as they should be.
    pub(super) fn stale_files(&self) -> Result<Edits> {
        let mut edits = Edits::new();
        for path in [command_path(&self.name), self.verify_path()] {
            let Ok(mut text) = self.project_dir.read(&path) else { continue };
            let Some(Copy { place, lines }) = self.copy_in(&path, &text)? else { continue };
            let bare = text[place.clone()].replace(START, "").replace(END, "");
            if !bare.trim().lines().eq(lines.trim().lines()) {
                text.replace_range(place, &marked(&lines));
                let has_crlf = std::fs::read(self.project_dir.root.join(&path))?.windows(2).any(|pair| pair == b"\r\n");
                edits.insert(path, Some(text.replace('\n', if has_crlf { "\r\n" } else { "\n" }).into_bytes()));
            }
        }
        Ok(edits)
    }

    /// None if nothing is stale.
    pub fn sync(&self) -> Result<Option<Synced>> {
        if self.stale_files()?.is_empty() {
            return Ok(None);
        }
        self.project_dir.update(|_| {
            let edits = self.stale_files()?;
            Ok(Some(Synced { snapshot: self.project_dir.change(&edits)?, files: edits.into_keys().collect() }))
        })
    }
}
