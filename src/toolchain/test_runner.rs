//! What a test runner is asked.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use super::packages::EachPackage;
use super::{CommandContext, TestRun, Variables};
use crate::syntax::{Suite, TestCase};

/// A way to build a tree and run its tests.
#[async_trait]
pub trait TestRunner: Send + Sync {
    /// Builds the tree, and runs the tests of the request's files, if it has any.
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun>;
    /// It runs whatever tests it finds, in files of any kind, and not only those that it is asked for.
    fn finds_its_own_tests(&self) -> bool {
        false
    }
}

/// Which tests to run, and for how long.
#[derive(Clone, Copy)]
pub struct TestRequest<'a> {
    /// Every file of the tree.
    pub tree: &'a [String],
    /// The test files.
    pub files: &'a [&'a str],
    /// Their tests, as written.
    pub suite: &'a Suite,
    pub limit_per_test: Duration,
    pub purpose: Purpose<'a>,
    /// `files` are only some of the tests. A runner that finds its own may then leave the others out.
    pub is_partial: bool,
    /// A project's own linters are run too.
    pub is_linted: bool,
    /// The tests need no build of their own, or the last one still holds.
    pub skips_build: bool,
}

/// Why tests are run.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Check,
    /// The functions are emptied, so tests may crash or wait for ever.
    Hollow,
    /// They may do the same when the code has a planted fault.
    Fault,
    /// These tests have passed, and run again in the order that the seed gives. A runner may leave the others out.
    Rerun {
        tests: &'a [TestCase],
        seed: u32,
    },
}

impl TestRequest<'_> {
    pub(super) fn is_hollow(&self) -> bool {
        matches!(self.purpose, Purpose::Hollow)
    }

    pub(super) fn is_rerun(&self) -> bool {
        matches!(self.purpose, Purpose::Rerun { .. })
    }

    /// It is one of many runs of the same tests, so all that can be left out is.
    pub(super) fn is_one_of_many(&self) -> bool {
        matches!(self.purpose, Purpose::Fault | Purpose::Rerun { .. })
    }

    pub(super) fn may_hang(&self) -> bool {
        matches!(self.purpose, Purpose::Hollow | Purpose::Fault)
    }

    /// What tells the runners of all languages of its purpose.
    pub fn variables(&self, context: &CommandContext) -> Variables {
        let go_flags = |tests: &mut dyn Iterator<Item = &TestCase>, more: String| {
            let names = Vec::from_iter(tests.filter(|test| test.file.ends_with(".go")).map(|test| test.name.as_str()));
            let usual = context.template.variable("GOFLAGS").map(|flags| flags.to_string_lossy()).unwrap_or_default();
            ("GOFLAGS", format!("{usual} -vet=off -run=^({})$ {more}", names.join("|")))
        };
        let variables = match self.purpose {
            Purpose::Check => Vec::new(),
            Purpose::Hollow => vec![("AUTOKNIT_HOLLOW", "1".into())],
            Purpose::Fault => vec![
                ("PYTHONDONTWRITEBYTECODE", "1".into()),
                go_flags(&mut self.cases(), format!("-timeout={}ms", self.limit_per_test.as_millis())),
            ],
            Purpose::Rerun { tests, seed } => vec![
                // What the first run compiles serves all the others, and those with faults.
                ("PYTHONDONTWRITEBYTECODE", String::new()),
                ("AUTOKNIT_ORDER", seed.to_string()),
                ("RUST_TEST_SHUFFLE_SEED", seed.to_string()),
                go_flags(&mut tests.iter(), format!("-shuffle={seed}")),
            ],
        };
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    pub(super) fn cases(&self) -> impl Iterator<Item = &TestCase> {
        let files: HashSet<&str> = self.files.iter().copied().collect();
        self.suite.cases.iter().filter(move |case| files.contains(case.file.as_str()))
    }

    /// For a runner that can limit only a whole file or program.
    pub(super) fn limit_for_many(&self, usual: Duration) -> Duration {
        if self.may_hang() { self.limit_per_test } else { usual }
    }
}

#[async_trait]
impl TestRunner for EachPackage {
    async fn run(&self, context: &CommandContext, request: &TestRequest) -> Result<TestRun> {
        let mut run = TestRun::default();
        for (package, tools) in context.installed.iter() {
            if request.tree.iter().any(|path| package.toolchain.language.holds(path)) {
                let own = TestRequest { files: &package.own_files(request.files), ..*request };
                run.extend((package.toolchain.test_runner)(tools).run(context, &own).await?);
            }
        }
        Ok(run)
    }
}
