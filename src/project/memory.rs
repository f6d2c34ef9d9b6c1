//! What is remembered of a user's repository from one task to the next. It is kept under autoknit's home.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config;
use crate::spec::{Commands, TestService};
use crate::util::error::Exit;
use crate::util::fs::write_json;
use crate::util::text::fingerprint;

const FORMAT_VERSION: u32 = 1;

/// `repositories/<id>.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RepositoryMemory {
    v: u32,
    repository: PathBuf,
    /// What the setup agent has found, for each choice of the repository's projects.
    pub setups: BTreeMap<String, Setup>,
    /// Fingerprints of the installations and commands with which the tests have run.
    pub working: BTreeSet<String>,
    /// The tests and checks that the user lets go unrun.
    pub waived: BTreeSet<String>,
}

/// Commands and services that take the place of those that were worked out from the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    pub commands: Commands,
    pub services: Option<Vec<TestService>>,
}

impl RepositoryMemory {
    pub fn path(repository: &Path) -> PathBuf {
        config::home().join("repositories").join(fingerprint(&repository.to_string_lossy()) + ".json")
    }

    pub fn load(repository: &Path) -> Result<Self> {
        let path = Self::path(repository);
        let refuse = |why: String, cure: &str| Exit::BadInput.because(format!("{} {why}", path.display()), cure);
        let memory: Self = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
            read => serde_json::from_slice(&read?)
                .map_err(|error| refuse(format!("is damaged: {error}"), "Correct it, or delete it."))?,
        };
        if memory.v > FORMAT_VERSION {
            return Err(refuse("was written by a later autoknit".into(), "Upgrade autoknit."));
        }
        Ok(Self { v: FORMAT_VERSION, repository: repository.to_owned(), ..memory })
    }

    pub fn update(repository: &Path, change: impl FnOnce(&mut Self)) -> Result<()> {
        let path = Self::path(repository);
        std::fs::create_dir_all(path.with_file_name(""))?;
        let lock = std::fs::File::create(path.with_extension("lock"))?;
        lock.lock()?;
        let mut memory = Self::load(repository)?;
        change(&mut memory);
        write_json(&path, &memory)
    }
}
