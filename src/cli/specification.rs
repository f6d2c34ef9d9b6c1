//! The arguments that give a specification, and the list of what was read from one.

use std::io::{IsTerminal, Read, stdin};
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;

use super::output::{lists, section};
use crate::spec::{MAX_FILE_BYTES, Origin, ReadAs, SourceFile};
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, decode_text};
use crate::util::text::{clip, count};

const MAX_UNREAD_LINES: usize = 8;

/// The flag that gives a specification.
#[derive(clap::Args)]
pub struct PrdFlag {
    /// The specification: a file, a folder, or - for standard input. Repeat it for several
    #[arg(long, value_name = "PATH")]
    pub prd: Vec<PathBuf>,
}

impl PrdFlag {
    pub fn origin(&self) -> Result<Option<Origin>> {
        (!self.prd.is_empty()).then(|| origin(&self.prd)).transpose()
    }
}

pub fn origin(paths: &[PathBuf]) -> Result<Origin> {
    match paths {
        [only] if only == Path::new("-") => piped(stdin(), "standard input"),
        // What `<(command)` gives can be read only once.
        [only] if only.exists() && !only.is_file() && !only.is_dir() => {
            piped(std::fs::File::open(only)?, &only.to_string_lossy())
        }
        _ if paths.iter().any(|path| path == Path::new("-")) => {
            Err(Exit::BadInput.because("`-` cannot be given with other paths", "Name those files in the text instead."))
        }
        _ => Ok(Origin::Paths(paths.to_vec())),
    }
}

fn piped(input: impl Read + IsTerminal, name: &str) -> Result<Origin> {
    if input.is_terminal() {
        return Err(
            Exit::BadInput.because(format!("{name} is the terminal"), "Pipe the specification in, or give its file.")
        );
    }
    let mut bytes = Vec::new();
    input.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format!("{name} is over the limit of {} MB", MAX_FILE_BYTES / MEGABYTE);
        return Err(Exit::BadInput.because(cause, "Divide the job into smaller ones."));
    }
    Ok(Origin::Text { text: decode_text(Path::new(name), &bytes)?, folder: Some(".".into()) })
}

/// `places` are the attachments' paths in the repository.
pub fn describe(files: &[SourceFile], places: &IndexMap<String, String>) -> String {
    let line = |file: &SourceFile| {
        let done = file
            .done
            .as_ref()
            .filter(|done| !done.is_empty())
            .map(|done| format!("without {} marked done", count(done.len(), "task")));
        let place = places.get(&file.name).map(|path| format!("goes to {path}"));
        let kind = (file.read_as == ReadAs::Attachment).then(|| "attachment".to_owned());
        let remarks = Vec::from_iter([kind, place, done, file.note.clone()].into_iter().flatten()).join(", ");
        format!("  {}{}\n", clip(&file.name, 200), if remarks.is_empty() { remarks } else { format!(" ({remarks})") })
    };
    let of = |kinds: &'static [ReadAs]| files.iter().filter(move |file| kinds.contains(&file.read_as));
    let read: String = of(&[ReadAs::Document]).chain(of(&[ReadAs::Attachment])).map(line).collect();
    let mut unread: String = of(&[ReadAs::NotRead]).take(MAX_UNREAD_LINES).map(line).collect();
    // A PRD about files has many names that are only examples.
    unread +=
        &lists(&[("also:", &Vec::from_iter(of(&[ReadAs::NotRead]).skip(MAX_UNREAD_LINES).map(|file| &file.name)))]);
    unread += &lists(&[(
        "left for the agents to read in the repository:",
        &Vec::from_iter(of(&[ReadAs::InRepository]).map(|file| &file.name)),
    )]);
    section("Read", &read) + &section("Named and not read", &unread)
}
