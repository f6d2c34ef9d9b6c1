//! Every declaration of the contract exists with its signature, and nothing is a stub.

use std::collections::HashMap;

use anyhow::Result;
use async_trait::async_trait;

use super::{Evidence, Finding, Gate, ModuleWork};
use crate::git::Files;
use crate::journal::FindingKind;
use crate::spec::Module;
use crate::syntax::{Import, Languages, Outline, Source, Symbol, SyntaxError};
use crate::util::blocking;

const MAX_ANCESTORS: usize = 32;
/// How a contract says that a function is meant to be empty.
const MEANT_TO_BE_EMPTY: [&str; 5] = ["no-op", "does nothing", "do nothing", "overrid", "subclass"];

/// Compares the code's declarations with the contract's.
pub struct ContractKept;

#[async_trait]
impl Gate<ModuleWork<'_>> for ContractKept {
    fn name(&self) -> &'static str {
        "contract"
    }

    async fn check(&self, work: &ModuleWork, _: &mut Evidence) -> Result<Vec<Finding>> {
        let code = work.own_code()?;
        let breaches = blocking(|| check(&work.project().spec.languages, &work.module, &work.own, &code));
        Ok(breaches.iter().map(Finding::from).collect())
    }
}

impl From<&Breach> for Finding {
    fn from(breach: &Breach) -> Self {
        let (kind, line) = match &breach.kind {
            BreachKind::NotWritten | BreachKind::Lacking { .. } => (FindingKind::ContractBreach, 0),
            BreachKind::Drift { found, .. } => (FindingKind::ContractBreach, found.line),
            BreachKind::Syntax(error) => (FindingKind::SyntaxError, error.line),
            BreachKind::Stub(symbol) => (FindingKind::Stub, symbol.line),
        };
        Self { file: breach.file.clone(), line, ..Self::new(kind, breach.to_string()) }
    }
}

/// One way in which a file falls short of its contract.
pub struct Breach {
    pub file: String,
    pub kind: BreachKind,
}

/// How a file fails its contract.
pub enum BreachKind {
    NotWritten,
    Syntax(SyntaxError),
    /// With what the file declares under nearly that name.
    Lacking {
        wanted: Symbol,
        nearly: Option<Symbol>,
    },
    Drift {
        wanted: Symbol,
        found: Symbol,
    },
    Stub(Symbol),
}

impl std::fmt::Display for Breach {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let file = &self.file;
        match &self.kind {
            BreachKind::NotWritten => write!(formatter, "{file} is in the contract but was not written"),
            BreachKind::Syntax(error) => write!(formatter, "{file}: {error}"),
            BreachKind::Lacking { wanted, .. } => {
                write!(formatter, "{file} lacks {} of the contract: `{}`", wanted.name, wanted.signature)
            }
            BreachKind::Drift { wanted, found } => {
                write!(
                    formatter,
                    "{file}:{}: the signature of {} differs: {}",
                    found.line,
                    found.name,
                    difference(found, wanted)
                )
            }
            BreachKind::Stub(symbol) => write!(formatter, "{file}:{}: {} is a stub", symbol.line, symbol.name),
        }
    }
}

pub fn check(languages: &Languages, module: &Module, own: &Files, code: &[Source]) -> Vec<Breach> {
    let breach = |file: &str, kind| Breach { file: file.to_owned(), kind };
    let absent = module.contract.keys().filter(|file| !own.contains_key(*file));
    let mut breaches: Vec<Breach> = absent.map(|file| breach(file, BreachKind::NotWritten)).collect();
    let mut files: Vec<(&str, Outline)> = code.iter().map(|file| (file.0.as_str(), languages.outline(file))).collect();
    // A compiler knows more of its language than a grammar does, and says more.
    let is_compiled = |path: &str| languages.of_file(path).is_some_and(|language| language.is_compiled());
    let broken = files.extract_if(.., |(path, outline)| outline.error.is_some() && !is_compiled(path));
    breaches.extend(broken.filter_map(|(path, outline)| Some(breach(path, BreachKind::Syntax(outline.error?)))));
    files.retain(|(path, _)| module.contract.contains_key(*path) || !languages.is_for_tests(path));

    let all = Declarations(
        files.iter().flat_map(|(path, outline)| outline.symbols.iter().map(move |symbol| (*path, symbol))).collect(),
    );
    // Where it is written → whether the contract lets it be empty.
    let mut owed = HashMap::new();
    for (path, outline) in &files {
        let Some(contract) = module.contract.get(*path) else { continue };
        for mut wanted in languages.contract(path, contract).symbols {
            // In an existing repository a contract shows only a type's new members, each of which is checked by itself.
            if languages.has_own_layout && wanted.is_type {
                wanted.facets.retain(|(key, _)| key == "kind" || key == "type");
            }
            let Some((file, symbol)) = all.resolve(path, &wanted.name, &outline.imports) else {
                if let Some(error) = &outline.error {
                    breaches.push(breach(path, BreachKind::Syntax(error.clone())));
                    break;
                }
                // It is another module's or a package's, and is passed on. The tests show whether it is there.
                if all.is_passed_on(path, &wanted.name, &outline.imports) {
                    continue;
                }
                let nearly = outline.symbols.iter().find(|symbol| is_spelt_alike(&symbol.name, &wanted.name)).cloned();
                breaches.push(breach(path, BreachKind::Lacking { wanted, nearly }));
                continue;
            };
            owed.insert(
                (file, &symbol.name),
                MEANT_TO_BE_EMPTY.iter().any(|words| wanted.purpose.to_lowercase().contains(words)),
            );
            if !symbol.keeps(&wanted) {
                breaches.push(breach(file, BreachKind::Drift { wanted, found: symbol.clone() }));
            }
        }
    }
    for &(path, symbol) in all.0.iter().filter(|(_, symbol)| symbol.is_stub && !all.is_overridden(symbol)) {
        // An empty method that no contract asks for may be a deliberate override.
        let is_suspect = symbol.is_unwritten || symbol.is_public && !symbol.is_member() && !symbol.is_type;
        if owed.get(&(path, &symbol.name)).map_or(is_suspect, |may_be_empty| !may_be_empty) {
            breaches.push(breach(path, BreachKind::Stub(symbol.clone())));
        }
    }
    breaches
}

/// `load_user`, `loadUser` and `LoadUsers` are.
pub fn is_spelt_alike(a: &str, b: &str) -> bool {
    let bare = |name: &str| name.replace(['_', '-'], "").to_lowercase().trim_end_matches('s').to_owned();
    bare(a) == bare(b)
}

/// Every symbol of the module, with its file.
struct Declarations<'a>(Vec<(&'a str, &'a Symbol)>);

impl<'a> Declarations<'a> {
    fn find(&self, name: &str, in_file: impl Fn(&str) -> bool) -> Option<(&'a str, &'a Symbol)> {
        self.0.iter().copied().find(|(path, symbol)| symbol.name == name && in_file(path))
    }

    /// What `name` means in a file: its own declaration, one that it imports from the module, or an inherited one.
    fn resolve(&self, file: &str, name: &str, imports: &[Import]) -> Option<(&'a str, &'a Symbol)> {
        self.find(name, |path| path == file).or_else(|| match name.rsplit_once('.') {
            None => self
                .find(imports.iter().find(|import| import.local_name() == Some(name))?.name.as_ref()?, |path| {
                    path != file
                }),
            Some((class, member)) => {
                let lineage = self.lineage(self.resolve(file, class, imports)?);
                lineage
                    .into_iter()
                    .find_map(|(file, class)| self.find(&format!("{}.{member}", class.name), |path| path == file))
            }
        })
    }

    /// Whether the file imports `name`, or the type that it is a member of, from outside the module.
    fn is_passed_on(&self, file: &str, name: &str, imports: &[Import]) -> bool {
        let top = name.split('.').next().unwrap_or(name);
        imports.iter().any(|import| import.local_name() == Some(top)) && self.resolve(file, top, imports).is_none()
    }

    fn lineage(&self, class: (&'a str, &'a Symbol)) -> Vec<(&'a str, &'a Symbol)> {
        let mut lineage = vec![class];
        for next in 0..MAX_ANCESTORS {
            let Some(&(file, class)) = lineage.get(next) else { break };
            lineage.extend(
                class
                    .bases
                    .iter()
                    .filter_map(|base| self.find(base, |path| path == file).or_else(|| self.find(base, |_| true))),
            );
        }
        lineage
    }

    fn is_overridden(&self, method: &Symbol) -> bool {
        let Some((class, member)) = method.name.rsplit_once('.') else { return false };
        let mut heirs = self.0.iter().filter(|heir| {
            !heir.1.bases.is_empty() && self.lineage(**heir)[1..].iter().any(|(_, base)| base.name == class)
        });
        heirs.any(|(file, heir)| {
            self.find(&format!("{}.{member}", heir.name), |path| path == *file).is_some_and(|(_, own)| !own.is_stub)
        })
    }
}

pub fn difference(found: &Symbol, wanted: &Symbol) -> String {
    if found.signature != wanted.signature {
        return format!("the contract has `{}`, the code has `{}`", wanted.signature, found.signature);
    }
    let lacking = wanted.facets.iter().filter(|facet| !found.facets.contains(facet));
    let mut needs: Vec<String> = lacking.map(|(key, value)| format!("{key} must be `{value}`")).collect();
    if wanted.is_public && !found.is_public {
        needs.push("it must be public".to_owned());
    }
    needs.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn findings(contract: &str, code: &str, other: &str) -> usize {
        let module = Module { contract: [("src/a.py".to_owned(), contract.to_owned())].into(), ..Module::default() };
        let files = [("src/a.py".into(), code.into()), ("src/b.py".into(), other.into())];
        let plan =
            crate::spec::Plan::parse("{task: {name: t}, modules: [{id: m, name: m, objective: o, acceptance: []}]}");
        let found = check(&Languages::of(&plan.unwrap(), false), &module, &Files::new(), &files);
        found.iter().filter(|breach| !matches!(breach.kind, BreachKind::NotWritten)).count()
    }

    const STORE: &str = "class Store:\n def save(self): ...";
    const UNWRITTEN: &str = "class Store:\n def save(self): raise NotImplementedError\n";

    #[test]
    fn a_contract_can_be_kept_in_many_ways() {
        for (contract, code, other) in [
            ("def run(): ...", "from b import go as run", "def go(): return 1"),
            (STORE, "from b import Base\nclass Store(Base): ...", "class Base:\n def save(self): return 1"),
            (STORE, "from b import Store", "from a_package import Store"),
            (STORE, UNWRITTEN, "class Disk(Store):\n def save(self): return 1"),
            ("class A:\n def hook(self):\n  'Does nothing by default.'", "class A:\n def hook(self): pass", ""),
            ("class A:\n path: Path\n n: int", "class A:\n def __init__(self, p): self.path, self.n = Path(p), 0", ""),
            ("def fail(m): ...", "def fail(m): raise TodoError(m)", "@click.group()\ndef cli():\n 'Help.'"),
        ] {
            assert_eq!(findings(contract, code, other), 0, "{code}");
        }
    }

    #[test]
    fn none_of_them_hides_a_stub_or_a_gap() {
        for (contract, code, other) in [
            ("def run(): ...", "from elsewhere import walk", ""),
            (STORE, "from b import Store", "class Store:\n def load(self): return 1"),
            ("def run(): ...", "from b import run", "def run(): pass"),
            (STORE, UNWRITTEN, "class Cached(Store): ...\nclass Stores(list[Store]):\n def save(self): return 1"),
            (STORE, "class Store(Store): ...", ""),
        ] {
            assert_eq!(findings(contract, code, other), 1, "{code}");
        }
    }
}
