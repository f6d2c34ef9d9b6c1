//! Every declaration of the contract exists with its signature, and nothing is a stub.

use crate::language::{Language, Source, Symbol};
use crate::plan::Module;
use crate::repo::Files;

pub fn check(language: &dyn Language, module: &Module, own: &Files, code: &[Source]) -> Vec<String> {
    let absent = module.contract.keys().filter(|file| !own.contains_key(*file));
    let mut findings: Vec<String> =
        absent.map(|file| format!("{file} is in the contract but was not written")).collect();
    for (path, text) in code {
        let found = match language.symbols(text) {
            Ok(found) => found,
            Err(error) => {
                findings.push(format!("{path}: {error}"));
                continue;
            }
        };
        let declared =
            module.contract.get(path).and_then(|contract| language.contract_symbols(contract).ok()).unwrap_or_default();
        for wanted in &declared {
            match found.iter().find(|symbol| symbol.name == wanted.name) {
                None => findings.push(format!("{path} lacks {} of the contract: `{}`", wanted.name, wanted.signature)),
                Some(symbol) if !symbol.keeps(wanted) => findings.push(drift(path, symbol, wanted)),
                Some(_) => {}
            }
        }
        // An empty method that no contract asks for may be a deliberate override.
        let is_owed = |symbol: &Symbol| declared.iter().any(|wanted| wanted.name == symbol.name) || symbol.is_unwritten;
        let stubs = found.iter().filter(|symbol| symbol.is_stub && !language.is_test_code(path));
        let stubs =
            stubs.filter(|symbol| is_owed(symbol) || symbol.is_public && !symbol.is_member() && !symbol.is_type);
        findings.extend(stubs.map(|symbol| format!("{path}:{}: {} is a stub", symbol.line, symbol.name)));
    }
    findings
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
