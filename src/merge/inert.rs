//! Makes a model's or a PRD's words safe to post on GitHub or GitLab, where text can notify people and close issues.

use pulldown_cmark::{Event, Parser, Tag};

use crate::util::text::{clip, fenced, one_line};

/// GitLab's, which include GitHub's.
const CLOSING_WORDS: &str = "close closes closed closing fix fixes fixed fixing resolve resolves resolved resolving \
                             implement implements implemented implementing";
const MAX_BLOCK_BYTES: usize = 4000;

/// `Fixes #3` becomes `Fixes (#3)`, which closes nothing. A code span is no help: GitLab searches the raw text, and a
/// squashed commit's message is not Markdown.
pub fn closing_nothing(text: &str) -> String {
    let (mut result, mut follows_a_closing_word) = (String::new(), false);
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        if follows_a_closing_word && names_an_issue(word) && !word.starts_with('(') {
            result += &format!("({word}){}", &piece[word.len()..]);
        } else {
            result += piece;
        }
        let last = word.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        let is_passed_over = word.is_empty() || ["issue", "issues"].contains(&word.to_lowercase().as_str());
        follows_a_closing_word =
            follows_a_closing_word && is_passed_over || CLOSING_WORDS.split(' ').any(|it| it == last);
    }
    result
}

fn names_an_issue(word: &str) -> bool {
    ["#", "gh-", "/issues/", "/work_items/"].iter().any(|mark| has_number_after(word, mark))
}

fn has_number_after(word: &str, mark: &str) -> bool {
    word.to_lowercase().split(mark).skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// For a title, which is not Markdown. A space of no width keeps `@name` from being a mention.
pub fn title(text: &str) -> String {
    closing_nothing(&one_line(&printable(text))).replace('@', "@\u{200b}")
}

/// Markdown that shows the text on one line. Its code spans stay, and names, issues and addresses become code too.
pub fn line(text: &str) -> String {
    let text = closing_nothing(&one_line(&printable(text)));
    let mut pieces: Vec<(bool, &str)> = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (prose, span, after) = next_code_span(rest).unwrap_or((rest, "", ""));
        for piece in prose.split_inclusive(' ') {
            let is_live = ["@", "://", "www."].iter().any(|mark| piece.to_lowercase().contains(mark))
                || names_an_issue(piece)
                || has_number_after(piece, "!");
            let end = if is_live { piece.trim_end_matches([' ', '.', ',', ';']).len() } else { 0 };
            pieces.extend([(true, &piece[..end]), (false, &piece[end..])]);
        }
        pieces.push((true, span));
        rest = after;
    }
    pieces.retain(|(_, piece)| !piece.is_empty());
    // Two code spans side by side would run into each other.
    let runs = pieces.chunk_by(|a, b| a.0 == b.0).map(|run| {
        let joined: String = run.iter().map(|(_, piece)| *piece).collect();
        if run[0].0 { code(&joined) } else { escaped(&joined) }
    });
    runs.collect()
}

/// A code span.
pub fn code(text: &str) -> String {
    let text = closing_nothing(&one_line(&printable(text)));
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let gap = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// A Markdown text as a quotation, in pieces that can each stand alone. Its lists and code blocks stay.
pub fn quotation(text: &str) -> Vec<String> {
    let text = closing_nothing(&printable(&text.replace("\r\n", "\n")));
    let (mut blocks, mut copied) = (Vec::new(), 0);
    let mut events = Parser::new(&text).into_offset_iter();
    while let Some((event, span)) = events.next() {
        if let Event::Start(Tag::CodeBlock(_)) = event {
            blocks.extend(text[copied..span.start].lines().flat_map(prose_lines));
            let inside =
                events.by_ref().map_while(|(event, _)| if let Event::Text(text) = event { Some(text) } else { None });
            let content = clip(&inside.map(|text| text.to_string()).collect::<String>(), MAX_BLOCK_BYTES);
            blocks.push(fenced(&closing_nothing(&content)));
            copied = span.end;
        }
    }
    blocks.extend(text[copied..].lines().flat_map(prose_lines));
    blocks.dedup_by(|a, b| a.is_empty() && b.is_empty());
    let quoted =
        |block: &String| Vec::from_iter(block.split('\n').map(|it| format!("> {it}").trim_end().to_owned())).join("\n");
    blocks.iter().map(quoted).collect()
}

fn prose_lines(text: &str) -> Vec<String> {
    let text = clip(text.trim(), MAX_BLOCK_BYTES);
    match text.split_once(' ') {
        Some((marks, heading)) if marks.chars().all(|c| c == '#') => vec![format!("**{}**", line(heading)), "".into()],
        Some(("*" | "+", entry)) => vec![format!("- {}", line(entry))],
        _ => vec![line(&text)],
    }
}

/// The text before the first code span, what that holds, and the text after it.
fn next_code_span(text: &str) -> Option<(&str, &str, &str)> {
    let (prose, opened) = text.split_at(text.find('`')?);
    let inside = opened.trim_start_matches('`');
    let (span, after) = inside.split_once(&opened[..opened.len() - inside.len()])?;
    Some((prose, span, after))
}

fn escaped(text: &str) -> String {
    let is_in_a_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
    let is_markup = |at: usize, c: char| r"\`*[]<>&|~$#".contains(c) || c == '_' && !is_in_a_word(at);
    text.char_indices().flat_map(|(at, c)| is_markup(at, c).then_some('\\').into_iter().chain([c])).collect()
}

fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::TagEnd;

    use super::*;

    #[test]
    fn ordinary_words_stay_readable() {
        for (text, shown) in [
            ("Fix UTF-8 in `load_all`, as snake_case does.", "Fix UTF-8 in `load_all`, as snake_case does."),
            ("Ask @ann, see #4.", "Ask `@ann`, see `#4`."),
            ("Closes: issue a/b#4, <b>now</b>", r"Closes: issue `(a/b#4)`, \<b\>now\</b\>"),
        ] {
            assert_eq!(line(text), shown);
        }
        assert_eq!(title("Fixes #1\nfor @ann"), "Fixes (#1) for @\u{200b}ann");
        assert_eq!(quotation("# A\n* b\n\n~~~\n@c\n~~~").join("\n"), "> **A**\n>\n> - b\n>\n> ```\n> @c\n> ```");
    }

    #[test]
    fn no_text_can_mention_close_link_or_command() {
        let parts = [
            "@ann",
            "#1",
            "a/b#1",
            "GH-1",
            "https://h/a/b/issues/1",
            "fixes ",
            "Closes: ",
            "issue ",
            "`",
            "``",
            "```",
            "~~~",
            "\\",
            " ",
            "    ",
            "\n",
            "\n\n",
            "\r",
            "/merge",
            "&#64;",
            "<!--",
            "<img src=x>",
            "![a](b)",
            "# ",
            "- ",
            "> ",
            "*",
            "_",
            "é",
            "1. ",
            "\t",
            "[a]: b",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let text: String = (0..random.usize(1..14)).map(|_| random.choice(parts).unwrap()).collect();
            let posted = format!("- {}\n\n{}\n\nend", line(&text), quotation(&text).join("\n"));
            let (mut prose, mut is_code) = (String::new(), false);
            for event in Parser::new(&posted) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) => is_code = true,
                    Event::End(TagEnd::CodeBlock) => is_code = false,
                    Event::Text(words) if !is_code => prose += &words,
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                        panic!("{text:?} gives markup: {posted:?}")
                    }
                    _ => prose.push(' '),
                }
            }
            let is_live = ["@", "#1", "GH-1", "://"].iter().any(|mark| prose.contains(mark));
            let raw = one_line(&posted).replace("issue ", "");
            let closes = ["fixes", "Closes:"]
                .iter()
                .any(|word| parts[1..5].iter().any(|issue| raw.contains(&format!(" {word} {issue}"))));
            let commands = posted.lines().any(|line| line.starts_with('/'));
            assert!(!is_live && !closes && !commands && prose.trim_end().ends_with("end"), "{text:?} gives {posted:?}");
        }
    }
}
