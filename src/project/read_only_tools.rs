//! Tools that only read. They read from commits, so there is no tree that their user could change.

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use serde_json::Value;

use crate::agent::{Toolbox, tools};
use crate::git::{Files, Store};
use crate::util::text::clip;

const MAX_LISTED: usize = 60;

/// The tools of a role that may read a tree and not change it.
pub struct ReadOnlyTools<'a> {
    pub store: &'a Store,
    pub files: Files,
}

#[async_trait]
impl Toolbox for ReadOnlyTools<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        match name {
            "read" => self.read(input),
            "search" => self.search(tools::text_argument(input, "text")?),
            _ => bail!("there is no tool {name}"),
        }
    }
}

impl ReadOnlyTools<'_> {
    /// A folder gives the paths in it.
    fn read(&self, input: &Value) -> Result<String> {
        let path = tools::text_argument(input, "file_path")?.trim_start_matches("./");
        if let Some(blob) = self.files.get(path) {
            return Ok(tools::excerpt(&self.store.read(*blob)?, input));
        }
        let folder = format!("{}/", path.trim_end_matches('/'));
        let inside = self.files.keys().filter(|other| other.starts_with(&folder) || ["", "."].contains(&path));
        Some(listing(inside.cloned()))
            .filter(|listing| !listing.is_empty())
            .with_context(|| format!("there is no file {path}"))
    }

    fn search(&self, wanted: &str) -> Result<String> {
        let mut found = Vec::new();
        for (path, blob) in &self.files {
            let text = Some(self.store.text(*blob)?).filter(|text| !text.contains('\0')).unwrap_or_default();
            let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(wanted));
            found.extend(lines.map(|(number, line)| format!("{path}:{number}: {}", clip(line.trim(), 160))));
        }
        Ok(if found.is_empty() { "[no lines]".into() } else { listing(found.into_iter()) })
    }
}

fn listing(mut entries: impl Iterator<Item = String>) -> String {
    let shown: String = entries.by_ref().take(MAX_LISTED).map(|entry| entry + "\n").collect();
    match entries.count() {
        0 => shown,
        more => format!("{shown}[and {more} more]"),
    }
}
