//! Turns a view into bubblewrap's arguments.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Command;
use super::view::{PathAccess, View};
use crate::util::fs::MEGABYTE;

/// Each command has its own, in memory.
pub const TEMPORARY_FOLDERS: [&str; 2] = ["/tmp", "/dev/shm"];

/// The installed `bwrap`, and what it can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bubblewrap {
    pub program: PathBuf,
    /// Old releases have no `--size`.
    pub can_size_folders: bool,
}

impl Bubblewrap {
    /// It then cannot run under restrictions of ours, which all forbid gaining privileges.
    pub fn is_setuid(&self) -> bool {
        self.program.metadata().is_ok_and(|file| file.permissions().mode() & 0o4000 != 0)
    }

    /// The root starts empty, and later mounts cover earlier ones.
    pub fn arguments(&self, command: &Command, view: &View, temporary_mb: u64) -> Vec<OsString> {
        let mut arguments = vec![OsString::from(&self.program)];
        let mut add = |flags: &str, paths: &[&Path]| {
            arguments.extend(flags.split(' ').map(OsString::from));
            arguments.extend(paths.iter().map(OsString::from));
        };
        add("--unshare-pid --unshare-ipc --die-with-parent --cap-drop ALL", &[]);
        if !command.network {
            add("--unshare-net", &[]);
        }
        add("--dev /dev --proc /proc", &[]);
        for folder in TEMPORARY_FOLDERS {
            if self.can_size_folders {
                add(&format!("--size {}", temporary_mb.saturating_mul(MEGABYTE)), &[]);
            }
            add("--tmpfs", &[Path::new(folder)]);
        }
        // These are in memory too, and have no limit.
        let mut empty_folders = vec![Path::new("/"), Path::new("/dev")];
        for (path, access) in &view.rules {
            match access {
                // The command's own stays, whatever the settings add.
                PathAccess::Read if path == Path::new("/proc") => {}
                PathAccess::Read => add("--ro-bind-try", &[path, path]),
                PathAccess::Write => add("--bind", &[path, path]),
                PathAccess::Hidden if path.is_dir() => {
                    add("--tmpfs", &[path]);
                    empty_folders.push(path);
                }
                PathAccess::Hidden => add("--ro-bind /dev/null", &[path]),
            }
        }
        for folder in &view.passages {
            add("--dir", &[folder]);
        }
        for (link, target) in &view.links {
            // bubblewrap makes those of /dev and /proc itself.
            if !link.starts_with("/proc") && link.parent() != Some(Path::new("/dev")) {
                add("--symlink", &[target, link]);
            }
        }
        for folder in empty_folders {
            add("--remount-ro", &[folder]);
        }
        add("--chdir", &[&command.cwd]);
        add("--", &[]);
        arguments
    }
}
