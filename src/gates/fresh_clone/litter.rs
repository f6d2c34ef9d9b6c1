//! A clone is clean after its own commands: `git status` would show nothing.

use anyhow::Result;

use super::Newcomer;
use crate::gates::Finding;
use crate::git::Files;
use crate::journal::FindingKind;
use crate::project::IgnoreRules;
use crate::util::blocking;
use crate::util::text::{clip, diff, file_name};

impl Newcomer<'_> {
    pub(super) fn litter(&self) -> Result<Vec<Finding>> {
        let (store, (changed, new)) = (&self.project.store, self.status()?);
        let of_changed = |path: &String| {
            let now = String::from_utf8_lossy(&self.clone.tree.read(path).unwrap_or_default()).into_owned();
            let lines = clip(&diff(&store.text_at(self.files, path), &now, 1), 900);
            let text = format!(
                "in a fresh clone, the project's own commands change {path}. Write it as they leave it, or keep them from it:\n{lines}"
            );
            Finding { file: path.clone(), ..Finding::new(FindingKind::FreshClone, text) }
        };
        let mut findings: Vec<Finding> = changed.keys().map(of_changed).collect();
        if let Some(first) = new.first() {
            let has_owner = self.project.spec.plan.modules.iter().any(|module| module.owns_path(".gitignore"));
            let names_it =
                |path: &&String| store.text_at(self.files, path).contains(file_name(first)) && !path.ends_with(".md");
            let (file, remedy) = match has_owner {
                true => (".gitignore".into(), "Add them to .gitignore"),
                false => {
                    (self.files.keys().find(names_it).cloned().unwrap_or_default(), "Write them to a temporary folder")
                }
            };
            let text = format!(
                "in a fresh clone, the project's own commands leave files that git does not ignore: {}. {remedy}",
                clip(&new.join(", "), 500)
            );
            findings.push(Finding { file, ..Finding::new(FindingKind::FreshClone, text) });
        }
        Ok(findings)
    }

    /// Undoes all that `litter` would find. False if there was nothing.
    pub(super) fn tidy(&self) -> Result<bool> {
        let (changed, new) = self.status()?;
        new.iter().try_for_each(|path| self.clone.tree.remove(path))?;
        self.project.store.export(&changed, &self.clone.tree)?;
        Ok(!changed.is_empty() || !new.is_empty())
    }

    /// The files that are no longer as they were, and the new ones that are not ignored.
    fn status(&self) -> Result<(Files, Vec<String>)> {
        let (tree, rules) = (&self.clone.tree, IgnoreRules::of(&self.project.store, self.files));
        let mut changed = self.files.clone();
        changed.retain(|path, blob| tree.blob(path).is_none_or(|now| now.with_content(*blob) != now));
        // Environments and caches come with a .gitignore of their own.
        let is_ignored = |path: &str| {
            let own_rules = format!("{path}/.gitignore");
            rules.matches(path) || tree.has(&own_rules) && !self.files.contains_key(&own_rules)
        };
        let present =
            blocking(|| tree.walk(&is_ignored))?.into_iter().map(|(path, _)| path.to_string_lossy().into_owned());
        Ok((changed, present.filter(|path| !self.files.contains_key(path)).collect()))
    }
}
