//! Holds the modules that a person has edited against their contracts. The others passed that check to land.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;

use super::{Code, Conflict, ConflictKind, Side};
use crate::gates::contract::{self, Breach, difference};
use crate::git::Files;
use crate::merge::MergedModule;
use crate::syntax::{Source, Symbol, SyntaxError};

pub(super) fn find(code: &Code, shared: &Files) -> Result<Vec<Conflict>> {
    let mut present: HashMap<&str, Files> = HashMap::new();
    for (path, module) in &code.owners {
        present.entry(&module.id).or_default().extend(code.files.get(*path).map(|blob| ((*path).to_owned(), *blob)));
    }
    let is_edited = |path: &str| {
        let audited = code.owners.get(path).and_then(|module| module.audited.get(path));
        ![audited, shared.get(path)].contains(&code.files.get(path))
    };
    let broken = code.outlines.iter().filter(|(path, _)| is_edited(path));
    let mut conflicts: Vec<_> =
        broken.filter_map(|(path, outline)| Some(unreadable(code, path, outline.error.as_ref()?))).collect();

    let of_module = |module: &MergedModule| {
        let own = present.get(module.id.as_str()).cloned().unwrap_or_default();
        if module.entry.contract.is_empty()
            || own.len() == module.audited.len() && !own.keys().any(|path| is_edited(path))
        {
            return Vec::new();
        }
        let sources: Vec<Source> = own
            .keys()
            .filter(|path| code.spec.languages.is_code(path))
            .map(|path| (path.clone(), code.text(path)))
            .collect();
        let breaches = contract::check(&code.spec.languages, &module.entry, &own, &sources);
        breaches.into_iter().filter_map(|breach| conflict(code, module, &breach)).collect()
    };
    conflicts.par_extend(code.modules.par_iter().flat_map_iter(of_module));
    Ok(conflicts)
}

fn unreadable(code: &Code, file: &str, error: &SyntaxError) -> Conflict {
    let sides = [code.side(file, error.line, &error.text), code.side(file, error.line, "was edited after its checks")];
    // Where there is a compiler, the suite has the last word.
    let blocks = code.spec.languages.of_file(file).is_some_and(|language| !language.is_compiled());
    Conflict::new(ConflictKind::SyntaxError, "the file does not parse".into(), sides, "Correct it.").blocking(blocks)
}

fn conflict(code: &Code, module: &MergedModule, breach: &Breach) -> Option<Conflict> {
    let file = breach.file.as_str();
    let promised = |wanted: Option<&Symbol>| Side {
        module: Some(module.id.clone()),
        file: format!("task.yaml, the contract for {file}"),
        line: wanted.map_or(1, |wanted| wanted.line),
        text: wanted.map_or("must be delivered whole", |wanted| &wanted.signature).to_owned(),
    };
    let (kind, description, found, wanted) = match &breach.kind {
        contract::BreachKind::Syntax(_) => return None,
        contract::BreachKind::NotWritten => (
            ConflictKind::SignatureMismatch,
            "the contract's file is gone".into(),
            code.side(file, 1, "does not exist"),
            None,
        ),
        contract::BreachKind::Stub(found) => (
            ConflictKind::SignatureMismatch,
            format!("`{}` is a stub", found.name),
            code.declaration(file, found),
            None,
        ),
        contract::BreachKind::Lacking { wanted, nearly: Some(found) } => (
            ConflictKind::NamingConflict,
            format!("the contract's `{}` is called `{}`", wanted.name, found.name),
            code.declaration(file, found),
            Some(wanted),
        ),
        contract::BreachKind::Lacking { wanted, nearly: None } => (
            ConflictKind::SignatureMismatch,
            format!("the contract's `{}` is gone", wanted.name),
            code.side(file, 1, format!("has no `{}`", wanted.name)),
            Some(wanted),
        ),
        contract::BreachKind::Drift { wanted, found } => (
            ConflictKind::SignatureMismatch,
            format!("`{}` has drifted: {}", found.name, difference(found, wanted)),
            code.declaration(file, found),
            Some(wanted),
        ),
    };
    let suggestion = "Make the code keep its contract. If the change is meant, edit the contract in task.yaml and run `autoknit run`, which updates its dependants.";
    Some(Conflict::new(kind, description, [found, promised(wanted)], suggestion))
}
