//! What the modules are to each other, read from their code with no model and nothing run.

mod clashes;
mod conflict;
mod drift;
mod wiring;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;

pub use conflict::{Conflict, ConflictKind, Side};
pub use wiring::Wiring;

use super::MergedModule;
use crate::git::{Files, Store};
use crate::project::{Base, Index, Spec};
use crate::syntax::Symbol;
use crate::util::ModuleId;

/// How the merged modules fit together.
#[derive(Debug, Default, Serialize)]
pub struct MergeAnalysis {
    pub skeleton: Vec<SkeletonEntry>,
    #[serde(skip)]
    pub interfaces: Vec<Interface>,
    pub wiring: Vec<Wiring>,
    pub conflicts: Vec<Conflict>,
}

/// A path of the merged repository, and where it comes from.
#[derive(Debug, Serialize)]
pub struct SkeletonEntry {
    pub target_path: String,
    /// None for what the program or a person wrote.
    pub source_module: Option<ModuleId>,
    pub kind: &'static str,
}

/// What one module offers to the others.
#[derive(Debug, Serialize)]
pub struct Interface {
    pub module: ModuleId,
    pub name: String,
    pub deps: Vec<ModuleId>,
    pub exports: Vec<Export>,
}

/// A public declaration.
#[derive(Debug, Serialize)]
pub struct Export {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub signature: String,
    pub purpose: String,
}

/// A repository with its code read, and who owns it.
struct Code<'a> {
    spec: &'a Spec,
    modules: &'a [MergedModule],
    index: Index<'a>,
    owners: HashMap<&'a str, &'a MergedModule>,
}

impl<'a> std::ops::Deref for Code<'a> {
    type Target = Index<'a>;

    fn deref(&self) -> &Index<'a> {
        &self.index
    }
}

/// `files` includes the shared ones. With `keep`, what was parsed is cached for the next time.
pub fn analyse(
    spec: &Spec,
    store: &Store,
    base: &Base,
    modules: &[MergedModule],
    files: &Files,
    keep: bool,
) -> Result<MergeAnalysis> {
    let mut owners: HashMap<&str, &MergedModule> = HashMap::new();
    owners.extend(modules.iter().flat_map(|module| module.content.keys().map(move |path| (path.as_str(), module))));
    let shared =
        spec.generated_files(store, &modules.iter().flat_map(|module| module.content.clone()).collect(), &[], &[])?;
    for path in files.keys().filter(|path| !shared.contains_key(*path) && base.files.get(*path) != files.get(*path)) {
        if !owners.contains_key(path.as_str()) {
            owners.extend(
                modules
                    .iter()
                    .find(|module| spec.may_deliver(&module.entry, path))
                    .map(|module| (path.as_str(), module)),
            );
        }
    }
    let code = Code { spec, modules, index: Index::new(&spec.dir, &spec.packages, store, files, keep)?, owners };

    let (wiring, mut conflicts) = wiring::read(&code);
    conflicts.extend(drift::find(&code, &shared)?);
    conflicts.extend(clashes::names(&code).into_iter().chain(clashes::logic(&code)));
    // What an existing repository already had is not this task's to settle.
    let is_old = |side: &Side| {
        base.files.contains_key(&side.file)
            && base.text(store, &side.file).contains(side.text.split('(').next().unwrap_or_default())
    };
    conflicts.retain(|conflict| {
        let [own, other] = &conflict.sides;
        conflict.kind == ConflictKind::SignatureMismatch
            || !(is_old(own) && (is_old(other) || other.module.is_none())
                || spec.is_a_change() && conflict.module_refs.is_empty())
    });
    conflicts.sort_by(|a, b| (a.kind, &a.file, a.line).cmp(&(b.kind, &b.file, b.line)));
    let mut by_module = code.files_by_module();
    by_module.entry(None).or_default().retain(|path| !spec.is_a_change() || !base.files.contains_key(*path));
    let interfaces =
        modules.iter().map(|module| code.interface(module, &by_module[&Some(module.id.as_str())])).collect();
    Ok(MergeAnalysis { skeleton: code.skeleton(&by_module), interfaces, wiring, conflicts })
}

impl<'a> Code<'a> {
    fn owner(&self, path: &str) -> Option<&'a str> {
        self.owners.get(path).map(|module| module.id.as_str())
    }

    fn side(&self, file: &str, line: usize, text: impl Into<String>) -> Side {
        Side { module: self.owner(file).map(ModuleId::from), file: file.to_owned(), line, text: text.into() }
    }

    fn declaration(&self, file: &str, symbol: &Symbol) -> Side {
        self.side(file, symbol.line, &symbol.signature)
    }

    fn files_by_module(&self) -> HashMap<Option<&'a str>, Vec<&'a str>> {
        let ids = self.modules.iter().map(|module| Some(module.id.as_str())).chain([None]);
        let mut by_module: HashMap<_, Vec<&str>> = ids.map(|id| (id, Vec::new())).collect();
        self.files.keys().for_each(|path| by_module.entry(self.owner(path)).or_default().push(path));
        by_module
    }

    /// The shared files, then each module's, in dependency order. A folder comes before its first file.
    fn skeleton(&self, by_module: &HashMap<Option<&str>, Vec<&str>>) -> Vec<SkeletonEntry> {
        let (mut entries, mut folders) = (Vec::new(), HashSet::new());
        for module in [None].into_iter().chain(self.modules.iter().map(|module| Some(module.id.as_str()))) {
            let entry = |path: &str, kind| SkeletonEntry {
                target_path: path.to_owned(),
                source_module: module.map(ModuleId::from),
                kind,
            };
            for path in &by_module[&module] {
                let new_folders =
                    path.match_indices('/').map(|(end, _)| &path[..end]).filter(|folder| folders.insert(*folder));
                entries.extend(new_folders.map(|folder| entry(folder, "dir")).chain([entry(path, "file")]));
            }
        }
        entries
    }

    fn interface(&self, module: &MergedModule, files: &[&str]) -> Interface {
        let sources = files.iter().filter(|path| !self.spec.languages.is_for_tests(path));
        let symbols = sources.filter_map(|path| self.outlines.get_key_value(path)).flat_map(|(path, outline)| {
            outline.symbols.iter().filter(|symbol| symbol.is_public).map(|symbol| Export {
                name: symbol.name.clone(),
                file: (*path).to_owned(),
                line: symbol.line,
                signature: symbol.signature.clone(),
                purpose: symbol.purpose.clone(),
            })
        });
        let (id, name, deps) = (module.id.clone(), module.name.clone(), module.dependencies.clone());
        Interface { module: id, name, deps, exports: symbols.collect() }
    }
}
