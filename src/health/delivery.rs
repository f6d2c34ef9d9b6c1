//! What was delivered: each module's measures, and the trace from the PRD to test results.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde::Serialize;

use super::Built;
use crate::gates::Evidence;
use crate::merge::MergedModule;
use crate::merge::trace::{Trace, TracedItem};
use crate::util::ModuleId;
use crate::util::text::words;

/// The state of what was delivered, by module and by PRD section.
#[derive(Serialize)]
pub struct DeliveryHealth {
    pub modules: Vec<Measures>,
    pub trace: Vec<TracedSection>,
    #[serde(flatten)]
    pub by_statement: Trace,
}

/// The size, tests and real dependencies of one delivered module.
#[derive(Serialize)]
pub struct Measures {
    pub id: ModuleId,
    pub name: String,
    /// Without blank lines.
    pub source_lines: usize,
    pub test_lines: usize,
    pub tests: usize,
    /// Test lines for each source line.
    pub test_density: f64,
    /// The share of its public functions and types that are documented.
    pub doc_density: f64,
    pub declared_dependencies: BTreeSet<ModuleId>,
    pub real_dependencies: BTreeSet<ModuleId>,
    pub unused_dependencies: BTreeSet<ModuleId>,
    pub undeclared_dependencies: BTreeSet<ModuleId>,
    /// Public declarations that nothing but tests mentions.
    pub unused_exports: Vec<String>,
}

/// A PRD section, and the acceptance items that cover it.
#[derive(Serialize)]
pub struct TracedSection {
    /// None for the items of modules that cover no section.
    pub section: Option<String>,
    pub items: Vec<TracedItem>,
}

impl DeliveryHealth {
    pub fn of(built: &Built) -> Self {
        let index = &built.index;
        let mut mentions: HashMap<String, usize> = HashMap::new();
        for path in index.outlines.keys().filter(|path| index.languages.is_source(path)) {
            words(&index.text(path)).for_each(|word| *mentions.entry(word.to_owned()).or_default() += 1);
        }
        let owners: HashMap<&str, &str> = built
            .modules
            .iter()
            .flat_map(|module| {
                module.files.iter().map(|path| (path.as_str(), built.state.modules[&module.id].lineage.family.as_str()))
            })
            .collect();
        let mut real: HashMap<&str, BTreeSet<ModuleId>> = HashMap::new();
        for link in &index.links {
            if let Some((_, other)) =
                owners.get(link.file).zip(owners.get(link.origin)).filter(|(own, other)| own != other)
            {
                real.entry(link.file).or_default().insert((*other).into());
            }
        }
        Self {
            modules: built.modules.iter().map(|module| measures(built, module, &real, &mentions)).collect(),
            trace: trace(built),
            by_statement: Trace::of(built.spec, built.state),
        }
    }
}

fn measures(
    built: &Built,
    module: &MergedModule,
    real: &HashMap<&str, BTreeSet<ModuleId>>,
    mentions: &HashMap<String, usize>,
) -> Measures {
    let index = &built.index;
    let (tests, sources): (Vec<&String>, Vec<&String>) =
        module.files.iter().partition(|path| index.languages.is_for_tests(path));
    let lines = |paths: &[&String]| {
        paths.iter().map(|path| index.text(path).lines().filter(|line| !line.trim().is_empty()).count()).sum::<usize>()
    };
    let ratio = |part: usize, whole: usize| (100.0 * part as f64 / whole.max(1) as f64).round() / 100.0;
    let public: Vec<_> = sources
        .iter()
        .filter_map(|path| index.outlines.get(path.as_str()))
        .flat_map(|outline| &outline.symbols)
        .filter(|symbol| symbol.is_public)
        .collect();
    let documentable: Vec<_> = public.iter().filter(|symbol| symbol.is_function || symbol.is_type).collect();
    let unused = public
        .iter()
        .filter(|symbol| !symbol.is_member() && symbol.name != "main" && mentions.get(&symbol.name) == Some(&1));

    let family = &built.state.modules[&module.id].lineage.family;
    let declared: BTreeSet<ModuleId> = built.state.modules[family].node.dependencies.iter().cloned().collect();
    let real: BTreeSet<ModuleId> =
        module.files.iter().filter_map(|path| real.get(path.as_str())).flatten().cloned().collect();
    let (source_lines, test_lines) = (lines(&sources), lines(&tests));
    Measures {
        id: module.id.clone(),
        name: module.name.clone(),
        tests: Evidence::of_delivery(&built.spec.dir, &built.state.modules[&module.id]).suite.cases.len(),
        test_density: ratio(test_lines, source_lines),
        doc_density: ratio(documentable.iter().filter(|symbol| !symbol.purpose.is_empty()).count(), documentable.len()),
        unused_dependencies: &declared - &real,
        undeclared_dependencies: &real - &declared,
        unused_exports: unused.map(|symbol| symbol.name.clone()).collect(),
        declared_dependencies: declared,
        real_dependencies: real,
        source_lines,
        test_lines,
    }
}

/// A section leads to the items of the modules that cover it. One that no module covers has none.
fn trace(built: &Built) -> Vec<TracedSection> {
    let prd = &built.spec.prd;
    let mut sections: IndexMap<Option<String>, Vec<TracedItem>> =
        prd.titles().map(|title| (Some(title.to_owned()), Vec::new())).collect();
    let mut shown: BTreeSet<Option<String>> =
        prd.uncovered_titles(&built.spec.plan.covered_titles()).into_iter().map(Some).collect();
    for state in built.state.modules.values().filter(|module| module.children.is_empty()) {
        let (module, evidence) = (built.spec.module(state), Evidence::of_delivery(&built.spec.dir, state));
        let item = |item| TracedItem::of(state, &evidence, item);
        let titles = module.covers.iter().flat_map(|title| prd.titles_named(title)).map(|title| Some(title.to_owned()));
        for title in titles.chain(module.covers.is_empty().then_some(None)) {
            shown.insert(title.clone());
            sections.entry(title).or_default().extend(module.acceptance.iter().map(item));
        }
    }
    sections
        .into_iter()
        .filter(|(title, _)| shown.contains(title))
        .map(|(section, items)| TracedSection { section, items })
        .collect()
}
