//! What an installer sees beyond other commands: its registry's settings and logins, and the files that those name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toml::Value;

use super::Places;
use crate::config::{user_home, variable};
use crate::util::secret;

/// They lead to whole folders of the user's, or to none of the installer's business.
const NOT_SETTINGS: [&str; 3] = ["PATH", "HOME", "XDG_"];

/// A kind of package registry, whose settings and logins only its own installer sees.
#[derive(Clone, Copy, Debug)]
pub enum Registry {
    Python,
    Npm,
    Cargo,
    Go,
    Maven,
}

impl Registry {
    fn settings_files(self, home: &Path) -> Vec<PathBuf> {
        let config = variable("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
        let macos = home.join("Library/Application Support");
        match self {
            Self::Python => vec![
                config.join("pip/pip.conf"),
                config.join("uv/uv.toml"),
                home.join(".local/share/uv/credentials"),
                macos.join("pip/pip.conf"),
                home.join(".pip/pip.conf"),
                "/etc/pip.conf".into(),
                "/etc/xdg/pip/pip.conf".into(),
                "/etc/uv/uv.toml".into(),
            ],
            Self::Npm => {
                let node = which::which("node").and_then(|node| node.canonicalize().or(Ok(node))).unwrap_or_default();
                let global = node.ancestors().nth(2).unwrap_or(&node).join("etc/npmrc");
                vec![home.join(".npmrc"), global, "/etc/npmrc".into()]
            }
            Self::Cargo => {
                ["config.toml", "config", "credentials.toml", "credentials"].map(|name| cargo_home().join(name)).into()
            }
            Self::Go => vec![config.join("go/env"), macos.join("go/env")],
            Self::Maven => [".m2/settings.xml", ".gradle/init.gradle"].map(|name| home.join(name)).into(),
        }
    }

    /// `variables` are the installer's.
    pub(super) fn paths(self, variables: &[(OsString, OsString)], places: &Places) -> Vec<PathBuf> {
        let home = user_home();
        let mut files = self.settings_files(&home);
        let mut named = Vec::new();
        for (name, value) in variables {
            let name = name.to_string_lossy().to_uppercase();
            protect_logins(&format!("{name}={}", value.to_string_lossy()));
            if !NOT_SETTINGS.iter().any(|start| name.starts_with(start)) {
                let is_settings_file = name.ends_with("CONFIG_FILE") || name.ends_with("CONFIG");
                let list = if is_settings_file { &mut files } else { &mut named };
                list.extend(paths_in(&value.to_string_lossy(), &home));
            }
        }
        for text in files.iter().flat_map(std::fs::read_to_string) {
            for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
                named.extend(paths_in(line.split_once('=').map_or(line, |(_, value)| value), &home));
            }
        }
        named.retain(|path| path.canonicalize().is_ok_and(|real| !places.is_personal(&real)));
        // git, which fetches some packages, fails on settings that it can find but not read.
        files.extend([".netrc", ".gitconfig", ".config/git/config"].map(|name| home.join(name)));
        files.iter().flat_map(std::fs::read_to_string).for_each(|text| protect_logins(&text));
        files.extend(named);
        files
    }
}

/// What an installer prints may be shown to a model, so the passwords and tokens in its settings are kept out of that.
fn protect_logins(settings: &str) {
    for line in settings.lines() {
        let words: Vec<&str> =
            line.split([' ', '\t', '=', '"', '\'', '<', '>']).filter(|word| !word.is_empty()).collect();
        let is_key =
            |word: &str| ["password", "token", "_auth"].iter().any(|ending| word.to_lowercase().ends_with(ending));
        words.windows(2).filter(|pair| is_key(pair[0])).for_each(|pair| secret::protect(pair[1]));
        let logins = words.iter().filter_map(|word| Some(word.split_once("://")?.1.rsplit_once('@')?.0));
        logins.for_each(|login| secret::protect(login.rsplit(':').next().unwrap_or(login)));
    }
}

/// A value may be one path with spaces in it, or a list of paths and `file:` addresses.
fn paths_in(value: &str, home: &Path) -> Vec<PathBuf> {
    let words = value.split([' ', '\t', '\n', ',', '|', '"', '\'', '[', ']']);
    let mut paths = Vec::new();
    for word in words.chain([value.trim().trim_matches(['"', '\''])]) {
        let path = word.split_once("file://").map_or(word, |(_, path)| path);
        if let Some(rest) = path.strip_prefix("~/") {
            paths.push(home.join(rest));
        } else if path.starts_with('/') {
            // An index of files links to what lies beside it.
            paths.push(path.trim_end_matches('/').trim_end_matches("/simple").into());
        }
    }
    paths
}

/// uv does not read pip's settings, and would look for a private package in the public index.
pub fn pip_has_own_index() -> bool {
    let files = Registry::Python.settings_files(&user_home()).into_iter().filter(|path| path.ends_with("pip.conf"));
    let mut texts = files.chain(variable("PIP_CONFIG_FILE").map(PathBuf::from)).flat_map(std::fs::read_to_string);
    ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_NO_INDEX"].into_iter().any(|name| variable(name).is_some())
        || texts.any(|text| text.contains("index"))
}

pub fn cargo_home() -> PathBuf {
    variable("CARGO_HOME").map_or_else(|| user_home().join(".cargo"), PathBuf::from)
}

/// Returns the folders of crates that cargo's settings name. Builds must read those settings, where cargo also accepts
/// tokens, so these are kept out of all output.
pub(super) fn read_cargo_settings(cargo_home: &Path) -> Vec<PathBuf> {
    let texts = ["config.toml", "config"].into_iter().flat_map(|name| std::fs::read_to_string(cargo_home.join(name)));
    let mut folders = Vec::new();
    for settings in texts.flat_map(|text| text.parse::<toml::Table>()) {
        let tables = |name: &str| settings.get(name).and_then(Value::as_table).into_iter().flat_map(|all| all.values());
        for registry in tables("registries").chain(settings.get("registry")) {
            if let Some(token) = registry.get("token").and_then(Value::as_str) {
                secret::protect(token);
            }
        }
        for source in tables("source") {
            let folder = source.get("directory").or(source.get("local-registry")).and_then(Value::as_str);
            folders.extend(folder.map(|folder| cargo_home.join("..").join(folder)));
        }
    }
    folders
}
