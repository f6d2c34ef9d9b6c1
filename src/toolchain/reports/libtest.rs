//! Reads what `cargo test` prints. Its JSON is not stable, and a test program may have a harness of its own.

use std::collections::{HashMap, HashSet};

use crate::toolchain::rust::test_runner::{explanation, locate};
use crate::toolchain::{CommandContext, Outcome, TestRequest, TestResult};
use crate::util::text::{clip, file_name};

pub fn read(printed: &str, context: &CommandContext, request: &TestRequest) -> Vec<TestResult> {
    let lines: Vec<&str> = printed.lines().collect();
    let is_heading = |line: &str| line.starts_with("     Running ") || line.starts_with("   Doc-tests ");
    let (mut results, cases) = (Vec::new(), request.suite.cases.iter());
    let written: HashSet<(&str, &str)> = cases.map(|case| (case.file.as_str(), case.name.as_str())).collect();
    for section in lines.chunk_by(|_, next| !is_heading(next)).filter(|section| is_heading(section[0])) {
        let (root, first, details) = (root_of(section[0], context, request), results.len(), details(section));
        for (id, outcome) in section.iter().filter_map(|line| result_in(line)) {
            let (file, name) = match id.split_once(" - ") {
                // A doc-test is named by its line, which moves.
                Some((file, item)) if root.is_empty() => {
                    (file.to_owned(), format!("doc-test {}", item.split("(line").next().unwrap_or(item).trim()))
                }
                _ => Some(locate(&context.tree, &root, id)).map(|test| (test.file, test.name)).unwrap_or_default(),
            };
            let detail = explanation(details.get(id).map_or("", String::as_str));
            // A macro such as rstest makes a module of cases from one written test.
            let is_written = |name: &str| written.contains(&(file.as_str(), name));
            let own = name
                .rmatch_indices("::")
                .map(|(end, _)| end)
                .find(|end| !is_written(&name) && is_written(&name[..*end]));
            let (name, variant) = name.split_at(own.unwrap_or(name.len()));
            results.push(TestResult {
                name: name.into(),
                variant: variant.into(),
                file,
                outcome,
                detail,
                seconds: 0.0,
            });
        }
        let has_failed = section.iter().any(|line| line.starts_with("error: test failed"));
        if has_failed && results[first..].iter().all(|result| result.outcome != Outcome::Failed) {
            let detail = clip(&section[section.len().saturating_sub(15)..].join("\n"), 2000);
            let (name, variant) = Default::default();
            results.push(TestResult { file: root, name, variant, outcome: Outcome::Failed, detail, seconds: 0.0 });
        }
    }
    results
}

fn result_in(line: &str) -> Option<(&str, Outcome)> {
    let (before, after) = line.rsplit_once(" ... ")?;
    let word = after.split([',', ' ']).next()?;
    let id = before.split_once("test ")?.1.trim();
    let id = [" - should panic", " - compile fail", " - compile"].iter().fold(id, |id, note| id.trim_end_matches(note));
    Some((id, Outcome::named(word, ["ok", "FAILED", "ignored"])?))
}

/// What each failed test has printed.
fn details<'a>(section: &[&'a str]) -> HashMap<&'a str, String> {
    let is_edge = |line: &str| line.starts_with("---- ") || line == "failures:";
    let detail = |lines: &[&'a str]| {
        let id = lines[0].strip_prefix("---- ")?.strip_suffix(" ----")?.trim_end_matches(" stdout");
        Some((id, lines[1..].join("\n")))
    };
    section.chunk_by(|_, next| !is_edge(next)).filter_map(detail).collect()
}

/// The first source file of a test program. Empty for doc-tests.
fn root_of(heading: &str, context: &CommandContext, request: &TestRequest) -> String {
    let Some((source, program)) = heading.trim_end_matches(')').rsplit_once(" (") else { return String::new() };
    // The heading's path is from the crate, and the one in the program's list of inputs from the workspace.
    let inputs = context.read_scratch(&format!("cargo-target/debug/deps/{}.d", file_name(program)));
    let in_workspace = inputs.lines().next().and_then(|line| line.split_once(": ")?.1.split(' ').next());
    let source = in_workspace.or(source.rsplit(' ').next()).unwrap_or_default();
    let is_it =
        |path: &&String| path.strip_suffix(source).is_some_and(|start| start.is_empty() || start.ends_with('/'));
    request.tree.iter().filter(is_it).min_by_key(|path| path.len()).map_or(source, String::as_str).to_owned()
}
