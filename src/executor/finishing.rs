//! What the program does to an executor's files after its turn, for no tokens.

use std::collections::HashSet;

use anyhow::Result;

use crate::git::Files;
use crate::project::Project;
use crate::spec::Module;
use crate::syntax::{TestCase, without_item_ids};
use crate::util::text::{folder, words};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The module's files with the repository's line ends and ordinary test names.
pub fn finished(project: &Project, module: &Module, beside: &Files, mut own: Files) -> Result<Files> {
    own.extend(project.base.lost_claims(module, &own));
    let changed: Vec<String> =
        own.keys().filter(|path| project.base.files.get(*path) != own.get(*path)).cloned().collect();
    for path in changed.iter().filter(|_| project.spec.is_a_change()) {
        let Ok(text) = String::from_utf8(project.store.read(own[path])?) else { continue };
        let before =
            project.base.files.get(path).map(|blob| project.store.read(*blob)).transpose()?.unwrap_or_default();
        let text =
            with_ordinary_names(project, path, saved_like(&String::from_utf8_lossy(&before), text), &[beside, &own])?;
        own.insert(path.clone(), own[path].with_content(project.store.add(text.as_bytes())?));
    }
    Ok(own)
}

/// Models write `\n` and no byte order mark, whatever the file had.
fn saved_like(before: &str, mut text: String) -> String {
    if before.contains("\r\n") && before.matches("\r\n").count() == before.matches('\n').count() {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if before.starts_with(BYTE_ORDER_MARK) && !text.starts_with(BYTE_ORDER_MARK) {
        text.insert(0, BYTE_ORDER_MARK);
    }
    text
}

/// The link from each new test to its items moves from its name to our records.
fn with_ordinary_names(project: &Project, path: &str, text: String, trees: &[&Files]) -> Result<String> {
    let languages = &project.spec.languages;
    let tests = |text: &str| languages.read_tests(&[(path.to_owned(), text.to_owned())]).cases;
    if !languages.is_test(path) || !languages.is_code(path) {
        return Ok(text);
    }
    let (old, now) = (tests(&project.base.text(&project.store, path)), tests(&text));
    // A stored snapshot is found by its test's name.
    let may_change = |test: &TestCase| !test.items.is_empty() && !test.source.to_lowercase().contains("snapshot");
    let is_new = |test: &&TestCase| may_change(test) && old.iter().all(|known| known.name != test.name);
    let new: Vec<&TestCase> = now.iter().filter(is_new).collect();
    if new.is_empty() {
        return Ok(text);
    }
    let shares_names = languages.of_file(path).is_some_and(|language| language.files_share_namespaces());
    let is_neighbour =
        |other: &str| shares_names && folder(other) == folder(path) && other != path && languages.is_test(other);
    let neighbours = trees.iter().map(|tree| project.sources(tree, is_neighbour)).collect::<Result<Vec<_>>>()?.concat();
    let taken: HashSet<&str> = neighbours.iter().flat_map(|(_, text)| words(text)).collect();
    let renamed = without_item_ids(&text, &new, &taken);
    let after = tests(&renamed);
    if after.len() != now.len() {
        return Ok(text);
    }
    let links =
        now.iter().zip(&after).filter(|(was, is)| was.name != is.name).map(|(was, is)| (is.id(), was.items.clone()));
    project.spec.link_tests(links).map(|()| renamed)
}
