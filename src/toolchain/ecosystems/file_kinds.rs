//! Tells manifests, lock files and tools' settings from code, by their paths.

use super::{ALL, Ecosystem};
use crate::util::text::file_name;

/// What package managers write, and people do not.
const LOCKS: [&str; 8] = [
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "uv.lock",
    "poetry.lock",
    "constraints.txt",
    "Cargo.lock",
    "go.sum",
];
/// Parts of the names of the files with which checks could be loosened.
const SETTINGS: [&str; 11] = [
    "conftest.py",
    ".config.",
    "sconfig.",
    "makefile",
    "noxfile.py",
    "tox.ini",
    "pytest.ini",
    "ruff.toml",
    "mypy.ini",
    "biome.json",
    "clippy.toml",
];
/// Code in these is for the project's developers, who have its development packages.
const NOT_SHIPPED: [&str; 9] =
    ["docs", "doc", "scripts", "tools", "examples", "benchmarks", "bench", "e2e", "noxfile.py"];

/// Whether a file says what is installed.
pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    let is_listed = |ecosystem: &&dyn Ecosystem| [ecosystem.manifests(), ecosystem.locks()].concat().contains(&name);
    ALL.iter().any(is_listed)
        || ["requirements", "constraints"].iter().any(|word| path.contains(word))
            && (path.ends_with(".txt") || path.ends_with(".in"))
}

pub fn is_lock(path: &str) -> bool {
    LOCKS.contains(&file_name(path))
}

/// A manifest, or the settings of some tool.
pub fn is_setting(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    is_manifest(path)
        || SETTINGS.iter().any(|part| name.contains(part))
        || path.split('/').any(|name| name.starts_with('.'))
}

/// Whether source at this path runs where the project is installed.
pub fn is_shipped(path: &str) -> bool {
    !is_setting(path) && !path.split('/').any(|name| NOT_SHIPPED.contains(&name))
}

/// The language of the project that this file makes of its folder, if it makes one.
pub fn language_of_manifest(path: &str) -> Option<&'static str> {
    ALL.into_iter().find(|ecosystem| ecosystem.makes_a_project(path)).map(|ecosystem| ecosystem.name())
}
