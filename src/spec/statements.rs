//! The PRD as numbered statements: its paragraphs, list entries and table rows.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Prd;
use super::numbering::NumberedTexts;
use crate::util::secret::redact;
use crate::util::text::{clip, one_line};

/// The letter of the ids that the program gives.
pub const PREFIX: char = 'R';

/// One thing that the PRD says, with the code blocks that follow it.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The PRD's own, such as FR-3, or else R1, R2…
    pub id: String,
    pub text: String,
    /// Its heading. Empty before the first.
    pub section: String,
    /// Where it starts in the PRD, unless its id is there already.
    mark_at: Option<usize>,
}

impl Statement {
    /// Its id and as much as fits a line or two.
    pub fn brief(&self) -> String {
        let text = clip(&one_line(&self.text), 160);
        if self.mark_at.is_some() { format!("{}: {text}", self.id) } else { text }
    }
}

/// All of a PRD's statements, in its order.
#[derive(Clone, Debug, Default)]
pub struct Statements {
    pub all: Vec<Statement>,
    /// A heading's own id, such as US-001, stands for all that is under it.
    pub(super) by_id: HashMap<String, Vec<usize>>,
}

impl Statements {
    /// Statements keep the ids that `numbered` has for them, and it is brought up to date.
    pub fn of(prd: &Prd, numbered: &mut NumberedTexts) -> Self {
        let mut statements = Self::default();
        for (section, titles, body) in prd.bodies() {
            let groups = Vec::from_iter(titles.into_iter().filter_map(own_id));
            for span in cut(&prd.text[body.clone()]) {
                let (text, index) = (prd.text[body.clone()][span.clone()].trim(), statements.all.len());
                let id = own_id(text).filter(|id| !statements.by_id.contains_key(*id) && !groups.contains(id));
                for id in groups.iter().copied().chain(id) {
                    statements.by_id.entry(id.to_owned()).or_default().push(index);
                }
                statements.all.push(Statement {
                    id: id.unwrap_or_default().into(),
                    text: redact(text).into(),
                    section: redact(section).into(),
                    mark_at: id.is_none().then_some(body.start + span.start),
                });
            }
        }
        let taken: HashSet<String> = statements.by_id.keys().cloned().collect();
        let unnamed = Vec::from_iter(statements.all.iter_mut().enumerate().filter(|(_, it)| it.id.is_empty()));
        let ids = numbered.renumber(PREFIX, &Vec::from_iter(unnamed.iter().map(|(_, it)| it.text.as_str())), &taken);
        for ((index, statement), id) in unnamed.into_iter().zip(ids) {
            statements.by_id.insert(id.clone(), vec![index]);
            statement.id = id;
        }
        statements
    }

    /// The PRD's `text` with `[R3]` before each statement that has no id of its own.
    pub fn mark(&self, text: &str) -> String {
        let (mut marked, mut done) = (String::new(), 0);
        for (at, id) in self.all.iter().filter_map(|statement| Some((statement.mark_at?, &statement.id))) {
            let gap = if text[at..].starts_with("```") || text[at..].starts_with("~~~") { '\n' } else { ' ' };
            marked += &format!("{}[{id}]{gap}", &text[done..at]);
            done = at;
        }
        marked + text[done..].trim_end()
    }
}

/// FR-3 in "**FR-3**: …" or "T001 …", but not UTF-8 in "UTF-8 is assumed".
fn own_id(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['*', '_', '`', '[', ']', '(', ' ']);
    let length = text.find(|c: char| !c.is_ascii_uppercase() && !c.is_ascii_digit() && !"-.".contains(c));
    let id = text[..length.unwrap_or(text.len())].trim_end_matches(['-', '.']);
    let number = &id[id.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    let is_set_off =
        text[id.len()..].trim_start().starts_with([':', '：', '.', '*', '`', ']', ')', '|', '-', '–', '—']);
    let is_id = id.starts_with(|c: char| c.is_ascii_uppercase()) && !number.is_empty() && id.len() <= 20;
    (is_id && (is_set_off || number.starts_with('0'))).then_some(id)
}

/// The statements in the text of one section.
fn cut(body: &str) -> Vec<Range<usize>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    let (mut starts, mut is_due, mut is_in_lines) = (Vec::new(), false, false);
    for (event, span) in Parser::new_ext(body, options).into_offset_iter() {
        match event {
            // A file of plain text may have one sentence on each line. Prose that is merely wrapped has not.
            Event::Start(Tag::Paragraph) => {
                is_in_lines =
                    body[span].lines().all(|line| line.trim_end().ends_with(['.', '。', ':', '：', ';', '；']));
                is_due = true;
            }
            Event::End(TagEnd::Paragraph) => is_in_lines = false,
            Event::Start(Tag::Item | Tag::TableRow) => is_due = true,
            Event::SoftBreak | Event::HardBreak => is_due = is_in_lines || own_id(&body[span.end..]).is_some(),
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) if is_due || starts.is_empty() => {
                starts.push(span.start);
                is_due = false;
            }
            Event::Text(_)
            | Event::Code(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. })
                if std::mem::take(&mut is_due) =>
            {
                starts.push(span.start);
            }
            _ => {}
        }
    }
    let line_of = |at: &usize| body[..*at].rfind('\n').unwrap_or(*at);
    let ends = starts.iter().skip(1).map(line_of).chain([body.len()]);
    starts.iter().zip(ends).map(|(start, end)| *start..end.max(*start)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &str) -> Vec<String> {
        let statements = Statements::of(&Prd::parse(text.into()), &mut NumberedTexts::default());
        statements.all.iter().map(|statement| format!("{}={}", statement.id, statement.text)).collect()
    }

    #[test]
    fn paragraphs_entries_and_rows_are_statements_and_keep_their_own_ids() {
        let text = "# T\nIt adds.\nIt is\nwrapped.\n```\nadd 1\n```\n- **FR-3**: sums\n  - [ ] T001 nested\n- UTF-8 only\n\n\
                    | a | b |\n|---|---|\n| R1 | taken |\n| x | y |\n\n## Plain\nOne line.\nAnother.\n";
        let expected = [
            "R2=It adds.\nIt is\nwrapped.\n```\nadd 1\n```",
            "FR-3=**FR-3**: sums",
            "T001=T001 nested",
            "R3=UTF-8 only\n\n| a | b |\n|---|---|",
            "R1=R1 | taken |",
            "R4=x | y |",
            "R5=One line.",
            "R6=Another.",
        ];
        assert_eq!(listed(text), expected);
        assert_eq!(listed(&text.replace('\n', "\r\n")), expected.map(|text| text.replace('\n', "\r\n")));
    }

    #[test]
    fn marking_only_adds_the_ids_and_each_is_used_once() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..300 {
            let starts =
                ["# ", "## US-1: ", "", "\n", "- ", "  - ", "1. ", "```\n", "> ", "| ", "FR-1: ", "é", "<p>", "    "];
            let text: String = (0..20).map(|n| format!("{}w{n}.\n", random.choice(starts).unwrap())).collect();
            let statements = Statements::of(&Prd::parse(text.clone()), &mut NumberedTexts::default());
            let mut plain = statements.mark(&text);
            for id in statements.all.iter().filter(|it| it.mark_at.is_some()).map(|it| &it.id) {
                assert_eq!(plain.matches(&format!("[{id}]")).count(), 1, "{text}");
                plain = plain.replace(&format!("[{id}] "), "").replace(&format!("[{id}]\n"), "");
            }
            assert_eq!(plain, text.trim_end());
        }
    }
}
