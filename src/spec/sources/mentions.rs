//! The files that a document links to or names.

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

/// A path or address, as a document gives it.
#[derive(Debug, PartialEq)]
pub struct Mention {
    pub target: String,
    pub is_link: bool,
}

impl Mention {
    pub fn is_address(&self) -> bool {
        self.target.contains("://")
    }
}

/// Each once, links first. `neighbours` are the names of the files beside it, which may hold any character.
pub fn in_document(text: &str, neighbours: &[String]) -> Vec<Mention> {
    let (mut found, mut prose) = (IndexMap::new(), String::new());
    for event in Parser::new_ext(text, Options::ENABLE_WIKILINKS) {
        match event {
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                found.extend(link_target(link_type, &dest_url).map(|target| (target, true)));
            }
            Event::Text(words) => prose += &words,
            Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => prose += &format!(" {words} "),
            _ => prose.push(' '),
        }
    }
    let lower = prose.to_lowercase();
    let unusual = neighbours.iter().filter(|name| name.contains('.') && !name.chars().all(is_in_a_name));
    let unusual = unusual.filter(|name| lower.contains(&name.to_lowercase())).cloned();
    for name in unusual.chain(names(&prose)) {
        found.entry(name).or_insert(false);
    }
    found.into_iter().map(|(target, is_link)| Mention { target, is_link }).collect()
}

fn link_target(link_type: LinkType, address: &str) -> Option<String> {
    if address.starts_with("http://") || address.starts_with("https://") {
        return Some(address.to_owned());
    }
    let path = address.split(['#', '?']).next().filter(|path| !path.is_empty() && !path.contains(':'))?;
    let path = percent_decode_str(path).decode_utf8_lossy().replace('\\', "/");
    match link_type {
        LinkType::Email => None,
        // `[[1, 2]]` is a list, and no page of a wiki.
        LinkType::WikiLink { .. } if path.contains([',', '"', '\'']) => None,
        LinkType::WikiLink { .. } if !path.contains('.') => Some(path + ".md"),
        _ => Some(path),
    }
}

fn is_in_a_name(letter: char) -> bool {
    // Scripts from Thai on put no space between words, so there a name would take the sentence with it.
    let is_spaced = letter < '\u{e00}' || ('\u{1e00}'..='\u{1fff}').contains(&letter);
    is_spaced && letter.is_alphanumeric() || "._-/\\".contains(letter)
}

/// The words that end like a file's name, or a folder's.
fn names(prose: &str) -> impl Iterator<Item = String> {
    let outside_addresses = prose.split_whitespace().map(|word| word.split("://").next().unwrap_or(word));
    let words = outside_addresses.flat_map(|word| word.split(|letter| !is_in_a_name(letter)));
    words.map(|word| word.trim_end_matches(['.', '-']).replace('\\', "/")).filter(|word| {
        let is_extension =
            |end: &str| end.len() <= 10 && end.is_ascii() && end.starts_with(char::is_alphabetic) && !end.contains('/');
        let is_file = word.rsplit_once('.').is_some_and(|(stem, end)| !stem.is_empty() && is_extension(end));
        word.len() < 300 && word.contains(char::is_alphabetic) && (is_file || word.ends_with('/'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_have_accents_and_ends_where_unspaced_prose_begins() {
        let found = Vec::from_iter(names("See `grüße.txt`, т.е. данные.csv. 参见sample.csv文件"));
        assert_eq!(found, ["grüße.txt", "данные.csv", "sample.csv"]);
    }
}
