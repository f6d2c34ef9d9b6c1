//! Confines the calling process with what any Linux user has: Landlock, and a network namespace or seccomp.

use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use nix::libc;
use nix::sched::{CloneFlags, unshare};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::supervisor::Rules;

/// Older kernels enforce as much of this as they know.
const NEWEST: ABI = ABI::V9;
const DEVICES: [&str; 7] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

pub fn confine(rules: &Rules) -> Result<()> {
    match (rules.network, rules.namespace) {
        (true, _) => {}
        (false, true) => enter_private_network()?,
        (false, false) => refuse_ip_sockets()?,
    }
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(all_but(Path::new("/"), &rules.hidden), AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::from_all(NEWEST)))?
        .add_rules(path_beneath_rules(&rules.writable, AccessFs::from_all(NEWEST)))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "this kernel does not enforce Landlock");
    drop_root_powers()
}

/// Landlock can only allow, so a path is hidden by allowing everything beside it.
fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if !hidden.iter().any(|path| path.starts_with(folder)) {
        return vec![folder.to_owned()];
    }
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries
        .filter(|path| !path.is_symlink() && !hidden.contains(path))
        .flat_map(|path| all_but(&path, hidden))
        .collect()
}

fn enter_private_network() -> Result<()> {
    let (user, group) = (nix::unistd::geteuid(), nix::unistd::getegid());
    if user.is_root() {
        unshare(CloneFlags::CLONE_NEWNET)?;
    } else {
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: an all-zero `ifreq` is valid, and it outlives the call.
    let raised = unsafe {
        let mut loopback: libc::ifreq = std::mem::zeroed();
        (loopback.ifr_name[0], loopback.ifr_name[1]) = (b'l' as _, b'o' as _);
        loopback.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &loopback)
    };
    nix::errno::Errno::result(raised)?;
    Ok(())
}

fn refuse_ip_sockets() -> Result<()> {
    let not_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    // io_uring can open sockets too.
    let refused = [(libc::SYS_socket, vec![SeccompRule::new(vec![not_local])?]), (libc::SYS_io_uring_setup, vec![])];
    let denial = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(refused.into(), SeccompAction::Allow, denial, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

/// With these, root could read autoknit's environment or leave the namespace. Landlock's no-new-privileges flag
/// keeps them from coming back at `exec`.
fn drop_root_powers() -> Result<()> {
    const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
    let (header, empty_sets) = ([CAPABILITY_VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the layout that capset(2) gives for version 3.
    nix::errno::Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_ptr(), empty_sets.as_ptr()) })?;
    Ok(())
}
