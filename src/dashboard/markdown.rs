//! Markdown as a tree of harmless elements. A node is text, or `[tag, ...nodes]`; none has an attribute.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde_json::{Value, json};

/// What is nested deeper is shown as text.
const MAX_DEPTH: usize = 32;

pub fn document(text: &str) -> Value {
    json!({"text": text, "nodes": nodes(text)})
}

fn nodes(text: &str) -> Vec<Value> {
    let mut open: Vec<Vec<Value>> = vec![Vec::new()];
    // Elements that are not made, as their source is shown instead.
    let (mut verbatim, mut in_heading_row) = (0, false);
    for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let node = match event {
            Event::Start(_) if verbatim > 0 => {
                verbatim += 1;
                continue;
            }
            Event::End(_) if verbatim > 0 => {
                verbatim -= 1;
                continue;
            }
            _ if verbatim > 0 => continue,
            Event::Start(tag) => {
                in_heading_row = tag == Tag::TableHead || in_heading_row && tag == Tag::TableCell;
                match element(&tag, in_heading_row, text, span.start) {
                    Some(name) if open.len() <= MAX_DEPTH => {
                        open.push(vec![name.into()]);
                        continue;
                    }
                    _ => verbatim = 1,
                }
                text[span].into()
            }
            Event::End(_) => open.pop().into(),
            Event::Text(words) => words.as_ref().into(),
            Event::Code(code) => json!(["code", code.as_ref()]),
            Event::SoftBreak | Event::HardBreak => json!(["br"]),
            Event::Rule => json!(["hr"]),
            _ => text[span].into(),
        };
        open.last_mut().expect("the document stays open").push(node);
    }
    open.pop().unwrap_or_default()
}

/// Links and images get none, so that nothing is fetched or followed.
fn element(tag: &Tag, in_heading_row: bool, text: &str, start: usize) -> Option<&'static str> {
    // Reports name `__init__.py` and `src/*.py`, whose marks are not emphasis.
    let is_meant = text[start..].starts_with('*') && text[..start].chars().next_back().is_none_or(char::is_whitespace);
    Some(match tag {
        Tag::Paragraph | Tag::HtmlBlock => "p",
        Tag::Heading { level: HeadingLevel::H1, .. } => "h2",
        Tag::Heading { level: HeadingLevel::H2, .. } => "h3",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::List(Some(_)) => "ol",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if in_heading_row => "th",
        Tag::TableCell => "td",
        Tag::Emphasis if is_meant => "em",
        Tag::Strong if is_meant => "strong",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_links_and_paths_stay_text() {
        let text = "**a** <b x> [l](javascript:x) src/__init__.py\n\n|h|\n|-|\n|d|";
        let paragraph =
            json!(["p", ["strong", "a"], " ", "<b x>", " ", "[l](javascript:x)", " src/", "__init__", ".py"]);
        assert_eq!(nodes(text), [paragraph, json!(["table", ["tr", ["th", "h"]], ["tr", ["td", "d"]]])]);
    }

    #[test]
    fn any_text_gives_a_shallow_tree() {
        fn depth(node: &Value) -> usize {
            node.as_array().map_or(0, |nodes| 1 + nodes.iter().map(depth).max().unwrap_or(0))
        }
        let mut random = fastrand::Rng::with_seed(3);
        let marks = ["> ", "- ", "*", "**", "_", "[", "](x)", "![", "`", "\n", "<a>", "é", "|", " ", "# "];
        let texts = (0..500).map(|_| (0..60).map(|_| random.choice(marks).unwrap()).collect::<String>());
        for text in texts.chain(["> ".repeat(10_000) + "deep"]) {
            assert!(nodes(&text).iter().all(|node| depth(node) <= MAX_DEPTH + 1), "{text}");
        }
    }
}
