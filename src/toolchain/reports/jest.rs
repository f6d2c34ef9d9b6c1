//! Reads the JSON report of jest, which vitest writes too.

use serde_json::Value;

use crate::toolchain::Outcome;
use crate::toolchain::context::text;
use crate::toolchain::test_report::ReportedTest;

pub fn read(report: &str) -> Vec<ReportedTest> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut tests = Vec::new();
    for file in list(&serde_json::from_str::<Value>(report).unwrap_or_default()["testResults"]) {
        let (path, first) = (text(&file["name"]), tests.len());
        for test in list(&file["assertionResults"]) {
            let groups = list(&test["ancestorTitles"]);
            let titles: Vec<&str> =
                groups.iter().chain([&test["title"]]).map(text).filter(|title| !title.is_empty()).collect();
            tests.push(ReportedTest {
                file: path.to_owned(),
                name: titles.join(" > "),
                outcome: Outcome::named(text(&test["status"]), ["passed", "failed", "skipped"])
                    .unwrap_or(Outcome::Skipped),
                detail: list(&test["failureMessages"]).iter().map(text).collect::<Vec<_>>().join("\n"),
                seconds: test["duration"].as_f64().unwrap_or_default() / 1000.0,
                class: String::new(),
            });
        }
        // The file did not load, or one of its hooks failed.
        if file["status"] == "failed" && tests[first..].iter().all(|test| test.outcome != Outcome::Failed) {
            tests.push(ReportedTest {
                file: path.to_owned(),
                detail: text(&file["message"]).into(),
                ..ReportedTest::default()
            });
        }
    }
    tests
}
