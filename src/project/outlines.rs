//! Parses every code file, on all cores, unless that has been done before.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use anyhow::Result;
use rayon::prelude::*;

use crate::git::{Files, Store};
use crate::syntax::{Languages, Outline};
use crate::util::blocking;
use crate::util::fs::write_atomic;
use crate::util::task_dir::TaskDir;

/// Another build of the program may read code differently.
type Cache<K, V> = (Option<SystemTime>, HashMap<K, V>);

pub fn read<'a>(
    dir: &TaskDir,
    languages: &Languages,
    store: &Store,
    files: &'a Files,
    keep: bool,
) -> Result<BTreeMap<&'a str, Outline>> {
    let path = dir.internal("outlines.json");
    let build = std::env::current_exe().and_then(|program| program.metadata()?.modified()).ok();
    let cache = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Cache<String, Outline>>(&json).ok());
    let mut known = cache.filter(|(writer, _)| *writer == build).unwrap_or_default().1;

    let key = |path: &str| format!("{} {path}", files[path].key());
    let code = files.keys().map(String::as_str).filter(|path| languages.is_code(path));
    let wanted: Vec<_> = code.map(|path| (path, known.remove(&key(path)))).collect();
    let has_changed = !known.is_empty() || wanted.iter().any(|(_, outline)| outline.is_none());
    let parse = |path: &str| anyhow::Ok(languages.outline(&(path.to_owned(), store.text(files[path])?)));
    let outlines = wanted
        .into_par_iter()
        .with_max_len(1)
        .map(|(path, outline)| Ok((path, outline.map_or_else(|| parse(path), Ok)?)));
    let outlines: BTreeMap<&str, Outline> = blocking(|| outlines.collect::<Result<_>>())?;
    if keep && has_changed {
        let cache: Cache<String, &Outline> =
            (build, outlines.iter().map(|(path, outline)| (key(path), outline)).collect());
        write_atomic(&path, serde_json::to_vec(&cache)?)?;
    }
    Ok(outlines)
}
