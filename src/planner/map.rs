//! A ranked map of an existing repository, for the planner. It costs no tokens to make.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::project::Index;
use crate::util::text::{clip, count, terms};

const MAX_FOLDER_LINES: usize = 60;
/// No one file may crowd out the others.
const LEAST_FILES: usize = 12;

/// Its folders, then the files that are most imported or most like the request, until `tokens` are used.
pub fn draw(index: &Index, request: &str, tokens: usize) -> String {
    let budget = tokens.saturating_mul(4);
    let mut map = clip(&folders(index), budget / 4);
    let (importers, asked) = (index.importers(), terms(request).collect::<HashSet<_>>());
    // A word that is all over the repository says little.
    let offered = |path: &str| -> HashSet<String> {
        let names = index.outlines[path].symbols.iter().flat_map(|symbol| terms(symbol.own_name()));
        names.chain(terms(path)).filter(|term| asked.contains(term)).collect()
    };
    let sources: Vec<_> = index
        .outlines
        .keys()
        .filter(|path| !index.languages.is_for_tests(path))
        .map(|path| (*path, offered(path)))
        .collect();
    let mut spread: HashMap<&String, f64> = HashMap::new();
    sources.iter().flat_map(|(_, terms)| terms).for_each(|term| *spread.entry(term).or_default() += 1.0);
    let rank = |(path, terms): &(&str, HashSet<String>)| {
        let likeness: f64 = terms.iter().map(|term| 4.0 / spread[term].sqrt()).sum();
        likeness + (1.0 + importers.get(path).map_or(0, BTreeSet::len) as f64).ln()
    };
    let mut ranked: Vec<_> = sources.iter().map(|source| (rank(source), source.0)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut imports: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    index
        .links
        .iter()
        .filter(|link| link.file != link.origin)
        .for_each(|link| _ = imports.entry(link.file).or_default().insert(link.origin));
    let most_per_file = budget / LEAST_FILES.min(ranked.len().max(1));
    for (shown, (_, path)) in ranked.iter().enumerate() {
        let tests = importers.get(path).into_iter().flatten().filter(|file| index.languages.is_for_tests(file));
        let entry = file(index, path, imports.get(path).into_iter().flatten(), tests, &asked, most_per_file);
        if map.len() + entry.len() > budget {
            return map + &format!("\n[{} not shown]", count(ranked.len() - shown, "more source file"));
        }
        map += &entry;
    }
    map
}

fn folders(index: &Index) -> String {
    let mut folders: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for path in index.files.keys() {
        let names: Vec<&str> = path.split('/').collect();
        let depth = (names.len() - 1).min(3);
        folders
            .entry(names[..depth].join("/"))
            .or_default()
            .push(&path[names[..depth].iter().map(|name| name.len() + 1).sum()..]);
    }
    let line = |(folder, files): (&String, &Vec<&str>)| {
        let shown = if folder.is_empty() { 30 } else { 6 }.min(files.len());
        let more = (files.len() > shown).then(|| format!(" and {} more", files.len() - shown));
        format!("{folder}/: {}{}\n", files[..shown].join(" "), more.unwrap_or_default())
    };
    folders
        .iter()
        .filter(|(folder, _)| !folder.starts_with('.') || folder.starts_with(".github"))
        .take(MAX_FOLDER_LINES)
        .map(line)
        .collect()
}

/// Where not all its declarations fit, those like the request come first, then those that are not members.
fn file<'a>(
    index: &Index,
    path: &str,
    imports: impl Iterator<Item = &'a &'a str>,
    tests: impl Iterator<Item = &'a &'a str>,
    asked: &HashSet<String>,
    most: usize,
) -> String {
    let list = |label: &str, paths: Vec<&str>| {
        if paths.is_empty() { String::new() } else { format!(" {label} {}\n", paths.join(" ")) }
    };
    let mut entry = format!(
        "\n{path}\n{}{}",
        list("imports", imports.take(6).copied().collect()),
        list("tested in", tests.take(3).copied().collect())
    );
    let is_asked_for = |symbol: &crate::syntax::Symbol| terms(symbol.own_name()).any(|term| asked.contains(&term));
    let mut symbols: Vec<_> =
        index.outlines[path].symbols.iter().filter(|symbol| symbol.is_public || is_asked_for(symbol)).collect();
    symbols.sort_by_key(|symbol| (!is_asked_for(symbol), symbol.is_member()));
    let (all, mut size) = (symbols.len(), entry.len());
    let line = |symbol: &crate::syntax::Symbol| {
        format!("{}{}: {}\n", if symbol.is_member() { "  " } else { " " }, symbol.line, clip(&symbol.signature, 160))
    };
    symbols.retain(|symbol| {
        size += line(symbol).len();
        size <= most
    });
    symbols.sort_by_key(|symbol| symbol.line);
    entry.extend(symbols.iter().map(|symbol| line(symbol)));
    if all > symbols.len() {
        entry += &format!(" [and {} more]\n", all - symbols.len());
    }
    entry
}
