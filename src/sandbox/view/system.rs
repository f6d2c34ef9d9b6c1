//! The system's folders, less the secrets and the user's folders that lie in them.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;

use nix::unistd::{AccessFlags, access};

use super::{PathAccess, Places, View, access_to, entries};

const UNIX: &str = "/usr /bin /sbin /etc /etc/resolv.conf /etc/localtime";
const LINUX: &str = "/lib /lib32 /lib64 /libx32 /sys /nix/store /gnu/store /run/current-system \
    /var/lib/ca-certificates /var/cache/fontconfig";
const MACOS: &str = "/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Applications/Xcode.app \
    /Library/Apple /Library/Developer /Library/Frameworks /Library/Java /Library/Preferences \
    /var/db/dyld /var/db/timezone /var/db/xcode_select_link /var/select";

/// Anyone may read these, but they hold projects, servers' data or registries' passwords.
const NOT_FOR_BUILDS: &str = "/usr/src /usr/local/src /usr/local/var /etc/environment /etc/pip.conf /etc/xdg/pip \
    /etc/uv /etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc";
const SETTINGS_FOLDERS: [&str; 2] = ["/etc", "/usr/local/etc"];
/// Folders of these names, as in /usr/local/lib, are the system's even if a task or a home lies in one.
const STANDARD_NAMES: [&str; 9] = ["usr", "local", "bin", "sbin", "lib", "lib64", "libexec", "share", "etc"];

pub fn show(view: &mut View, places: &Places) {
    let own = if cfg!(target_os = "macos") { MACOS } else { LINUX };
    for path in UNIX.split(' ').chain(own.split(' ')) {
        view.set(Path::new(path), PathAccess::Read);
    }
    for path in NOT_FOR_BUILDS.split(' ') {
        view.set(Path::new(path), PathAccess::Hidden);
    }
    for folder in SETTINGS_FOLDERS {
        hide_restricted(view, Path::new(folder));
    }
    for place in places.all() {
        hide_surroundings(view, place);
    }
}

/// Hides what not every user may read, such as /etc/shadow from root.
pub(super) fn hide_restricted(view: &mut View, folder: &Path) {
    for entry in entries(folder) {
        let Some(metadata) = entry.metadata().ok().filter(|metadata| !metadata.is_symlink()) else { continue };
        let (path, is_public) = (entry.path(), metadata.permissions().mode() & 0o004 != 0);
        if metadata.file_type().is_socket() || !is_public && access(&path, AccessFlags::R_OK).is_ok() {
            view.set(&path, PathAccess::Hidden);
        } else if metadata.is_dir() {
            hide_restricted(view, &path);
        }
    }
}

/// For a place such as /usr/local/app/task, hides /usr/local/app and any .env above it.
pub(super) fn hide_surroundings(view: &mut View, place: &Path) {
    let mut folders: Vec<&Path> = place.ancestors().collect();
    folders.reverse();
    for folder in folders {
        if access_to(&view.rules, folder) == PathAccess::Hidden {
            continue;
        }
        if view.rules.contains_key(folder) || STANDARD_NAMES.iter().any(|name| folder.ends_with(name)) {
            view.set(&folder.join(".env"), PathAccess::Hidden);
        } else {
            view.set(folder, PathAccess::Hidden);
        }
    }
}
