//! The evidence. The program gathers it on a copy of the commit, and believes nothing that an agent has said.
//!
//! The first check, the boundary, is made when the executor's work is committed.

mod contract;
mod history;
mod hollow;
mod lint;
mod test_run;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use test_run::whole_suite;

use crate::base::fs::{require_free_space, write_json};
use crate::base::text::clip;
use crate::journal::Event;
use crate::language::Suite;
use crate::plan::{Module, Pattern};
use crate::project::Project;
use crate::repo::Files;
use test_run::Trial;

const HOLLOW: &str = "hollow check: with the module's function bodies emptied,";
const MAX_FINDINGS: usize = 20;
const MAX_FINDING_BYTES: usize = 1100;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Why the module is refused. None means green.
    pub findings: Vec<String>,
    pub levels: BTreeMap<String, Level>,
    pub tests_passed: usize,
    pub suite: Suite,
    /// Tests and lines of tests that earlier rounds had and this one lacks.
    pub test_changes: Vec<String>,
    pub style: Vec<String>,
}

/// How well an automatic item is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// It has no test, or one that does not pass.
    Unproven,
    /// Its tests pass, but have not been seen to fail without the code.
    Tested,
    /// Its tests pass, and fail when the code is emptied.
    Proven,
}

impl Evidence {
    pub fn load(project: &Project, id: &str) -> Result<Self> {
        let path = project.spec.dir.record(id, "evidence.json");
        Ok(serde_json::from_slice(&std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?)?)
    }
}

pub async fn check(project: &Project, id: &str) -> Result<Event> {
    let commit = project.state(id).commit.context("a module is checked only after it is written")?;
    let own = project.store.files(&commit)?;
    let mut evidence = gather(project, &project.module(id), &own, &project.upstream_files(id)?).await?;
    if evidence.findings.is_empty() {
        evidence.test_changes = history::test_changes(project, id, &commit)?;
    } else {
        let dropped = project.state(id).dropped.into_iter().take(10).collect::<Vec<_>>().join(", ");
        evidence.findings.extend((!dropped.is_empty()).then(|| format!("dropped, as not yours to write: {dropped}")));
    }
    write_json(&project.spec.dir.record(id, "evidence.json"), &evidence)?;
    let proven = evidence.levels.values().filter(|level| **level != Level::Unproven).count();
    Ok(Event::Checked { findings: evidence.findings, proven })
}

/// All that is wrong is found in one pass, since each repair round is paid for.
pub async fn gather(project: &Project, module: &Module, own: &Files, upstream: &Files) -> Result<Evidence> {
    let language = project.spec.language;
    let mut evidence = Evidence::default();
    evidence.levels.extend(module.automatic_items().map(|item| (item.id.clone(), Level::Unproven)));
    let sources = project.sources(own, |_| true)?;
    let has_content = |only_source: bool| {
        let mut counted = sources.iter().filter(|(path, _)| !(only_source && language.is_for_tests(path)));
        counted.any(|(_, text)| !text.trim().is_empty())
    };
    if !has_content(module.owns.iter().any(|path| path.meets(&Pattern::from("src/")))) {
        evidence.findings.push("no code was delivered: write the files with the `write` tool".into());
        return Ok(evidence);
    }
    let code: Vec<_> = sources.into_iter().filter(|(path, _)| language.is_code(path)).collect();
    let mut findings = contract::check(language, module, own, &code);
    findings.extend(code.iter().flat_map(|file| language.tampering(file)));

    let joined: Files = upstream.clone().into_iter().chain(own.clone()).collect();
    // Upstream's helpers may do the asserting.
    let is_read = |path: &str| {
        language.is_code(path) && language.is_for_tests(path) && (own.contains_key(path) || !language.is_test(path))
    };
    let suite = language.read_tests(&project.sources(&joined, is_read)?);
    let trial = Trial::new(project, &joined)?;
    let code_paths: Vec<&str> = code.iter().map(|(path, _)| path.as_str()).collect();
    let test_files: Vec<&str> = code_paths.iter().copied().filter(|path| language.is_test(path)).collect();

    // The linter goes first, so that it reads the files before any test can touch them.
    let (errors, style) = lint::check(project, &trial, &code_paths).await?;
    let run = trial.run(&test_files, None).await?;
    findings.extend(errors.into_iter().chain(test_run::findings(&suite, &run)));
    let empty = suite.cases.iter().filter(|case| !case.asserts_something);
    findings.extend(empty.map(|case| format!("{}::{} asserts nothing that could fail", case.file, case.name)));
    let passed = test_run::passed(&run);
    for (item, level) in &mut evidence.levels {
        let mut tests = suite.cases.iter().filter(|case| case.items.contains(item)).peekable();
        if tests.peek().is_none() {
            findings.push(format!("{item} has no test named for it"));
        } else if tests.all(|case| case.asserts_something && passed.contains(&(case.file.as_str(), case.name.as_str())))
        {
            *level = Level::Tested;
        }
    }
    if findings.is_empty() && !evidence.levels.is_empty() {
        match hollow::items_that_notice(project, own, upstream, &suite, &run).await? {
            Ok(noticing) if evidence.levels.keys().any(|item| noticing.contains(item)) => {
                evidence
                    .levels
                    .iter_mut()
                    .filter(|(item, _)| noticing.contains(*item))
                    .for_each(|(_, level)| *level = Level::Proven);
            }
            Ok(_) => findings.push(format!(
                "{HOLLOW} every item's tests still pass; call the code in them, and assert on what it does"
            )),
            Err(fault) => findings.push(format!("{HOLLOW} {fault}")),
        }
    }
    if !findings.is_empty() {
        require_free_space(project.spec.dir.root())?;
    }
    Ok(Evidence { findings: shortened(findings), tests_passed: test_run::passes(&run), suite, style, ..evidence })
}

fn shortened(findings: Vec<String>) -> Vec<String> {
    let more = findings.len().checked_sub(MAX_FINDINGS + 1).map(|more| format!("and {} more", more + 1));
    let shown = findings
        .iter()
        .take(MAX_FINDINGS)
        .map(|finding| clip(&crate::base::secret::redact(finding), MAX_FINDING_BYTES));
    shown.chain(more).collect()
}
