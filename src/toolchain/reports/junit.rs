//! Reads JUnit reports.

use crate::toolchain::Outcome;
use crate::toolchain::test_report::ReportedTest;
use crate::util::terminal_text::harmless;

/// None of a report that does not parse.
pub fn read(report: &str) -> Vec<ReportedTest> {
    // vitest leaves colour codes in a message, although XML allows none.
    let report = harmless(report);
    let Ok(document) = roxmltree::Document::parse(&report) else { return Vec::new() };
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|node| {
        let attribute = |name| node.attribute(name).unwrap_or_default().to_owned();
        let child = |tags: &[&str]| node.children().find(|child| tags.contains(&child.tag_name().name()));
        let (outcome, detail) = match (child(&["failure", "error"]), child(&["skipped"])) {
            (Some(failure), _) => (
                Outcome::Failed,
                failure.text().filter(|text| !text.trim().is_empty()).or(failure.attribute("message")),
            ),
            (None, Some(skip)) => (Outcome::Skipped, skip.attribute("message")),
            (None, None) => (Outcome::Passed, None),
        };
        ReportedTest {
            file: attribute("file"),
            class: attribute("classname"),
            name: attribute("name"),
            outcome,
            detail: detail.unwrap_or_default().to_owned(),
            seconds: attribute("time").parse().unwrap_or_default(),
        }
    });
    cases.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_colour_code_does_not_cost_the_whole_report() {
        let report =
            "<testsuite><testcase name='a1'><failure message='no \x1b[36mSave\x1b[39m'/></testcase></testsuite>";
        assert_eq!(super::read(report)[0].detail, "no Save");
    }
}
