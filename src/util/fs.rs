//! Reading the files that users save, and writing files whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::error::Exit;
use super::task_dir::anchor;

pub const MEGABYTE: u64 = 1024 * 1024;

/// Reads UTF-8, or UTF-16 with a byte order mark, with `\n` line ends.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    decode_text(path, &read_bytes(path, limit)?)
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let refuse =
        |cause: String, next_step: &str| Exit::BadInput.because(format!("{} {cause}", path.display()), next_step);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot be read: {error}"), "Check the path."))?;
    if bytes.len() as u64 > limit {
        return Err(refuse(
            format!("is over the limit of {} MB", limit / MEGABYTE),
            "Divide the job into smaller ones.",
        ));
    }
    Ok(bytes)
}

pub fn decode_text(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        let cause = format!("{} is binary, or text in an encoding other than UTF-8", path.display());
        return Err(Exit::BadInput.because(cause, "Save it as plain UTF-8 text."));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    anchor::require_in_place()?;
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(content.as_ref())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    write_atomic(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Fails when the disk is so full that a failed test would say nothing about the code.
pub fn require_free_space(path: &Path) -> Result<()> {
    let disk = nix::sys::statvfs::statvfs(path)?;
    if disk.blocks() > 0 && (disk.blocks_available() as u128) * (disk.fragment_size() as u128) < u128::from(MEGABYTE) {
        return Err(Exit::NotReady.because("the disk is full", "Free some space, then run the command again."));
    }
    Ok(())
}

/// For folders whose entries autoknit writes to by name. A link there, as a stranger's files may hold, leads anywhere.
pub fn refuse_links_in(folder: &Path) -> Result<()> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    [folder.to_owned()].into_iter().chain(entries).try_for_each(|path| refuse_link(&path))
}

pub fn refuse_link(path: &Path) -> Result<()> {
    let cause = || format!("{} is a symbolic link, and autoknit writes through none", path.display());
    if path.is_symlink() {
        Err(Exit::BadInput.because(cause(), "Remove it, or put what it leads to in its place."))
    } else {
        Ok(())
    }
}
