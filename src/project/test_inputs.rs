//! The user's variables and ignored files. Tests get those that the settings name, and no others.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::Project;
use crate::git::Folder;
use crate::toolchain::Variables;
use crate::util::error::Exit;
use crate::util::secret;
use crate::util::text::{folder, joined, words};

/// Tests mention these without needing the user's.
const EVERYDAY_VARIABLES: &str = "CI COLORTERM COLUMNS EDITOR HOME HOSTNAME LANG LINES LOGNAME OLDPWD PAGER PATH PWD PYTHONPATH SHELL TERM TMPDIR TZ USER";

impl Project {
    pub fn test_variables(&self) -> Variables {
        let set = self.settings.runtime.test_env.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        set.inspect(|(_, value)| secret::protect(&value.to_string_lossy())).collect()
    }

    /// Each with its content. One setting may serve several repositories, so a file that is not there is passed over.
    pub fn test_files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let (Some(checkout), mut files) = (self.checkout(), Vec::new()) else { return Ok(Vec::new()) };
        let source = Folder::create(checkout)?;
        for path in
            self.settings.runtime.test_files.iter().map(|path| path.trim_start_matches("./").trim_end_matches('/'))
        {
            let paths = match source.is_folder(path) {
                true => Folder::create(&checkout.join(path))?
                    .find(&|_| true)?
                    .iter()
                    .map(|name| joined(path, name))
                    .collect(),
                false => Vec::from_iter(checkout.join(path).exists().then(|| path.to_owned())),
            };
            for path in paths.into_iter().filter(|path| !self.base.files.contains_key(path)) {
                let content = source.read(&path).map_err(|error| {
                    let cause = format!("runtime.test_files names {path}, which cannot be given to the tests: {error}");
                    Exit::BadInput.because(cause, "Name files inside the repository, by their paths from its top.")
                })?;
                let text = String::from_utf8_lossy(&content);
                let values = text
                    .lines()
                    .filter_map(|line| line.split_once('='))
                    .map(|(_, value)| value.trim().trim_matches(['"', '\'']));
                values.filter(|value| !value.contains(' ')).for_each(secret::protect);
                files.push((path, content));
            }
        }
        Ok(files)
    }

    /// How to supply what a test file mentions, that the user has and the sandbox lacks. It gives names, never values.
    pub fn withheld_from(&self, file: &str, failure: &str) -> Vec<String> {
        let (runtime, text) = (&self.settings.runtime, format!("{}\n{failure}", self.base.text(&self.store, file)));
        let is_variable = |name: &&str| {
            let is_usual = EVERYDAY_VARIABLES.split(' ').any(|usual| usual == *name) || name.starts_with("LC_");
            name.len() > 2 && !name.contains(char::is_lowercase) && !is_usual && std::env::var_os(name).is_some()
        };
        let variables: BTreeSet<&str> = words(&text)
            .filter(is_variable)
            .filter(|name| !runtime.test_env.iter().any(|given| given == name))
            .collect();
        let quoted = text
            .split(['"', '\''])
            .filter(|path| (2..200).contains(&path.len()) && !path.starts_with('/') && !path.contains(".."));
        let implied = text.contains("dotenv").then_some(".env");
        let places = quoted
            .chain(implied)
            .flat_map(|path| [path.trim_start_matches("./").to_owned(), joined(folder(file), path)]);
        let is_withheld = |path: &String| {
            let is_known = self.base.files.contains_key(path)
                || self.base.links.contains_key(path)
                || runtime.test_files.contains(path);
            !is_known && self.checkout().is_some_and(|checkout| checkout.join(path).is_file())
        };
        let files: BTreeSet<String> = places.filter(is_withheld).collect();
        let lists =
            [("test_env", Vec::from_iter(variables).join(", ")), ("test_files", Vec::from_iter(files).join(", "))];
        lists.iter().filter(|(_, names)| !names.is_empty()).map(|(key, names)| format!("{key}: [{names}]")).collect()
    }

    fn checkout(&self) -> Option<&Path> {
        Some(&self.existing.as_ref()?.root)
    }
}
