//! The imports between modules, and those that lead nowhere.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde::Serialize;

use super::{Code, Conflict, ConflictKind};
use crate::gates::contract::is_spelt_alike;
use crate::project::{DeadEnd, Lack};
use crate::util::ModuleId;
use crate::util::text::clip;

/// The modules that one module was planned to use, and those that it does.
#[derive(Debug, Serialize)]
pub struct Wiring {
    pub module: ModuleId,
    /// As the plan has it.
    pub declared: Vec<ModuleId>,
    /// As the code has it.
    pub requires: BTreeSet<ModuleId>,
    pub imports: Vec<ModuleImport>,
}

/// An import that crosses from one module to another.
#[derive(Debug, Serialize)]
pub struct ModuleImport {
    pub file: String,
    pub line: usize,
    pub from_module: ModuleId,
    pub from_file: String,
    /// Empty when the file or package is imported whole.
    pub names: Vec<String>,
}

pub(super) fn read(code: &Code) -> (Vec<Wiring>, Vec<Conflict>) {
    let mut conflicts: Vec<Conflict> = code.dead_ends.iter().map(|dead_end| unresolved(code, dead_end)).collect();
    conflicts.dedup_by(|a, b| a.file == b.file && a.description == b.description);
    let mut wires: IndexMap<(&str, &str), ModuleImport> = IndexMap::new();
    for link in &code.links {
        let Some(other) =
            code.owner(link.origin).filter(|other| code.owner(link.file).is_some_and(|own| own != *other))
        else {
            continue;
        };
        let new = || ModuleImport {
            file: link.file.into(),
            line: link.line,
            from_module: other.into(),
            from_file: link.origin.into(),
            names: Vec::new(),
        };
        let names = &mut wires.entry((link.file, link.origin)).or_insert_with(new).names;
        names.extend(link.name.clone().filter(|name| !names.contains(name)));
    }
    let mut by_module: HashMap<&str, Vec<ModuleImport>> = HashMap::new();
    wires
        .into_iter()
        .for_each(|((file, _), wire)| by_module.entry(code.owner(file).unwrap_or_default()).or_default().push(wire));

    let wiring = code.modules.iter().map(|module| {
        let imports = by_module.remove(module.id.as_str()).unwrap_or_default();
        let mut requires = BTreeSet::new();
        for wire in imports.iter().filter(|wire| requires.insert(wire.from_module.clone())) {
            // In an existing repository, files imported each other before any plan said so.
            if !module.upstream.contains(&wire.from_module) && !code.spec.is_a_change() {
                conflicts.push(undeclared(code, &module.id, wire));
            }
        }
        Wiring { module: module.id.clone(), declared: module.dependencies.clone(), requires, imports }
    });
    (wiring.collect(), conflicts)
}

fn undeclared(code: &Code, module: &str, wire: &ModuleImport) -> Conflict {
    let (other, what) = (&wire.from_module, Some(wire.names.join(", ")).filter(|names| !names.is_empty()));
    let sides = [
        code.side(&wire.file, wire.line, format!("imports {}", what.as_ref().unwrap_or(&wire.from_file))),
        code.side(&wire.from_file, 1, format!("is {other}'s")),
    ];
    let suggestion = format!("Add {other} to the `dependencies` of {module} in task.yaml, or remove the import.");
    Conflict::new(
        ConflictKind::UndeclaredDependency,
        format!("{module} imports from {other}, which it does not depend on"),
        sides,
        suggestion,
    )
    .blocking(false)
}

fn unresolved(code: &Code, DeadEnd { file, import, lack }: &DeadEnd) -> Conflict {
    let line = code.text(file).lines().nth(import.line - 1).unwrap_or_default().trim().to_owned();
    let (source, importer) = (&import.source, code.side(file, import.line, clip(&line, 200)));
    let (respell, correct) = (
        "Use one spelling in both places: the contract's, if it has one.",
        "Correct the import, or add what it names.",
    );
    let (kind, description, other, suggestion) = match lack {
        Lack::Package => (
            ConflictKind::UnresolvedImport,
            format!("`{source}` is not in the repository, the standard library or the plan's packages"),
            code.side("task.yaml", 1, format!("declares no package for `{source}`")),
            "Do without it, or list it under `environment.packages` in task.yaml.",
        ),
        Lack::File(path) => {
            let is_near = |other: &&String| {
                ['.', '/'].iter().filter_map(|end| other.rsplit_once(*end)).any(|(name, _)| is_spelt_alike(name, path))
            };
            match code.files.keys().find(is_near) {
                Some(near) => (
                    ConflictKind::NamingConflict,
                    format!("`{source}` does not exist, but {near} does"),
                    code.side(near, 1, "exists"),
                    respell,
                ),
                None => (
                    ConflictKind::UnresolvedImport,
                    format!("`{source}` does not exist"),
                    code.side(path, 1, "does not exist"),
                    correct,
                ),
            }
        }
        Lack::Name(files, name) => {
            let outlines = files.iter().filter_map(|path| code.outlines.get_key_value(path));
            let mut symbols =
                outlines.flat_map(|(path, outline)| outline.symbols.iter().map(move |symbol| (path, symbol)));
            match symbols.find(|(_, symbol)| is_spelt_alike(&symbol.name, name)) {
                Some((path, near)) => (
                    ConflictKind::NamingConflict,
                    format!("`{name}` is imported, but {path} calls it `{}`", near.name),
                    code.declaration(path, near),
                    respell,
                ),
                None => (
                    ConflictKind::UnresolvedImport,
                    format!("`{name}` is not in `{source}`"),
                    code.side(files[0], 1, format!("has no `{name}`")),
                    correct,
                ),
            }
        }
    };
    // Tests are judged by running them, and may arrange their own imports.
    Conflict::new(kind, description, [importer, other], suggestion).blocking(!code.languages.is_for_tests(file))
}
