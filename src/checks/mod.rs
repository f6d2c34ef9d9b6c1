//! The evidence. The program gathers it on a copy of the commit, and believes nothing that an agent has said.
//!
//! The first check, the boundary, is made when the executor's work is committed.

mod baseline;
pub mod contract;
mod history;
mod hollow;
mod lint;
pub mod measure;
mod test_run;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use baseline::{Baseline, novel};
pub use test_run::{NO_TEST, Trial, run_suite, run_without_baseline, whole_suite};

use crate::base::fs::{require_free_space, write_json};
use crate::base::task_dir::TaskDir;
use crate::base::text::{clip, words};
use crate::journal::Event;
use crate::language::{Suite, TestCase};
use crate::plan::{Module, Pattern};
use crate::project::Project;
use crate::repo::Files;
use hollow::Finding;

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
    /// The items that the auditor has passed before, with the same words and tests.
    #[serde(default)]
    pub settled: Vec<String>,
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
    pub fn load(dir: &TaskDir, id: &str) -> Result<Self> {
        let path = dir.record(id, "evidence.json");
        Ok(serde_json::from_slice(&std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?)?)
    }
}

pub async fn check(project: &Project, id: &str) -> Result<Event> {
    let commit = project.state(id).commit.context("a module is checked only after it is written")?;
    let own = project.store.files(&commit)?;
    let mut evidence = gather(project, &project.module(id), &own, &project.upstream_files(id)?).await?;
    evidence.findings.extend(history::harm_to_pinned_tests(project, id, &commit)?);
    let companions = project.state(id).companions;
    if evidence.findings.is_empty() && !companions.is_empty() {
        let together = project.complete(project.files_beside(id, &companions)?.into_iter().chain(own).collect())?;
        evidence.findings = whole_suite(project, &together, companions.len()).await?.findings;
    }
    if evidence.findings.is_empty() {
        evidence.test_changes = history::test_changes(project, id, &commit)?;
        history::settle(project, id, &mut evidence)?;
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
    let languages = &project.spec.languages;
    let mut evidence = Evidence::default();
    evidence.levels.extend(module.automatic_items().map(|item| (item.id.clone(), Level::Unproven)));
    let sources = project.sources(own, |_| true)?;
    let has_content = |only_source: bool| {
        let mut counted = sources.iter().filter(|(path, _)| !(only_source && languages.is_for_tests(path)));
        counted.any(|(_, text)| !text.trim().is_empty())
    };
    let owes_source =
        module.owns.iter().any(|path| path.meets(&Pattern::from("src/")) && !languages.is_for_tests(path.as_str()));
    let before = project.base.share(&project.spec, module);
    let is_empty = if before.is_empty() { !has_content(owes_source) } else { *own == before };
    if is_empty {
        evidence.findings.push("no code was delivered: write the files with the `write` tool".into());
        return Ok(evidence);
    }
    project.toolchains().await?;
    let upstream = &without_rival_tests(project, upstream)?;
    let with_upstream = |own: &Files| project.complete(upstream.clone().into_iter().chain(own.clone()).collect());
    let joined = with_upstream(own)?;
    let trial = Trial::new(project, &joined)?;
    // The linter goes first, so that it reads the files before any test can touch them.
    let (mut findings, style) = read(project, module, own, &trial).await?;
    if !findings.is_empty() && project.base.exists() {
        let blameless = Module { contract: Default::default(), ..module.clone() };
        findings = novel(
            findings,
            &read(project, &blameless, &before, &Trial::new(project, &with_upstream(&before)?)?).await?.0,
        );
    }

    // Upstream's helpers may do the asserting. In an existing repository every test is run, since any may be harmed.
    let is_helper = |path: &str| languages.is_code(path) && languages.is_for_tests(path) && languages.may_help(path);
    let helpers = project.sources(upstream, |path| !project.base.exists() && is_helper(path))?;
    let tests = test_run::test_code(project, if project.base.exists() { &joined } else { own })?;
    let (mut suite, mut run) = trial.run_all(&tests, &helpers, 1).await?;
    if project.base.exists() {
        findings.extend(
            Baseline::of(project).await?.set_apart(project, &mut suite, &mut run).iter().map(ToString::to_string),
        );
        suite.helpers.retain(|helper| is_called(helper, &suite.cases));
    }
    findings.extend(test_run::findings(&suite, &run));
    suite.cases.retain(|case| own.contains_key(&case.file));
    let empty = suite.cases.iter().filter(|case| !case.asserts_something);
    findings.extend(empty.map(|case| format!("{}::{} asserts nothing that could fail", case.file, case.name)));
    let passed = test_run::passed(&run);
    for (item, level) in &mut evidence.levels {
        let mut tests = suite.cases.iter().filter(|case| case.items.contains(item)).peekable();
        if tests.peek().is_none() {
            // A command that failed may not have reported them.
            if run.errors.is_empty() || languages.commands.test.is_none() {
                findings.push(format!("{item} has no test named for it"));
            }
        } else if tests.all(|case| case.asserts_something && passed.contains(&(case.file.as_str(), case.name.as_str())))
        {
            *level = Level::Tested;
        }
    }
    if findings.is_empty() && !evidence.levels.is_empty() {
        match hollow::check(project, own, upstream, &suite, &run).await? {
            Finding::Noticed(noticing) if evidence.levels.keys().any(|item| noticing.contains(item)) => {
                evidence
                    .levels
                    .iter_mut()
                    .filter(|(item, _)| noticing.contains(*item))
                    .for_each(|(_, level)| *level = Level::Proven);
            }
            Finding::Noticed(_) => findings.push(format!(
                "{HOLLOW} every item's tests still pass; call the code in them, and assert on what it does"
            )),
            Finding::Fault(fault) => findings.push(format!("{HOLLOW} {fault}")),
            Finding::Unknown => {}
        }
    }
    if !findings.is_empty() {
        require_fair_trial(project, &findings)?;
    }
    Ok(Evidence { findings: shortened(findings), tests_passed: test_run::passes(&run), suite, style, ..evidence })
}

/// Fails if the findings may be the machine's fault, which no repair would mend.
fn require_fair_trial(project: &Project, findings: &[String]) -> Result<()> {
    require_free_space(project.spec.dir.root())?;
    findings.iter().try_for_each(|finding| project.sandbox.require_not_to_blame(finding))
}

/// What is wrong without running anything, and the matters of style.
async fn read(
    project: &Project,
    module: &Module,
    own: &Files,
    trial: &Trial<'_>,
) -> Result<(Vec<String>, Vec<String>)> {
    let languages = &project.spec.languages;
    let code = project.sources(own, |path| languages.is_code(path))?;
    let (errors, style) =
        lint::check(project, trial, &code.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>()).await?;
    let breaches = contract::check(languages, module, own, &code).into_iter().map(|breach| breach.to_string());
    let tampering = code.iter().filter_map(|file| Some(languages.of_file(&file.0)?.tampering(file))).flatten();
    Ok((breaches.chain(tampering).chain(errors).collect(), style))
}

fn is_called(helper: &str, tests: &[TestCase]) -> bool {
    helper.split(':').next().is_some_and(|name| tests.iter().any(|test| words(&test.source).any(|word| word == name)))
}

/// A task's own command runs every test that it finds, and upstream's A1 must not pass for this module's.
fn without_rival_tests(project: &Project, upstream: &Files) -> Result<Files> {
    let (languages, mut kept) = (&project.spec.languages, upstream.clone());
    for file in project.sources(upstream, |path| {
        languages.commands.test.is_some() && languages.is_for_tests(path) && !project.base.exists()
    })? {
        if languages.claims_items(&file) {
            kept.remove(&file.0);
        }
    }
    Ok(kept)
}

fn shortened(findings: Vec<String>) -> Vec<String> {
    // The linter and the build may report the same error.
    let findings: indexmap::IndexSet<String> = findings.into_iter().collect();
    let more = findings.len().checked_sub(MAX_FINDINGS + 1).map(|more| format!("and {} more", more + 1));
    let shown = findings
        .iter()
        .take(MAX_FINDINGS)
        .map(|finding| clip(&crate::base::secret::redact(finding), MAX_FINDING_BYTES));
    shown.chain(more).collect()
}
