//! Starts a process that nothing ties to this one.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::{ForkResult, fork, setsid};

/// Returns its id. It has a session of its own, and is no child of this process: a client that ends its server may
/// signal the server's group, or all of its descendants.
pub fn spawn(mut command: Command) -> io::Result<i32> {
    let (mut reader, mut writer) = io::pipe()?;
    // SAFETY: between the forks and `exec`, only setsid, fork, write and _exit are called, which are async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            if let ForkResult::Parent { child } = fork()? {
                let _ = writer.write(&child.as_raw().to_ne_bytes());
                nix::libc::_exit(0);
            }
            Ok(())
        });
    }
    command.spawn()?.wait()?;
    // It holds this end's copy of the writer.
    drop(command);
    let mut id = [0; 4];
    reader.read_exact(&mut id).map(|()| i32::from_ne_bytes(id))
}
