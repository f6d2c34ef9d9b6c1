//! Confines a process with what the kernel offers any user.

mod landlock;
mod loopback;
mod namespaces;
mod notifications;
mod sockets;

use anyhow::Result;
use nix::libc;

use super::supervisor::{Confinement, Network};
pub use landlock::{guards_abstract_sockets, guards_socket_files};
pub use namespaces::become_nobody;

/// The part that the supervisor does, before it starts the command.
pub fn prepare(confinement: &Confinement) -> Result<()> {
    nix::sys::prctl::set_child_subreaper(true)?;
    match confinement {
        Confinement::Landlock { network: Network::OwnListeners, .. } => loopback::serve(),
        _ => Ok(()),
    }
}

/// The part that the command's process does, before it becomes the command.
pub fn confine(confinement: &Confinement) -> Result<()> {
    match confinement {
        Confinement::None => Ok(()),
        Confinement::AbstractSockets if guards_abstract_sockets() => landlock::guard_abstract_sockets(),
        Confinement::AbstractSockets => sockets::refuse(Network::Open, true),
        Confinement::Landlock { rules, network, has_namespaces, temporary_mb } => {
            let mut own = namespaces::OwnFolders::default();
            if *has_namespaces {
                own = namespaces::enter(*network, rules, *temporary_mb)?;
            }
            landlock::restrict(rules, own, *network)?;
            sockets::refuse(*network, !guards_socket_files())?;
            drop_root_powers()
        }
    }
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
