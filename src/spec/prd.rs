//! The PRD, cut at its headings.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text};
use crate::util::task_dir::TaskDir;
use crate::util::text::one_line;

/// The product requirements document, cut into sections.
#[derive(Debug, Default)]
pub struct Prd {
    pub text: String,
    sections: Vec<Section>,
    by_title: HashMap<String, Vec<usize>>,
    by_unnumbered_title: HashMap<String, Vec<usize>>,
}

/// A heading and the text up to the next heading of any level. Text before the first heading has no level.
#[derive(Debug)]
struct Section {
    title: String,
    level: Option<HeadingLevel>,
    start: usize,
    body: Range<usize>,
}

impl Prd {
    /// PRD.md in any letter case, else the only Markdown file.
    pub fn find(dir: &TaskDir) -> Option<PathBuf> {
        let named = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut files: Vec<PathBuf> = dir.root().read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
        files.sort();
        let usual = ["prd.md", "prd.txt"].iter().find_map(|name| files.iter().find(|path| named(path) == *name));
        let is_candidate = |name: String| name.ends_with(".md") && !["readme.md", "agents.md"].contains(&name.as_str());
        let markdown: Vec<_> = files.iter().filter(|path| is_candidate(named(path))).collect();
        match markdown[..] {
            [only] => usual.or(Some(only)).cloned(),
            _ => usual.cloned(),
        }
    }

    /// The file that the user has named, or else the task directory's own.
    pub fn locate(dir: &TaskDir, named: Option<&Path>) -> Result<PathBuf> {
        let named = named.map(|path| if path.exists() { path.to_owned() } else { dir.root().join(path) });
        let path = named.or_else(|| Self::find(dir)).ok_or_else(|| {
            Exit::BadInput.because(
                format!("there is no PRD.md in {}", dir.root().display()),
                dir.advice("Write one, or plan another file with `autoknit plan-only --prd FILE`."),
            )
        })?;
        Ok(path.canonicalize().unwrap_or(path))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, 2 * MEGABYTE)?;
        if text.trim().is_empty() {
            return Err(Exit::BadInput.because(format!("{} is empty", path.display()), "Describe what to build in it."));
        }
        Ok(Self::parse(text))
    }

    pub fn parse(text: String) -> Self {
        let mut sections = vec![Section { title: String::new(), level: None, start: 0, body: 0..text.len() }];
        let mut in_heading = false;
        for (event, span) in Parser::new_ext(&text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter() {
            let open = sections.last_mut().expect("there is always an opening section");
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    (open.body.end, in_heading) = (span.start, true);
                    let body = span.end..text.len();
                    sections.push(Section { title: String::new(), level: Some(level), start: span.start, body });
                }
                Event::End(TagEnd::Heading(_)) => in_heading = false,
                Event::Text(words) | Event::Code(words) | Event::InlineHtml(words) if in_heading => {
                    open.title += &words
                }
                Event::SoftBreak if in_heading => open.title.push(' '),
                _ => {}
            }
        }
        let mut prd = Self { text, ..Self::default() };
        for (index, section) in sections.iter().enumerate().skip(1) {
            prd.by_title.entry(key(&section.title)).or_default().push(index);
            prd.by_unnumbered_title.entry(unnumbered(&key(&section.title))).or_default().push(index);
        }
        Self { sections, ..prd }
    }

    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().skip(1).map(|section| section.title.as_str())
    }

    pub fn has_section(&self, title: &str) -> bool {
        !self.headings_named(title).is_empty()
    }

    /// As the PRD spells it.
    pub fn titles_named(&self, title: &str) -> impl Iterator<Item = &str> {
        self.headings_named(title).iter().map(|index| self.sections[*index].title.as_str())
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
        with_text.map(|section| section.level.map_or("(opening text)".into(), |_| one_line(&section.title))).collect()
    }

    fn headings_named(&self, title: &str) -> &[usize] {
        let title = key(title);
        self.by_title.get(&title).or_else(|| self.by_unnumbered_title.get(&title)).map_or(&[], Vec::as_slice)
    }

    fn covered(&self, titles: &[String]) -> std::collections::BTreeSet<usize> {
        let with_subsections = |&heading: &usize| {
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

/// Titles match whatever their case, spacing and emphasis.
fn key(title: &str) -> String {
    one_line(&title.trim_start_matches('#').replace(['*', '`', '_', '\\'], "")).to_lowercase()
}

fn unnumbered(title: &str) -> String {
    title.trim_start_matches(|c: char| c.is_ascii_digit() || ".)、 ".contains(c)).to_owned()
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
