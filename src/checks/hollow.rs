//! Tests that pass without the code prove nothing. This takes the code away and sees which items' tests notice.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::test_run::{Trial, case};
use crate::language::{Outcome, Suite, TestRun};
use crate::project::Project;
use crate::repo::Files;

/// The inner error says why the run cannot be believed.
pub async fn items_that_notice(
    project: &Project,
    own: &Files,
    upstream: &Files,
    suite: &Suite,
    real: &TestRun,
) -> Result<Result<HashSet<String>, String>> {
    let language = project.spec.language;
    let mut replaced = emptied_functions(project, own)?;
    // A module of data or plain types loses its files instead, and one that only tests loses its upstream's functions.
    let loses_files = replaced.is_empty() && own.keys().any(|path| !language.is_for_tests(path));
    if loses_files {
        let empty = project.store.add(b"")?;
        replaced = own.keys().filter(|path| !language.is_for_tests(path)).map(|path| (path.clone(), empty)).collect();
    } else if replaced.is_empty() {
        replaced = emptied_functions(project, upstream)?;
    }
    let tree: Files = upstream.clone().into_iter().chain(own.clone()).chain(replaced).collect();
    let files: BTreeSet<&str> =
        suite.cases.iter().filter(|test| !test.items.is_empty()).map(|test| test.file.as_str()).collect();

    // A test that waits for an emptied function would wait for ever.
    let slowest = real.results.iter().map(|result| result.seconds).fold(0.0, f64::max);
    let limit = Duration::try_from_secs_f64(2.0 + 4.0 * slowest.min(3600.0)).unwrap_or_default();
    let run = Trial::new(project, &tree)?
        .run(&Vec::from_iter(files), Some((limit, real.results.len().min(1000) as u32)))
        .await?;
    if let Some(fault) = run.fault {
        return Ok(Err(fault));
    }
    let failed: HashSet<_> = run.results.iter().filter(|result| result.outcome == Outcome::Failed).map(case).collect();
    let noticed = suite
        .cases
        .iter()
        .filter(|test| failed.contains(&(&test.file, &test.name)) || loses_files && failed.contains(&(&test.file, "")));
    Ok(Ok(noticed.flat_map(|test| test.items.clone()).collect()))
}

fn emptied_functions(project: &Project, files: &Files) -> Result<Files> {
    let language = project.spec.language;
    let sources = project.sources(files, |path| language.is_code(path) && !language.is_for_tests(path))?;
    let emptied = sources.into_iter().filter_map(|(path, text)| Some((language.hollow(&text)?, path)));
    emptied
        .map(|(text, path)| Ok((path.clone(), files[&path].with_content(project.store.add(text.as_bytes())?))))
        .collect()
}
