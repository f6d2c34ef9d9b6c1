//! The web page and its API. It follows journals, and adds to them only a person's answers.

mod access;
mod api;
mod assets;
mod board;
mod guard;
mod history;
mod markdown;
mod panel;
mod response;
mod run;
mod stream;
mod views;
mod watch;

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use tokio::net::TcpListener;

pub use access::Access;
pub use board::Board;
pub use panel::Panel;

use crate::base::error::Exit;

pub const DEFAULT_PORT: u16 = 8765;

pub struct Server {
    listener: TcpListener,
    board: Arc<Board>,
    pub access: Arc<Access>,
}

impl Server {
    /// Listens on loopback alone. Port 0 is any that is free.
    pub async fn bind(port: u16, board: Board) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::AddrInUse => format!("another program is using port {port}"),
                _ => format!("cannot listen on port {port}: {error}"),
            };
            Exit::NotReady.because(cause, "Choose another with --port; 0 takes any that is free.")
        })?;
        let (access, board) = (Access::create(listener.local_addr()?.port())?, Arc::new(board));
        watch::start(&board)?;
        Ok(Self { listener, board, access: Arc::new(access) })
    }

    pub async fn serve(self) -> Result<()> {
        Ok(axum::serve(self.listener, api::router(self.board, self.access)).await?)
    }
}
