//! What a module offers its dependants, read from its real code.

use std::collections::HashSet;

use anyhow::Result;

use super::Project;
use crate::git::Files;
use crate::syntax::Symbol;
use crate::util::{CommitId, ModuleId};

/// The declarations of some files, for a prompt that has no room for their code.
pub struct Digest {
    files: Vec<(String, Vec<Symbol>)>,
}

impl Digest {
    /// The public declarations of a module's present code, without those of its contract if `beyond_contract`.
    pub fn of(project: &Project, id: &ModuleId, beyond_contract: bool) -> Result<Self> {
        let (languages, module) = (&project.spec.languages, project.module(id));
        let commits: Vec<CommitId> =
            project.journal.view(|state| state.parts(id).iter().filter_map(|part| part.commit.clone()).collect());
        let sources = project.sources(&project.files_of(&commits)?, |path| languages.is_source(path))?;
        let files = sources.into_iter().map(|file| {
            let contract = if beyond_contract { module.contract.get(&file.0) } else { None };
            let declared = contract.map(|contract| languages.contract(&file.0, contract).symbols).unwrap_or_default();
            let declared: HashSet<String> = declared.into_iter().map(|symbol| symbol.name).collect();
            let mut symbols = languages.outline(&file).symbols;
            symbols.retain(|symbol| symbol.is_public && !declared.contains(&symbol.name));
            (file.0, symbols)
        });
        Ok(Self { files: files.filter(|(_, symbols)| !symbols.is_empty()).collect() })
    }

    /// Of files in an existing repository.
    pub fn of_files(project: &Project, files: &Files) -> Result<Self> {
        let languages = &project.spec.languages;
        let sources = project.sources(files, |path| languages.is_source(path))?.into_iter();
        let files = sources.map(|file| (languages.outline(&file).symbols, file.0));
        let public =
            files.map(|(symbols, path)| (path, Vec::from_iter(symbols.into_iter().filter(|symbol| symbol.is_public))));
        Ok(Self { files: public.filter(|(_, symbols)| !symbols.is_empty()).collect() })
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&str, &str) -> bool) {
        self.files.iter_mut().for_each(|(path, symbols)| symbols.retain(|symbol| is_wanted(path, &symbol.name)));
        self.files.retain(|(_, symbols)| !symbols.is_empty());
    }

    /// For each file the import line, then a line for each declaration.
    pub fn render(&self, project: &Project) -> String {
        let mut lines = Vec::new();
        for (path, symbols) in &self.files {
            let mut names: Vec<&str> = symbols.iter().filter_map(|symbol| symbol.name.split('.').next()).collect();
            names.dedup();
            lines.push(project.spec.packages.import_line(path, &names).unwrap_or_else(|| path.clone()));
            lines.extend(symbols.iter().map(|symbol| {
                let owner = symbol.name.rsplit_once('.').map(|(owner, _)| format!("in {owner}: ")).unwrap_or_default();
                let purpose =
                    if symbol.purpose.is_empty() { String::new() } else { format!(" — {}", symbol.purpose) };
                format!("  {owner}{}{purpose}", symbol.signature)
            }));
        }
        lines.join("\n")
    }
}
