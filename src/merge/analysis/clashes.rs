//! What two modules have both taken: a name, or a job.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Code, Conflict, ConflictKind};

pub(super) fn names(code: &Code) -> Vec<Conflict> {
    let languages = &code.spec.languages;
    let (mut conflicts, mut namespaces, mut names) = (Vec::new(), HashMap::new(), HashMap::new());
    for (&file, outline) in code.outlines.iter().filter(|(_, outline)| !outline.is_conditional) {
        let Some(language) = languages.of_file(file) else { continue };
        let namespace = (language.names(), language.namespace(file));
        let is_rival = |other: &&str| code.owner(other) != code.owner(file);
        if !language.files_share_namespaces() {
            conflicts.extend(namespaces.insert(namespace, file).filter(is_rival).map(|other| {
                let sides = [file, other].map(|path| code.side(path, 1, format!("is imported as {}", namespace.1)));
                Conflict::new(
                    ConflictKind::SameName,
                    format!("{file} and {other} are imported by one name"),
                    sides,
                    "Rename one, or join them.",
                )
            }));
            continue;
        }
        for symbol in outline.symbols.iter().filter(|symbol| !["_", "init"].contains(&symbol.own_name())) {
            let Some((other, first)) = names.insert((namespace, &symbol.name), (file, symbol)) else { continue };
            // The members of two clashing types say nothing more.
            let is_news = symbol
                .name
                .split_once('.')
                .is_none_or(|(owner, _)| outline.symbols.iter().all(|own| own.name != owner));
            if is_rival(&other) && is_news {
                let description = format!("`{}` is also declared in {other}, in the same package", symbol.name);
                let sides = [code.declaration(file, symbol), code.declaration(other, first)];
                conflicts.push(Conflict::new(
                    ConflictKind::SameName,
                    description,
                    sides,
                    "Rename one. If they do the same, keep one.",
                ));
            }
        }
    }
    conflicts
}

/// Each later copy is set beside the first, once for each module.
pub(super) fn logic(code: &Code) -> Vec<Conflict> {
    let (mut conflicts, mut seen) = (Vec::new(), HashMap::new());
    let functions = code.symbols().filter(|(file, _)| !code.outlines[file].is_conditional);
    for (file, symbol, logic) in functions.filter_map(|(file, symbol)| Some((file, symbol, symbol.logic?))) {
        match seen.entry(logic) {
            Entry::Vacant(entry) => _ = entry.insert((file, symbol, vec![code.owner(file)])),
            Entry::Occupied(mut entry) if !entry.get().2.contains(&code.owner(file)) => {
                let (other, first, owners) = entry.get_mut();
                owners.push(code.owner(file));
                let description = format!("`{}` has the same logic as `{}` in {other}", symbol.name, first.name);
                let sides = [code.declaration(file, symbol), code.declaration(other, first)];
                let suggestion = "Keep one, in a module that both may import from, and call it from the other. Leave them if they are meant to part ways.";
                conflicts
                    .push(Conflict::new(ConflictKind::SemanticMerge, description, sides, suggestion).blocking(false));
            }
            Entry::Occupied(_) => {}
        }
    }
    conflicts
}
