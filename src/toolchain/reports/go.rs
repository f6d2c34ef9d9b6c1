//! Reads the output of `go test -json`.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::syntax::TestCase;
use crate::toolchain::context::{json_lines, text};
use crate::toolchain::go::test_runner::started;
use crate::toolchain::test_program::in_repository;
use crate::toolchain::{Outcome, TestRequest, TestResult};
use crate::util::text::folder;

pub fn read(printed: &str, request: &TestRequest) -> Vec<TestResult> {
    let mut packages: IndexMap<String, String> = IndexMap::new();
    for event in printed.lines().filter(|line| line.contains("\"Package\":")).flat_map(json_lines) {
        *packages.entry(text(&event["Package"]).to_owned()).or_default() += &format!("{event}\n");
    }
    let mut by_name: HashMap<&str, Vec<&TestCase>> = HashMap::new();
    request.suite.cases.iter().for_each(|case| by_name.entry(&case.name).or_default().push(case));
    let mut results = Vec::new();
    for (package, events) in packages {
        // The import path ends as the folder's does, unless the package is at the top of its module.
        let likeness = |case: &&&TestCase| {
            let names = folder(&case.file).rsplit('/').zip(package.rsplit('/'));
            (names.take_while(|(a, b)| a == b).count(), std::cmp::Reverse(case.file.matches('/').count()))
        };
        for test in started(&events) {
            let written = by_name.get(test.id.as_str()).and_then(|cases| cases.iter().max_by_key(likeness));
            results.push(TestResult {
                file: written.map_or(package.clone(), |case| case.file.clone()),
                name: test.id,
                variant: test.variant,
                outcome: test.outcome.unwrap_or(Outcome::Failed),
                detail: in_repository(&test.detail),
                seconds: test.seconds,
            });
        }
    }
    results
}
