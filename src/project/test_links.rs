//! Which acceptance items a test is for, where its name no longer says so.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Spec;
use crate::syntax::{Source, Suite};
use crate::util::blocking;
use crate::util::fs::write_json;

const FILE: &str = "test-links.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct TestLinks {
    v: u32,
    /// By `file::name`.
    items: BTreeMap<String, Vec<String>>,
}

impl Spec {
    /// The tests among the files, each with the items that its name or our records link it to.
    pub fn read_tests(&self, files: &[Source]) -> Suite {
        let (mut suite, links) = (blocking(|| self.languages.read_tests(files)), self.test_links());
        for case in suite.cases.iter_mut().filter(|case| case.items.is_empty()) {
            case.items = links.items.get(&case.id()).cloned().unwrap_or_default();
        }
        suite
    }

    /// Each test's id, with its items.
    pub fn link_tests(&self, tests: impl IntoIterator<Item = (String, Vec<String>)>) -> Result<()> {
        static WRITING: Mutex<()> = Mutex::new(());
        let _alone = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut links = self.test_links();
        links.items.extend(tests);
        write_json(&self.dir.internal(FILE), &TestLinks { v: FORMAT_VERSION, ..links })
    }

    fn test_links(&self) -> TestLinks {
        serde_json::from_slice(&std::fs::read(self.dir.internal(FILE)).unwrap_or_default()).unwrap_or_default()
    }
}
