//! Reads the Test Anything Protocol, as ava and tape print it.

use crate::toolchain::Outcome;
use crate::toolchain::test_report::ReportedTest;

pub fn read(printed: &str) -> Vec<ReportedTest> {
    let (mut tests, mut heading) = (Vec::<ReportedTest>::new(), "");
    // In a workspace, the package's name may come before each line.
    let mut prefix = None;
    for line in printed.lines() {
        prefix = line.split_once("TAP version 1").map(|(before, _)| before).or(prefix);
        let Some(line) = prefix.and_then(|prefix| line.strip_prefix(prefix)) else { continue };
        let result = [("ok ", Outcome::Passed), ("not ok ", Outcome::Failed)]
            .into_iter()
            .find_map(|(start, outcome)| Some((line.strip_prefix(start)?, outcome)));
        if let Some((rest, outcome)) = result {
            let title = rest.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
            let skipped = [" # SKIP", " # TODO"].into_iter().find_map(|mark| title.split_once(mark));
            let title = skipped.map_or(title, |(title, _)| title);
            // tape reports each assertion, under a comment that names the test. ava puts the file before the test's name.
            let (class, name) = match title.strip_prefix("- ") {
                Some(title) => title.rsplit_once(" › ").unwrap_or(("", title)),
                None => (heading, title),
            };
            let outcome = if skipped.is_some() { Outcome::Skipped } else { outcome };
            tests.push(ReportedTest { class: class.into(), name: name.into(), outcome, ..ReportedTest::default() });
        } else if let Some(comment) = line.strip_prefix("# ") {
            heading = comment;
        } else if let Some(test) =
            tests.last_mut().filter(|test| test.outcome == Outcome::Failed && line.starts_with("  "))
        {
            test.detail += &format!("{}\n", line.trim());
        }
    }
    tests
}
