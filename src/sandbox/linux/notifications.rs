//! Has the kernel hand some of a command's system calls to the supervisor. See seccomp_unotify(2).

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use anyhow::Result;
use nix::errno::Errno;
use nix::libc::{self, sock_filter, sock_fprog};
use seccompiler::SeccompAction;

use super::sockets::{Calls, compile};

/// Receives the system calls that seccomp holds for a decision.
pub struct HeldCalls(OwnedFd);

/// A system call that waits for its answer.
pub type HeldCall = libc::seccomp_notif;

impl HeldCalls {
    /// For these calls of the calling thread, and of all that it starts from now on.
    pub fn install(calls: Calls) -> Result<Self> {
        // seccompiler has no action that notifies, so another stands in for it.
        let stand_in = SeccompAction::Trace(0);
        let mut steps = Vec::new();
        for step in compile(calls, stand_in.clone())? {
            let k = if step.k == u32::from(stand_in.clone()) { libc::SECCOMP_RET_USER_NOTIF } else { step.k };
            steps.push(sock_filter { code: step.code, jt: step.jt, jf: step.jf, k });
        }
        let program = sock_fprog { len: steps.len().try_into()?, filter: steps.as_mut_ptr() };
        // With the second, no signal makes a call start again that is half done.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        nix::sys::prctl::set_no_new_privs()?;
        // SAFETY: the program and its steps outlive the call, and the descriptor is new.
        unsafe {
            let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
            Ok(Self(OwnedFd::from_raw_fd(Errno::result(listener)?.try_into()?)))
        }
    }

    pub fn next_call(&self) -> Option<HeldCall> {
        loop {
            // SAFETY: all zeros are a valid value, and the one that the kernel asks for.
            let mut call: HeldCall = unsafe { std::mem::zeroed() };
            match self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) {
                Ok(()) => return Some(call),
                // The caller has gone meanwhile.
                Err(Errno::EINTR | Errno::ENOENT) => {}
                Err(_) => return None,
            }
        }
    }

    pub fn answer(&self, call: &HeldCall, outcome: nix::Result<()>) {
        self.send(call, outcome.map_or_else(|error| -(error as i32), |()| 0), 0);
    }

    /// The kernel carries out the call. The caller may have changed what its arguments lead to by then.
    pub fn let_through(&self, call: &HeldCall) {
        self.send(call, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    /// The call returns a copy of `file`.
    pub fn answer_with(&self, call: &HeldCall, file: &impl AsRawFd, closes_on_exec: bool) -> nix::Result<()> {
        let mut answer = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut answer)
    }

    /// It fails only if the caller has gone.
    fn send(&self, call: &HeldCall, error: i32, flags: u32) {
        let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> nix::Result<()> {
        // SAFETY: each caller above passes the type that goes with its request.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) }).map(drop)
    }
}
