//! What a gate has found wrong, and how a list of findings is put into words.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::journal::{Cause, Event, FindingKind, Problem, Score};
use crate::util::ModuleId;
use crate::util::failure_text::without_noise;
use crate::util::secret::redact;
use crate::util::text::clip;

const MAX_SHOWN: usize = 20;
const MAX_BYTES: usize = 1100;
const EXPLAINED_FAILURES: usize = 6;
const NAMED_TESTS: usize = 8;

/// One fault. The program acts on its fields.
#[derive(Clone, Debug, Default)]
pub struct Finding {
    /// The name of the gate that found it.
    pub gate: &'static str,
    pub kind: FindingKind,
    /// Empty if it has no place, like the next three if they do not apply.
    pub file: String,
    pub line: usize,
    pub test: String,
    /// What tells this run of the test from others, such as its parameters.
    pub variant: String,
    /// An acceptance item's id.
    pub item: String,
    /// For a model or a person. Of a test that did not pass, it is what the runner said.
    pub text: String,
}

impl Finding {
    pub fn new(kind: FindingKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), ..Self::default() }
    }

    /// `complaint` follows the test's name.
    pub fn of_test(kind: FindingKind, file: &str, test: &str, complaint: &str) -> Self {
        Self { file: file.into(), test: test.into(), ..Self::new(kind, format!("{file}::{test} {complaint}")) }
    }

    /// A test that passed before, and is changed or gone.
    pub fn of_earlier_test(kind: FindingKind, file: &str, test: &str) -> Self {
        let complaint = match kind {
            FindingKind::EarlierTestRemoved => "no longer runs; put it back",
            _ => "was not to be changed; put it back as it was, and make it pass",
        };
        Self::of_test(kind, file, test, &format!("passed before and {complaint}"))
    }

    pub fn is_about_an_earlier_test(&self) -> bool {
        matches!(self.kind, FindingKind::EarlierTestChanged | FindingKind::EarlierTestRemoved)
    }

    pub fn is_test_result(&self) -> bool {
        matches!(self.kind, FindingKind::TestFailed | FindingKind::TestSkipped | FindingKind::FileDoesNotLoad)
    }

    /// What stays the same when lines move. Only its words tell one error of a compiler or linter from another.
    fn identity(&self) -> (FindingKind, [&str; 4], String) {
        let is_named = self.is_test_result() || !self.test.is_empty();
        let words = if is_named { "" } else { self.text.lines().next().unwrap_or_default() };
        (
            self.kind,
            [&self.file, &self.test, &self.variant, &self.item],
            words.replace(|c: char| c.is_ascii_digit(), ""),
        )
    }
}

impl From<&Score> for Finding {
    fn from(score: &Score) -> Self {
        Self::new(
            if score.failed_before { FindingKind::FailedBefore } else { FindingKind::LowScore },
            score.to_string(),
        )
    }
}

/// The findings that were not there `before`.
pub fn only_new(mut findings: Vec<Finding>, before: &[Finding]) -> Vec<Finding> {
    let mut old: IndexMap<_, usize> = IndexMap::new();
    before.iter().for_each(|finding| *old.entry(finding.identity()).or_default() += 1);
    let is_new: Vec<bool> = (findings.iter())
        .map(|finding| match old.get_mut(&finding.identity()) {
            Some(left @ 1..) => {
                *left -= 1;
                false
            }
            _ => true,
        })
        .collect();
    let mut is_new = is_new.into_iter();
    findings.retain(|_| is_new.next() == Some(true));
    findings
}

/// The list that a model or a person reads: short, and with one entry for tests that fail alike.
pub fn describe(findings: &[Finding]) -> Vec<String> {
    entries(findings).into_iter().map(|(text, _)| text).collect()
}

/// How a check of a module ends.
pub fn checked(findings: &[Finding], proven: usize) -> Event {
    let (findings, kinds) = entries(findings).into_iter().unzip();
    Event::Checked { findings, kinds, proven }
}

/// `companions` are the modules beside which it has failed.
pub fn sent_back(findings: &[Finding], companions: Vec<ModuleId>) -> Event {
    let (reasons, kinds) = entries(findings).into_iter().unzip();
    Event::SentBack { reasons, kinds, companions }
}

/// How an audit ends when it is gates that have the last word.
pub fn refused(findings: &[Finding]) -> Event {
    let problem = |(text, kind)| Problem { kind: Some(kind), ..Cause::Delivery.because(text) };
    Event::Audited { refusals: entries(findings).into_iter().map(problem).collect() }
}

fn entries(findings: &[Finding]) -> Vec<(String, FindingKind)> {
    // The linter and the build may also report the same error.
    let mut groups: IndexMap<(bool, bool, &str), Vec<&Finding>> = IndexMap::new();
    let mut seen = HashSet::new();
    for finding in findings.iter().filter(|it| !it.is_test_result() || seen.insert((&it.file, &it.test))) {
        let last_line = finding.text.lines().last().unwrap_or_default();
        let is_shared_error = finding.is_test_result() && last_line.contains("Error") && !last_line.contains("assert");
        let cause = if is_shared_error { last_line } else { &finding.text };
        groups
            .entry((finding.is_test_result(), finding.kind == FindingKind::TestSkipped, cause))
            .or_default()
            .push(finding);
    }
    let mut explained = 0;
    let entry = |group: &Vec<&Finding>| {
        let text = if group[0].is_test_result() {
            explained += 1;
            describe_tests(group, explained <= EXPLAINED_FAILURES)
        } else {
            group[0].text.clone()
        };
        (clip(&redact(&text), MAX_BYTES), group[0].kind)
    };
    let mut entries: Vec<_> = groups.values().take(MAX_SHOWN).map(entry).collect();
    if groups.len() > MAX_SHOWN {
        entries.push((format!("and {} more", groups.len() - MAX_SHOWN), FindingKind::Other));
    }
    entries
}

fn describe_tests(group: &[&Finding], in_full: bool) -> String {
    let first = group[0];
    let others: Vec<&str> =
        group[1..].iter().map(|other| if other.test.is_empty() { &other.file } else { &other.test }.as_str()).collect();
    let likewise = match others.len() {
        0 => String::new(),
        1..=NAMED_TESTS => format!("\nlikewise {}", others.join(", ")),
        many => format!("\nlikewise {many} more tests"),
    };
    let test = format!("{}::{}{}", first.file, first.test, clip(&first.variant, 100));
    let lines: Vec<String> = without_noise(&first.text).lines().map(|line| clip(line, 300)).collect();
    let detail = if in_full { clip(&lines.join("\n"), 800) } else { lines.last().cloned().unwrap_or_default() };
    match first.kind {
        FindingKind::TestSkipped => format!("{test} was skipped or expected to fail, which is not a pass{likewise}"),
        FindingKind::FileDoesNotLoad => format!("{} does not load:\n{detail}{likewise}", first.file),
        _ => format!("{test} failed:\n{detail}{likewise}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(test: &str) -> Finding {
        Finding { file: "t.py".into(), test: test.into(), ..Finding::new(FindingKind::TestFailed, "KeyError: 'a'") }
    }

    #[test]
    fn a_new_failure_is_new_although_it_is_shown_under_an_old_one() {
        let now = vec![failed("test_1"), failed("test_2")];
        assert_eq!(describe(&now), ["t.py::test_1 failed:\nKeyError: 'a'\nlikewise test_2"]);
        assert_eq!(describe(&only_new(now, &[failed("test_1")])), ["t.py::test_2 failed:\nKeyError: 'a'"]);
    }

    #[test]
    fn each_old_finding_excuses_one_like_it_wherever_it_has_moved() {
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..200 {
            let [old, new] = [random.usize(..40), random.usize(..40)];
            let mut lints = |count| -> Vec<Finding> {
                (0..count)
                    .map(|_| Finding::new(FindingKind::Lint, format!("a.py:{}: undefined", random.u8(..))))
                    .collect()
            };
            assert_eq!(only_new(lints(new), &lints(old)).len(), new.saturating_sub(old));
        }
    }
}
