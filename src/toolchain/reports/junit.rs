//! Reads JUnit reports.

use crate::toolchain::Outcome;
use crate::toolchain::test_report::ReportedTest;

/// None of a report that does not parse.
pub fn read(report: &str) -> Vec<ReportedTest> {
    let Ok(document) = roxmltree::Document::parse(report) else { return Vec::new() };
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
