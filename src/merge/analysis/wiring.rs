//! Follows every import to the module that it leads to, or finds that it leads nowhere.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::{Code, Conflict, Kind, Side};
use crate::base::text::words;
use crate::checks::contract::is_spelt_alike;
use crate::language::{Import, Outline, Symbol, Target};

#[derive(Debug, Serialize)]
pub struct Wiring {
    pub module: String,
    /// As the plan has it.
    pub declared: Vec<String>,
    /// As the code has it.
    pub requires: BTreeSet<String>,
    pub imports: Vec<Wire>,
}

#[derive(Debug, Serialize)]
pub struct Wire {
    pub file: String,
    pub line: usize,
    pub from_module: String,
    pub from_file: String,
    /// Empty when the file or package is imported whole.
    pub names: Vec<String>,
}

pub(super) fn read(code: &Code) -> (Vec<Wiring>, Vec<Conflict>) {
    let (paths, text) = (code.files.keys().map(String::as_str).collect(), |path: &str| code.text(path));
    let mut follower =
        Follower { code, wires: IndexMap::new(), conflicts: Vec::new(), names: HashMap::new(), words: HashMap::new() };
    let languages = &code.spec.languages;
    for language in languages.iter() {
        let tree = languages.tree(language, &paths, &text);
        let resolve = language.resolver(&tree);
        for (file, outline) in code.outlines.iter().filter(|(path, _)| language.is_code(path)) {
            outline.imports.iter().for_each(|import| follower.follow(file, import, resolve(file, import)));
        }
    }
    let Follower { wires, mut conflicts, .. } = follower;
    let mut by_module: HashMap<&str, Vec<Wire>> = HashMap::new();
    wires
        .into_iter()
        .for_each(|((file, _), wire)| by_module.entry(code.owner(file).unwrap_or_default()).or_default().push(wire));

    let wiring = code.modules.iter().map(|module| {
        let imports = by_module.remove(module.id.as_str()).unwrap_or_default();
        let mut requires = BTreeSet::new();
        for wire in imports.iter().filter(|wire| requires.insert(wire.from_module.clone())) {
            conflicts
                .extend((!module.upstream.contains(&wire.from_module)).then(|| undeclared(code, &module.id, wire)));
        }
        Wiring { module: module.id.clone(), declared: module.dependencies.clone(), requires, imports }
    });
    (wiring.collect(), conflicts)
}

fn undeclared(code: &Code, module: &str, wire: &Wire) -> Conflict {
    let (other, what) = (&wire.from_module, Some(wire.names.join(", ")).filter(|names| !names.is_empty()));
    let sides = [
        code.side(&wire.file, wire.line, format!("imports {}", what.as_ref().unwrap_or(&wire.from_file))),
        code.side(&wire.from_file, 1, format!("is {other}'s")),
    ];
    let suggestion = format!("Add {other} to the `dependencies` of {module} in task.yaml, or remove the import.");
    Conflict::new(
        Kind::UndeclaredDependency,
        format!("{module} imports from {other}, which it does not depend on"),
        sides,
        suggestion,
    )
    .blocking(false)
}

struct Follower<'a> {
    code: &'a Code<'a>,
    /// By importing and imported file.
    wires: IndexMap<(&'a str, &'a str), Wire>,
    conflicts: Vec<Conflict>,
    names: HashMap<&'a str, HashSet<&'a str>>,
    words: HashMap<&'a str, HashSet<String>>,
}

impl<'a> Follower<'a> {
    fn follow<'t>(&mut self, file: &'a str, import: &Import, target: Target<'t>) {
        match target {
            Target::Outside => {}
            Target::Missing(_) if import.is_optional => {}
            Target::Missing(path) => self.report(file, self.missing_file(file, import, path)),
            Target::Files(files, name) => {
                let files: Vec<&'a str> =
                    files.iter().filter_map(|path| Some(self.code.files.get_key_value(*path)?.0.as_str())).collect();
                let origin = match &name {
                    Some(name) => self.origin(&files, name),
                    None => files.first().copied(),
                };
                match (origin, name) {
                    (Some(origin), name) => self.wire(file, import.line, origin, name),
                    (None, Some(name)) if !import.is_optional => {
                        self.report(file, self.missing_name(file, import, &files, &name))
                    }
                    _ => {}
                }
            }
        }
    }

    /// A name that a file so much as mentions may be bound in a way that is not read here.
    fn origin(&mut self, files: &[&'a str], name: &str) -> Option<&'a str> {
        let code = self.code;
        let outlines = || files.iter().filter_map(|path| Some((*path, code.outlines.get(path)?)));
        let offered = |outline: &'a Outline| {
            let imported = outline.imports.iter().filter_map(Import::local_name);
            outline.symbols.iter().map(|symbol| symbol.name.as_str()).chain(imported).collect()
        };
        let declares = |(path, outline): &(&'a str, &'a Outline)| {
            self.names.entry(path).or_insert_with(|| offered(outline)).contains(name)
        };
        let declaring = outlines().find(declares);
        let may_offer = |(path, outline): &(&'a str, &Outline)| {
            let all_words = || words(&code.text(path)).map(String::from).collect();
            outline.is_open
                || outline.error.is_some()
                || !words(name).eq([name])
                || name.starts_with("__")
                || self.words.entry(path).or_insert_with(all_words).contains(name)
        };
        declaring.or_else(|| outlines().find(may_offer)).map(|(path, _)| path)
    }

    fn wire(&mut self, file: &'a str, line: usize, origin: &'a str, name: Option<String>) {
        let Some(other) =
            self.code.owner(origin).filter(|other| self.code.owner(file).is_some_and(|own| own != *other))
        else {
            return;
        };
        let new =
            || Wire { file: file.into(), line, from_module: other.into(), from_file: origin.into(), names: Vec::new() };
        let names = &mut self.wires.entry((file, origin)).or_insert_with(new).names;
        names.extend(name.filter(|name| !names.contains(name)));
    }

    /// Tests are judged by running them, and may arrange their own imports.
    fn report(&mut self, file: &str, conflict: Conflict) {
        let is_repeat =
            self.conflicts.last().is_some_and(|last| last.file == file && last.description == conflict.description);
        self.conflicts.extend((!is_repeat).then(|| conflict.blocking(!self.code.spec.languages.is_for_tests(file))));
    }

    fn importer(&self, file: &str, import: &Import) -> Side {
        let line = self.code.text(file).lines().nth(import.line - 1).unwrap_or_default().trim().to_owned();
        self.code.side(file, import.line, crate::base::text::clip(&line, 200))
    }

    fn missing_file(&self, file: &str, import: &Import, path: Option<String>) -> Conflict {
        let (source, importer) = (&import.source, self.importer(file, import));
        let Some(path) = path else {
            let sides = [
                importer,
                Side {
                    module: None,
                    file: "task.yaml".into(),
                    line: 1,
                    text: format!("declares no package for `{source}`"),
                },
            ];
            let description =
                format!("`{source}` is not in the repository, the standard library or the plan's packages");
            return Conflict::new(
                Kind::UnresolvedImport,
                description,
                sides,
                "Do without it, or list it under `environment.packages` in task.yaml.",
            );
        };
        let stem = |other: &'a String| other.rsplit_once('.').map_or(other.as_str(), |(stem, _)| stem);
        let folder = |other: &'a String| other.rsplit_once('/').map_or("", |(folder, _)| folder);
        match self
            .code
            .files
            .keys()
            .find(|other| [stem(other), folder(other)].iter().any(|name| is_spelt_alike(name, &path)))
        {
            Some(near) => {
                let description = format!("`{source}` does not exist, but {near} does");
                Conflict::new(
                    Kind::NamingConflict,
                    description,
                    [importer, self.code.side(near, 1, "exists")],
                    "Use one spelling in both places.",
                )
            }
            None => {
                let sides = [importer, self.code.side(&path, 1, "does not exist")];
                Conflict::new(
                    Kind::UnresolvedImport,
                    format!("`{source}` does not exist"),
                    sides,
                    "Correct the import, or add what it names.",
                )
            }
        }
    }

    fn missing_name(&self, file: &str, import: &Import, files: &[&'a str], name: &str) -> Conflict {
        let importer = self.importer(file, import);
        let symbols = files.iter().filter_map(|path| Some((*path, self.code.outlines.get(path)?)));
        let mut symbols = symbols.flat_map(|(path, outline)| outline.symbols.iter().map(move |symbol| (path, symbol)));
        let is_near = |(_, symbol): &(&str, &Symbol)| is_spelt_alike(&symbol.name, name);
        match symbols.find(is_near) {
            Some((path, near)) => {
                let description = format!("`{name}` is imported, but {path} calls it `{}`", near.name);
                Conflict::new(
                    Kind::NamingConflict,
                    description,
                    [importer, self.code.declaration(path, near)],
                    "Use one spelling in both places: the contract's, if it has one.",
                )
            }
            None => {
                let sides = [importer, self.code.side(files[0], 1, format!("has no `{name}`"))];
                Conflict::new(
                    Kind::UnresolvedImport,
                    format!("`{name}` is not in `{}`", import.source),
                    sides,
                    "Correct the import, or add what it names.",
                )
            }
        }
    }
}
