//! Every declaration of the contract exists with its signature, and nothing is a stub.

use crate::language::{Language, Source, Symbol};
use crate::plan::Module;
use crate::repo::Files;

const MAX_ANCESTORS: usize = 32;
/// How a contract says that a function is meant to be empty.
const MEANT_TO_BE_EMPTY: [&str; 5] = ["no-op", "does nothing", "do nothing", "overrid", "subclass"];

pub fn check(language: &dyn Language, module: &Module, own: &Files, code: &[Source]) -> Vec<String> {
    let absent = module.contract.keys().filter(|file| !own.contains_key(*file));
    let mut findings: Vec<String> =
        absent.map(|file| format!("{file} is in the contract but was not written")).collect();
    let mut files = Vec::new();
    for (path, text) in code {
        match language.symbols(text) {
            Ok(symbols) if module.contract.contains_key(path) || !language.is_for_tests(path) => {
                files.push((path.as_str(), text, symbols))
            }
            Ok(_) => {}
            Err(error) => findings.push(format!("{path}: {error}")),
        }
    }
    let all = Declarations(
        files.iter().flat_map(|(path, _, symbols)| symbols.iter().map(move |symbol| (*path, symbol))).collect(),
    );
    // Where it is written → whether the contract lets it be empty.
    let mut owed = std::collections::HashMap::new();
    for (path, text, _) in &files {
        let Some(contract) = module.contract.get(*path) else { continue };
        let imports = language.imports(text);
        for wanted in language.contract_symbols(contract).unwrap_or_default() {
            let Some((file, symbol)) = all.resolve(path, &wanted.name, &imports) else {
                findings.push(format!("{path} lacks {} of the contract: `{}`", wanted.name, wanted.signature));
                continue;
            };
            findings.extend((!symbol.keeps(&wanted)).then(|| drift(file, symbol, &wanted)));
            owed.insert(
                (file, &symbol.name),
                MEANT_TO_BE_EMPTY.iter().any(|words| wanted.purpose.to_lowercase().contains(words)),
            );
        }
    }
    for &(path, symbol) in all.0.iter().filter(|(_, symbol)| symbol.is_stub && !all.is_overridden(symbol)) {
        // An empty method that no contract asks for may be a deliberate override.
        let is_suspect = symbol.is_unwritten || symbol.is_public && !symbol.is_member() && !symbol.is_type;
        if owed.get(&(path, &symbol.name)).map_or(is_suspect, |may_be_empty| !may_be_empty) {
            findings.push(format!("{path}:{}: {} is a stub", symbol.line, symbol.name));
        }
    }
    findings
}

/// Every symbol of the module, with its file.
struct Declarations<'a>(Vec<(&'a str, &'a Symbol)>);

impl<'a> Declarations<'a> {
    fn find(&self, name: &str, in_file: impl Fn(&str) -> bool) -> Option<(&'a str, &'a Symbol)> {
        self.0.iter().copied().find(|(path, symbol)| symbol.name == name && in_file(path))
    }

    /// What `name` means in a file: its own declaration, one that it imports from the module, or an inherited one.
    fn resolve(&self, file: &str, name: &str, imports: &[(String, String)]) -> Option<(&'a str, &'a Symbol)> {
        self.find(name, |path| path == file).or_else(|| match name.rsplit_once('.') {
            None => self.find(&imports.iter().find(|(alias, _)| alias == name)?.1, |path| path != file),
            Some((class, member)) => {
                let lineage = self.lineage(self.resolve(file, class, imports)?);
                lineage
                    .into_iter()
                    .find_map(|(file, class)| self.find(&format!("{}.{member}", class.name), |path| path == file))
            }
        })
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

fn drift(path: &str, found: &Symbol, wanted: &Symbol) -> String {
    let difference = if found.signature == wanted.signature {
        let lacking = wanted.facets.iter().filter(|facet| !found.facets.contains(facet));
        lacking.map(|(key, value)| format!("{key} must be `{value}`")).collect::<Vec<_>>().join(", ")
    } else {
        format!("the contract has `{}`, the code has `{}`", wanted.signature, found.signature)
    };
    format!("{path}:{}: the signature of {} differs: {difference}", found.line, found.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn findings(contract: &str, code: &str, other: &str) -> usize {
        let module = Module { contract: [("src/a.py".to_owned(), contract.to_owned())].into(), ..Module::default() };
        let files = [("src/a.py".into(), code.into()), ("src/b.py".into(), other.into())];
        let found = check(crate::language::ALL[0], &module, &Files::new(), &files);
        found.iter().filter(|finding| !finding.contains("was not written")).count()
    }

    const STORE: &str = "class Store:\n def save(self): ...";
    const UNWRITTEN: &str = "class Store:\n def save(self): raise NotImplementedError\n";

    #[test]
    fn a_contract_can_be_kept_in_many_ways() {
        for (contract, code, other) in [
            ("def run(): ...", "from b import go as run", "def go(): return 1"),
            (STORE, "from b import Base\nclass Store(Base): ...", "class Base:\n def save(self): return 1"),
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
            ("def run(): ...", "from elsewhere import run", ""),
            ("def run(): ...", "from b import run", "def run(): pass"),
            (STORE, UNWRITTEN, "class Cached(Store): ...\nclass Stores(list[Store]):\n def save(self): return 1"),
            (STORE, "class Store(Store): ...", ""),
        ] {
            assert_eq!(findings(contract, code, other), 1, "{code}");
        }
    }
}
