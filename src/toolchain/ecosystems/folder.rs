//! Reads the files of one project of a repository.

use anyhow::Result;
use serde_json::Value;

use crate::git::{Files, Folder, Store};
use crate::util::text::joined;
use crate::util::yaml;

/// A folder of a stored tree. A file that is missing or does not parse reads as empty.
#[derive(Clone, Copy)]
pub struct ProjectFolder<'a> {
    store: &'a Store,
    files: &'a Files,
    /// From the top of the repository.
    pub root: &'a str,
}

impl<'a> ProjectFolder<'a> {
    pub fn top(store: &'a Store, files: &'a Files) -> Self {
        Self { store, files, root: "" }
    }

    /// `root` is from the top of the repository.
    pub(super) fn at(self, root: &'a str) -> Self {
        Self { root, ..self }
    }

    pub(super) fn export(self, folder: &Folder) -> Result<()> {
        self.store.export(self.files, folder)
    }

    pub(super) fn has(self, name: &str) -> bool {
        self.files.contains_key(&joined(self.root, name))
    }

    /// All that it holds, at any depth, from its root.
    pub(super) fn paths(self) -> impl Iterator<Item = &'a str> {
        let start = if self.root.is_empty() { String::new() } else { format!("{}/", self.root) };
        self.files.range(start.clone()..).map_while(move |(path, _)| path.strip_prefix(&start))
    }

    pub(super) fn read(self, name: &str) -> String {
        self.store.text_at(self.files, &joined(self.root, name)).replace("\r\n", "\n")
    }

    /// A JSON, TOML or YAML file.
    pub(super) fn data(self, name: &str) -> Value {
        let text = self.read(name);
        match name.rsplit('.').next() {
            Some("json") => serde_json::from_str(&text).unwrap_or_default(),
            Some("toml") => toml::from_str(&text).unwrap_or_default(),
            _ => yaml::parse(&text).unwrap_or_default(),
        }
    }
}

/// A text, or the texts in a list.
pub(super) fn texts(value: &Value) -> Vec<&str> {
    value
        .as_array()
        .map_or_else(|| Vec::from_iter(value.as_str()), |list| list.iter().filter_map(Value::as_str).collect())
}

pub(super) fn entries(table: &Value) -> impl Iterator<Item = (&str, &Value)> {
    table.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
