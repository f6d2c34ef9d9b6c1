//! Remembers which new tests have failed on which tree, so that a later pass by luck lands nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::gates::Finding;
use crate::gates::baseline::lacks_something;
use crate::gates::tests::passed;
use crate::git::Files;
use crate::journal::FindingKind;
use crate::project::Project;
use crate::syntax::TestCase;
use crate::toolchain::{Outcome, TestResult, TestRun};
use crate::util::fs::write_json;
use crate::util::text::{clip, fingerprint};

const FILE: &str = "failed-tests.json";
const FORMAT_VERSION: u32 = 1;

/// Guards the file, which outlasts the run.
#[derive(Default)]
pub struct Flips(Mutex<()>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Seen {
    v: u32,
    /// By the tree and the tests that were run, with what the runner said.
    failed: BTreeMap<String, BTreeSet<Note>>,
    /// By `stake`, with the words of the refusal.
    unsteady: BTreeMap<String, BTreeSet<Note>>,
}

/// About one test.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Note {
    file: String,
    test: String,
    text: String,
}

impl Flips {
    /// Takes note of a run of the new `tests`. Returns those that are known to be unsteady, although they have passed.
    pub fn review(&self, project: &Project, files: &Files, tests: &[TestCase], run: &TestRun) -> Result<Vec<Finding>> {
        if project.settings.runtime.test_reruns == 0 {
            return Ok(Vec::new());
        }
        // A test may fail in one company and pass in another, and then it is the company that is at fault.
        let company: BTreeSet<&String> = tests.iter().map(|test| &test.file).collect();
        let (tree, passed) = (key(project, files, &company)?, passed(run));
        let passes =
            |note: &&Note| passed.iter().any(|(file, test)| *file == note.file && [*test, ""].contains(&&*note.test));
        // What the machine lacked may have been supplied since.
        let failed: Vec<Note> = failures(run, tests)
            .filter(|result| !lacks_something(&result.detail))
            .map(|result| Note {
                file: result.file.clone(),
                test: result.name.clone(),
                text: clip(&result.detail, 600),
            })
            .collect();
        let flipped: Vec<Finding> = self.update(project, |seen| {
            let earlier = seen.failed.get(&tree).into_iter().flatten().filter(passes);
            let how = "failed, and has now passed on the very same code";
            let flipped = earlier.map(|note| unsteady(&note.file, &note.test, how, &note.text)).collect();
            failed.into_iter().for_each(|note| _ = seen.failed.entry(tree.clone()).or_default().insert(note));
            flipped
        })?;
        self.condemn(project, files, &flipped)?;
        let (known, mut findings) = (self.update(project, |seen| seen.unsteady.clone())?, Vec::new());
        for file in company.into_iter().filter(|file| known.values().flatten().any(|note| note.file == **file)) {
            let notes = stake(project, files, file)?.and_then(|stake| known.get(&stake)).into_iter().flatten();
            findings.extend(notes.filter(|note| note.file == *file).filter(passes).map(|note| Finding {
                file: note.file.clone(),
                test: note.test.clone(),
                ..Finding::new(FindingKind::UnsteadyTest, &note.text)
            }));
        }
        Ok(findings)
    }

    /// From now on these tests are refused in any tree, until their module or its upstream changes.
    pub fn condemn(&self, project: &Project, files: &Files, findings: &[Finding]) -> Result<()> {
        for Finding { file, test, text, .. } in findings.iter().cloned() {
            let Some(stake) = stake(project, files, &file)? else { continue };
            self.update(project, |seen| {
                let notes = seen.unsteady.entry(stake).or_default();
                if notes.iter().all(|note| (&note.file, &note.test) != (&file, &test)) {
                    notes.insert(Note { file, test, text });
                }
            })?;
        }
        Ok(())
    }

    fn update<T>(&self, project: &Project, change: impl FnOnce(&mut Seen) -> T) -> Result<T> {
        let (_lock, path) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), project.spec.dir.internal(FILE));
        let before: Seen =
            std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let mut seen = before.clone();
        let result = change(&mut seen);
        if seen != before {
            write_json(&path, &Seen { v: FORMAT_VERSION, ..seen })?;
        }
        Ok(result)
    }
}

/// Of these tests, and of the loading of their files.
pub fn failures<'a>(run: &'a TestRun, tests: &'a [TestCase]) -> impl Iterator<Item = &'a TestResult> {
    let is_among = |result: &TestResult| {
        tests.iter().any(|test| test.file == result.file && [&*test.name, ""].contains(&&*result.name))
    };
    let mut named = BTreeSet::new();
    run.results
        .iter()
        .filter(move |result| result.outcome == Outcome::Failed && is_among(result) && named.insert(result.id()))
}

pub fn unsteady(file: &str, test: &str, how: &str, detail: &str) -> Finding {
    let complaint = format!(
        "is unsteady: it {how}. Find what it or the code leaves to chance (the order of a set or map, random numbers, the clock, \
         timing, or state that another test or run leaves behind) and remove that. The failure was:\n{}",
        clip(detail, 600)
    );
    Finding::of_test(FindingKind::UnsteadyTest, file, test, &complaint)
}

/// The key of what a test file rests on: its own module, and the code of that module's upstream. None if it has no module.
fn stake(project: &Project, files: &Files, test_file: &str) -> Result<Option<String>> {
    let spec = &project.spec;
    let modules = project.journal.view(|state| {
        let is_planned = |id| spec.planned(id).is_some();
        let mut leaves = state.modules.values().filter(|it| it.children.is_empty() && is_planned(&it.lineage.family));
        let owner = leaves.find(|module| spec.may_deliver(&spec.module(module), test_file))?;
        Some((spec.module(owner), state.upstream(&owner.node.id).map(|up| spec.module(up)).collect::<Vec<_>>()))
    });
    let Some((owner, upstream)) = modules else { return Ok(None) };
    let mut files = files.clone();
    files.retain(|path, _| {
        spec.may_deliver(&owner, path)
            || !spec.languages.is_for_tests(path) && upstream.iter().any(|module| spec.may_deliver(module, path))
    });
    key(project, &files, ()).map(Some)
}

/// A fingerprint of some files, and of all else that a person may mend between two runs of their tests.
pub fn key(project: &Project, files: &Files, also: impl Debug) -> Result<String> {
    let runtime = &project.settings.runtime;
    let settings = (runtime.test_timeout_s, runtime.test_network, project.sandbox.describe());
    let given = (project.commands(), project.services(), project.test_variables(), project.test_files()?);
    // Installing a program changes its folder.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let programs: Vec<_> = std::env::split_paths(&path).flat_map(|folder| folder.metadata()?.modified()).collect();
    let packages = project.spec.packages.wanted();
    Ok(fingerprint(&format!("{files:?} {packages:?} {settings:?} {given:?} {programs:?} {also:?}")))
}
