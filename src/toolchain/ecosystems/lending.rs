//! Lends what a set-up has made to a copy of the tree, which can use it but not change it.

use std::path::Path;

use anyhow::Result;

use super::PreparedRepository;
use super::tools::TREE;
use crate::git::Folder;
use crate::toolchain::CommandContext;
use crate::util::text::file_name;

/// Smaller files are copied, so that a build can write over them.
const MAX_COPIED_BYTES: usize = 1024 * 1024;

impl PreparedRepository {
    /// `is_lent` says which of the files that the set-up has made.
    pub fn lend(&self, context: &mut CommandContext, is_lent: &dyn Fn(&str) -> bool) -> Result<()> {
        let (source, tree) = (Folder::create(&self.home.join(TREE))?, &*context.tree);
        for path in self.installed.files.iter().filter(|path| !tree.has(path) && is_lent(path)) {
            match source.read(path) {
                Ok(content) if content.len() <= MAX_COPIED_BYTES && source.link_target(path).is_none() => {
                    tree.write(path, &content, source.is_executable(path))?;
                    // It was made from the code before the change, so no build may take it to be up to date.
                    tree.make_old(path)?;
                }
                _ => lend_entry(&source, tree, path)?,
            }
        }
        for path in &self.installed.folders {
            if file_name(path) == "node_modules" {
                tree.remove_all(path);
                lend_packages(&source, tree, path)?;
            } else if is_lent(path) {
                lend_entry(&source, tree, path)?;
            }
        }
        let command = &mut context.template;
        self.tools.equip(command, tree.path())?;
        command.env.extend(self.tools.offline_variables(&context.scratch)?);
        let folders = self.installed.import_folders.iter().map(|folder| tree.path().join(folder));
        command.env.push(("AUTOKNIT_IMPORT_FOLDERS".into(), std::env::join_paths(folders)?));
        Ok(())
    }
}

/// A link to it. A relative link is repeated as it is, so that a workspace's package is the tree's own.
fn lend_entry(source: &Folder, tree: &Folder, path: &str) -> Result<()> {
    match source.link_target(path) {
        Some(target) if Path::new(&target).is_relative() => tree.link(path, target),
        _ => tree.link(path, source.path().join(path)),
    }
}

/// The folder itself is the tree's own, as tools keep their caches in it.
fn lend_packages(source: &Folder, tree: &Folder, path: &str) -> Result<()> {
    for name in
        source.names_in(path).iter().filter(|name| ![".cache", ".vite", ".vite-temp", ".tmp"].contains(&name.as_str()))
    {
        let inner = format!("{path}/{name}");
        if (name.starts_with('@') || name == ".bin") && source.is_folder(&inner) {
            lend_packages(source, tree, &inner)?;
        } else {
            lend_entry(source, tree, &inner)?;
        }
    }
    Ok(())
}
