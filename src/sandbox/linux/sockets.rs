//! Refuses, with seccomp, the kinds of socket that nothing else on this machine can keep to the sandbox.

use std::collections::BTreeMap;

use anyhow::Result;
use nix::errno::Errno;
use nix::libc;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::sandbox::supervisor::Network;

/// Nothing else gives this error in practice, so a test that fails with it has failed for the sandbox's sake.
pub const REFUSAL: Errno = Errno::ESOCKTNOSUPPORT;
/// The rest of a socket's type is flags.
const TYPE: SeccompCmpOp = MaskedEq(0xf);
/// With this bit, a call's number names the same call of the x32 interface.
const X32: i64 = 0x4000_0000;
/// There, sendmsg and sendmmsg have numbers of their own.
const X32_SENDING: [i64; 2] = [518, 538];

/// An argument's index, and what it is compared with.
pub type Condition = (u8, SeccompCmpOp, i32);
/// For each system call, the sets of conditions that select it. With no set, it is always selected.
pub type Calls = Vec<(i64, Vec<Vec<Condition>>)>;

/// The conditions under which socket(2) opens TCP over IPv4.
pub fn tcp() -> Vec<Condition> {
    vec![(0, Eq, libc::AF_INET), (1, TYPE, libc::SOCK_STREAM)]
}

pub fn refuse(network: Network, refuses_unix: bool) -> Result<()> {
    let (mut sockets, mut calls) = (Vec::new(), Calls::new());
    if refuses_unix {
        sockets.push(vec![(0, Eq, libc::AF_UNIX)]);
        // Unlike a pair of streams, these can send to any address.
        calls.push((libc::SYS_socketpair, vec![vec![(1, TYPE, libc::SOCK_DGRAM)], vec![(1, TYPE, libc::SOCK_RAW)]]));
    }
    if matches!(network, Network::OwnListeners | Network::None) {
        // As on a machine without IPv6, so that programs fall back to IPv4.
        let ipv6 = vec![(libc::SYS_socket, vec![vec![(0, Eq, libc::AF_INET6)]])];
        seccompiler::apply_filter(&compile(ipv6, SeccompAction::Errno(libc::EAFNOSUPPORT as u32))?)?;
        let known = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
        sockets.push(known.map(|family| (0, Ne, family)).into());
        // The one kind that is left lists the network interfaces.
        sockets.push(vec![(0, Eq, libc::AF_NETLINK), (2, Ne, libc::NETLINK_ROUTE)]);
        for kind in (0..16).filter(|kind| *kind != libc::SOCK_STREAM || network == Network::None) {
            sockets.push(vec![(0, Eq, libc::AF_INET), (1, TYPE, kind)]);
        }
        // A listener of the command's own could answer in the supervisor's place.
        calls.push((libc::SYS_seccomp, with_flag(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32)));
        // TCP Fast Open connects without connect(2).
        for (number, index) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            calls.push((number, with_flag(index, libc::MSG_FASTOPEN)));
        }
    }
    if sockets.is_empty() {
        return Ok(());
    }
    // io_uring can open sockets too.
    calls.extend([(libc::SYS_socket, sockets), (libc::SYS_io_uring_setup, Vec::new())]);
    if cfg!(target_arch = "x86_64") {
        let numbers: Vec<i64> = calls.iter().map(|(number, _)| *number).chain(X32_SENDING).collect();
        calls.extend(numbers.into_iter().map(|number| (number | X32, Vec::new())));
    }
    Ok(seccompiler::apply_filter(&compile(calls, SeccompAction::Errno(REFUSAL as u32))?)?)
}

fn with_flag(index: u8, flag: i32) -> Vec<Vec<Condition>> {
    vec![vec![(index, MaskedEq(flag as u64), flag)]]
}

/// A filter that takes `action` on these calls, and allows all others.
pub fn compile(calls: Calls, action: SeccompAction) -> Result<BpfProgram> {
    let condition = |(index, operator, value): Condition| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value as u64)
    };
    let mut selected = BTreeMap::new();
    for (number, sets) in calls {
        let mut rules = Vec::new();
        for set in sets {
            rules.push(SeccompRule::new(set.into_iter().map(condition).collect::<Result<_, _>>()?)?);
        }
        selected.insert(number, rules);
    }
    Ok(SeccompFilter::new(selected, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()?)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};
    use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};

    use super::*;

    /// A filter holds for the thread that applies it.
    fn refused(network: Network, refuses_unix: bool) -> Vec<&'static str> {
        let folder = tempfile::tempdir().unwrap();
        let attempt = || {
            refuse(network, refuses_unix).unwrap();
            let tries = [
                ("tcp", TcpListener::bind("127.0.0.1:0").err()),
                ("udp", UdpSocket::bind("127.0.0.1:0").err()),
                ("unix", UnixListener::bind(folder.path().join("own")).err()),
                ("stream-pair", UnixStream::pair().err()),
                ("datagram-pair", UnixDatagram::pair().err()),
            ];
            let is_refusal = |error: &std::io::Error| error.raw_os_error() == Some(REFUSAL as i32);
            tries.iter().filter(|(_, error)| error.as_ref().is_some_and(is_refusal)).map(|(name, _)| *name).collect()
        };
        std::thread::scope(|scope| scope.spawn(attempt).join().unwrap())
    }

    #[test]
    fn a_kernel_that_cannot_guard_unix_sockets_leaves_only_pairs_of_streams() {
        assert_eq!(refused(Network::Open, true), ["unix", "datagram-pair"]);
        assert_eq!(refused(Network::OwnListeners, true), ["udp", "unix", "datagram-pair"]);
    }

    #[test]
    fn with_no_loopback_to_lend_there_is_no_ip() {
        assert_eq!(refused(Network::None, false), ["tcp", "udp"]);
    }
}
