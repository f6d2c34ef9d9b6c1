//! Gives a copy of the tree a `.git`, for the builds, tests and hooks that read it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::UserRepository;
use crate::git::Folder;
use crate::git::program::Git;
use crate::util::text::quoted;
use crate::util::{CommitId, blocking};

/// One commit's ancestors and tags. It has none of the user's other branches, stashes, remotes or settings.
pub struct History {
    /// The commits themselves, which every copy borrows.
    pub objects: PathBuf,
    files: Vec<(&'static str, Vec<u8>)>,
}

impl History {
    pub fn lend(&self, tree: &Folder) -> Result<()> {
        // A module's worktree has a file there, which is written again with its next commit.
        if tree.has_other_than_folder(".git") {
            tree.remove(".git")?;
        }
        if tree.has(".git") {
            return Ok(());
        }
        self.files.iter().try_for_each(|(name, content)| tree.write(&format!(".git/{name}"), content, false))
    }
}

impl UserRepository {
    /// `cache` is a folder for this repository alone, so only new commits are copied.
    pub fn history(&self, commit: &CommitId, cache: &Path) -> Result<History> {
        std::fs::create_dir_all(cache)?;
        let lock = std::fs::File::create(cache.join("autoknit.lock"))?;
        blocking(|| lock.lock())?;
        let git = Git::at(cache).variable("GIT_DIR", cache).setting("gc.auto=0").setting("maintenance.auto=false");
        let format = if commit.len() > 40 { "--object-format=sha256" } else { "--object-format=sha1" };
        if !cache.join("objects").exists() {
            git.run(&["init", "--quiet", "--bare", "--template=", format])?;
        }
        let (source, wanted) = (self.git_dir.to_string_lossy(), format!("+{commit}:refs/heads/at-{commit}"));
        git.run(&["fetch", "--quiet", "--update-shallow", "--no-recurse-submodules", &source, &wanted])?;

        let scratch = tempfile::tempdir()?;
        git.clone().with_index(&scratch.path().join("index")).run(&["read-tree", commit])?;
        let tags =
            self.git.run(&["for-each-ref", "--merged", commit, "--format=%(objectname) %(refname)", "refs/tags"])?;
        let settings = match commit.len() {
            40 => "[core]\nrepositoryformatversion = 0\n",
            _ => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        };
        let objects = cache.join("objects");
        let mut files = vec![
            ("HEAD", "ref: refs/heads/main\n".into()),
            ("refs/heads/main", format!("{commit}\n").into()),
            ("packed-refs", tags.lines().flat_map(|line| [line, "\n"]).collect::<String>().into()),
            ("config", format!("{settings}[user]\nname = autoknit\nemail = autoknit@localhost\n").into()),
            ("objects/info/alternates", format!("{}\n", objects.display()).into()),
            ("info/exclude", "node_modules\n.venv\n".into()),
            ("index", std::fs::read(scratch.path().join("index"))?),
        ];
        files.extend(std::fs::read(cache.join("shallow")).map(|ends| ("shallow", ends)));
        Ok(History { objects, files })
    }

    /// A script that does in a copy of the tree what this hook does, if the user has the hook.
    pub fn hook(&self, name: &str) -> Option<Vec<u8>> {
        let folder = self.root.join(Git::with_hooks_at(&self.root).ask(&["rev-parse", "--git-path", "hooks"])?);
        let path = folder.join(name);
        path.metadata().ok().filter(|file| file.permissions().mode() & 0o100 != 0)?;
        let in_tree = path.canonicalize().ok()?.strip_prefix(&self.root).ok().map(Path::to_owned);
        let start = match in_tree.filter(|path| !path.starts_with(".git")) {
            // husky makes a stub for every hook, which runs the committed script if there is one.
            Some(stub) if stub.starts_with(".husky/_") => {
                self.root.join(".husky").join(name).exists().then(|| format!("sh -e .husky/{name}"))?
            }
            Some(script) => format!("./{}", quoted(&script)),
            // The pre-commit program's hooks are read from its settings instead.
            None => {
                return std::fs::read(path)
                    .ok()
                    .filter(|text| !String::from_utf8_lossy(text).contains("pre-commit.com"));
            }
        };
        Some(format!("#!/bin/sh\nexec {start} \"$@\"\n").into())
    }
}
