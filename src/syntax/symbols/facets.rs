//! What callers rely on in a declaration, free of formatting.

use indexmap::IndexMap;
use tree_sitter::Node;

use super::Declaration;
use crate::syntax::tree::{SyntaxTree, descendants};

/// The value of a facet that the code does not show.
pub const UNKNOWN: &str = "?";

pub(super) fn of(syntax: &SyntaxTree, declaration: &Declaration, name: &str) -> Vec<(String, String)> {
    let owner = name.split('.').next().unwrap_or_default();
    let plain_name = |node: Node| {
        let text = syntax.text(node).split([':', '=']).next().unwrap_or_default().trim();
        // A parameter that is not used may be marked so.
        text.trim_start_matches("mut ").trim_start_matches('_').to_owned()
    };
    let mut facets = vec![("kind".to_owned(), declaration.property("kind").unwrap_or_default().to_owned())];
    let mut lists: IndexMap<&str, Vec<(usize, String)>> = IndexMap::new();
    let mut fields = Vec::new();
    for found in &declaration.matches {
        found
            .property("lists")
            .into_iter()
            .flat_map(str::split_whitespace)
            .for_each(|key| _ = lists.entry(key).or_default());
        let label = found.get("label").map(|label| format!(" of {}", plain_name(label))).unwrap_or_default();
        facets.extend(found.property("has").map(|key| (format!("{key}{label}"), "true".to_owned())));
        for &(capture, node) in &found.captures {
            match capture.split_once('.') {
                Some(("type", key)) => facets.push((format!("{key}{label}"), canonical_type(syntax, node, owner))),
                Some(("value", key)) => facets.push((format!("{key}{label}"), canonical_value(syntax, node))),
                Some(("names", key)) => lists.entry(key).or_default().push((node.start_byte(), plain_name(node))),
                Some(("types", key)) => {
                    lists.entry(key).or_default().push((node.start_byte(), canonical_type(syntax, node, owner)));
                }
                None if capture == "field" => fields.push(node),
                _ => {}
            }
        }
    }
    fields.sort_by_key(Node::start_byte);
    facets.extend(fields.iter().enumerate().map(|(index, field)| (format!("field {index}"), plain_name(*field))));
    facets.extend(lists.into_iter().map(|(key, mut items)| {
        items.sort();
        (key.replace('_', " "), items.into_iter().map(|(_, item)| item).collect::<Vec<_>>().join(", "))
    }));
    if declaration.is("getter") {
        let kind = facets.into_iter().find(|(key, _)| key == "returns").map(|(_, kind)| ("type".to_owned(), kind));
        facets = [("kind".to_owned(), "value".to_owned())].into_iter().chain(kind).collect();
    }
    if (declaration.is("attribute") || declaration.is("inferred")) && facets.iter().all(|(key, _)| key != "type") {
        facets.push(("type".into(), UNKNOWN.into()));
    }
    facets
}

/// A contract has no imports, so `datetime.date`, `date` and `"date"` are all one. So are `Self` and its name.
pub fn canonical_type(syntax: &SyntaxTree, node: Node, owner: &str) -> String {
    // Python's formatters put brackets round a long type, where they mean nothing.
    let groups = descendants(node).filter(|part| part.kind() == "parenthesized_expression");
    groups.fold(spelling(syntax, node, owner), |text, group| {
        let group = spelling(syntax, group, owner);
        text.replacen(&group, group.get(1..group.len().saturating_sub(1)).unwrap_or(&group), 1)
    })
}

fn spelling(syntax: &SyntaxTree, node: Node, owner: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let text = syntax.flattened(node, node.end_byte()).replace("::", ".").replace("interface{}", "any");
    let (mut canonical, mut rest) = (String::new(), text.trim_start_matches([':', '|', ' ']));
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()).max(first.len_utf8()));
        rest = after;
        match after.strip_prefix('.').filter(|next| is_word(first) && next.starts_with(is_word)) {
            Some(next) => rest = next,
            None if first.is_whitespace() || "\"',;".contains(first) => {}
            None => {
                if is_word(first) && canonical.ends_with(is_word) {
                    canonical.push(' ');
                }
                canonical += if token == "Self" { owner } else { token };
            }
        }
    }
    canonical
}

fn canonical_value(syntax: &SyntaxTree, node: Node) -> String {
    let text = syntax.flattened(node, node.end_byte()).replace('"', "'");
    if text.starts_with('\'') { text } else { text.replace(' ', "") }
}
