//! What an existing repository tells those who change it.

use std::collections::HashSet;

use super::Base;
use crate::git::Store;
use crate::util::text::{clip, file_name, folder, resolved};

/// These apply to the folder that they are in.
const FOR_AGENTS: [&str; 2] = ["agents.md", "claude.md"];
const FOR_AGENTS_AT_THE_TOP: [&str; 2] = [".claude/claude.md", ".github/copilot-instructions.md"];
const MAX_AGENT_BYTES: usize = 32_000;
/// A guide for people is mostly about things that an agent does not do.
const MAX_GUIDE_BYTES: usize = 6000;
const MAX_LINKS: usize = 8;

impl Base {
    /// The path and text of each file of instructions that applies to work on these paths.
    pub fn instructions(&self, store: &Store, paths: &[&str]) -> Vec<[String; 2]> {
        let limit = |path: &str| {
            let (place, lower) = (folder(path), path.to_lowercase());
            let applies = place.is_empty() || paths.iter().any(|own| own.starts_with(&format!("{place}/")));
            if FOR_AGENTS.contains(&file_name(&lower)) && applies || FOR_AGENTS_AT_THE_TOP.contains(&lower.as_str()) {
                return Some(MAX_AGENT_BYTES);
            }
            let is_guide =
                file_name(&lower).split('.').next() == Some("contributing") && ["", ".github", "docs"].contains(&place);
            is_guide.then_some(MAX_GUIDE_BYTES)
        };
        let mut wanted: Vec<(String, usize)> =
            self.files.keys().chain(self.links.keys()).filter_map(|path| Some((path.clone(), limit(path)?))).collect();
        wanted.sort_by_key(|(path, limit)| (*limit, path.matches('/').count()));
        let (mut shown, mut seen, mut next) = (Vec::new(), HashSet::new(), 0);
        while let Some((path, limit)) = wanted.get(next).cloned() {
            next += 1;
            let Some(real) = self.behind_links(&path).filter(|real| seen.insert(self.files[real].key())) else {
                continue;
            };
            let text = self.text(store, &real);
            // A line such as `@docs/style.md` stands for that file.
            let imported = text.lines().filter_map(|line| line.trim().strip_prefix('@')).take(MAX_LINKS);
            wanted.extend(imported.filter_map(|name| Some((resolved(folder(&real), name)?, limit))));
            shown.push([path, clip(&text, limit)]);
        }
        shown
    }

    /// The file of the repository that a path leads to.
    pub fn behind_links(&self, path: &str) -> Option<String> {
        let way = std::iter::successors(Some(path.to_owned()), |path| resolved(folder(path), self.links.get(path)?));
        way.take(MAX_LINKS).find(|path| self.files.contains_key(path))
    }
}
