//! A plugin that shows the dashboard inside `dsh web`: a folder in dsh's web profile, and a row in that profile's patch.

mod patch;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::config::{self, Settings};
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text, write_atomic, write_json};
use patch::Splice;

static PLUGIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/dashboard/panel/plugin");

const EMPTY_PATCH: &str = "[]\n";

/// What `remove` needs in order to restore the bytes.
#[derive(Default, Serialize, Deserialize)]
struct Undo {
    version: u32,
    splice: Option<Splice>,
    /// How many of the patch and the folders above it were not there.
    created: usize,
}

/// The dashboard's plugin for `dsh web`, and the file that registers it.
pub struct Panel {
    pub folder: PathBuf,
    pub patch: PathBuf,
}

impl Panel {
    pub fn locate(settings: &Settings) -> Result<Self> {
        let home = settings.dsh.home.clone().unwrap_or_else(|| config::user_home().join(".dsh"));
        let profile = std::path::absolute(home)?.join("profiles/web");
        Ok(Self { folder: profile.join(patch::ID), patch: profile.join("cordis.patch.yml") })
    }

    /// The row comes last, so that dsh never finds it without its plugin.
    pub fn install(&self, port: u16) -> Result<()> {
        let text = self.read_patch()?;
        let edit = patch::add(&text).map_err(|cause| self.refuse(&cause))?;
        let missing = self.patch.ancestors().take_while(|path| path.symlink_metadata().is_err()).count();
        for file in PLUGIN.files() {
            write_atomic(&self.folder.join(file.path()), file.contents())?;
        }
        let settings = json!({"version": 1, "program": std::env::current_exe()?, "home": config::home(), "port": port});
        write_json(&self.folder.join("settings.json"), &settings)?;
        let Some((edited, splice)) = edit else { return Ok(()) };
        let undo = Undo { version: 1, splice: Some(splice), created: missing.max(self.undo().created) };
        write_json(&self.folder.join("undo.json"), &undo)?;
        self.write_patch(&edited)
    }

    /// Returns whether there was anything to remove.
    pub fn remove(&self) -> Result<bool> {
        let (undo, has_folder) = (self.undo(), self.folder.exists());
        let edited = patch::take_out(&self.read_patch()?, undo.splice.as_ref()).map_err(|cause| self.refuse(&cause))?;
        match edited.as_deref() {
            Some(EMPTY_PATCH) if undo.created > 0 => fs::remove_file(&self.patch)?,
            Some(text) => self.write_patch(text)?,
            None => {}
        }
        if has_folder {
            fs::remove_dir_all(&self.folder).with_context(|| format!("cannot remove {}", self.folder.display()))?;
        }
        // Those that dsh has filled since will stay.
        self.patch.ancestors().take(undo.created).skip(1).for_each(|folder| _ = fs::remove_dir(folder));
        Ok(has_folder || edited.is_some())
    }

    fn undo(&self) -> Undo {
        let text = read_text(&self.folder.join("undo.json"), MEGABYTE).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// With its line ends and byte order mark as they are.
    fn read_patch(&self) -> Result<String> {
        if self.patch.metadata().is_ok_and(|file| file.len() > MEGABYTE) {
            return Err(self.refuse("it is over the limit of 1 MB"));
        }
        match fs::read_to_string(&self.patch) {
            Err(error) if error.kind() == ErrorKind::NotFound && !self.patch.is_symlink() => Ok(EMPTY_PATCH.into()),
            read => read.map_err(|error| self.refuse(&error.to_string())),
        }
    }

    /// Keeps the file's mode, since it may hold keys, and any link to it.
    fn write_patch(&self, text: &str) -> Result<()> {
        let Ok(path) = self.patch.canonicalize() else { return write_atomic(&self.patch, text) };
        let write = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_permissions(path.metadata()?.permissions())?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    fn refuse(&self, cause: &str) -> anyhow::Error {
        Exit::BadInput.because(
            format!("cannot edit {}: {cause}", self.patch.display()),
            "Nothing was changed. Correct that file, then run the command again.",
        )
    }
}
