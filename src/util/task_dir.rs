//! Where everything lives in a task directory.

pub mod anchor;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::error::Exit;
use super::fs::{refuse_link, refuse_links_in, write_atomic};

/// The folder that holds one task's PRD, plan, records and result.
#[derive(Clone, Debug)]
pub struct TaskDir {
    root: PathBuf,
}

impl TaskDir {
    pub fn open(path: &Path) -> Result<Self> {
        let root = path.canonicalize().ok().filter(|root| root.is_dir()).ok_or_else(|| {
            Exit::BadInput.because(
                format!("{} is not a folder", path.display()),
                "Give a task directory, or make one with `autoknit new PRD.md`.",
            )
        })?;
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What to do about a missing file: `otherwise`, unless this is only a folder inside a task directory.
    pub fn advice(&self, otherwise: &str) -> String {
        let enclosing = self.root.ancestors().skip(1).find(|folder| folder.join("task.yaml").is_file());
        enclosing
            .map_or_else(|| otherwise.to_owned(), |task| format!("Did you mean the task directory {}?", task.display()))
    }

    pub fn plan(&self) -> PathBuf {
        self.root.join("task.yaml")
    }

    pub fn ids(&self) -> PathBuf {
        self.root.join("task.ids.yaml")
    }

    pub fn contracts(&self) -> PathBuf {
        self.root.join("contracts")
    }

    pub fn worktree(&self, module: &str) -> PathBuf {
        self.root.join("modules").join(module)
    }

    /// Of the session that writes only the module's tests.
    pub fn tests_worktree(&self, module: &str) -> PathBuf {
        self.root.join("modules").join(format!("{module}.tests"))
    }

    pub fn merged(&self) -> PathBuf {
        self.root.join("merged")
    }

    pub fn merge_output(&self) -> PathBuf {
        self.root.join("merge-output")
    }

    /// A file or folder of the program's own.
    pub fn internal(&self, name: &str) -> PathBuf {
        self.root.join(".autoknit").join(name)
    }

    /// The bare repository of every round.
    pub fn store(&self) -> PathBuf {
        self.internal("repo.git")
    }

    /// One of a module's records: its task book, digest, review or evidence.
    pub fn record(&self, module: &str, name: &str) -> PathBuf {
        self.internal("modules").join(module).join(name)
    }

    /// The repository that `--repo` named, for a plan that does not name it itself.
    pub fn linked_repository(&self) -> Option<String> {
        std::fs::read_to_string(self.internal("repository")).ok()
    }

    pub fn link_repository(&self, path: &Path) -> Result<()> {
        self.refuse_links()?;
        write_atomic(&self.internal("repository"), path.to_string_lossy().as_bytes())
    }

    /// Before anything is written here.
    pub fn refuse_links(&self) -> Result<()> {
        [".autoknit", ".autoknit/dsh", ".autoknit/modules", "modules", "contracts", "merge-output"]
            .into_iter()
            .try_for_each(|folder| refuse_links_in(&self.root.join(folder)))?;
        refuse_link(&self.merged())
    }

    pub fn scratch(&self) -> Result<TempDir> {
        anchor::require_in_place()?;
        let parent = self.internal("scratch");
        std::fs::create_dir_all(&parent)
            .and_then(|()| tempfile::Builder::new().prefix("s").tempdir_in(&parent))
            .with_context(|| format!("cannot make a folder in {}", parent.display()))
    }
}
