//! Notices that a folder in use has been moved or deleted.
//!
//! Work goes by paths, and makes the folders that it lacks. Left alone, it would build a second, hollow task at the
//! old path. Any error may come of such a loss, so what is known of it is kept for the whole process.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::util::error::Exit;

const LOOK_EVERY: Duration = Duration::from_millis(100);

static HELD: Mutex<Vec<Weak<HeldFolder>>> = Mutex::new(Vec::new());
static LOST: OnceLock<PathBuf> = OnceLock::new();

/// While it lives, its path must go on leading to the same folder.
pub struct Anchor(Arc<HeldFolder>);

struct HeldFolder {
    path: PathBuf,
    /// Kept open, so that no new folder can get its inode.
    folder: File,
}

impl Anchor {
    pub fn hold(path: &Path) -> Result<Self> {
        let folder = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let place = Arc::new(HeldFolder { path: path.to_owned(), folder });
        HELD.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&place));
        Ok(Self(place))
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        self.0.look();
    }
}

impl HeldFolder {
    fn look(&self) {
        let is_there = match (self.folder.metadata(), self.path.metadata()) {
            (Ok(held), Ok(found)) => (held.dev(), held.ino()) == (found.dev(), found.ino()),
            _ => false,
        };
        if !is_there {
            LOST.get_or_init(|| self.path.clone());
        }
    }
}

/// Fails from the moment that a held folder is gone, even if it comes back.
pub fn require_in_place() -> Result<()> {
    for place in HELD.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade) {
        place.look();
    }
    let Some(path) = LOST.get() else { return Ok(()) };
    Err(Exit::NotReady.because(
        format!("{} was moved or deleted while autoknit was working in it", path.display()),
        "Run the command again where the task directory now is. It carries on from what is there.",
    ))
}

/// Gives the work up as soon as a held folder is gone.
pub async fn while_in_place<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = std::pin::pin!(work);
    loop {
        let outcome = tokio::time::timeout(LOOK_EVERY, &mut work).await;
        require_in_place()?;
        if let Ok(outcome) = outcome {
            return outcome;
        }
    }
}
