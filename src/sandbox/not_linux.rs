//! Stands in for `linux` on other systems, where the supervisor confines nothing itself.

use anyhow::{Result, ensure};

use super::supervisor::Confinement;

pub fn prepare(confinement: &Confinement) -> Result<()> {
    ensure!(matches!(confinement, Confinement::None), "Landlock exists only on Linux");
    Ok(())
}

pub fn confine(_: &Confinement) -> Result<()> {
    Ok(())
}

pub fn guards_abstract_sockets() -> bool {
    false
}

pub fn guards_socket_files() -> bool {
    false
}

pub fn become_nobody() -> Result<()> {
    anyhow::bail!("Postgres does not run as root")
}
