//! Finds what programs need in order to run, wherever they are installed, and as little else as it can.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::registries::{cargo_home, read_cargo_settings};
use super::{PathAccess, Places, View, access_to, entries};
use crate::config::variable;

/// What programs need of a prefix that also holds other things.
const CODE: [&str; 7] = ["bin", "sbin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// A prefix with one of these is a toolchain and nothing else: conda, Homebrew, Go, a JDK, Maven or Volta.
const WHOLE: [&str; 6] = ["conda-meta", "Cellar", "pkg/tool", "lib/jvm.cfg", "bin/m2.conf", "tools/image"];
/// Where such toolchains keep logins, variables and servers' data.
const PRIVATE: [&str; 9] =
    [".env", ".condarc", "condarc", "pip.conf", "etc/npmrc", "etc/conda", "conda-meta/state", "envs", "var"];
/// A program on PATH, the variable that may name its folder, that folder's usual place in the home, and what it needs there.
const DOWNLOADS: [(&str, &str, &str, &[&str]); 5] = [
    ("rustup", "RUSTUP_HOME", ".rustup", &["toolchains", "update-hashes", "settings.toml"]),
    ("cargo", "CARGO_HOME", ".cargo", &["registry", "git"]),
    ("go", "GOPATH", "go", &["pkg/mod"]),
    ("mvn", "MAVEN_USER_HOME", ".m2", &["repository"]),
    ("gradle", "GRADLE_USER_HOME", ".gradle", &["caches", "wrapper"]),
];

/// Adds to a view the folders that programs are installed in.
pub struct Finder<'a> {
    view: &'a mut View,
    places: &'a Places,
    seen: HashSet<PathBuf>,
}

impl<'a> Finder<'a> {
    pub fn new(view: &'a mut View, places: &'a Places) -> Self {
        Self { view, places, seen: HashSet::new() }
    }

    /// Shows all the programs on a PATH.
    pub fn search_path(&mut self, path: &OsStr) {
        let folders: Vec<PathBuf> =
            std::env::split_paths(path).filter(|folder| folder.is_absolute() && !is_windows_drive(folder)).collect();
        let mut searched = HashSet::new();
        for folder in &folders {
            let Ok(real) = folder.canonicalize() else { continue };
            let is_system = self.is_shown(&real);
            self.program_folder(folder, &real);
            if !searched.insert(real) {
                continue;
            }
            for entry in entries(folder) {
                let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                if (is_link || !is_system) && is_program(&entry.path()) {
                    self.program(&entry.path());
                }
            }
        }
        for (program, name, usual, parts) in DOWNLOADS {
            if folders.iter().any(|folder| folder.join(program).exists()) {
                self.parts(&variable(name).map_or_else(|| self.places.home.join(usual), PathBuf::from), parts);
            }
        }
    }

    /// Shows a program or a prefix that a command is known to need.
    pub fn in_use(&mut self, path: &Path) {
        if path == cargo_home() {
            // Its settings say which mirror the downloads are from.
            self.parts(path, &["bin", "registry", "git", "config.toml", "config"]);
            for folder in read_cargo_settings(path) {
                self.show(&folder);
            }
        } else if path.is_dir() {
            self.parts(path, &CODE);
            self.prefix(path);
        } else {
            self.program(path);
        }
    }

    fn program_folder(&mut self, folder: &Path, real: &Path) {
        if !self.places.is_personal(real) && !is_project(real) {
            self.show(folder);
            for entry in entries(real).filter(|entry| is_dot_file(entry) && !is_program(&entry.path())) {
                self.view.set(&entry.path(), PathAccess::Hidden);
            }
        }
        self.beside(real);
    }

    fn program(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let was_shown = self.is_shown(&real);
        self.view.set(path, PathAccess::Read);
        if !self.seen.insert(real.clone()) || was_shown && real.starts_with("/usr") {
            return;
        }
        if let Some(packages) = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
            self.show(packages);
        } else if let Some(folder) = real.parent()
            && !was_shown
        {
            // Elsewhere than in /opt, a program's neighbours may be anything.
            if folder.starts_with("/opt") && !folder.starts_with(&self.places.home) && !is_project(folder) {
                self.show(folder);
            }
            self.beside(folder);
        }
        for next in started_by(&real) {
            // A virtual environment is known by where its link is, and not by where that leads.
            self.beside(next.parent().unwrap_or(&next));
            self.program(&next);
        }
    }

    /// What belongs with a folder of programs.
    fn beside(&mut self, folder: &Path) {
        let is_in_prefix = ["bin", "sbin", "shims", "condabin"].iter().any(|name| folder.ends_with(name));
        if let Some(prefix) = folder.parent()
            && is_in_prefix
        {
            self.prefix(prefix);
        }
    }

    fn prefix(&mut self, prefix: &Path) {
        let Ok(real) = prefix.canonicalize() else { return };
        if !self.seen.insert(prefix.to_owned()) {
            return;
        }
        let is_venv = real.join("pyvenv.cfg").exists();
        if real == self.places.home.join(".local") || is_venv {
            self.parts(prefix, &CODE);
        }
        if is_venv {
            self.base_interpreter(prefix);
        }
        if self.places.is_personal(&real) {
            return;
        }
        let has = |name: &str| real.join(name).exists();
        // As pyenv, rbenv, asdf and mise are laid out.
        let is_version_manager = has("shims") && (has("versions") || has("installs"));
        if is_version_manager || WHOLE.into_iter().any(has) {
            self.show(prefix);
            for name in PRIVATE {
                self.view.set(&real.join(name), PathAccess::Hidden);
            }
        } else if !is_project(&real) {
            self.parts(prefix, &CODE);
            self.parts(prefix, &["share"]);
        }
    }

    fn base_interpreter(&mut self, venv: &Path) {
        let python = venv.join("bin/python");
        if is_program(&python) {
            self.program(&python);
        }
        let settings = std::fs::read_to_string(venv.join("pyvenv.cfg")).unwrap_or_default();
        if let Some(folder) = settings.lines().find_map(|line| line.strip_prefix("home = ")) {
            self.beside(Path::new(folder));
        }
    }

    fn parts(&mut self, prefix: &Path, names: &[&str]) {
        for name in names {
            self.show(&prefix.join(name));
        }
    }

    fn show(&mut self, path: &Path) {
        match path.canonicalize() {
            Ok(real) if self.places.is_personal(&real) => {}
            // Only the links that lead there may be new.
            Ok(real) if self.is_shown(&real) => _ = self.view.set(path, PathAccess::Read),
            Ok(_) => _ = self.view.show(path),
            Err(_) => {}
        }
    }

    fn is_shown(&self, real: &Path) -> bool {
        access_to(&self.view.rules, real) != PathAccess::Hidden
    }
}

fn is_project(folder: &Path) -> bool {
    [".git", ".env", "package.json", "pyproject.toml", "Cargo.toml", "go.mod"]
        .iter()
        .any(|name| folder.join(name).exists())
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn is_dot_file(entry: &std::fs::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_type().is_ok_and(|kind| !kind.is_symlink())
}

/// WSL puts Windows' own PATH, on /mnt/c, after Linux's.
fn is_windows_drive(folder: &Path) -> bool {
    folder.strip_prefix("/mnt").is_ok_and(|rest| rest.iter().next().is_some_and(|drive| drive.len() == 1))
}

/// The programs that a script names in full: in its `#!` line, and after `exec`, as a wrapper does.
fn started_by(script: &Path) -> Vec<PathBuf> {
    let mut start = [0; 1024];
    let length = std::fs::File::open(script).and_then(|mut file| file.read(&mut start)).unwrap_or(0);
    let Some(text) = start[..length].strip_prefix(b"#!") else { return Vec::new() };
    let text = String::from_utf8_lossy(text);
    let words: Vec<&str> = text.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
    let after_exec = words.windows(2).filter(|pair| pair[0] == "exec").map(|pair| &pair[1]);
    let named = words.first().into_iter().chain(after_exec).map(PathBuf::from);
    named.filter(|path| path.is_absolute() && is_program(path)).collect()
}
