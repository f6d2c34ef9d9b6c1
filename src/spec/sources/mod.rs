//! Reads a specification as people write it, in many files and formats, into one PRD with attachments.

mod bold_headings;
mod convert;
mod html;
pub(super) mod inline_data;
mod kind;
mod layouts;
mod mentions;
mod reader;
mod record;
mod scope;
mod task_lists;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use kind::{is_data_file, is_document_name};
pub use record::SourceRecord;

use super::Prd;
use crate::util::fs::MEGABYTE;
use reader::Reader;

const MAX_FILES: usize = 200;
pub const MAX_FILE_BYTES: u64 = 20 * MEGABYTE;
const MAX_TOTAL_BYTES: u64 = 50 * MEGABYTE;
/// Of all documents together, once they are Markdown without their pictures.
pub(super) const MAX_TEXT_BYTES: u64 = 2 * MEGABYTE;

/// Where a specification comes from.
#[derive(Clone, Debug)]
pub enum Origin {
    /// Files and folders.
    Paths(Vec<PathBuf>),
    /// The files that it names are looked for from `folder`. Without one, none is read.
    Text { text: String, folder: Option<PathBuf> },
    /// An issue, which anyone may have written. It can reach no file and no setting.
    Issue(String),
}

impl From<&str> for Origin {
    fn from(text: &str) -> Self {
        Self::Text { text: text.to_owned(), folder: None }
    }
}

impl Origin {
    /// `repository` is the existing one that the work is for.
    pub fn read(&self, repository: Option<&Path>) -> Result<Prd> {
        Reader::new(repository, &[]).read(self)
    }

    /// The same for the same request or files.
    pub fn label(&self) -> String {
        match self {
            Self::Paths(paths) => format!("{:?}", Vec::from_iter(paths.iter().flat_map(|path| path.canonicalize()))),
            Self::Text { text, .. } | Self::Issue(text) => text.clone(),
        }
    }

    /// What to call a task that is made from it.
    pub fn name(&self) -> Option<String> {
        let Self::Paths(paths) = self else { return None };
        let first = paths.first()?;
        let folder = first.canonicalize().ok().filter(|path| path.is_dir());
        let name = folder.as_ref().map_or(first.file_stem(), |folder| folder.file_name())?;
        Some(name.to_string_lossy().trim_start_matches('.').to_owned())
    }
}

/// A file that a specification holds or names, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    pub read_as: ReadAs,
    /// Why it was not read, or not as expected.
    pub note: Option<String>,
    /// For a list of tasks: the entries that were left out because it marks them done.
    pub done: Option<Vec<String>>,
}

/// The use that is made of a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadAs {
    /// Its text is part of the PRD.
    Document,
    Attachment,
    /// It is the existing repository's, where agents read it themselves.
    InRepository,
    NotRead,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, read_as: ReadAs) -> Self {
        Self { name: name.into(), read_as, note: None, done: None }
    }

    /// Whether the PRD may rely on its content, and the planner lacks that.
    pub fn is_missed(&self) -> bool {
        let path = Path::new(&self.name);
        self.read_as == ReadAs::NotRead && !self.name.ends_with('/') && !kind::is_project_file(path)
            || self.name.contains("://")
    }

    fn not_read(name: impl Into<String>, why: &str) -> Self {
        Self { note: Some(why.to_owned()), ..Self::new(name, ReadAs::NotRead) }
    }
}
