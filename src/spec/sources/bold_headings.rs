//! People make headings by pressing Ctrl-B. Where a document has no others, those serve.

use pulldown_cmark::{Event, Options, Parser, Tag};

const MAX_TITLE_BYTES: usize = 120;

/// One real heading is taken for the document's title.
pub fn promoted(text: String) -> String {
    let (mut headings, mut depth, mut paragraphs) = (Vec::new(), 0, Vec::new());
    for (event, span) in Parser::new_ext(&text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                match tag {
                    Tag::Heading { level, .. } => headings.push(level as usize),
                    Tag::Paragraph if depth == 0 => paragraphs.push(span),
                    _ => {}
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    let level = match headings[..] {
        [] => 2,
        [title] => (title + 1).min(6),
        _ => return text,
    };
    let (mut result, mut copied) = (String::new(), 0);
    for span in paragraphs {
        result += &text[copied..span.start];
        for line in text[span.clone()].split_inclusive('\n') {
            result +=
                &title_of(line).map_or_else(|| line.to_owned(), |title| format!("{} {title}\n", "#".repeat(level)));
        }
        copied = span.end;
    }
    result + &text[copied..]
}

/// A line that is all bold, after any number. One that ends like a sentence is only stressed.
fn title_of(line: &str) -> Option<String> {
    let line = line.trim().trim_end_matches([':', '：']);
    let bold = line.trim_start_matches(|letter: char| letter.is_ascii_digit() || ".\\ ".contains(letter));
    let number = line[..line.len() - bold.len()].replace('\\', "");
    let (mark, words) =
        ["**", "__"].into_iter().find_map(|mark| Some((mark, bold.strip_prefix(mark)?.strip_suffix(mark)?)))?;
    // Exports end the bold and start it again wherever the author paused.
    let words = words.replace(&mark.repeat(2), "").replace(&format!("{mark} {mark}"), " ");
    let words = words.trim().trim_end_matches([':', '：']);
    let is_title = words.contains(char::is_alphanumeric) && !words.contains(mark) && !words.ends_with(['.', '!', '。']);
    (is_title && words.len() <= MAX_TITLE_BYTES).then(|| number + words)
}
