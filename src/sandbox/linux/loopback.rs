//! Lets a command with no network namespace reach its own TCP listeners, and no others.
//!
//! Landlock forbids the command every TCP connection, so a call that is let through here gains nothing. The supervisor
//! makes each of the command's TCP sockets, and ties it to the loopback device, which only a privileged process can undo.
//! It keeps a copy, and connects that for the command if the address is one where only the command listens.
//!
//! `pidfd_getfd` would spare the copies, but Docker forbids it.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrIn, connect, setsockopt, socket, sockopt};

use super::notifications::{HeldCall, HeldCalls};
use super::{landlock, sockets};

/// Nothing tells when the command closes a socket that it never used, so the oldest copies are let go.
const MAX_UNUSED: usize = 900;

/// Sockets are known by their inodes.
struct Loopback {
    listener: Arc<HeldCalls>,
    made: HashSet<u64>,
    /// Copies of those that neither listen nor are connected yet.
    unused: VecDeque<(u64, OwnedFd)>,
}

/// Serves the processes that the calling thread starts from now on.
pub fn serve() -> Result<()> {
    ensure!(landlock::guards_tcp(), "Landlock has no rules for TCP before Linux 6.7");
    let (sender, receiver) = std::sync::mpsc::channel();
    // This thread comes before the filter, so it is free of it.
    std::thread::spawn(move || {
        let Ok(listener) = receiver.recv() else { return };
        Loopback { listener, made: HashSet::new(), unused: VecDeque::new() }.answer_all();
    });
    let calls = vec![(libc::SYS_socket, vec![sockets::tcp()]), (libc::SYS_listen, vec![]), (libc::SYS_connect, vec![])];
    Ok(sender.send(Arc::new(HeldCalls::install(calls)?))?)
}

impl Loopback {
    fn answer_all(&mut self) {
        while let Some(call) = self.listener.next_call() {
            let handled = match call.data.nr.into() {
                libc::SYS_socket => self.make(&call),
                libc::SYS_connect => self.connect(&call),
                _ => {
                    // A copy would go on listening after the command has closed its own.
                    let inode = socket_of(&call);
                    self.unused.retain(|(own, _)| Some(*own) != inode);
                    self.listener.let_through(&call);
                    Ok(())
                }
            };
            if handled.is_err() {
                self.listener.answer(&call, handled);
            }
        }
    }

    fn make(&mut self, call: &HeldCall) -> nix::Result<()> {
        let flags = SockFlag::from_bits_truncate(call.data.args[1] as i32);
        let socket = socket(AddressFamily::Inet, SockType::Stream, flags | SockFlag::SOCK_CLOEXEC, None)?;
        setsockopt(&socket, sockopt::BindToDevice, &"lo".into())?;
        // Else a copy, or the closed connections of the last test run, would hold a port.
        setsockopt(&socket, sockopt::ReuseAddr, &true)?;
        let inode = nix::sys::stat::fstat(&socket)?.st_ino;
        self.listener.answer_with(call, &socket, flags.contains(SockFlag::SOCK_CLOEXEC))?;
        self.made.insert(inode);
        self.unused.push_back((inode, socket));
        if self.unused.len() > MAX_UNUSED {
            self.unused.pop_front();
        }
        Ok(())
    }

    fn connect(&mut self, call: &HeldCall) -> nix::Result<()> {
        let Some(inode) = socket_of(call).filter(|inode| self.made.contains(inode)) else {
            self.listener.let_through(call);
            return Ok(());
        };
        let index = self.unused.iter().position(|(own, _)| *own == inode).ok_or(Errno::EISCONN)?;
        let address = address_of(call)?;
        if !address.ip().is_loopback() && !address.ip().is_unspecified() {
            return Err(Errno::ENETUNREACH);
        }
        let listening = listeners_on(address.port()).map_err(|_| Errno::EACCES)?;
        if listening.is_empty() || !listening.iter().all(|inode| self.made.contains(inode)) {
            return Err(Errno::ECONNREFUSED);
        }
        let ((_, socket), listener, call) =
            (self.unused.remove(index).ok_or(Errno::EBADF)?, self.listener.clone(), *call);
        // It waits while the listener's queue is full.
        let connecting = std::thread::Builder::new().spawn(move || {
            let outcome = connect(socket.as_raw_fd(), &SockaddrIn::from(address));
            drop(socket);
            listener.answer(&call, outcome);
        });
        connecting.map(drop).map_err(|_| Errno::EAGAIN)
    }
}

/// The socket that is a call's first argument.
fn socket_of(call: &HeldCall) -> Option<u64> {
    let link = std::fs::read_link(format!("/proc/{}/fd/{}", call.pid, call.data.args[0] as i32)).ok()?;
    link.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

/// The `sockaddr_in` that is a call's second argument.
fn address_of(call: &HeldCall) -> nix::Result<SocketAddrV4> {
    let mut bytes = [0; 8];
    let memory = File::open(format!("/proc/{}/mem", call.pid)).map_err(|_| sockets::REFUSAL)?;
    memory.read_exact_at(&mut bytes, call.data.args[1]).map_err(|_| Errno::EFAULT)?;
    let [family @ .., high, low, a, b, c, d] = bytes;
    if i32::from(u16::from_ne_bytes(family)) != libc::AF_INET {
        return Err(Errno::EAFNOSUPPORT);
    }
    Ok(SocketAddrV4::new(Ipv4Addr::new(a, b, c, d), u16::from_be_bytes([high, low])))
}

/// On the whole machine, at any address. A listener for IPv6 may take IPv4 too.
fn listeners_on(port: u16) -> Result<Vec<u64>> {
    const LISTENING: &str = "0A";
    let (mut inodes, port) = (Vec::new(), format!(":{port:04X}"));
    for table in [File::open("/proc/net/tcp")?].into_iter().chain(File::open("/proc/net/tcp6").ok()) {
        for line in BufReader::new(table).lines().skip(1) {
            let line = line?;
            let fields: Vec<&str> = line.split_whitespace().collect();
            // Listeners come first.
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { break };
            if local.ends_with(&port) {
                inodes.push(inode.parse()?);
            }
        }
    }
    Ok(inodes)
}
