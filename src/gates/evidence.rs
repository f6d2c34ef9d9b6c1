//! What the gates have learnt of a module, which is kept for the auditor and the reports.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::journal::{CloneTrial, TestCounts};
use crate::syntax::Suite;
use crate::toolchain::TestRun;
use crate::util::ModuleId;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;

const FILE: &str = "evidence.json";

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

impl Evidence {
    pub fn load(dir: &TaskDir, id: &ModuleId) -> Result<Self> {
        let path = dir.record(id, FILE);
        Ok(serde_json::from_slice(&std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?)?)
    }

    /// How many items have all that the gates ask of them.
    pub(super) fn items_shown(&self) -> usize {
        self.levels.values().filter(|level| **level != Level::Unproven).count()
    }

    pub(super) fn save(&self, dir: &TaskDir, id: &ModuleId) -> Result<()> {
        write_json(&dir.record(id, FILE), self)
    }
}
