//! The first Ctrl-C stops in order, and the second at once. The journal is whole either way.

use std::io::Write;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::util::error::Exit;

pub fn watch() -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let token = CancellationToken::new();
    let stopping = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if stopping.is_cancelled() {
                // Every child watches its stdin, and so ends with this process.
                std::process::exit(Exit::Interrupted as i32);
            }
            stopping.cancel();
            let _ = writeln!(std::io::stderr(), "\nStopping. Press Ctrl-C again to stop at once.");
        }
    });
    Ok(token)
}
