//! Gives a command under Landlock a network, processes and shared memory of its own.

use std::os::fd::AsRawFd;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{ForkResult, fork, getegid, geteuid};

use crate::sandbox::supervisor::Network;
use crate::sandbox::view::Rules;

/// Which of /proc and /dev/shm are the command's own. A container may refuse either mount.
#[derive(Clone, Copy, Default)]
pub struct OwnFolders {
    pub processes: bool,
    pub shared_memory: bool,
}

/// Returns in a descendant of the caller.
pub fn enter(network: Network, rules: &Rules, temporary_mb: u64) -> Result<OwnFolders> {
    let mut kinds = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC;
    kinds.set(CloneFlags::CLONE_NEWNET, network == Network::Private);
    // Only root can do without a user namespace.
    if unshare(kinds).is_err() {
        enter_as(kinds, geteuid().as_raw(), getegid().as_raw())?;
    }
    if network == Network::Private {
        raise_loopback()?;
    }
    // The first child is the namespace's process 1, which signals do not end. So the command is the second.
    go_on_in_child()?;
    go_on_in_child()?;

    let none = None::<&str>;
    if mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_SLAVE, none).is_err() {
        return Ok(OwnFolders::default());
    }
    let (flags, size) = (MsFlags::MS_NOSUID | MsFlags::MS_NODEV, format!("size={temporary_mb}m"));
    let would_cover_a_path = rules.keys().any(|path| path.starts_with("/dev/shm"));
    Ok(OwnFolders {
        processes: mount(Some("proc"), "/proc", Some("proc"), flags | MsFlags::MS_NOEXEC, none).is_ok(),
        shared_memory: !would_cover_a_path
            && mount(Some("tmpfs"), "/dev/shm", Some("tmpfs"), flags, Some(size.as_str())).is_ok(),
    })
}

/// The caller's files stay its own, but it no longer looks like root.
pub fn become_nobody() -> Result<()> {
    const NOBODY: u32 = 65534;
    enter_as(CloneFlags::empty(), NOBODY, NOBODY).context("root cannot start Postgres without a user namespace")
}

fn enter_as(kinds: CloneFlags, user: u32, group: u32) -> Result<()> {
    let (real_user, real_group) = (geteuid(), getegid());
    unshare(kinds | CloneFlags::CLONE_NEWUSER)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {real_user} 1"))?;
    Ok(std::fs::write("/proc/self/gid_map", format!("{group} {real_group} 1"))?)
}

/// The parent stays behind to wait, and ends as its child did.
fn go_on_in_child() -> Result<()> {
    // SAFETY: the caller was just forked, so it has one thread.
    let ForkResult::Parent { child } = (unsafe { fork() })? else { return Ok(()) };
    // SAFETY: nothing here uses a file again. The supervisor waits for one of them to close.
    unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0) };
    let code = loop {
        match wait() {
            Ok(WaitStatus::Exited(ended, code)) if ended == child => break code,
            Ok(WaitStatus::Signaled(ended, signal, _)) if ended == child => break 128 + signal as i32,
            Ok(_) | Err(Errno::EINTR) => {}
            Err(_) => break 1,
        }
    };
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(code) }
}

fn raise_loopback() -> Result<()> {
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: an all-zero `ifreq` is valid, and it outlives the call.
    let raised = unsafe {
        let mut loopback: libc::ifreq = std::mem::zeroed();
        (loopback.ifr_name[0], loopback.ifr_name[1]) = (b'l' as _, b'o' as _);
        loopback.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &loopback)
    };
    Errno::result(raised)?;
    Ok(())
}
