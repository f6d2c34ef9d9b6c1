//! Installed tools and packages that have not been used for a while. A run that needs one installs it again.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Cleaner, Litter};
use crate::browser::playwright;
use crate::config;
use crate::sandbox::{Environment, Unused, idle_time};
use crate::util::sweeper::Sweeper;

/// The setup agent's folder is made a moment before it is locked.
const SETTLED: Duration = Duration::from_secs(60);

impl Cleaner {
    pub(super) fn clean_environments(&mut self, unused_for: Duration) {
        [config::home(), Environment::folder(), playwright::folder()]
            .iter()
            .for_each(|parent| self.remove_leftovers(parent));
        for folder in environments() {
            self.attempt(&folder, |cleaner| cleaner.clean_environment(&folder, unused_for));
        }
        self.attempt(&Environment::cache(), Self::clean_downloads);
    }

    fn clean_environment(&mut self, folder: &Path, unused_for: Duration) -> Result<()> {
        let is_a_trial = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("trial-"));
        let (root, unused_for) =
            if is_a_trial { (folder.join("env"), SETTLED) } else { (folder.to_owned(), unused_for) };
        if idle_time(&root) < unused_for {
            self.report.recent_environments += 1;
            return Ok(());
        }
        let Some(claim) = Unused::claim(&root)? else {
            self.keep(folder, "a run is using it");
            return Ok(());
        };
        let discarded = self.sweeper.discard(folder)?;
        drop(claim);
        self.remove(Litter::Environment, folder, discarded);
        Ok(())
    }

    /// They go only with the last environment, since Go's and Cargo's packages are read from there, offline.
    fn clean_downloads(&mut self) -> Result<()> {
        let cache = Environment::cache();
        // Where it is a link, the user has put it elsewhere.
        if !cache.symlink_metadata().is_ok_and(|file| file.is_dir()) {
            return Ok(());
        }
        let Some(claim) = Unused::claim(&cache)? else { return Ok(()) };
        let would_be_gone =
            |folder: &PathBuf| self.report.dry_run && self.report.removed.iter().any(|gone| gone.path == *folder);
        if environments().iter().all(would_be_gone) {
            let discarded = self.sweeper.discard(&cache)?;
            drop(claim);
            self.remove(Litter::Downloads, &cache, discarded);
        }
        Ok(())
    }
}

fn environments() -> Vec<PathBuf> {
    let parents = [Environment::folder(), playwright::folder()];
    let entries = parents.iter().flat_map(|parent| parent.read_dir().into_iter().flatten().flatten());
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    folders.filter(|path| !parents.contains(path) && !Sweeper::is_trash(path)).collect()
}
