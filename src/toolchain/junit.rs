//! Reads JUnit reports.

use super::Outcome;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Case {
    pub file: String,
    pub class: String,
    pub name: String,
    pub outcome: Outcome,
    pub detail: String,
    pub seconds: f64,
}

pub fn read(report: &str) -> Result<Vec<Case>, roxmltree::Error> {
    let document = roxmltree::Document::parse(report)?;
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
        Case {
            file: attribute("file"),
            class: attribute("classname"),
            name: attribute("name"),
            outcome,
            detail: detail.unwrap_or_default().to_owned(),
            seconds: attribute("time").parse().unwrap_or_default(),
        }
    });
    Ok(cases.collect())
}
