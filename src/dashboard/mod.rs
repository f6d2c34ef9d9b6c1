//! The web page and its API. It follows journals, passes on a person's answers, and has the engine start and stop work.

mod access;
mod actions;
mod api;
mod assets;
mod guard;
mod history;
mod inputs;
mod markdown;
mod panel;
mod response;
mod run;
mod run_list;
mod stream;
mod views;
mod watch;

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use tokio::net::TcpListener;

pub use access::Access;
pub use panel::Panel;
pub use run_list::RunList;

use crate::engine::Engine;
use crate::util::error::Exit;

pub const DEFAULT_PORT: u16 = 8765;

/// The dashboard's HTTP server, bound to its port.
pub struct Server {
    listener: TcpListener,
    runs: Arc<RunList>,
    pub access: Arc<Access>,
}

impl Server {
    /// Listens on loopback alone. Port 0 is any that is free.
    pub async fn bind(port: u16, runs: RunList) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::AddrInUse => format!("another program is using port {port}"),
                _ => format!("cannot listen on port {port}: {error}"),
            };
            Exit::NotReady.because(cause, "Choose another with --port; 0 takes any that is free.")
        })?;
        let (access, runs) = (Access::create(listener.local_addr()?.port())?, Arc::new(runs));
        watch::start(&runs)?;
        Ok(Self { listener, runs, access: Arc::new(access) })
    }

    pub async fn serve(self, engine: Engine) -> Result<()> {
        Ok(axum::serve(self.listener, api::router(self.runs, self.access, engine)).await?)
    }
}
