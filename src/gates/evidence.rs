//! What the gates have learnt of one commit of a module, which is kept for the auditor and the reports.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::journal::{CloneTrial, ModuleState, TestCounts};
use crate::syntax::Suite;
use crate::toolchain::TestRun;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;
use crate::util::{CommitId, ModuleId};

const VERSION: u32 = 1;
/// A copy of that of the commit in REVIEW.md. Earlier releases kept only this file, for the latest checks.
const REVIEWED: &str = "evidence.json";

/// Each gate adds to it, and later gates build on it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Why the module is refused, in words. None means green.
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
    #[serde(default)]
    pub planted_faults: FaultScore,
    #[serde(skip)]
    pub(super) run: TestRun,
    /// Of the whole suite.
    #[serde(skip)]
    pub counts: TestCounts,
    #[serde(skip)]
    pub removed_tests: Vec<String>,
    #[serde(skip)]
    pub trial: CloneTrial,
}

/// How the tests fared against small faults that were planted in the new code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FaultScore {
    pub planted: usize,
    pub noticed: usize,
    /// Those that no test noticed, each in one line with its place.
    pub survivors: Vec<String>,
}

/// How well an automatic item is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// It has no test, or one that does not pass.
    Unproven,
    /// Nothing that was run shows it: it needs no test, or is about a file that cannot be run here.
    Unchecked,
    /// Its tests pass, but have not been seen to fail without the code.
    Tested,
    /// Its tests pass, and fail when the code is emptied, or is as it was before the change.
    Proven,
}

#[derive(Serialize, Deserialize)]
struct Stored<E> {
    #[serde(default)]
    v: u32,
    commit: Option<CommitId>,
    #[serde(flatten)]
    evidence: E,
}

impl Evidence {
    /// Of the module's present commit, which has been checked.
    pub fn load(dir: &TaskDir, module: &ModuleState) -> Result<Self> {
        let lost = || format!("cannot read the evidence in {}", dir.record(&module.node.id, "").display());
        Self::of(dir, module, module.commit.as_ref()).with_context(lost)
    }

    /// Of the version that a merge holds, or else of the present one. Empty if that has not been checked.
    pub fn of_delivery(dir: &TaskDir, module: &ModuleState) -> Self {
        Self::of(dir, module, module.landed.as_ref().or(module.commit.as_ref())).unwrap_or_default()
    }

    fn of(dir: &TaskDir, module: &ModuleState, commit: Option<&CommitId>) -> Option<Self> {
        Self::find(module, commit?, |name| std::fs::read_to_string(dir.record(&module.node.id, name)).ok())
    }

    /// None if the commit has not been checked. `read` gives one of the module's records.
    pub fn find(module: &ModuleState, commit: &CommitId, read: impl Fn(&str) -> Option<String>) -> Option<Self> {
        [&file_of(commit), REVIEWED].into_iter().find_map(|name| {
            let stored: Stored<Self> = serde_json::from_str(&read(name)?).ok()?;
            let checked = stored.commit.as_ref().or(module.review.checked.as_ref());
            (stored.v <= VERSION && checked == Some(commit)).then_some(stored.evidence)
        })
    }

    /// How many items have all that the gates ask of them.
    pub(super) fn items_shown(&self) -> usize {
        self.levels.values().filter(|level| **level != Level::Unproven).count()
    }

    pub(super) fn save(&self, dir: &TaskDir, id: &ModuleId, commit: &CommitId) -> Result<()> {
        self.write(&dir.record(id, &file_of(commit)), commit)
    }

    /// Puts it beside REVIEW.md.
    pub fn save_as_reviewed(&self, dir: &TaskDir, id: &ModuleId, commit: &CommitId) -> Result<()> {
        self.write(&dir.record(id, REVIEWED), commit)
    }

    fn write(&self, path: &Path, commit: &CommitId) -> Result<()> {
        write_json(path, &Stored { v: VERSION, commit: Some(commit.clone()), evidence: self })
    }
}

fn file_of(commit: &CommitId) -> String {
    format!("evidence-{commit}.json")
}
