//! Recognises a function that has been written twice.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use tree_sitter::Node;

use crate::syntax::tree::{SyntaxTree, children, descendants, is_comment, is_docstring};

/// Shorter functions are alike by chance.
const MIN_TOKENS: usize = 60;

/// Of the body's tokens, with each local name replaced by its number.
pub fn fingerprint(syntax: &SyntaxTree, body: Node) -> Option<u64> {
    if body.descendant_count() < MIN_TOKENS {
        return None;
    }
    let docstring = children(body).into_iter().next().filter(|first| is_docstring(*first));
    let mut skip_to = docstring.map_or(0, |docstring| docstring.end_byte());
    let (mut hasher, mut locals, mut tokens) = (DefaultHasher::new(), HashMap::new(), 0);
    for node in descendants(body) {
        let is_string = node.kind().contains("string");
        if node.start_byte() < skip_to || node.child_count() > 0 && !is_string && !is_comment(node) {
            continue;
        }
        skip_to = node.end_byte();
        let (text, before, after) =
            (syntax.text(node), &syntax.source[..node.start_byte()], &syntax.source[node.end_byte()..]);
        let is_local = node.kind() == "identifier"
            && !text.starts_with(char::is_uppercase)
            && !before.ends_with(['.', ':'])
            && !after.starts_with(['(', '!']);
        let number = locals.len();
        match () {
            () if is_comment(node) => continue,
            () if is_local => locals.entry(text).or_insert(number).hash(&mut hasher),
            () => text.trim_matches(['"', '\'']).hash(&mut hasher),
        }
        tokens += 1;
    }
    (tokens >= MIN_TOKENS).then(|| hasher.finish())
}
