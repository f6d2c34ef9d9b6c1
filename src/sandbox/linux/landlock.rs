//! Holds the calling process to a view, with Landlock.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use nix::libc;

use super::namespaces::OwnFolders;
use crate::sandbox::supervisor::Network;
use crate::sandbox::view::{PathAccess, Rules};

/// Older kernels enforce as much of this as they know.
const NEWEST: ABI = ABI::V9;
const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// From Linux 6.7.
pub fn guards_tcp() -> bool {
    kernel_abi() >= ABI::V4 as i64
}

/// From Linux 6.12.
pub fn guards_abstract_sockets() -> bool {
    kernel_abi() >= ABI::V6 as i64
}

/// From Linux 7.1.
pub fn guards_socket_files() -> bool {
    kernel_abi() >= ABI::V9 as i64
}

fn kernel_abi() -> i64 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_FOR_VERSION) as _ }
}

/// Unlike a rule for files, this leaves bubblewrap free to mount.
pub fn guard_abstract_sockets() -> Result<()> {
    Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self()?;
    Ok(())
}

pub fn restrict(rules: &Rules, own: OwnFolders, network: Network) -> Result<()> {
    let (read, all) = (AccessFs::from_read(NEWEST), AccessFs::from_all(NEWEST));
    let with = |wanted: PathAccess| rules.iter().filter(move |(_, access)| **access == wanted).map(|(path, _)| path);
    let hidden: Vec<&PathBuf> = with(PathAccess::Hidden).collect();
    let (mut readable, mut listable) = (Vec::new(), Vec::new());
    for path in with(PathAccess::Read) {
        all_but(path, &hidden, &mut readable, &mut listable);
    }
    // Programs need both folders. Where they are the machine's, what others keep there cannot be listed.
    let processes = if own.processes { read } else { AccessFs::ReadFile.into() };
    let shared_memory = if own.shared_memory { all } else { all & !(AccessFs::ReadDir | AccessFs::ResolveUnix) };
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::from_all(NEWEST))?;
    if network == Network::OwnListeners {
        // The supervisor connects for it.
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let status = ruleset
        .create()?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(["/proc"], processes))?
        .add_rules(path_beneath_rules(["/proc/self"], read))?
        .add_rules(path_beneath_rules(["/dev/shm"], shared_memory))?
        .add_rules(path_beneath_rules(DEVICES, all))?
        .add_rules(path_beneath_rules(with(PathAccess::Write), all))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "this kernel does not enforce Landlock");
    Ok(())
}

/// Landlock can only allow, and all the way down. So a path is hidden by allowing everything beside it.
fn all_but(path: &Path, hidden: &[&PathBuf], readable: &mut Vec<PathBuf>, listable: &mut Vec<PathBuf>) {
    let inside: Vec<&PathBuf> = hidden.iter().copied().filter(|hidden| hidden.starts_with(path)).collect();
    if inside.is_empty() {
        return readable.push(path.to_owned());
    }
    if inside.iter().any(|hidden| *hidden == path) {
        return;
    }
    if !inside.iter().any(|hidden| hidden.is_dir()) {
        listable.push(path.to_owned());
    }
    for entry in path.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            all_but(&entry.path(), &inside, readable, listable);
        }
    }
}
