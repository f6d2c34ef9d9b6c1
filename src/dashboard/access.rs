//! Who may use the dashboard. An answer steers an agent that runs code, and neither a web site nor that code may give one.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::{HeaderMap, header};

use crate::config;

const TICKET_LIFE: Duration = Duration::from_secs(120);

/// New at each start, so that a token which a later owner of the port is sent is worth nothing.
pub struct Access {
    pub port: u16,
    pub token: String,
    /// Locked for as long as the token is good.
    _file: File,
}

impl Access {
    /// In a folder that sandboxes hide.
    pub fn token_file(port: u16) -> PathBuf {
        config::home().join("private").join(format!("dashboard-{port}.token"))
    }

    pub(super) fn create(port: u16) -> Result<Self> {
        let token = secret()?;
        Ok(Self { port, _file: write_locked(&Self::token_file(port), &token)?, token })
    }

    /// The token of this user's dashboard on that port, if one is running.
    pub fn token_in_use(port: u16) -> Option<String> {
        let (mut file, mut token) = (File::open(Self::token_file(port)).ok()?, String::new());
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        (is_held && file.read_to_string(&mut token).is_ok()).then_some(token)
    }

    /// A secret that buys the token once. Any process can read a browser's command line, so this goes there instead.
    pub fn issue_ticket(port: u16) -> Result<String> {
        let ticket = secret()?;
        write_locked(&ticket_file(port), &ticket).map(|_| ticket)
    }

    pub(super) fn redeem_ticket(&self, headers: &HeaderMap) -> bool {
        let path = ticket_file(self.port);
        let age = path.metadata().and_then(|file| file.modified()).ok().and_then(|issued| issued.elapsed().ok());
        age.is_some_and(|age| age < TICKET_LIFE)
            && fs::read_to_string(&path).is_ok_and(|ticket| bears(headers, &ticket))
            && fs::remove_file(&path).is_ok()
    }

    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        bears(headers, &self.token)
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        [Self::token_file(self.port), ticket_file(self.port)].iter().for_each(|path| _ = fs::remove_file(path));
    }
}

fn ticket_file(port: u16) -> PathBuf {
    Access::token_file(port).with_extension("ticket")
}

fn write_locked(path: &Path, secret: &str) -> Result<File> {
    let folder = config::private_folder()?;
    let write = || -> std::io::Result<File> {
        // A temporary file is its owner's alone.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(secret.as_bytes())?;
        file.as_file().lock()?;
        Ok(file.persist(path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Takes the same time wherever the two differ.
fn bears(headers: &HeaderMap, secret: &str) -> bool {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    given.is_some_and(|(scheme, given)| {
        let difference = given.bytes().zip(secret.bytes()).fold(0, |sum, (a, b)| std::hint::black_box(sum | (a ^ b)));
        scheme.eq_ignore_ascii_case("bearer") && given.len() == secret.len() && difference == 0
    })
}
