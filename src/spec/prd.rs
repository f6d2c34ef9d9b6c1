//! The PRD, cut at its headings.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::sources::MAX_TEXT_BYTES;
use super::{Attachment, SourceRecord};
use crate::util::error::Exit;
use crate::util::fs::read_text;
use crate::util::task_dir::TaskDir;
use crate::util::text::one_line;

/// Around a file's name, on the line that starts its part of a PRD of several files. It ranks above every heading.
const FILE_MARK: [&str; 2] = ["<!-- PRD file: ", " -->"];
const USUAL_NAMES: [&str; 6] = ["prd.md", "prd.txt", "prd.docx", "prd.html", "prd.pdf", "prd.json"];
/// Markdown files that many repositories have, and that ask for nothing to be built.
const NEVER_A_PRD: &str = "readme agents claude gemini changelog changes history news releases release_notes \
                           contributing contributors authors code_of_conduct security support license licence notice";

/// The product requirements document, cut into sections, with the files that came with it.
#[derive(Clone, Debug, Default)]
pub struct Prd {
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub sources: SourceRecord,
    sections: Vec<Section>,
    by_title: HashMap<String, Vec<usize>>,
    /// By title without its number or id, and by id.
    by_short_title: HashMap<String, Vec<usize>>,
}

/// A heading and the text up to the next heading of any level. Text before the first heading has no level.
#[derive(Clone, Debug, Default)]
struct Section {
    title: String,
    /// The title, after its parent's label if another heading has the same one.
    label: String,
    level: Option<usize>,
    parent: Option<usize>,
    start: usize,
    body: Range<usize>,
}

impl Prd {
    /// PRD.md or another usual name in any letter case, else the only Markdown file.
    pub fn find(dir: &TaskDir) -> Option<PathBuf> {
        let named = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut files: Vec<PathBuf> = dir.root().read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
        files.sort();
        let usual = USUAL_NAMES.iter().find_map(|name| files.iter().find(|path| named(path) == *name));
        let is_candidate = |name: String| {
            name.strip_suffix(".md").is_some_and(|stem| NEVER_A_PRD.split(' ').all(|usual| usual != stem))
        };
        let markdown: Vec<_> = files.iter().filter(|path| is_candidate(named(path))).collect();
        match markdown[..] {
            [only] => usual.or(Some(only)).cloned(),
            _ => usual.cloned(),
        }
    }

    pub fn missing(dir: &TaskDir) -> anyhow::Error {
        Exit::BadInput.because(
            format!("there is no PRD.md in {}", dir.root().display()),
            dir.advice("Write one, or plan other files with `autoknit plan-only --prd PATH`."),
        )
    }

    /// One file of text, as it is.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, MAX_TEXT_BYTES)?;
        if text.trim().is_empty() {
            return Err(Exit::BadInput.because(format!("{} is empty", path.display()), "Describe what to build in it."));
        }
        Ok(Self::parse(text))
    }

    /// From each file's name and Markdown.
    pub(super) fn of_documents(mut documents: Vec<(String, String)>) -> Self {
        if documents.len() == 1 {
            return Self::parse(documents.remove(0).1);
        }
        let [open, close] = FILE_MARK;
        let parts = documents.iter().map(|(name, text)| format!("{open}{name}{close}\n{}\n", text.trim_matches('\n')));
        Self::parse(Vec::from_iter(parts).join("\n"))
    }

    pub fn parse(text: String) -> Self {
        let mut sections = cut(&text);
        let mut prd = Self { text, ..Self::default() };
        for (index, section) in sections.iter().enumerate().skip(1) {
            let title = key(&section.title);
            for short in short_titles(&title) {
                prd.by_short_title.entry(short).or_default().push(index);
            }
            prd.by_title.entry(title).or_default().push(index);
        }
        for index in 1..sections.len() {
            let mut above = std::iter::successors(Some(index - 1), |above| sections[*above].parent);
            let parent = above.find(|above| *above > 0 && sections[*above].level < sections[index].level);
            let title = &sections[index].title;
            let label = match parent.filter(|_| prd.by_title[&key(title)].len() > 1) {
                Some(parent) => format!("{} > {title}", sections[parent].label),
                None => title.clone(),
            };
            (sections[index].parent, sections[index].label) = (parent, label);
        }
        Self { sections, ..prd }
    }

    pub fn with_text(&self, text: String) -> Self {
        Self { attachments: self.attachments.clone(), sources: self.sources.clone(), ..Self::parse(text) }
    }

    pub fn has_several_files(&self) -> bool {
        self.sections.iter().any(|section| section.level == Some(0))
    }

    pub fn has_repeated_titles(&self) -> bool {
        self.sections.iter().any(|section| section.label != section.title)
    }

    /// A title that is repeated comes after its parent's, as in "Billing > Errors".
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().skip(1).map(|section| section.label.as_str())
    }

    pub fn has_section(&self, title: &str) -> bool {
        !self.headings_named(title).is_empty()
    }

    /// As the PRD spells it.
    pub fn titles_named(&self, title: &str) -> impl Iterator<Item = &str> {
        self.headings_named(title).into_iter().map(|index| self.sections[index].label.as_str())
    }

    /// The named sections with their subsections, in the PRD's order.
    pub fn quote(&self, titles: &[String]) -> String {
        self.join(self.covered(titles).into_iter())
    }

    /// All that `quote` leaves out.
    pub fn quote_rest(&self, titles: &[String]) -> String {
        self.join(self.uncovered(titles))
    }

    /// The titles of the sections in `quote_rest` that have any text.
    pub fn uncovered_titles(&self, titles: &[String]) -> Vec<String> {
        let sections = self.uncovered(titles).map(|index| &self.sections[index]);
        let with_text = sections.filter(|section| !self.text[section.body.clone()].trim().is_empty());
        with_text.map(|section| section.level.map_or("(opening text)".into(), |_| one_line(&section.label))).collect()
    }

    /// Each section's label, its title with those above it, and the place of its own text.
    pub(super) fn bodies(&self) -> impl Iterator<Item = (&str, Vec<&str>, Range<usize>)> {
        self.sections.iter().map(|section| {
            let above = std::iter::successors(Some(section), |inner| inner.parent.map(|index| &self.sections[index]));
            (section.label.as_str(), above.map(|outer| outer.title.as_str()).collect(), section.body.clone())
        })
    }

    fn headings_named(&self, name: &str) -> Vec<usize> {
        let name = key(name);
        let titled = |title: &str| {
            self.by_title.get(title).or_else(|| self.by_short_title.get(title)).map_or(&[][..], Vec::as_slice)
        };
        if !titled(&name).is_empty() {
            return titled(&name).to_vec();
        }
        let way = name.replace(" / ", " > ").replace(" › ", " > ");
        let steps: Vec<&[usize]> = way.rsplit(" > ").map(titled).collect();
        let is_under_the_others = |heading: &usize| {
            let mut above = std::iter::successors(self.sections[*heading].parent, |above| self.sections[*above].parent);
            steps[1..].iter().all(|step| above.any(|above| step.binary_search(&above).is_ok()))
        };
        steps[0].iter().copied().filter(is_under_the_others).collect()
    }

    fn covered(&self, titles: &[String]) -> std::collections::BTreeSet<usize> {
        let with_subsections = |heading: usize| {
            let deeper =
                self.sections[heading + 1..].iter().take_while(|next| next.level > self.sections[heading].level);
            heading..=heading + deeper.count()
        };
        titles.iter().flat_map(|title| self.headings_named(title)).flat_map(with_subsections).collect()
    }

    fn uncovered(&self, titles: &[String]) -> impl Iterator<Item = usize> {
        let covered = self.covered(titles);
        (0..self.sections.len()).filter(move |index| !covered.contains(index))
    }

    fn join(&self, sections: impl Iterator<Item = usize>) -> String {
        let text: String = sections.map(|i| &self.text[self.sections[i].start..self.sections[i].body.end]).collect();
        text.trim().to_owned()
    }
}

/// Each file is parsed alone, so that a code block left open in one swallows no other.
fn cut(text: &str) -> Vec<Section> {
    let (mut sections, mut start, mut at) = (vec![Section::default()], 0, 0);
    for line in text.split_inclusive('\n') {
        if let Some(name) = line.trim_end().strip_prefix(FILE_MARK[0]).and_then(|rest| rest.strip_suffix(FILE_MARK[1]))
        {
            sections.extend(headings(text, start..at));
            start = at + line.len();
            sections.push(Section {
                title: name.into(),
                level: Some(0),
                start: at,
                body: start..start,
                ..Section::default()
            });
        }
        at += line.len();
    }
    sections.extend(headings(text, start..text.len()));
    sections.iter_mut().rev().fold(text.len(), |end, section| {
        section.body.end = end;
        section.start
    });
    sections
}

fn headings(text: &str, file: Range<usize>) -> Vec<Section> {
    let (mut sections, mut in_heading) = (Vec::<Section>::new(), false);
    for (event, span) in
        Parser::new_ext(&text[file.clone()], Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
    {
        let (start, end) = (file.start + span.start, file.start + span.end);
        match (event, sections.last_mut().filter(|_| in_heading)) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                sections.push(Section { level: Some(level as usize), start, body: end..end, ..Section::default() });
                in_heading = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => in_heading = false,
            (Event::Text(words) | Event::Code(words) | Event::InlineHtml(words), Some(open)) => open.title += &words,
            (Event::SoftBreak, Some(open)) => open.title.push(' '),
            _ => {}
        }
    }
    sections
}

/// Titles match whatever their case, spacing and emphasis.
fn key(title: &str) -> String {
    one_line(&title.trim_start_matches('#').replace(['*', '`', '_', '\\'], "")).to_lowercase()
}

/// "2. Billing" is also "Billing". "US-2: Billing" is also that, and "US-2".
fn short_titles(title: &str) -> Vec<String> {
    let unnumbered = title.trim_start_matches(|c: char| c.is_ascii_digit() || ".)、 ".contains(c));
    let is_id =
        |id: &str| id.len() <= 20 && id.starts_with(char::is_alphabetic) && id.ends_with(|c: char| c.is_ascii_digit());
    let parts = title.split_once(": ").filter(|(id, _)| is_id(id)).map(|(id, name)| [id, name]);
    [unnumbered].into_iter().chain(parts.into_iter().flatten()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRD: &str =
        "intro\n# Tool\n## 1. The `Store`\nkeeps\n```\n# not a title\n```\n### Locks\nlock\n## CLI\nrun\n";

    #[test]
    fn a_section_brings_its_subsections_and_fenced_hashes_are_not_headings() {
        let prd = Prd::parse(PRD.into());
        assert_eq!(prd.titles().collect::<Vec<_>>(), ["Tool", "1. The Store", "Locks", "CLI"]);
        assert!(prd.quote(&["the store".into()]).ends_with("# not a title\n```\n### Locks\nlock"));
        assert_eq!(prd.uncovered_titles(&["## 1. The `Store`".into()]), ["(opening text)", "CLI"]);
    }

    #[test]
    fn headings_of_one_name_stay_apart() {
        let files =
            [("a.md", "# US-1: Booking\n## Errors\nfull\n```\nleft open"), ("b.md", "# Billing\n## Errors\nunpaid")];
        let prd = Prd::of_documents(files.map(|(name, text)| (name.into(), text.into())).into());
        let titles = ["a.md", "US-1: Booking", "US-1: Booking > Errors", "b.md", "Billing", "Billing > Errors"];
        assert_eq!(Vec::from_iter(prd.titles()), titles);
        for name in ["Billing > Errors", "billing / errors", "b.md > Errors"] {
            assert_eq!(prd.quote(&[name.into()]), "## Errors\nunpaid");
        }
        assert_eq!(prd.quote(&["us-1 > Errors".into()]), prd.quote(&["Booking > Errors".into()]));
        assert_eq!(prd.titles_named("Errors").count(), 2);
        assert!(!prd.has_section("Errors > Billing") && prd.quote(&["a.md".into()]).ends_with("left open"));
    }

    #[test]
    fn every_word_is_in_the_quote_or_in_the_rest() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let starts = ["# ", "## ", "### ", "", "```\n", "> # ", "---\n", "    # ", "===\n"];
            let text: String = (0..20).map(|n| format!("{}w{n}x\n", random.choice(starts).unwrap())).collect();
            let prd = Prd::parse(text.clone());
            let covers: Vec<String> = prd.titles().filter(|_| random.bool()).map(String::from).collect();
            let both = prd.quote(&covers) + &prd.quote_rest(&covers);
            assert!((0..20).all(|n| both.matches(&format!("w{n}x")).count() == 1), "{text}");
        }
    }
}
