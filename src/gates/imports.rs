//! Code may import only the packages that its manifest lists. One that is merely installed would be missing for its users.

use anyhow::Result;
use async_trait::async_trait;

use super::{Evidence, Finding, Gate, ModuleWork};
use crate::git::Folder;
use crate::journal::FindingKind;
use crate::project::{Index, Lack};
use crate::toolchain::ecosystems::{ProjectFolder, is_shipped, undeclared};
use crate::util::blocking;

/// Under `OnlyNew`, a file may go on importing what it did.
pub struct ImportsDeclared;

#[async_trait]
impl Gate<ModuleWork<'_>> for ImportsDeclared {
    fn name(&self) -> &'static str {
        "imports"
    }

    async fn check(&self, work: &ModuleWork, _: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, tree) = (work.project(), &work.copy().await?.files);
        let (spec, top) = (&project.spec, ProjectFolder::top(&project.store, tree));
        let is_checked = |path: &str| work.own.contains_key(path) && spec.languages.is_source(path) && is_shipped(path);
        let mut homes = Vec::from_iter(project.prepared_for(tree).await?.map(|prepared| prepared.home.clone()));
        homes.extend(project.tools.get().iter().map(|(_, tools)| tools.home.clone()));
        let homes = homes.iter().map(|home| Folder::create(home)).collect::<Result<Vec<_>>>()?;

        let mut lacking = Vec::new();
        for file in project.sources(&work.own, is_checked)? {
            for import in spec.languages.outline(&file).imports.iter().filter(|import| !import.is_optional) {
                let package =
                    undeclared(top, &homes, &file.0, &import.source).filter(|package| !is_planned(work, package));
                lacking.extend(package.map(|package| (file.0.clone(), import.line, package)));
            }
        }
        // The template's manifests hold nothing but what was asked for, so its other imports lead nowhere.
        if !spec.languages.has_own_layout {
            let index = blocking(|| Index::new(&spec.dir, &spec.packages, &project.store, tree, false))?;
            let ends =
                index.dead_ends.into_iter().filter(|end| matches!(end.lack, Lack::Package) && is_checked(end.file));
            lacking.extend(
                ends.filter(|end| !end.file.ends_with(".py"))
                    .map(|end| (end.file.into(), end.import.line, end.import.source)),
            );
        }
        lacking.dedup_by(|a, b| (&a.0, &a.2) == (&b.0, &b.2));
        let remedy = if spec.is_in_the_working_tree() { "list it there" } else { "call `add_package`" };
        let finding = |(file, line, package): (String, usize, String)| {
            let text = format!(
                "{file}:{line}: {package} is not among the project's dependencies at run time. Do without it, or {remedy}"
            );
            Finding { file, line, ..Finding::new(FindingKind::UndeclaredPackage, text) }
        };
        Ok(lacking.into_iter().map(finding).collect())
    }
}

/// It is the project's own, and another module writes it.
fn is_planned(work: &ModuleWork, name: &str) -> bool {
    work.project().spec.plan.owned_paths().any(|path| path.split(['/', '.']).any(|part| part == name))
}
