//! Code may import only the packages that its manifest lists. One that is merely installed would be missing for its users.

use anyhow::Result;
use async_trait::async_trait;

use super::{Evidence, Finding, Gate, ModuleWork};
use crate::journal::FindingKind;
use crate::toolchain::ecosystems::ProjectFolder;

/// Code in these is for the project's developers, who have its development packages.
const NOT_SHIPPED: [&str; 8] = ["docs", "doc", "scripts", "tools", "examples", "benchmarks", "bench", "noxfile.py"];

/// For an existing repository. Under `OnlyNew`, a file may go on importing what it did.
pub struct ImportsDeclared;

#[async_trait]
impl Gate<ModuleWork<'_>> for ImportsDeclared {
    fn name(&self) -> &'static str {
        "imports"
    }

    async fn check(&self, work: &ModuleWork, _: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, mut findings) = (work.project(), Vec::new());
        let Some(existing) = &project.existing else { return Ok(findings) };
        let (prepared, languages) = (project.prepared(existing).await?, &project.spec.languages);
        let manifests = project.complete(super::subjects::on_top(&work.upstream, &work.own))?;
        let is_shipped =
            |path: &str| languages.is_source(path) && !path.split('/').any(|name| NOT_SHIPPED.contains(&name));
        for file in project.sources(&work.own, is_shipped)? {
            let mut imports = languages.outline(&file).imports;
            imports.dedup_by(|a, b| a.source == b.source);
            for import in imports.iter().filter(|import| !import.is_optional) {
                let Some(package) =
                    prepared.undeclared(ProjectFolder::top(&project.store, &manifests), &file.0, &import.source)
                else {
                    continue;
                };
                let text = format!(
                    "{}:{}: {package} is not among the project's dependencies at run time. Do without it, or call `add_package`",
                    file.0, import.line
                );
                findings.push(Finding {
                    file: file.0.clone(),
                    line: import.line,
                    ..Finding::new(FindingKind::UndeclaredPackage, text)
                });
            }
        }
        Ok(findings)
    }
}
