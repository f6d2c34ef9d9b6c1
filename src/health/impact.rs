//! What a change to one file, folder or declaration could reach, by the real imports.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::Built;
use crate::config::Settings;
use crate::gates::contract::is_spelt_alike;
use crate::planner::estimate::Estimate;
use crate::planner::radius::tokens_to_rework;
use crate::spec::Pattern;
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::money::Usd;
use crate::util::text::words;

/// What a change to a file, folder or declaration would reach.
#[derive(Serialize)]
pub struct Impact {
    pub target: String,
    pub defined_in: BTreeSet<String>,
    /// Source that uses it, and source that only builds on that.
    pub direct: BTreeSet<String>,
    pub indirect: BTreeSet<String>,
    /// The declarations whose code names it.
    pub symbols: BTreeSet<String>,
    pub tests: BTreeSet<String>,
    /// Reworked if its interface changes, and then those that are only tested again.
    pub modules: BTreeSet<ModuleId>,
    pub retested: BTreeSet<ModuleId>,
    pub estimated_tokens: u64,
    pub estimated_usd: Option<Usd>,
}

impl Impact {
    pub fn of(built: &Built, target: &str, settings: &Settings) -> Result<Self> {
        let (index, languages) = (&built.index, built.index.languages);
        let pattern = Pattern::from(target.trim_start_matches("merged/"));
        let paths: BTreeSet<&str> =
            index.files.keys().map(String::as_str).filter(|path| pattern.matches(path)).collect();
        let wanted = target.replace("::", ".");
        let is_meant = |path: &str, symbol: &crate::syntax::Symbol| match paths.is_empty() {
            true => symbol.name == wanted || symbol.own_name() == wanted,
            false => paths.contains(path) && symbol.is_public && !symbol.is_member(),
        };
        let (origins, names): (BTreeSet<&str>, BTreeSet<&str>) = index
            .symbols()
            .filter(|(path, symbol)| is_meant(path, symbol))
            .map(|(path, symbol)| (path, symbol.own_name()))
            .unzip();
        let origins = &origins | &paths;
        if origins.is_empty() {
            let near = index.symbols().find(|(_, symbol)| is_spelt_alike(symbol.own_name(), target));
            let next_step = near.map_or(
                "Give a path in the repository, or a name such as `load` or `Store.load`.".into(),
                |(_, symbol)| format!("Did you mean {}?", symbol.name),
            );
            return Err(Exit::BadInput.because(format!("no file or declaration is called {target}"), next_step));
        }

        // Files that share a namespace need no import to use each other.
        let namespace = |path: &'_ str| {
            languages
                .of_file(path)
                .filter(|language| language.files_share_namespaces())
                .map(|_| path.rsplit_once('/').unwrap_or_default().0.to_owned())
        };
        let (importers, mut reached, mut open) = (index.importers(), origins.clone(), Vec::from_iter(origins.clone()));
        let mut first_ring: BTreeSet<&str> = BTreeSet::new();
        while let Some(file) = open.pop() {
            let neighbours =
                index.outlines.keys().filter(|other| namespace(file).is_some() && namespace(other) == namespace(file));
            let users: Vec<&str> = importers.get(file).into_iter().flatten().chain(neighbours).copied().collect();
            first_ring.extend(
                users
                    .iter()
                    .filter(|user| paths.contains(file) && importers.get(file).is_some_and(|all| all.contains(*user))),
            );
            open.extend(users.into_iter().filter(|user| reached.insert(user)));
        }
        let names_it = |text: &str| words(text).any(|word| names.contains(word));
        let direct: BTreeSet<&str> = reached
            .iter()
            .copied()
            .filter(|file| first_ring.contains(file) || origins.contains(file) || names_it(&index.text(file)))
            .collect();
        let code: Vec<_> = direct.iter().map(|file| ((*file).to_owned(), index.text(file))).collect();
        let symbols =
            code.iter().filter(|(path, _)| languages.is_source(path)).flat_map(|file| languages.outline(file).symbols);

        let owners = |files: &BTreeSet<&str>| -> BTreeSet<ModuleId> {
            files.iter().filter_map(|file| built.owner(file)).map(|module| module.id.clone()).collect()
        };
        let (modules, source) = (owners(&direct), |files: BTreeSet<&str>| {
            files.into_iter().filter(|file| !languages.is_for_tests(file)).map(String::from).collect()
        });
        let below = built
            .modules
            .iter()
            .filter(|module| modules.iter().any(|id| module.upstream.contains(id)))
            .map(|module| module.id.clone());
        let reworked = built.modules.iter().filter(|module| modules.contains(&module.id));
        let estimate: Estimate = reworked
            .map(|module| {
                let code_bytes = module.files.iter().map(|path| index.text(path).len()).sum();
                tokens_to_rework(built.spec, &module.entry, code_bytes)
            })
            .sum();
        Ok(Self {
            target: target.to_owned(),
            direct: source(&direct - &origins),
            indirect: source(&reached - &direct),
            symbols: symbols
                .filter(|symbol| !names.contains(symbol.own_name()) && names_it(&symbol.source))
                .map(|symbol| symbol.name)
                .collect(),
            tests: reached
                .iter()
                .filter(|file| languages.is_test(file) && languages.is_for_tests(file))
                .map(|file| (*file).to_owned())
                .collect(),
            retested: &below.collect::<BTreeSet<_>>() - &modules,
            estimated_tokens: estimate.total(),
            estimated_usd: estimate.cost(settings),
            defined_in: origins.into_iter().map(String::from).collect(),
            modules,
        })
    }
}
